CHECK_OBJECTS := $(call objects,$(wildcard lib/check/*.c lib/format/*.c) lib/collect/host.c \
	$(addprefix lib/node/,descriptor_table fault_event fault_rings fault_unwinder page_locations \
	platform ring_plan system_files))
$(BUILD)/obj/lib/check/%.o: UM_CPPFLAGS += $(CUDA_CPPFLAGS)

$(BUILD)/libexec/umprof/um-check: $(CHECK_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $^ $(UM_LDFLAGS) -lz -ldl -o $@

collector: $(BUILD)/libexec/umprof/um-check
