/* G1 to G6: tracked views of the queries in a file; see suite.c. Each view has a copy of the data
 * to itself, so none pays for another's log or gains from another's reads. */
#define _POSIX_C_SOURCE 200809L
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SHAPES "bench/shapes.sql"
#define DECISION_SUPPORT "bench/decision_support.sql"
#define PRODUCT_ANALYTICS "bench/product_analytics.sql"
#define LAST_RUN "FROM mv_runs WHERE view_name = %Q ORDER BY id DESC LIMIT 1"

enum {
  ROUNDS = 3,
  REFRESHES_A_ROUND = 5,
  ONCE = 1,            /* as the rows to change: the file's change, whatever its size */
  ENOUGH_SECONDS = 3,  /* a costly measurement gets no further round after this long */
  PATIENCE_SECONDS = 5 /* for a query with no indexes, and at least for any run */
};

/* A tracked view in its own database. */
typedef struct Trial {
  sqlite3 *db;
  const Suite *suite;
  const Query *query;
  double limit;  /* a run that takes longer is stopped, and its time is INFINITY */
  bool gave_up;  /* that has happened, so the table is out of date */
  int full_runs; /* since the build */
  Samples plain;
  Samples builds;
  Samples refreshes;
} Trial;

static Trial open_trial(const Suite *suite, const Query *query, const char *name) {
  return (Trial){.db = open_suite(suite, name), .suite = suite, .query = query, .limit = INFINITY};
}

static void time_plain(Trial *trial) {
  double seconds = timed_within(trial->db, INFINITY, "%s", trial->query->sql);
  add_sample(&trial->plain, seconds);
  trial->limit = PATIENCE_SECONDS + 30 * seconds;
}

/* `call` is a format, for the view's name and its query. */
static double time_run(Trial *trial, const char *call) {
  if (trial->gave_up) return INFINITY;
  run(trial->db, "PRAGMA wal_checkpoint(RESTART)");
  double seconds =
      timed_within(trial->db, trial->limit, call, trial->query->name, trial->query->sql);
  trial->gave_up = isinf(seconds);
  return seconds;
}

static double build(Trial *trial) {
  return time_run(trial, "SELECT mv_create(%Q, %Q, 'mode', 'tracked')");
}

static double refresh(Trial *trial) {
  double seconds = time_run(trial, "SELECT mv_refresh(%Q)");
  if (trial->gave_up || select_int(trial->db, "SELECT kind = 'full' " LAST_RUN, trial->query->name))
    trial->full_runs++;
  return seconds;
}

static double change_and_refresh(Trial *trial) {
  change_suite(trial->db, trial->suite, ONCE);
  return refresh(trial);
}

static void verify_trial(const Trial *trial) {
  if (!trial->gave_up) verify_closely(trial->db, trial->query);
}

static int print_note(void *unused, int count, char **values, char **names) {
  (void)unused, (void)count, (void)names;
  printf("      %s\n", values[0]);
  return 0;
}

static void print_last_run(const Trial *trial) {
  if (trial->gave_up) {
    printf("      a run was stopped after %.0f s\n", ceil(trial->limit));
    return;
  }
  char *sql = sqlite3_mprintf(
      "SELECT 'last run: ' || coalesce(kind, status) || coalesce('; ' || reason, '') " LAST_RUN,
      trial->query->name);
  sqlite3_exec(trial->db, sql, print_note, NULL, NULL);
  sqlite3_free(sql);
}

/* The plain query and the build take turns. */
static void time_builds(Trial *trial, int rounds) {
  double start = now();
  for (int round = 1;; round++) {
    time_plain(trial);
    add_sample(&trial->builds, build(trial));
    if (round == rounds || trial->gave_up || now() - start > ENOUGH_SECONDS) return;
    run(trial->db, "SELECT mv_drop(%Q)", trial->query->name);
  }
}

/* The first refresh may build indexes on the table, so the state is weighed after it. */
static void report_build(Trial *trial) {
  double plain = median(trial->plain);
  char what[100];
  change_and_refresh(trial);
  if (sqlite3_exec(trial->db, "SELECT 1 FROM dbstat LIMIT 0", NULL, NULL, NULL) == SQLITE_OK) {
    int64_t bytes = select_int(
        trial->db,
        "SELECT sum((SELECT sum(pgsize) FROM dbstat WHERE name = s.name)) FROM sqlite_schema s"
        " WHERE tbl_name GLOB '_mv_state_*' OR name GLOB '_mv_index_*'");
    sqlite3_snprintf(sizeof what, what, "%s, build; state %.2f MB", trial->query->name,
                     (double)bytes / (1024 * 1024));
  } else {
    sqlite3_snprintf(sizeof what, what, "%s, build; no dbstat for its size", trial->query->name);
  }
  if (!report_cost("G4", what, median(trial->builds), plain, 2.5)) print_last_run(trial);
}

static void bench_builds(const Suite *suite, const Query *query) {
  Trial trial = open_trial(suite, query, "trial");
  time_builds(&trial, ROUNDS);
  report_build(&trial);
  verify_trial(&trial);
  discard(trial.db);
}

/* The plain query is timed once a round. Refreshes are many only while they are quick. */
static void time_refreshes(Trial *trial) {
  time_builds(trial, 1);
  change_and_refresh(trial);
  for (int round = 0; round < ROUNDS; round++) {
    if (round > 0) time_plain(trial);
    double start = now();
    for (int i = 0; i < REFRESHES_A_ROUND && now() - start < 0.5; i++)
      add_sample(&trial->refreshes, change_and_refresh(trial));
  }
  verify_trial(trial);
}

/* G1, G5 and G6. */
static void bench_small_changes(const char *target, const char *path, double least_mean,
                                bool forbids_full) {
  Suite suite = load_suite(path, 1);
  const Query *worst = NULL;
  double worst_speedup = 0;
  double logarithms = 0;
  int ever_full = 0;
  for (const Query *query = suite.queries; query < suite.queries + suite.count; query++) {
    Trial trial = open_trial(&suite, query, "trial");
    time_refreshes(&trial);
    double ours = median(trial.refreshes);
    double plain = median(trial.plain);
    bool meets = report_speedup(target, query->name, ours, plain, query->least_speedup);
    if (trial.full_runs > 0 && !trial.gave_up)
      printf("      %d of %d runs were full\n", trial.full_runs, trial.refreshes.count + 1);
    if (!meets || (forbids_full && trial.full_runs > 0)) print_last_run(&trial);

    double speedup = plain / fmin(ours, trial.limit); /* keeps the mean above 0 */
    logarithms += log(speedup);
    ever_full += trial.full_runs > 0;
    if (!worst || speedup < worst_speedup) {
      worst = query;
      worst_speedup = speedup;
    }
    discard(trial.db);
  }
  if (worst) {
    char what[100];
    report_ratio(target, "geometric mean", exp(logarithms / suite.count), least_mean);
    report_ratio(target, sqlite3_snprintf(sizeof what, what, "the worst case, %s", worst->name),
                 worst_speedup, worst->least_speedup);
    if (forbids_full) report_count(target, "views that ever ran in full", ever_full, 0);
  }
  free_suite(&suite);
}

static int64_t rows_changed(const Trial *trial) {
  return select_int(trial->db, "SELECT rows_inserted + rows_updated + rows_deleted " LAST_RUN,
                    trial->query->name);
}

/* G2. A view whose result changes much more on the larger data is not held to the target. */
static void compare_sizes(const Suite *suites, int index) {
  Trial trials[2];
  int64_t changed[2] = {0};
  for (int size = 0; size < 2; size++) {
    trials[size] =
        open_trial(&suites[size], &suites[size].queries[index], size ? "large" : "trial");
    if (size == 0) time_plain(&trials[0]);
    if (size == 1) trials[1].limit = 10 * trials[0].limit;
    build(&trials[size]);
  }
  for (int size = 0; size < 2; size++) change_and_refresh(&trials[size]);
  double start = now();
  for (int round = 1, last = false; !last; round++) {
    last = round == ROUNDS * REFRESHES_A_ROUND || now() - start > ENOUGH_SECONDS;
    for (int size = 0; size < 2; size++) {
      add_sample(&trials[size].refreshes, change_and_refresh(&trials[size]));
      changed[size] += rows_changed(&trials[size]);
      if (last) verify_trial(&trials[size]); /* now, since each change moves the clock */
    }
  }
  char what[100];
  sqlite3_snprintf(sizeof what, what, "%s, ten times the rows", trials[0].query->name);
  double small = median(trials[0].refreshes);
  double large = median(trials[1].refreshes);
  if (large > 2 * small && changed[1] > 2 * changed[0] + trials[1].refreshes.count)
    printf("G2  %-48s %10.3f %10.3f   no target: %lld result rows changed against %lld\n", what,
           large * 1e3, small * 1e3, (long long)changed[1], (long long)changed[0]);
  else if (!report_cost("G2", what, large, small, 2))
    print_last_run(&trials[1]);
  for (int size = 0; size < 2; size++) discard(trials[size].db);
}

static void bench_growth(void) {
  Suite suites[2];
  for (int size = 0; size < 2; size++) suites[size] = load_suite(SHAPES, size ? 10 : 1);
  for (int i = 0; i < suites[0].count; i++) compare_sizes(suites, i);
  for (int size = 0; size < 2; size++) free_suite(&suites[size]);
}

static int add_line(void *script, int count, char **values, char **names) {
  (void)count, (void)names;
  sqlite3_str_appendall(script, values[0]);
  return 0;
}

/* Joins the texts that `sql` selects, and runs them. */
static int64_t run_selected(sqlite3 *db, const char *before, const char *sql, const char *after) {
  sqlite3_str *script = sqlite3_str_new(db);
  sqlite3_str_appendall(script, before);
  if (sqlite3_exec(db, sql, add_line, script, NULL) != SQLITE_OK) exit(2);
  int64_t result = select_int(db, "%s%s", sqlite3_str_value(script), after);
  sqlite3_free(sqlite3_str_finish(script));
  return result;
}

static int64_t rows_of_largest_table(sqlite3 *db) {
  return run_selected(
      db, "SELECT max(0",
      "SELECT printf(', (SELECT count(*) FROM \"%w\")', name) FROM sqlite_schema WHERE type = 'table'",
      ")");
}

/* Those of primary keys and UNIQUE constraints stay. */
static void drop_indexes(sqlite3 *db) {
  run_selected(
      db, "BEGIN;",
      "SELECT printf('DROP INDEX \"%w\";', name) FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL",
      "ANALYZE; COMMIT");
}

static void compare_share(Trial *trial, int64_t rows, const char *what) {
  Samples tracked = {0};
  Samples full = {0};
  double start = now();
  for (int round = 0; round < ROUNDS && now() - start < ENOUGH_SECONDS; round++) {
    change_suite(trial->db, trial->suite, rows);
    /* They take turns to go first, which warms the caches for the other. */
    if (round % 2) add_sample(&full, time_refresh(trial->db, "in_full", NULL));
    add_sample(&tracked, refresh(trial));
    if (round % 2 == 0) add_sample(&full, time_refresh(trial->db, "in_full", NULL));
  }
  verify_trial(trial);
  if (!report_cost("G3", what, median(tracked), median(full), 1.2)) print_last_run(trial);
}

/* G3. A share is of the rows in the largest table, and is reached by repeating the file's change.
 */
static void bench_shares(const Suite *suite, const Query *query, bool indexed) {
  static const double percents[] = {0.1, 1, 10, 100};
  Trial trial = open_trial(suite, query, "trial");
  int64_t rows = rows_of_largest_table(trial.db);
  if (!indexed) drop_indexes(trial.db);
  double plain = timed_within(trial.db, indexed ? INFINITY : PATIENCE_SECONDS, "%s", query->sql);
  if (isinf(plain)) {
    printf("G3  %s, no indexes, is skipped: the plain query takes over %d s\n", query->name,
           PATIENCE_SECONDS);
    discard(trial.db);
    return;
  }
  trial.limit = PATIENCE_SECONDS + 30 * plain;
  run(trial.db, "SELECT mv_create('in_full', %Q, 'mode', 'full')", query->sql);
  build(&trial);
  change_and_refresh(&trial);
  for (size_t i = 0; i < sizeof percents / sizeof *percents; i++) {
    char what[100];
    sqlite3_snprintf(sizeof what, what, "%s, %g%%%s, vs full", query->name, percents[i],
                     indexed ? "" : ", no indexes");
    compare_share(&trial, llround(ceil((double)rows * percents[i] / 100)), what);
    if (trial.gave_up) break;
  }
  discard(trial.db);
}

void bench_queries(void) {
  if (wanted("G1")) bench_small_changes("G1", SHAPES, 200, false);
  if (wanted("G2")) bench_growth();
  if (wanted("G3")) {
    Suite suite = load_suite(SHAPES, 0.2);
    for (int i = 0; i < suite.count; i++) {
      bench_shares(&suite, &suite.queries[i], true);
      bench_shares(&suite, &suite.queries[i], false);
    }
    free_suite(&suite);
  }
  if (wanted("G4")) {
    Suite suite = load_suite(SHAPES, 1);
    for (int i = 0; i < suite.count; i++) bench_builds(&suite, &suite.queries[i]);
    free_suite(&suite);
  }
  if (wanted("G5")) bench_small_changes("G5", DECISION_SUPPORT, 40, true);
  if (wanted("G6")) bench_small_changes("G6", PRODUCT_ANALYTICS, 40, false);
  release_clock();
}

/* Goes on with the database that an earlier loop kept, so that a profile need hold no build. */
static Trial resume_trial(const Suite *suite, const Query *query, const char *name) {
  if (access(bench_path(name), F_OK) != 0) {
    Trial trial = open_trial(suite, query, name);
    printf("built in %.3f ms\n", build(&trial) * 1e3);
    return trial;
  }
  Trial trial = {.db = open_existing(name), .suite = suite, .query = query, .limit = INFINITY};
  set_clock(trial.db, select_int(trial.db, "SELECT strftime('%%s', max(started_at)) FROM mv_runs"));
  return trial;
}

/* For a profiler: it runs no plain query, and so verifies nothing. */
void bench_loop(void) {
  Suite suite = load_suite(SHAPES, 1);
  if (suite.count != 1) {
    (void)fprintf(stderr, "set BENCH_VIEW to the name of one view in that file\n");
    exit(2);
  }
  const char *setting = getenv("BENCH_SECONDS");
  char *name = sqlite3_mprintf("%s-%s", suite.original, suite.queries->name);
  Trial trial = resume_trial(&suite, suite.queries, name);
  double end = now() + (setting ? strtod(setting, NULL) : 10);
  double seconds = 0;
  int runs = 0;
  for (; runs == 0 || now() < end; runs++) seconds += change_and_refresh(&trial);
  printf("%d refreshes, %d of them full, %.3f ms on average, in %s\n", runs, trial.full_runs,
         seconds / runs * 1e3, bench_path(name));
  print_last_run(&trial);
  finish_file(trial.db);
  sqlite3_free(name);
  free_suite(&suite);
}
