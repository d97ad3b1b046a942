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

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_statement_keeps_all_its_rows),
      database_test(one_name_for_two_rows_is_an_error),
      database_test(another_severity_or_filter_is_another_check),
      database_test(a_misspelt_column_in_double_quotes_is_refused),
      database_test(a_word_that_is_plainly_a_value_stays_a_string),
  };
  return cmocka_run_group_tests_name("saving checks", tests, NULL, NULL);
}
