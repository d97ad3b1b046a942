/* Reading a table through a function gives what stepping does, or hands over to it. */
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

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(an_authorizer_may_refuse_the_functions_that_read_rows),
      database_test(a_row_may_be_wider_than_a_function_call),
      database_test(scans_may_run_backwards),
      database_test(users_cannot_make_those_functions_do_anything),
  };
  return cmocka_run_group_tests_name("scan", tests, NULL, NULL);
}
