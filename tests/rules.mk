VENV := .deps/venv
PYTHON := $(if $(wildcard $(VENV)/bin/python),$(VENV)/bin/python,python3)
# No test may reach a GPU, should one start a real driver by mistake.
NO_GPU := CUDA_VISIBLE_DEVICES=
# `make deps` compiles no Python ahead, as the tests use little of what it installs. So let Python
# keep what it does compile.
PYTEST = $(NO_GPU) PYTHONDONTWRITEBYTECODE= BUILD=$(BUILD) TRACES=$(TRACES) SANITIZE=$(SANITIZE) CUDA_HOME=$(CUDA_HOME) \
	CUDA_CPPFLAGS='$(CUDA_CPPFLAGS)' $(PYTHON) -m pytest -q -rs

.PHONY: test test-programs test-e2e sanitized-programs test-sanitize has-pytest
test: has-pytest
	@$(NO_GPU) $(MAKE) $(JOBS) $(if $(SANITIZE),,test-fuzz) test-programs
	@$(NO_GPU) $(MAKE) $(JOBS) test-unit
	@$(MAKE) test-e2e

# Each tests/*/rules.mk adds what its tests run to TEST_PROGRAMS.
test-programs: all $(TEST_PROGRAMS)

# tests/e2e/conftest.py explains the extra worker.
test-e2e: has-pytest test-programs
	$(PYTEST) -n $$(($(PROCESSORS) + 1)) --dist worksteal tests/e2e $(PYTEST_ARGS)

test-aarch64 test-numa: has-pytest
has-pytest:
	@$(PYTHON) -c 'import pytest, xdist' 2>/dev/null || \
		{ echo 'The tests need tests/requirements.txt, which `make deps` installs.' >&2; exit 1; }

# These build or emulate other programs, which the sanitizers would not see.
UNSANITIZED_TESTS := test_install test_package test_build test_shell_help
SANITIZED_BUILD = BUILD=$(BUILD)/sanitize SANITIZE=address,undefined CFLAGS='-O1 -g' CXXFLAGS='-O1 -g'
sanitized-programs:
	@$(MAKE) $(JOBS) $(SANITIZED_BUILD) test-programs unit-programs

test-sanitize:
	@$(MAKE) $(SANITIZED_BUILD) \
		PYTEST_ARGS='$(UNSANITIZED_TESTS:%=--ignore tests/e2e/%.py) $(PYTEST_ARGS)' test

# A sanitizer's report needs only line tables, which take less time to compile. And the tests start
# um-report thousands of times, which is quicker with fewer relocations and libraries.
ifneq ($(SANITIZE),)
$(BUILD)/obj/analyze/%.o: UM_CFLAGS += -g1
# The codec, with every field's code forced inline and then instrumented, compiles for 13 s.
$(call objects,lib/format/record.c): UM_CPPFLAGS += -Dalways_inline=unused
$(BUILD)/bin/um-report $(BUILD)/libexec/umprof/um-names: \
	private UM_LDFLAGS += -no-pie -static-libubsan
endif

include tests/lint.mk
