# make bench TARGETS='F1 T5' runs only those. bench/suite.c lists the settings of G1 to G6.

.PHONY: bench bench-quick bench-peers bench-sweep bench-loop

bench: $(EXTENSION) build/bench/bench
	@build/bench/bench $(TARGETS)

# A target for each mode, and the cost to writers.
bench-quick: $(EXTENSION) build/bench/bench
	@build/bench/bench F1 W1 T1 T6 G1

bench-peers: $(EXTENSION) build/bench/bench
	@sh bench/peers.sh build/bench/bench F6

bench-sweep: $(EXTENSION) build/bench/bench
	@build/bench/bench sweep

# For a profiler: changes the data and refreshes BENCH_VIEW, for BENCH_SECONDS.
bench-loop: $(EXTENSION) build/bench/bench
	@build/bench/bench loop

build/bench/bench: $(wildcard bench/*.c) bench/bench.h
	@mkdir -p $(@D)
	$(CC) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(filter %.c,$^) -o $@ $(LDFLAGS) -lsqlite3 -lm
