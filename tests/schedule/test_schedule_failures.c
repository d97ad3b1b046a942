/* Failures, recovery and notifications, through SQL. */
#include "mvmod.h"
#include "support/schedule.h"

#define A_FAILS "a:failed b:skipped c:skipped"
#define STANDING "SELECT state, failures FROM mv_views WHERE name = 'a'"
#define OUTBOX "SELECT kind, audience, subjects FROM mv_notifications"
#define CHECK_A "INSERT INTO mv_checks(subject, type, query) VALUES ('a', 'expression', 'x < 5')"

static void suspend(sqlite3 *db, int first_hour) {
  run(db, POISON);
  for (int hour = first_hour; hour < first_hour + 5; hour++) expect_tick(db, 60 * hour, A_FAILS);
  expect(db, "suspended|5", STANDING);
}

static void a_skip_names_its_root_cause_once_a_slot(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, POISON);
  expect_tick(db, 60, A_FAILS);
  expect_tick(db, 61, "");
  expect(db, "1|0",
         "SELECT last_error LIKE '%%\"a\" failed%%', failures FROM mv_views WHERE name = 'c'");
  expect(db, "1", "SELECT * FROM a");
  expect_error(db, "a (failed)*mv_attention", "SELECT mv_scheduler('raise', 1)");
  run(db, CURE "; SELECT mv_refresh('a')");
  expect_tick(db, 62, "b:completed c:completed");
  run(db, POISON "; SELECT mv_refresh('a', 'raise', 0), mv_pause('a')");
  expect_tick(db, 120, "b:completed c:completed");
}

static void a_suspension_ends_in_three_ways(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  suspend(db, 1);
  expect(db, "failing|all|[\"a\"]\nsuspended|all|[\"a\"]", OUTBOX);
  expect_tick(db, 360, "b:skipped c:skipped");
  expect(db, "a|suspended|5h|integer overflow", "SELECT * FROM mv_attention LIMIT 1");
  expect_runs(db, "b:skipped c:skipped", "mv_refresh_all()", "$.runs");
  run(db, "SELECT mv_resume('a')");
  expect(db, "active|0", STANDING);
  expect_tick(db, 361, "");
  suspend(db, 7);
  expect_error(db, "overflow", "SELECT mv_refresh('a')");
  expect(db, "active|1", STANDING);
  run(db, CURE "; SELECT mv_refresh('a')");
  suspend(db, 12);
  run(db, "UPDATE mv_views SET query = 'SELECT x FROM t' WHERE name = 'a'");
  expect(db, "active|0", STANDING);
  expect_tick(db, 17 * 60, ALL_THREE);
}

static int cancel_once(void *countdown) {
  return --*(int *)countdown == 0;
}

static void blocked_and_interrupted_runs_never_count(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, CHECK_A "; " POISON);
  expect_tick(db, 60, A_FAILS);
  run(db, "UPDATE t SET x = 9");
  for (int hour = 2; hour < 9; hour++) expect_tick(db, 60 * hour, "a:blocked b:skipped c:skipped");
  expect(db, "active|1", STANDING);
  expect(db, "blocked|1\ncheck_failed|1\nfailing|1",
         "SELECT kind, count(*) FROM mv_notifications GROUP BY 1");
  run(db, CURE
      "; UPDATE mv_views SET query = 'WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 50000) SELECT min(i) AS x FROM n' WHERE name = 'a'");
  int countdown = 100;
  set_minute(db, 540);
  mvmod_progress_handler(db, 1000, cancel_once, &countdown);
  expect_error(db, "cut short*interrupt", "SELECT mv_scheduler()");
  mvmod_progress_handler(db, 0, NULL, NULL);
  expect(db, "interrupted|1", "SELECT status, failures FROM mv_views WHERE name = 'a'");
  expect_tick(db, 540, ALL_THREE);
}

static void a_broken_view_keeps_its_rows_and_heals(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "DROP TABLE t");
  expect_tick(db, 60, A_FAILS);
  expect_tick(db, 120, "b:skipped c:skipped");
  expect(db, "broken|0\n1", STANDING "; SELECT * FROM a");
  expect_error(db, "is broken", "SELECT mv_resume('a')");
  run(db, "CREATE TABLE t(y)");
  expect_tick(db, 121, "");
  run(db, "ALTER TABLE t ADD x");
  expect_tick(db, 122, ALL_THREE);
  expect(db, "broken|all|[\"a\"]\nrecovered|all|[\"a\"]", OUTBOX);
}

static void an_attached_input_comes_and_goes(void **state) {
  sqlite3 *db = *state;
  set_minute(db, 0);
  run(db,
      "ATTACH '' AS aux; CREATE TABLE aux.t(x); SELECT mv_create('a', 'SELECT * FROM aux.t'); DETACH aux");
  expect(db, "aux.t", "SELECT name FROM mv_sources");
  for (int i = 0; i < 6; i++) expect_tick(db, 1440, "a:interrupted");
  expect(db, "a|interrupted", "SELECT name, problem FROM mv_attention");
  run(db, "ATTACH '' AS aux");
  expect_tick(db, 1440, "a:failed");
  expect_tick(db, 2880, "");
  run(db, "CREATE TABLE aux.t(x)");
  expect_tick(db, 2880, "a:completed");
}

static void a_missing_table_can_unmaterialize(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db,
      "CREATE TABLE u(x); SELECT mv_create('early', 'SELECT * FROM u'), mv_create('manual', 'SELECT * FROM u');"
      "DROP TABLE u; SELECT mv_refresh('early', 'raise', 0);"
      "UPDATE mv_settings SET value = 'unmaterialize' WHERE key = 'missing_table'; DROP TABLE a");
  expect_error(db, "now a plain view", "SELECT mv_refresh('manual')");
  expect_error(db, "not built yet", "SELECT mv_refresh('b')");
  expect_tick(db, 60, ALL_THREE);
  run(db, "DROP TABLE t");
  expect_tick(db, 120, "a:failed b:failed c:failed");
  expect(db, "0\n5",
         "SELECT count(*) FROM mv_views; SELECT count(*) FROM sqlite_master WHERE type = 'view'");
}

static void a_cycle_through_a_plain_view_fails(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db,
      "CREATE VIEW p AS SELECT * FROM t; UPDATE mv_views SET query = 'SELECT x FROM p' WHERE name = 'a';"
      "DROP VIEW p; CREATE VIEW p AS SELECT * FROM c");
  set_minute(db, 60);
  expect(db, "[0,1,2]",
         "SELECT json_extract(mv_scheduler(), '$.completed', '$.failed', '$.skipped')");
  expect(db, "1", "SELECT detail LIKE '%%cycle%%\"p\"%%' FROM mv_attention");
  run(db, "DROP VIEW p; CREATE VIEW p AS SELECT * FROM t");
  expect_tick(db, 120, ALL_THREE);
}

static void attention_has_one_row_a_name(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "SELECT mv_pause('c')");
  set_minute(db, 120);
  expect(db, "", "SELECT * FROM mv_attention");
  set_minute(db, 121);
  run(db,
      "CREATE TABLE gone(x); INSERT INTO mv_checks(subject, type, query) VALUES ('b', 'custom_sql', 'SELECT * FROM gone');"
      "DROP TABLE gone; SELECT mv_audit('b')");
  expect(db, "b|check_errored|61m\na|behind|61m",
         "SELECT name, problem, behind_by FROM mv_attention");
  expect(db, "1\n",
         "SELECT detail LIKE '%%no such table%%' FROM mv_attention LIMIT 1; SELECT '';" OUTBOX);
}

static void a_tick_announces_new_failures_together(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "SELECT mv_create('z', 'SELECT abs(x) FROM t', 'cadence', '1h'); " POISON);
  for (int hour = 1; hour < 3; hour++) expect_tick(db, 60 * hour, A_FAILS " z:failed");
  run(db, "SELECT mv_refresh('z', 'raise', 0), mv_refresh('z', 'raise', 0), mv_rename('z', 'y')");
  expect(db, "failing|all|[\"a\",\"y\"]\nfailing|caller|[\"y\"]\nfailing|caller|[\"y\"]", OUTBOX);
  expect_error(db, "delivered_at", "UPDATE mv_notifications SET delivered_at = 'soon'");
  expect(
      db, "2031-01-01 00:00:00",
      "UPDATE mv_notifications SET delivered_at = '2031-01-01'; SELECT DISTINCT delivered_at FROM mv_notifications");
  run(db,
      "UPDATE mv_settings SET value = 2 WHERE key = 'history'; SELECT mv_refresh('y', 'raise', 0)");
  run(db,
      "UPDATE mv_settings SET value = 'off' WHERE key = 'notify'; SELECT mv_refresh('a', 'raise', 0)");
  expect(db, "4\n5", "SELECT id FROM mv_notifications");
}

static void the_digest_comes_once_a_day(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "UPDATE mv_settings SET value = 'on' WHERE key = 'digest'");
  for (int hour = 0; hour < 120; hour += 3) {
    if (hour == 30) run(db, POISON);
    if (hour == 78) run(db, CURE "; SELECT mv_refresh('a')");
    set_minute(db, 60 * hour);
    run(db, "SELECT mv_scheduler()");
  }
  expect(
      db,
      "2030-01-02 06:00:00|a: integer overflow\n2030-01-03 00:00:00|a: integer overflow\n2030-01-04 00:00:00|a: integer overflow",
      "SELECT created_at, body FROM mv_notifications WHERE kind = 'digest'");
}

typedef struct Inbox {
  int offers;
  int refuses;
} Inbox;

static int receive(void *data, sqlite3_int64 id, const char *kind, const char *audience,
                   const char *subjects, const char *title, const char *body) {
  Inbox *inbox = data;
  assert_true(id > 0 && *kind && *audience && *title && *body);
  assert_string_equal(subjects, "[\"a\"]");
  inbox->offers++;
  return inbox->refuses;
}

static void the_callback_gets_what_is_committed(void **state) {
  sqlite3 *db = *state;
  Inbox inbox = {.refuses = 1};
  assert_int_equal(mvmod_notification_handler(db, receive, &inbox), SQLITE_OK);
  create_chain(db);
  run(db, CHECK_A "; UPDATE t SET x = 9; BEGIN");
  expect_tick(db, 60, "a:blocked b:skipped c:skipped");
  assert_int_equal(inbox.offers, 0);
  run(db, "COMMIT; SELECT mv_scheduler()");
  assert_int_equal(inbox.offers, 1);
  inbox.refuses = 0;
  expect_error(db, "blocked", "SELECT mv_refresh('a')");
  run(db, "SELECT mv_scheduler()");
  assert_int_equal(inbox.offers, 4);
  expect(db, "3|3", "SELECT count(*), count(delivered_at) FROM mv_notifications");
  sqlite3 *plain = open_plain(":memory:");
  assert_int_equal(mvmod_notification_handler(plain, receive, &inbox), SQLITE_ERROR);
  close_database(plain);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_skip_names_its_root_cause_once_a_slot),
      database_test(a_suspension_ends_in_three_ways),
      database_test(blocked_and_interrupted_runs_never_count),
      database_test(a_broken_view_keeps_its_rows_and_heals),
      database_test(an_attached_input_comes_and_goes),
      database_test(a_missing_table_can_unmaterialize),
      database_test(a_cycle_through_a_plain_view_fails),
      database_test(attention_has_one_row_a_name),
      database_test(a_tick_announces_new_failures_together),
      database_test(the_digest_comes_once_a_day),
      database_test(the_callback_gets_what_is_committed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
