/* Tracked mode against the plain query, on random schemas, queries and writes. Any run may be full
 * here; test_tracked_cost.c says which must not be. MVMOD_SEED is the number of the first trial,
 * MVMOD_CASES and MVMOD_ROUNDS make a longer run, and MVMOD_TRACE prints the SQL. */
#include "support/random_sql.h"
#include "support/row_order.h"

#include <string.h>

enum { VIEWS = 6, USUAL_CASES = 45, BALLAST = 300, MOST_FAULTS = 5 };

/* What the trials must have produced, as GLOB patterns for the text of a query. */
static const struct {
  const char *pattern;
  bool needs_right_joins;
} constructs[] = {{"*RIGHT JOIN*", true},
                  {"*FULL JOIN*", true},
                  {"* LIMIT *"},
                  {"*, (SELECT *) AS c FROM*"},
                  {"* OVER (*) AS r FROM *) x GROUP BY*"},
                  {"*WITH cte*"},
                  {"*'now'*"},
                  {"*WITH RECURSIVE*"},
                  {"* view[0-9]*"}};

enum { CONSTRUCTS = sizeof constructs / sizeof *constructs };

typedef struct Census {
  long constructs[CONSTRUCTS];
  long nested_over_collations;
  long inexact_sums;
  long full_runs;
  long incremental_runs;
  long verdicts[VERDICT_WRONG + 1];
} Census;

typedef struct Trial {
  long number;
  char path[40];
  sqlite3 *db;
  sqlite3 *writer; /* without the extension */
  RandomSql random;
  RandomQuery queries[VIEWS];
  Census *census;
} Trial;

typedef struct Conditions {
  const char *tracked_plan;
  int ballast;
  const char *memory; /* or NULL for the default */
} Conditions;

/* The time that SQLite and mvmod see, which only the trials move. */
static sqlite3_int64 julian_milliseconds;

static int tell_trial_time(sqlite3_vfs *vfs, sqlite3_int64 *time) {
  (void)vfs;
  *time = julian_milliseconds;
  return SQLITE_OK;
}

static void add_checks(Trial *trial, int view) {
  static const char *const checks[] = {
      "'unique', 'id', NULL",
      "'unique', NULL, '{\"columns\": [\"a\", \"b\"], \"where\": \"c > 1\"}'",
      "'not_null', 'b', NULL",
      "'accepted_values', 'a', '{\"values\": [1, \"a\"], \"tolerance\": \"50%\"}'",
      "'range', 'c', '{\"min\": 1, \"max\": 3}'",
      "'relationships', 'a', '{\"to\": \"t1\", \"to_column\": \"id\"}'",
      "'relationships', 'id', '{\"to\": \"t2\", \"to_column\": \"b\"}'",
      "'row_count', NULL, '{\"min\": 3}'"};
  for (int i = 0; i < 2; i++)
    run(trial->db,
        "INSERT OR IGNORE INTO mv_checks(subject, severity, type, column_name, options) VALUES ('v%d', 'warning', %s)",
        view, random_of(&trial->random.seed, checks));
}

static void count_constructs(const Trial *trial, int view) {
  const RandomQuery *query = &trial->queries[view];
  Census *census = trial->census;
  for (int i = 0; i < CONSTRUCTS; i++)
    census->constructs[i] += sqlite3_strglob(constructs[i].pattern, query->sql) == 0;
  if (query->is_nested)
    census->nested_over_collations += select_int(
        trial->db,
        "SELECT count(*) > 0 FROM sqlite_master WHERE name GLOB 't?' AND instr(sql, 'COLLATE') AND instr(%Q, name)",
        query->sql);
  /* No value in the tables has more than two decimals, but a sum with a rounding error has. */
  if (trial->random.values == VALUES_INEXACT && view == 0)
    census->inexact_sums +=
        select_int(trial->db, "SELECT count(*) FROM v0 WHERE a <> round(a, 2) OR b <> round(b, 2)");
}

/* A sum drifts only in a group that outlives many changes, which few random queries have. */
static const RandomForm long_lived_sums = {
    "SELECT x.id % 2 AS id, sum(x.a) AS a, total(x.b) AS b, avg(x.c) AS c FROM $T x WHERE x.id < 1000 GROUP BY 1",
    FORM_PICKS};

/* The last view reads two of the others. */
static void define_views(Trial *trial) {
  for (int i = 0; i < VIEWS - 1; i++) trial->queries[i] = random_query(&trial->random, trial->db);
  if (trial->random.values == VALUES_INEXACT) {
    sqlite3_free(trial->queries[0].sql);
    trial->queries[0] = random_selective_query(&trial->random, &long_lived_sums);
  }
  trial->queries[VIEWS - 1] = (RandomQuery){
      .sql = sqlite3_mprintf(
          "SELECT x.id, count(*) AS a, count(y.b) AS b, 0 AS c FROM v0 x LEFT JOIN v1 y ON y.a = x.a GROUP BY 1"),
      .picks = true};
  for (int i = 0; i < VIEWS; i++) {
    run(trial->db, "SELECT mv_create('v%d', %Q, 'mode', 'tracked')", i, trial->queries[i].sql);
    add_checks(trial, i);
  }
  for (int i = 0; i < VIEWS; i++)
    run(trial->db, "SELECT mv_refresh('v%d'), mv_refresh('v%d')", i, i);
}

/* For rows of integers. */
static bool has_right_order(const Trial *trial, int view) {
  char *sql[] = {sqlite3_mprintf("SELECT * FROM v%d ORDER BY rowid", view),
                 trial->queries[view].sql};
  sqlite3_stmt *rows[2] = {NULL, NULL};
  for (int i = 0; i < 2; i++)
    assert_int_equal(sqlite3_prepare_v2(trial->writer, sql[i], -1, &rows[i], NULL), SQLITE_OK);
  bool same = true;
  while (sqlite3_step(rows[0]) == SQLITE_ROW && sqlite3_step(rows[1]) == SQLITE_ROW)
    for (int i = 0; i < sqlite3_column_count(rows[0]); i++)
      same &= sqlite3_column_int64(rows[0], i) == sqlite3_column_int64(rows[1], i);
  for (int i = 0; i < 2; i++) sqlite3_finalize(rows[i]);
  sqlite3_free(sql[0]);
  return same;
}

static bool has_right_rows(const Trial *trial, int view) {
  const RandomQuery *query = &trial->queries[view];
  bool order_can_show = query->picks && trial->random.values != VALUES_INTEGER;
  const char *sources = view == VIEWS - 1 ? "v[01]" : "t[0-2]";
  Leeway leeway = {.path = trial->path,
                   .sources = order_can_show ? sources : NULL,
                   .has_inexact_sums = trial->random.values == VALUES_INEXACT};
  char name[8];
  Verdict verdict = judge_table(trial->writer, sqlite3_snprintf(sizeof name, name, "v%d", view),
                                query->sql, leeway);
  if (query->is_ordered && trial->random.values == VALUES_INTEGER && !has_right_order(trial, view))
    verdict = VERDICT_WRONG;
  trial->census->verdicts[verdict]++;
  if (verdict != VERDICT_WRONG) return true;
  print_error("trial %ld: %s differs after a run that was %s\n", trial->number, name,
              select_text(trial->db, "SELECT kind, reason FROM mv_runs ORDER BY id DESC LIMIT 1"));
  print_error("%s\n", query->sql);
  return false;
}

static void expect_right_counts(const Trial *trial, int view) {
  const char *results =
      "FROM mv_check_runs WHERE run_id = (SELECT id FROM mv_runs ORDER BY id DESC LIMIT 1)";
  if (select_int(
          trial->db,
          "SELECT count(*) %s AND coalesce(failures, observed) IS NOT iif(failures IS NULL, (SELECT count(*) FROM v%d), (SELECT count(*) FROM mv_failing_rows(id)))",
          results, view))
    fail_msg("trial %ld: wrong counts for %s: %s", trial->number, trial->queries[view].sql,
             select_text(trial->db, "SELECT check_name, status, failures, error %s", results));
}

static void refresh_view(const Trial *trial, int view) {
  const char *result = select_text(trial->db, "SELECT mv_refresh('v%d')", view);
  trial->census->full_runs += strstr(result, "\"kind\":\"full\"") != NULL;
  trial->census->incremental_runs += strstr(result, "\"kind\":\"incremental\"") != NULL;
}

/* Returns whether every view is right. */
static bool run_round(Trial *trial) {
  julian_milliseconds += 1000 * (sqlite3_int64)random_below(&trial->random.seed, 4);
  for (unsigned writes = 1 + random_below(&trial->random.seed, 5); writes > 0; writes--)
    write_at_random(&trial->random, trial->writer);
  for (int view = 0; view < VIEWS; view++) {
    /* Views fall behind each other in the logs that they share. */
    if (random_below(&trial->random.seed, 5) == 0) continue;
    refresh_view(trial, view);
    if (!has_right_rows(trial, view)) return false;
    expect_right_counts(trial, view);
  }
  return true;
}

static void run_trial(long number, Conditions conditions, Census *census) {
  const char *tracked_plan = conditions.tracked_plan;
  int ballast = conditions.ballast;
  static const RandomValues values[] = {VALUES_MIXED, VALUES_INTEGER, VALUES_MIXED, VALUES_INEXACT,
                                        VALUES_MIXED};
  Trial trial = {.number = number,
                 .random = {.seed = (uint64_t)number * 7919 + (uint64_t)ballast,
                            .values = values[number % 5],
                            .ballast = ballast},
                 .census = census};
  sqlite3_snprintf(sizeof trial.path, trial.path, "file:/%s%ld?vfs=memdb", tracked_plan, number);
  julian_milliseconds = INT64_C(212600000000000);
  trial.db = open_database(trial.path);
  trial.writer = open_plain(trial.path);
  run(trial.writer, "PRAGMA recursive_triggers = %d", (int)(number % 2));
  run(trial.db,
      "UPDATE mv_settings SET value = iif(key = 'history', 2, %Q) WHERE key IN ('history', 'tracked_plan')",
      tracked_plan);
  if (conditions.memory)
    run(trial.db, "UPDATE mv_settings SET value = %Q WHERE key = 'memory'", conditions.memory);
  create_random_tables(&trial.random, trial.writer);
  /* An index on an expression keeps blob handles off a table, so that its blobs can be tracked. */
  for (int i = 0; i < 3; i++)
    run(trial.writer, "CREATE INDEX guard%d ON t%d((0) + 0) WHERE 0", i, i);
  define_views(&trial);
  long rounds = setting_or("MVMOD_ROUNDS", 12);
  while (rounds > 0 && run_round(&trial)) rounds--;
  if (rounds > 0 && setting_or("MVMOD_TRACE", 0))
    run(trial.writer, "VACUUM INTO 'file:build/trial-%s-%ld.db?vfs=unix'", tracked_plan, number);
  for (int view = 0; view < VIEWS; view++) {
    count_constructs(&trial, view);
    sqlite3_free(trial.queries[view].sql);
  }
  close_database(trial.writer);
  close_database(trial.db);
}

static Census run_trials(Conditions conditions, long count) {
  Census census = {0};
  long first = setting_or("MVMOD_SEED", 1);
  for (long number = first; number < first + count && census.verdicts[VERDICT_WRONG] < MOST_FAULTS;
       number++)
    run_trial(number, conditions, &census);
  print_message(
      "%ld full and %ld incremental runs; %ld results identical, %ld within the tolerance, %ld by another order\n",
      census.full_runs, census.incremental_runs, census.verdicts[VERDICT_IDENTICAL],
      census.verdicts[VERDICT_WITHIN_TOLERANCE], census.verdicts[VERDICT_BY_ANOTHER_ORDER]);
  assert_int_equal(census.verdicts[VERDICT_WRONG], 0);
  return census;
}

static void views_equal_their_queries_whatever_it_costs(void **state) {
  (void)state;
  long cases = setting_or("MVMOD_CASES", USUAL_CASES);
  Census census = run_trials((Conditions){.tracked_plan = "incremental"}, cases);
  /* A few trials, as when one is run again, need not meet everything. */
  if (cases < USUAL_CASES) return;
  for (int i = 0; i < CONSTRUCTS; i++)
    if (census.constructs[i] == 0 && (has_right_joins() || !constructs[i].needs_right_joins))
      fail_msg("no query was like %s", constructs[i].pattern);
  assert_true(census.nested_over_collations > 0);
  assert_true(census.inexact_sums > 0);
  assert_true(census.incremental_runs > census.full_runs);
}

/* The cost rules send any change to a tiny table to a full run, so these tables have ballast. Full
 * and incremental runs then take turns, and each must leave the state that the other needs. */
static void views_equal_their_queries_under_the_cost_rules(void **state) {
  (void)state;
  long cases = setting_or("MVMOD_CASES", USUAL_CASES);
  Census census =
      run_trials((Conditions){.tracked_plan = "auto", .ballast = BALLAST}, (cases + 2) / 3);
  if (cases < USUAL_CASES) return;
  assert_true(census.incremental_runs * 4 > census.full_runs);
}

/* Only a long partition is computed from its middle, and only many rows outlast a LIMIT's spare
 * ones. */
static void views_of_longer_tables_equal_their_queries(void **state) {
  (void)state;
  Census census = run_trials((Conditions){.tracked_plan = "incremental", .ballast = BALLAST / 3},
                             (setting_or("MVMOD_CASES", USUAL_CASES) + 2) / 3);
  assert_true(census.verdicts[VERDICT_IDENTICAL] > 0);
}

/* Memory then runs out at any point of a step, and whatever was under way is computed whole. */
static void views_equal_their_queries_in_little_memory(void **state) {
  (void)state;
  Conditions conditions = {
      .tracked_plan = "incremental", .ballast = BALLAST / 5, .memory = "64 KB"};
  Census census = run_trials(conditions, (setting_or("MVMOD_CASES", USUAL_CASES) + 2) / 3);
  assert_true(census.verdicts[VERDICT_IDENTICAL] > 0);
}

int main(void) {
  sqlite3_vfs_find(NULL)->xCurrentTimeInt64 = tell_trial_time;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(views_equal_their_queries_whatever_it_costs),
      cmocka_unit_test(views_of_longer_tables_equal_their_queries),
      cmocka_unit_test(views_equal_their_queries_in_little_memory),
      cmocka_unit_test(views_equal_their_queries_under_the_cost_rules)};
  return cmocka_run_group_tests_name("tracked mode at random", tests, NULL, NULL);
}
