/* Usage: bench [TARGET...], such as `bench F1 T5`; with none, all but F6. Or: bench sweep,
 * or bench loop. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char **targets;
static int met;
static int missed;

bool wanted(const char *target) {
  for (char **at = targets; *at; at++)
    if (sqlite3_stricmp(*at, target) == 0) return true;
  return !*targets;
}

void add_sample(Samples *samples, double seconds) {
  if (samples->count < MOST_SAMPLES) samples->seconds[samples->count++] = seconds;
}

static int compare_seconds(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(Samples samples) {
  qsort(samples.seconds, (size_t)samples.count, sizeof(double), compare_seconds);
  return samples.seconds[samples.count / 2];
}

static bool finish_line(bool meets) {
  printf("  %s\n", meets ? "met" : "MISSED");
  (void)fflush(stdout);
  *(meets ? &met : &missed) += 1;
  return meets;
}

bool report_speedup(const char *target, const char *what, double ours, double baseline,
                    double least) {
  printf("%-3s %-48s %10.3f %10.3f %9.2fx faster   at least %gx", target, what, ours * 1e3,
         baseline * 1e3, baseline / ours, least);
  return finish_line(baseline / ours >= least);
}

bool report_cost(const char *target, const char *what, double ours, double baseline, double most) {
  printf("%-3s %-48s %10.3f %10.3f %9.2fx the time at most %gx", target, what, ours * 1e3,
         baseline * 1e3, ours / baseline, most);
  return finish_line(ours / baseline <= most);
}

void report_ratio(const char *target, const char *what, double speedup, double least) {
  printf("%-3s %-70s %9.2fx faster   at least %gx", target, what, speedup, least);
  finish_line(speedup >= least);
}

void report_count(const char *target, const char *what, int count, int most) {
  printf("%-3s %-70s %9d           at most %d", target, what, count, most);
  finish_line(count <= most);
}

void report_memory(const char *target, const char *what, double megabytes, double most) {
  printf("%-3s %-70s %9.0f MB       at most %g MB", target, what, megabytes, most);
  finish_line(megabytes <= most);
}

int main(int argc, char **argv) {
  (void)argc;
  targets = argv + 1;
  printf("SQLite %s, WAL, synchronous=NORMAL; medians of interleaved runs\n", sqlite3_libversion());
  if (*targets && wanted("sweep")) {
    bench_sweep();
    return 0;
  }
  if (*targets && wanted("loop")) {
    bench_loop();
    return 0;
  }
  printf("%-52s %10s %10s\n", "", "mvmod, ms", "against, ms");
  double start = now();
  bench_full();
  bench_tracked();
  bench_large();
  bench_writes();
  bench_schedule();
  bench_queries();
  if (*targets && wanted("F6")) bench_peers();
  printf("%d met, %d missed, in %.0f s\n", met, missed, now() - start);
  return 0;
}
