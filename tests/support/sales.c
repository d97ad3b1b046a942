#include "support/sales.h"

#include <stdio.h>

const char *const modes[MODE_COUNT] = {"full", "incremental", "tracked"};

void make_sales(sqlite3 *db) {
  run(db, "CREATE TABLE sales(id INTEGER PRIMARY KEY, day TEXT, kind TEXT, amount INT, secret);"
          "INSERT INTO sales(day, kind, amount) VALUES ('2024-01-01', 'tea', 3),"
          " ('2024-01-01', 'thé', 4), ('2024-01-02', 'tea', 5), ('2024-01-02', '茶', 6)");
}

void make_views(sqlite3 *db, const char *query) {
  run(db, "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan'");
  for (int i = 0; i < MODE_COUNT; i++)
    run(db,
        "SELECT mv_create(%Q, %Q, 'mode', %Q, " SALES_KEY ");"
        "INSERT INTO mv_checks(subject, type, column_name, options, query) VALUES"
        " (%Q, 'not_null', 'day', NULL, NULL),"
        " (%Q, 'expression', NULL, '{\"where\": \"day NOT NULL\"}', 'kind <> ''bad'''),"
        " (%Q, 'custom_sql', NULL, NULL, 'SELECT * FROM {subject} WHERE kind = ''worse''')",
        modes[i], query, modes[i], modes[i], modes[i], modes[i]);
}

void make_sales_views(sqlite3 *db) {
  make_sales(db);
  make_views(db, SALES_QUERY);
  sell(db);
  expect_refreshed(db, SALES_QUERY);
}

void sell(sqlite3 *db) {
  run(db,
      "UPDATE main.sales SET amount = amount + 1 WHERE id = (SELECT max(id) FROM main.sales);"
      "INSERT INTO main.sales(day, kind, amount) SELECT date(max(day), (count(*) %% 2) || ' day'),"
      " 'kind ' || count(*), 7 FROM main.sales");
}

void expect_refreshed(sqlite3 *db, const char *query) {
  for (int i = 0; i < MODE_COUNT; i++) {
    run(db, "SELECT mv_refresh(%Q)", modes[i]);
    expect_view_equals(db, modes[i], query);
  }
}

void keep_up(sqlite3 *db, const char *query) {
  for (int round = 0; round < 2; round++) {
    sell(db);
    expect_refreshed(db, query);
  }
}

void expect_cheap_runs(sqlite3 *db) {
  expect(db, "incremental\nincremental", "SELECT kind FROM mv_runs ORDER BY id DESC LIMIT 2");
}

void restore_fixture(sqlite3 *db, int format) {
  static char dump[1 << 18];
  char path[64];
  FILE *file =
      fopen(sqlite3_snprintf(sizeof path, path, "tests/fixtures/format-%d.sql", format), "r");
  assert_non_null(file);
  int size = (int)fread(dump, 1, sizeof dump, file);
  assert_int_equal(fclose(file), 0);
  run(db, "%.*s", size, dump);
}

sqlite3 *copy_of(sqlite3 *db) {
  sqlite3 *copy = open_database(":memory:");
  sqlite3_backup *backup = sqlite3_backup_init(copy, "main", db, "main");
  assert_non_null(backup);
  assert_int_equal(sqlite3_backup_step(backup, -1), SQLITE_DONE);
  sqlite3_backup_finish(backup);
  return copy;
}

static void try_each(sqlite3 *db, const char *const *statements, const char *view) {
  for (; *statements; statements++) {
    char *sql = sqlite3_mprintf(*statements, view);
    sqlite3_exec(db, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
  }
}

void try_everything(sqlite3 *db) {
  static const char *const on_all[] = {
      "UPDATE sales SET amount = 9 WHERE id = 5; INSERT INTO sales(day, kind) VALUES ('2024-02-01', 'new')",
      "SELECT * FROM mv_views",
      "SELECT * FROM mv_checks",
      "SELECT * FROM mv_runs",
      "SELECT * FROM mv_check_runs",
      "SELECT * FROM mv_failing_rows(1)",
      "SELECT * FROM mv_health",
      "SELECT * FROM mv_sources",
      "SELECT * FROM mv_endpoints",
      "SELECT * FROM mv_dependencies",
      "SELECT * FROM mv_attention",
      "SELECT * FROM mv_notifications",
      "SELECT * FROM mv_settings",
      "SELECT mv_graph()",
      "SELECT mv_report()",
      "SELECT mv_clock('2999-01-01'); SELECT mv_scheduler()",
      "UPDATE sales SET kind = 'bad' WHERE kind = 'new'",
      "SELECT mv_refresh_all()",
      "UPDATE sales SET kind = 'good' WHERE kind = 'bad'",
      "UPDATE mv_checks SET severity = 'warning'",
      "UPDATE mv_views SET cadence = '1h'",
      NULL};
  static const char *const on_each[] = {"SELECT mv_refresh(%Q)",
                                        "SELECT mv_verify(%Q)",
                                        "SELECT mv_audit(%Q)",
                                        "SELECT mv_explain(%Q)",
                                        "SELECT * FROM mv_cadence_options(%Q)",
                                        "SELECT mv_resume(%Q)",
                                        "SELECT mv_pause(%Q)",
                                        NULL};
  static const char *const at_last[] = {
      "SELECT mv_create('more', 'SELECT * FROM tracked', 'mode', 'tracked')",
      "SELECT mv_untrack('sales')",
      "SELECT mv_rename('incremental', 'renamed')",
      "SELECT mv_unmaterialize('full')",
      "SELECT mv_drop('tracked', 'cascade', 1)",
      "DELETE FROM mv_checks",
      "SELECT mv_uninstall()",
      NULL};
  try_each(db, on_all, NULL);
  for (int i = 0; i < MODE_COUNT; i++) try_each(db, on_each, modes[i]);
  try_each(db, at_last, NULL);
}
