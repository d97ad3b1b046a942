C_FILES = $(filter-out mvmod.c,$(shell git ls-files -co --exclude-standard '*.c' '*.h' '*.cpp' 2>/dev/null))
TIDY_FILES ?= $(filter %.c,$(C_FILES))

# What make check lints: the C files that differ from SINCE, and that of each header that does.
SINCE ?= HEAD
CHANGED = $(shell git diff --name-only $(SINCE); git ls-files -o --exclude-standard)
CHANGED_C_FILES = $(filter $(patsubst %.h,%.c,$(CHANGED)),$(TIDY_FILES))

CORES := $(shell getconf _NPROCESSORS_ONLN 2>/dev/null || echo 1)

.PHONY: check format check-style lint tidy check-current check-warnings warnings-gcc warnings-clang

# The loop for everyday work; .ci/run covers the rest.
check: check-style
	@$(MAKE) --no-print-directory tidy TIDY_FILES='$(CHANGED_C_FILES)'
	@$(MAKE) --no-print-directory -j $(CORES) --output-sync=target test

format:
	clang-format -i $(C_FILES)

check-style:
	@clang-format --dry-run --Werror $(C_FILES)
	@sh tools/check-layers.sh $(LAYERS)
	@shellcheck .ci/run $$(git ls-files '*.sh')

lint: check-style tidy

# Some files only: make tidy TIDY_FILES='src/syntax/*.c'
# This gives clang's warnings for each file too, so check-warnings need not.
tidy: $(SQL_HEADERS)
	@printf '%s\n' $(TIDY_FILES) | xargs -P $(CORES) -I FILE clang-tidy --quiet FILE -- \
	  $(WARNINGS) -DSQLITE_CORE -DMVMOD_DEBUG -fno-caret-diagnostics $(INCLUDES) -Itests

check-current: $(GENERATED)/mvmod.c
	@git show HEAD:mvmod.c | cmp -s - $< || \
	  { echo 'The committed mvmod.c is out of date: run make, and commit it.' >&2; exit 1; }

# mvmod.c as users compile it, with only mvmod.h beside it, and the files that no test builds. Some
# of gcc's warnings need the optimizer; those come from building with WERROR=-Werror.
check-warnings: warnings-gcc warnings-clang

warnings-gcc: mvmod.c $(SQL_HEADERS)
	gcc $(WARNINGS) -Werror $(CPPFLAGS) -fsyntax-only -DSQLITE_CORE mvmod.c
	@for file in bench/*.c tests/fuzz/*.c; do \
	  gcc $(WARNINGS) -Werror $(CPPFLAGS) -O1 -DSQLITE_CORE $(INCLUDES) -Itests -c $$file -o /dev/null || exit 1; \
	done

warnings-clang: mvmod.c
	clang $(WARNINGS) -Werror $(CPPFLAGS) -fsyntax-only mvmod.c
	clang $(WARNINGS) -Werror $(CPPFLAGS) -fsyntax-only -DSQLITE_CORE mvmod.c
