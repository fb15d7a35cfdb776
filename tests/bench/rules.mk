include tests/bench/collector.mk

NSYS_HOME := .deps/nsys
NSYS ?= $(or $(firstword $(wildcard $(NSYS_HOME)/nsight-compute*/host/target-*/nsys $(NSYS_HOME)/nsight-compute/*/host/target-*/nsys)),nsys)

$(BUILD)/tests/bench/make_log: $(call objects,tests/bench/make_log.c $(wildcard analyze/base/*.c) \
		analyze/input/log_reader.c analyze/input/block_index.c analyze/input/inflate.c) $(FORMAT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(UM_LDFLAGS) $^ -lz -ldl -o $@

.PHONY: bench bench-analyzer bench-nsys
# One after the other even under -j, since both halves need an idle machine.
bench:
	@$(MAKE) --no-print-directory bench-collector
	@$(MAKE) --no-print-directory bench-analyzer

bench-analyzer: analyzer $(BUILD)/tests/bench/make_log
	@python3 tests/bench/pairs.py $(BUILD) $(TRACES)
	@python3 tests/bench/analyzer.py $(BUILD) $(TRACES) $(NSYS)

# 1.4 GB under NVIDIA's licence, so it is installed only when asked for.
bench-nsys:
	micromamba create -y -p $(CURDIR)/$(NSYS_HOME) -c conda-forge nsight-compute
