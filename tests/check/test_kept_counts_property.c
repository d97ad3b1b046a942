/* Counts that are carried from run to run equal those of the SQL form, whatever happens between.
 *
 * The tracked views v0 and v1 read the table t, whose column `a` refers to p.k. Each check of t, v0
 * or v1 has a twin on a plain view with the same rows, where an audit runs it as plain SQL. */
#include "support/database.h"

#include <string.h>

typedef struct History {
  sqlite3 *db;
  sqlite3 *app; /* another writer, without mvmod */
  uint64_t seed;
  int checks;
  int disturbed; /* whether it wrote between a run's snapshot and its lock */
} History;

static const char *const column_types[] = {
    "INT",    "INT", "TEXT", "TEXT", "TEXT COLLATE NOCASE", "REAL", "", "TEXT COLLATE RTRIM",
    "NUMERIC"};
static const char *const values[] = {"NULL", "1",   "2",    "3",   "4",   "1.0", "2.5", "'1'",
                                     "'01'", "'2'", "'x '", "'x'", "'X'", "'y'", "'Y'", "''"};
static const char *const times[] = {"NULL",         "'2024-01-01'",       "'2024-01-02'",
                                    "'2024-01-03'", "'2024-01-04 12:00'", "'2024-01-05'",
                                    "1704300000"};
static const char *const odd_times[] = {"'now'", "'2024-01-07'", "'soon'"};
static const char *const queries[] = {
    "SELECT id, a, b, at FROM t WHERE id % 5 <> 0", "SELECT id, a, b, at FROM t",
    "SELECT id, b AS a, CAST(id % 3 AS INT) AS b, '2024-01-04' AS at FROM t"};

/* Type, column, query and options. */
static const char *const check_rows[] = {
    "'not_null', 'a', NULL, '{}'",
    "'not_null', 'b', NULL, '{\"blank\": true}'",
    "'accepted_values', 'a', NULL, '{\"values\": [1, \"2\", \"x\"]}'",
    "'range', 'b', NULL, '{\"min\": 2, \"max\": 3}'",
    "'expression', NULL, 'a <> b', '{}'",
    "'expression', NULL, 'date(at) < ''2024-01-06'' ', '{}'",
    "'row_count', NULL, NULL, '{\"max\": 30}'",
    "'freshness', 'at', NULL, '{\"max_age\": \"2d\"}'",
    "'unique', 'id', NULL, '{}'",
    "'unique', 'a', NULL, '{}'",
    "'unique', 'a', NULL, '{}'",
    "'unique', NULL, NULL, '{\"columns\": [\"b\", \"a\"]}'",
    "'relationships', 'a', NULL, '{\"to\": \"p\", \"to_column\": \"k\"}'",
    "'relationships', 'a', NULL, '{\"to\": \"p\", \"to_column\": \"k\"}'",
    "'relationships', 'b', NULL, '{\"to\": \"p\", \"to_column\": \"k\"}'",
    "'relationships', 'a', NULL, '{\"to\": \"p\", \"to_column\": \"id\"}'",
    "'relationships', 'b', NULL, '{\"to\": \"t\", \"to_column\": \"a\"}'"};

static unsigned roll(History *history, unsigned bound) {
  return random_below(&history->seed, bound);
}

static const char *any_value(History *history) {
  return random_of(&history->seed, values);
}

static const char *any_time(History *history) {
  return roll(history, 40) ? random_of(&history->seed, times)
                           : random_of(&history->seed, odd_times);
}

static void write_row(History *history, sqlite3 *db) {
  unsigned id = roll(history, 30);
  const char *a = any_value(history);
  const char *b = any_value(history);
  const char *at = any_time(history);
  switch (roll(history, 10)) {
  case 0:
    run(db, "DELETE FROM t WHERE id = %u", id);
    break;
  case 1:
    run(db, "UPDATE OR REPLACE t SET a = %s WHERE id = %u", a, id);
    break;
  case 2:
    run(db, "UPDATE OR IGNORE t SET b = %s, at = %s WHERE id %% 10 = %u", b, at, id % 10);
    break;
  case 3:
    run(db, "UPDATE OR REPLACE t SET id = %u WHERE id = %u", roll(history, 30), id);
    break;
  case 4:
    run(db, "DELETE FROM p WHERE id = %u", id % 8);
    break;
  case 5:
    run(db, "UPDATE p SET k = %s WHERE id = %u", a, id % 8);
    break;
  case 6:
  case 7:
    run(db, "REPLACE INTO p VALUES (%u, %s)", id % 8, a);
    break;
  default:
    run(db, "REPLACE INTO t VALUES (%u, %s, %s, %s)", id, a, b, at);
  }
}

/* Makes or replaces a check and its twin. */
static void define_check(History *history, int number) {
  static const char *const subjects[] = {"t", "t", "v0", "v1"};
  static const char *const filters[] = {"{}", "{}", "{\"where\": \"b IS NOT 2\"}"};
  static const char *const tolerances[] = {"99", "99", "99", "\"40%\"", "\"15%\"", "3"};
  const char *subject = subjects[number % 4];
  const char *row = random_of(&history->seed, check_rows);
  const char *filter = random_of(&history->seed, filters);
  bool takes_tolerance = !strstr(row, "row_count") && !strstr(row, "freshness");
  const char *tolerance = takes_tolerance ? random_of(&history->seed, tolerances) : "null";
  for (int twin = 0; twin < 2; twin++)
    run(history->db,
        "WITH c(type, col, query, options) AS (VALUES (%s))"
        "REPLACE INTO mv_checks(name, subject, type, column_name, query, options)"
        "SELECT '%sc%d', '%s%s', type, col, query, json_patch(json_patch(options, %Q), '{\"tolerance\": %s}') FROM c",
        row, twin ? "twin_" : "", number, twin ? "twin_" : "", subject, filter, tolerance);
}

static void begin_history(History *history) {
  static const char *const indexes[] = {
      "",
      "CREATE INDEX i ON t(a)",
      "CREATE INDEX i ON t(a, b)",
      "CREATE INDEX i ON t(a COLLATE NOCASE); CREATE INDEX j ON p(k)",
      "CREATE UNIQUE INDEX i ON t(a, b)",
      "CREATE UNIQUE INDEX i ON t(a COLLATE BINARY)",
      "CREATE UNIQUE INDEX i ON t(a) WHERE b > 2"};
  static const char *const keys[][2] = {
      {"INTEGER PRIMARY KEY", ""}, {"INT PRIMARY KEY", "WITHOUT ROWID"}, {"INT UNIQUE", ""}};
  const char *path = scratch_path();
  sqlite3 *db = history->db = open_database(path);
  run(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; SELECT mv_clock('2024-01-05')");
  history->app = open_plain(path);
  run(history->app, "PRAGMA synchronous = OFF");
  const char *const *key = random_of(&history->seed, keys);
  const char *type = random_of(&history->seed, column_types);
  run(db, "CREATE TABLE t(id %s, a %s, b %s, at TEXT) %s", key[0], type,
      random_of(&history->seed, column_types), key[1]);
  key = random_of(&history->seed, keys);
  run(db, "CREATE TABLE p(id %s, k %s) %s", key[0], random_of(&history->seed, column_types),
      key[1]);
  run(db, "%s; CREATE VIEW twin_t AS SELECT * FROM t", random_of(&history->seed, indexes));
  for (int i = 0; i < 60; i++) write_row(history, db);
  for (int i = 0; i < 2; i++) {
    const char *query = random_of(&history->seed, queries);
    run(db, "CREATE VIEW twin_v%d AS %s; SELECT mv_create('v%d', %Q, 'mode', 'tracked')", i, query,
        i, query);
  }
  run(db, "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan'");
  for (history->checks = 0; history->checks < 12; history->checks++)
    define_check(history, history->checks);
}

#define RESULTS                                                                                        \
  "SELECT replace(json_extract(value, '$.check_name'), 'twin_', ''), json_extract(value, '$.status')," \
  " json_extract(value, '$.failures'), json_extract(value, '$.observed') FROM json_each(%Q, '$.checks')"

static char *result_of(sqlite3 *db, const char *call, int view) {
  return sqlite3_mprintf("%s", select_text(db, call, view));
}

static void expect_results_of_twins(History *history, int view, const char *json) {
  sqlite3 *db = history->db;
  char *input = result_of(db, "SELECT mv_audit('twin_t')", 0);
  char *own = result_of(db, "SELECT mv_audit('twin_v%d')", view);
  char *got = sqlite3_mprintf(RESULTS, json);
  char *wanted = sqlite3_mprintf(RESULTS " UNION ALL " RESULTS, input, own);
  assert_int_equal(select_int(db, "SELECT count(*) FROM (%s)", got), 9);
  bool same = same_rows(db, got, wanted);
  if (!same)
    print_error(
        "%s\n",
        select_text(
            db,
            "SELECT sql FROM sqlite_master WHERE tbl_name IN ('t', 'p') AND type <> 'trigger' UNION ALL SELECT printf('%%s %%s %%s %%s %%s', name, subject, type, ifnull(column_name, query), options) FROM mv_checks WHERE name GLOB 'c*'"));
  sqlite3_free(input), sqlite3_free(own), sqlite3_free(got), sqlite3_free(wanted);
  assert_true(same);
}

static void refresh_and_compare(History *history, int view) {
  static const char *const calls[] = {
      "SELECT mv_refresh('v%d', 'raise', 0)", "SELECT mv_refresh('v%d', 'raise', 0, 'dry_run', 1)",
      "SELECT mv_refresh('v%d', 'force', 1)", "SELECT mv_refresh('v%d', 'force', 1)"};
  char *json = result_of(history->db, random_of(&history->seed, calls), view);
  expect_results_of_twins(history, view, json);
  sqlite3_free(json);
}

static int write_before_lock(unsigned event, void *state, void *stmt, void *sql) {
  (void)event, (void)sql;
  History *history = state;
  if (strcmp(sqlite3_sql(stmt), "BEGIN") != 0 || history->disturbed++) return 0;
  for (int i = 0; i < 4; i++) write_row(history, history->app);
  return 0;
}

/* Its results may be of either moment, so it is the next run's that are compared. */
static void refresh_while_another_writes(History *history, int view) {
  history->disturbed = 0;
  sqlite3_trace_v2(history->db, SQLITE_TRACE_STMT, write_before_lock, history);
  run(history->db, "SELECT mv_refresh('v%d', 'force', 1)", view);
  sqlite3_trace_v2(history->db, 0, NULL, NULL);
  assert_true(history->disturbed);
}

static void take_step(History *history) {
  sqlite3 *db = history->db;
  int view = roll(history, 3) == 0;
  for (unsigned i = roll(history, 5); i > 0; i--) write_row(history, history->app);
  switch (roll(history, 24)) {
  case 0:
    define_check(history, (int)roll(history, (unsigned)history->checks));
    refresh_while_another_writes(history, view);
    break;
  case 1:
    define_check(history, (int)roll(history, (unsigned)history->checks));
    break;
  case 2:
  case 3:
    refresh_while_another_writes(history, view);
    break;
  case 4:
    run(db, "BEGIN");
    write_row(history, db);
    refresh_and_compare(history, view);
    run(db, roll(history, 3) ? "ROLLBACK" : "COMMIT");
    break;
  case 5:
    run(db, "SELECT mv_untrack(%Q)", roll(history, 2) ? "t" : "p");
    write_row(history, db);
    break;
  case 6:
  case 7:
  case 8:
    run(db, "SELECT mv_refresh_all('raise', 0)");
    break;
  case 9:
    run(db, "SELECT mv_clock(1704412800 + %u * 43200)", roll(history, 5));
    break;
  case 10:
    run(db, "UPDATE v%d SET a = %s WHERE id %% 4 = 1", view, any_value(history));
    break;
  default:
    break;
  }
  refresh_and_compare(history, view);
}

static void kept_counts_equal_those_of_the_sql_form(void **state) {
  (void)state;
  long first = setting_or("MVMOD_SEED", 1);
  for (long seed = first; seed < first + setting_or("MVMOD_CASES", 30); seed++) {
    History history = {.seed = (uint64_t)seed};
    if (setting_or("MVMOD_SEED", 0)) print_message("seed %ld\n", seed);
    begin_history(&history);
    for (int i = 0; i < 40; i++) take_step(&history);
    close_database(history.app);
    close_database(history.db);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(kept_counts_equal_those_of_the_sql_form)};
  return cmocka_run_group_tests_name("kept counts at random", tests, NULL, NULL);
}
