BENCH_CUPTI := $(BUILD)/tests/bench/libcollector_cupti.so
$(BUILD)/obj/tests/bench/collector_%.o: UM_CPPFLAGS += $(CUDA_CPPFLAGS)

$(BENCH_CUPTI): $(call objects,tests/bench/collector_cupti.c)
	@mkdir -p $(@D)
	$(CC) -shared $^ $(UM_LDFLAGS) -Wl,-soname,$(@F) -ldl -o $@

$(BUILD)/tests/bench/collector_loops: $(call objects,tests/bench/collector_loops.c tests/bench/collector_scans.c \
	tests/sim/driver/cubin.c) $(BENCH_CUPTI)
	$(CC) $^ $(UM_LDFLAGS) -Wl,-rpath,'$$ORIGIN' -ldl -o $@

TEST_PROGRAMS += $(BUILD)/tests/bench/collector_loops

.PHONY: bench-collector
bench-collector: all $(BUILD)/tests/bench/collector_loops
	@python3 -u tests/bench/collector.py $(BUILD)
