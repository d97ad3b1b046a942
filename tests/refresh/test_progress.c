/* The callback of mvmod_run_handler(). */
#include <string.h>

#include "mvmod.h"
#include "support/database.h"

typedef struct Watcher {
  int calls;
  int cancel_at; /* the call that cancels; 0 for none */
  char log[1024];
} Watcher;

static int watch(void *data, const char *view, const char *stage, sqlite3_int64 rows) {
  Watcher *watcher = data;
  size_t used = strlen(watcher->log);
  sqlite3_snprintf((int)(sizeof watcher->log - used), watcher->log + used, "%s %s %lld;", view,
                   stage, rows);
  return ++watcher->calls == watcher->cancel_at;
}

static void make_source(sqlite3 *db, int rows) {
  run(db,
      "CREATE TABLE t AS WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s"
      " WHERE n < %d) SELECT n AS id, n AS x FROM s",
      rows);
}

static void tells_each_stage_and_its_rows(void **state) {
  sqlite3 *db = *state;
  Watcher watcher = {0};
  make_source(db, 5000);
  assert_int_equal(mvmod_run_handler(db, watch, &watcher), SQLITE_OK);
  run(db, "SELECT mv_create('v', 'SELECT * FROM t', 'unique_key', 'id')");
  assert_string_equal(watcher.log, "v query 0;v query 4096;v query 5000;v check 0;"
                                   "v write 0;v write 4096;v write 5000;v commit 0;");
  run(db,
      "UPDATE t SET x = 0 WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (0, 0);"
      "INSERT INTO mv_checks(subject, type, query)"
      " VALUES ('v', 'custom_sql', 'SELECT * FROM v WHERE x < 0')");
  watcher = (Watcher){0};
  run(db, "SELECT mv_refresh('V')");
  assert_non_null(strstr(watcher.log, "v write 0;v write 3;v check 0;v commit 0;"));
  watcher = (Watcher){0};
  assert_int_equal(mvmod_run_handler(db, NULL, NULL), SQLITE_OK);
  run(db, "SELECT mv_refresh('v')");
  assert_int_equal(watcher.calls, 0);
}

/* Cancels at the first call, then at the second, and so on until the run gets through. */
static void cancel_at_every_call(const char *options, const char *change, bool in_transaction) {
  sqlite3 *db = open_database(":memory:");
  make_source(db, 13000);
  run(db, "SELECT mv_create('v', 'SELECT * FROM t', %s); CREATE INDEX i ON v(x)", options);
  run(db, "INSERT INTO mv_checks(subject, type, query)"
          " VALUES ('v', 'custom_sql', 'SELECT * FROM v WHERE x IS NULL');"
          "CREATE TABLE earlier AS SELECT * FROM v");
  run(db, "%s; %s", in_transaction ? "BEGIN" : "", change);
  int cancel_at = 1;
  for (;; cancel_at++) {
    Watcher watcher = {.cancel_at = cancel_at};
    mvmod_run_handler(db, watch, &watcher);
    int rc = sqlite3_exec(db, "SELECT mv_refresh('v')", NULL, NULL, NULL);
    assert_int_equal(sqlite3_get_autocommit(db), !in_transaction);
    if (watcher.calls < cancel_at) break;
    assert_int_equal(rc, SQLITE_INTERRUPT);
    assert_non_null(strstr(sqlite3_errmsg(db), "cannot refresh 'v': cancelled"));
    assert_int_equal(watcher.calls, cancel_at);
    expect(db, "interrupted|0|1",
           "SELECT status, failures, (SELECT count(*) FROM sqlite_schema WHERE name = 'i')"
           " FROM mv_views");
    expect(db, "1",
           "SELECT (SELECT count(*) || total(x) FROM v) ="
           " (SELECT count(*) || total(x) FROM earlier)");
  }
  assert_true(cancel_at > 5);
  if (in_transaction) run(db, "COMMIT");
  expect_view_equals(db, "v", "SELECT * FROM t");
  assert_false(select_int(db, "SELECT (SELECT total(x) FROM v) = (SELECT total(x) FROM earlier)"));
  close_database(db);
}

static void a_cancel_changes_nothing(void **state) {
  (void)state;
  for (int in_transaction = 0; in_transaction < 2; in_transaction++) {
    cancel_at_every_call("'timeout', 0", "UPDATE t SET x = -x", in_transaction);
    cancel_at_every_call("'unique_key', 'id'", "UPDATE t SET x = -x WHERE id < 4200",
                         in_transaction);
    cancel_at_every_call("'mode', 'tracked'", "DELETE FROM t WHERE id < 4200", in_transaction);
    cancel_at_every_call("'mode', 'incremental', 'incremental_column', 'id', 'unique_key', 'id'",
                         "INSERT INTO t SELECT id + 13000, x FROM t LIMIT 5000", in_transaction);
  }
}

static void cancels_a_query_that_yields_no_rows(void **state) {
  sqlite3 *db = *state;
  Watcher watcher = {.cancel_at = 3};
  mvmod_run_handler(db, watch, &watcher);
  run(db, "BEGIN; CREATE TABLE kept(x)");
  expect_error(db, "cancelled by the host's callback in the query stage",
               "SELECT mv_create('v', 'WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1"
               " FROM s) SELECT max(n) AS n FROM s', 'timeout', 0)");
  assert_string_equal(watcher.log, "v query 0;v query 0;v query 0;");
  run(db, "COMMIT");
  expect(db, "0|0", "SELECT count(*), (SELECT count(*) FROM kept) FROM mv_views");
}

static void a_cancel_ends_a_tick_and_leaves_the_views_due(void **state) {
  sqlite3 *db = *state;
  Watcher watcher = {.cancel_at = 1};
  run(db, "SELECT mv_create('a', 'SELECT 1 AS x', 'build', 0);"
          "SELECT mv_create('b', 'SELECT 2 AS x', 'build', 0)");
  mvmod_run_handler(db, watch, &watcher);
  expect_error(db, "cancelled", "SELECT mv_scheduler()");
  expect(db, "interrupted", "SELECT status FROM mv_runs");
  expect(db, "2", "SELECT json_extract(mv_scheduler(), '$.completed')");
}

static void is_not_called_once_the_rows_are_committed(void **state) {
  sqlite3 *db = *state;
  Watcher watcher = {0};
  make_source(db, 700);
  run(db, "SELECT mv_create('v', 'SELECT * FROM t'); UPDATE mv_settings SET value = 'off'"
          " WHERE key = 'gate'; INSERT INTO mv_checks(subject, type, query)"
          " VALUES ('v', 'custom_sql', 'SELECT 1 FROM v a, v b WHERE a.x + b.x < 0')");
  mvmod_run_handler(db, watch, &watcher);
  run(db, "SELECT mv_refresh('v')");
  assert_string_equal(strstr(watcher.log, "v commit"), "v commit 0;");
  expect(db, "passed", "SELECT status FROM mv_checks");
}

static void needs_the_extension(void **state) {
  (void)state;
  sqlite3 *db = open_plain(":memory:");
  assert_int_equal(mvmod_run_handler(db, watch, NULL), SQLITE_ERROR);
  close_database(db);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(tells_each_stage_and_its_rows),
      cmocka_unit_test(a_cancel_changes_nothing),
      database_test(cancels_a_query_that_yields_no_rows),
      database_test(a_cancel_ends_a_tick_and_leaves_the_views_due),
      database_test(is_not_called_once_the_rows_are_committed),
      cmocka_unit_test(needs_the_extension),
  };
  return cmocka_run_group_tests_name("progress", tests, NULL, NULL);
}
