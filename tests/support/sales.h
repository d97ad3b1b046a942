/* A small database with a view in each mode, checks and history, for tests that disturb it. */
#ifndef TESTS_SUPPORT_SALES_H
#define TESTS_SUPPORT_SALES_H

#include "support/database.h"

/* The query of each view. The views are named for their modes. */
#define SALES_QUERY "SELECT day, kind, sum(amount) AS total, count(*) AS n FROM sales GROUP BY 1, 2"
#define SALES_KEY "'incremental_column', 'day', 'unique_key', 'day, kind'"

enum { MODE_COUNT = 3 };
extern const char *const modes[MODE_COUNT];

/* The table `sales` with some rows; and that with the views and their checks. */
void make_sales(sqlite3 *db);
void make_sales_views(sqlite3 *db);

/* A view in each mode, named for it, of a query with the columns `day` and `kind` as its key. */
void make_views(sqlite3 *db, const char *query);

/* Adds and changes rows of the newest day, which every mode follows. */
void sell(sqlite3 *db);

/* Refreshes the three views, and asserts that they equal the query. */
void expect_refreshed(sqlite3 *db, const char *query);

/* Does both of those twice. */
void keep_up(sqlite3 *db, const char *query);

/* Asserts that the last two runs, those of the modes other than full, were incremental. */
void expect_cheap_runs(sqlite3 *db);

/* Runs tests/fixtures/format-N.sql, a dump of such a database as that format stored it. */
void restore_fixture(sqlite3 *db, int format);

/* A connection to a copy of the database in memory, made with the backup API. */
sqlite3 *copy_of(sqlite3 *db);

/* Calls every function and reads every table of mvmod, whatever errors they give. */
void try_everything(sqlite3 *db);

#endif
