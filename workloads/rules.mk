# cg_solve needs Kokkos, and cg_solve_mpi needs Open MPI too; without them they are left out.
KOKKOS_INCLUDE ?= /usr/include/trilinos
KOKKOS_LIBRARY ?= trilinos_kokkoscore
WORKLOAD_KOKKOS := $(wildcard $(shell $(CXX) -print-file-name=lib$(KOKKOS_LIBRARY).so 2>/dev/null))
WORKLOAD_MPI_INCLUDES := $(addprefix -isystem ,$(shell mpicc --showme:incdirs 2>/dev/null))
WORKLOAD_MPI_LIBS := $(filter -L% -l%,$(shell mpicc --showme:link 2>/dev/null))

WORKLOADS := $(filter-out cg_solve,$(basename $(notdir $(wildcard workloads/*.cu))))
ifneq ($(WORKLOAD_KOKKOS),)
WORKLOADS += cg_solve $(if $(WORKLOAD_MPI_LIBS),cg_solve_mpi)
endif
CUDA_BIN := $(BUILD)/cuda/bin
WORKLOAD_OBJ := $(BUILD)/obj/workloads

.PHONY: workloads workloads-cuda
workloads: sim $(addprefix $(SIM_BIN)/,$(WORKLOADS) stream_add_static)
workloads-cuda: $(addprefix $(CUDA_BIN)/,$(WORKLOADS))
TEST_PROGRAMS += workloads $(if $(NVCC),$(if $(SANITIZE),,workloads-cuda))

$(SIM_BIN)/cg_solve $(SIM_BIN)/cg_solve_mpi $(CUDA_BIN)/cg_solve $(CUDA_BIN)/cg_solve_mpi: \
    $(WORKLOAD_OBJ)/kokkos_hooks.o
%/cg_solve: WORKLOAD_LIBS = -l$(KOKKOS_LIBRARY)
%/cg_solve_mpi: WORKLOAD_LIBS = -l$(KOKKOS_LIBRARY) $(WORKLOAD_MPI_LIBS)
%/cg_solve_mpi %/cg_solve_mpi.o: WORKLOAD_FLAGS = -DWITH_MPI $(WORKLOAD_MPI_INCLUDES)

$(WORKLOAD_OBJ)/kokkos_hooks.o: workloads/kokkos_hooks.cpp workloads/kokkos_hooks.h
	@mkdir -p $(@D)
	$(CXX) $(UM_CPPFLAGS) -isystem $(KOKKOS_INCLUDE) -std=c++17 -fPIC $(WARNINGS) -c $< -o $@

$(NVTX_OBJECT): UM_CPPFLAGS += $(CUDA_CPPFLAGS)

# For the simulated GPU.
COMPILE_WORKLOAD = $(CXX) $(UM_CPPFLAGS) $(CUDA_CPPFLAGS) -DNVTX_NO_IMPL $(WORKLOAD_FLAGS) $(UM_CXXFLAGS) \
    -fno-semantic-interposition -MMD -MP -x c++ -c $< -o $@
LINK_WORKLOAD = $(CXX) -rdynamic $(UM_LDFLAGS) $(filter %.o,$^) $(WORKLOAD_LIBS) -o $@

$(WORKLOAD_OBJ)/%.o: workloads/%.cu
	@mkdir -p $(@D)
	$(COMPILE_WORKLOAD)

$(WORKLOAD_OBJ)/%_mpi.o: workloads/%.cu
	@mkdir -p $(@D)
	$(COMPILE_WORKLOAD)

$(SIM_BIN)/%: $(WORKLOAD_OBJ)/%.o $(NVTX_OBJECT) | $(SIM_LIBRARIES)
	@mkdir -p $(@D)
	$(LINK_WORKLOAD) $(SIM_LDLIBS)

$(SIM_BIN)/%_static: $(WORKLOAD_OBJ)/%.o $(NVTX_OBJECT) $(SIM_LIB)/libcudart_static.a | $(SIM_LIBRARIES)
	@mkdir -p $(@D)
	$(LINK_WORKLOAD) $(SIM_STATIC_LDLIBS)

# For a real GPU.
NVCC_ARCH ?= sm_90
BUILD_WITH_NVCC = $(or $(NVCC),$(error nvcc is not in $(CUDA_HOME)/bin; set CUDA_HOME or NVCC)) \
    -arch=$(NVCC_ARCH) -std=c++17 -O2 -g -I. $(WORKLOAD_FLAGS) $(filter %.cu %.o,$^) \
    $(WORKLOAD_LIBS) -ldl -o $@

$(CUDA_BIN)/%: workloads/%.cu $(wildcard workloads/*.h) $(NVTX_OBJECT)
	@mkdir -p $(@D)
	$(BUILD_WITH_NVCC) -DNVTX_NO_IMPL

$(CUDA_BIN)/%_mpi: workloads/%.cu $(wildcard workloads/*.h) $(NVTX_OBJECT)
	@mkdir -p $(@D)
	$(BUILD_WITH_NVCC) -DNVTX_NO_IMPL
