/* What blocks a publish, what a run records, dry runs and time-outs. */
#include "mvmod.h"
#include "support/database.h"

#define ADD "INSERT INTO mv_checks(subject, type, column_name, options, query) VALUES "
#define REFRESH "SELECT mv_refresh('v')"
#define STATUS "SELECT json_extract(mv_refresh('v', 'raise', 0), '$.status')"
#define ENDLESS                                                                                    \
  "WITH RECURSIVE s(i) AS (SELECT a FROM %s WHERE a < 0 UNION ALL SELECT i FROM s) SELECT i FROM s WHERE i > 0"

/* The view is published, and its source has since got a bad row. */
static sqlite3 *with_bad_row(void **state) {
  run(*state, "CREATE TABLE t(a INT); INSERT INTO t VALUES (1), (2);"
              "SELECT mv_create('v', 'SELECT a FROM t'); INSERT INTO t VALUES (-1)");
  return *state;
}

static void set_gate(sqlite3 *db, const char *gate) {
  run(db, "UPDATE mv_settings SET value = %Q WHERE key = 'gate'", gate);
}

static void a_block_keeps_the_old_rows_and_says_why(void **state) {
  sqlite3 *db = with_bad_row(state);
  run(db, ADD "('v', 'range', 'a', '{\"min\": 0}', NULL), ('v', 'unique', 'a', NULL, NULL),"
              " ('v', 'custom_sql', NULL, NULL, 'SELECT * FROM v WHERE a < 2')");
  expect_error(db, "'v'*v_a_range (1 failing row*mv_failing_rows(1))*v_custom_sql (2 failing rows",
               REFRESH);
  expect(db, "1\n2", "SELECT * FROM v");
  expect(db, "blocked|[\"v_a_range\",\"v_custom_sql\"]",
         "SELECT status, blocking_checks FROM mv_runs WHERE id = 2");
  expect(db, "failed\npassed\nfailed", "SELECT status FROM mv_check_runs WHERE run_id = 2");
  expect(db, "{\"a\":-1}", "SELECT row FROM mv_failing_rows(1)");
  run(db, "SELECT mv_audit('v', 'check', 'v_a_range'); DELETE FROM mv_checks WHERE id = 3");
  expect(db, "failing|active|0", "SELECT health, state, failures FROM mv_views");
  run(db, "UPDATE t SET a = 3 WHERE a < 0;" REFRESH);
  expect(db, "healthy|3", "SELECT health, row_count FROM mv_views");
}

static void checks_see_the_new_rows_under_any_name(void **state) {
  static const char *const names[] = {"{subject}", "main.v", "over", "main.over",
                                      "(WITH v AS (SELECT * FROM main.v) SELECT * FROM v)"};
  sqlite3 *db = with_bad_row(state);
  run(db, "CREATE VIEW over AS SELECT main.v.a FROM main.v");
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    run(db,
        "DELETE FROM mv_checks;" ADD
        "('v', 'custom_sql', NULL, NULL, 'SELECT a FROM %s WHERE a < 0')",
        names[i]);
    expect(db, "blocked", STATUS);
    expect(db, "-1", "%s",
           select_text(db, "SELECT diagnostic_sql FROM mv_check_runs ORDER BY id DESC LIMIT 1"));
  }
}

static void a_block_undoes_what_triggers_did(void **state) {
  sqlite3 *db = with_bad_row(state);
  run(db,
      "CREATE TABLE log(a); CREATE TRIGGER i AFTER INSERT ON v BEGIN INSERT INTO log VALUES (1); END;" ADD
      "('v', 'custom_sql', NULL, NULL, 'SELECT * FROM v WHERE a < 0')");
  expect(db, "blocked\n0", STATUS "; SELECT count(*) FROM log");
}

static void a_blocked_first_run_makes_no_table(void **state) {
  sqlite3 *db = with_bad_row(state);
  run(db, "SELECT mv_create('w', 'SELECT a FROM t', 'build', 0);" ADD
          "('w', 'custom_sql', NULL, NULL, 'SELECT * FROM w WHERE a < 0')");
  expect_error(db, "blocked", "SELECT mv_refresh('w')");
  expect_error(db, "no such table", "SELECT * FROM w");
  expect(db, "{\"a\":-1}", "SELECT row FROM mv_failing_rows(1)");
}

static void a_blocked_diagnostic_compares_as_the_table_would(void **state) {
  sqlite3 *db = with_bad_row(state);
  run(db, "CREATE TABLE parent(k TEXT); INSERT INTO parent VALUES (1);"
          "UPDATE mv_views SET query = 'SELECT a + 0 AS a FROM t';" ADD
          "('v', 'relationships', 'a', '{\"to\": \"parent\", \"to_column\": \"k\"}', NULL)");
  expect_error(db, "3 failing rows", REFRESH);
  expect(db, "3", "SELECT count(*) FROM mv_failing_rows(1)");
}

static void a_repeated_key_that_a_check_finds_is_a_block(void **state) {
  sqlite3 *db = with_bad_row(state);
  run(db, "UPDATE mv_views SET unique_key = 'a';" REFRESH "; UPDATE t SET a = abs(a);" ADD
          "('v', 'unique', 'a', NULL, NULL)");
  expect(db, "blocked", STATUS);
  run(db, ADD "('v', 'custom_sql', NULL, NULL, 'SELECT * FROM v WHERE 0')");
  expect(db, "blocked\nfailed\nerrored", STATUS "; SELECT status FROM mv_checks");
  expect(db, "{\"a\":1,\"occurrences\":2}", "SELECT * FROM mv_failing_rows(1)");
}

static void warnings_and_errored_checks_publish_unless_strict(void **state) {
  sqlite3 *db = with_bad_row(state);
  run(db, ADD
      "('v', 'range', 'a', '{\"min\": 0}', NULL), ('v', 'expression', NULL, NULL, 'json(a || ''x'')');"
      "UPDATE mv_checks SET severity = 'warning' WHERE id = 1");
  set_gate(db, "strict");
  expect_error(db, "v_expression (could not run: malformed JSON", REFRESH);
  set_gate(db, "on");
  expect(db, "completed\nfailed\nerrored", STATUS "; SELECT status FROM mv_checks");
  set_gate(db, "strict");
  expect(db, "completed", "UPDATE mv_checks SET severity = 'warning';" STATUS);
}

static void gate_off_publishes_and_still_checks(void **state) {
  sqlite3 *db = with_bad_row(state);
  run(db, ADD
      "('v', 'range', 'a', '{\"min\": 0}', NULL), ('v', 'custom_sql', NULL, NULL, 'SELECT * FROM v WHERE a < 0')");
  set_gate(db, "off");
  expect(db, "completed\n3|failing", STATUS "; SELECT row_count, health FROM mv_views");
  expect(db, "2|failed|1\n2|failed|1", "SELECT run_id, status, failures FROM mv_check_runs");
}

static void a_dry_run_reports_and_keeps_nothing(void **state) {
  static const char dry_run[] = "SELECT json_extract(mv_refresh('v', 'dry_run', 1), '$.status',"
                                " '$.rows_inserted', '$.checks[0].failures')";
  sqlite3 *db = with_bad_row(state);
  expect(db, "[\"completed\",1,null]", dry_run);
  run(db, ADD "('v', 'custom_sql', NULL, NULL, 'SELECT * FROM v WHERE a < 0')");
  expect(db, "[\"blocked\",1,1]", dry_run);
  expect_error(db, "blocked", "SELECT mv_refresh('v', 'dry_run', 1, 'raise', 1)");
  expect(
      db, "2|1|0",
      "SELECT count(*), (SELECT count(*) FROM mv_runs), (SELECT count(*) FROM mv_check_runs) FROM v");
}

static void a_time_out_fails_the_run_and_spares_the_transaction(void **state) {
  sqlite3 *db = with_bad_row(state);
  run(db,
      "BEGIN; INSERT INTO t VALUES (3); UPDATE mv_views SET timeout = '50ms';" ADD
      "('v', 'custom_sql', NULL, NULL, '" ENDLESS "')",
      "v");
  expect_error(db, "'v'*timed out after 0.05s", REFRESH);
  run(db, "DELETE FROM mv_checks; UPDATE mv_views SET query = '" ENDLESS "'", "t");
  expect_error(db, "timed out", REFRESH);
  assert_int_equal(mvmod_progress_handler(db, 0, NULL, NULL), SQLITE_OK);
  expect_error(db, "timed out", "SELECT mv_verify('v')");
  expect(db, "4|2", "COMMIT; SELECT count(*), (SELECT count(*) FROM v) FROM t");
  expect(db, "completed\nfailed\nfailed", "SELECT status FROM mv_runs");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_block_keeps_the_old_rows_and_says_why),
      database_test(checks_see_the_new_rows_under_any_name),
      database_test(a_block_undoes_what_triggers_did),
      database_test(a_blocked_first_run_makes_no_table),
      database_test(a_blocked_diagnostic_compares_as_the_table_would),
      database_test(a_repeated_key_that_a_check_finds_is_a_block),
      database_test(warnings_and_errored_checks_publish_unless_strict),
      database_test(gate_off_publishes_and_still_checks),
      database_test(a_dry_run_reports_and_keeps_nothing),
      database_test(a_time_out_fails_the_run_and_spares_the_transaction),
  };
  return cmocka_run_group_tests_name("gate", tests, NULL, NULL);
}
