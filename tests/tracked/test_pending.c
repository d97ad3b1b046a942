/* mv_views.pending, and the refresh that does nothing unless that says so. */
#include "support/database.h"

#define PENDING "SELECT pending FROM mv_views WHERE name = 'v'"

static void define(sqlite3 *db, const char *query) {
  run(db,
      "CREATE TABLE t(id INTEGER PRIMARY KEY, k INT, note TEXT, day TEXT); INSERT INTO t VALUES (1, 1, 'a', '2024-01-01'), (2, 2, 'b', '2024-01-05');"
      "CREATE VIEW p AS SELECT k FROM t; SELECT mv_clock('2024-01-04 10:00'); SELECT mv_create('v', %Q, 'mode', 'tracked')",
      query);
}

static void whatever_a_refresh_would_publish_is_pending(void **state) {
  static const char *const changes[] = {"INSERT INTO t(k) VALUES (3)",
                                        "UPDATE t SET k = 9 WHERE id = 1",
                                        "DELETE FROM t WHERE id = 2",
                                        "DELETE FROM v",
                                        "DROP VIEW p; CREATE VIEW p AS SELECT -k AS k FROM t",
                                        "UPDATE mv_views SET query = 'SELECT max(k) AS s FROM p'",
                                        "DROP TABLE v"};
  sqlite3 *db = *state;
  define(db, "SELECT sum(k) AS s FROM p");
  for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
    expect(db, "0", PENDING);
    run(db, "%s", changes[i]);
    expect(db, "1", PENDING);
    run(db, "SELECT mv_refresh('v', 'if_pending', 1)");
    expect(db, "0", "SELECT mv_verify('v')");
  }
  run(db,
      "UPDATE t SET note = 'z'; CREATE TABLE other(x); SELECT mv_create('w', 'SELECT k FROM t', 'mode', 'tracked')");
  expect(db, "0|0", "SELECT min(pending), max(pending) FROM mv_views");
}

static void the_clock_counts_once_it_changes_a_value(void **state) {
  sqlite3 *db = *state;
  define(db, "SELECT count(*) AS n FROM t WHERE day <= date('now')");
  run(db, "SELECT mv_clock('2024-01-04 23:00')");
  expect(db, "0", PENDING);
  run(db, "SELECT mv_clock('2024-01-05 00:00')");
  expect(db, "1", PENDING);
  run(db, "SELECT mv_refresh('v', 'if_pending', 1)");
  expect(db, "2", "SELECT n FROM v");
  expect(db, "0", PENDING);
}

static void what_cannot_be_known_is_null_and_is_refreshed(void **state) {
  sqlite3 *db = *state;
  define(db, "SELECT sum(k) AS s FROM t");
  run(db,
      "CREATE VIRTUAL TABLE words USING fts5(w); SELECT mv_create('whole', 'SELECT k FROM t');"
      "SELECT mv_create('found', 'SELECT count(*) AS n FROM t JOIN words ON w = note', 'mode', 'tracked');"
      "SELECT mv_untrack('t'); UPDATE t SET k = 5; INSERT INTO words VALUES ('a')");
  expect(db, "0", "SELECT count(pending) FROM mv_views");
  expect(db, "3", "SELECT json_extract(mv_refresh_all('if_pending', 1), '$.completed')");
  expect(db, "10|1", "SELECT s, n FROM v, found");
  expect(db, "v", "SELECT group_concat(name) FROM mv_views WHERE pending NOT NULL");
  run(db, "DROP VIEW p; DROP TABLE t");
  expect(db, "NULL", PENDING);
  expect_error(db, "no such table", "SELECT mv_refresh('v', 'if_pending', 1)");
}

static void a_blocked_view_stays_pending(void **state) {
  sqlite3 *db = *state;
  define(db, "SELECT k FROM t");
  run(db,
      "INSERT INTO mv_checks(subject, type, column_name) VALUES ('v', 'not_null', 'k'); INSERT INTO t(k) VALUES (NULL)");
  expect_error(db, "blocked", "SELECT mv_refresh('v', 'if_pending', 1)");
  expect(db, "1", PENDING);
  run(db, "DELETE FROM t WHERE k IS NULL; SELECT mv_refresh('v', 'if_pending', 1)");
  expect(db, "0", PENDING);
}

static void with_nothing_pending_no_lock_is_taken_and_nothing_recorded(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  run(db,
      "PRAGMA journal_mode = WAL; UPDATE mv_settings SET value = '0' WHERE key = 'busy_timeout'");
  define(db, "SELECT k FROM t");
  run(db, "SELECT mv_create('top', 'SELECT max(k) AS k FROM v', 'mode', 'tracked')");
  sqlite3 *writer = open_plain(path);
  run(writer, "BEGIN IMMEDIATE; INSERT INTO t(k) VALUES (7)");
  expect(db, "0", PENDING);
  expect(
      db, "[null,\"completed\",\"unchanged\",2]",
      "SELECT json_extract(mv_refresh('v', 'if_pending', 1), '$.id', '$.status', '$.kind', '$.row_count')");
  expect(db, "[0,[]]",
         "SELECT json_extract(mv_refresh_all('if_pending', 1), '$.completed', '$.runs')");
  run(db, "BEGIN; SELECT mv_refresh('top', 'if_pending', 1, 'upstream', 1); COMMIT");
  expect(db, "2", "SELECT count(*) FROM mv_runs");
  run(writer, "COMMIT");
  expect(db, "10", "SELECT group_concat(pending, '') FROM mv_views");
  expect(db, "2", "SELECT json_extract(mv_refresh_all('if_pending', 1), '$.completed')");
  expect(db, "7", "SELECT k FROM top");
  close_database(writer);
  close_database(db);
}

static void a_history_of_none_keeps_the_last_success_and_failure(void **state) {
  sqlite3 *db = *state;
  define(db, "SELECT k FROM t");
  run(db,
      "UPDATE mv_settings SET value = 0 WHERE key = 'history'; INSERT INTO mv_checks(subject, type, column_name) VALUES ('v', 'not_null', 'k');"
      "SELECT mv_refresh('v'); INSERT INTO t(k) VALUES (NULL); SELECT mv_refresh('v', 'raise', 0); SELECT mv_refresh('v', 'raise', 0);"
      "DELETE FROM t WHERE k IS NULL; SELECT mv_refresh('v'); SELECT mv_refresh('v')");
  expect(db, "blocked,completed", "SELECT group_concat(status) FROM mv_runs");
  expect(db, "failed,passed", "SELECT group_concat(status) FROM mv_check_runs");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(whatever_a_refresh_would_publish_is_pending),
      database_test(the_clock_counts_once_it_changes_a_value),
      database_test(what_cannot_be_known_is_null_and_is_refreshed),
      database_test(a_blocked_view_stays_pending),
      database_test(with_nothing_pending_no_lock_is_taken_and_nothing_recorded),
      database_test(a_history_of_none_keeps_the_last_success_and_failure),
  };
  return cmocka_run_group_tests_name("pending changes", tests, NULL, NULL);
}
