/* What mv_attention lists before any run or audit has found it, and what it must not list. */
#define _POSIX_C_SOURCE 200809L
#include "mvmod.h"
#include "support/schedule.h"

#include <sys/wait.h>
#include <unistd.h>

#define PROBLEMS "SELECT name, problem FROM mv_attention"
#define OUTBOX "SELECT kind, audience, subjects FROM mv_notifications"

static sqlite3 *open_read_only(const char *path) {
  sqlite3 *db = NULL;
  assert_int_equal(sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
  assert_int_equal(sqlite3_mvmod_init(db, NULL, NULL), SQLITE_OK);
  return db;
}

static void a_query_that_does_not_compile_is_listed_at_once(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  run(db, "CREATE TABLE t(x); SELECT mv_create('a', 'SELECT x FROM t', 'cadence', '100y')");
  sqlite3 *reader = open_read_only(path);
  expect(reader, "", PROBLEMS);
  run(db, "SELECT mv_scheduler('raise', 1); ALTER TABLE t RENAME x TO y");
  int64_t changes = sqlite3_total_changes64(db);
  expect(reader, "a|broken|1",
         "SELECT name, problem, detail LIKE 'no such column: x%%' FROM mv_attention");
  expect(reader, "1", "SELECT mv_report() LIKE '%%no such column: x%%'");
  expect_error(db, "a (broken)", "SELECT mv_scheduler('raise', 1)");
  assert_int_equal(sqlite3_total_changes64(db), changes);
  run(db, "ALTER TABLE t RENAME y TO x; SELECT mv_scheduler('raise', 1)");
  expect(reader, "", PROBLEMS);
  close_database(reader);
  close_database(db);
}

static void any_change_of_schema_that_breaks_a_query_is_listed(void **state) {
  static const char *const changes[] = {"DROP TABLE u", "DROP TABLE v",        "DROP VIEW p",
                                        "DROP TABLE t", "ALTER TABLE u ADD x", "DROP TABLE aux.w"};
  sqlite3 *db = *state;
  run(db,
      "ATTACH '' AS aux; CREATE TABLE aux.w(z); CREATE TABLE t(x); CREATE TABLE u(y);"
      "CREATE VIEW p AS SELECT * FROM t; SELECT mv_create('v', 'SELECT x, y FROM p, u, aux.w')");
  for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
    expect(db, "", PROBLEMS);
    run(db, "BEGIN; %s", changes[i]);
    expect(db, "v|broken", PROBLEMS);
    run(db, "ROLLBACK");
  }
}

static void a_lost_column_that_sqlite_takes_for_a_string_is_listed(void **state) {
  sqlite3 *db = *state;
  set_minute(db, 0);
  run(db, "CREATE TABLE raw(Amount); CREATE VIEW p AS SELECT \"Amount\" AS amt FROM raw;"
          "SELECT mv_create('v', 'SELECT amt FROM p', 'cadence', '1h');"
          "INSERT INTO mv_checks(subject, type, column_name) VALUES ('p', 'not_null', 'amt');"
          "DROP TABLE raw; CREATE TABLE raw(Total)");
  expect(db, "v|broken\np|check_errored", PROBLEMS);
  expect_tick(db, 60, "v:failed");
  expect_tick(db, 120, "");
  run(db, "ALTER TABLE raw ADD Amount");
  expect_tick(db, 121, "v:completed");
}

static void same_value(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  sqlite3_result_value(call, argv[0]);
}

static int all_equal(void *data, int a_size, const void *a, int b_size, const void *b) {
  (void)data, (void)a_size, (void)a, (void)b_size, (void)b;
  return 0;
}

static void what_one_connection_lacks_is_no_problem(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  sqlite3_create_function(db, "mine", 1, SQLITE_UTF8, NULL, same_value, NULL, NULL);
  sqlite3_create_function(db, "abs", 2, SQLITE_UTF8, NULL, same_value, NULL, NULL);
  sqlite3_create_collation(db, "flat", SQLITE_UTF8, NULL, all_equal);
  run(db,
      "ATTACH '' AS aux; CREATE TABLE aux.w(x); CREATE TABLE t(x);"
      "SELECT mv_create('a', 'SELECT mine(x) FROM t'), mv_create('b', 'SELECT abs(x, 1) FROM t');"
      "SELECT mv_create('c', 'SELECT x FROM t ORDER BY x COLLATE flat');"
      "SELECT mv_create('d', 'SELECT x FROM aux.w'), mv_create('e', 'SELECT x FROM t');"
      "INSERT INTO mv_checks(subject, type, query) VALUES ('t', 'expression', 'mine(x)'),"
      " ('e', 'custom_sql', 'SELECT * FROM aux.w')");
  sqlite3 *other = open_read_only(path);
  run(other, "CREATE TEMP TABLE t(unrelated)");
  expect(other, "", PROBLEMS);
  close_database(other);
  close_database(db);
}

static void views_that_wait_for_their_first_run_are_no_problem(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "SELECT mv_create('first', 'SELECT x FROM t', 'build', 0);"
          "SELECT mv_create('second', 'SELECT x FROM first', 'build', 0);"
          "INSERT INTO mv_checks(subject, type, column_name) VALUES ('second', 'not_null', 'x');"
          "UPDATE mv_views SET query = 'SELECT x, 1 AS y FROM t' WHERE name = 'a';"
          "UPDATE mv_views SET query = 'SELECT x, y FROM a' WHERE name = 'b';"
          "SELECT mv_audit('second', 'raise', 1)");
  expect(db, "", PROBLEMS "; " OUTBOX);
}

static void a_view_that_nothing_will_build_is_listed(void **state) {
  sqlite3 *db = *state;
  set_minute(db, 0);
  run(db,
      "CREATE TABLE t(x); SELECT mv_create('unticked', 'SELECT x FROM t', 'build', 0, 'cadence', '1h');"
      "SELECT mv_create('paused', 'SELECT x FROM t', 'build', 0, 'cadence', 'never')");
  expect(db, "paused|behind", PROBLEMS);
  run(db, "SELECT mv_refresh('paused')");
  set_minute(db, 121);
  expect(db, "unticked|behind|61m", "SELECT name, problem, behind_by FROM mv_attention");
}

static void a_check_that_does_not_compile_is_listed_at_once(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db,
      "CREATE TABLE u(y, z); CREATE TABLE known(x);"
      "INSERT INTO mv_checks(subject, type, column_name, options) VALUES"
      " ('b', 'relationships', 'x', '{\"to\": \"known\", \"to_column\": \"x\"}'), ('u', 'not_null', 'y', NULL);"
      "DROP TABLE known; ALTER TABLE u DROP y");
  expect(db, "b|check_errored\nu|check_errored", PROBLEMS);
  run(db, "UPDATE mv_checks SET enabled = 0");
  expect(db, "", PROBLEMS);
}

static int die(void *data, const char *view, const char *stage, sqlite3_int64 rows) {
  (void)data, (void)view, (void)stage, (void)rows;
  _exit(0);
}

static void a_first_build_that_was_killed_is_listed(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  run(db, "CREATE TABLE t(x); SELECT mv_create('v', 'SELECT x FROM t', 'build', 0)");
  close_database(db);
  if (fork() == 0) {
    db = open_database(path);
    mvmod_run_handler(db, die, NULL);
    sqlite3_exec(db, "SELECT mv_scheduler()", NULL, NULL, NULL);
    _exit(1);
  }
  int status = -1;
  wait(&status);
  assert_int_equal(status, 0);
  sqlite3 *reader = open_read_only(path);
  expect(reader, "running\nv|interrupted", "SELECT status FROM mv_runs; " PROBLEMS);
  db = open_database(path);
  run(db, "SELECT mv_scheduler('raise', 1)");
  expect(reader, "", PROBLEMS);
  close_database(reader);
  close_database(db);
}

typedef struct Onlooker {
  sqlite3 *db;
  int looks;
  int64_t problems;
} Onlooker;

static int look_at_commit(void *data) {
  Onlooker *onlooker = data;
  if (select_int(onlooker->db, "SELECT count(*) FROM mv_runs WHERE status = 'running'") == 0)
    return 0;
  onlooker->looks++;
  onlooker->problems += select_int(onlooker->db, "SELECT count(*) FROM mv_attention");
  run(onlooker->db, "BEGIN; SELECT * FROM t");
  return 0;
}

static void a_run_is_not_dead_while_it_commits_or_after(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  run(db,
      "PRAGMA journal_mode = WAL; CREATE TABLE t(x); SELECT mv_create('v', 'SELECT x FROM t', 'build', 0)");
  Onlooker onlooker = {open_read_only(path)};
  sqlite3_commit_hook(db, look_at_commit, &onlooker);
  run(db, "SELECT mv_scheduler()");
  assert_int_equal(onlooker.looks, 1);
  assert_int_equal(onlooker.problems, 0);
  expect(onlooker.db, "running", "SELECT status FROM mv_runs; " PROBLEMS "; COMMIT");
  close_database(onlooker.db);
  close_database(db);
}

static void checks_whose_subject_is_gone_are_reported(void **state) {
  static const char *const cases[][3] = {
      {"u", "ALTER TABLE u RENAME TO moved", "ALTER TABLE moved RENAME TO u"},
      {"p", "DROP VIEW p", "CREATE VIEW p AS SELECT 1 AS y"}};
  sqlite3 *db = *state;
  set_minute(db, 0);
  run(db,
      "CREATE TABLE u(y); CREATE VIEW p AS SELECT 1 AS y;"
      "INSERT INTO mv_checks(subject, type, column_name, severity) VALUES"
      " ('u', 'not_null', 'y', 'error'), ('u', 'unique', 'y', 'error'), ('p', 'unique', 'y', 'warning');"
      "UPDATE mv_sources SET check_cadence = NULL WHERE name = 'p'; SELECT mv_scheduler('raise', 1)");
  for (int i = 0; i < 2; i++) {
    const char *subject = cases[i][0];
    const char *kinds =
        "SELECT group_concat(kind) FROM mv_notifications WHERE subjects = json_array(%Q)";
    run(db, cases[i][1]);
    expect(db, subject, "SELECT name FROM mv_attention WHERE problem = 'check_errored'");
    expect_error(db, "(check_errored)", "SELECT mv_scheduler('raise', 1)");
    expect(db, "check_failed", kinds, subject);
    expect_error(db, "is gone*DELETE FROM mv_checks", "SELECT mv_audit(%Q, 'raise', 1)", subject);
    expect_tick(db, 1440 * (i + 1), "");
    int64_t changes = sqlite3_total_changes64(db);
    run(db, "SELECT mv_scheduler()");
    assert_int_equal(sqlite3_total_changes64(db), changes);
    run(db, cases[i][2]);
    expect(db, "", PROBLEMS);
    run(db, "SELECT mv_scheduler('raise', 1)");
    expect(db, "check_failed,recovered", kinds, subject);
  }
}

static void deleting_such_checks_ends_the_problem(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE u(y); INSERT INTO mv_checks(subject, type, column_name) VALUES ('u', 'unique', 'y');"
      "ALTER TABLE u RENAME TO moved; SELECT mv_scheduler()");
  expect(db, "u|check_errored", PROBLEMS);
  run(db, "DELETE FROM mv_checks WHERE subject = 'u'; SELECT mv_scheduler('raise', 1)");
  expect(db, "", PROBLEMS);
}

static void a_calm_connection_notices_a_failed_audit(void **state) {
  sqlite3 *db = *state;
  create_chain(db);
  run(db, "INSERT INTO mv_checks(subject, type, query) VALUES ('t', 'expression', 'x < 5');"
          "SELECT mv_scheduler('raise', 1); SELECT mv_scheduler('raise', 1);"
          "UPDATE t SET x = 9; SELECT mv_audit('t')");
  expect_error(db, "t (check_failed)", "SELECT mv_scheduler('raise', 1)");
}

static int count_step(void *steps) {
  ++*(int *)steps;
  return 0;
}

static int steps_when_warm(sqlite3 *db, const char *sql) {
  int steps = 0;
  run(db, "%s; %s", sql, sql);
  sqlite3_progress_handler(db, 1, count_step, &steps);
  run(db, "%s", sql);
  sqlite3_progress_handler(db, 0, NULL, NULL);
  return steps;
}

static void an_idle_tick_stays_flat_when_it_raises_or_a_view_is_broken(void **state) {
  sqlite3 *db = *state;
  int raising[2];
  int broken[2];
  set_minute(db, 0);
  run(db,
      "CREATE TABLE t(x); CREATE TABLE u AS SELECT 1 AS x; SELECT mv_create('w', 'SELECT x FROM u')");
  for (int large = 0, count = 0; large < 2; large++) {
    for (; count < (large ? 100 : 10); count++)
      run(db, "SELECT mv_create('v%d', 'SELECT x FROM t')", count);
    raising[large] = steps_when_warm(db, "SELECT mv_scheduler('raise', 1)");
    run(db, "DROP TABLE u; SELECT mv_refresh('w', 'raise', 0)");
    broken[large] = steps_when_warm(db, "SELECT mv_scheduler()");
    run(db, "CREATE TABLE u AS SELECT 1 AS x");
  }
  assert_in_range(raising[1], 1, 2 * raising[0]);
  assert_in_range(broken[1], 1, 2 * broken[0]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_query_that_does_not_compile_is_listed_at_once),
      database_test(any_change_of_schema_that_breaks_a_query_is_listed),
      database_test(a_lost_column_that_sqlite_takes_for_a_string_is_listed),
      cmocka_unit_test(what_one_connection_lacks_is_no_problem),
      database_test(views_that_wait_for_their_first_run_are_no_problem),
      database_test(a_view_that_nothing_will_build_is_listed),
      database_test(a_check_that_does_not_compile_is_listed_at_once),
      cmocka_unit_test(a_first_build_that_was_killed_is_listed),
      cmocka_unit_test(a_run_is_not_dead_while_it_commits_or_after),
      database_test(checks_whose_subject_is_gone_are_reported),
      database_test(deleting_such_checks_ends_the_problem),
      database_test(a_calm_connection_notices_a_failed_audit),
      database_test(an_idle_tick_stays_flat_when_it_raises_or_a_view_is_broken),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
