LAUNCH_OBJECTS := $(call objects,$(wildcard lib/launch/*.c) \
	$(addprefix lib/collect/,environment.c job.c options.c paths.c) \
	$(addprefix lib/format/,number_list.c quantity.c))

$(BUILD)/bin/um-record: $(LAUNCH_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $^ $(UM_LDFLAGS) -o $@

# Here, as lib/format's rules are read after lib/collect's.
$(BUILD)/lib/libumprof.so: $(FORMAT_OBJECTS)
