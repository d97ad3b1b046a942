/* The check types and their options, and the table mv_checks. */
#include "support/database.h"

#define ADD "INSERT INTO mv_checks(subject, type, column_name, options, query) VALUES "

static sqlite3 *with_orders(void **state) {
  run(*state,
      "SELECT mv_clock('2024-03-10 12:00:00');"
      "CREATE TABLE people(id INT, seen); INSERT INTO people VALUES"
      " (1, '2024-03-10'), (2, '2023-01-01'), (NULL, '2024-03-10');"
      "CREATE TABLE t(id INT, person TEXT, status TEXT COLLATE NOCASE, amount TEXT, paid TEXT, at);"
      "INSERT INTO t VALUES (42, '1', 'new', '9', 'true', '2024-03-01'),"
      " (42, '2', 'NEW', '10', '0', '2024-03-10T12:00:00+02:00'),"
      " (42.0, '3', 'lost', '100', 'no', 1710064800), (NULL, NULL, '', 'n/a', 'False', ''),"
      " (NULL, '3', NULL, NULL, NULL, NULL);"
      "CREATE VIEW plain AS SELECT * FROM t; SELECT mv_create('v', 'SELECT * FROM t')");
  return *state;
}

/* Type, column, options and query; then status, failures and observed. */
static const char *const cases[][2] = {
    {"'not_null', 'status', NULL, NULL", "failed|1|NULL"},
    {"' Not_Null ', 'STATUS', '{\"blank\": true}', NULL", "failed|2|NULL"},
    {"'not_null', 'id', '{\"tolerance\": 2}', NULL", "passed|2|NULL"},
    {"'not_null', 'id', '{\"tolerance\": \"40%\"}', NULL", "passed|2|NULL"},
    {"'not_null', 'id', '{\"tolerance\": \"39.9%\"}', NULL", "failed|2|NULL"},
    {"'not_null', 'id', '{\"where\": \"person = 3\", \"tolerance\": \"40%\"}', NULL",
     "failed|1|NULL"},
    {"'not_null', 'id', '{\"time_column\": \"at\", \"recent\": \"1d\"}', NULL", "passed|0|NULL"},
    {"'unique', 'id', NULL, NULL", "failed|1|NULL"},
    {"'unique', 'status', NULL, NULL", "failed|1|NULL"},
    {"'unique', 'id', '{\"where\": \"amount = 9\"}', NULL", "passed|0|NULL"},
    {"'unique', NULL, '{\"columns\": [\"id\", \"person\"]}', NULL", "passed|0|NULL"},
    {"'accepted_values', 'status', '{\"values\": [\"New\"]}', NULL", "failed|2|NULL"},
    {"'accepted_values', 'id', '{\"values\": [\"42\"]}', NULL", "passed|0|NULL"},
    {"'accepted_values', 'person', '{\"values\": [1, 2]}', NULL", "failed|2|NULL"},
    {"'accepted_values', 'paid', '{\"values\": [true, false]}', NULL", "failed|1|NULL"},
    {"'relationships', 'person', '{\"to\": \"people\", \"to_column\": \"id\"}', NULL",
     "failed|2|NULL"},
    {("'relationships', 'person', '{\"to\": \"people\", \"to_column\": \"id\","
      " \"to_time_column\": \"seen\", \"to_recent\": \"1 month\"}', NULL"),
     "failed|3|NULL"},
    {"'row_count', NULL, '{\"min\": 5, \"max\": 5}', NULL", "passed|NULL|5"},
    {"'row_count', NULL, '{\"max\": 4}', NULL", "failed|NULL|5"},
    {"'row_count', NULL, '{\"min\": 4, \"where\": \"id\"}', NULL", "failed|NULL|3"},
    {"'freshness', 'at', '{\"max_age\": \"2h\"}', NULL", "passed|0|7200"},
    {"'freshness', 'at', '{\"max_age\": \"119m\"}', NULL", "failed|1|7200"},
    {"'freshness', 'at', '{\"max_age\": \"1d\", \"where\": \"id IS NULL\"}', NULL",
     "failed|1|NULL"},
    {"'freshness', 'status', '{\"max_age\": \"1d\"}', NULL", "failed|1|NULL"},
    {"'range', 'amount', '{\"min\": 9, \"max\": 10}', NULL", "failed|2|NULL"},
    {"'range', 'id', '{\"min\": 42}', NULL", "passed|0|NULL"},
    {"'range', 'at', '{\"max\": \"2024-03-10 09:59\"}', NULL", "failed|2|NULL"},
    {"'expression', NULL, NULL, 'person < 3 -- NULL is not false'", "failed|2|NULL"},
    {"'expression', NULL, '{\"where\": \"id\"}', 'person IN (SELECT id FROM people WHERE id)'",
     "failed|1|NULL"},
    {"'custom_sql', NULL, NULL, 'SELECT * FROM {subject} WHERE id;'", "failed|3|NULL"},
    {"'custom_sql', NULL, '{\"tolerance\": 1}', 'SELECT count(*) FROM {metric}'", "passed|1|NULL"},
    {"'custom_sql', NULL, NULL, 'SELECT 1 FROM {subject} WHERE json(status)'", "errored|NULL|NULL"},
};

static void each_type_counts_alike_on_every_kind_of_subject(void **state) {
  static const char *const subjects[][2] = {{"v", "mv_refresh('v', 'raise', 0)"},
                                            {"v", "mv_audit('v')"},
                                            {"t", "mv_audit('t')"},
                                            {"plain", "mv_audit('plain')"}};
  sqlite3 *db = with_orders(state);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    for (size_t j = 0; j < sizeof subjects / sizeof *subjects; j++) {
      run(db, "DELETE FROM mv_checks;" ADD "(%Q, %s); SELECT %s", subjects[j][0], cases[i][0],
          subjects[j][1]);
      expect(db, cases[i][1],
             "/* %s %s */ SELECT status, failures, observed FROM mv_check_runs"
             " WHERE check_id = (SELECT id FROM mv_checks)",
             subjects[j][1], cases[i][0]);
    }
  }
}

static void a_bad_check_is_refused(void **state) {
  static const char *const refused[][2] = {
      {"'gone', 'not_null', 'id', NULL, NULL", "no such table or view"},
      {"'v', 'nonnull', 'id', NULL, NULL", "not_null, unique"},
      {"'v', 'not_null', NULL, NULL, NULL", "needs column_name"},
      {"'v', 'not_null', 'gone', NULL, NULL", "no such column*columns of 'v' are: id"},
      {"'v', 'not_null', 'id', 'blank', NULL", "JSON object"},
      {"'v', 'not_null', 'id', '{\"min\": 1}', NULL", "'min'*blank"},
      {"'v', 'not_null', 'id', '{\"where\": \"gone\"}', NULL", "no such column"},
      {"'v', 'not_null', 'id', '{\"where\": \"1) OR (1\"}', NULL", "parentheses"},
      {"'v', 'not_null', 'id', '{\"recent\": \"1d\"}', NULL", "go together"},
      {"'v', 'not_null', 'id', '{\"tolerance\": -1}', NULL", "0 or more"},
      {"'v', 'unique', NULL, NULL, NULL", "columns"},
      {"'v', 'accepted_values', 'id', '{\"values\": []}', NULL", "values"},
      {"'v', 'relationships', 'id', '{\"to\": \"gone\", \"to_column\": \"id\"}', NULL",
       "no such table"},
      {"'v', 'relationships', 'id', '{\"to\": \"people\", \"to_column\": \"at\"}', NULL",
       "people.at*id, seen"},
      {"'v', 'row_count', NULL, NULL, NULL", "at least one"},
      {"'v', 'row_count', NULL, '{\"min\": 2, \"max\": 1}', NULL", "min <= max"},
      {"'v', 'freshness', 'at', '{\"max_age\": 600}', NULL", "needs a unit"},
      {"'v', 'freshness', 'at', '{\"max_age\": \"59s\"}', NULL", "1 minute"},
      {"'v', 'range', 'id', '{\"min\": 2, \"max\": 1}', NULL", "above max"},
      {"'v', 'expression', NULL, NULL, 'SELECT\n1'", "custom_sql"},
      {"'v', 'custom_sql', NULL, NULL, 'DELETE FROM t'", "read-only query"},
      {"'v', 'custom_sql', NULL, '{\"where\": \"1\"}', 'SELECT 1'", "'where'"},
  };
  sqlite3 *db = with_orders(state);
  for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
    expect_error(db, refused[i][1], ADD "(%s)", refused[i][0]);
  expect(db, "0", "SELECT count(*) FROM mv_checks");
}

static void a_definition_script_can_run_again(void **state) {
  sqlite3 *db = with_orders(state);
  for (int i = 0; i < 2; i++)
    run(db, ADD "('V', 'not_null', 'id', NULL, NULL), ('v', 'expression', NULL, NULL, 'id > 0'),"
                " ('v', 'expression', NULL, NULL, 'id < 9')");
  expect(db, "1|v_id_not_null\n2|v_expression\n3|v_expression_2", "SELECT id, name FROM mv_checks");
  expect_error(db, "OR REPLACE", ADD "('v', 'not_null', 'id', '{\"tolerance\": 5}', NULL)");
  run(db, "SELECT mv_audit('v'); REPLACE INTO mv_checks(subject, type, column_name, options)"
          " VALUES ('v', 'not_null', 'id', '{\"tolerance\": 5}'); SELECT mv_audit('v');"
          "DELETE FROM mv_checks WHERE id = 1");
  expect(db, "failed\npassed", "SELECT status FROM mv_check_runs WHERE check_id = 1");
  expect_error(db, "set once", "UPDATE mv_checks SET subject = 't'");
}

static void health_is_the_worst_result_of_the_enabled_checks(void **state) {
  static const char *const healths[] = {"failing", "erroring", "warning", "healthy", "unknown"};
  sqlite3 *db = with_orders(state);
  run(db,
      ADD "('t', 'not_null', 'id', NULL, NULL), ('t', 'expression', NULL, NULL, 'json(status)'),"
          " ('t', 'unique', 'id', NULL, NULL), ('t', 'unique', 'amount', NULL, NULL);"
          "UPDATE mv_checks SET severity = ' Warning' WHERE id = 3; SELECT mv_audit('t')");
  for (int i = 0; i < 5; i++)
    expect(db, healths[i],
           "UPDATE mv_checks SET enabled = id > %d;"
           "SELECT health FROM mv_health WHERE subject = 't'",
           i);
  expect(db, "4", "SELECT count(*) FROM mv_check_runs WHERE mv_audit('t') NOT NULL");
}

static void audit_runs_one_check_and_raises_on_request(void **state) {
  sqlite3 *db = with_orders(state);
  run(db, ADD "('plain', 'not_null', 'id', NULL, NULL), ('plain', 'unique', 'amount', NULL, NULL);"
              "SELECT mv_audit('plain', 'check', 'plain_amount_unique', 'raise', 1)");
  expect_error(db, "plain_id_not_null (2 failing rows", "SELECT mv_audit('plain', 'raise', 1)");
  run(db, "DROP VIEW plain; SELECT mv_audit('plain')");
  expect(db, "passed,failed,passed,skipped,skipped",
         "SELECT group_concat(status) FROM mv_check_runs");
}

static void change_is_measured_against_the_published_count(void **state) {
  sqlite3 *db = with_orders(state);
  run(db, ADD "('v', 'row_count', NULL, '{\"max_change_percent\": 20}', NULL)");
  run(db, "DELETE FROM t WHERE rowid = 1; SELECT mv_refresh('v'); DELETE FROM t WHERE rowid = 2");
  expect_error(db, "3 rows", "SELECT mv_refresh('v')");
  expect_error(db, "3 rows", "SELECT mv_refresh('v')");
  run(db, "UPDATE mv_checks SET enabled = 0; DELETE FROM t; SELECT mv_refresh('v');"
          "UPDATE mv_checks SET enabled = 1; INSERT INTO t DEFAULT VALUES; SELECT mv_refresh('v')");
}

static void a_double_quoted_string_is_pointed_out(void **state) {
  sqlite3 *db = with_orders(state);
  run(db, ADD "('v', 'expression', NULL, NULL, '\"status\" <> \"void\"')");
  expect(db, "1|1", "SELECT count(*), value LIKE '%%\"void\" names no column%%' FROM json_each(%Q)",
         select_text(db, "SELECT json_extract(mv_refresh('v'), '$.checks[0].warnings')"));
}

static void bad_timestamps_are_listed_where_they_are(void **state) {
  sqlite3 *db = with_orders(state);
  run(db, ADD
      "('t', 'relationships', 'person', '{\"to\": \"people\", \"to_column\": \"id\","
      " \"to_time_column\": \"seen\", \"to_recent\": \"1d\", \"time_column\": \"at\","
      " \"recent\": \"1d\"}', NULL); INSERT INTO people VALUES (9, 'never'); SELECT mv_audit('t')");
  expect(db, "{\"id\":9,\"seen\":\"never\"}", "SELECT * FROM mv_failing_rows(1)");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(each_type_counts_alike_on_every_kind_of_subject),
      database_test(a_bad_check_is_refused),
      database_test(a_definition_script_can_run_again),
      database_test(health_is_the_worst_result_of_the_enabled_checks),
      database_test(audit_runs_one_check_and_raises_on_request),
      database_test(change_is_measured_against_the_published_count),
      database_test(a_double_quoted_string_is_pointed_out),
      database_test(bad_timestamps_are_listed_where_they_are),
  };
  return cmocka_run_group_tests_name("checks", tests, NULL, NULL);
}
