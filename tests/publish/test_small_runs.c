/* What keeps a small change cheap: overwriting rows in place, and the indexes for unique checks. */
#include "support/database.h"

static const char *const query = "SELECT id, ref, amount FROM t";

static void fill(sqlite3 *db, const char *ref, const char *mode) {
  run(db,
      "CREATE TABLE t(id INTEGER PRIMARY KEY, ref TEXT, amount INT);"
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 8000) INSERT INTO t SELECT i, %s, i FROM n;"
      "SELECT mv_create('v', %Q, 'mode', %Q, 'timeout', 0, 'build', 0); INSERT INTO mv_checks(subject, type, column_name) VALUES ('v', 'unique', 'ref'); SELECT mv_refresh('v')",
      ref, query, mode);
}

static void overwritten_rows_keep_their_place_and_their_counts(void **state) {
  sqlite3 *db = *state;
  fill(db, "i", "full");
  run(db,
      "CREATE INDEX by_ref ON v(ref); UPDATE t SET amount = -amount WHERE id %% 100 = 0; UPDATE t SET ref = 'new' WHERE id = 50; DELETE FROM t WHERE id = 51; SELECT mv_refresh('v')");
  expect_view_equals(db, "v", query);
  expect(db, "81|0|82",
         "SELECT rows_inserted, rows_updated, rows_deleted FROM mv_runs ORDER BY id DESC LIMIT 1");
  expect(db, "50", "SELECT id FROM v WHERE rowid <> id");
  expect(db, "ok", "PRAGMA integrity_check");
}

static void a_trigger_still_sees_deletes_and_inserts(void **state) {
  sqlite3 *db = *state;
  fill(db, "i", "full");
  run(db,
      "CREATE TABLE seen(id); CREATE TRIGGER gone AFTER DELETE ON v BEGIN INSERT INTO seen VALUES (OLD.id); END; UPDATE t SET amount = 0 WHERE id %% 100 = 0; SELECT mv_refresh('v')");
  expect(db, "80", "SELECT count(*) FROM seen");
}

static int count_step(void *steps) {
  ++*(int *)steps;
  return 0;
}

static void expect_repeat_found_cheaply(sqlite3 *db) {
  int steps = 0;
  run(db,
      "INSERT INTO t(ref) SELECT ref FROM t WHERE id = 7; INSERT INTO t(ref) SELECT substr(ref, 1, 5) || 'other' || substr(ref, 6) FROM t WHERE id = 9");
  sqlite3_progress_handler(db, 10, count_step, &steps);
  expect_error(db, "1 repeated value", "SELECT mv_refresh('v')");
  sqlite3_progress_handler(db, 0, NULL, NULL);
  assert_in_range(steps * 10, 1, 8000);
  run(db, "DELETE FROM t WHERE id = 7; SELECT mv_refresh('v')");
  expect_view_equals(db, "v", query);
}

static void a_repeat_among_long_keys_is_found_cheaply(void **state) {
  sqlite3 *db = *state;
  fill(db, "printf('%03x-long-reference-%03x', i % 4096, i / 7)", "tracked");
  expect_repeat_found_cheaply(db);
}

static void a_heavy_run_sheds_the_indexes_until_they_are_needed(void **state) {
  sqlite3 *db = *state;
  const char *indexes =
      "SELECT count(*) FROM sqlite_master WHERE type = 'index' AND tbl_name = 'v'";
  fill(db, "i", "tracked");
  expect(db, "2", "%s", indexes);
  run(db, "UPDATE t SET amount = 0; SELECT mv_refresh('v')");
  expect(db, "0", "%s", indexes);
  run(db, "UPDATE t SET amount = 1 WHERE id = 3");
  expect(db, "incremental", "SELECT json_extract(mv_refresh('v'), '$.kind')");
  expect(db, "2", "%s", indexes);
  expect_repeat_found_cheaply(db);
}

static void incremental_mode_carries_its_checks_on_a_large_table(void **state) {
  sqlite3 *db = *state;
  fill(db, "i", "full");
  run(db,
      "UPDATE mv_views SET mode = 'incremental', incremental_column = 'id', unique_key = 'id'; SELECT mv_refresh('v')");
  int steps = 0;
  run(db, "INSERT INTO t(ref) VALUES ('7')");
  sqlite3_progress_handler(db, 10, count_step, &steps);
  expect_error(db, "1 repeated value", "SELECT mv_refresh('v')");
  sqlite3_progress_handler(db, 0, NULL, NULL);
  assert_in_range(steps * 10, 1, 8000);
}

static void a_deleted_and_reinserted_check_has_bounded_history(void **state) {
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(a); UPDATE mv_settings SET value = 3 WHERE key = 'history'");
  for (int i = 0; i < 20; i++)
    run(db,
        "DELETE FROM mv_checks; INSERT INTO mv_checks(subject, type, column_name) VALUES ('t', 'not_null', 'a'); SELECT mv_audit('t')");
  expect(db, "5|20", "SELECT count(*), max(id) FROM mv_check_runs");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(overwritten_rows_keep_their_place_and_their_counts),
      database_test(a_trigger_still_sees_deletes_and_inserts),
      database_test(a_repeat_among_long_keys_is_found_cheaply),
      database_test(a_heavy_run_sheds_the_indexes_until_they_are_needed),
      database_test(incremental_mode_carries_its_checks_on_a_large_table),
      database_test(a_deleted_and_reinserted_check_has_bounded_history)};
  return cmocka_run_group_tests_name("small runs", tests, NULL, NULL);
}
