FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_SECONDS ?= 600
FUZZ = python3 tests/fuzz/seeds.py $(FUZZ_BUILD)/seeds && mkdir -p $(FUZZ_BUILD)/corpus && \
	$(FUZZ_BUILD)/fuzz_reader -timeout=25 -max_len=8192 -entropic_scale_per_exec_time=1 \
	-artifact_prefix=$(FUZZ_BUILD)/
FUZZ_CUBIN = $(FUZZ_BUILD)/fuzz_cubin -timeout=25 -artifact_prefix=$(FUZZ_BUILD)/cubin-

$(BUILD)/fuzz_reader: $(call objects,tests/fuzz/fuzz_reader.c) $(ANALYZE_OBJECTS) $(FORMAT_OBJECTS)
	$(CC) $(UM_LDFLAGS) -fsanitize=fuzzer $^ $(ANALYZE_LIBS) -o $@

$(BUILD)/fuzz_cubin: $(call objects,tests/fuzz/fuzz_cubin lib/sources/cupti/cubin tests/sim/driver/cubin)
	$(CC) $(UM_LDFLAGS) -fsanitize=fuzzer $^ -o $@

# Tracing comparisons helps a parser, but only slows the loops that draw timelines.
ifneq ($(findstring fuzzer,$(SANITIZE)),)
$(BUILD)/obj/analyze/output/%.o $(BUILD)/obj/analyze/timeline/%.o: \
	UM_CFLAGS += -fno-sanitize-coverage=trace-cmp
endif

.PHONY: fuzzer test-fuzz fuzz
fuzzer:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g' WERROR= \
		SANITIZE=fuzzer-no-link,address,undefined $(FUZZ_BUILD)/fuzz_reader $(FUZZ_BUILD)/fuzz_cubin

# Short and seeded, so that CI tries the same inputs each time.
test-fuzz: fuzzer
	rm -rf $(FUZZ_BUILD)/seeds
	$(FUZZ) -seed=1 -runs=3000 $(FUZZ_BUILD)/seeds >$(FUZZ_BUILD)/log 2>&1 || \
		{ cat $(FUZZ_BUILD)/log; exit 1; }
	@tail -n 1 $(FUZZ_BUILD)/log
	$(FUZZ_CUBIN) -seed=1 -runs=20000 >$(FUZZ_BUILD)/log 2>&1 || { cat $(FUZZ_BUILD)/log; exit 1; }
	@tail -n 1 $(FUZZ_BUILD)/log

fuzz: fuzzer
	$(FUZZ_CUBIN) -max_total_time=$$(($(FUZZ_SECONDS) / 10 + 1))
	$(FUZZ) -max_total_time=$(FUZZ_SECONDS) $(FUZZ_BUILD)/corpus $(FUZZ_BUILD)/seeds
