VENV := .deps/venv
PYTHON := $(if $(wildcard $(VENV)/bin/python),$(VENV)/bin/python,python3)

# Each tests/*/rules.mk adds what its tests run to TEST_PROGRAMS.
.PHONY: test-programs test-e2e
test-programs: all $(TEST_PROGRAMS)

test-e2e: test-programs
	BUILD=$(BUILD) TRACES=$(TRACES) SANITIZE=$(SANITIZE) $(PYTHON) -m pytest -q -rs -n auto tests/e2e $(PYTEST_ARGS)
