/* Giving a view a new definition. */
#include "support/database.h"

#define SCHEMA "SELECT group_concat(name) FROM sqlite_master WHERE name NOT GLOB '_mv_*'"
#define STATE                                                                                      \
  "SELECT * FROM sqlite_master; SELECT * FROM t; SELECT * FROM v; SELECT * FROM mv_views;"         \
  "SELECT * FROM mv_checks; SELECT * FROM mv_runs; SELECT * FROM mv_settings"

static sqlite3 *with_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b TEXT); INSERT INTO t VALUES (1, 'x'), (2, 'y');"
              "SELECT mv_create('v', 'SELECT a, b FROM t')");
  return *state;
}

static void replace_keeps_what_it_does_not_name(void **state) {
  static const char replace[] =
      "SELECT json_extract(mv_create('v', %Q, 'replace', 1, 'build', %d), '$.definition')";
  sqlite3 *db = with_view(state);
  run(db, "UPDATE mv_views SET cadence = '1h'; CREATE INDEX by_a ON v(a)");
  expect(db, "unchanged", replace, "SELECT a, b FROM t", 1);
  expect(db, "replaced", replace, "SELECT a, a * 2 AS c FROM t", 0);
  run(db, "INSERT INTO mv_checks(subject, type, column_name) VALUES ('v', 'not_null', 'c')");
  expect_view_equals(db, "v", "SELECT * FROM t");
  expect(db, "replaced", replace, "SELECT a, a * 3 AS c FROM t", 1);
  expect(db, "1h|healthy", "SELECT cadence, health FROM mv_views");
  expect(db, "first run\nthe query changed", "SELECT reason FROM mv_runs");
  expect(db, "t,v,by_a", SCHEMA);
}

#define ADD_CHECK "INSERT INTO mv_checks(name, subject, type, column_name, options, query) VALUES "

static sqlite3 *with_keyed_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b INT); INSERT INTO t VALUES (1, 1), (2, 1);"
              "SELECT mv_create('v', 'SELECT * FROM t', 'unique_key', '\"a\"')");
  return *state;
}

static void a_new_definition_that_is_blocked_is_still_saved(void **state) {
  sqlite3 *db = with_keyed_view(state);
  run(db, ADD_CHECK "('filled', 'v', 'not_null', 'b', NULL, NULL)");
  expect_error(db, "blocked by filled*the new definition is saved",
               "SELECT mv_create('v', 'SELECT a, NULL AS b FROM t', 'replace', 1)");
  expect(db, "SELECT a, NULL AS b FROM t", "SELECT query FROM mv_views");
  expect_view_equals(db, "v", "SELECT * FROM t");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(replace_keeps_what_it_does_not_name),
      database_test(a_new_definition_that_is_blocked_is_still_saved),
  };
  return cmocka_run_group_tests_name("replace", tests, NULL, NULL);
}
