/* Tracked mode: each kind of query, and each way in which such views are known to go wrong. */
#include "support/shop.h"

static const char *const by_status =
    "SELECT status, count(*) AS n, sum(amount) AS total, max(amount) AS most FROM orders GROUP BY 1";
static const char *const joined =
    "SELECT o.id, o.amount, c.email FROM orders o JOIN customers c ON c.id = o.customer";

static void count_call(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  ++*(int *)sqlite3_user_data(call);
  sqlite3_result_value(call, argv[0]);
}

static void count_calls(sqlite3 *db, int *calls) {
  sqlite3_create_function(db, "seen", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, calls, count_call,
                          NULL, NULL);
}

static void nothing_changed_runs_no_query(void **state) {
  const Shop *shop = *state;
  int calls = 0;
  count_calls(shop->db, &calls);
  track(shop, "v", "SELECT seen(id) AS id FROM orders");
  run(shop->app,
      "CREATE TABLE other(a); INSERT INTO other VALUES (1); UPDATE customers SET email = 'z' WHERE id = 1");
  calls = 0;
  expect(shop->db, "unchanged", "SELECT json_extract(mv_refresh('v'), '$.kind')");
  assert_int_equal(calls, 0);
}

static void null_group_keys_stay_one_group(void **state) {
  track(*state, "v", by_status);
  change(*state, "INSERT INTO orders VALUES (8, 1, NULL, 1), (9, 1, NULL, 2)");
  change(*state, "UPDATE orders SET status = NULL WHERE id = 1");
  expect(((Shop *)*state)->db, "5|48", "SELECT n, total FROM v WHERE status IS NULL");
  change(*state, "DELETE FROM orders WHERE status IS NULL");
}

static void replace_displaces_two_rows_or_none(void **state) {
  const Shop *shop = *state;
  track(
      shop, "v",
      "SELECT country, count(*) AS n, min(email) AS first FROM customers WHERE id <> 2 GROUP BY 1");
  change(shop, "REPLACE INTO customers VALUES (3, 'd@x', 'it')");
  expect(shop->db, "de|1\nit|1", "SELECT country, n FROM v ORDER BY 1");
  change(shop, "REPLACE INTO customers VALUES (3, 'd@x', 'it')");
  expect(shop->db, "0", "SELECT rows_written FROM mv_runs ORDER BY id DESC LIMIT 1");
  change(shop, "UPDATE OR REPLACE customers SET email = 'a@x' WHERE id = 3");
  change(shop, "REPLACE INTO customers(email, country) VALUES ('a@x', 'es')");
}

static void failed_and_undone_writes_leave_no_trace(void **state) {
  const Shop *shop = *state;
  track(shop, "v", by_status);
  expect_error(shop->app, "UNIQUE", "INSERT INTO orders VALUES (5, 1, 'x', 1), (1, 1, 'x', 1)");
  run(shop->app, "BEGIN; DELETE FROM orders; ROLLBACK");
  refresh(shop, "v", "unchanged");
  expect_error(shop->app, "UNIQUE",
               "INSERT OR FAIL INTO orders VALUES (5, 1, 'x', 1), (1, 1, 'y', 1)");
  change(shop, "INSERT OR IGNORE INTO orders VALUES (2, 1, 'z', 1)");
  run(shop->db, "BEGIN; DELETE FROM orders WHERE id = 1; SELECT mv_refresh('v'); ROLLBACK");
  refresh(shop, "v", "unchanged");
}

static void sums_keep_their_value_and_type(void **state) {
  const Shop *shop = *state;
  track(
      shop, "v",
      "SELECT status, sum(amount) AS s, avg(amount) AS a, total(amount) AS t, count(amount) AS n FROM orders GROUP BY 1");
  change(shop, "INSERT INTO orders VALUES (10, 1, 'new', 1e17), (11, 1, 'new', 0.1)");
  change(shop, "DELETE FROM orders WHERE id >= 10");
  expect(shop->db, "10|integer", "SELECT s, typeof(s) FROM v WHERE status = 'new'");
  change(shop, "UPDATE orders SET amount = NULL WHERE status = 'new'");
  expect(shop->db, "NULL|NULL|0.0|0", "SELECT s, a, t, n FROM v WHERE status = 'new'");
  change(shop,
         "INSERT INTO orders VALUES (10, 1, 'paid', '7'), (11, 1, 'big', 9223372036854775800)");
  run(shop->app, "INSERT INTO orders VALUES (12, 1, 'big', 100)");
  expect_error(shop->db, "integer overflow", "SELECT mv_refresh('v')");
  change(shop, "DELETE FROM orders WHERE id = 11");
}

static void groups_follow_their_collation(void **state) {
  const Shop *shop = *state;
  track(shop, "v", "SELECT country, count(*) AS n FROM customers GROUP BY 1");
  change(shop, "INSERT INTO customers VALUES (5, 'e@x', 'De')");
  expect(shop->db, "3", "SELECT n FROM v WHERE country = 'de'");
  change(shop, "DELETE FROM customers WHERE id IN (1, 5)");
  expect(shop->db, "DE", "SELECT country FROM v WHERE country = 'de'");
  change(shop, "UPDATE customers SET country = 'FR' WHERE id = 4");
}

static void a_group_is_spelled_as_in_the_row_of_its_extreme(void **state) {
  const Shop *shop = *state;
  track(shop, "v", "SELECT country, max(id) AS last FROM customers GROUP BY 1");
  expect(shop->db, "DE", "SELECT country FROM v WHERE last = 2");
  change(shop, "INSERT INTO customers VALUES (5, 'e@x', 'De')");
  expect(shop->db, "De", "SELECT country FROM v WHERE last = 5");
}

static void extremes_and_the_last_row_can_go(void **state) {
  const Shop *shop = *state;
  track(
      shop, "v",
      "SELECT count(*) AS n, max(amount) AS most, min(amount) AS least, sum(amount) AS total FROM orders");
  track(shop, "w", by_status);
  change(shop, "DELETE FROM orders WHERE amount = 30");
  refresh(shop, "w", "incremental");
  change(shop, "DELETE FROM orders");
  expect(shop->db, "0|NULL|NULL|NULL", "SELECT * FROM v");
  refresh(shop, "w", "incremental");
  change(shop, "INSERT INTO orders(amount) VALUES (4)");
}

static void either_side_of_a_join_or_both_can_change(void **state) {
  const Shop *shop = *state;
  const char *const queries[] = {
      joined, "SELECT o.status, c.email FROM orders o JOIN customers c ON c.id = o.customer",
      "SELECT c.email, sum(o.amount) AS total FROM orders o JOIN customers c ON c.id = o.customer GROUP BY 1",
      "WITH spent AS (SELECT customer, sum(amount) AS total FROM orders GROUP BY 1) SELECT c.*, total FROM customers c LEFT JOIN spent ON customer = c.id"};
  for (int i = 0; i < 4; i++) {
    track(shop, "v", queries[i]);
    change(shop, "UPDATE customers SET email = email || 'x' WHERE id = 1");
    change(
        shop,
        "INSERT INTO customers VALUES (9, 'n@x', 'it'); INSERT INTO orders VALUES (20, 9, 'new', 1)");
    change(
        shop,
        "UPDATE customers SET id = 10 WHERE id = 9; UPDATE orders SET customer = 10, amount = 2 WHERE id = 20");
    change(shop, "DELETE FROM customers WHERE id = 10; DELETE FROM orders WHERE id = 20");
    run(shop->db, "SELECT mv_drop('v')");
  }
}

static void rows_appended_below_the_old_top_are_found(void **state) {
  track(*state, "v", by_status);
  change(
      *state,
      "DELETE FROM orders WHERE id = 7; INSERT INTO orders(status, amount) VALUES ('a', 1), ('b', 2); UPDATE orders SET amount = 9 WHERE id = 5");
  change(
      *state,
      "DELETE FROM orders; INSERT INTO orders(id, status) VALUES (-5, 'c'); INSERT INTO orders(status) VALUES ('d')");
  change(*state, "INSERT INTO orders VALUES (3, 1, 'e', 1), (-1, 1, 'f', 1)");
  change(*state, "REPLACE INTO orders VALUES (-1, 1, 'g', 2)");
  run(((Shop *)*state)->app,
      "INSERT INTO orders(id) VALUES (9223372036854775807); INSERT INTO orders(status) VALUES ('h'); DELETE FROM orders WHERE id = 9223372036854775807");
  refresh(*state, "v", "full");
}

static void schema_changes_cause_a_full_run(void **state) {
  const Shop *shop = *state;
  track(shop, "v", by_status);
  upset(shop, "ALTER TABLE orders ADD COLUMN note");
  upset(
      shop,
      "CREATE UNIQUE INDEX one ON orders(note); UPDATE orders SET note = id WHERE id < 3; REPLACE INTO orders(id, note) VALUES (50, 1)");
  upset(
      shop,
      "ALTER TABLE orders RENAME TO old_orders; CREATE TABLE orders(id INTEGER PRIMARY KEY, customer, status TEXT, amount); INSERT INTO orders VALUES (1, 1, 'x', 1)");
  expect(shop->db, "0",
         "SELECT count(*) FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'old_orders'");
  upset(
      shop,
      "CREATE TABLE copy AS SELECT id, customer, status, amount * 2 AS amount FROM orders; DROP TABLE orders; ALTER TABLE copy RENAME TO orders");
}

static void a_unique_index_that_came_and_went_is_noticed(void **state) {
  track(*state, "v", by_status);
  upset(
      *state,
      "CREATE UNIQUE INDEX one ON orders(amount); REPLACE INTO orders(amount) VALUES (20); DROP INDEX one");
}

static void lost_triggers_and_hand_edits_cause_a_full_run(void **state) {
  const Shop *shop = *state;
  track(shop, "v", by_status);
  char drop[200];
  sqlite3_snprintf(
      sizeof drop, drop, "DROP TRIGGER %s; UPDATE orders SET amount = 1",
      select_text(
          shop->db,
          "SELECT name FROM sqlite_master WHERE tbl_name = 'orders' AND name GLOB '*update'"));
  upset(shop, drop);
  upset(shop, "UPDATE v SET n = 99");
  upset(shop, "INSERT INTO v(n) VALUES (1)");
  upset(shop, "DROP TABLE v");
  run(shop->db, "SELECT mv_untrack('orders')");
  expect(shop->db, "0",
         "SELECT count(*) FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'orders'");
  expect_error(shop->db, "no such table", "SELECT mv_untrack('nothing')");
  upset(shop, "ALTER TABLE orders DROP COLUMN status; ALTER TABLE orders ADD COLUMN status TEXT");
}

static void a_redefined_plain_view_causes_a_full_run(void **state) {
  const Shop *shop = *state;
  run(shop->app, "CREATE VIEW big AS SELECT * FROM orders WHERE amount > 2");
  track(shop, "v", "SELECT id, amount FROM big");
  upset(shop, "DROP VIEW big; CREATE VIEW big AS SELECT * FROM orders WHERE amount < 25");
}

static void vacuum_can_renumber_rows(void **state) {
  const Shop *shop = *state;
  run(shop->app, "CREATE TABLE bare AS SELECT * FROM orders; DELETE FROM bare WHERE id < 3");
  track(
      shop, "v",
      "SELECT status, sum(amount) AS total FROM (SELECT * FROM bare UNION ALL SELECT * FROM orders) GROUP BY 1");
  track(shop, "w", "SELECT status FROM bare");
  upset(shop, "DELETE FROM bare WHERE id = 3; VACUUM; INSERT INTO bare(amount) VALUES (8)");
  refresh(shop, "w", "full");
}

static void writes_never_fail_because_of_the_triggers(void **state) {
  const Shop *shop = *state;
  track(shop, "v", joined);
  run(shop->app, "PRAGMA trusted_schema = OFF");
  sqlite3_db_config(shop->app, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
  const char *const policies[] = {"ABORT", "FAIL", "ROLLBACK", "IGNORE", "REPLACE"};
  for (int i = 0; i < 5; i++) {
    run(shop->app,
        "UPDATE OR %s orders SET amount = %d WHERE id = 1; DELETE FROM orders WHERE id = 5; INSERT OR %s INTO orders VALUES (5, 1, 'x', 1)",
        policies[i], i, policies[i]);
    expect(shop->app, "5|1", "SELECT last_insert_rowid(), changes()");
  }
  change(
      shop,
      "INSERT INTO customers VALUES (1, 'a@x', 'x') ON CONFLICT (id) DO UPDATE SET email = 'q@x'");
}

static void any_run_removes_triggers_that_make_writes_fail(void **state) {
  const Shop *shop = *state;
  track(shop, "v", joined);
  run(shop->app, "DROP TABLE _mv_log_1");
  refresh(shop, "v", "full");
  /* A failure inside a trigger does not make SQLite read the schema again, but a query does. */
  change(shop, "SELECT * FROM orders; UPDATE orders SET amount = 1");
  run(shop->db,
      "INSERT INTO mv_checks(subject, type, options) VALUES ('v', 'row_count', '{\"max\": 1}')");
  run(shop->app, "DROP TABLE _mv_log_%d",
      (int)select_int(shop->db, "SELECT id FROM _mv_logs WHERE source = 'orders'"));
  expect_error(shop->db, "blocked", "SELECT mv_refresh('v')");
  run(shop->app,
      "SELECT * FROM orders; UPDATE orders SET amount = 2; PRAGMA legacy_alter_table = ON; ALTER TABLE customers RENAME TO people");
  expect_error(shop->db, "no such table", "SELECT mv_refresh('v')");
  run(shop->app,
      "SELECT * FROM people; DELETE FROM people WHERE id = 1; ALTER TABLE people RENAME TO customers");
  run(shop->db, "DELETE FROM mv_checks");
  refresh(shop, "v", "full");
  change(shop, "UPDATE orders SET amount = 3");
}

static void a_blocked_run_keeps_the_changes(void **state) {
  const Shop *shop = *state;
  track(shop, "v", joined);
  run(shop->db,
      "INSERT INTO mv_checks(subject, type, column_name, options) VALUES ('v', 'range', 'amount', '{\"min\": 0}')");
  refresh(shop, "v", "unchanged");
  run(shop->app,
      "UPDATE orders SET amount = -1 WHERE id = 1; UPDATE orders SET amount = 77 WHERE id = 2");
  expect_error(shop->db, "blocked", "SELECT mv_refresh('v')");
  expect_error(shop->db, "blocked", "SELECT mv_refresh('v')");
  run(shop->db, "SELECT mv_refresh('v', 'dry_run', 1)");
  change(shop, "UPDATE orders SET amount = 1 WHERE id = 1");
  expect(shop->db, "77", "SELECT amount FROM v WHERE id = 2");
}

typedef struct Intrusion {
  sqlite3 *db;
  const char *sql;
} Intrusion;

static void intrude(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  Intrusion *intrusion = sqlite3_user_data(call);
  if (intrusion->sql) run(intrusion->db, "%s", intrusion->sql);
  intrusion->sql = NULL;
  sqlite3_result_value(call, argv[0]);
}

static void a_commit_during_staging_is_not_lost(void **state) {
  const Shop *shop = *state;
  Intrusion intrusion = {shop->app, "UPDATE orders SET amount = 100 WHERE id = 1"};
  sqlite3_create_function(shop->db, "intrude", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, &intrusion,
                          intrude, NULL, NULL);
  track(shop, "v", "SELECT id, intrude(amount) AS amount FROM orders");
  refresh(shop, "v", "full");
  run(shop->app, "UPDATE orders SET amount = 1 WHERE id = 2");
  intrusion.sql =
      "UPDATE orders SET amount = 2 WHERE id IN (2, 3); INSERT INTO orders(amount) VALUES (5)";
  run(shop->db, "SELECT mv_refresh('v')");
  refresh(shop, "v", "incremental");
  run(shop->app, "UPDATE orders SET amount = 3 WHERE id = 2");
  intrusion.sql = "UPDATE v SET amount = -1 WHERE id = 1";
  refresh(shop, "v", "full");
}

static void an_edited_check_runs_when_nothing_changed(void **state) {
  const Shop *shop = *state;
  track(shop, "v", joined);
  run(shop->db,
      "INSERT INTO mv_checks(subject, type, column_name, options) VALUES ('v', 'range', 'amount', '{\"min\": 0}')");
  refresh(shop, "v", "unchanged");
  refresh(shop, "v", "unchanged");
  expect(shop->db, "2", "SELECT count(*) FROM mv_check_runs WHERE status = 'passed'");
  run(shop->db, "UPDATE mv_checks SET options = '{\"min\": 15}'");
  expect_error(shop->db, "2 failing rows", "SELECT mv_refresh('v')");
}

static void checks_follow_their_target_and_the_clock(void **state) {
  const Shop *shop = *state;
  track(shop, "v", "SELECT id, customer, 1700000000 + id * 3600 AS at FROM orders");
  run(shop->db,
      "SELECT mv_clock(1700000000 + 8 * 3600); INSERT INTO mv_checks(subject, type, column_name, options) VALUES"
      "('v', 'relationships', 'customer', '{\"to\": \"customers\", \"to_column\": \"id\"}'), ('v', 'freshness', 'at', '{\"max_age\": \"2h\"}')");
  refresh(shop, "v", "unchanged");
  run(shop->app, "DELETE FROM customers WHERE id = 1");
  expect_error(shop->db, "v_customer_relationships (2 failing", "SELECT mv_refresh('v')");
  run(shop->app, "INSERT INTO customers(id) VALUES (1); DELETE FROM orders WHERE id = 7");
  expect_error(shop->db, "blocked by v_at_freshness (*14400", "SELECT mv_refresh('v')");
  change(shop, "INSERT INTO orders(id, customer) VALUES (8, 2)");
  run(shop->db, "SELECT mv_clock(1700000000 + 11 * 3600)");
  expect_error(shop->db, "v_at_freshness (*10800", "SELECT mv_refresh('v')");
}

static void a_chain_stays_incremental(void **state) {
  const Shop *shop = *state;
  track(shop, "v", joined);
  track(shop, "w", "SELECT email, sum(amount) AS total FROM v GROUP BY 1");
  track(shop, "x", "SELECT count(*) AS n FROM w WHERE total > 20");
  for (int i = 0; i < 3; i++) {
    change(
        shop,
        "UPDATE orders SET amount = amount + 9; INSERT INTO orders(customer, amount) VALUES (4, 8)");
    refresh(shop, "w", "incremental");
    refresh(shop, "x", "incremental");
  }
}

static void what_cannot_be_tracked_always_runs_in_full(void **state) {
  const Shop *shop = *state;
  run(shop->db,
      "CREATE VIRTUAL TABLE notes USING fts5(body); ATTACH ':memory:' AS aux; CREATE TABLE aux.t(a); CREATE VIEW today AS SELECT date() > '2000' AS d");
  const char *const queries[] = {"SELECT id FROM orders WHERE date(status, 'localtime') IS NULL",
                                 "SELECT id, random() * 0 AS r FROM orders",
                                 "SELECT body FROM notes",
                                 "SELECT * FROM notes_data",
                                 "SELECT a FROM aux.t",
                                 "SELECT * FROM today",
                                 "SELECT count(*) > 0 FROM sqlite_master"};
  for (int i = 0; i < 7; i++) {
    expect(
        shop->db, "1",
        "SELECT mv_create('v', %Q, 'mode', 'tracked', 'replace', 1) LIKE '%%every run will be full%%'",
        queries[i]);
    refresh(shop, "v", "full");
  }
  expect(shop->db, "0", "SELECT count(*) FROM sqlite_master WHERE type = 'trigger'");
}

static void a_query_without_a_plan_still_skips_idle_runs(void **state) {
  const Shop *shop = *state;
  track(
      shop, "v",
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < (SELECT count(*) FROM orders)) SELECT i FROM n");
  track(shop, "w", "SELECT id FROM orders ORDER BY amount DESC LIMIT 2");
  refresh(shop, "v", "unchanged");
  run(shop->app, "DELETE FROM orders WHERE id = 3");
  refresh_somehow(shop, "v");
  refresh_somehow(shop, "w");
  refresh(shop, "w", "unchanged");
}

static void ordered_groups_keep_their_order(void **state) {
  const Shop *shop = *state;
  track(shop, "v",
        "SELECT customer, sum(amount) AS total FROM orders GROUP BY 1 ORDER BY total DESC");
  change(shop, "INSERT INTO orders(customer, amount) VALUES (3, 100), (1, 1)");
  expect(shop->db, "3\n1\n2\n4", "SELECT customer FROM v ORDER BY rowid");
}

static void nothing_is_left_that_nobody_needs(void **state) {
  const Shop *shop = *state;
  const char *objects = "SELECT count(*) FROM sqlite_master WHERE name GLOB '_mv_*'";
  track(shop, "v", joined);
  run(shop->db, "SELECT mv_drop('v')");
  int64_t bare = select_int(shop->db, "%s", objects);
  track(shop, "v", by_status);
  track(shop, "w", joined);
  expect(shop->db, "1", "SELECT count(*) FROM _mv_logs WHERE source = 'orders'");
  run(shop->db, "SELECT mv_drop('v')");
  run(shop->app, "ALTER TABLE orders DROP COLUMN status");
  run(shop->db, "UPDATE mv_views SET query = 'SELECT id FROM customers'; SELECT mv_refresh('w')");
  expect(
      shop->db, "customers\nw",
      "SELECT DISTINCT tbl_name FROM sqlite_master WHERE type = 'trigger' AND tbl_name NOT GLOB '_mv_log_*' ORDER BY 1");
  run(shop->db, "UPDATE mv_views SET mode = 'full'");
  expect(shop->db, "0", "SELECT count(*) FROM sqlite_master WHERE type = 'trigger'");
  run(shop->db, "SELECT mv_refresh('w')");
  assert_int_equal(select_int(shop->db, "%s", objects), bare);
  expect_error(
      shop->db, "overflow",
      "SELECT mv_create('x', 'SELECT abs(id - 9223372036854775807 - 2) FROM orders', 'mode', 'tracked')");
  assert_int_equal(select_int(shop->db, "%s", objects), bare);
}

static void a_renamed_view_goes_on(void **state) {
  const Shop *shop = *state;
  track(shop, "old_name", by_status);
  run(shop->db, "SELECT mv_rename('old_name', 'v'); SELECT mv_refresh('v')");
  change(shop, "DELETE FROM orders WHERE id = 1");
  expect(shop->db, "orders\nv", "SELECT source FROM _mv_logs ORDER BY 1");
}

static int64_t log_entries(const Shop *shop) {
  return select_int(
      shop->db, "SELECT count(*) FROM _mv_log_%lld WHERE rowid > 0",
      (sqlite3_int64)select_int(shop->db, "SELECT id FROM _mv_logs WHERE source = 'orders'"));
}

static void logs_are_pruned_and_bounded(void **state) {
  const Shop *shop = *state;
  track(shop, "v", by_status);
  track(shop, "w", joined);
  change(shop, "UPDATE orders SET amount = 1");
  assert_int_equal(log_entries(shop), 5);
  refresh(shop, "w", "incremental");
  assert_int_equal(log_entries(shop), 1);
  run(shop->app, "BEGIN");
  for (int i = 0; i < 8000; i++) run(shop->app, "UPDATE orders SET amount = %d", i);
  run(shop->app, "COMMIT");
  assert_in_range(log_entries(shop), 30000, 31000);
  upset(shop, "SELECT 1");
}

static void the_cheaper_plan_is_chosen(void **state) {
  const Shop *shop = *state;
  fill_orders(shop, 4000);
  run(shop->db, "UPDATE mv_settings SET value = 'auto' WHERE key = 'tracked_plan'");
  track(shop, "v", joined);
  change(shop, "UPDATE orders SET amount = 0 WHERE id < 20");
  upset(shop, "UPDATE orders SET amount = 1");
  run(shop->db,
      "SELECT mv_create('v', 'SELECT status, count(DISTINCT customer) AS n, max(length(group_concat(1))) OVER (PARTITION BY status) FROM orders GROUP BY 1', 'replace', 1)");
  run(shop->app, "UPDATE orders SET customer = 0 WHERE id < 9");
  refresh_somehow(shop, "v");
}

/* Each of these must cost a small share of SQLite's steps for a scan of the orders, checks
 * included. */
static void the_cost_follows_the_change(void **state) {
  enum { ROWS = 40000 };
  const Shop *shop = *state;
  const char *const queries[] = {
      joined,
      "SELECT status AS id, count(*), max(amount), avg(amount) FROM orders GROUP BY 1",
      "SELECT c.country AS id, sum(amount) FROM orders JOIN customers c ON c.id = customer GROUP BY 1",
      "SELECT amount AS id, status FROM orders WHERE amount % 2",
      "SELECT DISTINCT status AS id FROM orders",
      "SELECT id, rank() OVER (PARTITION BY customer ORDER BY amount) FROM orders",
      "SELECT email AS id FROM customers WHERE id IN (SELECT customer FROM orders WHERE status = 's1')",
      "SELECT id FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders WHERE customer = c.id AND amount = 7)",
      "WITH base AS (SELECT * FROM orders), spent AS (SELECT customer, sum(amount) AS total, count(DISTINCT status) AS kinds FROM base GROUP BY 1), final AS (SELECT c.id, total, kinds FROM customers c LEFT JOIN spent ON customer = c.id) SELECT * FROM final"};
  fill_orders(shop, ROWS);
  run(shop->db, "UPDATE mv_settings SET value = 'auto' WHERE key = 'tracked_plan'");
  for (int i = 0; i < 9; i++) {
    run(shop->db,
        "SELECT mv_create('v', %Q, 'mode', 'tracked', 'build', 0);"
        "INSERT INTO mv_checks(subject, type, column_name) VALUES ('v', 'unique', 'id'), ('v', 'not_null', 'id'); SELECT mv_refresh('v')",
        queries[i]);
    run(shop->app,
        "UPDATE orders SET customer = customer + 1 WHERE id = %d; DELETE FROM orders WHERE id = %d; UPDATE customers SET country = %d WHERE id = 9",
        100 + i, 200 + i, i % 4);
    refresh_within(shop, ROWS / 2);
    refresh(shop, "v", "unchanged");
    run(shop->db, "SELECT mv_drop('v')");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shop_test(nothing_changed_runs_no_query),
      shop_test(null_group_keys_stay_one_group),
      shop_test(replace_displaces_two_rows_or_none),
      shop_test(failed_and_undone_writes_leave_no_trace),
      shop_test(sums_keep_their_value_and_type),
      shop_test(groups_follow_their_collation),
      shop_test(a_group_is_spelled_as_in_the_row_of_its_extreme),
      shop_test(extremes_and_the_last_row_can_go),
      shop_test(either_side_of_a_join_or_both_can_change),
      shop_test(rows_appended_below_the_old_top_are_found),
      shop_test(schema_changes_cause_a_full_run),
      shop_test(a_unique_index_that_came_and_went_is_noticed),
      shop_test(lost_triggers_and_hand_edits_cause_a_full_run),
      shop_test(a_redefined_plain_view_causes_a_full_run),
      shop_test(vacuum_can_renumber_rows),
      shop_test(writes_never_fail_because_of_the_triggers),
      shop_test(any_run_removes_triggers_that_make_writes_fail),
      shop_test(a_blocked_run_keeps_the_changes),
      shop_test(a_commit_during_staging_is_not_lost),
      shop_test(an_edited_check_runs_when_nothing_changed),
      shop_test(checks_follow_their_target_and_the_clock),
      shop_test(a_chain_stays_incremental),
      shop_test(what_cannot_be_tracked_always_runs_in_full),
      shop_test(a_query_without_a_plan_still_skips_idle_runs),
      shop_test(ordered_groups_keep_their_order),
      shop_test(nothing_is_left_that_nobody_needs),
      shop_test(a_renamed_view_goes_on),
      shop_test(logs_are_pruned_and_bounded),
      shop_test(the_cheaper_plan_is_chosen),
      shop_test(the_cost_follows_the_change),
  };
  return cmocka_run_group_tests_name("tracked mode", tests, NULL, NULL);
}
