NODE_TESTS := $(BUILD)/tests/node
NODE_HOST_OBJECTS := $(call objects,tests/node/host.c lib/base/system_files.c)
NODE_PROGRAMS := $(addprefix $(NODE_TESTS)/,faults blocks pieces restricted libcopier.so)
TEST_PROGRAMS += $(NODE_PROGRAMS)

# The flags are fixed because the tests are about optimised code without frame pointers.
NODE_FLAGS = -O2 -g -fomit-frame-pointer -U_FORTIFY_SOURCE
$(BUILD)/obj/tests/node/%.o: UM_CPPFLAGS += $(CUDA_CPPFLAGS)
$(BUILD)/obj/tests/node/%.o: UM_CFLAGS += $(NODE_FLAGS) -fno-sanitize=all

$(NODE_TESTS)/faults $(NODE_TESTS)/pieces: $(NODE_TESTS)/%: $(BUILD)/obj/tests/node/%.o \
		$(NODE_HOST_OBJECTS) | sim
	@mkdir -p $(@D)
	$(CC) $^ $(UM_LDFLAGS) $(SIM_LDLIBS) -o $@

$(NODE_TESTS)/blocks: tests/node/blocks.cc $(NODE_HOST_OBJECTS) | sim
	@mkdir -p $(@D)
	$(CXX) $(UM_CPPFLAGS) $(CUDA_CPPFLAGS) $(UM_CXXFLAGS) $(NODE_FLAGS) $^ $(UM_LDFLAGS) $(SIM_LDLIBS) -o $@

$(NODE_TESTS)/restricted: $(BUILD)/obj/tests/node/restricted.o
	@mkdir -p $(@D)
	$(CC) $^ $(LDFLAGS) -o $@

$(NODE_TESTS)/libcopier.so: $(BUILD)/obj/tests/node/copier.o
	@mkdir -p $(@D)
	$(CC) -shared $^ $(UM_LDFLAGS) -o $@

$(BUILD)/tests/unit/test_platform: $(call objects,lib/base/platform lib/base/system_files lib/sources/system/page_locations)
$(BUILD)/tests/unit/test_fault_sampling: $(call objects,lib/sources/faults/ring_plan lib/record/watched)
$(BUILD)/tests/unit/test_fault_unwinder: $(call objects,lib/sources/faults/unwinder)
$(BUILD)/tests/unit/test_fault_pace: $(call objects,$(wildcard lib/base/*.c) \
	$(addprefix lib/sources/faults/,event pace ring_plan rings))
