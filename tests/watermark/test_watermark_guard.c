/* Edits by hand to the table of an incremental view whose checks are carried forward. */
#include "support/database.h"

static const char *const triggers = "SELECT count(*) FROM sqlite_master WHERE type = 'trigger'";

static void add_rows(sqlite3 *db, int count) {
  run(db,
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) INSERT INTO t(amount) SELECT 1 FROM n",
      count);
}

static void make_view(sqlite3 *db, int rows, const char *amount) {
  run(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, amount INT)");
  add_rows(db, rows);
  run(db,
      "SELECT mv_create('v', 'SELECT id, %s AS amount FROM t', 'mode', 'incremental', 'incremental_column', 'id', 'unique_key', 'id', 'timeout', 0, 'build', 0);"
      "INSERT INTO mv_checks(subject, type, column_name, severity) VALUES ('v', 'not_null', 'amount', 'warning'); SELECT mv_refresh('v')",
      amount);
}

static int count_step(void *steps) {
  ++*(int *)steps;
  return 0;
}

/* Refreshes, compares the counts with the table, and returns whether the check read all of it. */
static bool refresh_reads_whole(sqlite3 *db) {
  int steps = 0;
  sqlite3_progress_handler(db, 10, count_step, &steps);
  run(db, "SELECT mv_refresh('v')");
  sqlite3_progress_handler(db, 0, NULL, NULL);
  assert_int_equal(select_int(db, "SELECT failures FROM mv_check_runs ORDER BY id DESC LIMIT 1"),
                   select_int(db, "SELECT count(*) FROM v WHERE amount IS NULL"));
  assert_int_equal(select_int(db, "SELECT row_count FROM mv_views"),
                   select_int(db, "SELECT count(*) FROM v"));
  return steps * 10 > 8000;
}

static void each_kind_of_edit_is_counted(void **state) {
  static const char *const edits[] = {
      "UPDATE v SET amount = NULL WHERE id < 4",
      "DELETE FROM v WHERE id = 1",
      "INSERT INTO v(rowid, id) VALUES (1, 1)",
      "REPLACE INTO v VALUES (2, 5)",
      "DROP TRIGGER _mv_seal_1_update; UPDATE v SET amount = NULL WHERE id = 9",
      "DROP TRIGGER _mv_seal_1_delete; DELETE FROM v WHERE id = 9; CREATE TRIGGER _mv_seal_1_delete AFTER DELETE ON v BEGIN DELETE FROM _mv_plans; END"};
  sqlite3 *db = *state;
  make_view(db, 6000, "amount");
  expect(db, "v", "SELECT DISTINCT tbl_name FROM sqlite_master WHERE type = 'trigger'");
  for (int i = 0; i < 12; i++) {
    run(db, "%s", edits[i % 6]);
    add_rows(db, i / 6);
    refresh_reads_whole(db);
    run(db, "INSERT INTO t(amount) VALUES (NULL); CREATE TABLE other%d(a)", i);
    assert_false(refresh_reads_whole(db));
    assert_false(refresh_reads_whole(db));
  }
}

static void an_edit_blocks_until_it_is_mended(void **state) {
  sqlite3 *db = *state;
  make_view(db, 6000, "amount");
  run(db,
      "UPDATE mv_checks SET severity = 'error'; SELECT mv_refresh('v'); UPDATE v SET amount = NULL WHERE id = 1");
  expect_error(db, "1 failing row", "SELECT mv_refresh('v')");
  add_rows(db, 1);
  expect_error(db, "1 failing row", "SELECT mv_refresh('v')");
  run(db, "SELECT mv_refresh('v', 'rebuild', 1)");
  assert_false(refresh_reads_whole(db));
}

static void only_a_part_of_the_key_can_repeat(void **state) {
  sqlite3 *db = *state;
  make_view(db, 6000, "amount");
  run(db,
      "UPDATE mv_views SET unique_key = 'id, amount'; INSERT INTO mv_checks(subject, type, options) VALUES ('v', 'unique', '{\"columns\": [\"amount\", \"id\"]}');"
      "INSERT INTO mv_checks(subject, type, column_name) VALUES ('v', 'unique', 'id'); SELECT mv_refresh('v'); UPDATE t SET amount = 2 WHERE id = 6000");
  expect_error(db, "blocked by v_id_unique (1 repeated value", "SELECT mv_refresh('v')");
  expect(db, "1", "SELECT count(*) FROM mv_check_runs WHERE status = 'failed'");
}

static void a_trigger_that_writes_back_is_counted(void **state) {
  sqlite3 *db = *state;
  make_view(db, 6000, "amount");
  run(db,
      "CREATE TRIGGER back AFTER INSERT ON v BEGIN UPDATE v SET amount = NULL WHERE id = NEW.id - 100; DELETE FROM v WHERE id = NEW.id - 200; END");
  for (int i = 0; i < 2; i++) {
    add_rows(db, 1);
    assert_true(refresh_reads_whole(db));
  }
}

typedef struct Intrusion {
  sqlite3 *db;
  const char *sql;
} Intrusion;

static void intrude(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  Intrusion *intrusion = sqlite3_user_data(call);
  if (intrusion->sql) run(intrusion->db, "%s", intrusion->sql);
  intrusion->sql = NULL;
  sqlite3_result_value(call, argv[0]);
}

static void an_edit_during_a_run_is_counted_by_the_next(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  run(db, "PRAGMA journal_mode = WAL");
  Intrusion intrusion = {open_plain(path)};
  sqlite3_create_function(db, "intrude", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, &intrusion, intrude,
                          NULL, NULL);
  make_view(db, 6000, "intrude(amount)");
  for (int broken = 0; broken < 2; broken++) {
    if (broken) run(db, "DELETE FROM v WHERE id = 1");
    intrusion.sql = "INSERT INTO v SELECT min(id) - 5, NULL FROM v";
    run(db, "SELECT mv_refresh('v')");
    assert_true(refresh_reads_whole(db));
    assert_false(refresh_reads_whole(db));
  }
  /* Writes to other tables do not keep a table from being guarded again. */
  run(db, "DELETE FROM v WHERE id = 2");
  add_rows(db, 1);
  intrusion.sql = "INSERT INTO t(amount) VALUES (NULL)";
  assert_true(refresh_reads_whole(db));
  intrusion.sql = "INSERT INTO t(amount) VALUES (NULL)";
  refresh_reads_whole(db);
  assert_false(refresh_reads_whole(db));
  close_database(intrusion.db);
  close_database(db);
}

static void only_a_large_incremental_table_has_triggers(void **state) {
  sqlite3 *db = *state;
  make_view(db, 10, "amount");
  run(db, "DELETE FROM v WHERE id = 1");
  refresh_reads_whole(db);
  expect(db, "0", "%s", triggers);
  for (int i = 0; i < 2; i++) {
    add_rows(db, 11000);
    refresh_reads_whole(db);
    expect(db, "3", "%s", triggers);
    assert_false(refresh_reads_whole(db));
  }
  run(db, "DELETE FROM v WHERE id > 10 AND id < 22000");
  refresh_reads_whole(db);
  expect(db, "0", "%s", triggers);
  run(db,
      "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan'; SELECT mv_refresh('v')");
  expect(db, "3", "%s", triggers);
  run(db, "SELECT mv_refresh('v', 'rebuild', 1); SELECT mv_refresh('v', 'rebuild', 1)");
  assert_false(refresh_reads_whole(db));
  run(db, "UPDATE mv_views SET mode = 'full'");
  expect(db, "0\n0", "%s; SELECT count(*) FROM _mv_plans", triggers);
}

int main(void) {
  const struct CMUnitTest tests[] = {database_test(each_kind_of_edit_is_counted),
                                     database_test(an_edit_blocks_until_it_is_mended),
                                     database_test(only_a_part_of_the_key_can_repeat),
                                     database_test(a_trigger_that_writes_back_is_counted),
                                     cmocka_unit_test(an_edit_during_a_run_is_counted_by_the_next),
                                     database_test(only_a_large_incremental_table_has_triggers)};
  return cmocka_run_group_tests_name("guarded tables", tests, NULL, NULL);
}
