/* Tracked mode on queries as analysts write them, and on tables with unusual definitions. */
#include "support/shop.h"

static const struct {
  const char *sql;
  bool may_scan; /* all its groups, or the orders for a key that has no index */
} everyday_queries[] = {
    {"SELECT upper(status) AS s, count(*) FROM orders JOIN customers c ON c.id = customer WHERE s <> 'X' GROUP BY s"},
    {"SELECT DISTINCT amount % 2 AS \"d\" FROM orders, customers c WHERE \"d\" >= 0 AND c.id = customer"},
    {"SELECT amount % 2 AS odd, count(*) FROM orders WHERE EXISTS (SELECT 1 FROM customers c WHERE c.id = customer AND c.id > odd) GROUP BY 1",
     true},
    {"SELECT j.value AS tag, count(*), sum(amount) FROM orders JOIN customers c ON c.id = customer, json_each(json_array(status, country)) j GROUP BY tag"},
    {"SELECT o.id, c.email FROM orders o LEFT JOIN customers c ON c.country IS o.status"},
    {"SELECT coalesce(c.country, '?') || '', sum(amount) FROM orders o LEFT JOIN customers c ON c.id = o.customer GROUP BY 1"},
    {"SELECT n, count(*) FROM (SELECT country, count(*) AS n FROM orders JOIN customers c ON c.id = customer GROUP BY 1) GROUP BY n"},
    {"SELECT avg(n) FROM (SELECT email, count(*) AS n FROM orders JOIN customers c ON c.id = customer GROUP BY 1)",
     true},
    {"SELECT c.email, sum(amount) AS total FROM orders o JOIN customers c ON c.id = o.customer GROUP BY c.id ORDER BY total DESC",
     true},
    {"SELECT c.email, sum(amount) FROM orders o JOIN customers c ON c.id = o.customer GROUP BY o.customer"},
    {"SELECT id FROM orders WHERE (customer, 'it') IN (SELECT id, country FROM customers)"},
    {"SELECT count(*) FROM (SELECT o.id AS oid FROM orders o JOIN customers c ON c.id = customer) WHERE oid > 1"},
    {"SELECT c.*, count(*) FROM orders JOIN customers c ON c.id = customer GROUP BY 1, 2, 3"},
    {"SELECT email, total FROM customers LEFT JOIN spent ON who = id"}};

enum { EVERYDAY_QUERIES = sizeof everyday_queries / sizeof *everyday_queries };

static const char spent[] =
    "CREATE VIEW spent(who, total) AS SELECT customer, sum(amount) FROM orders GROUP BY 1";

static void everyday_queries_follow_both_tables(void **state) {
  const Shop *shop = *state;
  run(shop->app, "%s", spent);
  for (int i = 0; i < EVERYDAY_QUERIES; i++) {
    run(shop->db, "BEGIN");
    track(shop, "v", everyday_queries[i].sql);
    run(shop->db,
        "UPDATE orders SET amount = 77, customer = 2 WHERE id = 1; INSERT INTO orders VALUES (9, 8, 'x', 3)");
    refresh(shop, "v", "incremental");
    run(shop->db,
        "UPDATE customers SET country = 'it', email = 'z' WHERE id = 2; UPDATE customers SET id = 8 WHERE id = 3");
    refresh(shop, "v", "incremental");
    run(shop->db, "ROLLBACK");
  }
}

static void everyday_queries_cost_less_than_a_scan(void **state) {
  enum { ROWS = 10000 };
  const Shop *shop = *state;
  fill_orders(shop, ROWS);
  run(shop->app, "%s; CREATE INDEX by_country ON customers(country)", spent);
  for (int i = 0; i < EVERYDAY_QUERIES; i++) {
    if (everyday_queries[i].may_scan) continue;
    run(shop->db, "BEGIN");
    track(shop, "v", everyday_queries[i].sql);
    run(shop->db, "UPDATE orders SET amount = 77, customer = 2 WHERE id = 100");
    refresh_within(shop, 2 * ROWS);
    run(shop->db, "ROLLBACK");
  }
}

static void an_order_behind_a_star_is_kept(void **state) {
  const Shop *shop = *state;
  track(shop, "v",
        "WITH final AS (SELECT id, amount FROM orders ORDER BY amount) SELECT * FROM final");
  run(shop->app, "INSERT INTO orders VALUES (8, 1, 'new', 1)");
  refresh_somehow(shop, "v");
  expect(shop->db, "7\n8\n4\n1\n2\n3", "SELECT id FROM v ORDER BY rowid");
}

static void a_bare_column_that_varies_needs_the_plain_join_order(void **state) {
  const Shop *shop = *state;
  track(
      shop, "v",
      "SELECT c.id, o.status, count(*) FROM orders o JOIN customers c ON c.id = o.customer GROUP BY 1");
  change(shop, "UPDATE orders SET status = 'sent' WHERE id = 7");
  run(shop->app, "UPDATE orders SET status = 'sent' WHERE id = 1");
  refresh_somehow(shop, "v");
}

static void changed_rows_meet_only_their_part_of_a_subquery(void **state) {
  enum { ROWS = 20000 };
  const Shop *shop = *state;
  const char *const queries[] = {
      "SELECT country, count(*), sum(total) FROM customers LEFT JOIN (SELECT customer, sum(amount) AS total FROM orders GROUP BY 1) ON customer = id GROUP BY 1",
      "SELECT count(*), max(country) FROM (SELECT * FROM customers) WHERE id IN (SELECT customer FROM orders WHERE status = 's1')"};
  fill_orders(shop, ROWS);
  for (int i = 0; i < 2; i++) {
    run(shop->db, "SELECT mv_create('v', %Q, 'mode', 'tracked', 'replace', 1)", queries[i]);
    run(shop->db, "SELECT mv_refresh('v'); UPDATE customers SET country = 9 WHERE id = %d", 8 + i);
    refresh_within(shop, ROWS / 2);
    refresh(shop, "v", "unchanged");
  }
}

static void a_grouped_key_keeps_its_type_in_a_join_to_another_type(void **state) {
  static const char *const types[] = {"", "REAL", "TEXT", "INT"};
  static const char *const keys[] = {"k", "ifnull(k, 0)"};
  const Shop *shop = *state;
  for (int i = 0; i < 4 * 4 * 2; i++) {
    run(shop->db,
        "BEGIN; CREATE TABLE t(k %s, n INT); INSERT INTO t VALUES (1.0, 2), ('1', 3), (1, 4);"
        "CREATE TABLE u(id %s PRIMARY KEY, name); INSERT INTO u VALUES (1, 'a');"
        "SELECT mv_create('v', 'SELECT name, g.k, n FROM u, (SELECT k, n, count(*) FROM"
        " (SELECT %s AS k, n, count(*) FROM t GROUP BY 1, 2) GROUP BY 1, 2) g WHERE g.k = u.id', 'mode', 'tracked');"
        "INSERT INTO t VALUES (1.0, 5), (1, 6)",
        types[i % 4], types[i / 4 % 4], keys[i / 16]);
    refresh_somehow(shop, "v");
    run(shop->db, "ROLLBACK");
  }
}

static void a_grouped_key_keeps_its_type_on_the_way_to_a_third_table(void **state) {
  const Shop *shop = *state;
  run(shop->app, "CREATE TABLE t(k, n INT); INSERT INTO t VALUES ('1', 2)");
  track(shop, "v",
        "SELECT c.id, email, g.n, h.m FROM customers c"
        " JOIN (SELECT k, n, count(*) FROM t GROUP BY 1, 2) g ON c.id = g.k"
        " JOIN (SELECT k, count(*) OVER (PARTITION BY k) AS m FROM t) h ON h.k = g.k");
  run(shop->app, "UPDATE customers SET email = 'z' WHERE id = 1");
  refresh_somehow(shop, "v");
  run(shop->app, "INSERT INTO t VALUES ('1', 3)");
  refresh_somehow(shop, "v");
}

static void replace_displaces_by_a_generated_column(void **state) {
  const Shop *shop = *state;
  run(shop->app,
      "CREATE TABLE t(id INTEGER PRIMARY KEY, a, b, c REFERENCES orders(id), g AS (a || b), h AS (g || '!') UNIQUE);"
      "INSERT INTO t VALUES (1, 'a', 'x', 1), (2, 'b', 'x', 2), (3, 'b', 'y', 3), (4, 'd', 'd', 4)");
  track(shop, "v", "SELECT id, c FROM t");
  change(shop, "UPDATE OR REPLACE t SET a = 'b' WHERE id = 1");
  change(shop, "UPDATE OR REPLACE t SET b = 'x' WHERE id = 3");
  change(shop, "REPLACE INTO t(a, b) VALUES ('b', 'x')");
  expect(shop->db, "2", "SELECT count(*) FROM v");
}

static void an_index_expression_is_not_run_on_rows_outside_the_index(void **state) {
  const Shop *shop = *state;
  run(shop->app,
      "CREATE TABLE t(id INTEGER PRIMARY KEY, doc TEXT, kind INT); INSERT INTO t VALUES (1, '1', 1), (2, '2', 1);"
      "CREATE UNIQUE INDEX u ON t(abs(doc - 1)) WHERE t.kind = 1");
  track(shop, "v", "SELECT * FROM t");
  change(shop, "INSERT INTO t(doc, kind) VALUES (-9223372036854775807, 0)");
  change(shop, "UPDATE t SET doc = -9223372036854775807, kind = 2 WHERE id = 2");
  change(shop, "REPLACE INTO t(doc, kind) VALUES (1, 1)");
}

static void an_index_expression_that_converts_is_not_followed(void **state) {
  const Shop *shop = *state;
  run(shop->app,
      "CREATE TABLE t(id INTEGER PRIMARY KEY, name, live TEXT); INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1);"
      "CREATE UNIQUE INDEX u ON t(CASE WHEN live = 1 THEN name END)");
  track(shop, "v", "SELECT * FROM t");
  run(shop->app, "REPLACE INTO t(name, live) VALUES ('a', 1)");
  refresh_somehow(shop, "v");
  run(shop->app, "DROP INDEX u; CREATE UNIQUE INDEX u ON t(CASE WHEN live = '1' THEN name END)");
  refresh(shop, "v", "full");
  change(shop, "REPLACE INTO t(name, live) VALUES ('b', 1)");
}

static void a_column_that_no_view_uses_can_be_dropped(void **state) {
  const Shop *shop = *state;
  track(
      shop, "v",
      "WITH source AS (SELECT * FROM orders), final AS (SELECT amount FROM source) SELECT * FROM final");
  upset(shop, "ALTER TABLE orders DROP COLUMN status");
}

static void now_in_the_data_is_never_unchanged(void **state) {
  const Shop *shop = *state;
  track(shop, "v",
        "SELECT id, date(at) > '2000' AS late FROM (SELECT id, status AS at FROM orders)");
  run(shop->app, "UPDATE orders SET status = 'Now' WHERE id = 1");
  expect(shop->db, "1", "SELECT mv_refresh('v') LIKE '%%store a time instead%%'");
  refresh(shop, "v", "full");
  refresh(shop, "v", "full");
  upset(shop, "UPDATE orders SET status = '2001-01-01' WHERE id = 1");
}

static void an_edit_by_the_views_own_trigger_is_put_right(void **state) {
  const Shop *shop = *state;
  track(shop, "v", "SELECT id, amount FROM orders");
  run(shop->app,
      "CREATE TRIGGER meddle AFTER INSERT ON v WHEN NEW.id = 8 BEGIN UPDATE v SET amount = -1 WHERE id = 2; END;"
      "INSERT INTO orders VALUES (8, 1, 'new', 1)");
  run(shop->db, "SELECT mv_refresh('v')");
  refresh(shop, "v", "full");
}

static void strict_tables_odd_names_and_cascades_are_followed(void **state) {
  const Shop *shop = *state;
  run(shop->app,
      "PRAGMA foreign_keys = ON;"
      "CREATE TABLE \"a \"\"b%%s\"(k0 ANY PRIMARY KEY, v ANY, n INT REFERENCES orders ON DELETE CASCADE ON UPDATE CASCADE, rowid TEXT) STRICT;"
      "INSERT INTO \"a \"\"b%%s\" VALUES ('1', '1', 1, 'r'), (1, 1, 2, 'r'), (3, 'x', 3, 's')");
  track(shop, "v", "SELECT v, sum(n) AS n, max(rowid) AS k0 FROM \"a \"\"b%s\" GROUP BY v");
  change(shop, "REPLACE INTO \"a \"\"b%s\" VALUES ('1', '2', 4, 'z')");
  change(shop, "UPDATE orders SET id = 20 WHERE id = 2; DELETE FROM orders WHERE id = 3");
}

static void a_lost_rowid_fails_a_relationship_to_it(void **state) {
  const Shop *shop = *state;
  track(
      shop, "v",
      "SELECT id, customer FROM orders o WHERE NOT EXISTS (SELECT 1 FROM customers c WHERE c.email = o.status)");
  run(shop->db,
      "INSERT INTO mv_checks(subject, type, column_name, options) VALUES ('v', 'relationships', 'customer', '{\"to\": \"customers\", \"to_column\": \"rowid\"}')");
  refresh(shop, "v", "unchanged");
  run(shop->app, "DELETE FROM customers WHERE id = 4");
  expect_error(shop->db, "1 failing row", "SELECT mv_refresh('v')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shop_test(everyday_queries_follow_both_tables),
      shop_test(everyday_queries_cost_less_than_a_scan),
      shop_test(an_order_behind_a_star_is_kept),
      shop_test(a_bare_column_that_varies_needs_the_plain_join_order),
      shop_test(changed_rows_meet_only_their_part_of_a_subquery),
      shop_test(a_grouped_key_keeps_its_type_in_a_join_to_another_type),
      shop_test(a_grouped_key_keeps_its_type_on_the_way_to_a_third_table),
      shop_test(replace_displaces_by_a_generated_column),
      shop_test(an_index_expression_is_not_run_on_rows_outside_the_index),
      shop_test(an_index_expression_that_converts_is_not_followed),
      shop_test(a_column_that_no_view_uses_can_be_dropped),
      shop_test(now_in_the_data_is_never_unchanged),
      shop_test(an_edit_by_the_views_own_trigger_is_put_right),
      shop_test(strict_tables_odd_names_and_cascades_are_followed),
      shop_test(a_lost_rowid_fails_a_relationship_to_it),
  };
  return cmocka_run_group_tests_name("tracked mode on unusual forms", tests, NULL, NULL);
}
