/* Readers, writers, schedulers and an administrator on one database at once: as processes, as
 * threads, and in a process that is killed at a random moment. MVMOD_ROUNDS, MVMOD_KILLS and
 * MVMOD_SEED make a longer run. An argument is a pattern for the tests to run.
 *
 * Each write moves money between two accounts, so in every whole version of a view the totals add
 * up to nothing. Some writes move a sum that the checks forbid, and it must never be seen. */
#define _POSIX_C_SOURCE 200809L
#include "support/database.h"

#include "mvmod.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define QUERY "SELECT day, sum(amount) AS total, sum(writes) AS writes FROM accounts GROUP BY day"
#define WIDER_QUERY                                                                                \
  "SELECT day, count(*) AS n, sum(amount) AS total, sum(writes) AS writes FROM accounts GROUP BY day"
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { ACCOUNTS = 200, DAYS = 20, FORBIDDEN = 100000000 };

/* The first three are named for their modes. The last reads `tracked`. */
static const char *const views[] = {"full", "incremental", "tracked", "chained"};

typedef struct Worker {
  void (*step)(struct Worker *);
  const char *path;
  uint64_t seed;
  long rounds;
  sqlite3 *db;
  bool failed;
} Worker;

/* cmocka's assertions cannot be used outside its own thread. */
static void complain(Worker *worker, const char *sql, const char *problem) {
  if (!worker->failed) print_error("%.300s\n  %.300s\n", sql, problem);
  worker->failed = true;
}

static int refuse_row(void *unused, int count, char **values, char **names) {
  (void)unused, (void)count, (void)values, (void)names;
  return 1;
}

/* Runs and frees `sql`, which must return no row. It may be locked out, or fail with `excuse`. */
static bool try_sql(Worker *worker, const char *excuse, char *sql) {
  int rc = sqlite3_exec(worker->db, sql, refuse_row, NULL, NULL);
  const char *message = rc == SQLITE_ABORT ? "returned a row" : sqlite3_errmsg(worker->db);
  if (rc != SQLITE_OK && rc != SQLITE_BUSY && !(excuse && strstr(message, excuse)))
    complain(worker, sql, message);
  sqlite3_free(sql);
  if (!sqlite3_get_autocommit(worker->db)) sqlite3_exec(worker->db, "ROLLBACK", NULL, NULL, NULL);
  return rc == SQLITE_OK;
}

static void call(Worker *worker, const char *excuse, char *action) {
  try_sql(worker, excuse, sqlite3_mprintf("SELECT 1 WHERE %z IS NULL", action));
}

static void read_views(Worker *worker) {
  for (size_t i = 0; i < COUNT_OF(views); i++)
    try_sql(worker, NULL,
            sqlite3_mprintf("SELECT 1 FROM (SELECT count(*) AS n, sum(total) AS sum, max(total) AS"
                            " most FROM \"%w\") WHERE n <> %d OR sum <> 0 OR most > %d",
                            views[i], DAYS, FORBIDDEN / 2));
}

static void move_money(Worker *worker, int from, int to, int amount) {
  while (!worker->failed &&
         !try_sql(worker, NULL,
                  sqlite3_mprintf(
                      "BEGIN IMMEDIATE; UPDATE accounts SET amount = amount - %d WHERE id = %d;"
                      "REPLACE INTO accounts SELECT id, day, amount + %d, writes + 1 FROM accounts"
                      " WHERE id = %d; UPDATE ledger SET writes = writes + 1; COMMIT",
                      amount, from, amount, to)))
    continue;
}

static void write_accounts(Worker *worker) {
  int from = (int)random_below(&worker->seed, ACCOUNTS);
  int to = (int)random_below(&worker->seed, ACCOUNTS);
  bool forbidden = random_below(&worker->seed, 4) == 0;
  move_money(worker, from, to, forbidden ? FORBIDDEN : 1 + from);
  read_views(worker);
  if (forbidden) move_money(worker, to, from, FORBIDDEN);
}

static void tick(Worker *worker) {
  call(worker, NULL,
       sqlite3_mprintf("mv_clock(1900000000 + 86400 * %u) || mv_scheduler()",
                       random_below(&worker->seed, 10000)));
}

static void refresh(Worker *worker) {
  call(worker, "blocked by",
       sqlite3_mprintf("mv_refresh(%Q, 'rebuild', %d)", random_of(&worker->seed, views),
                       random_below(&worker->seed, 8) == 0));
}

static void administer(Worker *worker) {
  static const char *const statements[] = {
      "VACUUM",
      "SELECT 1 WHERE mv_create('extra', 'SELECT * FROM accounts', 'mode', 'tracked', 'replace', 1) IS NULL",
      "SELECT 1 WHERE mv_drop('extra', 'if_exists', 1) IS NULL",
      "SELECT 1 WHERE mv_untrack('accounts') IS NULL",
      "CREATE INDEX IF NOT EXISTS by_day ON accounts(day)",
      "DROP INDEX IF EXISTS by_day"};
  try_sql(worker, NULL, sqlite3_mprintf("%s", random_of(&worker->seed, statements)));
  try_sql(worker, NULL,
          sqlite3_mprintf("UPDATE mv_views SET query = %Q WHERE name = %Q",
                          random_below(&worker->seed, 2) ? QUERY : WIDER_QUERY,
                          views[random_below(&worker->seed, 3)]));
}

static void (*const steps[])(Worker *) = {read_views, write_accounts, write_accounts, tick,
                                          tick,       refresh,        refresh,        administer};

static void do_anything(Worker *worker) {
  steps[random_below(&worker->seed, COUNT_OF(steps))](worker);
}

static void *work(void *object) {
  Worker *worker = object;
  worker->failed = sqlite3_open(worker->path, &worker->db) != SQLITE_OK;
  sqlite3_busy_timeout(worker->db, 20000);
  /* Writers need no extension. */
  if (worker->step != write_accounts) worker->failed |= sqlite3_mvmod_init(worker->db, NULL, NULL);
  try_sql(worker, NULL, sqlite3_mprintf("PRAGMA synchronous = OFF"));
  for (long i = 0; i < worker->rounds && !worker->failed; i++) worker->step(worker);
  worker->failed |= sqlite3_close(worker->db) != SQLITE_OK;
  return NULL;
}

static const char *create_bank(bool wal) {
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  run(db,
      "PRAGMA synchronous = OFF; PRAGMA journal_mode = %s; CREATE TABLE ledger AS SELECT 0 AS writes;"
      "CREATE TABLE accounts(id INT UNIQUE, day INT, amount INT, writes INT);"
      "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT %d)"
      " INSERT INTO accounts SELECT i, i %% %d, 0, 0 FROM n;"
      "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan';"
      "SELECT mv_create('full', '" QUERY "');"
      "SELECT mv_create('incremental', '" QUERY "', 'mode', 'incremental',"
      " 'incremental_column', 'day', 'unique_key', 'day', 'lookback', 100);"
      "SELECT mv_create('tracked', '" QUERY "', 'mode', 'tracked');"
      "SELECT mv_create('chained', 'SELECT day, total, writes FROM tracked', 'mode', 'tracked');"
      "INSERT INTO mv_checks(subject, type, query) VALUES"
      " ('full', 'custom_sql', 'SELECT * FROM {subject} WHERE total > %d'),"
      " ('incremental', 'custom_sql', 'SELECT * FROM {subject} WHERE total > %d'),"
      " ('tracked', 'expression', 'total <= %d')",
      wal ? "wal" : "delete", ACCOUNTS, DAYS, FORBIDDEN / 2, FORBIDDEN / 2, FORBIDDEN / 2);
  close_database(db);
  return path;
}

static void expect_sound_bank(const char *path) {
  Worker reader = {.db = open_database(path)};
  sqlite3 *db = reader.db;
  expect(db, "ok", "PRAGMA synchronous = OFF; PRAGMA integrity_check");
  read_views(&reader);
  assert_false(reader.failed);
  expect(db, "", "SELECT view_name, error FROM mv_runs WHERE status = 'failed'");
  expect(db, "", "SELECT check_name, error FROM mv_check_runs WHERE status = 'errored'");
  /* A writer that was killed may have left a forbidden sum. */
  run(db, "UPDATE accounts SET amount = amount - %d * round(amount / %d.0) WHERE abs(amount) > %d",
      FORBIDDEN, FORBIDDEN, FORBIDDEN / 2);
  run(db, "SELECT mv_refresh_all()");
  for (size_t i = 0; i < COUNT_OF(views); i++) {
    expect(db, "1", "SELECT sum(writes) = (SELECT writes FROM ledger) FROM \"%w\"", views[i]);
    char *query = sqlite3_mprintf(
        "%s", select_text(db, "SELECT query FROM mv_views WHERE name = %Q", views[i]));
    expect_view_equals(db, views[i], query);
    sqlite3_free(query);
  }
  expect(db, "", "SELECT view_name FROM mv_runs WHERE status = 'running' AND view_name <> 'extra'");
  close_database(db);
}

static Worker new_worker(const char *path, size_t number) {
  return (Worker){steps[number % COUNT_OF(steps)], path,
                  (uint64_t)setting_or("MVMOD_SEED", 1) * 1000003 + number,
                  setting_or("MVMOD_ROUNDS", 25)};
}

static void processes_race(void **state) {
  (void)state;
  for (int wal = 0; wal < 2; wal++) {
    const char *path = create_bank(wal);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
      if (fork() != 0) continue;
      Worker worker = new_worker(path, i);
      work(&worker);
      _exit(worker.failed);
    }
    size_t successes = 0;
    for (int status = 0; wait(&status) > 0;) successes += status == 0;
    assert_int_equal(successes, COUNT_OF(steps));
    expect_sound_bank(path);
  }
}

static void threads_race(void **state) {
  (void)state;
  for (int wal = 0; wal < 2; wal++) {
    const char *path = create_bank(wal);
    Worker workers[COUNT_OF(steps)];
    pthread_t threads[COUNT_OF(steps)];
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
      workers[i] = new_worker(path, i);
      assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(steps); i++) pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(steps); i++) assert_false(workers[i].failed);
    expect_sound_bank(path);
  }
}

static void work_until_killed(Worker worker) {
  enum { MOST_NANOSECONDS = 30000000 };
  timer_t timer = NULL;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  struct itimerspec moment = {.it_value.tv_nsec = 1 + random_below(&worker.seed, MOST_NANOSECONDS)};
  worker.step = do_anything;
  worker.rounds = INT32_MAX;
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
      timer_settime(timer, 0, &moment, NULL) == 0)
    work(&worker);
  _exit(1);
}

/* Two at a time, so that one also meets what the other's death has left. */
static void processes_are_killed_at_random(void **state) {
  (void)state;
  const char *paths[] = {create_bank(false), create_bank(true)};
  size_t kills = 0;
  for (size_t round = 0; kills < (size_t)setting_or("MVMOD_KILLS", 20); round++) {
    for (size_t i = 0; i < 2; i++)
      if (fork() == 0) work_until_killed(new_worker(paths[round % 2], kills + i));
    for (int status = 0; wait(&status) > 0; kills++)
      assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    expect_sound_bank(paths[round % 2]);
  }
  print_message("%zu kills\n", kills);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(processes_race),
      cmocka_unit_test(threads_race),
      cmocka_unit_test(processes_are_killed_at_random),
  };
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  return cmocka_run_group_tests_name("races", tests, NULL, NULL);
}
