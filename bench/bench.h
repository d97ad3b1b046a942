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

/* One view of a file such as shapes.sql. */
typedef struct Query {
  const char *name;
  const char *sql;
  double least_speedup;
} Query;

/* Such a file, at one size. */
typedef struct Suite {
  char *original; /* the name of the generated database, which is only ever copied */
  char *data;
  char *change;
  char *views; /* owns the text of `queries` */
  Query *queries;
  int count;
} Suite;

/* database.c. Any error ends the program. */
double now(void);
void run(sqlite3 *db, const char *format, ...);
double timed(sqlite3 *db, const char *format, ...);
int64_t select_int(sqlite3 *db, const char *format, ...);
const char *bench_path(const char *name); /* a name with a slash is a path already */
sqlite3 *open_empty(const char *name);
sqlite3 *open_existing(const char *name);
sqlite3 *open_copy(const char *original, const char *name);
void finish_file(sqlite3 *db); /* closes it, and waits until it is on the disk */
void discard(sqlite3 *db);
void remove_files(void);

/* Steps through every row. Gives INFINITY if the statement is interrupted after `limit` seconds. */
double timed_within(sqlite3 *db, double limit, const char *format, ...);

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

/* suite.c */
Suite load_suite(const char *usual_path, double scale);
void free_suite(Suite *suite);
void set_clock(sqlite3 *db, int64_t unix_seconds);
void release_clock(void);
sqlite3 *open_suite(const Suite *suite, const char *name);

/* Makes the suite's change, again and again until `rows` have changed, a minute later. */
void change_suite(sqlite3 *db, const Suite *suite, int64_t rows);

/* oracle.c */
void verify(sqlite3 *db, const Workload *workload, const char *name);
void verify_views(sqlite3 *db);
void verify_closely(sqlite3 *db, const Query *query); /* allows for the last digits of REALs */

/* main.c */
bool wanted(const char *target);
void add_sample(Samples *samples, double seconds);
double median(Samples samples);

/* Prints baseline / ours against a least ratio, or ours / baseline against a greatest.
 * Those that return tell whether the target is met. */
bool report_speedup(const char *target, const char *what, double ours, double baseline,
                    double least);
bool report_cost(const char *target, const char *what, double ours, double baseline, double most);
void report_ratio(const char *target, const char *what, double speedup, double least);
void report_count(const char *target, const char *what, int count, int most);
void report_memory(const char *target, const char *what, double megabytes, double most);

void bench_full(void);
void bench_large(void);
void bench_tracked(void);
void bench_writes(void);
void bench_schedule(void);
void bench_peers(void);
void bench_sweep(void);
void bench_queries(void);
void bench_loop(void);

#endif
