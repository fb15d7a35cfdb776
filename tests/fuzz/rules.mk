FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_SECONDS ?= 600
FUZZ = python3 tests/fuzz/seeds.py $(FUZZ_BUILD)/seeds && mkdir -p $(FUZZ_BUILD)/corpus && \
	$(FUZZ_BUILD)/fuzz_reader -timeout=25 -max_len=8192 -entropic_scale_per_exec_time=1 \
	-artifact_prefix=$(FUZZ_BUILD)/

$(BUILD)/fuzz_reader: $(call objects,tests/fuzz/fuzz_reader.c) $(ANALYZE_OBJECTS) $(FORMAT_OBJECTS)
	$(CC) $(UM_LDFLAGS) -fsanitize=fuzzer $^ $(ANALYZE_LIBS) -o $@

# Tracing comparisons helps a parser, but only slows the loops that draw timelines.
ifneq ($(findstring fuzzer,$(SANITIZE)),)
$(BUILD)/obj/analyze/output/%.o $(BUILD)/obj/analyze/timeline/%.o: \
	UM_CFLAGS += -fno-sanitize-coverage=trace-cmp
endif

.PHONY: fuzzer test-fuzz fuzz
fuzzer:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g' WERROR= \
		SANITIZE=fuzzer-no-link,address,undefined $(FUZZ_BUILD)/fuzz_reader

# Short and seeded, so that CI tries the same inputs each time.
test-fuzz: fuzzer
	rm -rf $(FUZZ_BUILD)/seeds
	$(FUZZ) -seed=1 -runs=3000 $(FUZZ_BUILD)/seeds >$(FUZZ_BUILD)/log 2>&1 || \
		{ cat $(FUZZ_BUILD)/log; exit 1; }
	@tail -n 1 $(FUZZ_BUILD)/log

fuzz: fuzzer
	$(FUZZ) -max_total_time=$(FUZZ_SECONDS) $(FUZZ_BUILD)/corpus $(FUZZ_BUILD)/seeds
