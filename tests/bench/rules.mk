include tests/bench/collector.mk

NSYS_HOME := .deps/nsys
NSYS ?= $(or $(firstword $(wildcard $(NSYS_HOME)/nsight-compute*/host/target-*/nsys $(NSYS_HOME)/nsight-compute/*/host/target-*/nsys)),nsys)

$(BUILD)/tests/bench/make_log: $(call objects,tests/bench/make_log.c $(wildcard analyze/base/*.c) \
		$(filter-out %/read_ahead.c,$(wildcard analyze/input/log/*.c))) $(FORMAT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(UM_LDFLAGS) $^ -lz -ldl -o $@

TEST_PROGRAMS += $(BUILD)/tests/bench/make_cliff
$(BUILD)/tests/bench/make_cliff: $(call objects,tests/bench/make_cliff.c) $(FORMAT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(UM_LDFLAGS) $^ -lz -o $@

.PHONY: bench bench-analyzer bench-cliffs bench-nsys
# One after the other even under -j, since each needs an idle machine.
bench:
	@$(MAKE) --no-print-directory bench-collector
	@$(MAKE) --no-print-directory bench-analyzer
	@$(MAKE) --no-print-directory bench-cliffs

bench-analyzer: analyzer $(BUILD)/tests/bench/make_log
	@python3 tests/bench/pairs.py $(BUILD) $(TRACES)
	@python3 tests/bench/analyzer.py $(BUILD) $(TRACES) $(NSYS)

bench-cliffs: analyzer $(BUILD)/tests/bench/make_cliff
	@python3 tests/bench/cliffs.py $(BUILD)

# 1.4 GB under NVIDIA's licence, so it is installed only when asked for.
bench-nsys:
	micromamba create -y -p $(CURDIR)/$(NSYS_HOME) -c conda-forge nsight-compute
