/* Turning a plain view into a materialized one, and back. */
#include "support/database.h"

static sqlite3 *with_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b TEXT); INSERT INTO t VALUES (1, 'x'), (2, 'y');"
              "SELECT mv_create('v', 'SELECT a, b FROM t')");
  return *state;
}

static void materialize_and_unmaterialize_keep_names_and_readers(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "CREATE VIEW p(n, m) AS SELECT a, a + 1 FROM t; CREATE VIEW q AS SELECT m FROM p;"
          "SELECT mv_materialize('P'); INSERT INTO t VALUES (3, 'z')");
  expect(db, "table|5", "SELECT type, (SELECT sum(m) FROM q) FROM sqlite_master WHERE name = 'p'");
  run(db, "SELECT mv_unmaterialize('p')");
  expect(db, "view|9", "SELECT type, (SELECT sum(m) FROM q) FROM sqlite_master WHERE name = 'p'");
  expect(db, "v", "SELECT name FROM mv_views");
}

#define ADD_CHECK "INSERT INTO mv_checks(name, subject, type, column_name, options, query) VALUES "

static sqlite3 *with_keyed_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b INT); INSERT INTO t VALUES (1, 1), (2, 1);"
              "SELECT mv_create('v', 'SELECT * FROM t', 'unique_key', '\"a\"')");
  return *state;
}

static void a_view_that_is_not_materialized_yet_stays_plain(void **state) {
  sqlite3 *db = with_keyed_view(state);
  run(db, "CREATE VIEW p AS SELECT a, a FROM t; SELECT mv_materialize('p', 'build', 0);" ADD_CHECK
          "('own', 'p', 'not_null', 'a', NULL, NULL)");
  expect_error(db, "still a plain view", "SELECT mv_rename('p', 'q')");
  run(db, "SELECT mv_drop('p')");
  expect(db, "view|own",
         "SELECT m.type, c.name FROM sqlite_master m, mv_checks c WHERE m.name = 'p'");
  run(db, "SELECT mv_materialize('p', 'build', 0), mv_unmaterialize('p')");
  expect(db, "1|1\n2|2", "SELECT * FROM p");
}

static void materializing_again_replaces_the_options(void **state) {
  sqlite3 *db = with_keyed_view(state);
  expect(db, "replaced",
         "SELECT json_extract(mv_materialize('v', 'replace', 1, 'cadence', '1h'), '$.definition')");
  expect(db, "1h", "SELECT cadence FROM mv_views");
}

static void unmaterializing_warns_only_of_the_users_indexes(void **state) {
  sqlite3 *db = with_keyed_view(state);
  run(db, "CREATE INDEX mine ON v(b)");
  expect(db, "[\"dropped with the table: CREATE INDEX mine ON v(b)\"]",
         "SELECT json_extract(mv_unmaterialize('v'), '$.warnings')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(materialize_and_unmaterialize_keep_names_and_readers),
      database_test(a_view_that_is_not_materialized_yet_stays_plain),
      database_test(materializing_again_replaces_the_options),
      database_test(unmaterializing_warns_only_of_the_users_indexes),
  };
  return cmocka_run_group_tests_name("materialize", tests, NULL, NULL);
}
