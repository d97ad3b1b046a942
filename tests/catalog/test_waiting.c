/* How an action waits for the write lock. */
#define _POSIX_C_SOURCE 200809L
#include "support/schedule.h"

#include <pthread.h>

static void *commit_soon(void *db) {
  sqlite3_sleep(60);
  sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
  return NULL;
}

static void an_action_in_a_new_transaction_waits_as_an_insert_would(void **state) {
  static const char *const actions[] = {"mv_create('v', 'SELECT * FROM t')", "mv_refresh('v')",
                                        "mv_refresh_all()", "mv_audit('v')", "mv_drop('v')"};
  (void)state;
  for (int wal = 0; wal < 2; wal++) {
    const char *path = scratch_path();
    sqlite3 *db = open_database(path);
    sqlite3 *other = open_plain(path);
    sqlite3_busy_timeout(other, 2000);
    run(db, "PRAGMA journal_mode = %s; CREATE TABLE t(a)", wal ? "wal" : "delete");
    for (int i = 0; i < 5; i++) {
      pthread_t writer;
      run(other, "BEGIN; INSERT INTO t VALUES (1)");
      assert_int_equal(pthread_create(&writer, NULL, commit_soon, other), 0);
      run(db, "BEGIN; SELECT %s; COMMIT", actions[i]);
      pthread_join(writer, NULL);
      if (i < 3) expect_view_equals(db, "v", "SELECT * FROM t");
    }
    close_database(other);
    close_database(db);
  }
}

static int wait_once(void *waits, int tries) {
  (void)tries;
  ++*(int *)waits;
  sqlite3_sleep(30);
  return 0;
}

static void an_action_waits_once(void **state) {
  static const char *const actions[] = {"SELECT mv_refresh('v')", "SELECT mv_refresh_all()",
                                        "SELECT mv_scheduler('raise', 1)",
                                        "BEGIN; SELECT mv_refresh('v')"};
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  sqlite3 *other = open_plain(path);
  run(db,
      "PRAGMA journal_mode = wal; UPDATE mv_settings SET value = '20ms' WHERE key = 'busy_timeout';"
      "SELECT mv_create('v', 'SELECT 1'), mv_create('w', 'SELECT 2'), mv_clock('2099-01-01')");
  run(other, "BEGIN IMMEDIATE");
  for (int i = 0; i < 4; i++) {
    int waits = 0;
    sqlite3_busy_handler(db, wait_once, &waits);
    expect_error(db, "database is locked", "%s", actions[i]);
    assert_int_equal(waits, 1);
  }
  close_database(other);
  close_database(db);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(an_action_in_a_new_transaction_waits_as_an_insert_would),
      database_test(an_action_waits_once),
  };
  return cmocka_run_group_tests_name("waiting", tests, NULL, NULL);
}
