# `make demo [SIM=1]` records one workload and prints its report.
DEMO := $(BUILD)/demo
DEMO_WORKLOAD := ping_pong
demo_on = rm -rf $(DEMO)/logs && $(BUILD)/bin/um-record --quiet -o $(DEMO)/logs $(1) && \
	$(BUILD)/bin/um-report $(DEMO)/logs && printf '\nMore: %s\n' '$(BUILD)/bin/um-report --by region $(DEMO)/logs'

# As in 90 for Hopper; nothing without a GPU.
gpu_capabilities = $(sort $(shell [ -n "$${CUDA_VISIBLE_DEVICES-all}" ] && \
	nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -xE '[0-9]+\.[0-9]' | tr -d .))
demo_goal = $(if $(1),demo-on-sm_$(firstword $(1)),demo-simulated)

.PHONY: demo demo-simulated
demo:
	@echo "Building umprof and workloads/$(DEMO_WORKLOAD).cu. Each dot is a file."
	@$(MAKE) -s $(JOBS) AFTER_EACH_FILE='@printf . >&2' \
		$(call demo_goal,$(if $(filter-out 0,$(SIM)),,$(gpu_capabilities)))

demo-simulated: all $(SIM_BIN)/$(DEMO_WORKLOAD)
	@printf '\n%s, so this runs on the SIMULATED GPU. Its times come from a model.\n\n' \
		'$(if $(filter-out 0,$(SIM)),SIM is set,nvidia-smi finds no GPU)'
	@export LD_LIBRARY_PATH=$(abspath $(SIM_LIB))$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH} && \
		$(call demo_on,$(SIM_BIN)/$(DEMO_WORKLOAD))

demo-on-%: all $(DEMO)/%/$(DEMO_WORKLOAD)
	@printf '\nThis runs on the GPU (%s). `make demo SIM=1` uses the simulated one.\n\n' $*
	@$(call demo_on,$(DEMO)/$*/$(DEMO_WORKLOAD))

$(DEMO)/%/$(DEMO_WORKLOAD): NVCC_ARCH = $*
$(DEMO)/%/$(DEMO_WORKLOAD): workloads/$(DEMO_WORKLOAD).cu $(wildcard workloads/*.h)
	@mkdir -p $(@D)
	$(BUILD_WITH_NVCC)
