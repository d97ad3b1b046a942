/* Calls made while the host has a savepoint, a cursor or a query open. */
#include "support/sales.h"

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

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_rolled_back_savepoint_takes_the_runs_along),
      database_test(open_cursors_go_on),
      database_test(an_action_inside_a_views_query_is_refused),
  };
  return cmocka_run_group_tests_name("open_work", tests, NULL, NULL);
}
