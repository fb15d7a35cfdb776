ANALYZE_MAINS := analyze/cli/main.c analyze/cli/mpi_main.c
ANALYZE_SOURCES := $(filter-out $(ANALYZE_MAINS) analyze/namer/%,$(wildcard analyze/*/*.c analyze/*/*/*.c))
ANALYZE_OBJECTS := $(call objects,$(ANALYZE_SOURCES))

# Under -fPIC, only hidden functions are inlined. A vector load of fields that were just stored one
# by one stalls, which costs the attribution pass more than the vectors gain.
$(ANALYZE_OBJECTS): UM_CFLAGS += -fvisibility=hidden -fno-tree-slp-vectorize

# libiberty's demangler takes the long names that Kokkos makes, which the C++ library's refuses.
SYMBOL_LIBS = -ldw -lelf -lnettle -lz -liberty
ANALYZE_LIBS = -lsqlite3 -larchive -lm $(SYMBOL_LIBS)

MPICC ?= $(shell command -v mpicc)

.PHONY: analyzer
analyzer: $(BUILD)/bin/um-report $(if $(MPICC),$(BUILD)/bin/um-report-mpi)

$(BUILD)/bin/um-report: $(call objects,analyze/cli/main.c) $(ANALYZE_OBJECTS) $(FORMAT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(UM_LDFLAGS) $^ $(ANALYZE_LIBS) -o $@

$(call objects,analyze/cli/mpi_main.c): private CC = $(MPICC)
$(BUILD)/bin/um-report-mpi: $(call objects,analyze/cli/mpi_main.c) $(ANALYZE_OBJECTS) $(FORMAT_OBJECTS)
	@mkdir -p $(@D)
	$(MPICC) $(UM_LDFLAGS) $^ $(ANALYZE_LIBS) -o $@

# um-record starts this, so it is installed with the collector.
NAMER_OBJECTS := $(call objects,$(wildcard $(patsubst %,analyze/%/*.c,namer base input/log symbols)))
collector: $(BUILD)/libexec/umprof/um-names
$(BUILD)/libexec/umprof/um-names: $(NAMER_OBJECTS) $(FORMAT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(UM_LDFLAGS) $^ $(SYMBOL_LIBS) -o $@

# The assembler embeds the HTML report's fixed part. The scripts run in this order.
PAGE := $(BUILD)/obj/analyze/output/html/umprof-page.html
PAGE_SCRIPTS := types text elements table scale charts lanes map timeline steps problems tables ranks main
$(PAGE): $(addprefix analyze/output/html/,assemble.sh page.html style.css $(PAGE_SCRIPTS:=.js))
	@mkdir -p $(@D)
	sh $^ > $@
$(call objects,analyze/output/html/html.c): $(PAGE)
$(call objects,analyze/output/html/html.c): UM_CFLAGS += -Wa,-I$(dir $(PAGE)) -fno-lto
