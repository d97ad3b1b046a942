/* F1 to F4: full refreshes. */
#include "bench.h"

enum { REPEATS = 3 };

typedef struct Comparison {
  Samples ours;
  Samples twin;
  Samples script;
  Samples our_lock;
  Samples script_lock;
} Comparison;

/* Before each round, `change` is run; if it is NULL, 1% of the orders change. `twin`, unless NULL,
 * is a second view with the same query. */
static Comparison compare(sqlite3 *db, const Workload *workload, const char *change,
                          const char *twin) {
  Comparison result = {0};
  for (int i = 0; i < REPEATS; i++) {
    if (change)
      run(db, "%s", change);
    else
      change_orders(db, MILLION / 100);
    watch_lock(db);
    add_sample(&result.script, time_script(db, workload));
    add_sample(&result.script_lock, stop_watching_lock(db));
    watch_lock(db);
    add_sample(&result.ours, time_refresh(db, workload->name, "full"));
    add_sample(&result.our_lock, stop_watching_lock(db));
    if (twin) add_sample(&result.twin, time_refresh(db, twin, "full"));
    verify(db, workload, workload->name);
    if (twin) verify(db, workload, twin);
  }
  return result;
}

static void report(const char *target, const char *what, Comparison comparison, double least) {
  report_speedup(target, what, median(comparison.ours), median(comparison.script), least);
}

static void bench_few_changes(sqlite3 *db) {
  define_view(db, &wide, "shuffled", "");
  run(db,
      "DROP INDEX shuffled_index; DELETE FROM shuffled; INSERT INTO shuffled SELECT * FROM wide ORDER BY random();"
      "CREATE INDEX shuffled_index ON shuffled(%s)",
      wide.index);
  Comparison result = compare(db, &wide, NULL, "shuffled");
  report("F1", "wide, 1% changed", result, 3);
  report_speedup("F1", "wide, 1% changed, rows in another order", median(result.twin),
                 median(result.script), 2);
  report_speedup("F4", "write lock held in F1", median(result.our_lock), median(result.script_lock),
                 20);
}

static void bench_wide(void) {
  sqlite3 *db = open_shop("full");
  define_view(db, &wide, "wide", "");
  time_script(db, &wide);
  if (wanted("F1") || wanted("F4")) bench_few_changes(db);
  if (wanted("F2")) {
    report("F2", "wide, table starts empty",
           compare(db, &wide, "DELETE FROM wide; DELETE FROM script_wide", NULL), 1.5);
    report("F2", "wide, every row changed",
           compare(db, &wide, "UPDATE orders SET amount = amount + 1", NULL), 1.5);
  }
  discard(db);
}

static void bench_rollups(void) {
  sqlite3 *db = open_shop("rollups");
  define_view(db, &daily, "daily", "");
  define_view(db, &by_country, "by_country", "");
  report("F3", "daily", compare(db, &daily, NULL, NULL), 2);
  report("F3", "by_country", compare(db, &by_country, NULL, NULL), 2);
  discard(db);
}

void bench_full(void) {
  if (wanted("F1") || wanted("F2") || wanted("F4")) bench_wide();
  if (wanted("F3")) bench_rollups();
}
