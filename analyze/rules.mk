ANALYZE_SOURCES := $(filter-out analyze/cli/main.c analyze/cli/mpi_main.c,$(wildcard analyze/*/*.c analyze/*/*/*.c))
ANALYZE_OBJECTS := $(call objects,$(ANALYZE_SOURCES))
ANALYZE_LIBS = -lsqlite3 -ldw -lelf -lz

.PHONY: analyzer
analyzer: $(BUILD)/bin/um-report

$(BUILD)/bin/um-report: $(call objects,analyze/cli/main.c) $(ANALYZE_OBJECTS) $(FORMAT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(UM_LDFLAGS) $^ $(ANALYZE_LIBS) -o $@
