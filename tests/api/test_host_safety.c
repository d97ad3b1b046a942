/* mvmod takes nothing from its host, and leaves no data where the host would not. */
#define _POSIX_C_SOURCE 200809L
#include "support/schedule.h"

#include "mvmod.h"

#include <pthread.h>
#include <string.h>

#define COUNT_TO(n) "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT " n ") "

/* The default VFS, but it counts temporary files, and its clock can run fast. */
static sqlite3_vfs *real_vfs;
static sqlite3_vfs watched_vfs;
static int temporary_files;
static sqlite3_int64 clock_step;
static sqlite3_int64 clock_lead;

static int open_watched(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                        int *out) {
  (void)vfs;
  temporary_files += !name;
  return real_vfs->xOpen(real_vfs, name, file, flags, out);
}

static int read_fast_clock(sqlite3_vfs *vfs, sqlite3_int64 *now) {
  (void)vfs;
  int rc = real_vfs->xCurrentTimeInt64(real_vfs, now);
  if (clock_step) *now += clock_lead += clock_step;
  return rc;
}

static int watch_vfs(void **state) {
  (void)state;
  real_vfs = sqlite3_vfs_find(NULL);
  watched_vfs = *real_vfs;
  watched_vfs.zName = "watched";
  watched_vfs.xOpen = open_watched;
  watched_vfs.xCurrentTimeInt64 = read_fast_clock;
  return sqlite3_vfs_register(&watched_vfs, 1);
}

static void rows_spill_only_where_the_sorter_would(void **state) {
  sqlite3 *db = *state;
  run(db, "PRAGMA temp_store = MEMORY; UPDATE mv_settings SET value = '64 KB' WHERE key = 'memory';"
          "CREATE TABLE t AS " COUNT_TO("20000") "SELECT i, 'row ' || i AS s FROM n");
  temporary_files = 0;
  run(db, "SELECT mv_create('v', 'SELECT * FROM t');"
          "INSERT INTO mv_checks(subject, type, column_name) VALUES ('v', 'unique', 's');"
          "UPDATE t SET i = -i; SELECT mv_verify('v'), mv_refresh('v'), mv_audit('v')");
  assert_int_equal(temporary_files, 0);
  expect_view_equals(db, "v", "SELECT * FROM t");
  run(db, "PRAGMA temp_store = FILE; UPDATE t SET i = -i");
  temporary_files = 0;
  expect(db, "40000", "SELECT mv_verify('v')");
  assert_true(temporary_files > 0);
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

static void the_clock_cannot_be_set_where_nothing_else_can(void **state) {
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  run(db, "SELECT mv_clock('2020-01-01'), mv_create('v', 'SELECT 1')");
  close_database(db);
  db = open_database(sqlite3_snprintf(400, (char[400]){0}, "file:%s?mode=ro", path));
  expect_error(db, "clock*read-only", "SELECT mv_clock('2020-01-01')");
  expect(db, "v|behind", "SELECT name, problem FROM mv_attention");
  close_database(db);
  expect_error(*state, "clock*read-only", "PRAGMA query_only = ON; SELECT mv_clock('2020-01-01')");
}

static void a_value_reaches_only_the_caller(void **state) {
  static const char *const views[] = {
      "'SELECT email FROM t', 'unique_key', 'email'",
      "'SELECT id, email FROM t', 'mode', 'incremental', 'incremental_column', 'email', 'unique_key', 'id'",
      "'SELECT id, email, NULL AS k FROM t', 'mode', 'incremental', 'incremental_column', 'id', 'unique_key', 'k'",
      "'SELECT json_extract(''{}'', email) FROM t'",
      "'SELECT * FROM t'); INSERT INTO mv_checks(subject, type, column_name, options) VALUES"
      " ('v', 'freshness', 'email', '{\"max_age\": \"1d\"}'"};
  (void)state;
  for (size_t i = 0; i < sizeof views / sizeof *views; i++) {
    sqlite3 *db = open_database(":memory:");
    run(db,
        "PRAGMA encoding = %s; CREATE TABLE t(id, email); SELECT mv_create('v', %s);"
        "UPDATE mv_settings SET value = 'on' WHERE key = 'digest';"
        "INSERT INTO t VALUES (1, 'ann@example.com'), (2, 'ann@example.com')",
        i % 2 ? "utf16" : "utf8", views[i]);
    expect_error(db, "[ (]'ann@example.com'", "SELECT mv_refresh('v')");
    expect(
        db, "1",
        "SELECT json_extract(mv_refresh('v', 'raise', 0), '$.error') GLOB '*[ (]''ann@example.com''*'");
    run(db, "SELECT mv_clock('2099-01-01'), mv_scheduler(), mv_audit('v'); DELETE FROM t");
    assert_null(strstr(
        select_text(
            db, "SELECT * FROM mv_runs; SELECT * FROM mv_check_runs; SELECT * FROM mv_views;"
                "SELECT * FROM mv_notifications; SELECT * FROM mv_attention; SELECT mv_report()"),
        "ann@"));
    close_database(db);
  }
}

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

/* An image in which `t` starts at another page, under the same schema version. */
static void deserialize(sqlite3 *db, const char *schema, bool t_first) {
  sqlite3 *source = open_database(":memory:");
  run(source,
      "CREATE TABLE %s(a); CREATE TABLE %s(a); INSERT INTO t VALUES (%d); INSERT INTO u VALUES ('u');"
      "SELECT mv_create('v', 'SELECT * FROM t'); INSERT INTO t VALUES (7)",
      t_first ? "t" : "u", t_first ? "u" : "t", t_first);
  sqlite3_int64 size = 0;
  unsigned char *image = sqlite3_serialize(source, "main", &size, 0);
  close_database(source);
  assert_int_equal(
      sqlite3_deserialize(db, schema, image, size, size,
                          SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE),
      SQLITE_OK);
}

static void a_database_that_is_replaced_under_mvmod_is_refused(void **state) {
  sqlite3 *db = *state;
  run(db, "SELECT mv_version()");
  deserialize(db, "main", true);
  expect(db, "1\n7", "SELECT a FROM v WHERE %d",
         (int)select_int(db, "SELECT mv_refresh('v') NOT NULL"));
  for (int i = 0; i < 2; i++) {
    deserialize(db, "main", i);
    expect_error(db, "sqlite3_deserialize()*new connection", "SELECT mv_refresh('v')");
    assert_int_equal(select_int(db, "SELECT group_concat(a) FROM v"), i);
  }
}

static void an_attached_database_may_be_replaced(void **state) {
  sqlite3 *db = *state;
  run(db, "ATTACH ':memory:' AS aux");
  deserialize(db, "aux", true);
  run(db, "SELECT mv_create('w', 'SELECT * FROM aux.t'), mv_refresh('w')");
  deserialize(db, "aux", false);
  run(db, "SELECT mv_refresh('w')");
  expect(db, "0\n7", "SELECT a FROM w ORDER BY 1");
}

static int ignore_pragmas(void *data, int action, const char *a, const char *b, const char *c,
                          const char *d) {
  (void)data, (void)a, (void)b, (void)c, (void)d;
  return action == SQLITE_PRAGMA ? SQLITE_IGNORE : SQLITE_OK;
}

/* A pragma that is ignored compiles to nothing, as one does that the build leaves out. */
static void a_missing_feature_is_refused_at_load(void **state) {
  (void)state;
  char *error = NULL;
  sqlite3 *db = open_plain(":memory:");
  sqlite3_set_authorizer(db, ignore_pragmas, NULL);
  assert_int_equal(sqlite3_mvmod_init(db, &error, NULL), SQLITE_ERROR);
  assert_non_null(strstr(error, "SQLITE_OMIT_INTROSPECTION_PRAGMAS"));
  sqlite3_free(error);
  close_database(db);
}

static void so_does_one_in_a_search_or_a_raised_message(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE VIRTUAL TABLE docs USING fts5(body); INSERT INTO docs VALUES ('x'); CREATE TABLE saved(q);"
      "SELECT mv_create('found', 'SELECT body FROM saved, docs WHERE docs MATCH q'), mv_create('copy', 'SELECT q FROM saved');"
      "INSERT INTO saved VALUES ('anna-kowalski');"
      "CREATE TRIGGER veto AFTER INSERT ON copy BEGIN SELECT RAISE(ABORT, 'not today'); END");
  expect_error(db, "no such column: kowalski", "SELECT mv_refresh('found')");
  expect_error(db, "not today", "SELECT mv_refresh('copy')");
  expect(db, "not today", "SELECT last_error FROM mv_views WHERE name = 'copy'");
  if (sqlite3_libversion_number() >= 3047000) {
    run(db,
        "DROP TRIGGER veto; CREATE TRIGGER veto AFTER INSERT ON copy BEGIN SELECT RAISE(ABORT, 'not ' || new.q); END");
    expect_error(db, "not anna-kowalski", "SELECT mv_refresh('copy')");
  }
  expect(
      db, "0|0",
      "SELECT count(*), instr(mv_report(), 'kowalski') FROM mv_runs WHERE error LIKE '%%kowalski%%'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(rows_spill_only_where_the_sorter_would),
      database_test(the_progress_handler_is_taken_only_for_a_time_out_that_was_set),
      database_test(the_default_hour_acts_between_rows_or_with_the_hosts_leave),
      database_test(the_clock_cannot_be_set_where_nothing_else_can),
      database_test(a_value_reaches_only_the_caller),
      database_test(an_action_in_a_new_transaction_waits_as_an_insert_would),
      database_test(an_action_waits_once),
      database_test(a_database_that_is_replaced_under_mvmod_is_refused),
      database_test(an_attached_database_may_be_replaced),
      database_test(a_missing_feature_is_refused_at_load),
      database_test(so_does_one_in_a_search_or_a_raised_message),
  };
  return cmocka_run_group_tests_name("host safety", tests, watch_vfs, NULL);
}
