/* The benchmark: each figure is a ratio between two things timed in one run, on the same data. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MILLION = 1000000, MOST_SAMPLES = 32, VIEW_COUNT = 3 };

/* A view, its checks as rows for mv_checks, and the same checks as a script would write them. */
typedef struct Workload {
  const char *name;
  const char *query;
  const char *checks;
  const char *script_checks[9];
  const char *index;
} Workload;

extern const Workload wide, daily, by_country;
extern const Workload *const workloads[VIEW_COUNT];

typedef struct Samples {
  double seconds[MOST_SAMPLES];
  int count;
} Samples;

/* database.c. Any error ends the program. */
double now(void);
void run(sqlite3 *db, const char *format, ...);
double timed(sqlite3 *db, const char *format, ...);
int64_t select_int(sqlite3 *db, const char *format, ...);
const char *bench_path(const char *name);
sqlite3 *open_empty(const char *name);
sqlite3 *open_existing(const char *name);
void finish_file(sqlite3 *db); /* closes it, and waits until it is on the disk */
void discard(sqlite3 *db);
void remove_files(void);

/* For set-up only. Call it with no connection open. */
void side_by_side(void (*first)(void), void (*second)(void));

/* How long the write lock was held between the two calls. */
void watch_lock(sqlite3 *db);
double stop_watching_lock(sqlite3 *db);

/* workload.c */
sqlite3 *generate_shop(const char *name, int orders); /* with no journal, for set-up */
sqlite3 *open_shop(const char *name);                 /* with a million orders */
void append_orders(sqlite3 *db, int count);
void change_orders(sqlite3 *db, int count); /* 70% appends, 20% updates, 10% deletes */
void define_view(sqlite3 *db, const Workload *workload, const char *name, const char *options);
double time_script(sqlite3 *db, const Workload *workload);
double time_refresh(sqlite3 *db, const char *name, const char *expected_kind);
const char *label(const Workload *workload, const char *what);

/* tracked.c. The views have the names of the workloads, and `samples` an item for each. */
void define_tracked_views(sqlite3 *db);
void time_change(sqlite3 *db, int rows, Samples *samples);

/* oracle.c */
void verify(sqlite3 *db, const Workload *workload, const char *name);
void verify_views(sqlite3 *db);

/* main.c */
bool wanted(const char *target);
void add_sample(Samples *samples, double seconds);
double median(Samples samples);

/* Prints baseline / ours against a least ratio, or ours / baseline against a greatest. */
void report_speedup(const char *target, const char *what, double ours, double baseline,
                    double least);
void report_cost(const char *target, const char *what, double ours, double baseline, double most);
void report_memory(const char *target, const char *what, double megabytes, double most);

void bench_full(void);
void bench_large(void);
void bench_tracked(void);
void bench_writes(void);
void bench_schedule(void);
void bench_peers(void);
void bench_sweep(void);

#endif
