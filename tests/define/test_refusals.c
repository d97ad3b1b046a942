/* Mistakes in definitions are refused with a message that names the cause, and change nothing. */
#include "support/database.h"

#define DEFINITIONS                                                                                \
  "SELECT sql FROM sqlite_master; SELECT name, query, unique_key FROM mv_views;"                   \
  "SELECT id, name, subject, type, options, query, enabled FROM mv_checks;"                        \
  "SELECT * FROM mv_endpoints; SELECT * FROM mv_settings"
#define CHECK(values)                                                                              \
  "INSERT INTO mv_checks(subject, type, column_name, options, query) VALUES (" values ")"
#define OPTIONS(type, json) CHECK("'v', '" type "', 'a', '" json "', NULL")
#define COUNT_OPTIONS(json) CHECK("'v', 'row_count', NULL, '" json "', NULL")
#define KEPT(column, value)                                                                        \
  "INSERT INTO mv_checks(name, subject, type, column_name, " column ")"                            \
  " VALUES ('kept', 'v', 'not_null', 'a', " value ")"
#define SETTING(key, value) "UPDATE mv_settings SET value = " value " WHERE key = '" key "'"

typedef struct Refusal {
  const char *sql;
  const char *message;
} Refusal;

static void expect_refusals(sqlite3 *db, const Refusal *refusals) {
  run(db, "CREATE TABLE t(a INT, b TEXT); CREATE INDEX by_a ON t(a); INSERT INTO t VALUES (1, 'x');"
          "CREATE VIEW plain AS SELECT * FROM t; CREATE VIEW writable AS SELECT * FROM t;"
          "CREATE TRIGGER writes INSTEAD OF DELETE ON writable BEGIN DELETE FROM t; END;"
          "ATTACH ':memory:' AS other; CREATE TABLE other.far(a);"
          "SELECT mv_create('v', 'SELECT * FROM t'), mv_create('w', 'SELECT a FROM t');"
          "INSERT INTO mv_checks(name, subject, type, column_name, enabled)"
          " VALUES ('kept', 'v', 'not_null', 'a', 1), ('off', 'v', 'unique', 'a', 0);"
          "INSERT INTO mv_endpoints VALUES ('board', 'v', '1h'), ('mail', 'v', '1d')");
  char *before = sqlite3_mprintf("%s", select_text(db, DEFINITIONS));
  for (const Refusal *refusal = refusals; refusal->sql; refusal++) {
    expect_error(db, refusal->message, "%s", refusal->sql);
    expect(db, before, DEFINITIONS);
  }
  sqlite3_free(before);
}

#define EXPECT_REFUSALS(db, ...) expect_refusals(db, (const Refusal[]){__VA_ARGS__, {NULL}})

static void calls_with_wrong_arguments(void **state) {
  EXPECT_REFUSALS(
      *state, {"SELECT mv_pause('v', 1)", "wrong number of arguments; call mv_pause(name)"},
      {"SELECT mv_refresh('v', 'raise', 0, 'RAISE', 1)", "the option 'raise' is given twice"},
      {"SELECT mv_refresh('v', 'raise', 0, 'raise', 1, 'rebuild', 1)", "given twice"},
      {"SELECT mv_refresh(x'')", "''"},
      {"SELECT mv_audit('v', 'check', 'off')", "the check 'off' is disabled"},
      {"SELECT mv_audit('v', 'check', 'none')", "no check named 'none'"});
}

static void views_with_wrong_names_or_queries(void **state) {
  EXPECT_REFUSALS(
      *state, {"SELECT mv_create('  ', 'SELECT 1')", "the name is empty"},
      {"SELECT mv_create('SQLITE_x', 'SELECT 1')", "are reserved"},
      {"SELECT mv_create('plain', 'SELECT 1')", "a plain view named*with mv_materialize"},
      {"SELECT mv_create('by_a', 'SELECT 1')", "an index named 'by_a'"},
      {"SELECT mv_create('x', 'SELECT ''a FROM t')", "a quote is not closed, near 'a FROM"},
      {"SELECT mv_create('x', 'SELECT x''0')", "unrecognized token"},
      {"SELECT mv_create('x', ' ; ;')", "the SQL is empty"},
      {"SELECT mv_create('x', 'SELECT $a::b(c')", "unrecognized token"},
      {"SELECT mv_create('x', 'SELECT a FROM t', 'unique_key', ' , ')", "names no column"},
      {"SELECT mv_create('x', 'SELECT a FROM t', 'unique_key', '[c]')", "'c'"},
      {"UPDATE mv_views SET query = 'SELECT * FROM v' WHERE name = 'v'", "read the view itself"},
      {"SELECT mv_rename('v', 't')", "an ordinary table named 't'"});
}

static void only_a_plain_view_is_materialized(void **state) {
  EXPECT_REFUSALS(*state, {"SELECT mv_materialize('v')", "a materialized view already"},
                  {"SELECT mv_materialize('none')", "no such view in main"},
                  {"SELECT mv_materialize('t')", "it is a table"},
                  {"SELECT mv_materialize('writable')", "INSTEAD OF triggers"});
}

static void checks_with_wrong_parts(void **state) {
  EXPECT_REFUSALS(
      *state, {CHECK("NULL, 'not_null', 'a', NULL, NULL"), "save a check: subject is missing"},
      {CHECK("'by_a', 'not_null', 'a', NULL, NULL"), "no such table or view in main: 'by_a'"},
      {CHECK("'other.far', 'not_null', 'a', NULL, NULL"), "'other.far' is not in main"},
      {CHECK("'v', NULL, 'a', NULL, NULL"), "not_null, unique"},
      {CHECK("'v', 'row_count', 'a', '{\"min\": 1}', NULL"), "takes no column_name"},
      {CHECK("'v', 'expression', NULL, NULL, NULL"), "needs its SQL in the column query"},
      {CHECK("'v', 'expression', NULL, NULL, 'WITH x AS (SELECT 1) SELECT 1'"), "custom_sql"},
      {CHECK("'v', 'custom_sql', NULL, NULL, 'SELECT * FROM {other}'"), "unrecognized token"},
      {CHECK("'v', 'custom_sql', NULL, NULL, 'SELECT * FROM {subject v'"), "unrecognized token"},
      {CHECK("'v', 'custom_sql', NULL, NULL, 'SELECT * FROM {'"), "unrecognized token"},
      {OPTIONS("relationships", "{\"to_column\": \"a\"}"), "needs the options to and to_column"},
      {OPTIONS("relationships", "{\"to\": \"t\"}"), "needs the options to and to_column"},
      {CHECK("'v', 'relationships', 'c', '{\"to\": \"w\", \"to_column\": \"a\"}', NULL"),
       "the columns of 'v' are: a, b"});
}

static void checks_with_wrong_options(void **state) {
  EXPECT_REFUSALS(
      *state, {OPTIONS("not_null", "{\"where\": 1}"), "where must be a string"},
      {OPTIONS("not_null", "{\"where\": \"\"}"), "a string that is not empty"},
      {OPTIONS("not_null", "{\"blank\": 1, \"BLANK\": 0}"), "blank is given twice"},
      {OPTIONS("not_null", "{\"tolerance\": 1.5}"), "a whole number of rows"},
      {OPTIONS("not_null", "{\"tolerance\": -1.5}"), "a number of 0 or more"},
      {OPTIONS("not_null", "{\"tolerance\": \"101%\"}"), "a percentage up to"},
      {OPTIONS("accepted_values", "{\"values\": 1}"), "values must be a JSON array"},
      {OPTIONS("accepted_values", "{\"values\": [null]}"), "cannot hold null"},
      {OPTIONS("accepted_values", "{\"values\": [[1]]}"), "numbers or booleans, not"},
      {OPTIONS("accepted_values", "{\"values\": [{}]}"), "numbers or booleans, not {}"},
      {OPTIONS("range", "{}"), "at least one of the options min and max"},
      {OPTIONS("range", "{\"min\": true}"), "min must be a number or a string"},
      {OPTIONS("range", "{\"min\": -9e999}"), "min is too large"},
      {OPTIONS("range", "{\"max\": 9e999}"), "max is too large"},
      {OPTIONS("range", "{\"min\": 1, \"max\": \"z\"}"), "must both be numbers"},
      {OPTIONS("range", "{\"min\": \"\", \"max\": \"2024-01-01\"}"), "must both be numbers"},
      {OPTIONS("range", "{\"min\": \"2024-02-01\", \"max\": \"2024-01-01\"}"), "swap them"},
      {OPTIONS("relationships", "{\"to\": \"t\", \"to_column\": \"a\", \"to_recent\": \"1d\"}"),
       "to_time_column and to_recent go together"},
      {COUNT_OPTIONS("{\"min\": \"few\"}"), "whole numbers"},
      {COUNT_OPTIONS("{\"min\": -1}"), "whole numbers"},
      {COUNT_OPTIONS("{\"max\": 1.5}"), "whole numbers"});
}

static void a_name_stays_with_its_check(void **state) {
  EXPECT_REFUSALS(
      *state, {KEPT("severity", "'warning'"), "a different check already has that name"},
      {KEPT("description", "'new'"), "a different check"},
      {KEPT("tags", "'x'"), "a different check"}, {KEPT("enabled", "0"), "a different check"},
      {KEPT("options", "'{\"blank\": 1}'"), "a different check"},
      {"INSERT INTO mv_checks(name, subject, type, column_name) VALUES ('kept', 'v', 'unique', 'a')",
       "a different check"},
      {"INSERT INTO mv_checks(name, subject, type, column_name) VALUES ('kept', 'v', 'not_null', 'b')",
       "a different check"},
      {"REPLACE INTO mv_checks(name, subject, type, column_name) VALUES ('kept', 'w', 'not_null', 'a')",
       "belongs to a check on 'v'"},
      {"UPDATE mv_checks SET name = 'KEPT' WHERE name = 'off'", "another check is named"},
      {"UPDATE mv_checks SET type = 'range' WHERE name = 'kept'", "check 'kept': a range check"},
      {"UPDATE mv_checks SET column_name = 'c' WHERE name = 'kept'", "no such column"},
      {"UPDATE mv_checks SET query = 'a > 0' WHERE name = 'kept'", "takes no query"});
}

static void endpoints_and_settings_with_wrong_values(void **state) {
  EXPECT_REFUSALS(
      *state, {"INSERT INTO mv_endpoints(name) VALUES ('x')", "view_name is missing"},
      {"UPDATE mv_endpoints SET name = 'board' WHERE name = 'mail'", "another endpoint is named"},
      {"UPDATE mv_endpoints SET view_name = 't' WHERE name = 'mail'", "endpoint 'mail': 't' is"},
      {SETTING("history", "'many'"), "history must be a whole number"},
      {SETTING("history", "'5 runs'"), "history must be a whole number"},
      {SETTING("history", "-1"), "history must be a whole number"},
      {SETTING("history", "2.5"), "history must be a whole number"},
      {SETTING("history", "'9000000000000000'"), "history must be a whole number"},
      {SETTING("memory", "'1 acre'"), "memory must be a size"},
      {SETTING("memory", "'63 KB'"), "memory must be a size"},
      {SETTING("memory", "'9000000 GB'"), "memory must be a size"});
}

#define SCHEMA "SELECT group_concat(name) FROM sqlite_master WHERE name NOT GLOB '_mv_*'"
#define STATE                                                                                      \
  "SELECT * FROM sqlite_master; SELECT * FROM t; SELECT * FROM v; SELECT * FROM mv_views;"         \
  "SELECT * FROM mv_checks; SELECT * FROM mv_runs; SELECT * FROM mv_settings"

static sqlite3 *with_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b TEXT); INSERT INTO t VALUES (1, 'x'), (2, 'y');"
              "SELECT mv_create('v', 'SELECT a, b FROM t')");
  return *state;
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

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(calls_with_wrong_arguments),
      database_test(views_with_wrong_names_or_queries),
      database_test(only_a_plain_view_is_materialized),
      database_test(checks_with_wrong_parts),
      database_test(checks_with_wrong_options),
      database_test(a_name_stays_with_its_check),
      database_test(endpoints_and_settings_with_wrong_values),
      database_test(bad_input_changes_nothing),
  };
  return cmocka_run_group_tests_name("refusals", tests, NULL, NULL);
}
