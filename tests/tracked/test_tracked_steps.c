/* What each kind of node costs, counted in SQLite's steps under the default cost rules, and the
 * cases in which following a change could cost far more than a full run. */
#include "support/database.h"
#include "support/steps.h"

enum { ROWS = 30000 };

#define NOW "'2024-01-21 20:00:00'"

/* An order a minute, up to NOW. Prices add exactly, so that the plain query is an exact oracle. */
static void create_store(sqlite3 *db, bool with_indexes) {
  run(db,
      "CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, country TEXT);"
      "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT, status TEXT, price REAL, tags TEXT, at TEXT, note TEXT);"
      "CREATE TABLE kinds(id INTEGER PRIMARY KEY, parent INT); INSERT INTO kinds VALUES (0, NULL), (1, 0), (2, 1);"
      "CREATE VIRTUAL TABLE wanted USING fts5(country); INSERT INTO wanted VALUES ('c1'), ('c2');"
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d)"
      " INSERT INTO orders SELECT i, i * 7 %% 6000, 's' || (i %% 3), i * 31 %% 9973 / 4.0, json_array(i %% 5, 9), datetime(" NOW
      ", (i - %d) || ' minutes'), NULL FROM n;"
      "INSERT INTO customers SELECT id - 1, 'name ' || (id * 13 %% 6101), 'c' || (id %% 40) FROM orders LIMIT 6100;"
      "SELECT mv_clock(" NOW ")",
      ROWS, ROWS);
  if (with_indexes)
    run(db, "CREATE INDEX by_customer ON orders(customer); CREATE INDEX by_time ON orders(at)");
}

#define LATER "'2024-01-21 20:03:00'"

static const char small_change[] =
    "SELECT mv_clock(" LATER ");"
    "INSERT INTO orders VALUES (NULL, 6050, 's1', 9000.25, '[1]', " LATER
    ", NULL), (NULL, 17, 's2', 0.5, '[]', " LATER ", NULL);"
    "UPDATE orders SET price = price + 1 WHERE id = 29990; DELETE FROM orders WHERE id = 29980;"
    "UPDATE customers SET country = 'c2' WHERE id = 500";

/* The steps of a refresh after that change, which must leave the view right. */
static int64_t steps_after_small_change(sqlite3 *db, const char *query) {
  run(db,
      "BEGIN; SELECT mv_clock(" NOW
      "); SELECT mv_create('v', %Q, 'mode', 'tracked'); SELECT mv_refresh('v'); %s",
      query, small_change);
  int64_t steps = refresh_steps(db, "v");
  char *plain =
      sqlite3_mprintf("%s", select_text(db, "SELECT replace(%Q, '''now''', %Q)", query, LATER));
  expect_view_equals(db, "v", plain);
  sqlite3_free(plain);
  run(db, "ROLLBACK");
  return steps;
}

static void every_kind_of_query_costs_less_than_half_a_scan(void **state) {
  static const char *const queries[] = {
      "SELECT country, sum(price), avg(price) FROM orders JOIN customers c ON c.id = customer GROUP BY 1",
      "SELECT count(*), total(price), max(price), min(at), count(DISTINCT customer) FROM orders",
      "SELECT c.id, name, sum(price) AS s FROM orders JOIN customers c ON c.id = customer GROUP BY c.id ORDER BY s DESC, 1 LIMIT 10",
      "SELECT id, price FROM orders ORDER BY price DESC, id LIMIT 20 OFFSET 20",
      "SELECT o.id, name FROM orders o JOIN customers c ON c.id = customer ORDER BY name DESC, price",
      "SELECT status, count(*) FROM orders WHERE at > datetime('now', '-7 days') GROUP BY 1",
      "SELECT sum(at >= datetime('now', '-1 day')), count(*) FILTER (WHERE date(at) = date('now')), datetime('now') FROM orders",
      "SELECT c.id, count(o.id) FROM customers c LEFT JOIN orders o ON customer = c.id AND at > datetime('now', '-2 days') GROUP BY 1",
      "SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY status ORDER BY price DESC, id) AS n FROM orders) WHERE n <= 3",
      "SELECT id, sum(price) OVER w, rank() OVER w, lag(price) OVER w FROM orders WINDOW w AS (PARTITION BY status ORDER BY at)",
      "SELECT id, avg(price) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING) FROM orders",
      "SELECT gap > 5, count(*) FROM (SELECT id - lag(id) OVER (PARTITION BY customer ORDER BY at) AS gap FROM orders) GROUP BY 1",
      "SELECT status, sum(price) / (SELECT sum(price) FROM orders) FROM orders GROUP BY 1",
      "WITH s AS (SELECT customer, sum(price) AS p FROM orders GROUP BY 1) SELECT * FROM s WHERE p > (SELECT round(1.5 * avg(p), 1) FROM s)",
      "SELECT n, count(*) FROM (SELECT count(o.id) AS n FROM customers c LEFT JOIN orders o ON customer = c.id GROUP BY c.id) GROUP BY 1",
      "SELECT value, count(*) FROM orders, json_each(tags) GROUP BY 1",
      "SELECT count(*) FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders WHERE customer = c.id)",
      "SELECT name FROM customers WHERE id NOT IN (SELECT customer FROM orders)",
      "SELECT id FROM customers EXCEPT SELECT customer FROM orders",
      "SELECT 'a', sum(price) FROM orders UNION ALL SELECT 'b', count(*) FROM customers",
      "SELECT k, sum(v) FROM (SELECT status AS k, price AS v FROM orders UNION ALL SELECT 'all', -price FROM orders) GROUP BY 1",
      "SELECT id, (SELECT name FROM customers c WHERE c.id = customer) FROM orders",
      "SELECT id, (SELECT sum(price) FROM orders WHERE customer = c.id), (SELECT at FROM orders WHERE customer = c.id ORDER BY at DESC LIMIT 1) FROM customers c",
      "SELECT customer, json_object('ids', json_group_array(id)) FROM (SELECT * FROM orders ORDER BY id DESC) GROUP BY 1",
      "SELECT customer, id, max(at) FROM orders GROUP BY 1",
      "SELECT sum((SELECT id FROM kinds k WHERE k.parent = o.status > 's0' AND k.id <= o.customer ORDER BY k.id DESC LIMIT 1)) FROM orders o",
      "SELECT k.id, count(o.id) FROM kinds k LEFT JOIN orders o ON o.price > k.id * 9000 - 1 AND k.id < 2 AND o.price < 9000 GROUP BY 1",
      "WITH RECURSIVE d(day) AS (SELECT date('now', '-9 days') UNION ALL SELECT date(day, '+1 day') FROM d WHERE day < date('now')) SELECT day, n FROM d LEFT JOIN (SELECT date(at) AS day, count(*) AS n FROM orders GROUP BY 1) USING (day)",
      "WITH RECURSIVE up(id) AS (SELECT 2 UNION SELECT parent FROM kinds JOIN up USING (id)) SELECT count(*) FROM orders JOIN up ON up.id = customer",
      "SELECT country, count(*) FROM orders JOIN customers c ON c.id = customer JOIN wanted USING (country) GROUP BY 1"};
  sqlite3 *db = *state;
  create_store(db, true);
  int too_dear = 0;
  for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
    int64_t steps = steps_after_small_change(db, queries[i]);
    if (steps >= ROWS) print_error("%lld steps for %s\n", (long long)steps, queries[i]);
    too_dear += steps >= ROWS;
  }
  assert_int_equal(too_dear, 0);
}

static void a_column_that_is_handed_on_but_never_used_is_not_followed(void **state) {
  sqlite3 *db = *state;
  create_store(db, false);
  run(db,
      "SELECT mv_create('v', 'WITH staged AS (SELECT *, upper(note) AS loud FROM orders) SELECT status, count(*) FROM staged GROUP BY 1', 'mode', 'tracked');"
      "UPDATE orders SET note = 'x', price = 0");
  expect(db, "unchanged", "SELECT json_extract(mv_refresh('v'), '$.kind')");
}

/* Against the steps of the plain query, for which SQLite makes an index of its own. */
static void a_lookup_without_an_index_takes_one_scan_for_all_rows(void **state) {
  static const char query[] =
      "SELECT country, count(o.id), sum(price) FROM customers c LEFT JOIN orders o ON customer = c.id GROUP BY 1";
  sqlite3 *db = *state;
  create_store(db, false);
  run(db,
      "SELECT mv_create('v', %Q, 'mode', 'tracked'); SELECT mv_create('whole', %Q);"
      "UPDATE customers SET country = 'far' WHERE id %% 100 = 0; DELETE FROM orders WHERE id %% 500 = 0",
      query, query);
  assert_true(refresh_steps(db, "v") < refresh_steps(db, "whole"));
  expect_view_equals(db, "v", query);
}

static void rows_that_differ_only_in_their_last_column_are_found_at_once(void **state) {
  static const char query[] =
      "SELECT 1 a, 2 b, 3 c, 4 d, 5 e, 6 f, 7 g, status, 8 h, at FROM orders";
  sqlite3 *db = *state;
  create_store(db, false);
  run(db, "SELECT mv_create('v', %Q, 'mode', 'tracked'); DELETE FROM orders WHERE id %% 300 = 0",
      query);
  assert_true(refresh_steps(db, "v") < ROWS);
  expect_view_equals(db, "v", query);
}

static void a_step_that_outruns_its_budget_is_given_up(void **state) {
  static const char query[] =
      "SELECT k.id, count(*) FROM kinds k JOIN orders o ON o.id % 3 <= k.id GROUP BY 1";
  sqlite3 *db = *state;
  create_store(db, false);
  run(db,
      "SELECT mv_create('v', %Q, 'mode', 'tracked'); SELECT mv_create('whole', %Q); UPDATE kinds SET id = id + 3",
      query, query);
  assert_true(refresh_steps(db, "v") < 2 * refresh_steps(db, "whole"));
  expect(
      db, "1",
      "SELECT reason LIKE '%%step 3 (a join) was computed whole%%' FROM mv_runs WHERE view_name = 'v' ORDER BY id DESC LIMIT 1");
  expect_view_equals(db, "v", query);
  run(db, "DELETE FROM orders WHERE id = 5");
  assert_true(refresh_steps(db, "v") < ROWS);
  expect_view_equals(db, "v", query);
}

static void a_heavy_change_drops_a_large_state_and_a_light_one_builds_it(void **state) {
  static const char query[] =
      "SELECT id, rank() OVER (PARTITION BY customer ORDER BY price) FROM orders";
  static const char state_tables[] =
      "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name GLOB '_mv_state_*'";
  static const char *const runs[][3] = {{"id % 2", "full", "0"},
                                        {"id % 5", "full", "0"},
                                        {"id = 1", "full", "1"},
                                        {"id = 2", "incremental", "1"}};
  sqlite3 *db = *state;
  create_store(db, false);
  run(db, "SELECT mv_create('v', %Q, 'mode', 'tracked')", query);
  for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
    run(db, "UPDATE orders SET price = price + 900 WHERE %s", runs[i][0]);
    expect(db, runs[i][1], "SELECT json_extract(mv_refresh('v'), '$.kind')");
    expect(db, runs[i][2], state_tables);
    expect_view_equals(db, "v", query);
  }
}

/* For some of these sizes the last step fits, and the list of the view's changed rows does not. */
static void memory_may_run_out_after_the_last_step(void **state) {
  static const char query[] =
      "SELECT id, sum(price) OVER (ORDER BY id) FROM orders WHERE id <= 3000";
  sqlite3 *db = *state;
  create_store(db, false);
  run(db,
      "UPDATE mv_settings SET value = '1 MB' WHERE key = 'memory'; SELECT mv_create('v', %Q, 'mode', 'tracked')",
      query);
  for (int affected = 300; affected <= 1000; affected += 100) {
    run(db, "UPDATE orders SET price = price + 1 WHERE id = 3000 - %d; SELECT mv_refresh('v')",
        affected);
    expect_view_equals(db, "v", query);
  }
}

static void a_sliding_sum_stays_real_once_it_has_met_one(void **state) {
  static const char *const frames[] = {"1 PRECEDING", "BETWEEN 2 PRECEDING AND 1 FOLLOWING",
                                       "BETWEEN 5 PRECEDING AND 3 PRECEDING"};
  static const char *const writes[] = {
      "INSERT INTO t(v) VALUES (1)",       "UPDATE t SET v = 2.5 WHERE id = 290",
      "UPDATE t SET v = 7 WHERE id = 297", "UPDATE t SET v = NULL WHERE id > 280",
      "UPDATE t SET v = 2.5 WHERE id = 3", "INSERT INTO t(v) VALUES (1), (2), (3), (4)",
      "INSERT INTO t(v) VALUES (5)"};
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(id INTEGER PRIMARY KEY, v INT); UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan';"
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300) INSERT INTO t SELECT i, i FROM n");
  for (size_t i = 0; i < sizeof frames / sizeof *frames; i++) {
    char *query = sqlite3_mprintf("SELECT id, sum(v) OVER (ORDER BY id ROWS %s) FROM t", frames[i]);
    run(db, "BEGIN; SELECT mv_create('v', %Q, 'mode', 'tracked')", query);
    for (size_t j = 0; j < sizeof writes / sizeof *writes; j++) {
      run(db, "%s; SELECT mv_refresh('v')", writes[j]);
      expect_view_equals(db, "v", query);
    }
    run(db, "ROLLBACK");
    sqlite3_free(query);
  }
}

/* The first run scans. The rows that come to the bound after that are near it, or are put there. */
static void a_moving_bound_without_an_index_seldom_takes_a_scan(void **state) {
  static const char *const conditions[] = {
      "at > datetime('now', '-7 days')",
      "datetime(at) <= datetime('now', '-7 days')",
      "julianday('now') - julianday(at) <= 7",
      "CAST(julianday(at) - julianday('now') AS INT) = 0",
      "(strftime('%s', 'now') - strftime('%s', at)) / 3600 BETWEEN 24 AND 167",
      "CAST((julianday('now') - julianday(at)) * 24 AS INT) = 168",
      "datetime('now', '-7 days') BETWEEN at AND datetime(at, '+1 hour')"};
  sqlite3 *db = *state;
  create_store(db, false);
  for (size_t i = 0; i < sizeof conditions / sizeof *conditions; i++) {
    char *query =
        sqlite3_mprintf("SELECT count(*), sum(price) FROM orders WHERE %s", conditions[i]);
    run(db, "BEGIN; SELECT mv_clock(" NOW "); SELECT mv_create('v', %Q, 'mode', 'tracked')", query);
    for (int minute = 1; minute <= 6; minute++) {
      run(db,
          "SELECT mv_clock(datetime(" NOW
          ", '+%d minutes')); DELETE FROM orders WHERE id = 19921 + 2 * %d;"
          "INSERT INTO orders(price, at) VALUES (0.25, datetime(" NOW
          ", '-7 days', '+%d minutes'))",
          minute, minute, minute + 1);
      int64_t steps = refresh_steps(db, "v");
      if (minute > 1 && steps >= ROWS) fail_msg("%lld steps for %s", (long long)steps, query);
      expect(db, "0", "SELECT mv_verify('v')");
    }
    run(db, "ROLLBACK");
    sqlite3_free(query);
  }
}

static void a_view_whose_steps_are_all_builds_runs_as_its_query(void **state) {
  static const char query[] =
      "SELECT max(share) FROM (SELECT price / sum(price) OVER () AS share FROM orders)";
  static const char *const kinds[] = {"incremental", "full", "full"};
  sqlite3 *db = *state;
  create_store(db, false);
  run(db, "SELECT mv_create('v', %Q, 'mode', 'tracked')", query);
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
    run(db, "UPDATE orders SET price = price + 1 WHERE id = 5");
    expect(db, kinds[i], "SELECT json_extract(mv_refresh('v'), '$.kind')");
    expect_view_equals(db, "v", query);
  }
  expect(db, "0", "SELECT count(*) FROM sqlite_master WHERE name GLOB '_mv_state_*'");
}

static void heavy_runs_in_a_row_leave_their_preparations_to_a_light_one(void **state) {
  static const char query[] = "SELECT date(at), sum(price) FROM orders GROUP BY 1";
  static const char *const runs[][3] = {
      {"UPDATE orders SET price = price + 1 WHERE id % 9 = 0", "full", "1"},
      {"DELETE FROM orders WHERE id % 9 = 1", "full", "0"},
      {"UPDATE orders SET at = iif(id = 3, 'now', at), price = 2 WHERE id % 9 = 3", "full", "0"},
      {"", "full", "1"},
      {"", "full", "1"},
      {"DELETE FROM orders WHERE id = 3", "full", "1"},
      {"CREATE TABLE other(x); DELETE FROM orders WHERE id = 4", "incremental", "1"}};
  sqlite3 *db = *state;
  create_store(db, false);
  run(db, "SELECT mv_create('v', %Q, 'mode', 'tracked')", query);
  for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
    run(db, "%s", runs[i][0]);
    expect(db, runs[i][1], "SELECT json_extract(mv_refresh('v'), '$.kind')");
    expect(db, runs[i][2],
           "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name GLOB '_mv_state_*'");
    expect_view_equals(db, "v", query);
  }
}

static void changes_far_apart_in_a_partition_cost_only_their_neighbours(void **state) {
  static const char query[] =
      "SELECT id, price - lag(price) OVER w, lead(id, 2) OVER w, sum(customer) OVER (w ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING) FROM orders WINDOW w AS (ORDER BY at DESC)";
  sqlite3 *db = *state;
  create_store(db, false);
  run(db,
      "SELECT mv_create('v', %Q, 'mode', 'tracked'); DELETE FROM orders WHERE id IN (1, 500, 501, 505, 30000);"
      "UPDATE orders SET price = 1, customer = 1 WHERE id IN (3, 9000, 9009, 21000); UPDATE orders SET at = '2024-01-10' WHERE id = 77",
      query);
  assert_true(refresh_steps(db, "v") < ROWS);
  expect_view_equals(db, "v", query);
}

static void a_query_that_stops_early_at_its_limit_keeps_no_state(void **state) {
  static const char query[] =
      "SELECT o.id, name FROM orders o JOIN customers c ON c.id = customer ORDER BY o.id DESC LIMIT 20";
  sqlite3 *db = *state;
  create_store(db, false);
  run(db,
      "INSERT INTO orders(customer) SELECT customer FROM orders; SELECT mv_create('v', %Q, 'mode', 'tracked');"
      "SELECT mv_create('rare', 'SELECT id FROM orders WHERE price = 7 ORDER BY id DESC LIMIT 20', 'mode', 'tracked');"
      "UPDATE customers SET name = 'x' WHERE id < 20; UPDATE orders SET price = 7 WHERE id = 5",
      query);
  assert_true(refresh_steps(db, "v") < ROWS);
  expect_view_equals(db, "v", query);
  assert_true(refresh_steps(db, "rare") < ROWS);
  expect(db, "unchanged", "SELECT json_extract(mv_refresh('v'), '$.kind')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(every_kind_of_query_costs_less_than_half_a_scan),
      database_test(a_column_that_is_handed_on_but_never_used_is_not_followed),
      database_test(a_lookup_without_an_index_takes_one_scan_for_all_rows),
      database_test(rows_that_differ_only_in_their_last_column_are_found_at_once),
      database_test(a_step_that_outruns_its_budget_is_given_up),
      database_test(a_heavy_change_drops_a_large_state_and_a_light_one_builds_it),
      database_test(memory_may_run_out_after_the_last_step),
      database_test(a_sliding_sum_stays_real_once_it_has_met_one),
      database_test(a_moving_bound_without_an_index_seldom_takes_a_scan),
      database_test(a_view_whose_steps_are_all_builds_runs_as_its_query),
      database_test(heavy_runs_in_a_row_leave_their_preparations_to_a_light_one),
      database_test(changes_far_apart_in_a_partition_cost_only_their_neighbours),
      database_test(a_query_that_stops_early_at_its_limit_keeps_no_state)};
  return cmocka_run_group_tests_name("the steps of tracked mode", tests, NULL, NULL);
}
