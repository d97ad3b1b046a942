/* Each faster way of reading or sorting gives what the plain way does, or hands over to it. */
#include "support/database.h"

#define ROWS "SELECT a, b, c FROM t"
#define GROUPS "SELECT b, sum(a) AS total FROM t GROUP BY b"

static void make_views(sqlite3 *db) {
  run(db,
      "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 3000)"
      " SELECT i AS a, i %% 7 AS b, 'row ' || i AS c FROM n;"
      "SELECT mv_create('v', '" ROWS "'), mv_create('g', '" GROUPS "');"
      "INSERT INTO mv_checks(subject, type, column_name, severity) VALUES ('v', 'unique', 'c', 'error'), ('t', 'unique', 'b', 'warning')");
}

/* The second change is large enough for a reload, which copies the rows that stay. */
static void expect_right_answers(sqlite3 *db) {
  run(db, "UPDATE t SET a = a + 1 WHERE rowid %% 100 = 0");
  expect(db, "60|30", "SELECT mv_verify('v'), json_extract(mv_refresh('v'), '$.rows_written')");
  run(db, "UPDATE t SET a = a + 1 WHERE rowid %% 3 > 0; SELECT mv_refresh_all()");
  expect_view_equals(db, "v", ROWS);
  expect_view_equals(db, "g", GROUPS);
  expect(db, "7", "SELECT json_extract(mv_audit('t'), '$.checks[0].failures')");
}

static int judge_own_functions(void *verdict, int action, const char *first, const char *name,
                               const char *database, const char *trigger) {
  (void)first, (void)database, (void)trigger;
  bool applies = action == SQLITE_FUNCTION && sqlite3_strglob("_mv_s[ci][an][nk]", name) == 0;
  return applies ? *(int *)verdict : SQLITE_OK;
}

static void an_authorizer_may_refuse_the_functions_that_read_rows(void **state) {
  static int verdicts[] = {SQLITE_IGNORE, SQLITE_DENY};
  sqlite3 *db = *state;
  make_views(db);
  for (int i = 0; i < 2; i++) {
    expect_right_answers(db);
    sqlite3_set_authorizer(db, judge_own_functions, &verdicts[i]);
    expect_right_answers(db);
    sqlite3_set_authorizer(db, NULL, NULL);
  }
}

static void a_row_may_be_wider_than_a_function_call(void **state) {
  enum { FEWEST_ARGUMENTS = 64 };
  sqlite3 *db = *state;
  sqlite3_limit(db, SQLITE_LIMIT_FUNCTION_ARG, FEWEST_ARGUMENTS);
  run(db, "CREATE TABLE t(a); INSERT INTO t VALUES (1), (2), (3)");
  char *query = sqlite3_mprintf("SELECT a AS c0");
  for (int width = 2; width <= FEWEST_ARGUMENTS; width++) {
    query = sqlite3_mprintf("%z, a * %d AS c%d", query, width, width);
    if (width < FEWEST_ARGUMENTS - 3) continue;
    char *sql = sqlite3_mprintf("%s FROM t", query);
    run(db, "SELECT mv_create('v', %Q, 'replace', 1); UPDATE t SET a = a * 2 WHERE rowid = 3", sql);
    expect(db, "1", "SELECT json_extract(mv_refresh('v'), '$.rows_written')");
    expect_view_equals(db, "v", sql);
    sqlite3_free(sql);
  }
  sqlite3_free(query);
}

static void scans_may_run_backwards(void **state) {
  sqlite3 *db = *state;
  make_views(db);
  run(db, "PRAGMA reverse_unordered_selects = ON");
  expect_right_answers(db);
}

static void users_cannot_make_those_functions_do_anything(void **state) {
  expect(*state, "NULL|NULL", "SELECT _mv_scan(), _mv_scan(1, 2)");
  expect_error(*state, "does not apply", "SELECT _mv_sink(1, 2)");
  expect_error(*state, "unsafe use", "SELECT mv_create('v', 'SELECT _mv_scan(1) AS a')");
}

static void give_one(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc, (void)argv;
  sqlite3_result_int(call, 1);
}

static void a_function_added_later_is_vetted(void **state) {
  sqlite3 *db = *state;
  run(db, "SELECT mv_explain('SELECT upper(1) AS a')");
  sqlite3_create_function(db, "upper", 2, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, give_one, NULL,
                          NULL);
  expect_error(db, "unsafe use of upper", "SELECT mv_create('v', 'SELECT upper(1, 2) AS a')");
}

static void filters_on_history_lose_no_row(void **state) {
  static const char *const columns[] = {"status", "kind", "started_at", "rows_written"};
  static const char *const operators[] = {"=", "<", "<=", ">", ">="};
  static const char *const values[] = {"'failed'", "'FAILED' COLLATE NOCASE",
                                       "'full'",   "'2030-01-02'",
                                       "2030",     "CAST(2031 AS INT)",
                                       "1",        "'1'",
                                       "1.0",      "0.5",
                                       "NULL",     "x'00'"};
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(a); SELECT mv_clock('2030-01-01'), mv_create('v', 'SELECT abs(a) AS a FROM t');"
      "INSERT INTO t VALUES (1); SELECT mv_clock('2030-01-02'), mv_refresh('v');"
      "INSERT INTO t VALUES (1 << 63); SELECT mv_clock('2030-01-03'), mv_refresh('v', 'raise', 0);"
      "CREATE TABLE runs AS SELECT * FROM mv_runs");
  expect(db, "3", "SELECT id FROM mv_runs WHERE status = 'failed'");
  for (size_t i = 0; i < sizeof values / sizeof *values * 4 * 5; i++) {
    char *filter =
        sqlite3_mprintf("%s %s %s", columns[i % 4], operators[i / 4 % 5], values[i / 20]);
    char *ours = sqlite3_mprintf("SELECT id FROM mv_runs WHERE %s", filter);
    char *plain = sqlite3_mprintf("SELECT id FROM runs WHERE %s", filter);
    if (!same_rows(db, ours, plain)) fail_msg("%s", filter);
    sqlite3_free(filter);
    sqlite3_free(ours);
    sqlite3_free(plain);
  }
}

static int note_thread(unsigned event, void *lent_to, void *stmt, void *text) {
  (void)event, (void)text;
  if (sqlite3_limit(sqlite3_db_handle(stmt), SQLITE_LIMIT_WORKER_THREADS, -1) > 0)
    sqlite3_str_appendf(lent_to, "%s;", sqlite3_sql(stmt));
  return 0;
}

static void only_indexes_that_gain_get_a_second_thread(void **state) {
  (void)state;
  sqlite3 *db = open_database(scratch_path());
  sqlite3_str *lent_to = sqlite3_str_new(NULL);
  run(db,
      "PRAGMA synchronous = OFF; PRAGMA cache_size = 100; CREATE TABLE t(a INT, b TEXT, c TEXT COLLATE NOCASE);"
      "SELECT mv_create('v', '" ROWS
      " ORDER BY b'); CREATE INDEX by_a ON v(a); CREATE INDEX by_b ON v(b);"
      "CREATE INDEX by_c ON v(c); CREATE INDEX trimmed ON v(b COLLATE RTRIM); CREATE UNIQUE INDEX one_a ON v(a);"
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 100000)"
      " INSERT INTO t SELECT i, 'row ' || (i * 7919 %% 1000), 'x' FROM n");
  sqlite3_trace_v2(db, SQLITE_TRACE_STMT, note_thread, lent_to);
  run(db, "SELECT mv_refresh('v')");
  sqlite3_trace_v2(db, 0, NULL, NULL);
  char *statements = sqlite3_str_finish(lent_to);
  if (sqlite3_threadsafe())
    expect(db, "0|1|0|0|1|0",
           "WITH lent(s) AS (VALUES (%Q)) SELECT s GLOB '*by_a*', s GLOB '*by_b*', s GLOB '*by_c*',"
           " s GLOB '*trimmed*', s GLOB '*one_a*', s GLOB '*ORDER BY b*' FROM lent",
           statements);
  else
    assert_null(statements);
  sqlite3_free(statements);
  expect(db, "0\nok", "PRAGMA threads; PRAGMA integrity_check");
  expect_view_equals(db, "v", ROWS);
  run(db, "UPDATE t SET a = a / 2, b = b || 'x'");
  expect_error(db, "UNIQUE constraint failed", "SELECT mv_refresh('v')");
  expect(db, "0", "PRAGMA threads");
  close_database(db);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(an_authorizer_may_refuse_the_functions_that_read_rows),
      database_test(a_row_may_be_wider_than_a_function_call),
      database_test(scans_may_run_backwards),
      database_test(users_cannot_make_those_functions_do_anything),
      database_test(a_function_added_later_is_vetted),
      database_test(filters_on_history_lose_no_row),
      cmocka_unit_test(only_indexes_that_gain_get_a_second_thread),
  };
  return cmocka_run_group_tests_name("shortcuts", tests, NULL, NULL);
}
