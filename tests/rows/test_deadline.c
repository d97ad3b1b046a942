/* Time-outs, and the host's progress handler. */
#include "support/schedule.h"

#define COUNT_TO(n) "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT " n ") "

/* The default VFS, but its clock can gain this much at each reading. */
static sqlite3_vfs *real_vfs;
static sqlite3_int64 clock_step;

static int read_fast_clock(sqlite3_vfs *vfs, sqlite3_int64 *now) {
  static sqlite3_int64 lead;
  (void)vfs;
  int rc = real_vfs->xCurrentTimeInt64(real_vfs, now);
  if (clock_step) *now += lead += clock_step;
  return rc;
}

static int install_fast_clock(void **state) {
  static sqlite3_vfs fast;
  (void)state;
  real_vfs = sqlite3_vfs_find(NULL);
  fast = *real_vfs;
  fast.zName = "fast";
  fast.xCurrentTimeInt64 = read_fast_clock;
  return sqlite3_vfs_register(&fast, 1);
}

static int count_progress(void *calls) {
  ++*(int *)calls;
  return 0;
}

/* Whether the host's handler, set without mvmod.h, is still there after the call. */
static bool keeps_handler(sqlite3 *db, const char *call) {
  int calls = 0;
  sqlite3_progress_handler(db, 10, count_progress, &calls);
  run(db, "%s", call);
  calls = 0;
  run(db, COUNT_TO("100") "SELECT count(*) FROM n");
  sqlite3_progress_handler(db, 0, NULL, NULL);
  return calls > 0;
}

static void the_progress_handler_is_taken_only_for_a_time_out_that_was_set(void **state) {
  const char *reads =
      "SELECT mv_explain('v'), mv_explain('SELECT * FROM t'), mv_verify('v'), mv_report()";
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(a); INSERT INTO t VALUES (1)");
  assert_true(keeps_handler(
      db, "SELECT mv_create('v', 'SELECT * FROM t'), mv_refresh('v'), mv_audit('v')"));
  assert_true(keeps_handler(db, reads));
  assert_true(
      keeps_handler(db, "UPDATE mv_views SET description = 'x' FROM t; SELECT mv_refresh_all()"));
  assert_false(keeps_handler(db, "UPDATE mv_views SET timeout = '1h'; SELECT mv_refresh('v')"));
  assert_true(keeps_handler(db, reads));
  assert_true(keeps_handler(
      db, "PRAGMA query_only = ON; SELECT _mv_own_connection(), mv_refresh('v', 'dry_run', 1)"));
  assert_true(keeps_handler(
      db, "PRAGMA query_only = OFF; UPDATE mv_views SET timeout = NULL; SELECT mv_refresh('v')"));
}

static void the_default_hour_acts_between_rows_or_with_the_hosts_leave(void **state) {
  sqlite3 *db = *state;
  run(db,
      "SELECT mv_create('rows', '" COUNT_TO("-1") "SELECT i FROM n', 'build', 0);"
                                                  "SELECT mv_create('silent', '" COUNT_TO(
                                                      "-1") "SELECT count(*) FROM n', 'build', 0)");
  clock_step = 60000;
  expect_error(db, "timed out after 1h", "SELECT mv_refresh('rows')");
  expect_error(db, "timed out after 1h", "SELECT mv_verify('rows')");
  expect_error(db, "timed out after 1h", "SELECT _mv_own_connection(), mv_refresh('silent')");
  clock_step = 0;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(the_progress_handler_is_taken_only_for_a_time_out_that_was_set),
      database_test(the_default_hour_acts_between_rows_or_with_the_hosts_leave),
  };
  return cmocka_run_group_tests_name("deadline", tests, install_fast_clock, NULL);
}
