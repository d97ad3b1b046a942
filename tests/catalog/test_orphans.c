/* A schema tool drops mvmod's tables, and leaves the triggers that write to them. */
#include "support/schedule.h"

#define TRIGGERS "SELECT count(*) FROM sqlite_master WHERE type = 'trigger' AND name GLOB '_mv_*'"

/* The tracked view v on t, and the view w, which is large enough to have triggers of its own. */
static void create_views(sqlite3 *db) {
  set_minute(db, 0);
  run(db,
      "CREATE TABLE t(id INTEGER PRIMARY KEY, x UNIQUE); INSERT INTO t VALUES (1, 1);"
      "CREATE TABLE u AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 6000) SELECT i FROM n;"
      "SELECT mv_create('v', 'SELECT id, x FROM t', 'mode', 'tracked');"
      "SELECT mv_create('w', 'SELECT i FROM u', 'mode', 'incremental', 'incremental_column', 'i', 'unique_key', 'i')");
}

static void drop_tables(sqlite3 *db, const char *pattern) {
  run(db, "%s",
      select_text(
          db,
          "SELECT group_concat('DROP TABLE ' || name, ';') FROM sqlite_master WHERE type = 'table' AND name GLOB %Q",
          pattern));
}

static void expect_writes_to_work(sqlite3 *db) {
  expect(db, "2", "UPDATE t SET x = 2; DELETE FROM w WHERE i = 1; SELECT x FROM t");
}

static void any_action_that_writes_removes_them(void **state) {
  static const char *const actions[] = {
      "SELECT mv_scheduler()",
      "SELECT mv_refresh('v')",
      "SELECT mv_refresh_all()",
      "SELECT mv_drop('v')",
      "SELECT mv_audit('t')",
      "SELECT mv_create('new', 'SELECT 1')",
      "BEGIN; SELECT mv_scheduler(); COMMIT",
      "INSERT INTO mv_checks(subject, type, column_name) VALUES ('t', 'unique', 'x')",
      "UPDATE mv_settings SET value = 5 WHERE key = 'history'"};
  (void)state;
  for (size_t i = 0; i < sizeof actions / sizeof *actions; i++) {
    sqlite3 *db = open_database(":memory:");
    create_views(db);
    drop_tables(db, "_mv_*");
    expect_error(db, "no such table", "UPDATE t SET x = 2");
    sqlite3_exec(db, actions[i], NULL, NULL, NULL);
    expect_writes_to_work(db);
    expect(db, "0\nbroken|all", TRIGGERS "; SELECT kind, audience FROM mv_notifications");
    close_database(db);
  }
}

static void the_next_tick_reports_it_on_any_connection(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  create_views(db);
  drop_tables(db, "_mv_*");
  expect_error(db, "not a materialized view", "SELECT mv_refresh('v')");
  close_database(db);
  db = open_database(path);
  expect_error(db, "definitions*are gone*'t'", "SELECT mv_scheduler('raise', 1)");
  expect(db, "NULL", "SELECT json_extract(mv_scheduler('raise', 1), '$.damage')");
  close_database(db);
}

static void a_lost_log_costs_only_its_own_triggers(void **state) {
  sqlite3 *db = *state;
  create_views(db);
  drop_tables(db, "_mv_log_[0-9]*");
  expect(db, "1", "SELECT json_extract(mv_scheduler(), '$.damage') LIKE '%%_mv_log_%%''t''%%'");
  expect(db, "w", "SELECT DISTINCT tbl_name FROM sqlite_master WHERE type = 'trigger'");
  expect_writes_to_work(db);
  run(db, "SELECT mv_refresh('v')");
  expect_view_equals(db, "v", "SELECT id, x FROM t");
}

static void they_are_removed_whatever_else_is_lost(void **state) {
  static const char *const patterns[] = {"_mv_plans", "_mv_meta", "_mv_[lmp]*", "_mv_[lnp]*",
                                         "_mv_[lpsv]*"};
  (void)state;
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
    sqlite3 *db = open_database(":memory:");
    create_views(db);
    drop_tables(db, patterns[i]);
    expect_error(db, "dropped", "SELECT mv_scheduler('raise', 1)");
    expect_writes_to_work(db);
    close_database(db);
  }
}

static void a_catalog_without_its_head_never_passes_for_empty(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "DROP TABLE _mv_meta");
  for (int i = 0; i < 2; i++)
    expect_error(db, "_mv_meta was dropped", "SELECT mv_scheduler('raise', 1)");
}

static void triggers_that_work_are_left_alone(void **state) {
  sqlite3 *db = *state;
  create_views(db);
  run(db,
      "CREATE UNIQUE INDEX odd ON t(x) WHERE x <> 'INSERT INTO _mv_nowhere'; SELECT mv_refresh('v');"
      "CREATE TRIGGER mine AFTER INSERT ON u BEGIN DELETE FROM _mv_nowhere; END");
  int64_t version = select_int(db, "PRAGMA schema_version");
  run(db, "SELECT mv_scheduler('raise', 1)");
  assert_int_equal(select_int(db, "PRAGMA schema_version"), version);
}

static void every_tick_reports_a_catalog_that_lacks_a_table(void **state) {
  static const char *const tables[] = {"_mv_notifications", "_mv_logs", "_mv_positions",
                                       "_mv_canary", "_mv_tallies"};
  (void)state;
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
    sqlite3 *db = open_database(":memory:");
    run(db, "SELECT mv_create('v', 'SELECT 1'); SELECT mv_scheduler('raise', 1)");
    drop_tables(db, tables[i]);
    for (int tick = 0; tick < 2; tick++)
      expect_error(db, tables[i], "SELECT mv_scheduler('raise', 1)");
    close_database(db);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_action_that_writes_removes_them),
      cmocka_unit_test(the_next_tick_reports_it_on_any_connection),
      database_test(a_lost_log_costs_only_its_own_triggers),
      cmocka_unit_test(they_are_removed_whatever_else_is_lost),
      database_test(a_catalog_without_its_head_never_passes_for_empty),
      database_test(triggers_that_work_are_left_alone),
      database_test(every_tick_reports_a_catalog_that_lacks_a_table),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
