/* What mv_create makes of a name, a query and options. */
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

static void takes_any_name_and_untidy_sql(void **state) {
  static const char *const names[] = {"my view", "select", "a\"b'c`d", "日本語", "a.b", "50%"};
  sqlite3 *db = with_view(state);
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    const char *name = names[i];
    run(db, "SELECT mv_create(%Q, printf(%Q, %Q), 'unique_key', json_array(%Q))", name,
        "-- a note\r\nSELECT a AS \"%w\" /* ; */ FROM t; -- the end", name, name);
    run(db, "INSERT INTO mv_checks(subject, type, column_name) VALUES (%Q, 'unique', %Q)", name,
        name);
    run(db, "UPDATE t SET a = a + 10 WHERE b = 'y'; SELECT mv_refresh(upper(%Q))", name);
    expect_view_equals(db, name, "SELECT a FROM t");
    expect(db, "healthy", "SELECT health FROM mv_health WHERE subject = upper(%Q)", name);
    run(db, "SELECT mv_rename(%Q, 'other'); SELECT mv_refresh('other'); SELECT mv_drop('other')",
        name);
  }
  expect(db, "t,v", SCHEMA);
}

static void options_read_back_in_one_spelling(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "SELECT mv_create('w', 'VALUES (1)', ' Mode ', ' FULL ', 'cadence', '1 week',"
          " 'timeout', 5400, 'pinned', 'off', 'description', 'one')");
  expect(db, "full|7d|90m|0|one|active|completed|1",
         "SELECT mode, cadence, timeout, pinned, description, state, status, row_count"
         " FROM mv_views WHERE name = 'W'");
}

static void a_double_quoted_word_keeps_its_first_meaning(void **state) {
  sqlite3 *db = with_view(state);
  expect(db, "1",
         "SELECT mv_create('w', 'SELECT \"b\", \"c\" AS word FROM t') LIKE '%%names no column%%'");
  run(db, "ALTER TABLE t ADD COLUMN c; SELECT mv_refresh('w'); ALTER TABLE t RENAME b TO z");
  expect_error(db, "'w'*no such column: b", "SELECT mv_refresh('w')");
  expect(db, "NULL", "SELECT reason FROM mv_runs WHERE status = 'failed'");
  expect(db, "x|c\ny|c", "SELECT * FROM w");
}

static void build_0_defines_a_pipeline_without_tables(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "SELECT mv_create('w', 'SELECT a FROM t', 'build', 0);"
          "SELECT mv_create('x', 'WITH w AS (SELECT a FROM main.w) SELECT a FROM w', 'build', 0);"
          "INSERT INTO mv_checks(subject, type, column_name) VALUES ('x', 'not_null', 'a')");
  expect(db, "t,v", SCHEMA);
  expect_error(db, "not built yet*mv_refresh('w')", "SELECT mv_refresh('x')");
  run(db, "SELECT mv_refresh('w'); SELECT mv_refresh('x')");
  expect_view_equals(db, "x", "SELECT a FROM t");
}

static void reads_attached_databases_and_never_temporary_objects(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "ATTACH ':memory:' AS aux; CREATE TABLE aux.s(c); INSERT INTO s VALUES ('[7]');"
          "SELECT mv_create('w', 'SELECT value FROM s, json_each(c)');"
          "CREATE TEMP TABLE t(a, b); CREATE TEMP TABLE v(a, b); CREATE TEMP TABLE s(c);"
          "UPDATE main.t SET a = 5; SELECT mv_refresh('v'); SELECT mv_refresh('w')");
  expect_view_equals(db, "v", "SELECT * FROM main.t");
  expect(db, "7", "SELECT * FROM w");
  expect_error(db, "'t' is temporary", "SELECT mv_create('x', 'SELECT * FROM t')");
  run(db, "DETACH aux");
  expect(db, "interrupted", "SELECT json_extract(mv_refresh('w', 'raise', 0), '$.status')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(takes_any_name_and_untidy_sql),
      database_test(options_read_back_in_one_spelling),
      database_test(a_double_quoted_word_keeps_its_first_meaning),
      database_test(build_0_defines_a_pipeline_without_tables),
      database_test(reads_attached_databases_and_never_temporary_objects),
  };
  return cmocka_run_group_tests_name("create", tests, NULL, NULL);
}
