UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
ANALYZE_UNIT_TESTS := $(addprefix $(BUILD)/tests/unit/test_,containers format names)

# A test names the objects that it needs as further prerequisites.
$(BUILD)/tests/unit/test_%: $(BUILD)/obj/tests/unit/test_%.o $(FORMAT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(UM_LDFLAGS) $^ -lcmocka $(ANALYZE_LIBS) -ldl -o $@

$(ANALYZE_UNIT_TESTS): $(call objects,$(wildcard analyze/base/*.c analyze/symbols/*.c))
$(addprefix $(BUILD)/tests/unit/test_,pages passed remedies): $(ANALYZE_OBJECTS)
$(BUILD)/tests/unit/test_passed: $(call objects,lib/record/live_arrays lib/base/shield lib/base/host)

.PHONY: unit-programs test-unit
unit-programs: $(UNIT_TESTS)
test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done
