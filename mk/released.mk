# Release 0.1.0, built from the history into $(RELEASED)/build, for the tests of upgrades.
RELEASED_COMMIT = dc779c07d3a3d606e356e1bc8b7d7cf9f88d7548
RELEASED = $(BUILD)/released

.PHONY: released
released: $(RELEASED)/built

$(RELEASED)/built:
	$(call step,BUILD,release 0.1.0)
	git -c safe.directory='*' archive -o $(abspath $(RELEASED))/source.tar $(RELEASED_COMMIT) || { \
		echo 'the tests of upgrades need commit $(RELEASED_COMMIT): use a full clone, or run' \
			'`git fetch --unshallow`' >&2; exit 1; }
	tar -xf $(RELEASED)/source.tar -C $(RELEASED)
	$(MAKE) -C $(RELEASED) $(PARALLEL) BUILD=build CFLAGS=-O1 WARNINGS= all >/dev/null
	touch $@
