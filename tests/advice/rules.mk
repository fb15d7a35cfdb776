# Programs on which remedies are applied. exchange needs Open MPI, and is left out without it.
ADVICE_TESTS := $(BUILD)/tests/advice
ADVICE_PROGRAMS := player helpers $(if $(shell mpicc --showme:link 2>/dev/null),exchange)
TEST_PROGRAMS += $(addprefix $(ADVICE_TESTS)/,$(ADVICE_PROGRAMS) snippets)

%/advice/exchange.o: WORKLOAD_FLAGS = -DOMPI_SKIP_MPICXX $(WORKLOAD_MPI_INCLUDES)
$(ADVICE_TESTS)/exchange: WORKLOAD_LIBS = $(WORKLOAD_MPI_LIBS)

$(BUILD)/obj/tests/advice/%.o: tests/advice/%.cu
	@mkdir -p $(@D)
	$(COMPILE_WORKLOAD)

$(addprefix $(ADVICE_TESTS)/,$(ADVICE_PROGRAMS)): $(ADVICE_TESTS)/%: $(BUILD)/obj/tests/advice/%.o $(NVTX_OBJECT) | sim
	@mkdir -p $(@D)
	$(LINK_WORKLOAD) $(SIM_LDLIBS)

$(ADVICE_TESTS)/snippets: $(call objects,tests/advice/snippets.c $(wildcard analyze/advice/*.c analyze/base/*.c) \
		analyze/pages/room.c $(addprefix analyze/wording/,advice.c code.c words.c caveats.c))
	@mkdir -p $(@D)
	$(CC) $(UM_LDFLAGS) $^ -o $@
