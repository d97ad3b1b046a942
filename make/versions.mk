# make test-versions runs the suite on the oldest SQLite that mvmod supports and on a recent one.
# micromamba installs each from conda-forge into build/sqlite/; remove that folder after raising a pin.
#   make test-versions SQLITE_VERSIONS='3.45 3.46'

MICROMAMBA ?= micromamba
SQLITE_VERSIONS ?= 3.37 newest
SQLITE_PIN_3.37 = 3.37.1
SQLITE_PIN_newest = 3.53.4

.PHONY: test-versions

# Only SQLite's library is put on the path, so that the other libraries stay the system's.
build/sqlite/%/installed:
	@rm -rf $(@D)
	$(MICROMAMBA) create -y -q -p $(abspath $(@D))/env -c conda-forge sqlite=$(or $(SQLITE_PIN_$*),$*)
	@mkdir $(@D)/lib && ln -s ../env/lib/libsqlite3.so.0 $(@D)/lib/
	@touch $@

test-versions: $(SQLITE_VERSIONS:%=build/sqlite/%/installed) mvmod.so
	@$(MAKE) --no-print-directory -s $(TESTS:%=$(BUILD)/tests/%)
	@for version in $(SQLITE_VERSIONS); do \
	  home=$(abspath build/sqlite)/$$version; \
	  echo "== SQLite $$($$home/env/bin/sqlite3 :memory: 'SELECT sqlite_version()')"; \
	  LD_LIBRARY_PATH=$$home/lib $(MAKE) --no-print-directory test-c test-sql \
	    SQLITE3=$$home/env/bin/sqlite3 || exit 1; \
	done
