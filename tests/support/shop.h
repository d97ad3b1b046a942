/* A small database of customers and orders for the tests of tracked mode, with tracked_plan set to
 * 'incremental'. Calls that take no name work on the view v. */
#ifndef TESTS_SUPPORT_SHOP_H
#define TESTS_SUPPORT_SHOP_H

#include "support/database.h"

typedef struct Shop {
  const char *path;
  sqlite3 *db;
  sqlite3 *app; /* without the extension */
} Shop;

#define shop_test(test) cmocka_unit_test_setup_teardown(test, open_shop, close_shop)
int open_shop(void **state);
int close_shop(void **state);

/* Replaces the rows by `count` orders, five for each customer, and indexes them by customer. */
void fill_orders(const Shop *shop, int count);

void track(const Shop *shop, const char *name, const char *query);

/* Refreshes the view, and asserts the run's kind and that the view equals its query. */
void refresh(const Shop *shop, const char *name, const char *kind);

/* Refreshes the view, and asserts only that it equals its query: any kind of run will do. */
void refresh_somehow(const Shop *shop, const char *name);

/* Asserts a right run of at most so many of SQLite's steps. */
void refresh_within(const Shop *shop, int most_steps);

/* Runs the SQL without the extension, and asserts a right refresh. The run must call itself
 * incremental, or the test would not reach the code that it is meant for. That is no proof of its
 * cost, which only refresh_within() on a large table gives. */
void change(const Shop *shop, const char *sql);

/* For a change after which the notes cannot be trusted. The run must be full and give a
 * reason, and the notes must then work again at once. */
void upset(const Shop *shop, const char *sql);

#endif
