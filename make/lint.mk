C_FILES = $(filter-out mvmod.c,$(shell git ls-files -co --exclude-standard '*.c' '*.h' '*.cpp' 2>/dev/null))
TIDY_FILES ?= $(filter %.c,$(C_FILES))

COMPILERS ?= gcc clang

.PHONY: format lint tidy check-current check-warnings

format:
	clang-format -i $(C_FILES)

lint: tidy
	clang-format --dry-run --Werror $(C_FILES)
	sh tools/check-layers.sh $(LAYERS)
	shellcheck .ci/run $$(git ls-files '*.sh')

# Some files only: make tidy TIDY_FILES='src/syntax/*.c'
tidy: $(SQL_HEADERS)
	@printf '%s\n' $(TIDY_FILES) | xargs -P 2 -I FILE \
	  clang-tidy --quiet FILE -- -std=c11 -DSQLITE_CORE -fno-caret-diagnostics $(INCLUDES) -Itests

check-current: $(GENERATED)/mvmod.c
	@git show HEAD:mvmod.c | cmp -s - $< || \
	  { echo 'The committed mvmod.c is out of date: run make, and commit it.' >&2; exit 1; }

# mvmod.c as users compile it, with only mvmod.h beside it, and then every other file on its own.
check-warnings: $(COMPILERS:%=warnings-%)

warnings-%: mvmod.c $(SQL_HEADERS)
	$* $(WARNINGS) -Werror $(CPPFLAGS) -O2 -c mvmod.c -o /dev/null
	$* $(WARNINGS) -Werror $(CPPFLAGS) -O2 -DSQLITE_CORE -c mvmod.c -o /dev/null
	@for file in $(filter src/%.c tests/%.c bench/%.c,$(C_FILES)); do \
	  $* $(WARNINGS) -Werror $(CPPFLAGS) -O1 -DSQLITE_CORE $(INCLUDES) -Itests -c $$file -o /dev/null || exit 1; \
	done
