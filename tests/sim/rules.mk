SIM_LIB := $(BUILD)/sim/lib
SIM_BIN := $(BUILD)/sim/bin
SIM_DRIVER_OBJECTS := $(call objects,$(wildcard tests/sim/driver/*.c))
SIM_CUPTI_OBJECTS := $(call objects,$(wildcard tests/sim/cupti/*.c))
SIM_RUNTIME_OBJECTS := $(call objects,$(wildcard tests/sim/runtime/*.c))
SIM_LIBRARIES := $(addprefix $(SIM_LIB)/,libcuda.so.1 libcupti.so.13 libcudart.so.13 libcudart_static.a \
    libsimclock.so)

# An old-style run path wins over LD_LIBRARY_PATH, so these programs never reach a real GPU.
SIM_RPATH := -Wl,--disable-new-dtags,-rpath,$(abspath $(SIM_LIB))
SIM_LDLIBS := $(SIM_LIB)/libcudart.so.13 $(SIM_LIB)/libcuda.so.1 $(SIM_RPATH) -ldl
SIM_STATIC_LDLIBS := $(SIM_LIB)/libcudart_static.a $(SIM_RPATH) -ldl
SIM_SHARED = $(CC) -shared $(UM_LDFLAGS) -Wl,-soname,$(@F),-Bsymbolic,-z,nodelete $(SIM_RPATH)

.PHONY: sim
sim: $(SIM_LIBRARIES)
TEST_PROGRAMS += sim

$(BUILD)/obj/tests/sim/%.o: UM_CPPFLAGS += $(CUDA_CPPFLAGS)
# Tools find the application's call site by the CUDA frames on the stack.
$(SIM_DRIVER_OBJECTS) $(SIM_RUNTIME_OBJECTS): UM_CFLAGS += -fno-optimize-sibling-calls -fno-semantic-interposition

$(SIM_LIB)/libcuda.so.1: $(SIM_DRIVER_OBJECTS)
	@mkdir -p $(@D)
	$(SIM_SHARED) $^ -ldl -o $@

$(SIM_LIB)/libcupti.so.13: $(SIM_CUPTI_OBJECTS) $(SIM_LIB)/libcuda.so.1
	$(SIM_SHARED) $^ -o $@

$(SIM_LIB)/libcudart.so.13: $(SIM_RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	$(SIM_SHARED) $^ -ldl -o $@

# Without sanitizers, because launchers and shells get it preloaded too.
$(SIM_LIB)/libsimclock.so: tests/sim/clock/virtual_clock.c tests/sim/clock/virtual_clock.h
	@mkdir -p $(@D)
	$(CC) $(UM_CPPFLAGS) -std=c11 -O2 -fPIC -shared $(WARNINGS) $< -ldl -o $@

$(SIM_LIB)/libcudart_static.a: $(SIM_RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

.PHONY: sim-programs
sim-programs: $(SIM_BIN)/replay $(SIM_BIN)/scenarios $(SIM_BIN)/probe
TEST_PROGRAMS += sim-programs

$(SIM_BIN)/replay: $(call objects,tests/sim/replay/replay.c)
$(SIM_BIN)/scenarios: $(call objects,tests/sim/scenarios.c)
$(SIM_BIN)/replay $(SIM_BIN)/scenarios: | $(SIM_LIBRARIES)
	@mkdir -p $(@D)
	$(CC) $(UM_LDFLAGS) $^ $(SIM_LDLIBS) -o $@

$(SIM_BIN)/probe: $(call objects,tests/sim/probe.c) | $(SIM_LIBRARIES)
	@mkdir -p $(@D)
	$(CC) $(UM_LDFLAGS) $^ $(SIM_LIB)/libcupti.so.13 $(SIM_LDLIBS) -o $@
