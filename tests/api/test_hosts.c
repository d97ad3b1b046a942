/* Every mode, on connections and databases as applications really set them up. */
#include "support/sales.h"

#include "mvmod.h"

#include <string.h>

static void keep_up(sqlite3 *db, const char *query) {
  for (int round = 0; round < 2; round++) {
    sell(db);
    expect_refreshed(db, query);
  }
}

static void expect_cheap_runs(sqlite3 *db) {
  expect(db, "incremental\nincremental", "SELECT kind FROM mv_runs ORDER BY id DESC LIMIT 2");
}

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

static void a_rolled_back_savepoint_takes_the_runs_along(void **state) {
  sqlite3 *db = *state;
  make_sales_views(db);
  int64_t runs = select_int(db, "SELECT count(*) FROM mv_runs");
  run(db, "BEGIN");
  sell(db);
  run(db, "SAVEPOINT mine");
  keep_up(db, SALES_QUERY);
  run(db, "ROLLBACK TO mine; COMMIT");
  assert_int_equal(select_int(db, "SELECT count(*) FROM mv_runs"), runs);
  expect_refreshed(db, SALES_QUERY);
}

static void open_cursors_go_on(void **state) {
  static const char *const reads[] = {"SELECT * FROM sales", "SELECT * FROM tracked",
                                      "SELECT * FROM incremental", "SELECT * FROM mv_views"};
  sqlite3 *db = *state;
  make_sales_views(db);
  for (size_t i = 0; i < sizeof reads / sizeof *reads; i++) {
    sqlite3_stmt *cursor = NULL;
    assert_int_equal(sqlite3_prepare_v2(db, reads[i], -1, &cursor, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_step(cursor), SQLITE_ROW);
    keep_up(db, SALES_QUERY);
    expect_error(db, "cannot drop 'tracked'", "SELECT mv_drop('tracked')");
    sqlite3_finalize(cursor);
    keep_up(db, SALES_QUERY);
  }
}

static void a_trigger_that_raises_keeps_the_old_rows(void **state) {
  static const char *const raises[] = {"ABORT, 'no'", "FAIL, 'no'", "ROLLBACK, 'no'", "IGNORE"};
  sqlite3 *db = *state;
  make_sales_views(db);
  for (size_t i = 0; i < sizeof raises / sizeof *raises; i++) {
    run(db, "CREATE TABLE before AS SELECT * FROM \"full\"");
    sell(db);
    for (int j = 0; j < MODE_COUNT; j++) {
      run(db, "CREATE TRIGGER veto BEFORE INSERT ON %Q BEGIN SELECT RAISE(%s); END", modes[j],
          raises[i]);
      expect_error(db, "cannot refresh", "SELECT mv_refresh(%Q)", modes[j]);
      expect_view_equals(db, modes[j], "SELECT * FROM before");
      run(db, "DROP TRIGGER veto");
    }
    run(db, "DROP TABLE before");
    expect_refreshed(db, SALES_QUERY);
  }
}

static void children_survive_with_foreign_keys_on(void **state) {
  sqlite3 *db = *state;
  make_sales_views(db);
  run(db, "PRAGMA foreign_keys = ON");
  for (int i = 0; i < MODE_COUNT; i++)
    run(db,
        "CREATE TABLE child%d(day, kind, FOREIGN KEY (day, kind) REFERENCES %Q(day, kind) ON DELETE CASCADE);"
        "INSERT INTO child%d SELECT day, kind FROM %Q",
        i, modes[i], i, modes[i]);
  keep_up(db, SALES_QUERY);
  run(db, "SELECT mv_refresh_all(); SELECT mv_refresh('incremental', 'rebuild', 1)");
  for (int i = 0; i < MODE_COUNT; i++) expect(db, "5", "SELECT count(*) FROM child%d", i);
}

static void strict_tables_and_generated_columns(void **state) {
  const char *query = "SELECT day, kind, max(tag) AS tag, sum(twice + thrice) AS total FROM sales "
                      "GROUP BY 1, 2";
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE sales(id INTEGER PRIMARY KEY, day TEXT, kind TEXT, amount INT,"
      " tag ANY DEFAULT '007', twice INT AS (amount * 2), thrice INT AS (amount * 3) STORED) STRICT;"
      "INSERT INTO sales(day, kind, amount) VALUES ('2024-01-01', 'tea', 3)");
  make_views(db, query);
  keep_up(db, query);
  expect_cheap_runs(db);
}

static void full_text_and_attached_sources(void **state) {
  const char *query = "SELECT day, kind, sum(amount * rate) AS total FROM sales, rates "
                      "WHERE kind IN (SELECT word FROM words WHERE words MATCH 'tea OR kind') "
                      "GROUP BY 1, 2";
  sqlite3 *db = *state;
  make_sales(db);
  run(db, "CREATE VIRTUAL TABLE words USING fts5(word); INSERT INTO words VALUES ('tea');"
          "ATTACH '' AS aux; CREATE TABLE aux.rates(rate); INSERT INTO rates VALUES (2)");
  make_views(db, query);
  run(db, "INSERT INTO words VALUES ('kind 4'), ('kind 5')");
  keep_up(db, query);
  run(db, "UPDATE rates SET rate = 3; SELECT mv_refresh('incremental', 'rebuild', 1)");
  expect_refreshed(db, query);
  run(db, "DETACH aux; SELECT mv_refresh_all('raise', 0)");
  expect(db, "interrupted|active", "SELECT DISTINCT status, state FROM mv_views");
}

static int by_length(void *unused, int a_size, const void *a, int b_size, const void *b) {
  (void)unused;
  return a_size != b_size ? a_size - b_size : -memcmp(a, b, (size_t)a_size);
}

static void doubled(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  sqlite3_result_int64(call, 2 * sqlite3_value_int64(argv[0]));
}

static void the_apps_functions_and_collations(void **state) {
  const char *query = "SELECT day, kind, sum(doubled(amount)) AS total, max(abs(amount)) AS most "
                      "FROM sales GROUP BY 1, 2";
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  (void)state;
  sqlite3_create_collation(db, "by_length", SQLITE_UTF8, NULL, by_length);
  sqlite3_create_function(db, "doubled", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, 0, doubled, 0, 0);
  sqlite3_create_function(db, "abs", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, 0, doubled, 0, 0);
  run(db,
      "CREATE TABLE sales(id INTEGER PRIMARY KEY, day TEXT, kind TEXT COLLATE by_length, amount);"
      "INSERT INTO sales(day, kind, amount) VALUES ('2024-01-01', 'tea', 3)");
  make_views(db, query);
  keep_up(db, query);

  sqlite3 *bare = open_database(path);
  sell(bare);
  run(bare, "SELECT mv_refresh_all('raise', 0)");
  expect(bare, "interrupted|0", "SELECT DISTINCT status, failures FROM mv_views");
  close_database(bare);
  keep_up(db, query);
  close_database(db);
}

static void a_default_that_a_writer_lacks_fails_no_write(void **state) {
  static const char *const defaults[] = {"app_uuid()", "mv_clock(NULL)"};
  sqlite3 *db = *state;
  for (int i = 0; i < 2; i++) {
    run(db,
        "CREATE TABLE t(code NOT NULL UNIQUE DEFAULT (%s));"
        "SELECT mv_create('v', 'SELECT * FROM t', 'mode', 'tracked');"
        "INSERT INTO t VALUES ('a'); SELECT mv_refresh('v')",
        defaults[i]);
    expect(db, "a", "SELECT * FROM v");
    run(db, "SELECT mv_drop('v'); DROP TABLE t");
  }
}

static void run_argument(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  sqlite3 *db = sqlite3_context_db_handle(call);
  const char *sql = (const char *)sqlite3_value_text(argv[0]);
  if (sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK)
    sqlite3_result_error(call, sqlite3_errmsg(db), -1);
}

static void an_action_inside_a_views_query_is_refused(void **state) {
  sqlite3 *db = *state;
  sqlite3_create_function(db, "run", 1, SQLITE_UTF8, NULL, run_argument, NULL, NULL);
  make_sales(db);
  run(db, "CREATE TABLE orders(sql); INSERT INTO orders VALUES ('SELECT * FROM mv_views')");
  const char *query =
      "SELECT DISTINCT day, kind, run(sql) AS done FROM sales, orders GROUP BY 1, 2";
  make_views(db, query);
  for (int i = 0; i < MODE_COUNT; i++) {
    run(db, "UPDATE orders SET sql = 'SELECT mv_drop(''%s'')'", modes[i]);
    expect_error(db, "inside another mvmod action", "SELECT mv_refresh(%Q)", modes[i]);
  }
  run(db, "UPDATE orders SET sql = 'SELECT 1'");
  keep_up(db, query);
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

static void temporary_tables_hide_nothing(void **state) {
  const char *query =
      "SELECT day, kind, sum(amount), (SELECT 1 FROM sales) FROM sales GROUP BY 1, 2";
  sqlite3 *db = *state;
  make_sales_views(db);
  run(db,
      "CREATE VIEW plain AS SELECT * FROM sales; CREATE VIEW truth AS " SALES_QUERY ";"
      "CREATE VIEW wanted AS %s;"
      "SELECT mv_create('over', 'SELECT kind, sum(amount) FROM plain GROUP BY 1', 'mode', 'tracked');"
      "CREATE TEMP TABLE sales AS SELECT * FROM sales LIMIT 1; CREATE TEMP TABLE plain(a);"
      "CREATE TEMP TABLE tracked(a); CREATE TEMP TABLE incremental(a); CREATE TEMP TABLE _mv_views(a)",
      query);
  keep_up(db, "SELECT * FROM truth");
  expect_cheap_runs(db);
  run(db, "SELECT mv_refresh('over')");
  expect_view_equals(db, "over", "SELECT kind, sum(amount) FROM main.sales GROUP BY 1");
  for (int i = 0; i < MODE_COUNT; i++) {
    run(db, "CREATE VIEW v AS %s; SELECT mv_materialize('v', 'mode', %Q, " SALES_KEY ")", query,
        modes[i]);
    sell(db);
    run(db, "SELECT mv_refresh('v')");
    expect_view_equals(db, "v", "SELECT * FROM wanted");
    expect(db, "(SELECT 1 FROM sales)", "SELECT name FROM pragma_table_info('v') WHERE cid = 3");
    run(db, "SELECT mv_drop('v')");
  }
}

static void a_blocked_check_may_name_the_rowid(void **state) {
  sqlite3 *db = *state;
  make_sales_views(db);
  run(db, "DELETE FROM mv_checks; INSERT INTO sales(day, kind) SELECT max(day), 'bad' FROM sales");
  for (int i = 0; i < MODE_COUNT; i++) {
    run(db,
        "INSERT INTO mv_checks(subject, type, query) VALUES"
        " (%Q, 'expression', 'kind <> ''bad'' OR \"_rowid_\" < 0'),"
        " (%Q, 'custom_sql', 'SELECT t.rowid, kind FROM {subject} t WHERE kind = ''bad''')",
        modes[i], modes[i]);
    expect_error(db, "was not published", "SELECT mv_refresh(%Q)", modes[i]);
    expect(db, "bad\nbad",
           "SELECT json_extract(row, '$.kind') FROM mv_check_runs r, mv_failing_rows(r.id)"
           " WHERE run_id = (SELECT max(id) FROM mv_runs)");
  }
}

static void names_and_values_stay_text(void **state) {
  static const char *const texts[] = {"a'b\"c`d]e[",         "%s%n%z %",
                                      "x\ny\r\t\001\033[0m", "\\\"}{,",
                                      "<script>&amp;",       "'); DROP TABLE bystander; --",
                                      "*/ /* ?1 :a",         "{subject} ",
                                      "é́\xf0\x9f\x8d\xb5",   "main.x"};
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE bystander(a); UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan'");
  for (size_t i = 0; i < MODE_COUNT * sizeof texts / sizeof *texts; i++) {
    const char *text = texts[i / MODE_COUNT];
    char *view = sqlite3_mprintf("v%s", text);
    char *query =
        sqlite3_mprintf("SELECT day, \"%w\", count(*) AS n FROM \"t%w\" GROUP BY 1, 2", text, text);
    run(db,
        "CREATE TABLE \"t%w\"(day, \"%w\" NOT NULL DEFAULT %Q); CREATE UNIQUE INDEX \"i%w\" ON \"t%w\"(day, \"%w\" || %Q);"
        "INSERT INTO \"t%w\"(day) VALUES (1)",
        text, text, text, text, text, text, text, text);
    run(db,
        "SELECT mv_create(%Q, %Q, 'mode', %Q, 'incremental_column', 'day', 'unique_key', json_array('day', %Q), 'description', %Q);"
        "INSERT INTO mv_checks(subject, name, type, column_name, options) VALUES (%Q, %Q, 'accepted_values', %Q, json_object('values', json_array(%Q)))",
        view, query, modes[i % MODE_COUNT], text, text, view, text, text, text);
    run(db, "INSERT INTO \"t%w\"(day) VALUES (2); SELECT mv_refresh(%Q)", text, view);
    expect_view_equals(db, view, query);
    run(db, "INSERT INTO \"t%w\" VALUES (3, %Q)", text, view);
    expect(db, view, "SELECT json_extract(mv_refresh(%Q, 'raise', 0), '$.view_name')", view);
    expect(
        db, "1",
        "SELECT count(*) FROM mv_failing_rows((SELECT max(id) FROM mv_check_runs)), json_each(row) WHERE key = %Q AND value = %Q",
        text, view);
    expect(db, view,
           "SELECT value FROM json_each((SELECT subjects FROM mv_notifications ORDER BY id DESC))");
    expect(db, "1|1", "SELECT json_valid(mv_explain(%Q)), json_valid(mv_audit(%Q))", view, view);
    run(db, "SELECT mv_rename(%Q, %Q); SELECT mv_unmaterialize(%Q); DELETE FROM mv_checks", view,
        text, text);
    expect_view_equals(db, text, query);
    run(db, "DROP VIEW \"%w\"; DROP TABLE \"t%w\"; SELECT * FROM bystander", text, text);
    sqlite3_free(view);
    sqlite3_free(query);
  }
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
      database_test(a_rolled_back_savepoint_takes_the_runs_along),
      database_test(open_cursors_go_on),
      database_test(a_trigger_that_raises_keeps_the_old_rows),
      database_test(children_survive_with_foreign_keys_on),
      database_test(strict_tables_and_generated_columns),
      database_test(full_text_and_attached_sources),
      cmocka_unit_test(the_apps_functions_and_collations),
      database_test(a_default_that_a_writer_lacks_fails_no_write),
      database_test(an_action_inside_a_views_query_is_refused),
      cmocka_unit_test(a_read_only_connection_reads_everything),
      database_test(temporary_tables_hide_nothing),
      database_test(a_blocked_check_may_name_the_rowid),
      database_test(names_and_values_stay_text),
      database_test(the_clock_cannot_be_set_where_nothing_else_can),
  };
  return cmocka_run_group_tests_name("hosts", tests, NULL, NULL);
}
