/* Everyone hears of trouble once, and once of its end; and what nobody has heard is kept. */
#include "support/schedule.h"

#define TO_ALL                                                                                     \
  "SELECT coalesce(group_concat(kind, ' '), '') FROM mv_notifications WHERE audience = 'all'"
#define CHECK_A "INSERT INTO mv_checks(subject, type, query) VALUES ('a', 'expression', 'x < 5')"
#define BAD_ROW "UPDATE t SET x = 9"

static void tick_hourly(sqlite3 *db, int first, int last) {
  for (int hour = first; hour <= last; hour++) {
    set_minute(db, 60 * hour);
    run(db, "SELECT mv_scheduler()");
  }
}

static void refresh_often(sqlite3 *db, const char *view, int times) {
  for (int i = 0; i < times; i++) run(db, "SELECT mv_refresh(%Q, 'raise', 0)", view);
}

static void a_block_is_told_once_and_so_is_its_end(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, CHECK_A "; " BAD_ROW);
  tick_hourly(db, 1, 3);
  run(db, "SELECT mv_audit('a')");
  tick_hourly(db, 4, 6);
  expect(db, "check_failed blocked", TO_ALL);
  run(db, CURE);
  tick_hourly(db, 7, 9);
  expect(db, "check_failed blocked recovered", TO_ALL);
  expect(db, "[\"a\"]", "SELECT subjects FROM mv_notifications WHERE kind = 'recovered'");
  run(db, BAD_ROW);
  tick_hourly(db, 10, 12);
  expect(db, "check_failed blocked recovered check_failed blocked", TO_ALL);
}

static void a_streak_that_changes_its_kind_is_still_one(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, CHECK_A);
  for (int hour = 1; hour < 10; hour += 3) {
    run(db, POISON);
    tick_hourly(db, hour, hour);
    run(db, "DROP TABLE t");
    tick_hourly(db, hour + 1, hour + 1);
    run(db, "CREATE TABLE t AS SELECT 9 AS x");
    tick_hourly(db, hour + 2, hour + 2);
  }
  run(db, CURE "; SELECT mv_refresh('a')");
  expect(db, "failing broken check_failed blocked recovered", TO_ALL);
}

static void an_app_that_keeps_refreshing_suspends_a_view_once(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, POISON);
  refresh_often(db, "a", 30);
  expect(db, "suspended", TO_ALL);
  run(db, CURE);
  refresh_often(db, "a", 3);
  expect(db, "suspended recovered", TO_ALL);
}

static void a_tick_tells_of_a_streak_that_began_by_hand(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, POISON);
  refresh_often(db, "a", 1);
  expect(db, "", TO_ALL);
  tick_hourly(db, 1, 3);
  expect(db, "failing", TO_ALL);
}

static void a_tick_tells_of_a_block_though_an_app_takes_every_slot(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, CHECK_A "; " BAD_ROW);
  for (int hour = 1; hour < 4; hour++) {
    set_minute(db, 60 * hour);
    refresh_often(db, "a", 3);
    expect_tick(db, 60 * hour, "b:skipped c:skipped");
  }
  expect(db, "check_failed blocked", TO_ALL);
}

static void a_streak_that_nobody_heard_of_ends_in_silence(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, POISON "; SELECT mv_refresh('a', 'raise', 0); " CURE);
  tick_hourly(db, 1, 1);
  run(db, "UPDATE mv_settings SET value = 'off' WHERE key = 'notify'; " POISON);
  tick_hourly(db, 2, 2);
  run(db, "UPDATE mv_settings SET value = 'on' WHERE key = 'notify'; " CURE);
  tick_hourly(db, 3, 3);
  expect(db, "", TO_ALL);
}

static void a_source_recovers_with_its_last_failing_check(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t AS SELECT 9 AS x;"
      "INSERT INTO mv_checks(subject, type, query) VALUES ('t', 'expression', 'x < 5'), ('t', 'expression', 'x < 8');"
      "SELECT mv_audit('t'); SELECT mv_audit('t'); UPDATE t SET x = 6; SELECT mv_audit('t')");
  expect(db, "check_failed check_failed", TO_ALL);
  run(db, CURE "; SELECT mv_audit('t'); SELECT mv_audit('t')");
  expect(db, "check_failed check_failed recovered", TO_ALL);
}

static void what_nobody_has_heard_is_pruned_last(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "CREATE TABLE u(x); SELECT mv_create('other', 'SELECT x FROM u'); DROP TABLE u;"
          "SELECT mv_refresh('other', 'raise', 0); " POISON);
  refresh_often(db, "a", 1000);
  expect(db, "broken suspended\n1000", TO_ALL "; SELECT count(*) FROM mv_notifications");
  run(db,
      "UPDATE mv_notifications SET delivered_at = datetime('now') WHERE kind = 'suspended';"
      "UPDATE mv_settings SET value = 2 WHERE key = 'history'; " CURE "; SELECT mv_refresh('a')");
  expect(db, "broken recovered\n2", TO_ALL "; SELECT count(*) FROM mv_notifications");
  run(db, "DROP TABLE t; SELECT mv_refresh('a', 'raise', 0)");
  expect(db, "recovered broken\n2", TO_ALL "; SELECT count(*) FROM mv_notifications");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_block_is_told_once_and_so_is_its_end),
      database_test(a_streak_that_changes_its_kind_is_still_one),
      database_test(an_app_that_keeps_refreshing_suspends_a_view_once),
      database_test(a_tick_tells_of_a_streak_that_began_by_hand),
      database_test(a_tick_tells_of_a_block_though_an_app_takes_every_slot),
      database_test(a_streak_that_nobody_heard_of_ends_in_silence),
      database_test(a_source_recovers_with_its_last_failing_check),
      database_test(what_nobody_has_heard_is_pruned_last),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
