/* Ticks on several connections and in several processes, and ticks that die. */
#define _POSIX_C_SOURCE 200809L
#include "support/schedule.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the SQL function hook() does, once, while a view is being staged. */
typedef struct Hook {
  void (*action)(struct Hook *);
  sqlite3 *other;
  const char *sql;
  const char *expected;
  int calls;
} Hook;

static void call_hook(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  Hook *hook = sqlite3_user_data(call);
  void (*action)(Hook *) = hook->action;
  hook->action = NULL;
  hook->calls++;
  if (action) action(hook);
  sqlite3_result_value(call, argv[0]);
}

static void use_other(Hook *hook) {
  expect(hook->other, hook->expected, "%s", hook->sql);
}

static void die(Hook *hook) {
  (void)hook;
  kill(getpid(), SIGKILL);
}

static sqlite3 *open_hooked(const char *path, Hook *hook, int minute) {
  sqlite3 *db = open_database(path);
  sqlite3_create_function(db, "hook", 1, SQLITE_UTF8, hook, call_hook, NULL, NULL);
  sqlite3_busy_timeout(db, 20000);
  run(db, "PRAGMA synchronous = OFF");
  set_minute(db, minute);
  return db;
}

/* The chain, with b calling hook(), and then z, which stands alone. */
static const char *create_hooked_chain(const char *journal_mode) {
  const char *path = scratch_path();
  Hook hook = {0};
  sqlite3 *db = open_hooked(path, &hook, 0);
  run(db, "PRAGMA journal_mode = %s", journal_mode);
  create_chain(db);
  run(db, "SELECT mv_create('b', 'SELECT hook(x) AS x FROM a', 'replace', 1);"
          "SELECT mv_create('z', 'SELECT x FROM t', 'cadence', '1h'); UPDATE t SET x = 2");
  close_database(db);
  return path;
}

static void expect_no_lease(const char *path) {
  for (int view = 1; view < 40; view++) {
    char name[400];
    assert_int_not_equal(
        access(sqlite3_snprintf(sizeof name, name, "%s-mvrun%d", path, view), F_OK), 0);
  }
}

static void a_second_tick_takes_only_what_is_free(void **state) {
  (void)state;
  const char *path = create_hooked_chain("wal");
  Hook idle = {0};
  Hook hook = {
      use_other, open_hooked(path, &idle, 60),
      "SELECT json_extract(mv_scheduler('raise', 1), '$.completed', '$.runs[0].view_name');"
      "SELECT view_name FROM mv_runs WHERE status = 'running'; INSERT INTO t SELECT 3",
      "[1,\"z\"]\nb"};
  sqlite3 *db = open_hooked(path, &hook, 60);
  expect_tick(db, 60, ALL_THREE);
  assert_int_equal(hook.calls + idle.calls, 1);
  expect_tick(hook.other, 60, "");
  expect(db, "completed|4",
         "SELECT status, count(*) FROM mv_runs WHERE origin = 'schedule' GROUP BY 1");
  expect_no_lease(path);
  close_database(db);
  close_database(hook.other);
}

static void others_may_change_a_running_view(void **state) {
  static const char *const cases[][2] = {
      {"SELECT 1 WHERE NOT mv_refresh('b') NOT NULL", ALL_THREE " z:completed"},
      {"SELECT 1 WHERE NOT mv_drop('b', 'cascade', 1) NOT NULL", "a:completed z:completed"},
      {"UPDATE mv_views SET cadence = NULL WHERE name = 'c'",
       "a:completed b:completed z:completed"}};
  (void)state;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const char *path = create_hooked_chain("wal");
    Hook idle = {0};
    Hook hook = {use_other, open_hooked(path, &idle, 60), cases[i][0], ""};
    sqlite3 *db = open_hooked(path, &hook, 60);
    expect_tick(db, 60, cases[i][1]);
    expect(db, "completed", "SELECT DISTINCT status FROM mv_runs");
    expect_no_lease(path);
    close_database(db);
    close_database(hook.other);
  }
}

static void a_locked_out_tick_records_no_failure(void **state) {
  (void)state;
  const char *path = create_hooked_chain("wal");
  Hook hook = {use_other, open_plain(path), "BEGIN IMMEDIATE", ""};
  sqlite3 *db = open_hooked(path, &hook, 0);
  sqlite3_busy_timeout(db, 0);
  run(db, "UPDATE mv_settings SET value = 0 WHERE key = 'busy_timeout'");
  run(hook.other, "BEGIN IMMEDIATE");
  expect(db, "NULL", "SELECT json_extract(mv_scheduler('raise', 1), '$.stopped')");
  expect_tick(db, 60, "a:interrupted");
  expect_error(db, "cut short*locked", "SELECT mv_scheduler('raise', 1)");
  run(hook.other, "COMMIT");
  expect_tick(db, 60, "a:completed b:interrupted z:interrupted");
  run(hook.other, "COMMIT");
  expect_tick(db, 60, "z:completed b:completed c:completed");
  expect(db, "0", "SELECT max(failures) FROM mv_views");
  expect_no_lease(path);
  close_database(db);
  close_database(hook.other);
}

static void crash_while_staging_b(const char *path) {
  pid_t child = fork();
  if (child == 0) {
    run(open_hooked(path, &(Hook){die}, 60), "SELECT mv_scheduler()");
    _exit(0);
  }
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_true(WIFSIGNALED(status));
}

static void a_killed_run_is_interrupted(void **state) {
  (void)state;
  for (int way = 0; way < 4; way++) {
    const char *path = create_hooked_chain(way % 2 ? "wal" : "delete");
    crash_while_staging_b(path);
    Hook hook = {0};
    sqlite3 *db = open_hooked(path, &hook, 60);
    expect(db, "2|1", "SELECT a.x, b.x FROM a, b");
    if (way < 2)
      expect_tick(db, 60, "z:completed b:completed c:completed");
    else
      run(db, "SELECT mv_refresh('b')");
    expect(db, "interrupted\ncompleted",
           "SELECT status FROM mv_runs WHERE view_name = 'b' AND started_at >= '2030-01-01 01'");
    expect(db, "0|0",
           "SELECT max(failures), (SELECT count(*) FROM mv_notifications) FROM mv_views");
    expect_no_lease(path);
    close_database(db);
  }
}

static void a_crash_loses_no_notification(void **state) {
  (void)state;
  const char *path = create_hooked_chain("wal");
  Hook hook = {0};
  sqlite3 *db = open_hooked(path, &hook, 0);
  run(db, POISON "; UPDATE mv_views SET query = 'SELECT hook(x) AS x FROM t' WHERE name = 'b'");
  close_database(db);
  crash_while_staging_b(path);
  db = open_hooked(path, &hook, 60);
  run(db, "SELECT mv_drop('b', 'cascade', 1)");
  expect_tick(db, 60, "z:completed");
  expect(db, "failing|[\"a\"]", "SELECT kind, subjects FROM mv_notifications");
  expect_no_lease(path);
  close_database(db);
}

enum { RACERS = 4, RACED_VIEWS = 30, RACES = 4 };

/* Returns how many times they staged a view, in all. */
static int race(const char *path, int minute) {
  int gate[2];
  int staged = 0;
  assert_int_equal(pipe(gate), 0);
  for (int i = 0; i < RACERS; i++) {
    if (fork() != 0) continue;
    Hook hook = {0};
    sqlite3 *db = open_hooked(path, &hook, minute);
    close(gate[1]);
    bool worked = read(gate[0], &(char){0}, 1) == 0 &&
                  sqlite3_exec(db, "SELECT mv_scheduler()", NULL, NULL, NULL) == SQLITE_OK;
    _exit(worked ? hook.calls : 255);
  }
  close(gate[0]);
  close(gate[1]);
  for (int status = 0; wait(&status) > 0;) staged += WIFEXITED(status) ? WEXITSTATUS(status) : 255;
  return staged;
}

static void racing_processes_run_each_view_once(void **state) {
  (void)state;
  for (int wal = 0; wal < 2; wal++) {
    const char *path = scratch_path();
    Hook hook = {0};
    sqlite3 *db = open_hooked(path, &hook, 0);
    run(db,
        "PRAGMA journal_mode = %s; CREATE TABLE v0(x); INSERT INTO v0 VALUES (0);"
        "INSERT INTO mv_checks(subject, type, column_name, severity) VALUES ('v0', 'not_null', 'x', 'warning')",
        wal ? "wal" : "delete");
    for (int i = 1; i <= RACED_VIEWS; i++)
      run(db, "SELECT mv_create('v%d', 'SELECT hook(min(a.x, b.x)) AS x FROM v%d a, v%d b')", i,
          i / 2, i / 3);
    for (int day = 1; day <= RACES; day++) {
      run(db, "UPDATE v0 SET x = %d", day);
      close_database(db);
      assert_int_equal(race(path, 1440 * day), RACED_VIEWS);
      db = open_hooked(path, &hook, 0);
      for (int i = 1; i <= RACED_VIEWS; i++)
        assert_int_equal(select_int(db, "SELECT x FROM v%d", i), day);
      assert_int_equal(select_int(db, "SELECT count(*) FROM mv_runs"), (day + 1) * RACED_VIEWS);
      assert_int_equal(select_int(db, "SELECT count(*) FROM mv_check_runs"), day);
    }
    expect_no_lease(path);
    close_database(db);
  }
}

static void without_a_lease_the_later_run_gives_way(void **state) {
  (void)state;
  const char *path = create_hooked_chain("wal");
  char lease[400];
  assert_int_equal(mkdir(sqlite3_snprintf(sizeof lease, lease, "%s-mvrun2", path), 0700), 0);
  Hook idle = {0};
  Hook hook = {use_other, open_hooked(path, &idle, 60),
               "SELECT json_extract(mv_scheduler(), '$.completed')", "3"};
  sqlite3 *db = open_hooked(path, &hook, 60);
  expect_tick(db, 60, "a:completed");
  expect(db, "completed|4",
         "SELECT status, count(*) FROM mv_runs WHERE origin = 'schedule' GROUP BY 1");
  assert_int_equal(rmdir(lease), 0);
  close_database(db);
  close_database(hook.other);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_second_tick_takes_only_what_is_free),
      cmocka_unit_test(others_may_change_a_running_view),
      cmocka_unit_test(a_locked_out_tick_records_no_failure),
      cmocka_unit_test(a_killed_run_is_interrupted),
      cmocka_unit_test(a_crash_loses_no_notification),
      cmocka_unit_test(racing_processes_run_each_view_once),
      cmocka_unit_test(without_a_lease_the_later_run_gives_way),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
