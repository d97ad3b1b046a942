/* Shorthands for the tests of incremental mode. */
#ifndef TESTS_SUPPORT_WATERMARK_H
#define TESTS_SUPPORT_WATERMARK_H

#include "support/database.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Its incremental column is b. */
static inline void create_incremental(sqlite3 *db, const char *name, const char *query,
                                      const char *key, const char *lookback) {
  run(db,
      "SELECT mv_create(%Q, %Q, 'mode', 'incremental', 'incremental_column', 'b', 'unique_key', %Q,"
      " 'lookback', %Q)",
      name, query, key, lookback);
}

/* Makes the table e anew, with the index e_ts, and drops the view m. */
static inline void reset_events(sqlite3 *db) {
  run(db, "SELECT mv_clock('2025-01-01'); SELECT mv_drop('m', 'if_exists', 1);"
          "DROP TABLE IF EXISTS e; CREATE TABLE e(id INTEGER PRIMARY KEY, ts TEXT, k TEXT, v INT);"
          "CREATE INDEX e_ts ON e(ts)");
}

/* A row with v = 1 at noon of each day. */
static inline void add_days(sqlite3 *db, const char *key, const char *first, int days) {
  run(db,
      "WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d) INSERT INTO e(ts, k, v)"
      " SELECT datetime(%Q, '+12 hours', i || ' days'), %Q, 1 FROM n",
      days, first, key);
}

static inline void expect_refresh(sqlite3 *db, const char *name, const char *kind) {
  expect(db, kind, "SELECT json_extract(mv_refresh(%Q), '$.kind')", name);
}

/* Takes from the catalog what format 1 does not keep about incremental views. */
static inline void revert_to_format_1(sqlite3 *db) {
  if (select_int(db, "SELECT format FROM _mv_meta") == 1) return;
  run(db, "DROP TABLE _mv_source_records; DROP TABLE _mv_tallies; DROP TABLE _mv_rewrites;"
          "UPDATE _mv_views SET published_inputs = NULL, meaning = NULL, probed_types = NULL;"
          "UPDATE _mv_meta SET format = 1");
}

#endif
