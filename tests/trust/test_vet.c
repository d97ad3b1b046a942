/* Stored SQL has the rights of a view, and no more. */
#include "support/database.h"

#define REFRESH "SELECT mv_refresh('v')"
#define PRAGMAS                                                                                    \
  "PRAGMA cache_size; PRAGMA foreign_keys; PRAGMA defer_foreign_keys; PRAGMA busy_timeout;"        \
  "PRAGMA legacy_alter_table; PRAGMA recursive_triggers; PRAGMA trusted_schema;"                   \
  "PRAGMA query_only; SELECT last_insert_rowid()"

static int guarded_calls;

static void guarded(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  guarded_calls++;
  sqlite3_result_value(call, argv[0]);
}

static void define_guarded(sqlite3 *db, int flags) {
  sqlite3_create_function(db, "guarded", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC | flags, NULL,
                          guarded, NULL, NULL);
  guarded_calls = 0;
}

static sqlite3 *with_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b); INSERT INTO t VALUES (1, 1), (2, 2);"
              "SELECT mv_create('v', 'SELECT * FROM t')");
  define_guarded(*state, SQLITE_DIRECTONLY);
  return *state;
}

static void direct_only_functions_and_tables_are_refused_when_saved(void **state) {
  static const char *const queries[] = {"SELECT guarded(a) FROM t",
                                        "SELECT \"GUARDED\" /**/ (1)",
                                        "SELECT * FROM over",
                                        "SELECT mv_refresh('v')",
                                        "SELECT * FROM mv_failing_rows(1)",
                                        "SELECT 1 WHERE 1 IN mv_failing_rows(1)"};
  sqlite3 *db = with_view(state);
  run(db, "CREATE VIEW over AS SELECT guarded(1)");
  for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
    expect_error(db, "unsafe use", "SELECT mv_create('w', %Q)", queries[i]);
    expect_error(db, "unsafe use",
                 "INSERT INTO mv_checks(subject, type, query) VALUES ('v', 'custom_sql', %Q)",
                 queries[i]);
  }
  assert_int_equal(guarded_calls, 0);
}

/* As when the file was made on a connection where the function was harmless. */
static void stored_sql_is_vetted_again_when_it_runs(void **state) {
  sqlite3 *db = with_view(state);
  define_guarded(db, 0);
  run(db, "SELECT mv_create('w', 'SELECT guarded(a) FROM t');"
          "INSERT INTO mv_checks(subject, type, column_name, options, query) VALUES"
          " ('v', 'expression', NULL, NULL, 'guarded(a)'),"
          " ('v', 'unique', 'a', '{\"where\": \"guarded(a)\"}', NULL),"
          " ('v', 'custom_sql', NULL, NULL, 'SELECT 1 FROM v WHERE guarded(a) = 0');" REFRESH);
  define_guarded(db, SQLITE_DIRECTONLY);
  expect_error(db, "unsafe use of guarded", "SELECT mv_refresh('w')");
  expect_error(db, "unsafe use of guarded", "SELECT mv_verify('w')");
  expect_error(db, "unsafe use of guarded", "SELECT * FROM mv_failing_rows(1)");
  expect_error(db, "blocked by*unsafe use of guarded", "UPDATE t SET b = 0;" REFRESH);
  run(db, "SELECT mv_audit('v')");
  expect(db, "6", "SELECT count(*) FROM mv_check_runs WHERE error LIKE 'unsafe use%%'");
  assert_int_equal(guarded_calls, 0);
}

static void index_expressions_are_vetted(void **state) {
  sqlite3 *db = with_view(state);
  define_guarded(db, 0);
  run(db, "CREATE UNIQUE INDEX by_a ON v(guarded(a)); UPDATE t SET b = 0");
  define_guarded(db, SQLITE_DIRECTONLY);
  expect_error(db, "unsafe use of guarded", REFRESH);
  assert_int_equal(guarded_calls, 0);
}

static void an_untrusted_schema_allows_only_innocuous_functions(void **state) {
  sqlite3 *db = with_view(state);
  define_guarded(db, 0);
  run(db,
      "SELECT mv_create('w', 'SELECT guarded(a) FROM t'); PRAGMA trusted_schema = OFF;"
      "INSERT INTO mv_checks(subject, type, column_name, options)"
      " VALUES ('v', 'freshness', 'a', '{\"max_age\": \"100y\"}'); SELECT mv_audit('v');" REFRESH);
  expect(db, "passed|0", "SELECT status, (SELECT count(*) FROM mv_failing_rows(1)) FROM mv_checks");
  expect_error(db, "trusted_schema is off", "SELECT mv_refresh('w')");
  expect_error(db, "mv_runs*trusted_schema is off",
               "SELECT mv_create('x', 'SELECT * FROM mv_runs')");
  define_guarded(db, SQLITE_INNOCUOUS);
  run(db, "SELECT mv_refresh('w')");
}

static void a_catalog_that_holds_a_write_does_not_run_it(void **state) {
  static const char *const writes[] = {"DELETE FROM t", "SELECT 1; DELETE FROM t",
                                       "WITH c AS (SELECT 1) DELETE FROM t RETURNING a, b"};
  sqlite3 *db = with_view(state);
  for (size_t i = 0; i < sizeof writes / sizeof *writes; i++) {
    run(db, "UPDATE _mv_views SET settled_query = %Q", writes[i]);
    expect_error(db, "cannot refresh 'v'", REFRESH);
    expect(db, "2", "SELECT count(*) FROM t");
  }
}

static void actions_are_direct_only(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "CREATE VIEW over AS SELECT mv_drop('v');"
          "CREATE TRIGGER i AFTER INSERT ON t BEGIN SELECT mv_clock(0); END");
  expect_error(db, "unsafe use", "SELECT * FROM over");
  expect_error(db, "unsafe use", "INSERT INTO t VALUES (3, 3)");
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

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(direct_only_functions_and_tables_are_refused_when_saved),
      database_test(stored_sql_is_vetted_again_when_it_runs),
      database_test(index_expressions_are_vetted),
      database_test(an_untrusted_schema_allows_only_innocuous_functions),
      database_test(a_catalog_that_holds_a_write_does_not_run_it),
      database_test(actions_are_direct_only),
      database_test(a_function_added_later_is_vetted),
  };
  return cmocka_run_group_tests_name("vet", tests, NULL, NULL);
}
