/* What mv_explain and mv_runs.reason say of a tracked view. The wording and the choice of plan are
 * pinned here, so that the other tests of tracked mode need neither. */
#include "support/shop.h"

static const char sales[] =
    "CREATE TABLE t(id INTEGER PRIMARY KEY, ts TEXT, shop INT, price REAL, cents INT, cost DECIMAL);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 4000)"
    " INSERT INTO t SELECT i, datetime(i * 3600, 'unixepoch'), i % 400, i / 7.0, i, i / 8.0 FROM n;"
    "CREATE INDEX by_shop ON t(shop); CREATE INDEX by_half ON t(shop % 2)";

static const char *explained(sqlite3 *db, const char *query, const char *path) {
  return select_text(db, "SELECT json_extract(mv_explain(%Q), %Q)", query, path);
}

static void each_step_says_what_it_does_stores_and_costs(void **state) {
  sqlite3 *db = *state;
  run(db,
      "%s; SELECT mv_create('v', 'SELECT shop, sum(price) AS s FROM t GROUP BY 1 ORDER BY 2 DESC LIMIT 3', 'mode', 'tracked')",
      sales);
  expect(
      db,
      "1|reads the changes to 't'|[]|NULL|the rows that changed in a column that is used\n"
      "2|adjusts counts, exact sums and extremes|[1]|a row for each group|the changed rows\n"
      "3|keeps the first rows|[2]|the rows up to the limit, and spare ones|the stored rows; all of its input when the spare ones run out\n"
      "4|filters rows|[3]|NULL|the changed rows",
      "SELECT json_extract(value, '$.step'), json_extract(value, '$.does'), json_extract(value, '$.inputs'), json_extract(value, '$.stores'), json_extract(value, '$.cost')"
      " FROM json_each(mv_explain('v'), '$.modes.tracked.steps')");
  expect(
      db, "_mv_state_1_1_2\n_mv_state_1_1_3",
      "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB '_mv_state_*' ORDER BY 1");
}

static void only_an_index_that_changes_would_use_is_advised(void **state) {
  sqlite3 *db = *state;
  run(db, "%s; CREATE TABLE shops(id INTEGER PRIMARY KEY, code INT, town TEXT)", sales);
  assert_string_equal(
      explained(db, "SELECT cents, sum(price), max(ts) FROM t GROUP BY 1", "$.indexes"), "[]");
  assert_string_equal(
      explained(db, "SELECT town, price FROM t JOIN shops ON shops.id = shop", "$.indexes"), "[]");
  assert_string_equal(
      explained(db, "SELECT town, price FROM t JOIN shops ON code = shop", "$.indexes"),
      "[\"CREATE INDEX \\\"shops_code\\\" ON \\\"shops\\\"(\\\"code\\\")\"]");
  assert_string_equal(
      explained(db, "SELECT count(*) FROM t WHERE ts > date('now', '-7 days')", "$.indexes"),
      "[\"CREATE INDEX \\\"t_ts\\\" ON \\\"t\\\"(\\\"ts\\\")\"]");
  assert_string_equal(explained(db, "SELECT town, (SELECT group_concat(ts) FROM t) FROM shops",
                                "$.modes.tracked.full_on_change_to"),
                      "[\"t\"]");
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
      {"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < (SELECT min(amount) FROM orders)) SELECT i + 1 FROM n",
       "step 1 (a part that cannot be followed) was computed whole: it is recursive"},
      {"SELECT id FROM orders ORDER BY amount DESC LIMIT -1 OFFSET 2",
       "no incremental plan: it has an OFFSET without a LIMIT"},
      {"SELECT status, length(group_concat(amount)) FROM orders GROUP BY 1",
       "step 2 (a grouping) was computed whole: the changes affect so much"}};
  const Shop *shop = *state;
  fill_orders(shop, 8000);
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
      database_test(each_step_says_what_it_does_stores_and_costs),
      database_test(only_an_index_that_changes_would_use_is_advised),
      database_test(a_tracked_view_gets_no_advice_about_a_window),
      shop_test(a_run_says_what_happened_to_its_sources),
      shop_test(a_run_says_what_in_its_query_made_it_full),
  };
  return cmocka_run_group_tests_name("explaining tracked views", tests, NULL, NULL);
}
