# Each part checks once for its compiler and headers, before its first object.
FOUND := $(BUILD)/found
$(FOUND)/%: REQUIRED_PARTS = $(@F)
$(FOUND)/%: REQUIRED_COMPILER = $(CC)
$(FOUND)/all: REQUIRED_PARTS = collector analyzer
$(FOUND)/simulator: private REQUIRED_COMPILER = $(CXX)

$(addprefix $(FOUND)/,all collector analyzer simulator):
	@CUDA_VERSION='$(CUDA_VERSION)' lib/package/require.sh '$(REQUIRED_PARTS)' $(REQUIRED_COMPILER) $(CPPFLAGS)
	@mkdir -p $(@D) && touch $@

# One list of everything, where everything is to be built.
FOUND_ALL := $(if $(filter all install,$(or $(MAKECMDGOALS),all)),$(FOUND)/all)
$(FORMAT_OBJECTS): | $(FOUND_ALL)
$(filter-out $(FORMAT_OBJECTS),$(call objects,$(wildcard lib/*/*.c lib/sources/*/*.c))): | $(or $(FOUND_ALL),$(FOUND)/collector)
# The collector's um-names shares objects with the analyzer.
$(sort $(ANALYZE_OBJECTS) $(NAMER_OBJECTS)) $(call objects,$(ANALYZE_MAINS)): | \
	$(or $(FOUND_ALL),$(FOUND)/$(if $(filter-out collector,$(MAKECMDGOALS)),analyzer,collector))
$(SIM_DRIVER_OBJECTS) $(SIM_CUPTI_OBJECTS) $(SIM_RUNTIME_OBJECTS) \
	$(call objects,$(wildcard workloads/*.cu)): | $(FOUND)/simulator
