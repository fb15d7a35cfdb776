# Programs that the collector's tests run. lib*.c and lib*.cpp are shared objects.
HOSTS := $(BUILD)/tests/hosts
HOST_SOURCES := $(filter-out %/host.c,$(wildcard tests/hosts/*.c tests/hosts/*.cpp))
HOST_NAMES := $(filter-out lib% kokkos_host sanitized,$(basename $(notdir $(HOST_SOURCES))))
HOSTS_WITHOUT_CUDA := annotations_only main_thread_exit pending_cancellation stacks kokkos_loader scripted
HOST_FILES := $(HOST_NAMES) plain_static kokkos_loader_shared \
	libbad_disk.so libconstructor.so libcxx_frames.so libearly_cuda.so libkokkos_tool.so libplugin_a.so libplugin_b.so
HOST_FLAGS = $(UM_CPPFLAGS) $(CUDA_CPPFLAGS) -MMD -MP -MF $(BUILD)/obj/tests/hosts/$(@F).d -MT $@
HOST_INPUTS = $(filter %.c %.cpp %.o,$^) $(UM_LDFLAGS) $(HOST_LIBS) -ldl -o $@
HOST_CC = mkdir -p $(@D) $(BUILD)/obj/tests/hosts && $(CC) $(HOST_FLAGS) $(UM_CFLAGS) $(HOST_INPUTS)
HOST_CXX = mkdir -p $(@D) $(BUILD)/obj/tests/hosts && $(CXX) $(HOST_FLAGS) $(UM_CXXFLAGS) $(HOST_INPUTS)

.PHONY: hosts hosts-tsan
hosts: collector $(addprefix $(HOSTS)/,$(HOST_FILES))
TEST_PROGRAMS += hosts $(if $(WORKLOAD_KOKKOS),$(HOSTS)/kokkos_host) \
	$(if $(WORKLOAD_MPI_LIBS),$(HOSTS)/sudden_end_mpi)

CUDA_HOSTS := $(addprefix $(HOSTS)/,$(filter-out $(HOSTS_WITHOUT_CUDA),$(HOST_NAMES)) plain_static sudden_end_mpi)
$(CUDA_HOSTS): $(BUILD)/obj/tests/hosts/host.o | sim
$(CUDA_HOSTS): private HOST_LIBS = $(SIM_LDLIBS)
$(BUILD)/obj/tests/hosts/host.o: UM_CPPFLAGS += $(CUDA_CPPFLAGS)

$(HOSTS)/%: tests/hosts/%.c
	$(HOST_CC)
$(HOSTS)/%: tests/hosts/%.cpp
	$(HOST_CXX)
$(HOSTS)/%.so: tests/hosts/%.c
	$(HOST_CC) -shared
$(HOSTS)/%.so: tests/hosts/%.cpp
	$(HOST_CXX) -shared
$(HOSTS)/libplugin_%.so: tests/hosts/libplugin.c
	$(HOST_CC) -shared -DPLUGIN_NAME='"plugin $*"'
$(HOSTS)/passing: $(call objects,tests/sim/driver/cubin.c)
$(HOSTS)/pinning: private HOST_LIBS = $(SIM_LDLIBS) -rdynamic
$(HOSTS)/libbad_disk.so: private SANITIZER :=

$(HOSTS)/cuda_in_constructor $(HOSTS)/fork_during_walk $(HOSTS)/descriptor_race: private HOST_LIBS = $(SIM_LDLIBS) -rdynamic
$(HOSTS)/libearly_cuda.so: private HOST_LIBS = $(SIM_LDLIBS)
$(HOSTS)/libearly_cuda.so: | sim
$(HOSTS)/sanitized_%: tests/hosts/sanitized.cpp $(BUILD)/obj/tests/hosts/host.o | sim
	$(HOST_CXX) -fsanitize=$* $(SIM_LDLIBS)
TEST_PROGRAMS += $(if $(SANITIZE),,$(addprefix $(HOSTS)/sanitized_,address leak thread))
$(HOSTS)/plain_static: private HOST_LIBS = $(SIM_STATIC_LDLIBS)
$(HOSTS)/plain_static: tests/hosts/plain.c
	$(HOST_CC)
$(HOSTS)/sudden_end_mpi: tests/hosts/sudden_end.c
	$(HOST_CC) -DWITH_MPI $(WORKLOAD_MPI_INCLUDES) $(WORKLOAD_MPI_LIBS)
$(HOSTS)/scripted: $(BENCH_CUPTI)
$(HOSTS)/scripted: private HOST_LIBS = $(BENCH_CUPTI) -Wl,-rpath,'$$ORIGIN/../bench'
$(HOSTS)/kokkos_loader_shared: tests/hosts/kokkos_loader.c
	$(HOST_CC) -DSHOWS_AGE -rdynamic
$(HOSTS)/kokkos_host: private SANITIZER :=
$(HOSTS)/kokkos_host: tests/hosts/kokkos_host.cpp
	$(HOST_CXX) -O0 -g0 -isystem $(KOKKOS_INCLUDE) -l$(KOKKOS_LIBRARY)

# The threaded hosts again, in a build of their own under ThreadSanitizer. They use the plain
# simulated GPU, as that runtime's atomics cannot survive a trapped page.
TSAN_HOSTS := threads busy_at_exit cancellation unloading libcxx_frames.so libplugin_a.so libplugin_b.so
hosts-tsan: sim
	$(MAKE) BUILD=$(BUILD)/tsan SANITIZE=thread CFLAGS='-O1 -g1' SIM_LIB=$(SIM_LIB) -o sim \
		$(BUILD)/tsan/bin/um-record $(BUILD)/tsan/lib/libumprof.so $(addprefix $(BUILD)/tsan/tests/hosts/,$(TSAN_HOSTS))
TEST_PROGRAMS += $(if $(SANITIZE),,hosts-tsan)
