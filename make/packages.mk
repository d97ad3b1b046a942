# Tests of the jobs, the packages, replication and other systems. A case whose tool is missing is
# skipped, and says so; NO_SKIP=1 makes that a failure. CASES='wheel npm_package' runs only those.
# The only things installed go inside the checkout: npm's modules, and Litestream if there is
# micromamba to fetch it.

NODE_MODULES = packaging/node/node_modules
NODE_PREFIX = $(shell node -p 'path.resolve(process.execPath, "../..")')
PYTHON_FILES = packaging/python tests/packaging/host.py
NODE_TOOLS := $(if $(shell command -v npm 2>/dev/null),$(NODE_MODULES)/.package-lock.json)
RUN_CASES = SQLITE3=$(SQLITE3) EXTENSION=$(EXTENSION) sh

# $(call lint_with,PROGRAM,COMMAND)
lint_with = if command -v $(1) > /dev/null; then $(2); else echo 'SKIPPED: needs $(1)'; [ -z "$(NO_SKIP)" ]; fi

.PHONY: test-jobs test-packages test-builds test-replication test-cross lint-packages better-sqlite3

test-sql: test-jobs

test-jobs: $(EXTENSION)
	@$(RUN_CASES) tests/packaging/jobs.sh

test-packages: $(EXTENSION) $(NODE_TOOLS)
	@$(RUN_CASES) tests/packaging/packages.sh

test-builds: $(EXTENSION) $(NODE_TOOLS)
	@$(RUN_CASES) tests/packaging/builds.sh

test-cross: mvmod.c $(NODE_TOOLS)
	@$(RUN_CASES) tests/packaging/cross.sh

test-replication: $(EXTENSION)
	@command -v litestream > /dev/null || [ -x build/litestream/bin/litestream ] || \
	  ! command -v micromamba > /dev/null || \
	  micromamba create -q -y -p "$$PWD/build/litestream" -c conda-forge litestream=0.5.10
	@$(RUN_CASES) tests/packaging/replication.sh

lint-packages: $(NODE_TOOLS)
	@$(call lint_with,flake8,flake8 $(PYTHON_FILES))
	@$(call lint_with,mypy,mypy --strict --cache-dir build/mypy $(PYTHON_FILES))
	@$(call lint_with,shellcheck,shellcheck sql/jobs/*.sh tests/packaging/*.sh)
	@$(call lint_with,npm,$(NODE_MODULES)/.bin/tsc -p packaging/node && \
	  $(NODE_MODULES)/.bin/eslint -c packaging/node/eslint.config.js packaging/node tests/packaging)
	@! grep -n '"resolved"' packaging/node/package-lock.json

$(NODE_MODULES)/.package-lock.json: packaging/node/package-lock.json
	cd packaging/node && npm ci --ignore-scripts --no-audit --no-fund

better-sqlite3: $(NODE_MODULES)/better-sqlite3/build/Release/better_sqlite3.node

# From source, with the headers beside node if it has them, so that nothing else is downloaded.
$(NODE_MODULES)/better-sqlite3/build/Release/better_sqlite3.node: $(NODE_MODULES)/.package-lock.json
	cd packaging/node && CFLAGS=-O0 CXXFLAGS=-O0 npm_config_build_from_source=true \
	  $(if $(wildcard $(NODE_PREFIX)/include/node),npm_config_nodedir=$(NODE_PREFIX)) npm rebuild better-sqlite3
	@touch $@
