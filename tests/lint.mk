# `make lint` checks every source; `make format` lays them out.
sources = $(sort $(shell find lib analyze tests workloads -type f \( -false $(patsubst %,-o -name '*.%',$(1)) \)))
FORMATTED = $(call sources,c h cc cpp cu js)
# Debian 12's clang cannot parse RMM's headers, so that one file gets only its layout checked.
TIDIED = $(filter-out tests/real/rmm_pool.cc,$(call sources,c cc cpp cu))
PYTHON_FOLDERS := lib analyze tests workloads
RUFF := $(if $(wildcard $(VENV)/bin/ruff),$(VENV)/bin/ruff,ruff)
LINT := $(BUILD)/lint

.PHONY: lint lint-format lint-python lint-shell format
lint:
	@$(MAKE) $(JOBS) --keep-going lint-format lint-python lint-shell \
		$(patsubst %,$(LINT)/%.ok,$(TIDIED))
	@echo "lint found nothing"

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-python:
	@$(RUFF) check --quiet $(PYTHON_FOLDERS)
	@$(RUFF) format --quiet --diff $(PYTHON_FOLDERS)

lint-shell:
	@shellcheck --shell bash .ci/run $(call sources,sh bash)

format:
	clang-format -i $(FORMATTED)
	$(RUFF) format $(PYTHON_FOLDERS)

# How far the static analyzer follows one function's paths. Its own default, 225000, takes minutes.
TIDY_NODES ?= 20000

# A file is checked again when it or a header that it includes has changed.
TIDY_FLAGS = $(UM_CPPFLAGS) $(CUDA_CPPFLAGS) $(WORKLOAD_MPI_INCLUDES) -isystem $(KOKKOS_INCLUDE) \
	$(if $(filter %.c,$<),-std=c11,-x c++ -std=c++17) $(if $(filter %.cu,$<),-DNVTX_NO_IMPL)
$(LINT)/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) \
		-Wp,-dependency-file,$(@:.ok=.d),-MT,$@,-MP >$(@:.ok=.log) 2>&1 || { grep -Ev 'warnings? generated' $(@:.ok=.log); exit 1; }
	@touch $@

-include $(shell find $(LINT) -name '*.d' 2>/dev/null)
