/* The host's connection is left as it was, and its settings do not disturb a run. */
#include "support/database.h"

#include "mvmod.h"

#define REFRESH "SELECT mv_refresh('v')"
#define PRAGMAS                                                                                    \
  "PRAGMA cache_size; PRAGMA foreign_keys; PRAGMA defer_foreign_keys; PRAGMA busy_timeout;"        \
  "PRAGMA legacy_alter_table; PRAGMA recursive_triggers; PRAGMA trusted_schema;"                   \
  "PRAGMA query_only; SELECT last_insert_rowid()"

static int guarded_calls;

static void guarded(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  guarded_calls++;
  sqlite3_result_value(call, argv[0]);
}

static void define_guarded(sqlite3 *db, int flags) {
  sqlite3_create_function(db, "guarded", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC | flags, NULL,
                          guarded, NULL, NULL);
  guarded_calls = 0;
}

static sqlite3 *with_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b); INSERT INTO t VALUES (1, 1), (2, 2);"
              "SELECT mv_create('v', 'SELECT * FROM t')");
  define_guarded(*state, SQLITE_DIRECTONLY);
  return *state;
}

static int count_call(void *calls) {
  ++*(int *)calls;
  return 0;
}

static int protect_secret(void *unused, int action, const char *table, const char *column,
                          const char *database, const char *trigger) {
  (void)unused, (void)column, (void)database, (void)trigger;
  return action == SQLITE_READ && sqlite3_stricmp(table, "secret") == 0 ? SQLITE_DENY : SQLITE_OK;
}

static void the_hosts_settings_and_hooks_stay(void **state) {
  sqlite3 *db = with_view(state);
  int commits = 0;
  run(db, "PRAGMA cache_size = 50; PRAGMA foreign_keys = ON; PRAGMA busy_timeout = 123;"
          "CREATE TABLE secret(a); INSERT INTO secret(rowid) VALUES (77);"
          "CREATE TABLE child(a REFERENCES v(a)); UPDATE mv_views SET unique_key = 'a'");
  sqlite3_commit_hook(db, count_call, &commits);
  sqlite3_set_authorizer(db, protect_secret, NULL);
  char *before = sqlite3_mprintf("%s", select_text(db, PRAGMAS));
  run(db, REFRESH
      "; SELECT mv_create('v', 'SELECT a FROM t', 'replace', 1); SELECT mv_rename('v', 'w')");
  expect_error(db, "prohibited", "SELECT mv_create('x', 'SELECT a FROM secret')");
  expect_error(db, "overflow", "SELECT mv_create('x', 'SELECT abs(a << 63) FROM t')");
  expect(db, before, PRAGMAS);
  sqlite3_free(before);
  assert_true(commits > 0);
  assert_ptr_equal(sqlite3_commit_hook(db, NULL, NULL), &commits);
}

static void the_hosts_pragmas_do_not_disturb_a_run(void **state) {
  sqlite3 *db = with_view(state);
  run(db,
      "PRAGMA count_changes = ON; PRAGMA reverse_unordered_selects = ON; PRAGMA case_sensitive_like = ON;"
      "PRAGMA recursive_triggers = ON; PRAGMA automatic_index = OFF;"
      "UPDATE mv_views SET unique_key = 'a'; UPDATE t SET a = a + 1;" REFRESH);
  expect_view_equals(db, "v", "SELECT * FROM t");
  run(db, "PRAGMA foreign_keys = ON; CREATE TABLE child(a references v(a) on delete cascade);"
          "INSERT INTO child VALUES (2); SELECT mv_create('v', 'SELECT a FROM t', 'replace', 1)");
  expect(db, "2", "SELECT * FROM child");
}

static void the_progress_handler_is_shared_or_left_alone(void **state) {
  static int calls;
  sqlite3 *db = with_view(state);
  for (int shared = 1; shared >= 0; shared--) {
    assert_int_equal(mvmod_progress_handler(db, shared, count_call, &calls), SQLITE_OK);
    if (!shared) sqlite3_progress_handler(db, 1, count_call, &calls);
    run(db, "UPDATE mv_views SET timeout = %d;" REFRESH, shared * 60);
    calls = 0;
    run(db, "SELECT * FROM t");
    assert_true(calls > 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(the_hosts_settings_and_hooks_stay),
      database_test(the_hosts_pragmas_do_not_disturb_a_run),
      database_test(the_progress_handler_is_shared_or_left_alone),
  };
  return cmocka_run_group_tests_name("host_settings", tests, NULL, NULL);
}
