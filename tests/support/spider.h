/* Real data for tests, from the folder that MVMOD_DATA names, and random writes to any database. */
#ifndef TESTS_SUPPORT_SPIDER_H
#define TESTS_SUPPORT_SPIDER_H

#include "support/database.h"

/* The path of a file in that folder, valid until the next call. Skips the running test if
 * MVMOD_DATA is not set. */
const char *data_path(const char *name);

/* Copies a database from that folder, and returns the scratch path of the copy. */
const char *copy_of_data(const char *name);

/* One INSERT, REPLACE, UPDATE or DELETE on one of the tables, which are named in a JSON array. Most
 * values come from the same column, so that joins and filters go on matching. */
void write_randomly(sqlite3 *db, const char *tables, uint64_t *seed);

typedef struct SpiderRefresh {
  sqlite3 *db;
  const char *database;
  const char *view;
  const char *query;
  const char *result; /* the JSON from mv_create in round 0, then from mv_refresh */
  int round;
  int64_t steps; /* of SQLite's, for the run */
} SpiderRefresh;

typedef struct SpiderPlan {
  const char *options; /* for mv_create, such as "'mode', 'tracked'"; or NULL */
  const char *set_up;  /* SQL to run on each database before its views are made; or NULL */
  bool plain_writer;   /* write through a second connection, without the extension */
  int rounds;
  int writes; /* in each round */
  uint64_t seed;
  /* Sees each run before its rows are compared. It returns whether they are to be. May be NULL. */
  bool (*refreshed)(const SpiderRefresh *refresh, void *data);
  void *data;
} SpiderPlan;

/* Materializes each Spider query. Each round then writes to the sources and refreshes every view.
 * After every run the view must equal its plain query. Returns the number of queries. */
int run_spider(const SpiderPlan *plan);

#endif
