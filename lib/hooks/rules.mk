# A sanitizer's runtime allocates while it starts, before instrumented hooks could run.
$(BUILD)/obj/lib/hooks/%.o $(BUILD)/lib/libumprof-system.so: private SANITIZER :=
# They rely on tail calls, whatever CFLAGS says.
$(BUILD)/obj/lib/hooks/%.o: UM_CFLAGS += -fvisibility=hidden -fno-builtin -fexceptions -O2 -foptimize-sibling-calls

$(BUILD)/lib/libumprof-system.so: $(call objects,$(wildcard lib/hooks/*.c)) $(BUILD)/lib/libumprof.so
	$(CC) -shared $(filter %.o,$^) $(UM_LDFLAGS) -Wl,-z,now -Wl,-z,nodelete -Wl,-rpath,'$$ORIGIN' \
		-L$(@D) -lumprof -ldl -o $@

collector: $(BUILD)/lib/libumprof-system.so
