AARCH64_BUILD := $(BUILD)/aarch64
AARCH64_SYSROOT := $(abspath .deps/aarch64)
# As distributions build for Grace. The libraries come from the sysroot, never from the host.
AARCH64_FLAGS := --sysroot=$(AARCH64_SYSROOT) -mbranch-protection=standard

.PHONY: test-aarch64 aarch64-build aarch64-programs
test-aarch64: aarch64-build
	@$(MAKE) $(JOBS) all $(BUILD)/sim/bin/ping_pong
	AARCH64_SYSROOT=$(AARCH64_SYSROOT) PYTHONPATH=tests/e2e $(PYTEST) -n $(PROCESSORS) tests/aarch64 $(PYTEST_ARGS)

aarch64-build: $(AARCH64_SYSROOT)/complete
	@$(MAKE) $(JOBS) BUILD=$(AARCH64_BUILD) MPICC= AR=aarch64-linux-gnu-ar \
		CC='aarch64-linux-gnu-gcc $(AARCH64_FLAGS)' CXX='aarch64-linux-gnu-g++ $(AARCH64_FLAGS)' aarch64-programs

# The analyzer is checked only for what it prints, which needs no debug information.
ifneq ($(filter aarch64-programs,$(MAKECMDGOALS)),)
$(BUILD)/obj/analyze/%.o: UM_CFLAGS += -g0
endif

aarch64-programs: all $(addprefix $(BUILD)/sim/bin/,replay ping_pong stream_add_static thrashing remote_resident) \
	$(BUILD)/tests/aarch64/deep_stack $(BUILD)/tests/hosts/stacks

$(BUILD)/obj/tests/aarch64/%.o: UM_CPPFLAGS += $(CUDA_CPPFLAGS)
$(BUILD)/tests/aarch64/deep_stack: $(BUILD)/obj/tests/aarch64/deep_stack.o | sim
	@mkdir -p $(@D)
	$(CC) $^ $(UM_LDFLAGS) $(SIM_LDLIBS) -o $@

$(AARCH64_SYSROOT)/complete: tests/aarch64/sysroot.sh
	tests/aarch64/sysroot.sh $(@D)
	touch $@
