# `make deps GOAL...`. The other rules look for tools and headers while they are read, so the goals
# go to a second make that starts once everything is installed.
LATER_GOALS := $(filter-out deps,$(MAKECMDGOALS))

.PHONY: deps after-deps $(LATER_GOALS)
deps:
	@lib/package/deps.sh $(LATER_GOALS)

after-deps: deps
	@set -e; for goal in $(LATER_GOALS); do $(MAKE) $(JOBS) $$goal; done

$(LATER_GOALS): after-deps
	@:
