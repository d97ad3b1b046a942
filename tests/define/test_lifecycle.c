/* Making, changing and removing views, and what bad input does. */
#include "support/database.h"

#include "mvmod.h"

#define SCHEMA "SELECT group_concat(name) FROM sqlite_master WHERE name NOT GLOB '_mv_*'"
#define STATE                                                                                      \
  "SELECT * FROM sqlite_master; SELECT * FROM t; SELECT * FROM v; SELECT * FROM mv_views;"         \
  "SELECT * FROM mv_checks; SELECT * FROM mv_runs; SELECT * FROM mv_settings"

static sqlite3 *with_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b TEXT); INSERT INTO t VALUES (1, 'x'), (2, 'y');"
              "SELECT mv_create('v', 'SELECT a, b FROM t')");
  return *state;
}

static void loading_and_reading_write_nothing(void **state) {
  sqlite3 *db = *state;
  expect(db, "0",
         "SELECT count(*) FROM (SELECT 1 FROM mv_views UNION ALL SELECT 1 FROM mv_checks"
         " UNION ALL SELECT 1 FROM mv_runs UNION ALL SELECT 1 FROM mv_check_runs"
         " UNION ALL SELECT 1 FROM mv_health UNION ALL SELECT 1 FROM mv_dependencies)");
  expect(db, "strict", "SELECT value FROM mv_settings WHERE key = 'GATE'");
  expect(db, MVMOD_VERSION, "SELECT mv_version()");
  expect_error(db, "cannot create 'v'*overflow", "SELECT mv_create('v', 'SELECT abs(1 << 63)')");
  expect(db, "0", "SELECT count(*) FROM sqlite_master");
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

static void materialize_and_unmaterialize_keep_names_and_readers(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "CREATE VIEW p(n, m) AS SELECT a, a + 1 FROM t; CREATE VIEW q AS SELECT m FROM p;"
          "SELECT mv_materialize('P'); INSERT INTO t VALUES (3, 'z')");
  expect(db, "table|5", "SELECT type, (SELECT sum(m) FROM q) FROM sqlite_master WHERE name = 'p'");
  run(db, "SELECT mv_unmaterialize('p')");
  expect(db, "view|9", "SELECT type, (SELECT sum(m) FROM q) FROM sqlite_master WHERE name = 'p'");
  expect(db, "v", "SELECT name FROM mv_views");
}

static void rename_takes_checks_and_history_along(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "INSERT INTO mv_checks(subject, type, query) VALUES ('v', 'custom_sql',"
          " 'SELECT v.a FROM main.v WHERE a > 2'); SELECT mv_rename('v', 'w'); UPDATE t SET a = 3");
  expect_error(db, "2 failing rows", "SELECT mv_refresh('w')");
  expect(db, "w|completed\nw|blocked", "SELECT view_name, status FROM mv_runs");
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

/* Each statement, and a part of its error. */
static const char *const bad_input[][2] = {
    {"SELECT mv_create('w', 'SELECT FROM')", "'w'*syntax error"},
    {"SELECT mv_create('w', 'SELECT * FROM gone')", "'w'*no such table: gone"},
    {"SELECT mv_create('w', 'SELECT gone FROM t')", "'w'*no such column: gone"},
    {"SELECT mv_create('w', 'SELECT 1; DELETE FROM t')", "one read-only query"},
    {"SELECT mv_create('w', 'DELETE FROM t RETURNING a')", "one read-only query"},
    {"SELECT mv_create('w', 'WITH c AS (SELECT 1) DELETE FROM t')", "one read-only query"},
    {"SELECT mv_create('w', 'PRAGMA query_only = 1')", "one read-only query"},
    {"SELECT mv_create('w', 'COMMIT')", "one read-only query"},
    {"SELECT mv_create('w', ' -- nothing')", "empty"},
    {"SELECT mv_create('w', 'SELECT ?')", "parameter"},
    {"SELECT mv_create('w', 'SELECT 1) UNION (SELECT 2')", "parentheses"},
    {"SELECT mv_create('w', 'SELECT 1' || char(0))", "NUL"},
    {"SELECT mv_create('w', 'SELECT abs(a << 63) FROM t')", "'w'*overflow"},
    {"SELECT mv_create('w', 'SELECT 1 FROM t', 'unique_key', '1')", "repeated"},
    {"SELECT mv_create('w', 'SELECT ' || printf('%.*c', 1100000, '1'))", "1 MB"},
    {"SELECT mv_create('w', 'SELECT ' || printf('%.*c', 201, '('))", "200 levels"},
    {"SELECT mv_create('w', NULL)", "query is NULL"},
    {"SELECT mv_create('w')", "wrong number of arguments"},
    {"SELECT mv_create('w', 'SELECT 1', 'colour', 1)", "'colour'*cadence"},
    {"SELECT mv_create('w', 'SELECT 1', 'mode')", "no value"},
    {"SELECT mv_create('w', 'SELECT 1', 'mode', 'fast')", "full, incremental, tracked"},
    {"SELECT mv_create('w', 'SELECT 1', 'build', 'maybe')", "0 or 1"},
    {"SELECT mv_create('w', 'SELECT 1', 'timeout', '-1')", "not a duration"},
    {"SELECT mv_create('w', 'SELECT 1 AS a', 'unique_key', 'b')", "its columns are: a"},
    {"SELECT mv_create('V', 'SELECT 1')", "already exists*replace"},
    {"SELECT mv_create('t', 'SELECT 1', 'replace', 1)", "ordinary table"},
    {"SELECT mv_create('mv_views', 'SELECT 1')", "already exists"},
    {"SELECT mv_create('w', 'SELECT 1 AS _mv_id')", "reserved"},
    {"SELECT mv_create('_mv_x', 'SELECT 1')", "reserved"},
    {"SELECT mv_create('v', 'SELECT gone', 'replace', 1)", "no such column"},
    {"SELECT mv_materialize('t')", "not a plain view"},
    {"SELECT mv_refresh('t')", "ordinary table"},
    {"SELECT mv_refresh('gone')", "no such materialized view"},
    {"SELECT mv_refresh('v', 'forse', 1)", "rebuild"},
    {"SELECT mv_drop('t', 'if_exists', 1)", "ordinary table"},
    {"SELECT mv_rename('v', 't')", "already exists"},
    {"SELECT mv_audit('gone')", "no such table or view"},
    {"SELECT mv_clock('noon')", "'noon' is not a timestamp"},
    {"INSERT INTO t SELECT 1, mv_refresh('v')", "statement that writes"},
    {"CREATE TABLE x AS SELECT mv_drop('v')", "statement that writes"},
    {"UPDATE mv_views SET timeout = '1m', query = 'SELECT gone'", "no such column"},
    {"UPDATE mv_views SET row_count = 9", "read-only*query"},
    {"DELETE FROM mv_views", "mv_drop"},
    {"DELETE FROM mv_runs", "history"},
    {"UPDATE mv_settings SET value = 'off'", "missing_table"},
    {"INSERT INTO mv_checks(subject, type, column_name) VALUES ('v', 'unique', 'a'), ('v', 'unique', 'z')",
     "no such column"},
    {"SELECT * FROM mv_failing_rows(99)", "no such check run"},
};

static void expect_no_harm(sqlite3 *db) {
  int autocommit = sqlite3_get_autocommit(db);
  char *before = sqlite3_mprintf("%s", select_text(db, STATE));
  for (size_t i = 0; i < sizeof bad_input / sizeof *bad_input; i++) {
    expect_error(db, bad_input[i][1], "%s", bad_input[i][0]);
    assert_int_equal(sqlite3_get_autocommit(db), autocommit);
    expect(db, before, "/* %s */" STATE, bad_input[i][0]);
  }
  sqlite3_free(before);
}

static void bad_input_changes_nothing(void **state) {
  sqlite3 *db = with_view(state);
  expect_no_harm(db);
  run(db, "BEGIN; INSERT INTO t VALUES (3, 'z')");
  expect_no_harm(db);
  expect(db, "3", "COMMIT; SELECT count(*) FROM t");
}

static void a_newer_catalog_is_refused(void **state) {
  static const char *const uses[] = {
      "SELECT mv_refresh('v')",
      "SELECT mv_create('w', 'SELECT 1')",
      "SELECT mv_uninstall()",
      "SELECT * FROM mv_views",
      "SELECT * FROM mv_settings",
      "INSERT INTO mv_checks(subject, type, column_name) VALUES ('t', 'unique', 'a')"};
  sqlite3 *db = with_view(state);
  run(db, "UPDATE _mv_meta SET format = 999");
  for (size_t i = 0; i < sizeof uses / sizeof *uses; i++)
    expect_error(db, "format 999*upgrade mvmod", "%s", uses[i]);
  expect(db, "2", "SELECT count(*) FROM v");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(loading_and_reading_write_nothing),
      database_test(takes_any_name_and_untidy_sql),
      database_test(options_read_back_in_one_spelling),
      database_test(a_double_quoted_word_keeps_its_first_meaning),
      database_test(build_0_defines_a_pipeline_without_tables),
      database_test(replace_keeps_what_it_does_not_name),
      database_test(materialize_and_unmaterialize_keep_names_and_readers),
      database_test(rename_takes_checks_and_history_along),
      database_test(readers_hold_a_view_until_cascade),
      database_test(uninstall_leaves_the_tables),
      database_test(reads_attached_databases_and_never_temporary_objects),
      database_test(bad_input_changes_nothing),
      database_test(a_newer_catalog_is_refused),
  };
  return cmocka_run_group_tests_name("lifecycle", tests, NULL, NULL);
}
