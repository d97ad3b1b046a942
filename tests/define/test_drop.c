/* Dropping a view, or all of mvmod. */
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

static void readers_hold_a_view_until_cascade(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "CREATE VIEW p AS SELECT a FROM v; SELECT mv_create('w', 'SELECT * FROM p')");
  expect(db, "p|view\nv|materialized_view",
         "SELECT input, input_kind FROM mv_dependencies WHERE view_name = 'w' ORDER BY 1");
  expect_error(db, "read by view 'w'*cascade", "SELECT mv_drop('v')");
  expect_error(db, "read by view 'w'", "SELECT mv_rename('v', 'x')");
  expect_error(db, "cycle", "UPDATE mv_views SET query = 'SELECT * FROM w' WHERE name = 'v'");
  run(db, "SELECT mv_drop('v', 'cascade', 1); SELECT mv_drop('v', 'if_exists', 1)");
  expect(db, "t,p", SCHEMA);
}

static void uninstall_leaves_the_tables(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "UPDATE mv_views SET unique_key = 'a'; SELECT mv_refresh('v'); SELECT mv_uninstall()");
  expect(db, "t\nv", "SELECT name FROM sqlite_master");
  expect_view_equals(db, "v", "SELECT * FROM t");
}

#define ADD_CHECK "INSERT INTO mv_checks(name, subject, type, column_name, options, query) VALUES "

static sqlite3 *with_keyed_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b INT); INSERT INTO t VALUES (1, 1), (2, 1);"
              "SELECT mv_create('v', 'SELECT * FROM t', 'unique_key', '\"a\"')");
  return *state;
}

static void a_parent_is_dropped_only_on_request(void **state) {
  sqlite3 *db = with_keyed_view(state);
  run(db, "CREATE TABLE child(a REFERENCES v(a)); PRAGMA foreign_keys = ON");
  expect_error(db, "a foreign key of 'child' refers to it", "SELECT mv_drop('v')");
  expect_error(db, "a plain view cannot be a parent", "SELECT mv_unmaterialize('v')");
  run(db, "PRAGMA foreign_keys = OFF; SELECT mv_drop('v')");
  expect(db, "", "SELECT name FROM mv_views");
}

static void a_refused_drop_lists_some_readers(void **state) {
  sqlite3 *db = with_keyed_view(state);
  run(db, ADD_CHECK "('own', 'v', 'custom_sql', NULL, NULL, 'SELECT 1 FROM v WHERE 0'),"
                    "('far', 't', 'custom_sql', NULL, NULL, 'SELECT 1 FROM v WHERE 0')");
  expect_error(db, "it is read by check 'far' of 't';", "SELECT mv_drop('v')");
  run(db, "DELETE FROM mv_checks");
  for (int i = 0; i < 21; i++) run(db, "SELECT mv_create('r%d', 'SELECT * FROM v', 'build', 0)", i);
  assert_int_equal(sqlite3_exec(db, "SELECT mv_drop('v')", NULL, NULL, NULL), SQLITE_ERROR);
  expect(db, "20", "SELECT length(m) - length(replace(m, 'view ''', 'view ')) FROM (SELECT %Q m)",
         sqlite3_errmsg(db));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(readers_hold_a_view_until_cascade),
      database_test(uninstall_leaves_the_tables),
      database_test(a_parent_is_dropped_only_on_request),
      database_test(a_refused_drop_lists_some_readers),
  };
  return cmocka_run_group_tests_name("drop", tests, NULL, NULL);
}
