/* Saving checks loses none of them, and refuses one that would pass for ever. */
#include "support/database.h"

#define REPLACE                                                                                    \
  "INSERT OR REPLACE INTO mv_checks(subject, type, column_name, options, severity) VALUES "
#define RANGE(options) "('t', 'range', 'amount', '{" options "}', 'error')"
#define CHECKS "SELECT name, options FROM mv_checks"

static sqlite3 *with_table(void **state) {
  run(*state, "CREATE TABLE t(amount, status, \"created at\")");
  return *state;
}

static void a_statement_keeps_all_its_rows(void **state) {
  sqlite3 *db = with_table(state);
  for (int i = 0; i < 2; i++) {
    run(db, REPLACE RANGE("\"min\":0") ", " RANGE("\"max\":100"));
    expect(db, "t_amount_range|{\"min\":0}\nt_amount_range_2|{\"max\":100}", CHECKS);
  }
  run(db, REPLACE RANGE("\"max\":200"));
  expect(db, "t_amount_range|{\"min\":0}\nt_amount_range_2|{\"max\":200}", CHECKS);
  run(db, REPLACE RANGE("\"max\":300") ", " RANGE("\"min\":1") ", " RANGE("\"max\":400"));
  expect(db, "{\"min\":1}\n{\"max\":300}\n{\"max\":400}", "SELECT options FROM mv_checks");
  run(db,
      "DELETE FROM mv_checks; INSERT OR IGNORE INTO mv_checks(subject, type, column_name, options)"
      " SELECT 't', 'range', 'amount', json_object('min', value) FROM json_each('[1, 2]')");
  expect(db, "2", "SELECT count(*) FROM mv_checks");
}

static void one_name_for_two_rows_is_an_error(void **state) {
  sqlite3 *db = with_table(state);
  const char *replace = "INSERT OR REPLACE INTO mv_checks(name, subject, type, column_name) VALUES";
  expect_error(db, "two different checks",
               "%s ('c', 't', 'unique', 'amount'), ('c', 't', 'unique', 'status')", replace);
  expect(db, "", CHECKS);
  run(db, "%s ('c', 't', 'unique', 'amount'); %s ('c', 't', 'unique', 'status')", replace, replace);
  expect(db, "status", "SELECT column_name FROM mv_checks");
  expect_error(db, "two different endpoints",
               "SELECT mv_create('v', 'SELECT 1');"
               "INSERT OR REPLACE INTO mv_endpoints VALUES ('e', 'v', '1h'), ('e', 'v', '2h')");
}

static void another_severity_or_filter_is_another_check(void **state) {
  sqlite3 *db = with_table(state);
  for (int i = 0; i < 2; i++) {
    run(db,
        REPLACE RANGE(
            "\"max\":100") ";" REPLACE "('t', 'range', 'amount', '{\"max\":50}', 'warning');" REPLACE
            RANGE("\"max\":10, \"where\":\"status = 1\"") ";" REPLACE RANGE(
                "\"max\":10, \"time_column\":\"created at\", \"recent\":\"1d\""));
    expect(db, "4|4", "SELECT count(*), max(id) FROM mv_checks");
  }
  run(db, REPLACE "('t', 'range', 'amount', '{\"max\":60}', 'warning')");
  expect(db, "2|{\"max\":60}", "SELECT id, options FROM mv_checks WHERE severity = 'warning'");
}

static void a_misspelt_column_in_double_quotes_is_refused(void **state) {
  static const char *const conditions[] = {"\"amout\" > 0",
                                           "\"amout\" IS NOT NULL",
                                           "amount <= \"amout\"",
                                           "length(\"amout\") > 0",
                                           "\"amout\" <> 'x'",
                                           "\"amout\" <> \"x\"",
                                           "\"amout\" NOT IN ('a', 'b')",
                                           "\"amout\"",
                                           "date(\"amout\") < date('now')",
                                           "coalesce(amount, \"amout\") NOT NULL"};
  sqlite3 *db = with_table(state);
  for (size_t i = 0; i < sizeof conditions / sizeof *conditions; i++) {
    const char *add = "INSERT INTO mv_checks(subject, type, options, query) VALUES";
    const char *error = "no such column: \"amout\"*columns of 't' are: amount";
    expect_error(db, error, "%s ('t', 'expression', NULL, %Q)", add, conditions[i]);
    expect_error(db, error, "%s ('t', 'expression', json_object('where', %Q), '1')", add,
                 conditions[i]);
    expect_error(db, error, "%s ('t', 'custom_sql', NULL, 'SELECT * FROM t WHERE ' || %Q)", add,
                 conditions[i]);
  }
  expect(db, "", CHECKS);
}

static void a_word_that_is_plainly_a_value_stays_a_string(void **state) {
  sqlite3 *db = with_table(state);
  run(db,
      "INSERT INTO t VALUES (1, 'paid', '2024-05-01');"
      "INSERT INTO mv_checks(subject, type, query) VALUES ('t', 'expression', %Q)",
      "status = \"paid\" AND status IN (\"new\", \"paid\") AND status LIKE \"p%\" AND \"created at\" > \"2024-01-01\""
      " AND date(\"created at\", \"start of month\") < date(\"now\") AND CASE status WHEN \"paid\" THEN 1 END");
  expect(db, "healthy", "SELECT json_extract(mv_audit('t'), '$.health')");
}

#define BOUND                                                                                      \
  "INSERT INTO mv_checks(subject, type, column_name, options) VALUES ('t', 'range', %Q, json_object('max', %Q))"
#define CONDITION "INSERT INTO mv_checks(subject, type, query) VALUES ('t', 'expression', %Q)"

static void a_bound_that_would_compare_as_text_by_mistake_is_refused(void **state) {
  static const char *const unread[] = {
      "1,000",      "$5",       "10%",        "1 000",          "€9",
      "",           "now",      "Today",      "date('now')",    "7 days ago",
      "01/01/2020", "2020-1-1", "2020-02-30", "1.1.2020 10:00", "Jan 5, 2020"};
  static const char *const texts[] = {"M",  "17:30",   "2024-Q4", "999-9999",
                                      "9Z", "nowhere", "MAR2020"};
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(n INT, s TEXT, at TIME, x)");
  for (size_t i = 0; i < sizeof unread / sizeof *unread; i++)
    expect_error(db, "max*would be compared as text", BOUND, "s", unread[i]);
  expect_error(db, "'n' holds numbers", BOUND, "n", "5k");
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
    run(db, "DELETE FROM mv_checks;" BOUND, "at", texts[i]);
  run(db, "DELETE FROM mv_checks; INSERT INTO t(x) VALUES (9000), ('1a'), (NULL);" BOUND, "x",
      "5k");
  expect_error(db, "1 failing row", "SELECT mv_audit('t', 'raise', 1)");
}

static void a_saved_bound_that_is_not_read_errors_and_can_be_switched_off(void **state) {
  sqlite3 *db = with_table(state);
  run(db, BOUND "; UPDATE _mv_checks SET options = '{\"max\": \"1,000\"}'", "amount", "1000");
  expect_error(db, "could not run*'1,000'", "SELECT mv_create('v', 'SELECT * FROM t')");
  run(db, "UPDATE mv_checks SET enabled = 0; SELECT mv_create('v', 'SELECT * FROM t')");
}

static void a_misspelt_column_that_is_spelled_like_a_value_is_refused(void **state) {
  static const char *const misspelt[] = {
      "\"Margin%\" >= 0",          "\"Margin (%)\" BETWEEN 0 AND amount",
      "\"% Margin\" IS NOT NULL",  "\"2024\" > 0",
      "\"2024-01\" NOTNULL",       "coalesce(\"# sold\", 0) >= 0 AND amount > 0",
      "\"Margin%\" <= amount",     "\"1st\" + amount > 0",
      "\"1st day\" < date('now')", "(SELECT min(\"2024\") FROM t) > 0",
      "\"2024\" NOT IN (1, 2)"};
  static const char *const values[] = {"amount > \"0\"",
                                       "amount * \"100\" > 0",
                                       "status LIKE \"%\" || status || \"%\"",
                                       "strftime(\"%w\", \"now\") <> \"0\"",
                                       "date(\"now\", \"-1 day\") > \"2024-01-01\"",
                                       "status <> \"100%\"",
                                       "(SELECT count(*) > \"1\" FROM t)",
                                       "amount > (SELECT julianday(\"2024-01-01\"))"};
  sqlite3 *db = with_table(state);
  for (size_t i = 0; i < sizeof misspelt / sizeof *misspelt; i++)
    expect_error(db, "no such column", CONDITION, misspelt[i]);
  for (size_t i = 0; i < sizeof values / sizeof *values; i++) run(db, CONDITION, values[i]);
}

static void an_edit_does_not_turn_a_lost_column_into_a_string(void **state) {
  sqlite3 *db = with_table(state);
  const char *lost = "no such column: \"amount\"";
  run(db,
      CONDITION ";" REPLACE "('t', 'not_null', 'status', json_object('where', %Q), 'error');"
                "ALTER TABLE t RENAME amount TO amt",
      "\"amount\" <> status", "\"amount\" = status");
  expect_error(db, lost, "UPDATE mv_checks SET options = '{\"tolerance\": 0}' WHERE id = 1");
  expect_error(db, lost,
               "UPDATE mv_checks SET options = json_set(options, '$.tolerance', 0) WHERE id = 2");
  expect_error(db, lost, CONDITION, "\"amount\" <> status");
  expect_error(db, lost, REPLACE "('t', 'not_null', 'status', json_object('where', %Q), 'error')",
               "\"amount\" = status");
  run(db, "UPDATE mv_checks SET query = '\"amt\" <> status' WHERE id = 1");
}

static void a_subject_outside_main_is_refused_as_such(void **state) {
  run(*state, "ATTACH ':memory:' AS aux; CREATE TABLE aux.o(a)");
  expect_error(*state, "'aux.o' is not in main",
               "INSERT INTO mv_checks(subject, type, column_name) VALUES ('aux.o', 'unique', 'a')");
}

#define ADD_CHECK "INSERT INTO mv_checks(name, subject, type, column_name, options, query) VALUES "

static sqlite3 *with_keyed_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b INT); INSERT INTO t VALUES (1, 1), (2, 1);"
              "SELECT mv_create('v', 'SELECT * FROM t', 'unique_key', '\"a\"')");
  return *state;
}

static void only_a_replace_or_an_update_switches_a_check_on_again(void **state) {
  static const char check[] =
      "INTO mv_checks(subject, type, column_name) VALUES ('v', 'unique', 'a')";
  sqlite3 *db = with_keyed_view(state);
  run(db, "INSERT %s; UPDATE mv_checks SET enabled = 0; INSERT %s", check, check);
  expect(db, "1|0", "SELECT id, enabled FROM mv_checks");
  run(db, "REPLACE %s; REPLACE %s", check, check);
  expect(db, "1|1", "SELECT id, enabled FROM mv_checks");
  run(db,
      "UPDATE mv_checks SET name = NULL, subject = 'V', column_name = 'b', options = '{\"where\": null}'");
  expect(db, "1|v_b_unique", "SELECT id, name FROM mv_checks");
}

static void checks_that_differ_in_a_filter_or_a_condition_are_two(void **state) {
  sqlite3 *db = with_keyed_view(state);
  run(db, ADD_CHECK "(NULL, 'v', 'expression', NULL, '{\"where\": \"b = 1\"}', 'a > 0'),"
                    "(NULL, 'v', 'expression', NULL, '{\"where\": \"b = 2\"}', 'a > 0')");
  expect(db, "v_expression\nv_expression_2", "SELECT name FROM mv_checks ORDER BY 1");
  expect_error(db, "a different check",
               ADD_CHECK
               "('v_expression', 'v', 'expression', NULL, '{\"where\": \"b = 1\"}', 'a')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_statement_keeps_all_its_rows),
      database_test(one_name_for_two_rows_is_an_error),
      database_test(another_severity_or_filter_is_another_check),
      database_test(a_misspelt_column_in_double_quotes_is_refused),
      database_test(a_word_that_is_plainly_a_value_stays_a_string),
      database_test(a_bound_that_would_compare_as_text_by_mistake_is_refused),
      database_test(a_saved_bound_that_is_not_read_errors_and_can_be_switched_off),
      database_test(a_misspelt_column_that_is_spelled_like_a_value_is_refused),
      database_test(an_edit_does_not_turn_a_lost_column_into_a_string),
      database_test(a_subject_outside_main_is_refused_as_such),
      database_test(only_a_replace_or_an_update_switches_a_check_on_again),
      database_test(checks_that_differ_in_a_filter_or_a_condition_are_two),
  };
  return cmocka_run_group_tests_name("saving checks", tests, NULL, NULL);
}
