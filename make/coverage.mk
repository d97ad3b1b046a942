# make coverage runs the cmocka programs, and prints how many of the branches in each file of src/
# they took. Set MVMOD_DATA to include the tests on real data.

GCOV ?= gcov
COVERAGE_BUILD = build/coverage

.PHONY: coverage

coverage:
	@rm -f $(COVERAGE_BUILD)/*/*.gcda $(COVERAGE_BUILD)/*/*/*.gcda
	@$(MAKE) --no-print-directory BUILD=$(COVERAGE_BUILD) TEST_CFLAGS='-O0 --coverage' test-c
	@$(GCOV) -b -n $(SOURCES:%.c=$(COVERAGE_BUILD)/%.o) | awk -f tools/coverage.awk
