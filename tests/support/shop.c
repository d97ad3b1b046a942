#include "support/shop.h"

#include "support/steps.h"

#include <string.h>

int open_shop(void **state) {
  static Shop shop;
  shop.path = scratch_path();
  shop.db = open_database(shop.path);
  shop.app = open_plain(shop.path);
  run(shop.db,
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan'");
  run(shop.app,
      "PRAGMA synchronous = OFF;"
      "CREATE TABLE customers(id INTEGER PRIMARY KEY, email TEXT UNIQUE, country TEXT COLLATE NOCASE);"
      "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT, status TEXT, amount);"
      "INSERT INTO customers VALUES (1, 'a@x', 'de'), (2, 'b@x', 'DE'), (3, 'c@x', NULL), (4, 'd@x', 'fr');"
      "INSERT INTO orders VALUES (1, 1, 'new', 10), (2, 1, 'paid', 20), (3, 2, NULL, 30), (4, 3, NULL, 5), (7, 4, 'new', NULL)");
  *state = &shop;
  return 0;
}

int close_shop(void **state) {
  const Shop *shop = *state;
  return sqlite3_close(shop->db) | sqlite3_close(shop->app);
}

void track(const Shop *shop, const char *name, const char *query) {
  run(shop->db, "SELECT mv_create(%Q, %Q, 'mode', 'tracked')", name, query);
}

static void expect_right_rows(const Shop *shop, const char *name) {
  char query[2000];
  expect_view_equals(
      shop->db, name,
      sqlite3_snprintf(sizeof query, query, "%s",
                       select_text(shop->db, "SELECT query FROM mv_views WHERE name = %Q", name)));
}

void refresh(const Shop *shop, const char *name, const char *kind) {
  const char *result = select_text(shop->db, "SELECT mv_refresh(%Q)", name);
  char wanted[40];
  if (!strstr(result, sqlite3_snprintf(sizeof wanted, wanted, "\"kind\":\"%s\"", kind)))
    fail_msg("not %s: %.400s", kind, result);
  expect_right_rows(shop, name);
}

void refresh_somehow(const Shop *shop, const char *name) {
  run(shop->db, "SELECT mv_refresh(%Q)", name);
  expect_right_rows(shop, name);
}

void change(const Shop *shop, const char *sql) {
  run(shop->app, "%s", sql);
  refresh(shop, "v", "incremental");
}

void upset(const Shop *shop, const char *sql) {
  run(shop->app, "%s", sql);
  refresh(shop, "v", "full");
  expect(shop->db, "1", "SELECT reason <> '' FROM mv_runs ORDER BY id DESC LIMIT 1");
  refresh(shop, "v", "unchanged");
  change(shop, "INSERT INTO orders(id, customer, amount) SELECT max(id) + 1, 1, 3 FROM orders");
}

void fill_orders(const Shop *shop, int count) {
  run(shop->app,
      "DELETE FROM orders; DELETE FROM customers; CREATE INDEX by_customer ON orders(customer);"
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) INSERT INTO orders SELECT i, i / 5, 's' || (i %% 3), i FROM n;"
      "INSERT INTO customers SELECT DISTINCT customer, customer || '@x', customer %% 4 FROM orders",
      count);
}

void refresh_within(const Shop *shop, int most_steps) {
  int64_t steps = refresh_steps(shop->db, "v");
  if (steps > most_steps)
    fail_msg("%lld steps for %s", (long long)steps,
             select_text(shop->db, "SELECT query FROM mv_views WHERE name = 'v'"));
  expect_right_rows(shop, "v");
}
