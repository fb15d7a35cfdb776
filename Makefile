# Each folder keeps its rules in a rules.mk; docs/dev/building.md lists the targets and variables.
VERSION := 0.3.0
BUILD ?= build
TRACES ?= ../shared/traces

# For targets that start another make: in parallel, unless the user has chosen a -j.
PROCESSORS = $(shell n=$$(nproc); echo $$((n < 16 ? n : 16)))
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(PROCESSORS))
MAKEFLAGS += --no-print-directory --no-builtin-rules

ifneq ($(filter deps,$(MAKECMDGOALS)),)
include lib/package/deps.mk
else

CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
UM_CPPFLAGS = -D_GNU_SOURCE -DUMPROF_VERSION='"$(VERSION)"' -I. $(CPPFLAGS)
UM_CFLAGS = -std=c11 -fPIC -pthread $(WARNINGS) -Wstrict-prototypes $(SANITIZER) $(CFLAGS)
UM_CXXFLAGS = -std=c++17 -fPIC -pthread $(WARNINGS) $(SANITIZER) $(CXXFLAGS)
UM_LDFLAGS = -pthread -Wl,--build-id -Wl,-z,max-page-size=65536 $(SANITIZER) $(LDFLAGS)

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))
NVTX_OBJECT := $(call objects,workloads/nvtx.c)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
all: collector analyzer

include lib/cuda.mk
include $(wildcard lib/*/rules.mk analyze/rules.mk tests/*/rules.mk workloads/rules.mk tests/rules.mk)
include workloads/demo.mk lib/package/require.mk

# The Makefile holds the version.
$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(UM_CPPFLAGS) $(UM_CFLAGS) -MMD -MP -c $< -o $@
	$(AFTER_EACH_FILE)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

endif
