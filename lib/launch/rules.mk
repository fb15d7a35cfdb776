LAUNCH_OBJECTS := $(call objects,$(wildcard lib/launch/*.c) \
	$(addprefix lib/config/,environment job options) $(addprefix lib/base/,paths platform system_files)) \
	$(FORMAT_OBJECTS)
$(call objects,lib/launch/malloc_reach.c): UM_CPPFLAGS += $(CUDA_CPPFLAGS)

$(BUILD)/bin/um-record: $(LAUNCH_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $^ $(UM_LDFLAGS) -lz -ldl -o $@

# um-record preloads through these links where the installation's path has a space.
PRELOAD_LINKS := libexec/umprof/libumprof.so libexec/umprof/libumprof-system.so
$(BUILD)/libexec/umprof/%.so: | $(BUILD)/lib/%.so
	@mkdir -p $(@D)
	ln -sf ../../lib/$(@F) $@

collector: $(addprefix $(BUILD)/,$(PRELOAD_LINKS))
