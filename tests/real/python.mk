# CPython from conda-forge, with NVIDIA's cuda-bindings. A "t" marks a free-threaded build.
# REAL_PYTHONS=all tests every version that the collector knows, and two that it does not.
REAL_PYTHONS ?= 3.10 3.14
real_pythons := $(patsubst all,3.9 3.10 3.11 3.12 3.13 3.13t 3.14,$(REAL_PYTHONS))

real-libraries: $(real_pythons:%=$(REAL)/python-%/complete)
test-real: python-hosts
test-real: export REAL_PYTHON_VERSIONS = $(real_pythons)

# Made in place, as an environment does not survive a move.
$(REAL)/python-%/complete:
	@command -v micromamba >/dev/null || \
		{ echo 'make test-real needs micromamba, to fetch Python from conda-forge.' >&2; exit 1; }
	rm -rf $(@D) $(@D).mamba
	micromamba create --quiet --yes --root-prefix $(abspath $(@D)).mamba --prefix $(abspath $(@D)) \
		--override-channels --channel conda-forge \
		$(if $(filter %t,$*),python-freethreading=$(*:t=),python=$*)
	rm -rf $(@D).mamba
	$(if $(filter 3.9 %t,$*),,$(PYTHON) -m pip install --quiet --disable-pip-version-check \
		--only-binary :all: --no-compile --python-version $* --target $(@D)/bindings/site-packages \
		'cuda-bindings==13.*')
	touch $@
