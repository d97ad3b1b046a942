/* What the checks of a tracked view and of its inputs cost, and when their counts are not kept. */
#include "support/steps.h"

#include <string.h>

/* A pass over the orders, the customers or the view takes at least twice as many steps. */
enum { ROWS = 20000 };

static void open_shop(sqlite3 *db) {
  run(db,
      "SELECT mv_clock(1700000000 + %d);"
      "CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT);"
      "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT, code TEXT, ref TEXT UNIQUE, status TEXT, amount INT, at INT, extra);"
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) INSERT INTO orders SELECT i, i, 'c' || i, 'r' || i, 'paid', i %% 100, 1700000000 + i, i FROM n;"
      "INSERT INTO customers SELECT id, 'name' FROM orders;"
      "CREATE INDEX by_customer ON orders(customer); CREATE INDEX by_code ON orders(code);"
      "SELECT mv_create('v', 'SELECT id, customer, amount FROM orders', 'mode', 'tracked')",
      ROWS, ROWS);
}

/* Takes the type, column, query and options. */
static void add_check(sqlite3 *db, const char *subject, const char *row) {
  run(db, "INSERT INTO mv_checks(subject, type, column_name, query, options) VALUES (%Q, %s)",
      subject, row);
  run(db, "SELECT mv_refresh('v')");
}

static void expect_cheap_refresh(sqlite3 *db, const char *failures, const char *change) {
  run(db, "%s", change);
  assert_in_range(refresh_steps(db, "v"), 1, ROWS);
  expect(db, failures,
         "SELECT sum(failures) FROM mv_check_runs WHERE run_id = (SELECT max(id) FROM mv_runs)");
}

static void each_type_of_input_check_costs_what_the_change_costs(void **state) {
  static const char *const checks[] = {
      "'not_null', 'status', NULL, NULL",
      "'accepted_values', 'status', NULL, '{\"values\": [\"paid\"], \"tolerance\": \"1%\"}'",
      "'range', 'amount', NULL, '{\"min\": 0, \"where\": \"status = ''paid''\"}'",
      "'expression', NULL, 'date(at, ''unixepoch'') > ''2020'' AND extra > 0', NULL",
      "'row_count', NULL, NULL, '{\"max_change_percent\": 1, \"where\": \"amount > 3\"}'",
      "'freshness', 'at', NULL, '{\"max_age\": \"1h\"}'",
      "'unique', 'id', NULL, NULL",
      "'unique', NULL, NULL, '{\"columns\": [\"status\", \"ref\"]}'",
      "'unique', 'code', NULL, '{\"tolerance\": 5}'",
      "'relationships', 'customer', NULL, '{\"to\": \"customers\", \"to_column\": \"id\", \"tolerance\": 5}'"};
  sqlite3 *db = *state;
  open_shop(db);
  for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) add_check(db, "orders", checks[i]);
  expect_cheap_refresh(db, "0", "");
  expect_cheap_refresh(
      db, "0",
      "INSERT INTO orders SELECT NULL, 1, 'new', 'new', status, 1, at, 1 FROM orders WHERE id = 1");
  expect_cheap_refresh(db, "1", "UPDATE orders SET status = 'odd' WHERE id = 5");
  expect_cheap_refresh(db, "2", "UPDATE orders SET code = 'c7' WHERE id IN (5, 6)");
  expect_cheap_refresh(db, "3", "DELETE FROM customers WHERE id = 6");
  expect_cheap_refresh(db, "0", "DELETE FROM orders WHERE id IN (5, 6)");
  expect(db, "3",
         "SELECT count(*) FROM sqlite_master WHERE type = 'index' AND tbl_name = 'orders'");
}

static void a_target_that_changes_costs_a_lookup(void **state) {
  sqlite3 *db = *state;
  open_shop(db);
  add_check(
      db, "v",
      "'relationships', 'customer', NULL, '{\"to\": \"customers\", \"to_column\": \"id\", \"tolerance\": 5}'");
  expect_cheap_refresh(db, "2", "DELETE FROM customers WHERE id IN (3, 4)");
  expect_cheap_refresh(db, "2", "INSERT INTO customers VALUES (NULL, 'new')");
  expect_cheap_refresh(db, "3", "UPDATE orders SET customer = 3 WHERE id = 9");
  expect_cheap_refresh(db, "1", "INSERT INTO customers VALUES (3, 'back')");
  expect_cheap_refresh(db, "1", "UPDATE customers SET id = 4 WHERE id = 8");
}

static void a_filtered_baseline_comes_from_the_saved_count(void **state) {
  sqlite3 *db = *state;
  open_shop(db);
  add_check(db, "v",
            "'row_count', NULL, NULL, '{\"max_change_percent\": 1, \"where\": \"amount = 3\"}'");
  expect_cheap_refresh(db, "NULL", "UPDATE orders SET amount = 3 WHERE id = 1");
  run(db, "UPDATE orders SET amount = 3 WHERE id IN (4, 5, 6)");
  expect_error(db, "204 rows, after 201", "SELECT mv_refresh('v')");
}

static void a_key_without_an_index_costs_a_pass_only_when_one_arrives(void **state) {
  sqlite3 *db = *state;
  open_shop(db);
  add_check(db, "orders", "'unique', 'at', NULL, NULL");
  expect_cheap_refresh(
      db, "0", "UPDATE orders SET amount = 0 WHERE id = 1; DELETE FROM orders WHERE id = 2");
  run(db, "UPDATE orders SET at = at + 1 WHERE id = 5");
  expect_error(db, "1 repeated value", "SELECT mv_refresh('v')");
}

static void a_result_that_a_batch_shares_is_kept_by_each_view(void **state) {
  sqlite3 *db = *state;
  open_shop(db);
  run(db,
      "SELECT mv_create('a', 'SELECT count(*) AS n FROM orders'); UPDATE orders SET status = NULL WHERE id = 1;"
      "INSERT INTO mv_checks(subject, type, column_name, options) VALUES ('orders', 'not_null', 'status', '{\"tolerance\": 5}');"
      "SELECT mv_create('w', 'SELECT id FROM orders', 'mode', 'tracked'); SELECT mv_refresh_all()");
  expect(db, "2", "SELECT count(*) FROM mv_check_runs");
  expect_cheap_refresh(db, "2", "UPDATE orders SET status = NULL WHERE id = 2");
  assert_in_range(refresh_steps(db, "w"), 1, ROWS);
}

static void a_blob_that_is_written_unseen_is_checked(void **state) {
  sqlite3 *db = *state;
  open_shop(db);
  add_check(db, "orders", "'expression', NULL, 'extra <> x''00'' ', NULL");
  run(db, "UPDATE orders SET extra = x'01' WHERE id = 1; SELECT mv_refresh('v')");
  sqlite3_blob *blob = NULL;
  assert_int_equal(sqlite3_blob_open(db, "main", "orders", "extra", 1, 1, &blob), SQLITE_OK);
  assert_int_equal(sqlite3_blob_write(blob, "", 1, 0), SQLITE_OK);
  sqlite3_blob_close(blob);
  expect_error(db, "1 failing row", "SELECT mv_refresh('v')");
}

static void a_rebuild_counts_anew(void **state) {
  sqlite3 *db = *state;
  open_shop(db);
  add_check(db, "orders", "'not_null', 'status', NULL, NULL");
  sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
  run(db, "UPDATE orders SET status = NULL WHERE id = 1");
  sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, NULL);
  expect_error(db, "1 failing row", "SELECT mv_refresh('v', 'rebuild', 1)");
}

static void void_a_status(sqlite3_context *call, int count, sqlite3_value **arguments) {
  (void)count;
  if (sqlite3_value_int(arguments[0]) < 0)
    run(sqlite3_context_db_handle(call), "UPDATE orders SET status = NULL WHERE id = 2");
  sqlite3_result_value(call, arguments[0]);
}

static void a_write_from_the_query_is_counted_once(void **state) {
  sqlite3 *db = *state;
  open_shop(db);
  sqlite3_create_function(db, "f", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, NULL,
                          void_a_status, NULL, NULL);
  run(db, "UPDATE mv_views SET query = 'SELECT id, f(amount) AS amount FROM orders'");
  add_check(db, "orders", "'not_null', 'status', NULL, '{\"tolerance\": 5}'");
  run(db,
      "UPDATE orders SET amount = -1 WHERE id = 1; SELECT mv_refresh('v'); SELECT mv_refresh('v')");
  expect_cheap_refresh(db, "1", "");
}

static void counts_go_with_their_view_or_check(void **state) {
  sqlite3 *db = *state;
  open_shop(db);
  add_check(db, "orders", "'not_null', 'status', NULL, NULL");
  add_check(db, "orders", "'not_null', 'amount', NULL, NULL");
  run(db, "DELETE FROM mv_checks WHERE column_name = 'amount'");
  expect(db, "1", "SELECT count(*) FROM _mv_counts");
  run(db, "SELECT mv_drop('v')");
  expect(db, "0", "SELECT count(*) FROM _mv_counts");
}

static int delete_customer_before_lock(unsigned event, void *app, void *stmt, void *sql) {
  (void)event, (void)sql;
  if (strcmp(sqlite3_sql(stmt), "BEGIN") == 0) run(app, "DELETE FROM customers WHERE id = 3");
  return 0;
}

static void a_write_that_a_check_sees_under_the_lock_is_counted_once(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  sqlite3 *app = open_plain(path);
  open_shop(db);
  add_check(
      db, "v",
      "'relationships', 'customer', NULL, '{\"to\": \"customers\", \"to_column\": \"id\", \"tolerance\": 5}'");
  run(db, "UPDATE mv_checks SET severity = 'warning'; UPDATE orders SET amount = 0 WHERE id = 1");
  sqlite3_trace_v2(db, SQLITE_TRACE_STMT, delete_customer_before_lock, app);
  run(db, "SELECT mv_refresh('v')");
  sqlite3_trace_v2(db, 0, NULL, NULL);
  run(db, "SELECT mv_refresh('v')");
  expect(db, "0\n1\n1", "SELECT failures FROM mv_check_runs ORDER BY id");
  close_database(app);
  close_database(db);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(each_type_of_input_check_costs_what_the_change_costs),
      database_test(a_target_that_changes_costs_a_lookup),
      database_test(a_filtered_baseline_comes_from_the_saved_count),
      database_test(a_key_without_an_index_costs_a_pass_only_when_one_arrives),
      database_test(a_result_that_a_batch_shares_is_kept_by_each_view),
      database_test(a_blob_that_is_written_unseen_is_checked),
      database_test(a_rebuild_counts_anew),
      database_test(a_write_from_the_query_is_counted_once),
      database_test(counts_go_with_their_view_or_check),
      database_test(a_write_that_a_check_sees_under_the_lock_is_counted_once),
  };
  return cmocka_run_group_tests_name("kept counts", tests, NULL, NULL);
}
