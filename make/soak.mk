# make -j2 soak runs the long versions of the tests of faults and races; each part is a target too.
# MVMOD_SEED varies the samples, and tests/support/sweep.h has the other variables.

SOAK_ROUNDS ?= 1000
SOAK_KILLS ?= 2000
SOAK_TRIALS ?= 1000

# The longest first, so that they end together.
SOAK_PARTS = soak-allocations-wal soak-allocations-journal soak-files soak-temporary-files \
             soak-file-variants soak-work-variants soak-sanitized soak-tracked soak-races soak-threads

SOAK_TESTS = build/soak/tests
PLAIN_HOST = autocommit/once/cold
EVERY_EVENT = MVMOD_VARIANTS=48 MVMOD_POINTS=0
# Files in memory, where there is such a folder. Early binding saves each forked child the work.
SOAK_SWEEP = $(if $(wildcard /dev/shm),TMPDIR=/dev/shm SQLITE_TMPDIR=/dev/shm) LD_BIND_NOW=1

.PHONY: soak soak-programs $(SOAK_PARTS)

soak: $(SOAK_PARTS)

soak-programs: $(SQL_HEADERS)
	@$(MAKE) --no-print-directory -s BUILD=build/soak TEST_CFLAGS='-O2 -g' \
	  $(SOAK_TESTS)/test_allocations $(SOAK_TESTS)/test_faults

# Every allocation of create, refresh, reshape, tick and drop, in each mode.
soak-allocations-wal soak-allocations-journal: soak-allocations-%: soak-programs
	$(SOAK_SWEEP) $(EVERY_EVENT) MVMOD_ONLY='*/core/*/$*/$(PLAIN_HOST)' $(SOAK_TESTS)/test_allocations

# Every file operation and lock of the same, and a kill before every change to a file.
soak-files: soak-programs
	$(SOAK_SWEEP) $(EVERY_EVENT) MVMOD_ONLY='*/core/*/$(PLAIN_HOST)' $(SOAK_TESTS)/test_faults 'file_*'

# Every operation on a temporary file, in a refresh that spills.
soak-temporary-files: soak-programs
	$(SOAK_SWEEP) $(EVERY_EVENT) MVMOD_ONLY='*/reload/*/$(PLAIN_HOST)' \
	  $(SOAK_TESTS)/test_faults 'temporary_*'

# Every file operation of each small scenario in two of its variants; a sample in the large ones.
soak-file-variants: soak-programs
	$(SOAK_SWEEP) MVMOD_VARIANTS=2 MVMOD_POINTS=0 MVMOD_EXCEPT='*/large/*' \
	  $(SOAK_TESTS)/test_faults 'file_*'
	$(SOAK_SWEEP) MVMOD_VARIANTS=6 MVMOD_POINTS=160 MVMOD_ONLY='*/large/*' \
	  $(SOAK_TESTS)/test_faults 'file_*'

# A sample of allocations, interrupts and cancellations, in each scenario.
soak-work-variants: soak-programs
	$(SOAK_SWEEP) MVMOD_VARIANTS=3 MVMOD_POINTS=200 MVMOD_ONLY='*' $(SOAK_TESTS)/test_allocations
	$(SOAK_SWEEP) MVMOD_VARIANTS=3 MVMOD_POINTS=40 $(SOAK_TESTS)/test_faults 'work_is_*'

# A sample of each kind of fault, and each place in mvmod that allocates.
soak-sanitized: $(SQL_HEADERS)
	@$(MAKE) --no-print-directory BUILD=build/sanitized TEST_CFLAGS='$(TEST_CFLAGS) $(SANITIZERS)' \
	  build/sanitized/tests/test_faults
	$(SOAK_SWEEP) MVMOD_VARIANTS=2 MVMOD_POINTS=8 build/sanitized/tests/test_faults

soak-races: $(BUILD)/tests/test_races
	MVMOD_ROUNDS=$(SOAK_ROUNDS) MVMOD_KILLS=$(SOAK_KILLS) $<

soak-threads: $(SQL_HEADERS)
	@$(MAKE) --no-print-directory BUILD=build/threads TEST_CFLAGS='$(TEST_CFLAGS) -fsanitize=thread' \
	  build/threads/tests/test_races
	MVMOD_ROUNDS=$(SOAK_ROUNDS) TSAN_OPTIONS=halt_on_error=1 build/threads/tests/test_races 'threads_*'

soak-tracked: $(BUILD)/tests/test_tracked_random
	MVMOD_CASES=$(SOAK_TRIALS) $<
