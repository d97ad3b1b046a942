/* Every mode, on each kind of connection that applications open. */
#include "support/sales.h"

#include "mvmod.h"

/* Makes the views, and takes them through refreshes, a block, a reshape, a tick and removal. */
static void live_a_life(sqlite3 *db) {
  make_sales_views(db);
  keep_up(db, SALES_QUERY);
  expect_cheap_runs(db);
  run(db, "INSERT INTO main.sales(day, kind) SELECT max(day), 'worse' FROM main.sales");
  for (int i = 0; i < MODE_COUNT; i++) {
    expect_error(db, "was not published", "SELECT mv_refresh(%Q)", modes[i]);
    expect(db, "1", "SELECT count(*) FROM mv_failing_rows((SELECT max(id) FROM mv_check_runs))");
  }
  run(db, "DELETE FROM main.sales WHERE kind = 'worse'");
  const char *wider = "SELECT day, kind, max(amount) AS most FROM sales GROUP BY 1, 2";
  run(db, "UPDATE mv_views SET query = %Q; SELECT mv_clock('2999-01-01')", wider);
  expect(db, "3", "SELECT json_extract(mv_scheduler(), '$.completed')");
  keep_up(db, wider);
  for (int i = 0; i < MODE_COUNT; i++) {
    expect(db, "0", "SELECT mv_verify(%Q)", modes[i]);
    run(db, "SELECT mv_explain(%Q), mv_audit(%Q), mv_rename(%Q, 'gone'), mv_drop('gone')", modes[i],
        modes[i], modes[i]);
  }
  run(db, "SELECT mv_uninstall()");
  expect(db, "sales", "SELECT name FROM sqlite_master");
}

static void under_the_hosts_pragmas(void **state) {
  static const char *const settings[] = {
      "PRAGMA encoding = 'UTF-16le'",
      "PRAGMA encoding = 'UTF-16be'",
      "PRAGMA trusted_schema = OFF",
      "PRAGMA foreign_keys = ON; PRAGMA recursive_triggers = ON",
      "PRAGMA journal_mode = WAL; PRAGMA locking_mode = EXCLUSIVE",
      "PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY",
      "PRAGMA auto_vacuum = FULL; PRAGMA page_size = 512; PRAGMA secure_delete = ON",
      "PRAGMA legacy_alter_table = ON; PRAGMA case_sensitive_like = ON",
      "PRAGMA reverse_unordered_selects = ON; PRAGMA automatic_index = OFF",
      "BEGIN",
      "SAVEPOINT outer; SAVEPOINT _mv_action"};
  (void)state;
  for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
    sqlite3 *db = open_database(scratch_path());
    run(db, "PRAGMA synchronous = OFF; %s", settings[i]);
    int autocommit = sqlite3_get_autocommit(db);
    live_a_life(db);
    assert_int_equal(sqlite3_get_autocommit(db), autocommit);
    close_database(db);
  }
}

static void on_a_hardened_connection(void **state) {
  sqlite3 *db = *state;
  sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
  sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
  sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
  sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DDL, 0, NULL);
  sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
  expect_error(db, "no such column", "SELECT mv_create('v', 'SELECT \"word\"')");
  live_a_life(db);
}

static void in_memory_and_temporary_databases(void **state) {
  static const char *const names[] = {"", "file:a?mode=memory&cache=shared", "file:/a?vfs=memdb"};
  (void)state;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    sqlite3 *db = open_database(names[i]);
    live_a_life(db);
    close_database(db);
  }
}

static void loading_twice_changes_nothing(void **state) {
  sqlite3 *db = *state;
  make_sales_views(db);
  run(db, "SELECT mv_clock('2030-01-01')");
  assert_int_equal(sqlite3_mvmod_init(db, NULL, NULL), SQLITE_OK);
  keep_up(db, SALES_QUERY);
  expect(db, "2030-01-01 00:00:00", "SELECT DISTINCT last_success_at FROM mv_views");
}

static void a_read_only_connection_reads_everything(void **state) {
  const char *path = scratch_path();
  sqlite3 *writer = open_database(path);
  (void)state;
  make_sales_views(writer);
  sell(writer);
  char *uri = sqlite3_mprintf("file:%s?mode=ro", path);
  sqlite3 *readers[] = {open_database(uri), open_database(path)};
  run(readers[1], "PRAGMA query_only = ON");
  for (int i = 0; i < 2 * MODE_COUNT; i++) {
    sqlite3 *db = readers[i % 2];
    run(db,
        "SELECT * FROM mv_views, mv_health, mv_sources; SELECT * FROM mv_failing_rows(1);"
        "SELECT * FROM mv_attention; SELECT mv_explain(%Q)",
        modes[i / 2]);
    assert_true(select_int(db, "SELECT mv_verify(%Q)", modes[i / 2]) > 0);
    expect_error(db, "read-only", "SELECT mv_refresh(%Q)", modes[i / 2]);
  }
  close_database(readers[0]);
  close_database(readers[1]);
  close_database(writer);
  sqlite3_free(uri);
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

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(under_the_hosts_pragmas),
      database_test(on_a_hardened_connection),
      cmocka_unit_test(in_memory_and_temporary_databases),
      database_test(loading_twice_changes_nothing),
      cmocka_unit_test(a_read_only_connection_reads_everything),
      database_test(the_clock_cannot_be_set_where_nothing_else_can),
  };
  return cmocka_run_group_tests_name("connections", tests, NULL, NULL);
}
