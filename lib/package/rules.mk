# The programs find each other by relative paths, so the folders under PREFIX are fixed.
PREFIX ?= /usr/local
INSTALL ?= install
# Exported, so that the shell takes any path as one word. Shells leave a ~ after PREFIX= alone.
install install-analyzer uninstall: export DESTINATION = \
	$(DESTDIR)$(if $(filter ~/%,$(firstword $(PREFIX))),$(subst ~/,$(HOME)/,$(PREFIX)),$(PREFIX))

ANALYZER_FILES = bin/um-report $(if $(MPICC),bin/um-report-mpi)
COLLECTOR_FILES := bin/um-record lib/libumprof.so lib/libumprof-system.so \
	libexec/umprof/um-check libexec/umprof/um-names
BINDINGS := include/umprof.h share/umprof/umprof.f90 share/umprof/umprof.py
MAN_DIR := share/man/man1
DOC_DIR := share/doc/umprof
COMPLETION_DIR := share/bash-completion/completions
MODULE_DIR := share/modulefiles/umprof

install_data = $(INSTALL) -D -m 644 $(1) "$$DESTINATION/$(2)"
install_built = for file in $(1); do $(INSTALL) -D $(BUILD)/$$file "$$DESTINATION/$$file" || exit; done
install_help = $(call install_data,lib/package/completion.bash,$(COMPLETION_DIR)/$(1)) \
	$(foreach page,$(wildcard docs/man/$(1).1),&& $(call install_data,$(page),$(MAN_DIR)/$(1).1))

.PHONY: install install-analyzer uninstall package dist
install: collector install-analyzer
	$(call install_built,$(COLLECTOR_FILES))
	cp -P --remove-destination $(addprefix $(BUILD)/,$(PRELOAD_LINKS)) "$$DESTINATION/libexec/umprof"
	$(call install_help,um-record)
	$(foreach file,$(BINDINGS),$(call install_data,lib/include/$(notdir $(file)),$(file)) &&) true

install-analyzer: analyzer
	$(call install_built,$(ANALYZER_FILES))
	$(call install_help,um-report)
	$(if $(MPICC),$(call install_help,um-report-mpi))
	$(call install_data,lib/package/modulefile.tcl,$(MODULE_DIR)/$(VERSION))
	$(INSTALL) -D -m 644 -t "$$DESTINATION/$(DOC_DIR)/docs" $(wildcard docs/*.*)
	$(foreach page,$(wildcard README.md),$(call install_data,$(page),$(DOC_DIR)/$(page)))

uninstall:
	cd "$$DESTINATION" && rm -f $(COLLECTOR_FILES) $(PRELOAD_LINKS) $(BINDINGS) $(MODULE_DIR)/$(VERSION) \
		$(foreach command,um-record um-report um-report-mpi, \
			bin/$(command) $(COMPLETION_DIR)/$(command) $(MAN_DIR)/$(command).1) && \
		rm -rf $(DOC_DIR) && { rmdir libexec/umprof share/umprof $(MODULE_DIR) 2>/dev/null || true; }

# um-report-mpi is left out, since it works only with the MPI that it was built with.
PACKAGES ?= $(BUILD)
package:
	@$(MAKE) $(JOBS) all MPICC=
	@mkdir -p $(PACKAGES) && stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && \
		$(MAKE) -s install MPICC= PREFIX=/usr DESTDIR="$$stage" && \
		lib/package/package.sh "$$stage" $(PACKAGES) $(VERSION) $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

DIST_FILES := $(wildcard Makefile README.md lib analyze tests workloads docs \
	.ci .clang-format .clang-tidy .gitignore .ruff.toml)

dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/umprof-$(VERSION).tar.gz --exclude __pycache__ --exclude '.*_cache' \
		--sort name --owner 0 --group 0 --numeric-owner --transform 's,^,umprof-$(VERSION)/,S' $(DIST_FILES)
