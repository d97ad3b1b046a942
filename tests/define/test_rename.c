/* Renaming a view. */
#include "support/database.h"

static sqlite3 *with_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b TEXT); INSERT INTO t VALUES (1, 'x'), (2, 'y');"
              "SELECT mv_create('v', 'SELECT a, b FROM t')");
  return *state;
}

static void rename_takes_checks_and_history_along(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "INSERT INTO mv_checks(subject, type, query) VALUES ('v', 'custom_sql',"
          " 'SELECT v.a FROM main.v WHERE a > 2'); SELECT mv_rename('v', 'w'); UPDATE t SET a = 3");
  expect_error(db, "2 failing rows", "SELECT mv_refresh('w')");
  expect(db, "w|completed\nw|blocked", "SELECT view_name, status FROM mv_runs");
}

#define ADD_CHECK "INSERT INTO mv_checks(name, subject, type, column_name, options, query) VALUES "

static sqlite3 *with_keyed_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b INT); INSERT INTO t VALUES (1, 1), (2, 1);"
              "SELECT mv_create('v', 'SELECT * FROM t', 'unique_key', '\"a\"')");
  return *state;
}

static void checks_follow_a_rename_wherever_they_name_the_view(void **state) {
  sqlite3 *db = with_keyed_view(state);
  run(db, ADD_CHECK
      "('filter', 'v', 'not_null', 'a', '{\"where\": \"v.b > 0\"}', NULL),"
      "('parent', 'v', 'relationships', 'b', '{\"to\": \"V\", \"to_column\": \"a\"}', NULL),"
      "('qualified', 'v', 'custom_sql', NULL, NULL, 'SELECT v.a FROM main.v, t WHERE v.a > 8'),"
      "('quoted', 'v', 'custom_sql', NULL, NULL, 'SELECT 1 FROM \"{metric}\" WHERE a > 8'),"
      "('shadowed', 'v', 'custom_sql', NULL, NULL, 'WITH v AS (SELECT 0 z) SELECT * FROM v WHERE z');"
      "SELECT mv_rename('v', 'w'); INSERT INTO t VALUES (9, 7); SELECT mv_refresh('w', 'raise', 0)");
  expect(db, "filter|passed\nparent|failed\nqualified|failed\nquoted|failed\nshadowed|passed",
         "SELECT check_name, status FROM mv_check_runs ORDER BY 1");
}

static void a_rename_may_change_the_case_alone(void **state) {
  sqlite3 *db = with_keyed_view(state);
  run(db, "SELECT mv_rename('v', 'V'); INSERT INTO t VALUES (3, 3); SELECT mv_refresh('v')");
  expect(db, "V|V", "SELECT v.name, m.name FROM mv_views v, sqlite_master m WHERE m.name LIKE 'v'");
  expect_view_equals(db, "V", "SELECT * FROM t");
}

static void a_rename_makes_no_cycle(void **state) {
  sqlite3 *db = with_keyed_view(state);
  run(db, "DROP TABLE t");
  expect_error(db, "its query reads 't'", "SELECT mv_rename('v', 't')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(rename_takes_checks_and_history_along),
      database_test(checks_follow_a_rename_wherever_they_name_the_view),
      database_test(a_rename_may_change_the_case_alone),
      database_test(a_rename_makes_no_cycle),
  };
  return cmocka_run_group_tests_name("rename", tests, NULL, NULL);
}
