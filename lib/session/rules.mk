COLLECTOR_OBJECTS := $(call objects,$(wildcard \
	$(patsubst %,lib/%/*.c,base config record stacks sources/* session)))
$(COLLECTOR_OBJECTS): UM_CPPFLAGS += $(CUDA_CPPFLAGS) -DUM_BUILD_CUDA_HOME='"$(CUDA_HOME)"'
# The host's exceptions and our own unwinding both pass through these frames.
$(COLLECTOR_OBJECTS): UM_CFLAGS += -fvisibility=hidden -fasynchronous-unwind-tables -fno-plt
# Our few bytes of thread-local data are then one load away, and reaching them never allocates.
$(COLLECTOR_OBJECTS): UM_CFLAGS += -ftls-model=initial-exec

.PHONY: collector
collector: $(BUILD)/lib/libumprof.so $(BUILD)/bin/um-record

# nodelete: hooks may be called, and our threads run, after whoever loaded us has let go.
$(BUILD)/lib/libumprof.so: $(COLLECTOR_OBJECTS) $(FORMAT_OBJECTS) lib/session/exports.map
	@mkdir -p $(@D)
	$(CC) -shared $(filter %.o,$^) $(UM_LDFLAGS) -static-libgcc -Wl,-soname,libumprof.so \
		-Wl,-z,nodelete -Wl,-z,now -Wl,--version-script=lib/session/exports.map \
		-Wl,--as-needed -lz -ldl -o $@
