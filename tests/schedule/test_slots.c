/* When a run leaves its view due: it came before its inputs' runs, or met an import half way. */
#include "support/schedule.h"

#define A_FAILS "a:failed b:skipped c:skipped"

static void a_reader_refreshed_before_its_input_stays_due(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  set_minute(db, 60);
  run(db, "UPDATE t SET x = 2; SELECT mv_refresh('b')");
  expect(db, "2030-01-01 01:00:00", "SELECT next_due_at FROM mv_views WHERE name = 'b'");
  expect_tick(db, 61, ALL_THREE);
  expect(db, "2", "SELECT * FROM c");
  expect_tick(db, 62, "");
}

static void the_due_input_may_be_far_away(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db,
      "CREATE VIEW p AS SELECT * FROM c; SELECT mv_create('d', 'SELECT * FROM p', 'cadence', '1h')");
  set_minute(db, 60);
  run(db, "SELECT mv_refresh('b', 'downstream', 1); SELECT mv_create('e', 'SELECT * FROM d')");
  expect_tick(db, 61, ALL_THREE " d:completed e:completed");
}

static void the_order_of_manual_runs_decides(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  set_minute(db, 60);
  run(db, "SELECT mv_refresh('c'); SELECT mv_refresh('b'); SELECT mv_refresh('a')");
  expect_tick(db, 60, "b:completed c:completed");
  set_minute(db, 120);
  run(db,
      "SELECT mv_refresh('b'); SELECT mv_refresh('a'); SELECT mv_refresh('c'); SELECT mv_refresh('b')");
  expect_tick(db, 120, "c:completed");
}

static void a_reader_stays_due_across_short_ticks(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  set_minute(db, 60);
  run(db, "SELECT mv_refresh('b'); SELECT mv_refresh('c')");
  expect_runs(db, "a:completed", "mv_scheduler('budget', 0)", "$.runs");
  expect_runs(db, "b:completed", "mv_scheduler('budget', 0)", "$.runs");
  expect_runs(db, "c:completed", "mv_scheduler('budget', 0)", "$.runs");
}

static void manual_runs_in_order_use_their_slots(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "SELECT mv_refresh('a')");
  expect_tick(db, 1, "");
  set_minute(db, 60);
  run(db, "SELECT mv_refresh_all(); SELECT mv_refresh('b'); SELECT mv_refresh('a')");
  expect_tick(db, 61, "");
  set_minute(db, 120);
  run(db, "SELECT mv_refresh('c', 'upstream', 1)");
  expect_tick(db, 121, "");
  set_minute(db, 180);
  run(db, "SELECT mv_refresh('a'); SELECT mv_refresh('b')");
  expect_tick(db, 181, "c:completed");
}

static void an_input_that_is_not_due_holds_nothing(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "SELECT mv_create('lookup', 'SELECT * FROM t', 'cadence', '6h', 'pinned', 1);"
          "SELECT mv_create('idle', 'SELECT * FROM t'); SELECT mv_pause('idle')");
  expect_tick(db, 60, ALL_THREE);
  set_minute(db, 90);
  run(db, "SELECT mv_create('daily', 'SELECT c.x FROM c, lookup, idle')");
  /* Its own slot stays used when the faster inputs fall due, whatever is run by hand then. */
  set_minute(db, 120);
  run(db, "SELECT mv_refresh('daily')");
  expect_tick(db, 120, ALL_THREE);
  set_minute(db, 180);
  run(db, "SELECT mv_refresh('daily')");
  expect_tick(db, 180, ALL_THREE);
  expect_tick(db, 181, "");
}

static void expect_quiet_tick(sqlite3 *db, int minute) {
  int64_t changes = sqlite3_total_changes64(db);
  expect_tick(db, minute, "");
  assert_int_equal(sqlite3_total_changes64(db), changes);
}

static void a_view_runs_as_soon_as_its_input_is_back(void **state) {
  static const char *const cases[][2] = {
      {"DROP TABLE t", "CREATE TABLE t AS SELECT 2 AS x"},
      {"DROP VIEW p", "CREATE VIEW p AS SELECT x + 1 AS x FROM t"},
      {"ALTER TABLE t RENAME x TO y; DROP VIEW p; CREATE VIEW p AS SELECT y FROM t",
       "DROP VIEW p; CREATE VIEW p AS SELECT 4 AS x"},
      {"DROP VIEW p", "UPDATE mv_views SET query = 'SELECT 5 AS x' WHERE name = 'a'"}};
  sqlite3 *db = *state;
  create_chain(db);
  run(db,
      "CREATE VIEW p AS SELECT x FROM t; UPDATE mv_views SET query = 'SELECT x FROM p' WHERE name = 'a'");
  for (int i = 0; i < 4; i++) {
    int minute = 60 * (i + 1);
    run(db, cases[i][0]);
    expect_tick(db, minute, A_FAILS);
    expect_quiet_tick(db, minute + 1);
    run(db, cases[i][1]);
    expect_tick(db, minute + 2, ALL_THREE);
    assert_int_equal(select_int(db, "SELECT x FROM c"), i + 2);
    expect(db, "", "SELECT * FROM mv_attention");
    expect_quiet_tick(db, minute + 3);
  }
}

static void a_column_may_stay_away_for_long(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "ALTER TABLE t RENAME x TO y");
  for (int hour = 1; hour <= 8; hour++) {
    set_minute(db, 60 * hour);
    run(db, "SELECT mv_scheduler()");
  }
  run(db, "ALTER TABLE t RENAME y TO x");
  expect_tick(db, 481, ALL_THREE);
}

static void a_table_that_is_back_but_empty_is_read_again(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  for (int in_transaction = 0; in_transaction < 2; in_transaction++) {
    int minute = 60 + 60 * in_transaction;
    run(db, "DROP TABLE t");
    expect_tick(db, minute, A_FAILS);
    run(db, "%s CREATE TABLE t(x)", in_transaction ? "BEGIN;" : "");
    expect_tick(db, minute + 1, ALL_THREE);
    expect_quiet_tick(db, minute + 2);
    run(db, "INSERT INTO t VALUES (7); %s", in_transaction ? "COMMIT" : "");
    expect_tick(db, minute + 3, ALL_THREE);
    expect(db, "7", "SELECT * FROM c");
    expect_quiet_tick(db, minute + 4);
  }
}

static void a_tick_does_not_run_ahead_of_the_importers_transaction(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  sqlite3 *importer = open_plain(path);
  run(db, "PRAGMA journal_mode = WAL");
  create_chain(db);
  run(db, "UPDATE mv_settings SET value = 0 WHERE key = 'busy_timeout'");
  run(importer, "DROP TABLE t");
  expect_tick(db, 60, A_FAILS);
  run(importer, "CREATE TABLE t(x); BEGIN; INSERT INTO t VALUES (7)");
  expect_tick(db, 61, "a:interrupted");
  expect(db, "1", "SELECT * FROM c");
  run(importer, "COMMIT");
  expect_tick(db, 62, ALL_THREE);
  expect(db, "7", "SELECT * FROM c");
  close_database(importer);
  close_database(db);
}

static void a_view_blocked_by_an_empty_table_runs_once_it_is_filled(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "INSERT INTO mv_checks(subject, type, options) VALUES ('a', 'row_count', '{\"min\": 1}');"
          "DELETE FROM t");
  expect_tick(db, 60, "a:blocked b:skipped c:skipped");
  run(db, "CREATE TABLE unrelated(y)");
  expect_quiet_tick(db, 61);
  run(db, "INSERT INTO t VALUES (7)");
  expect_tick(db, 62, ALL_THREE);
}

static void a_key_column_that_only_a_star_names_may_come_back(void **state) {
  sqlite3 *db = *state;
  set_minute(db, 0);
  run(db, "CREATE TABLE t(k, x); INSERT INTO t VALUES (1, 1);"
          "SELECT mv_create('v', 'SELECT * FROM t', 'unique_key', 'k', 'cadence', '1h');"
          "ALTER TABLE t RENAME k TO other");
  expect_tick(db, 60, "v:failed");
  expect_quiet_tick(db, 61);
  run(db, "ALTER TABLE t RENAME other TO k");
  expect_tick(db, 62, "v:completed");
}

static void a_reader_refreshed_during_the_outage_runs_again(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "DROP TABLE t");
  expect_tick(db, 60, A_FAILS);
  run(db, "SELECT mv_refresh('b'); CREATE TABLE t AS SELECT 7 AS x");
  expect_tick(db, 61, ALL_THREE);
  expect(db, "7", "SELECT * FROM c");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_reader_refreshed_before_its_input_stays_due),
      database_test(the_due_input_may_be_far_away),
      database_test(the_order_of_manual_runs_decides),
      database_test(a_reader_stays_due_across_short_ticks),
      database_test(manual_runs_in_order_use_their_slots),
      database_test(an_input_that_is_not_due_holds_nothing),
      database_test(a_view_runs_as_soon_as_its_input_is_back),
      database_test(a_column_may_stay_away_for_long),
      database_test(a_table_that_is_back_but_empty_is_read_again),
      cmocka_unit_test(a_tick_does_not_run_ahead_of_the_importers_transaction),
      database_test(a_view_blocked_by_an_empty_table_runs_once_it_is_filled),
      database_test(a_key_column_that_only_a_star_names_may_come_back),
      database_test(a_reader_refreshed_during_the_outage_runs_again),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
