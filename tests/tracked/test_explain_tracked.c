/* What mv_explain says of a tracked view is what its runs do. */
#include "support/database.h"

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

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(the_forecast_for_a_sum_is_what_happens),
      database_test(a_tracked_view_gets_no_advice_about_a_window),
  };
  return cmocka_run_group_tests_name("explaining tracked views", tests, NULL, NULL);
}
