/* Queries and indexes in forms that few people write. Whatever plan a mode finds for them, the view
 * equals its query. */
#include "support/database.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static sqlite3 *with_events(void **state) {
  run(*state,
      "CREATE TABLE e(id INTEGER PRIMARY KEY, ts TEXT, n INT, k INT, v INT);"
      "CREATE INDEX e_ts ON e(ts); CREATE INDEX e_n ON e(n);"
      "CREATE TABLE d(k INT, name TEXT COLLATE NOCASE); INSERT INTO d VALUES (0, 'a'), (1, 'A'), (5, 'c');"
      "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan';"
      "SELECT mv_clock('2040-01-01')");
  return *state;
}

static void append_events(sqlite3 *db) {
  run(db, "WITH RECURSIVE i(i) AS (SELECT coalesce(max(id), 0) + 1 FROM e UNION ALL"
          " SELECT i + 1 FROM i LIMIT 12), t(i, n) AS (SELECT i, 1703900000 + i * 20011 FROM i)"
          " INSERT INTO e SELECT i, datetime(n, 'unixepoch'), n, i %% 3, i * 7 %% 5 FROM t");
}

static void refresh_and_compare(sqlite3 *db, const char *query) {
  run(db, "SELECT mv_refresh('m')");
  expect_view_equals(db, "m", query);
}

static void expect_appends_to_be_followed(sqlite3 *db, const char *query, const char *key) {
  run(db, "BEGIN");
  append_events(db);
  run(db,
      "SELECT mv_create('m', %Q, 'mode', 'incremental', 'incremental_column', 'b', 'unique_key', %Q)",
      query, key);
  for (int round = 0; round < 2; round++) {
    append_events(db);
    refresh_and_compare(db, query);
  }
  expect(db, "incremental", "SELECT kind FROM mv_runs ORDER BY id DESC LIMIT 1");
  run(db, "ROLLBACK");
}

static void rare_buckets_follow_appends(void **state) {
  static const char *const buckets[] = {"strftime('%Y-01-01', ts)",
                                        "strftime('%Y-%m-01', ts)",
                                        "strftime('%Y-%m-%dT%H:%M:%SZ', ts)",
                                        "strftime('%Y-%m-%d %H:%M:%f', ts)",
                                        "strftime('%Y-%m-%d 00:00:00', ts)",
                                        "strftime('%Y-%m-%d %H', ts)",
                                        "strftime('%Y-%m-%d %H:%M', ts)",
                                        "strftime('%Y-%m-%d ', ts) || '12:00'",
                                        "strftime('%Y-%m' || '-%d', ts)",
                                        "date(ts, 'utc')",
                                        "date(ts, 'localtime')",
                                        "date(ts, '+05:30')",
                                        "date(ts, '+1 ' || 'day')",
                                        "date(ts, '+1 month', '-1 year')",
                                        "substring(ts, 1, 10)",
                                        "substr(ts, 1)",
                                        "substr(ts, 0, 11)",
                                        "3600 * (n / 3600)",
                                        "60 + n / 7200 * 7200",
                                        "n - (n + 0) % 3600",
                                        "n / (1000000000 * 1000000000) + n",
                                        "n / '3600'",
                                        "n >> 12",
                                        "CAST(n AS TEXT)",
                                        "julianday(date(ts))"};
  sqlite3 *db = with_events(state);
  for (size_t i = 0; i < COUNT(buckets); i++) {
    char query[200];
    sqlite3_snprintf(sizeof query, query, "SELECT %s AS b, sum(v) FROM e GROUP BY 1", buckets[i]);
    expect_appends_to_be_followed(db, query, "b");
  }
}

static void rare_joins_and_names_follow_appends(void **state) {
  static const char *const queries[] = {
      "SELECT main.e.id, main.e.ts AS b FROM main.e, main.d WHERE main.d.k = e.k",
      "SELECT _rowid_ AS id, oid AS b FROM e",
      "SELECT e.rowid AS id, e.rowid AS b FROM e JOIN d USING (k)",
      "SELECT * FROM (SELECT id, k, ts AS b FROM e) NATURAL JOIN d",
      "SELECT * FROM d JOIN (SELECT id, k, ts AS b FROM e) USING (k)",
      "SELECT id, date(ts) AS b FROM (e JOIN d USING (k))",
      "SELECT id, date(e.ts) AS b FROM (e NATURAL JOIN d) JOIN d x USING (name) WHERE x.k = 0",
      "SELECT id, ts AS b FROM d x JOIN (e JOIN d ON d.k = e.k) AS y ON x.k = 0",
      "SELECT id, ts COLLATE BINARY AS b FROM e",
      "SELECT ts AS id, ts AS b FROM e GROUP BY (ts COLLATE BINARY)",
      "SELECT id, ts AS b, column1 FROM e, (VALUES (1, 2))",
      "SELECT id, ts AS b FROM e UNION ALL VALUES (0, '2020-01-01')",
      "SELECT id, (SELECT ts) AS b FROM e",
      "SELECT e.id, ts AS b, j.value FROM e, json_each('[1]') j"};
  sqlite3 *db = with_events(state);
  for (size_t i = 0; i < COUNT(queries); i++) expect_appends_to_be_followed(db, queries[i], "id");
}

static void rare_queries_follow_any_change(void **state) {
  static const char *const queries[] = {
      "SELECT id, sum(v) OVER (PARTITION BY k ORDER BY id ROWS CURRENT ROW) FROM e",
      "SELECT id, sum(v) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE NO OTHERS) FROM e",
      "SELECT id, sum(v) OVER (RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW) FROM e",
      "SELECT id, sum(v) OVER (w GROUPS 1 PRECEDING EXCLUDE GROUP) FROM e WINDOW w AS (PARTITION BY k ORDER BY v)",
      "SELECT id, sum(v) OVER (ORDER BY v RANGE 1 PRECEDING EXCLUDE TIES) FROM e",
      "SELECT k, count(ALL v) FROM e GROUP BY +1, 0x1",
      "SELECT e.oid, d._rowid_ AS r FROM e JOIN d ON d.rowid = e.k",
      "SELECT rowid % 2, count(*) FROM e GROUP BY 1",
      "SELECT name, sum(v) FROM (e JOIN d USING (k)) GROUP BY name COLLATE BINARY",
      "SELECT k, count(*) FROM d x JOIN d y USING (name, k) JOIN e USING (k) GROUP BY k",
      "SELECT id, name FROM e INDEXED BY e_n JOIN d NOT INDEXED ON likely(d.k) = e.k WHERE n > 0",
      "SELECT id FROM e JOIN d ON CAST(CAST(d.k AS TEXT) AS INT) = e.k COLLATE NOCASE COLLATE BINARY",
      "SELECT id FROM e JOIN d ON (d.k, 1) = (e.k, TRUE) AND v > FALSE",
      "WITH ks AS (SELECT k FROM d) SELECT id FROM e WHERE k IN ks",
      "WITH ks AS (SELECT k FROM d) SELECT k IN ks AS known, count(*) FROM e GROUP BY 1",
      "SELECT id FROM e WHERE (k, v) NOT IN (SELECT k, 1 FROM d)",
      "SELECT id FROM e WHERE k = (SELECT min(k) FROM d)",
      "SELECT id FROM e WHERE k IN (SELECT k FROM d ORDER BY k LIMIT 1)",
      "SELECT id FROM e WHERE EXISTS (SELECT 1 FROM d WHERE d.k = e.k UNION SELECT 1 WHERE v = 1)",
      "SELECT id FROM e ORDER BY id LIMIT (SELECT count(*) FROM d)",
      "SELECT id, name FROM e LEFT JOIN (SELECT * FROM d ORDER BY k LIMIT 2) USING (k)",
      "SELECT k, sum(v) FILTER (WHERE k IN (SELECT k FROM d)) FROM e GROUP BY k",
      "SELECT k, (SELECT count(*) FROM d) + sum(v) FROM e GROUP BY k",
      "SELECT k, (SELECT sum(v)) FROM e GROUP BY k",
      "SELECT json_array(k), json_extract('[1]', '$[0]'), count(*) FROM e GROUP BY 1, 2",
      "SELECT x, count(*) FROM (SELECT k AS x FROM e UNION ALL SELECT name FROM d) GROUP BY x COLLATE BINARY",
      "SELECT x, count(*) FROM (SELECT k AS x FROM e UNION ALL SELECT k + 9 FROM d) GROUP BY x",
      "SELECT k, sum(DISTINCT v), 1 AS one FROM e GROUP BY k, one",
      "SELECT k, count(*) FROM e, json_each('[1, 2]') WHERE value > 1 AND json NOT NULL GROUP BY k",
      "SELECT k, max(v) FROM e GROUP BY k UNION ALL SELECT DISTINCT k, 0 FROM d",
      "SELECT * FROM (SELECT count(*) AS c) JOIN e ON c = k",
      "; SELECT/**/id/* * */, 0x1f FROM e -- the end"};
  sqlite3 *db = with_events(state);
  append_events(db);
  for (size_t i = 0; i < COUNT(queries); i++) {
    run(db, "BEGIN; SELECT mv_create('m', %Q, 'mode', 'tracked')", queries[i]);
    run(db, "UPDATE e SET k = 5, v = 1 WHERE id = 2; DELETE FROM e WHERE id = 3");
    refresh_and_compare(db, queries[i]);
    run(db, "UPDATE d SET k = 2 WHERE k = 0; INSERT INTO d VALUES (-1, 'z')");
    refresh_and_compare(db, queries[i]);
    run(db, "ROLLBACK");
  }
}

/* REPLACE fires no delete trigger, so the log must find the victim through the index. */
static void a_row_replaced_through_a_rare_index_leaves_the_view(void **state) {
  static const char *const indexes[] = {"(s = 1)",
                                        "(i = '1')",
                                        "(i = 'one')",
                                        "(i = -1)",
                                        "(s = i)",
                                        "(i = j)",
                                        "(i = TRUE)",
                                        "(i <> FALSE)",
                                        "(s = i + 0)",
                                        "(i = s || '')",
                                        "(s COLLATE NOCASE = 1)",
                                        "(s BETWEEN 0 AND 2)",
                                        "(s IN (1, 2))",
                                        "(CASE s WHEN 1 THEN 'y' ELSE 'n' END)",
                                        "(CASE WHEN i THEN s END)",
                                        "(i << 1 >> 1)",
                                        "(abs(i)) WHERE s = 1",
                                        "(abs(i)) WHERE s = '1'",
                                        "(abs(i)) WHERE rowid > 0",
                                        "(id * 0)",
                                        "(zero)",
                                        "(twice)"};
  sqlite3 *db = with_events(state);
  for (size_t i = 0; i < COUNT(indexes); i++) {
    run(db,
        "BEGIN; CREATE TABLE u(id INTEGER PRIMARY KEY, i INT, j INT, s TEXT DEFAULT (lower('1')),"
        " zero AS (\"id\" * 0), twice AS (i * 2)); CREATE UNIQUE INDEX rare ON u%s;"
        "INSERT INTO u(i, j) VALUES (1, 1); SELECT mv_create('m', 'SELECT id, i FROM u', 'mode', 'tracked');"
        "REPLACE INTO u(i, j, s) VALUES ('1', 1, 1)",
        indexes[i]);
    refresh_and_compare(db, "SELECT id, i FROM u");
    expect(db, "2|1", "SELECT * FROM m; ROLLBACK");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(rare_buckets_follow_appends),
      database_test(rare_joins_and_names_follow_appends),
      database_test(rare_queries_follow_any_change),
      database_test(a_row_replaced_through_a_rare_index_leaves_the_view),
  };
  return cmocka_run_group_tests_name("rare queries", tests, NULL, NULL);
}
