LAUNCH_OBJECTS := $(call objects,$(wildcard lib/launch/*.c) \
	$(addprefix lib/config/,environment job options) lib/base/paths) $(FORMAT_OBJECTS)

$(BUILD)/bin/um-record: $(LAUNCH_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $^ $(UM_LDFLAGS) -lz -o $@
