/* What mv_explain and mv_runs.reason say of a tracked view. The wording and the choice of plan are
 * pinned here, so that the other tests of tracked mode need neither. */
#include "support/shop.h"

static const char sales[] =
    "CREATE TABLE t(id INTEGER PRIMARY KEY, ts TEXT, shop INT, price REAL, cents INT, cost DECIMAL);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 4000)"
    " INSERT INTO t SELECT i, datetime(i * 3600, 'unixepoch'), i % 400, i / 7.0, i, i / 8.0 FROM n;"
    "CREATE INDEX by_shop ON t(shop); CREATE INDEX by_half ON t(shop % 2)";

static void the_forecast_for_a_sum_is_what_happens(void **state) {
  static const struct {
    const char *query;
    const char *kind;
  } cases[] = {{"SELECT sum(price) FROM t", "full"},
               {"SELECT avg(cost) FROM t", "full"},
               {"SELECT sum(cents / 100.0) FROM t", "full"},
               {"SELECT shop % 2, sum(price) FROM t GROUP BY 1", "full"},
               {"SELECT shop, sum(price) FROM t GROUP BY 1", "incremental"},
               {"SELECT sum(cents), max(price) FROM t", "incremental"}};
  sqlite3 *db = *state;
  run(db, "%s", sales);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    run(db, "SELECT mv_create('v', %Q, 'mode', 'tracked')", cases[i].query);
    expect(
        db, cases[i].kind,
        "SELECT iif(json_extract(mv_explain('v'), '$.modes.tracked.incremental'), 'incremental', 'full')");
    run(db, "UPDATE t SET price = price + 1, cents = cents + 1, cost = cost + 1 WHERE id = 5");
    expect(db, cases[i].kind, "SELECT json_extract(mv_refresh('v'), '$.kind')");
    run(db, "SELECT mv_drop('v')");
  }
}

static void a_tracked_view_gets_no_advice_about_a_window(void **state) {
  sqlite3 *db = *state;
  run(db,
      "%s; SELECT mv_create('v', 'SELECT date(ts) AS day, count(DISTINCT shop) AS n, random() * 0 AS r"
      " FROM t GROUP BY 1', 'mode', 'tracked')",
      sales);
  expect(db, "[]", "SELECT json_extract(mv_explain('v'), '$.warnings')");
  expect(
      db, "1",
      "SELECT json_extract(mv_explain('v', 'incremental_column', 'day'), '$.warnings') LIKE '%%window%%'");
}

static void expect_reason(const Shop *shop, const char *words) {
  refresh_somehow(shop, "v");
  expect(shop->db, "1",
         "SELECT iif(instr(reason, %Q), 1, reason) FROM mv_runs ORDER BY id DESC LIMIT 1", words);
}

static void a_run_says_what_happened_to_its_sources(void **state) {
  static const char *const cases[][2] = {
      {"UPDATE orders SET amount = 0 WHERE id < 4", "3 writes to its tables"},
      {"UPDATE orders SET amount = amount + 1", "cheaper"},
      {"ALTER TABLE orders ADD COLUMN note", "schema"},
      {"CREATE UNIQUE INDEX one ON orders(amount) WHERE amount > 5; REPLACE INTO orders(amount) VALUES (20); DROP INDEX one",
       "without a note"},
      {"UPDATE v SET amount = 99 WHERE id = 9", "by hand"},
      {"DROP TABLE v", "missing"},
      {"DROP VIEW big; CREATE VIEW big AS SELECT * FROM orders WHERE amount < 25", "redefined"},
      {"VACUUM", "VACUUM"},
      {"SELECT mv_untrack('orders')", "not being tracked"}};
  const Shop *shop = *state;
  fill_orders(shop, 4000);
  run(shop->db, "UPDATE mv_settings SET value = 'auto' WHERE key = 'tracked_plan';"
                "CREATE VIEW big AS SELECT * FROM orders WHERE amount > 2");
  track(shop, "v", "SELECT id, amount FROM big");
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    run(shop->db, "%s", cases[i][0]);
    expect_reason(shop, cases[i][1]);
  }
}

static void a_run_says_what_in_its_query_made_it_full(void **state) {
  static const char *const cases[][2] = {
      {"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < (SELECT min(amount) FROM orders)) SELECT i FROM n",
       "no incremental plan: it has a recursive CTE"},
      {"SELECT id FROM orders ORDER BY amount DESC LIMIT 2",
       "no incremental plan: LIMIT makes each row depend on all the others"},
      {"SELECT status, length(group_concat(amount)) FROM orders GROUP BY 1", "cheaper"}};
  const Shop *shop = *state;
  fill_orders(shop, 4000);
  run(shop->db, "UPDATE mv_settings SET value = 'auto' WHERE key = 'tracked_plan'");
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    run(shop->db,
        "SELECT mv_create('v', %Q, 'mode', 'tracked', 'replace', 1); UPDATE orders SET amount = amount + 1 WHERE id < 9",
        cases[i][0]);
    expect_reason(shop, cases[i][1]);
  }
  expect(shop->db, "[\"CREATE INDEX \\\"orders_status\\\" ON \\\"orders\\\"(\\\"status\\\")\"]",
         "SELECT json_extract(mv_explain('v'), '$.indexes')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(the_forecast_for_a_sum_is_what_happens),
      database_test(a_tracked_view_gets_no_advice_about_a_window),
      shop_test(a_run_says_what_happened_to_its_sources),
      shop_test(a_run_says_what_in_its_query_made_it_full),
  };
  return cmocka_run_group_tests_name("explaining tracked views", tests, NULL, NULL);
}
