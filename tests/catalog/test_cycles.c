/* Cycles that no definition of a view was there to refuse. */
#include "support/database.h"

static void a_refresh_refuses_a_cycle_through_a_redefined_plain_view(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE VIEW p AS SELECT 1 AS x; SELECT mv_create('a', 'SELECT x + 1 AS x FROM p'); SELECT mv_create('b', 'SELECT x FROM a');"
      "SELECT mv_create('c', 'SELECT x FROM b'); SELECT mv_create('d', 'SELECT x FROM c'); SELECT mv_refresh('a');"
      "DROP VIEW p; CREATE VIEW p AS SELECT x FROM b");
  expect_error(db, "cycle \"a\" -> \"p\" -> \"b\" -> \"a\"", "SELECT mv_refresh('a')");
  expect_error(db, "cycle \"b\"", "SELECT mv_refresh('B', 'dry_run', 1)");
  expect_error(db, "'p'", "SELECT mv_refresh('p')");
  run(db, "SELECT mv_refresh('c'); SELECT mv_refresh('d')");
  expect(db, "2", "SELECT x FROM a");
  run(db,
      "BEGIN; UPDATE mv_views SET query = 'SELECT 5 AS x' WHERE name = 'b'; SELECT mv_refresh('a'); ROLLBACK");
  expect_error(db, "cycle", "SELECT mv_refresh('a')");
  run(db, "UPDATE mv_views SET query = 'SELECT 5 AS x' WHERE name = 'b'; SELECT mv_refresh('a')");
}

static void a_refresh_refuses_a_cycle_that_a_rename_made(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(x); SELECT mv_create('a', 'SELECT x FROM t'); SELECT mv_create('b', 'SELECT x FROM a');"
      "DROP TABLE t; SELECT mv_rename('b', 't')");
  expect_error(db, "cycle", "SELECT mv_refresh('a')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_refresh_refuses_a_cycle_through_a_redefined_plain_view),
      database_test(a_refresh_refuses_a_cycle_that_a_rename_made)};
  return cmocka_run_group_tests_name("cycles", tests, NULL, NULL);
}
