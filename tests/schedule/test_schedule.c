/* Cadences, bounds, slots and order, through SQL. */
#include "support/schedule.h"

static void a_reader_speeds_up_its_input(void **state) {
  sqlite3 *db = *state;
  const char *cadences =
      "SELECT cadence, effective_cadence, cadence_reason FROM mv_views WHERE name = 'orders_clean'";
  set_minute(db, 0);
  run(db, "CREATE TABLE orders(x); SELECT mv_create('orders_clean', 'SELECT * FROM orders');"
          "SELECT mv_create('revenue_by_hour', 'SELECT * FROM orders_clean', 'cadence', '1h')");
  expect(db, "1d|1h|view \"revenue_by_hour\" requires 1h; its own cadence is 1d", cadences);
  expect_tick(db, 60, "orders_clean:completed revenue_by_hour:completed");
  expect_error(db, "revenue_by_hour*needs 1h",
               "UPDATE mv_views SET cadence = '1d' WHERE name = 'orders_clean'");
  run(db, "UPDATE mv_views SET description = d FROM (SELECT 'x' AS d);"
          "SELECT mv_create('orders_clean', 'SELECT * FROM orders', 'cadence', '1d', 'replace', 1);"
          "SELECT mv_drop('revenue_by_hour')");
  expect(db, "1d|1d|its own cadence is 1d", cadences);
  expect_tick(db, 120, "");
}

static void a_source_sets_a_floor(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE slow(x); CREATE TABLE live(x); CREATE VIEW p AS SELECT x FROM slow, json_each('[1]');"
      "SELECT mv_create('v', 'SELECT * FROM p'); UPDATE mv_sources SET cadence = '6 hours' WHERE name = 'SLOW'");
  expect(db, "p|NULL|1d\nslow|6h|1d", "SELECT * FROM mv_sources ORDER BY 1");
  expect_error(db, "\"slow\" is loaded every 6h", "UPDATE mv_views SET cadence = '15m'");
  expect_error(db, "\"slow\" is loaded every 6h",
               "SELECT mv_create('w', 'SELECT * FROM v', 'cadence', '1h')");
  expect_error(db, "\"slow\" is loaded every 6h",
               "INSERT INTO mv_endpoints VALUES ('e', 'v', '1h')");
  expect(db, "6h,12h,1d,7d,30d",
         "SELECT group_concat(cadence) FROM mv_cadence_options('v') WHERE allowed");
  run(db,
      "UPDATE mv_views SET query = 'SELECT x FROM p UNION SELECT x FROM live', cadence = '15m'");
  expect(db, "15m", "SELECT effective_cadence FROM mv_views");
  run(db, "UPDATE mv_sources SET cadence = '12h' WHERE name = 'live'");
  expect(db, "15m|6h", "SELECT cadence, effective_cadence FROM mv_views");
  run(db, "UPDATE mv_sources SET cadence = 'manual' WHERE name = 'live'");
  expect(db, "15m|1",
         "SELECT effective_cadence, cadence_reason LIKE '%%live%%manual%%' FROM mv_views");
}

static void crossed_bounds_name_both_sides(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "UPDATE mv_sources SET cadence = '12h'");
  expect_error(db, "no cadence works*\"t\"*12h*\"b\" needs 1h",
               "UPDATE mv_views SET cadence = '6h' WHERE name = 'a'");
  run(db, "SELECT mv_create('by_default', 'SELECT * FROM t')");
}

static void a_pin_needs_another_fresh_input(void **state) {
  sqlite3 *db = *state;
  const char *pin = "UPDATE mv_views SET cadence = '6h', pinned = 1 WHERE name = 'org_details'";
  run(db,
      "CREATE TABLE orgs(x); CREATE TABLE events(y); SELECT mv_create('org_details', 'SELECT * FROM orgs');"
      "SELECT mv_create('signups', 'SELECT * FROM org_details', 'cadence', '15m')");
  expect_error(db, "\"signups\" needs 15m*nothing fresh enough", pin);
  run(db, "UPDATE mv_views SET query = 'SELECT * FROM org_details, events' WHERE name = 'signups'");
  expect(db, "1|1",
         "SELECT allowed, needs_pin FROM mv_cadence_options('org_details') WHERE cadence = '6h'");
  run(db, pin);
  expect(
      db,
      "6h|pinned at 6h; view \"signups\" (15m) reads older data from it; unpinned it would run every 15m",
      "SELECT effective_cadence, cadence_reason FROM mv_views WHERE pinned");
  run(db, "SELECT mv_pause('org_details')");
  expect(db, "paused|0|NULL|NULL",
         "SELECT state, pinned, effective_cadence, next_due_at FROM mv_views LIMIT 1");
  expect_error(db, "paused*cannot be pinned",
               "UPDATE mv_views SET pinned = 1 WHERE name = 'org_details'");
  expect_error(db, "pick a cadence", "SELECT mv_resume('org_details')");
}

static void endpoints_follow_their_view(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "INSERT INTO mv_endpoints VALUES ('board', 'C', '15 min'), ('board', 'c', '900')");
  expect(db, "15m,15m,15m", "SELECT group_concat(effective_cadence) FROM mv_views");
  expect_error(db, "INSERT OR REPLACE", "INSERT INTO mv_endpoints VALUES ('BOARD', 'b', '30m')");
  expect_error(db, "endpoint \"board\" downstream needs 15m",
               "UPDATE mv_views SET cadence = '30m' WHERE name = 'c'");
  run(db, "SELECT mv_rename('c', 'd'); UPDATE mv_endpoints SET cadence = '30m'");
  expect(db, "board|d|30m", "SELECT * FROM mv_endpoints");
  run(db, "INSERT OR REPLACE INTO mv_endpoints VALUES ('board', 'b', '30m'), ('app', 'd', '1h')");
  expect(db, "30m,30m,1h", "SELECT group_concat(effective_cadence) FROM mv_views");
  expect_error(db, "another endpoint", "UPDATE mv_endpoints SET name = 'app'");
  expect(db, "[\"its endpoints are removed: app\"]",
         "SELECT json_extract(mv_unmaterialize('d'), '$.warnings')");
  expect(db, "[\"board\"]", "SELECT json_extract(mv_drop('b'), '$.dropped_endpoints')");
  run(db, "INSERT INTO mv_endpoints VALUES ('e', 'a', '1m'); DELETE FROM mv_endpoints");
  expect(db, "1h", "SELECT effective_cadence FROM mv_views");
}

static void bad_input_changes_nothing(void **state) {
  static const char *const cases[][2] = {
      {"not a duration", "UPDATE mv_views SET cadence = iif(name = 'c', 'soon', '15m')"},
      {"second", "UPDATE mv_views SET cadence = iif(name = 'c', '0', '15m')"},
      {"loaded every 10m", "UPDATE mv_views SET cadence = iif(name = 'c', '1m', '15m')"},
      {"cycle",
       "UPDATE mv_views SET cadence = '15m', query = iif(name = 'b', 'SELECT * FROM c', query)"},
      {"no such materialized view: 'z'",
       "INSERT INTO mv_endpoints VALUES ('e', 'a', '15m'), ('f', 'z', '1h')"},
      {"ordinary table", "INSERT INTO mv_endpoints VALUES ('e', 't', '1h')"},
      {"name is missing", "INSERT INTO mv_endpoints(view_name) VALUES ('a')"},
      {"source 'u'*not a duration", "UPDATE mv_sources SET cadence = iif(name = 'u', 'x', '1d')"},
      {"not a duration", "SELECT mv_scheduler('budget', 'lots')"},
      {"dry run", "SELECT mv_refresh('b', 'upstream', 1, 'dry_run', 1)"},
      {"no such materialized view", "SELECT * FROM mv_cadence_options('z')"}};
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "UPDATE mv_sources SET cadence = '10m'; CREATE TABLE u(x);"
          "INSERT INTO mv_checks(subject, type, column_name) VALUES ('u', 'not_null', 'x')");
  for (int in_transaction = 0; in_transaction < 2; in_transaction++) {
    if (in_transaction) run(db, "BEGIN; INSERT INTO u VALUES (7)");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
      expect_error(db, cases[i][0], cases[i][1]);
      expect(db, "1h1h,1h1h,1h1h\n10m\n0",
             "SELECT group_concat(cadence || effective_cadence) FROM mv_views;"
             "SELECT group_concat(cadence) FROM mv_sources; SELECT count(*) FROM mv_endpoints");
    }
  }
  expect(db, "7", "COMMIT; SELECT * FROM u");
}

static void slots_do_not_drift(void **state) {
  sqlite3 *db = *state;
  expect(
      db, "NULL\n0",
      "SELECT json_extract(mv_scheduler('raise', 1), '$.next_due_at'); SELECT count(*) FROM sqlite_master");
  create_chain(db);
  expect_tick(db, 59, "");
  expect_tick(db, 119, ALL_THREE);
  expect_tick(db, 120, ALL_THREE);
  expect_tick(db, 6000, ALL_THREE);
  expect(db, "2030-01-05 05:00:00", "SELECT json_extract(mv_scheduler(), '$.next_due_at')");
  run(db, "UPDATE mv_settings SET value = '20m' WHERE key = 'phase'");
  expect(db, "2030-01-05 04:20:00", "SELECT DISTINCT next_due_at FROM mv_views");
  expect_tick(db, 6019, "");
  expect_tick(db, 6020, ALL_THREE);
}

static void clock_jumps_never_stall(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  expect_tick(db, 5000000, ALL_THREE);
  expect_tick(db, 5000000, "");
  expect_tick(db, 70, ALL_THREE);
  expect_tick(db, 61, "");
  expect_tick(db, 120, ALL_THREE);
  expect(db, "", "SELECT * FROM mv_attention");
}

static void a_tick_joins_the_callers_transaction(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "BEGIN; UPDATE t SET x = 5");
  expect_tick(db, 60, ALL_THREE);
  expect_tick(db, 60, "");
  expect(db, "5\n1", "SELECT * FROM c; ROLLBACK; SELECT * FROM c");
  expect_tick(db, 60, ALL_THREE);
}

static void order_follows_plain_views_and_checks(void **state) {
  sqlite3 *db = *state;
  set_minute(db, 0);
  run(db, "CREATE TABLE t(x); CREATE TABLE gated(x); CREATE VIEW p AS SELECT * FROM t;"
          "SELECT mv_create('a', 'SELECT * FROM p'), mv_create('b', 'SELECT * FROM t');"
          "SELECT mv_create('c', 'SELECT * FROM gated'), mv_create('d', 'SELECT * FROM t');"
          "CREATE VIEW over_c AS SELECT * FROM c");
  expect_tick(db, 1440, "a:completed b:completed c:completed d:completed");
  run(db,
      "DROP VIEW p; CREATE VIEW p AS SELECT * FROM b;"
      "INSERT INTO mv_checks(subject, type, column_name, options) VALUES"
      " ('b', 'relationships', 'x', '{\"to\": \"over_c\", \"to_column\": \"x\"}'),"
      " ('gated', 'relationships', 'x', '{\"to\": \"d\", \"to_column\": \"x\", \"gate\": true}')");
  expect_tick(db, 2880, "d:completed c:completed b:completed a:completed");
}

static void a_budget_leaves_the_rest_due(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  set_minute(db, 60);
  expect_runs(db, "a:completed", "mv_scheduler('budget', 0)", "$.runs");
  expect_runs(db, "b:completed c:completed", "mv_scheduler('budget', '1h')", "$.runs");
}

static void sources_are_audited_on_schedule(void **state) {
  sqlite3 *db = *state;
  const char *audits = "SELECT count(*) FROM mv_check_runs WHERE run_id IS NULL";
  create_chain(db);
  run(db,
      "INSERT INTO mv_checks(subject, type, query, options) VALUES ('t', 'expression', 'x > 1', '{\"gate\": false}')");
  expect(db, "failing", "SELECT json_extract(mv_scheduler(), '$.audits[0].health')");
  expect_tick(db, 60, ALL_THREE);
  expect(db, "1", audits);
  run(db, "UPDATE mv_sources SET check_cadence = '30m'");
  expect_tick(db, 60, "");
  expect_tick(db, 89, "");
  expect_tick(db, 90, "");
  expect(db, "3", audits);
  run(db,
      "UPDATE mv_sources SET check_cadence = 'never'; UPDATE mv_checks SET options = '{\"gate\": true}'");
  expect_tick(db, 120, "a:blocked b:skipped c:skipped");
  expect(db, "3", audits);
  expect(db, "a|blocked\nt|check_failed", "SELECT name, problem FROM mv_attention");
}

static void relatives_refresh_in_order(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  expect_runs(db, "a:completed b:completed", "mv_refresh('c', 'upstream', 1)", "$.upstream");
  expect_runs(db, "b:completed c:completed", "mv_refresh('a', 'downstream', 1)", "$.downstream");
  run(db, "SELECT mv_pause('b')");
  expect_runs(db, "a:completed c:completed", "mv_refresh_all()", "$.runs");
  expect(db, "[\"b\",\"completed\"]",
         "SELECT json_extract(mv_refresh('b', 'upstream', 1), '$.view_name', '$.status')");
  run(db, POISON "; SELECT mv_create('other', 'SELECT * FROM t')");
  expect_runs(db, "a:failed c:skipped other:completed", "mv_refresh_all('raise', 0)", "$.runs");
  expect_error(db, "cannot refresh 'a': integer overflow", "SELECT mv_refresh_all()");
  expect(db, "3", "SELECT count(*) FROM mv_runs WHERE view_name = 'other'");
  expect_error(db, "'a': integer overflow*'c': skipped", "SELECT mv_refresh('c', 'upstream', 1)");
  run(db, "SELECT mv_refresh('c')");
}

static void a_cascade_drops_readers_first(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "SELECT mv_create('d', 'SELECT a.x FROM a, c')");
  expect(db, "[\"d\",\"c\",\"b\",\"a\"]",
         "SELECT json_extract(mv_drop('a', 'cascade', 1), '$.dropped')");
  expect(db, "", "SELECT * FROM mv_sources");
}

static int count_step(void *steps) {
  ++*(int *)steps;
  return 0;
}

static int steps_of(sqlite3 *db, const char *sql) {
  int steps = 0;
  sqlite3_progress_handler(db, 1, count_step, &steps);
  run(db, "%s", sql);
  sqlite3_progress_handler(db, 0, NULL, NULL);
  return steps;
}

static void extend_chain(sqlite3 *db, int from, int to) {
  for (int i = from; i <= to; i++)
    run(db, "SELECT mv_create('v%d', 'SELECT x FROM v%d', 'cadence', '1h', 'build', 0)", i, i - 1);
}

static void work_grows_no_faster_than_the_views(void **state) {
  static const char *const statements[] = {
      "SELECT mv_scheduler()", "SELECT * FROM mv_views", "SELECT * FROM mv_attention",
      "UPDATE mv_views SET cadence = NULL; UPDATE mv_views SET cadence = '15m'"};
  sqlite3 *db = *state;
  int steps[2][4];
  set_minute(db, 0);
  run(db, "CREATE TABLE v0(x); CREATE TABLE slow(x); SELECT mv_create('s', 'SELECT * FROM slow');"
          "UPDATE mv_sources SET cadence = '1d'; SELECT mv_drop('s')");
  for (int large = 0; large < 2; large++) {
    extend_chain(db, large ? 21 : 1, large ? 200 : 20);
    run(db, "SELECT mv_scheduler(); SELECT mv_scheduler(); INSERT INTO slow VALUES (1)");
    int64_t changes = sqlite3_total_changes64(db);
    for (int i = 0; i < 4; i++) {
      assert_int_equal(sqlite3_total_changes64(db), changes);
      steps[large][i] = steps_of(db, statements[i]);
    }
  }
  assert_in_range(steps[1][0], 1, 2 * steps[0][0]);
  for (int i = 1; i < 4; i++) assert_in_range(steps[1][i], 1, 12 * steps[0][i]);
}

static void a_chain_5000_deep(void **state) {
  sqlite3 *db = *state;
  set_minute(db, 0);
  run(db, "CREATE TABLE v0(x); INSERT INTO v0 VALUES (42)");
  extend_chain(db, 1, 5000);
  expect(db, "5000\n42", "SELECT json_extract(mv_scheduler(), '$.completed'); SELECT * FROM v5000");
  run(db, "INSERT INTO mv_endpoints VALUES ('board', 'v5000', '15m')");
  expect(db, "15m|5000", "SELECT effective_cadence, count(*) FROM mv_views GROUP BY 1");
  expect_error(db, "cycle", "UPDATE mv_views SET query = 'SELECT x FROM v5000' WHERE name = 'v1'");
  run(db, "DROP TABLE v0");
  set_minute(db, 15);
  expect(db, "[1,4999]", "SELECT json_extract(mv_scheduler(), '$.failed', '$.skipped')");
  expect(db, "1",
         "SELECT last_error LIKE '%%\"v1\" is broken%%' FROM mv_views WHERE name = 'v5000'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_reader_speeds_up_its_input),
      database_test(a_source_sets_a_floor),
      database_test(crossed_bounds_name_both_sides),
      database_test(a_pin_needs_another_fresh_input),
      database_test(endpoints_follow_their_view),
      database_test(bad_input_changes_nothing),
      database_test(slots_do_not_drift),
      database_test(clock_jumps_never_stall),
      database_test(a_tick_joins_the_callers_transaction),
      database_test(order_follows_plain_views_and_checks),
      database_test(a_budget_leaves_the_rest_due),
      database_test(sources_are_audited_on_schedule),
      database_test(relatives_refresh_in_order),
      database_test(a_cascade_drops_readers_first),
      database_test(work_grows_no_faster_than_the_views),
      database_test(a_chain_5000_deep),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
