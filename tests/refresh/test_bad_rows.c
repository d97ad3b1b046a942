/* Under the default settings, no bad row gets past the gate. */
#include "support/schedule.h"

#define ADD "INSERT INTO mv_checks(subject, type, column_name, options, query) VALUES "
#define GATE(word) "UPDATE mv_settings SET value = '" word "' WHERE key = 'gate';"

static const char *const mode_options[] = {
    "'mode', 'full'", "'mode', 'tracked'",
    "'mode', 'incremental', 'incremental_column', 'id', 'unique_key', 'id'"};
enum { MODES = 3 };

static void a_check_that_cannot_run_blocks(void **state) {
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(doc); SELECT mv_create('v', 'SELECT * FROM t');" ADD
          "('v', 'expression', NULL, NULL, 'json_extract(doc, ''$.qty'') > 0');"
          "INSERT INTO t VALUES ('{\"qty\": -5}')");
  expect_error(db, "1 failing row", "SELECT mv_refresh('v')");
  expect_error(db, "could not run: malformed JSON",
               "INSERT INTO t VALUES ('{'); SELECT mv_refresh('v')");
  expect(db, "0", "SELECT count(*) FROM v");
  run(db, GATE("on") "SELECT mv_refresh('v'); UPDATE mv_settings SET value = NULL");
  expect(db, "2|strict",
         "SELECT count(*), (SELECT value FROM mv_settings WHERE key = 'gate') FROM v");
}

static void force_publishes_once_and_is_recorded(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(a); SELECT mv_create('v', 'SELECT * FROM t'), mv_create('w', 'SELECT * FROM v');" ADD
      "('v', 'not_null', 'a', NULL, NULL), ('w', 'custom_sql', NULL, NULL, 'SELECT * FROM w WHERE a IS NULL');"
      "INSERT INTO t VALUES (NULL)");
  expect_error(db, "'w' was not published", "SELECT mv_refresh('v', 'force', 1, 'downstream', 1)");
  expect(db, "completed|1",
         "SELECT status, warnings GLOB '*forced*v_a_not_null*' FROM mv_runs WHERE id = 3");
  expect(db, "1|failing", "SELECT row_count, health FROM mv_views WHERE name = 'v'");
  expect_error(db, "blocked", "SELECT mv_refresh('v')");
  run(db, "SELECT mv_refresh('w', 'force', 1)");
  expect(db, "1",
         "SELECT warnings GLOB '*forced*w_custom_sql*' FROM mv_runs ORDER BY id DESC LIMIT 1");
  expect_view_equals(db, "w", "SELECT * FROM t");
}

static void warnings_are_kept_with_the_run(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(a); SELECT mv_create('v', 'SELECT a, random() AS r FROM t', 'mode', 'tracked');"
      "UPDATE mv_views SET query = 'SELECT a FROM t WHERE a = \"x\"'; SELECT mv_refresh('v');"
      "SELECT mv_refresh('v')");
  expect(db, "1|0\n0|1\nNULL|NULL",
         "SELECT warnings GLOB '*random()*', warnings GLOB '*names no column*' FROM mv_runs");
}

static sqlite3 *with_staging(void **state) {
  run(*state,
      "SELECT mv_clock('2030-01-01'); CREATE TABLE raw(id, amount); INSERT INTO raw VALUES (1, 10);"
      "CREATE VIEW staged AS SELECT * FROM raw; CREATE VIEW paid AS SELECT * FROM staged;"
      "SELECT mv_create('revenue', 'SELECT sum(amount) AS total FROM paid');"
      "SELECT mv_create('sales', 'SELECT count(*) AS n FROM staged', 'mode', 'tracked')");
  return *state;
}

#define LOAD_TWICE "INSERT INTO raw SELECT * FROM raw;"

static void an_inputs_check_holds_back_its_readers(void **state) {
  sqlite3 *db = with_staging(state);
  run(db, ADD "('staged', 'unique', 'id', NULL, NULL);" LOAD_TWICE);
  expect_error(db, "'revenue' was not published: blocked by staged_id_unique",
               "SELECT mv_refresh_all()");
  expect_error(db, "blocked by staged_id_unique", "SELECT mv_create('x', 'SELECT * FROM paid')");
  expect_tick(db, 1440, "revenue:blocked sales:blocked");
  expect(db, "10|1", "SELECT total, n FROM revenue, sales");
  run(db, "UPDATE mv_checks SET severity = 'warning'; SELECT mv_refresh('revenue');"
          "UPDATE mv_checks SET severity = 'error', options = '{\"gate\": false}';"
          "SELECT mv_refresh('sales')");
  expect(db, "20|2", "SELECT total, n FROM revenue, sales");
}

static void under_the_gate_on_only_a_gate_holds_back_but_through_plain_views(void **state) {
  sqlite3 *db = with_staging(state);
  run(db,
      GATE("on") ADD "('raw', 'unique', 'id', NULL, NULL);" LOAD_TWICE "SELECT mv_refresh_all()");
  run(db, "UPDATE mv_checks SET options = '{\"gate\": true}'");
  expect_error(db, "blocked by raw_id_unique", "SELECT mv_refresh('revenue')");
}

static void count_call(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc, (void)argv;
  ++*(int *)sqlite3_user_data(call);
  sqlite3_result_int(call, 0);
}

static void a_batch_runs_an_inputs_check_once(void **state) {
  sqlite3 *db = with_staging(state);
  static int calls;
  sqlite3_create_function(db, "counted", 0, SQLITE_UTF8, &calls, count_call, NULL, NULL);
  run(db,
      ADD "('raw', 'custom_sql', NULL, NULL, 'SELECT 1 FROM raw WHERE counted() OR amount < 0')");
  run(db, "SELECT mv_refresh_all()");
  assert_int_equal(calls, 1);
  expect_tick(db, 1440, "revenue:completed sales:completed");
  assert_int_equal(calls, 2);
  run(db, "UPDATE raw SET amount = -1");
  expect_error(db, "'revenue'*mv_failing_rows(6)*'sales'*mv_failing_rows(6)",
               "SELECT mv_refresh_all()");
  expect(db, "3", "SELECT count(*) FROM mv_check_runs WHERE run_id NOT NULL");
}

static void load_twice(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc, (void)argv;
  sqlite3 **other = sqlite3_user_data(call);
  if (*other) run(*other, LOAD_TWICE);
  *other = NULL;
  sqlite3_result_int(call, 1);
}

static void a_batch_checks_an_input_again_once_it_has_changed(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  sqlite3 *other = open_plain(path);
  sqlite3 *writer = NULL;
  sqlite3_create_function(db, "meanwhile", 0, SQLITE_UTF8, (void *)&writer, load_twice, NULL, NULL);
  run(db,
      "PRAGMA journal_mode = wal; CREATE TABLE raw(id); INSERT INTO raw VALUES (1);"
      "SELECT mv_create('a', 'SELECT id, meanwhile() FROM raw'), mv_create('b', 'SELECT id FROM raw');" ADD
      "('raw', 'unique', 'id', NULL, NULL)");
  writer = other;
  expect_runs(db, "a:completed b:blocked", "mv_refresh_all('raise', 0)", "$.runs");
  run(db,
      "UPDATE raw SET id = rowid; CREATE TRIGGER back AFTER INSERT ON a BEGIN UPDATE raw SET id = 7; END");
  expect_runs(db, "a:completed b:blocked", "mv_refresh_all('raise', 0)", "$.runs");
  close_database(other);
  close_database(db);
}

static void a_reader_comes_after_the_views_that_its_inputs_checks_read(void **state) {
  sqlite3 *db = with_staging(state);
  run(db,
      "CREATE TABLE ids(id); INSERT INTO ids VALUES (1); SELECT mv_create('known', 'SELECT * FROM ids');" ADD
      "('raw', 'relationships', 'id', '{\"to\": \"known\", \"to_column\": \"id\"}', NULL);"
      "INSERT INTO ids VALUES (2); INSERT INTO raw VALUES (2, 5); SELECT mv_refresh_all()");
  expect(db, "15", "SELECT total FROM revenue");
}

static void checks_see_what_triggers_make_of_the_rows(void **state) {
  static const char *const spoilers[][2] = {
      {"('v', 'not_null', 'a', NULL, NULL)", "UPDATE v SET a = NULL WHERE id = new.id"},
      {"('v', 'unique', 'a', NULL, NULL)", "UPDATE v SET a = 1"},
      {"('v', 'expression', NULL, NULL, 'a < 9')", "INSERT INTO relay VALUES (1)"},
      {"('v', 'relationships', 'a', '{\"to\": \"u\", \"to_column\": \"a\"}', NULL)",
       "DELETE FROM u"}};
  (void)state;
  for (int i = 0; i < 4 * MODES; i++) {
    sqlite3 *db = open_database(":memory:");
    run(db,
        "CREATE TABLE t(id INTEGER PRIMARY KEY, a); CREATE TABLE u(a); CREATE TABLE relay(a);"
        "INSERT INTO t VALUES (1, 1); INSERT INTO u VALUES (1), (2);"
        "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan';"
        "SELECT mv_create('v', 'SELECT * FROM t', %s);" ADD "%s;"
        "CREATE TRIGGER relayed AFTER INSERT ON relay BEGIN UPDATE v SET a = 9; END;"
        "CREATE TRIGGER spoil AFTER INSERT ON v BEGIN %s; END;"
        "SELECT mv_refresh('v'); INSERT INTO t VALUES (2, 2)",
        mode_options[i % MODES], spoilers[i / MODES][0], spoilers[i / MODES][1]);
    expect(db, "blocked", "SELECT json_extract(mv_refresh('v', 'dry_run', 1), '$.status')");
    expect_error(db, "was not published", "SELECT mv_refresh('v')");
    expect(db, "1|1|2", "SELECT *, (SELECT count(*) FROM u) FROM v");
    close_database(db);
  }
}

static void a_time_far_ahead_is_no_sign_of_life(void **state) {
  (void)state;
  for (int i = 0; i < MODES; i++) {
    sqlite3 *db = open_database(":memory:");
    run(db,
        "SELECT mv_clock('2030-01-01 01:00'); CREATE TABLE t(id INTEGER PRIMARY KEY, at);"
        "INSERT INTO t VALUES (1, '2030-01-01'), (2, '2099-01-01');"
        "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan';"
        "SELECT mv_create('v', 'SELECT * FROM t', %s);" ADD
        "('v', 'freshness', 'at', '{\"max_age\": \"1d\"}', NULL)",
        mode_options[i]);
    expect(db, "3600", "SELECT json_extract(mv_refresh('v'), '$.checks[0].observed')");
    run(db, "SELECT mv_clock('2030-06-01')");
    expect(db, "failing", "SELECT json_extract(mv_audit('v'), '$.health')");
    expect_error(db, "blocked", "SELECT mv_refresh('v')");
    expect(db, "2030-01-01 00:00:00",
           "SELECT json_extract(row, '$.newest') FROM mv_failing_rows(3)");
    run(db, "SELECT mv_clock('2098-12-31 01:00')");
    expect(db, "-82800", "SELECT json_extract(mv_refresh('v'), '$.checks[0].observed')");
    expect_error(db, "blocked", "SELECT mv_clock('2031-01-01'); SELECT mv_refresh('v')");
    close_database(db);
  }
}

static void a_blank_cell_is_null_to_a_range(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(n TEXT, m REAL, at TEXT); INSERT INTO t VALUES ('', ' ', ''), ('5', 5, '2024-02-01');"
      "SELECT mv_create('v', 'SELECT * FROM t');" ADD
      "('v', 'range', 'n', '{\"min\": 1, \"max\": 9}', NULL), ('t', 'range', 'm', '{\"min\": 1}', NULL),"
      "('v', 'range', 'at', '{\"min\": \"2024-01-01\"}', NULL)");
  run(db, "SELECT mv_refresh('v'), mv_audit('v', 'raise', 1)");
  expect_error(db, "v_n_range (2 failing",
               "INSERT INTO t(n) VALUES ('n/a'), (x''); SELECT mv_refresh('v')");
}

static void a_definition_that_was_not_published_runs_again(void **state) {
  const char *again =
      "SELECT json_extract(mv_create('v', 'SELECT nullif(a, 1) AS a FROM t', 'replace', 1), '$.status')";
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(a); INSERT INTO t VALUES (1); SELECT mv_create('v', 'SELECT a FROM t');" ADD
      "('v', 'not_null', 'a', NULL, NULL)");
  expect_error(db, "blocked", again);
  expect_error(db, "blocked", again);
  expect(db, "completed", "UPDATE t SET a = 2; %s", again);
  expect(db, "NULL", again);
  expect(db, "completed", "UPDATE mv_views SET mode = 'tracked'; %s", again);
  run(db,
      "SELECT mv_create('w', 'SELECT a FROM t', 'build', 0), mv_create('w', 'SELECT a FROM t', 'replace', 1)");
  expect(db, "2", "SELECT a FROM w");
}

static void white_space_is_blank_to_not_null(void **state) {
  run(*state,
      "CREATE TABLE t(n INT); SELECT mv_create('v', 'SELECT * FROM t');" ADD
      "('v', 'not_null', 'n', '{\"blank\": true}', NULL);"
      "INSERT INTO t VALUES (' '), (char(13)), (char(9, 32)), (''), (NULL), (0), (' a'), (x'20')");
  expect_error(*state, "(5 failing rows", "SELECT mv_refresh('v')");
}

static int hide_salary(void *unused, int action, const char *table, const char *column,
                       const char *database, const char *view) {
  (void)unused, (void)table, (void)database, (void)view;
  return action == SQLITE_READ && sqlite3_stricmp(column, "salary") == 0 ? SQLITE_IGNORE
                                                                         : SQLITE_OK;
}

static void a_column_hidden_from_a_check_interrupts(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(id, salary); SELECT mv_create('v', 'SELECT id FROM t'); INSERT INTO t VALUES (1, -1);" ADD
      "('t', 'not_null', 'id', NULL, NULL), ('t', 'row_count', NULL, '{\"min\": 1}', NULL),"
      "('t', 'custom_sql', NULL, NULL, 'SELECT * FROM t WHERE id < 0')");
  sqlite3_set_authorizer(db, hide_salary, NULL);
  run(db, "SELECT mv_refresh('v'), mv_audit('t', 'raise', 1);" ADD
          "('t', 'range', 'salary', '{\"min\": 0}', NULL)");
  expect_error(db, "hides the column t.salary", "SELECT mv_refresh('v')");
  expect(db, "interrupted", "SELECT status FROM mv_runs ORDER BY id DESC LIMIT 1");
  expect_error(db, "hides the column t.salary", "SELECT mv_audit('t')");
  sqlite3_set_authorizer(db, NULL, NULL);
  expect_error(db, "blocked by t_salary_range", "SELECT mv_refresh('v')");
}

static void a_subquerys_lost_column_is_not_taken_from_the_outer_query(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE c(id); CREATE TABLE t(id, n); INSERT INTO c VALUES (1);"
      "SELECT mv_create('v', 'SELECT * FROM t'), mv_create('w', 'SELECT * FROM t WHERE id IN (SELECT id FROM c)'),"
      " mv_create('correlated', 'SELECT (SELECT count(*) FROM c WHERE n > 0) AS k FROM t');" ADD
      "('v', 'custom_sql', NULL, NULL, 'SELECT * FROM {subject} WHERE id NOT IN (SELECT id FROM c)'),"
      "('v', 'expression', NULL, NULL, 'id IN (SELECT id FROM c)'),"
      "('v', 'relationships', 'id', '{\"to\": \"c\", \"to_column\": \"id\"}', NULL);"
      "INSERT INTO t VALUES (2, 2); ALTER TABLE c RENAME id TO cid; SELECT mv_refresh('correlated')");
  expect_error(db, "blocked", "SELECT mv_refresh('v')");
  expect(db, "3", "SELECT count(*) FROM mv_check_runs WHERE error GLOB 'no such column: c.id*'");
  expect_error(db, "no such column: c.id", "SELECT mv_refresh('w')");
  run(db,
      "UPDATE mv_views SET query = 'SELECT * FROM t WHERE id IN (SELECT cid FROM c)' WHERE name = 'w';"
      "SELECT mv_refresh('w'); ALTER TABLE c RENAME cid TO id; UPDATE t SET id = 1; SELECT mv_refresh('v')");
}

static void renaming_a_checked_table_under_a_plain_view_blocks(void **state) {
  sqlite3 *db = with_staging(state);
  run(db, "CREATE TABLE other(id);" ADD
          "('raw', 'unique', 'id', NULL, NULL), ('other', 'unique', 'id', NULL, NULL);"
          "DROP TABLE other; SELECT mv_refresh_all(); ALTER TABLE raw RENAME TO landed");
  expect_error(db, "blocked by raw_id_unique*'raw' is gone", "SELECT mv_refresh('sales')");
  run(db, "SELECT mv_refresh('revenue', 'force', 1)");
  expect_error(db, "blocked by raw_id_unique", "SELECT mv_refresh('revenue')");
  run(db, "SELECT mv_create('sales', 'SELECT count(*) AS n FROM landed', 'replace', 1);"
          "DELETE FROM mv_checks WHERE subject = 'raw'; SELECT mv_refresh_all()");
}

static void a_table_that_a_plain_view_stopped_reading_can_be_dropped(void **state) {
  run(*state,
      "CREATE TABLE a(id); CREATE TABLE b(id); CREATE VIEW p AS SELECT * FROM a UNION SELECT * FROM b;"
      "SELECT mv_create('v', 'SELECT * FROM p');" ADD "('b', 'unique', 'id', NULL, NULL);"
      "DROP VIEW p; DROP TABLE b; CREATE VIEW p AS SELECT * FROM a; SELECT mv_refresh('v')");
}

static void force_moves_a_sources_baseline_and_an_edit_keeps_it(void **state) {
  sqlite3 *db = with_staging(state);
  run(db, ADD
      "('raw', 'row_count', NULL, '{\"max_change_percent\": 10}', NULL); SELECT mv_refresh('sales');" LOAD_TWICE);
  expect_error(db, "2 rows, after 1; the most allowed is 1", "SELECT mv_refresh('sales')");
  run(db, "SELECT mv_refresh('sales', 'force', 1, 'dry_run', 1)");
  expect_error(db, "blocked", "SELECT mv_refresh('sales')");
  run(db, "SELECT mv_refresh('sales', 'force', 1); SELECT mv_refresh('sales');"
          "DELETE FROM raw; UPDATE mv_checks SET options = '{\"max_change_percent\": 5}'");
  expect_error(db, "0 rows, after 2; the least allowed is 2", "SELECT mv_refresh('sales')");
  run(db,
      "UPDATE mv_checks SET options = json_set(options, '$.where', 'id > 5'); SELECT mv_refresh('sales')");
}

static void a_check_that_waits_for_a_view_downstream_says_how_to_go_on(void **state) {
  run(*state,
      "CREATE TABLE t(a); INSERT INTO t VALUES (5);"
      "SELECT mv_create('v', 'SELECT * FROM t'), mv_create('w', 'SELECT sum(a) AS s FROM v');" ADD
      "('t', 'custom_sql', NULL, NULL, 'SELECT 1 WHERE (SELECT sum(a) FROM t) <> (SELECT s FROM w)'); UPDATE t SET a = 7");
  expect_error(*state, "reads 'w'*{\"gate\": false}", "SELECT mv_refresh_all()");
}

static void recent_reads_a_day_written_as_one_number(void **state) {
  run(*state,
      "SELECT mv_clock('2030-01-10'); CREATE TABLE t(day INT, a); SELECT mv_create('v', 'SELECT * FROM t');" ADD
      "('v', 'not_null', 'a', '{\"time_column\": \"day\", \"recent\": \"7d\"}', NULL);"
      "INSERT INTO t(day) VALUES (20300110), (20291201), (20309999)");
  expect_error(*state, "(1 failing row", "SELECT mv_refresh('v')");
  expect(*state, "20300110", "SELECT json_extract(row, '$.day') FROM mv_failing_rows(1)");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_check_that_cannot_run_blocks),
      database_test(force_publishes_once_and_is_recorded),
      database_test(warnings_are_kept_with_the_run),
      database_test(an_inputs_check_holds_back_its_readers),
      database_test(under_the_gate_on_only_a_gate_holds_back_but_through_plain_views),
      database_test(a_batch_runs_an_inputs_check_once),
      database_test(a_batch_checks_an_input_again_once_it_has_changed),
      database_test(a_reader_comes_after_the_views_that_its_inputs_checks_read),
      database_test(checks_see_what_triggers_make_of_the_rows),
      database_test(a_time_far_ahead_is_no_sign_of_life),
      database_test(a_blank_cell_is_null_to_a_range),
      database_test(a_definition_that_was_not_published_runs_again),
      database_test(white_space_is_blank_to_not_null),
      database_test(a_column_hidden_from_a_check_interrupts),
      database_test(a_subquerys_lost_column_is_not_taken_from_the_outer_query),
      database_test(renaming_a_checked_table_under_a_plain_view_blocks),
      database_test(a_table_that_a_plain_view_stopped_reading_can_be_dropped),
      database_test(force_moves_a_sources_baseline_and_an_edit_keeps_it),
      database_test(a_check_that_waits_for_a_view_downstream_says_how_to_go_on),
      database_test(recent_reads_a_day_written_as_one_number),
  };
  return cmocka_run_group_tests_name("bad rows", tests, NULL, NULL);
}
