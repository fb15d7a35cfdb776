CHECK_OBJECTS := $(call objects,$(wildcard lib/check/*.c lib/format/*.c lib/base/*.c) \
	$(addprefix lib/sources/faults/,event ring_plan rings unwinder) lib/sources/system/page_locations \
	lib/config/cupti_search)
$(BUILD)/obj/lib/check/%.o: UM_CPPFLAGS += $(CUDA_CPPFLAGS)

$(BUILD)/libexec/umprof/um-check: $(CHECK_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $^ $(UM_LDFLAGS) -lz -ldl -o $@

collector: $(BUILD)/libexec/umprof/um-check
