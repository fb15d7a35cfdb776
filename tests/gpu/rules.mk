# make check-gpu [PLAIN=1] [OVERSUBSCRIBE=1] [SIM=1]; docs/dev/building.md describes it.
is_on = $(filter-out 0,$(1))
GPU_CHECK_DIR = $(BUILD)/$(if $(call is_on,$(SIM)),sim,cuda)/check
GPU_CHECK_PROGRAMS = $(addprefix $(GPU_CHECK_DIR)/,libprobe.so plain device_memory windows passed) $(if $(call is_on,$(PLAIN)),, \
	$(GPU_CHECK_DIR)/managed $(if $(call is_on,$(SIM)),workloads,workloads-cuda))
GPU_CHECK = $(PYTHON) tests/gpu/check_gpu.py --build $(BUILD) $(if $(call is_on,$(SIM)),--sim) \
	$(if $(call is_on,$(PLAIN)),--plain) $(if $(call is_on,$(OVERSUBSCRIBE)),--oversubscribe)

.PHONY: check-gpu check-gpu-programs
check-gpu:
	@$(GPU_CHECK) --only-find-gpu
	$(MAKE) check-gpu-programs
	$(GPU_CHECK)
check-gpu-programs: all $(GPU_CHECK_PROGRAMS)

TEST_PROGRAMS += $(addprefix $(BUILD)/sim/check/,libprobe.so plain device_memory windows passed managed)

$(BUILD)/obj/tests/gpu/%.o: UM_CPPFLAGS += $(CUDA_CPPFLAGS)
$(BUILD)/obj/tests/gpu/probe.o: CUDA_CPPFLAGS = $(REAL_CUPTI_CPPFLAGS)
$(BUILD)/obj/tests/gpu/%.o: tests/gpu/%.cu
	@mkdir -p $(@D)
	$(COMPILE_WORKLOAD)

$(BUILD)/sim/check/libprobe.so: $(BUILD)/obj/tests/gpu/probe.o | sim
	@mkdir -p $(@D)
	$(CC) -shared $^ $(UM_LDFLAGS) $(SIM_LIB)/libcupti.so.13 $(SIM_RPATH) -o $@

$(addprefix $(BUILD)/sim/check/,plain device_memory windows passed managed): $(BUILD)/sim/check/%: $(BUILD)/obj/tests/gpu/%.o $(NVTX_OBJECT) | sim
	@mkdir -p $(@D)
	$(LINK_WORKLOAD) $(SIM_LDLIBS)

$(BUILD)/cuda/check/libprobe.so: $(BUILD)/obj/tests/gpu/probe.o
	@mkdir -p $(@D)
	$(CC) -shared $^ $(UM_LDFLAGS) $(or $(REAL_CUPTI),$(error libcupti was not found; set CUDA_HOME)) \
		-Wl,-rpath,$(abspath $(dir $(REAL_CUPTI))) -o $@

$(addprefix $(BUILD)/cuda/check/,plain device_memory windows passed managed): $(BUILD)/cuda/check/%: tests/gpu/%.cu $(wildcard workloads/*.h)
	@mkdir -p $(@D)
	$(BUILD_WITH_NVCC)
