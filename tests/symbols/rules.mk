SYMBOL_TESTS := $(BUILD)/tests/symbols
TEST_PROGRAMS += $(addprefix $(SYMBOL_TESTS)/,program rebuilt without_id lib100.so lib200.so)

# The flags are fixed because the tests are about inlining and build-ids.
SYMBOL_FLAGS = $(UM_CPPFLAGS) $(CUDA_CPPFLAGS) $(WARNINGS) -O2 -g -fPIC -Wl,--build-id
$(SYMBOL_TESTS)/rebuilt: SYMBOL_FLAGS += -DPADDING=4096
$(SYMBOL_TESTS)/without_id: SYMBOL_FLAGS += -Wl,--build-id=none

$(addprefix $(SYMBOL_TESTS)/,program rebuilt without_id): tests/symbols/program.cc | sim
	@mkdir -p $(@D)
	$(CXX) $(SYMBOL_FLAGS) $< $(SANITIZER) $(SIM_LDLIBS) -ldl -o $@

$(SYMBOL_TESTS)/lib%.so: tests/symbols/plugin.c | sim
	@mkdir -p $(@D)
	$(CC) -shared $(SYMBOL_FLAGS) -DFIRST_LINE=$* $< $(SIM_LDLIBS) -o $@
