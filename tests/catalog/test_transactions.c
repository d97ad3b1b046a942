/* Transactions, locks and other connections. The SQL function hook(x) lets a test act in the middle
 * of a query or check. */
#include "support/database.h"

#define REFRESH "SELECT mv_refresh('v')"
#define ADD_CHECK "INSERT INTO mv_checks(subject, type, query) VALUES ('v', 'custom_sql', %Q)"
#define pair_test(test) cmocka_unit_test_setup_teardown(test, set_up_pair, tear_down_pair)

typedef struct Pair {
  const char *path;
  sqlite3 *db;
  sqlite3 *other;
  const char *sql; /* what the other connection runs in the hook; NULL interrupts instead */
  int times;
  int refused;
  char seen[64];
} Pair;

static int keep_value(void *pair, int count, char **values, char **names) {
  (void)count, (void)names;
  sqlite3_snprintf(sizeof((Pair *)pair)->seen, ((Pair *)pair)->seen, "%s", values[0]);
  return 0;
}

static void hook(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  Pair *pair = sqlite3_user_data(call);
  sqlite3_result_value(call, argv[0]);
  if (!pair || pair->times-- <= 0) return;
  if (pair->sql)
    pair->refused += sqlite3_exec(pair->other, pair->sql, keep_value, pair, NULL) != SQLITE_OK;
  else
    sqlite3_interrupt(pair->db);
}

static sqlite3 *open_with_hook(const char *path, Pair *pair) {
  sqlite3 *db = open_database(path);
  sqlite3_create_function(db, "hook", 1, SQLITE_UTF8, pair, hook, NULL, NULL);
  run(db, "PRAGMA synchronous = OFF");
  return db;
}

/* The view is published, and its source has changed since. */
static int set_up_pair(void **state) {
  Pair *pair = *state = test_calloc(1, sizeof *pair);
  pair->path = scratch_path();
  pair->db = open_with_hook(pair->path, pair);
  pair->other = open_with_hook(pair->path, NULL);
  run(pair->db,
      "PRAGMA journal_mode = WAL; CREATE TABLE t(a INT); INSERT INTO t VALUES (1), (2);"
      "SELECT mv_create('v', 'SELECT hook(a) AS a FROM t'); UPDATE t SET a = 3 WHERE a = 2;"
      "UPDATE mv_settings SET value = 0 WHERE key = 'busy_timeout'");
  return 0;
}

static int tear_down_pair(void **state) {
  Pair *pair = *state;
  int rc = sqlite3_close(pair->db) | sqlite3_close(pair->other);
  test_free(pair);
  return rc;
}

static sqlite3 *meanwhile(void **state, const char *sql, int times) {
  Pair *pair = *state;
  pair->sql = sql;
  pair->times = times;
  return pair->db;
}

static void joins_the_callers_transaction(void **state) {
  Pair *pair = *state;
  run(pair->db, "BEGIN; INSERT INTO t VALUES (5);" REFRESH "; SELECT mv_create('w', 'SELECT 1')");
  expect(pair->db, "9", "SELECT sum(a) FROM v");
  expect(pair->other, "3", "SELECT sum(a) FROM v");
  expect(pair->db, "3|1", "ROLLBACK; SELECT sum(a), (SELECT count(*) FROM mv_runs) FROM v");
  run(pair->db, "SAVEPOINT mine; INSERT INTO t VALUES (5);" ADD_CHECK,
      "SELECT * FROM v WHERE a = 5");
  expect_error(pair->db, "blocked", REFRESH);
  run(pair->db, "RELEASE mine");
  expect(pair->other, "9|3|blocked",
         "SELECT (SELECT sum(a) FROM t), (SELECT sum(a) FROM v), status FROM mv_views");
}

static void a_trigger_that_rolls_back_is_reported(void **state) {
  sqlite3 *db = ((Pair *)*state)->db;
  run(db, "CREATE TRIGGER i AFTER INSERT ON v BEGIN SELECT RAISE(ROLLBACK, 'no'); END; BEGIN");
  expect_error(db, "rolled the transaction back", "SELECT mv_refresh('v', 'raise', 0)");
  expect(db, "3", "SELECT sum(a) FROM v");
}

static void a_writer_commits_while_the_query_runs(void **state) {
  sqlite3 *db = meanwhile(state, "INSERT INTO t VALUES (10)", 1);
  run(db, REFRESH);
  expect(db, "4|14", "SELECT sum(a), (SELECT sum(a) FROM t) FROM v");
}

static void a_hand_edit_during_staging_is_noticed(void **state) {
  sqlite3 *db = meanwhile(state, "UPDATE v SET a = 3 - a", 1);
  run(db, REFRESH);
  expect_view_equals(db, "v", "SELECT a FROM t");
}

static void a_newer_publish_is_not_overwritten(void **state) {
  sqlite3 *db = meanwhile(state, "UPDATE t SET a = a * 10;" REFRESH, 1);
  run(db, REFRESH);
  expect(db, "40", "SELECT sum(a) FROM v");
}

static void a_check_added_during_staging_counts(void **state) {
  sqlite3 *db = meanwhile(
      state, "INSERT INTO mv_checks(subject, type, query) VALUES ('v', 'expression', 'a < 3')", 1);
  expect_error(db, "blocked", REFRESH);
}

static void a_view_dropped_during_staging_stays_dropped(void **state) {
  sqlite3 *db = meanwhile(state, "SELECT mv_drop('v')", 1);
  expect_error(db, "no such materialized view", REFRESH);
  expect_error(db, "no such table", "SELECT * FROM v");
}

static void a_run_that_keeps_being_overtaken_takes_the_lock_first(void **state) {
  sqlite3 *db =
      meanwhile(state, "UPDATE mv_views SET timeout = abs(random()) % 1000000 + 100", 1000);
  run(db, REFRESH);
  assert_true(((Pair *)*state)->refused > 0);
  expect_view_equals(db, "v", "SELECT a FROM t");
}

static void a_source_that_moves_does_not_fail_a_reconciliation(void **state) {
  sqlite3 *db = meanwhile(state, "INSERT INTO t VALUES (10)", 1);
  run(db, ADD_CHECK ";" REFRESH, "SELECT a FROM t EXCEPT SELECT a FROM v");
  expect(db, "14", "SELECT sum(a) FROM v");
}

static void readers_see_the_old_rows_while_checks_run(void **state) {
  Pair *pair = *state;
  run(pair->db, "UPDATE mv_views SET query = 'SELECT a, 1 FROM t';" ADD_CHECK,
      "SELECT * FROM v WHERE hook(a) < 0");
  run(meanwhile(state, "SELECT group_concat(a) FROM v", 1), REFRESH);
  assert_string_equal(pair->seen, "1,2");
  expect(pair->other, "1,3", "SELECT group_concat(a) FROM v");
}

static void an_interrupt_leaves_no_unchecked_rows(void **state) {
  static const char *const queries[] = {"SELECT a + 0 AS a FROM t", "SELECT a, 1 FROM t"};
  Pair *pair = *state;
  run(pair->db, ADD_CHECK, "SELECT * FROM v WHERE hook(a) < 0");
  for (int i = 0; i < 4; i++) {
    run(pair->db, "UPDATE mv_views SET query = %Q; %s", queries[i / 2], i % 2 ? "BEGIN" : "");
    expect_error(meanwhile(state, NULL, 1), "interrupted", REFRESH);
    assert_true(sqlite3_get_autocommit(pair->db));
    expect(pair->db, "1\n2", "SELECT * FROM v");
  }
}

static void a_locked_database_is_an_error_that_changes_nothing(void **state) {
  Pair *pair = *state;
  run(pair->other, "BEGIN IMMEDIATE");
  expect_error(pair->db, "'v'*locked*busy_timeout", REFRESH);
  expect_error(pair->db, "locked", "SELECT mv_drop('v')");
  assert_true(sqlite3_get_autocommit(pair->db));
  expect(pair->db, "2", "SELECT mv_verify('v')");
  run(pair->db, "BEGIN; SELECT * FROM t");
  run(pair->other, "INSERT INTO t VALUES (4); COMMIT");
  expect_error(pair->db, "BEGIN IMMEDIATE", REFRESH);
  expect(pair->db, "3|0", "COMMIT; SELECT sum(a), failures FROM v, mv_views");
}

static void a_commit_that_a_reader_holds_up_is_undone(void **state) {
  Pair *pair = *state;
  run(pair->db, "PRAGMA journal_mode = DELETE");
  run(pair->other, "BEGIN; SELECT * FROM v");
  expect_error(pair->db, "locked", REFRESH);
  assert_true(sqlite3_get_autocommit(pair->db));
  run(pair->other, "COMMIT");
  expect(pair->db, "3", "SELECT sum(a) FROM v");
}

static void commits_are_checkpointed(void **state) {
  sqlite3 *db = ((Pair *)*state)->db;
  run(db, "PRAGMA wal_checkpoint(TRUNCATE); PRAGMA wal_autocheckpoint = 1");
  for (int i = 0; i < 50; i++) run(db, REFRESH);
  int frames = 0;
  assert_int_equal(sqlite3_wal_checkpoint_v2(db, "main", SQLITE_CHECKPOINT_PASSIVE, &frames, NULL),
                   SQLITE_OK);
  assert_in_range(frames, 1, 49);
}

static void runs_under_an_open_cursor(void **state) {
  sqlite3 *db = ((Pair *)*state)->db;
  expect(db, "2", "SELECT count(mv_refresh('v')) FROM t");
  run(db, "UPDATE mv_views SET query = 'SELECT a, 1 FROM t'");
  expect_error(db, "SELECT without FROM", "SELECT mv_refresh(name) FROM mv_views");
  expect_view_equals(db, "v", "SELECT a FROM t");
}

static void a_read_only_database_can_be_read_and_verified(void **state) {
  char uri[400];
  sqlite3 *db = open_with_hook(
      sqlite3_snprintf(sizeof uri, uri, "file:%s?mode=ro", ((Pair *)*state)->path), NULL);
  expect(db, "v|2", "SELECT name, mv_verify('v') FROM mv_views");
  expect(db, "1", "SELECT json_extract(mv_refresh('v', 'dry_run', 1), '$.rows_inserted')");
  expect_error(db, "read-only", REFRESH);
  expect_error(db, "read-only", "SELECT mv_create('w', 'SELECT 1')");
  expect_error(db, "read-only", "SELECT mv_drop('v')");
  expect_error(db, "read*only", ADD_CHECK, "SELECT 1");
  close_database(db);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      pair_test(joins_the_callers_transaction),
      pair_test(a_trigger_that_rolls_back_is_reported),
      pair_test(a_writer_commits_while_the_query_runs),
      pair_test(a_hand_edit_during_staging_is_noticed),
      pair_test(a_newer_publish_is_not_overwritten),
      pair_test(a_check_added_during_staging_counts),
      pair_test(a_view_dropped_during_staging_stays_dropped),
      pair_test(a_run_that_keeps_being_overtaken_takes_the_lock_first),
      pair_test(a_source_that_moves_does_not_fail_a_reconciliation),
      pair_test(readers_see_the_old_rows_while_checks_run),
      pair_test(an_interrupt_leaves_no_unchecked_rows),
      pair_test(a_locked_database_is_an_error_that_changes_nothing),
      pair_test(a_commit_that_a_reader_holds_up_is_undone),
      pair_test(commits_are_checkpointed),
      pair_test(runs_under_an_open_cursor),
      pair_test(a_read_only_database_can_be_read_and_verified),
  };
  return cmocka_run_group_tests_name("transactions", tests, NULL, NULL);
}
