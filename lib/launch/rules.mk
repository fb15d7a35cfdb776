LAUNCH_OBJECTS := $(call objects,$(wildcard lib/launch/*.c) \
	$(addprefix lib/config/,environment job options) $(addprefix lib/base/,paths platform system_files)) \
	$(FORMAT_OBJECTS)
$(call objects,lib/launch/malloc_reach.c): UM_CPPFLAGS += $(CUDA_CPPFLAGS)

$(BUILD)/bin/um-record: $(LAUNCH_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $^ $(UM_LDFLAGS) -lz -ldl -o $@
