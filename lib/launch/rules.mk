LAUNCH_OBJECTS := $(call objects,$(wildcard lib/launch/*.c) \
	$(addprefix lib/config/,environment job options) lib/base/paths \
	$(addprefix lib/format/,number_list.c quantity.c))

$(BUILD)/bin/um-record: $(LAUNCH_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $^ $(UM_LDFLAGS) -o $@
