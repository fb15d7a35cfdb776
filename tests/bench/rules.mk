include tests/bench/collector.mk

.PHONY: bench
bench: bench-collector
