/* Date functions that are handed 'now' by an expression, and those that cannot be. */
#include "api/public.h"
#include "base/anchor.h"
#include "maintain/clock.h"
#include "support/shop.h"
#include "trust/pin.h"
#include "trust/volatility.h"

static bool is_always_full(const Shop *shop, const char *query) {
  return select_int(
      shop->db,
      "SELECT mv_create('v', %Q, 'mode', 'tracked', 'replace', 1) LIKE '%%every run will be full%%now%%'",
      query);
}

static void common_forms_stay_incremental(void **state) {
  static const char *const queries[] = {
      "SELECT id, date(status), strftime('%Y', status) y, date(status, 'start of month') m FROM orders",
      "SELECT id, date(substr(status, 1, 10)), date(amount / 1000, 'unixepoch') u FROM orders",
      "SELECT id, date(-amount), date(CAST(amount AS INT)) c, date(round(amount)) r, date(+orders.rowid) p FROM orders",
      "SELECT id, date(strftime('%Y-%m-01', date(status))), date(status, '+' || amount || ' days') d FROM orders",
      "SELECT id, date(status) AS day FROM orders WHERE julianday(day) > 0",
      "SELECT o.id, date(substr(email, 1, 10)), date(coalesce(status, email)) d, date(status || ' ' || email) e FROM orders o LEFT JOIN customers c ON c.id = customer",
      "SELECT o.id, date(CASE WHEN amount THEN status ELSE email END), date(iif(amount, status, email)) d, date(printf('%04d-%s', amount, email), printf('+%s', status || email)) e FROM orders o JOIN customers c ON c.id = customer",
      "SELECT customer, date(max(status)), date(sum(amount)) d FROM orders GROUP BY 1",
      "SELECT id, date(lag(status) OVER (PARTITION BY customer ORDER BY id)) FROM orders",
      "SELECT id, date((SELECT email FROM customers c WHERE c.id = customer)) FROM orders",
      "SELECT id, date(substr(status, TRUE, 10)), date(status || 'é') d, date(printf('%s', status)) e FROM orders",
      "SELECT id, date(status) FROM (SELECT * FROM orders UNION ALL SELECT id, 1, email, 1 FROM customers)",
      "SELECT id, date(ifnull(status, 'n') || 'ow') FROM orders",
      "WITH o(n, ts) AS (SELECT id, status FROM orders) SELECT n, date(substr(ts, 1, 10)) FROM o",
      "SELECT customer, date(substr(status, 1, 10)) FROM orders GROUP BY customer, status",
      "WITH h(day) AS (VALUES ('2024-01-01'), ('2024-05-01')) SELECT id, date(day), date(x.column2) d FROM orders, h, (VALUES (1, '2024-01-01')) x"};
  const Shop *shop = *state;
  run(shop->app, "UPDATE orders SET status = '2024-03-01 10:00:00 UTC'");
  for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
    if (is_always_full(shop, queries[i])) fail_msg("%s", queries[i]);
    change(
        shop,
        "UPDATE orders SET amount = amount + 1 WHERE id = 1; REPLACE INTO orders SELECT * FROM orders WHERE id = 2");
    refresh(shop, "v", "unchanged");
  }
}

static void the_search_for_the_word_reads_only_changed_rows(void **state) {
  enum { ROWS = 10000 };
  static const char *const queries[] = {
      "SELECT id, date(status) FROM orders",
      "SELECT strftime('%Y-%m', status), sum(amount) FROM orders GROUP BY 1"};
  const Shop *shop = *state;
  fill_orders(shop, ROWS);
  run(shop->app, "UPDATE orders SET status = date(id * 86400, 'unixepoch')");
  for (int i = 0; i < 2; i++) {
    track(shop, "v", queries[i]);
    run(shop->app, "UPDATE orders SET status = '2024-03-01' WHERE id = %d", 7 + i);
    refresh_within(shop, ROWS);
    run(shop->db, "SELECT mv_drop('v')");
  }
}

static void a_word_made_from_a_row_is_found(void **state) {
  static const char *const cases[][2] = {
      {"date(substr(status, 2)) FROM orders", "'snow'"},
      {"date(trim(lower(x || 'W'))) FROM (SELECT status AS x FROM orders)", "' NO'"},
      {"date(json_extract(status, '$.at')) FROM orders", "'{\"at\": \"\\u006eow\"}'"},
      {"date(status) FROM orders", "x'6e6f77'"},
      {"julianday(replace(status, 'X', 'n')) > 0, julianday(replace(status, 'x', 'n')) > 0 FROM orders",
       "'xow'"},
      {"date(status || '-01') FROM orders", "'now' || char(0)"},
      {"date('2024-01-01', replace(status, '-', '')) FROM orders", "'local-time'"},
      {"date(strftime(status, 0)) FROM orders", "'now'"},
      {"date(CASE id WHEN 0 THEN 1 WHEN 1 THEN status END) FROM orders", "'now'"},
      {"date(max(substr(status, 2))) FROM orders", "'snow'"},
      {"date(status COLLATE NOCASE) FROM (orders o JOIN customers c ON c.id = customer)", "'now'"},
      {"* FROM (WITH RECURSIVE r(a, b) AS (SELECT 1, status FROM orders UNION SELECT b, a FROM r) SELECT date(a) FROM r)",
       "'now'"},
      {"date((SELECT status FROM orders WHERE id = c.id)) FROM customers c", "'now'"},
      {"* FROM (WITH RECURSIVE days(d) AS (SELECT max(status) FROM orders UNION SELECT date(d, '+1 day') FROM days WHERE d < '0') SELECT * FROM days)",
       "'now'"},
      {"* FROM (WITH RECURSIVE days AS (SELECT status AS d FROM orders UNION SELECT date(d) FROM days) SELECT * FROM days)",
       "'now'"},
      {"(SELECT date(status)) FROM orders", "'now'"},
      {"status AS s FROM orders WHERE date(s) > '2000'", "'now'"},
      {"date(x) FROM (SELECT email AS x FROM customers UNION ALL SELECT substr(status, 2) FROM orders)",
       "'snow'"},
      {"date(json_extract(status, '$')) FROM orders WHERE id > 1", "'{'"}};
  const Shop *shop = *state;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    run(shop->app, "UPDATE orders SET status = '1'");
    run(shop->db,
        "SELECT mv_create('v', 'SELECT ' || %Q, 'mode', 'tracked', 'replace', 1); SELECT mv_refresh('v')",
        cases[i][0]);
    refresh(shop, "v", "unchanged");
    run(shop->app, "UPDATE orders SET status = %s WHERE id = 1", cases[i][1]);
    if (!select_int(shop->db, "SELECT mv_refresh('v') LIKE '%%runs are full while%%'"))
      fail_msg("%s", cases[i][0]);
    refresh(shop, "v", "full");
  }
}

static void say_now(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc, (void)argv;
  sqlite3_result_text(call, "now", -1, SQLITE_STATIC);
}

static void any_doubt_makes_every_run_full(void **state) {
  static const char *const queries[] = {
      "SELECT date('n' || 'ow')",
      "SELECT date(x'6e6f77')",
      "SELECT date(char(110, 111, 119)) FROM orders",
      "SELECT date(round(1)) FROM orders",
      "SELECT date(json_extract('\"\\u006eow\"', '$'))",
      "SELECT date(column1) FROM (VALUES ('2024-01-01'), ('n' || 'ow'))",
      "SELECT id FROM orders LIMIT strftime('%Y', 'n' || 'ow')",
      "SELECT date(status || email) FROM orders, customers",
      "SELECT date(min(status) || max(status)) FROM orders",
      "SELECT date(max(status) || status) FROM orders",
      "SELECT date(lower(status IN (SELECT email FROM customers))) FROM orders",
      "SELECT date((SELECT * FROM (VALUES ('n' || 'ow'))))",
      "SELECT date(json_extract('{', '$')) FROM orders WHERE id < 0",
      "SELECT date(value) FROM json_each WHERE json = '[1]'",
      "SELECT date(v.column1 || w.column1) FROM (VALUES ('n')) v, (VALUES ('ow')) w",
      "SELECT date(group_concat(status, '')) FROM orders",
      "SELECT date(ifnull(email, 'n') || 'ow') FROM orders o LEFT JOIN customers c ON c.id = amount",
      "SELECT date(ifnull(status, 'n') || 'ow'), count(*) FROM orders WHERE 0",
      "SELECT date(status) FROM (orders o JOIN customers c ON c.id = customer) AS j",
      "SELECT id, date(substr(status, 1, 10)) FROM (SELECT * FROM orders UNION ALL SELECT id, 1, email, 1 FROM customers)",
      "SELECT o.id, date(j.value) FROM orders o, json_each(json_array(status)) j",
      "SELECT date(substr(max(status), 2)) FROM orders",
      "SELECT (SELECT d FROM (SELECT date(status) AS d, 1 AS status)) FROM orders",
      "WITH RECURSIVE r(s) AS (SELECT status FROM orders UNION SELECT substr(s, 2) FROM r) SELECT date(s) FROM r",
      "WITH RECURSIVE r AS (SELECT * FROM customers UNION SELECT id, date(email), 1 FROM r) SELECT * FROM r"};
  const Shop *shop = *state;
  sqlite3_create_function(shop->db, "round", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, say_now,
                          NULL, NULL);
  for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
    if (!is_always_full(shop, queries[i])) fail_msg("%s", queries[i]);
    expect(shop->db, "full", "SELECT json_extract(mv_refresh('v'), '$.kind')");
  }
}

static void either_side_of_a_full_join_can_give_the_word(void **state) {
  static const char *const queries[] = {
      "SELECT date(email) FROM customers FULL JOIN (SELECT status AS email FROM orders) USING (email)",
      "SELECT date(email) FROM (SELECT * FROM customers NATURAL RIGHT JOIN (SELECT status AS email FROM orders))"};
  const Shop *shop = *state;
  if (sqlite3_libversion_number() < 3039000) skip();
  for (int i = 0; i < 2; i++) {
    run(shop->app, "UPDATE orders SET status = '1'");
    assert_false(is_always_full(shop, queries[i]));
    run(shop->app, "UPDATE orders SET status = 'now' WHERE id = 1");
    expect(shop->db, "1", "SELECT mv_refresh('v') LIKE '%%runs are full while%%'");
  }
}

static void pinned_text_leaves_only_other_words(void **state) {
  static const struct {
    const char *query;
    const char *volatile_part;
    bool is_doubt;
  } cases[] = {
      {"SELECT date(coalesce(status, 'now')), julianday(CURRENT_DATE), time() FROM orders"},
      {"SELECT date(status, 'localtime'), date('now') FROM orders", "'localtime'"},
      {"SELECT date(status, iif(id, 'utc', '+1 day')) FROM orders", "'utc'", true},
      {"SELECT date(d), date() FROM (SELECT 'now' AS d)", "'now'", true}};
  const Shop *shop = *state;
  MvCtx ctx = mv_open(mv_connection_of(shop->db));
  for (int i = 0; i < MV_COUNT(cases); i++) {
    const char *pinned = mv_pinned(&ctx, cases[i].query);
    assert_true(mv_same_text(mv_volatile_part(&ctx, pinned), cases[i].volatile_part));
    assert_int_equal(mv_clock_use(&ctx, mv_any_tree(&ctx, pinned)).doubt != NULL,
                     cases[i].is_doubt);
  }
  const char *steady = "SELECT date(status) FROM orders";
  assert_ptr_equal(mv_pinned(&ctx, steady), steady);
  assert_true(mv_ok(&ctx));
  mv_close(&ctx);
}

static void a_check_that_reads_the_clock_is_not_carried(void **state) {
  const Shop *shop = *state;
  const char *carried =
      "SELECT count(*) FROM _mv_counts JOIN _mv_views USING (generation) WHERE name = 'v'";
  track(shop, "v", "SELECT id, status FROM orders");
  run(shop->db,
      "INSERT INTO mv_checks(subject, type, query) VALUES ('v', 'expression', 'date(substr(status, 2)) > ''2000'''), ('v', 'expression', 'date(''n'' || ''ow'') > ''2000''')");
  refresh(shop, "v", "unchanged");
  expect(shop->db, "1", "%s", carried);
  change(shop, "UPDATE orders SET status = 'snow' WHERE id = 1");
  expect(shop->db, "0", "%s", carried);
  change(shop, "UPDATE orders SET status = 'x' WHERE id = 2");
  expect(shop->db, "0", "%s", carried);
  change(shop, "UPDATE orders SET status = 'x' WHERE id = 1");
  expect(shop->db, "1", "%s", carried);
}

int main(void) {
  const struct CMUnitTest tests[] = {shop_test(common_forms_stay_incremental),
                                     shop_test(the_search_for_the_word_reads_only_changed_rows),
                                     shop_test(a_word_made_from_a_row_is_found),
                                     shop_test(any_doubt_makes_every_run_full),
                                     shop_test(pinned_text_leaves_only_other_words),
                                     shop_test(either_side_of_a_full_join_can_give_the_word),
                                     shop_test(a_check_that_reads_the_clock_is_not_carried)};
  return cmocka_run_group_tests_name("tracked mode and the clock", tests, NULL, NULL);
}
