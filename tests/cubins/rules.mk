$(BUILD)/tests/cubins/list: $(call objects,tests/cubins/list.c lib/sources/cupti/cubin.c)
	@mkdir -p $(@D)
	$(CC) $(UM_LDFLAGS) $^ -o $@

TEST_PROGRAMS += $(BUILD)/tests/cubins/list
