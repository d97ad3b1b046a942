/* The rules of incremental mode: eligibility, the watermark, rebuilds and purged history. */
#include "support/database.h"

#define DAILY "SELECT date(ts) AS day, k, sum(v) AS total FROM e GROUP BY 1, 2"
#define CREATE                                                                                     \
  "mv_create('m', %Q, 'mode', 'incremental', 'incremental_column', %Q, 'unique_key', %Q, 'lookback', %Q)"

static sqlite3 *with_events(void **state) {
  run(*state,
      "SELECT mv_clock('2024-06-01');"
      "CREATE TABLE e(id INTEGER PRIMARY KEY, ts, k, v); CREATE INDEX e_ts ON e(ts);"
      "INSERT INTO e VALUES (1, '2024-03-01 10:00', 'a', 1), (2, '2024-03-02 10:00', 'a', 2),"
      " (3, '2024-03-03 10:00', 'a', 3), (4, '2024-03-04 10:00', 'a', 4)");
  return *state;
}

static sqlite3 *with_daily(void **state, const char *lookback) {
  sqlite3 *db = with_events(state);
  run(db, "SELECT " CREATE, DAILY, "day", "day, k", lookback);
  return db;
}

static void expect_run(sqlite3 *db, const char *columns, const char *expected) {
  run(db, "SELECT mv_refresh('m')");
  expect(db, expected, "SELECT %s FROM mv_runs ORDER BY id DESC LIMIT 1", columns);
}

static void expect_watermark(sqlite3 *db, const char *expected) {
  expect(db, expected, "SELECT watermark FROM mv_views");
}

static void a_run_upserts_the_window_and_keeps_emptied_buckets(void **state) {
  sqlite3 *db = with_daily(state, "1h");
  expect_watermark(db, "2024-03-04");
  run(db, "DELETE FROM e WHERE id IN (1, 4);"
          "INSERT INTO e(ts, k, v) VALUES ('2024-03-03', 'a', 10), ('2024-03-02 23:59', 'a', 10)");
  expect_run(db, "kind, reason, row_count, rows_written, rows_updated, rows_deleted",
             "incremental|day from 2024-03-03 00:00:00 on|4|1|1|0");
  expect(db, "1,2,13,4", "SELECT group_concat(total) FROM m");
  expect_watermark(db, "2024-03-04");
  run(db, "INSERT INTO e(ts, k, v) VALUES ('2024-03-06', 'a', 6)");
  expect_run(db, "row_count, rows_written, rows_inserted, rows_updated", "5|2|1|0");
  expect_watermark(db, "2024-03-06");
  expect(db, "4", "SELECT mv_verify('m')");
}

static void future_times_are_published_but_are_no_watermark(void **state) {
  static const char *const cases[][3] = {{"'2024-05-01'", "'2099-01-01'", "2024-05-01"},
                                         {"1714521600", "4070908800", "1714521600"},
                                         {"1714521600000", "4070908800", "1714521600000"},
                                         {"2460431.5", "2488069.5", "2460431.5"},
                                         {"2460000", "2500000", "2500000"},
                                         {"7", "5000000000", "5000000000"}};
  sqlite3 *db = with_events(state);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    run(db, "DELETE FROM e; INSERT INTO e(ts) VALUES (%s), (%s)", cases[i][0], cases[i][1]);
    run(db, "SELECT " CREATE, "SELECT id, ts FROM e", "ts", "id", "0");
    expect_run(db, "row_count", "2");
    expect_watermark(db, cases[i][2]);
    run(db, "SELECT mv_drop('m')");
  }
}

static void ids_are_not_mistaken_for_times(void **state) {
  static const int64_t ids[] = {1721059,           1721060,    2460000,      5373490,
                                1000000000,        5000000000, 100000000001, INT64_MAX / 2,
                                INT64_MAX / 2 + 1, INT64_MAX};
  sqlite3 *db = with_events(state);
  run(db, "SELECT " CREATE, "SELECT id, v FROM e", "id", "id", "2");
  expect_run(db, "reason, rows_written", "id from 2 on|3");
  for (size_t i = 0; i < sizeof ids / sizeof *ids; i++) {
    run(db, "INSERT INTO e(id) VALUES (%lld)", (long long)ids[i]);
    expect_run(db, "rows_inserted", "1");
  }
  expect_watermark(db, "9223372036854775807");
}

static void an_empty_source_has_no_watermark(void **state) {
  sqlite3 *db = with_events(state);
  run(db, "DELETE FROM e; SELECT " CREATE, DAILY, "day", "day, k", "0");
  expect_watermark(db, "NULL");
  run(db, "INSERT INTO e(ts, k, v) VALUES ('1960-01-01', 'a', 1), ('1960-01-02', 'a', 1)");
  expect_run(db, "kind, reason, row_count", "incremental|no watermark yet|2");
  expect_run(db, "rows_written", "1");
}

static void only_some_changes_rebuild(void **state) {
  static const char *const cases[][2] = {
      {"lookback = '2d'", "day from 2024-03-02 00:00:00 on"},
      {"unique_key = '[\"K\", \"day\"]', incremental_column = 'DAY'",
       "DAY from 2024-03-02 00:00:00 on"},
      {"query = '/* note */' || replace(query, ' ', char(10, 32)) || ';'",
       "DAY from 2024-03-02 00:00:00 on"},
      {"unique_key = 'day, k, total'", "the unique_key changed"},
      {"query = 'SELECT id, date(ts) day, k, v total FROM e'", "the query changed"},
      {"incremental_column = 'id', lookback = 1", "the incremental_column changed"},
      {"mode = 'full'", "the mode changed"},
      {"mode = 'incremental'", "the mode changed"}};
  sqlite3 *db = with_daily(state, "0");
  expect(db, "full|first run", "SELECT kind, reason FROM mv_runs");
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    run(db, "UPDATE mv_views SET %s", cases[i][0]);
    expect_run(db, "reason", cases[i][1]);
  }
  run(db, "UPDATE mv_views SET mode = 'full'; SELECT mv_refresh('m')");
  expect_watermark(db, "NULL");
  run(db, "UPDATE mv_views SET mode = 'incremental'; SELECT mv_refresh('m')");
  run(db, "DELETE FROM e WHERE id = 4");
  expect(db, "rebuild requested", "SELECT json_extract(mv_refresh('m', 'rebuild', 1), '$.reason')");
  expect_watermark(db, "3");
}

static void purged_history_needs_an_explicit_rebuild(void **state) {
  static const char *const changes[] = {
      "mode = 'full'", "mode = 'incremental', unique_key = 'day, k, total'",
      "query = replace(query, 'sum', 'max')",
      "query = replace(query, 'AS day', 'AS d'), incremental_column = 'd', unique_key = 'd, k'"};
  sqlite3 *db = with_daily(state, "0");
  run(db, "DELETE FROM e WHERE id = 1");
  for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
    run(db, "UPDATE mv_views SET %s", changes[i]);
    expect_error(db, "would lose 1 stored row *'2024-03-01'*'rebuild', 1",
                 "SELECT mv_refresh('m')");
    expect(db, "4", "SELECT count(*) FROM m");
  }
  run(db, "SELECT mv_refresh('m', 'rebuild', 1)");
  expect(db, "3", "SELECT count(*) FROM m");
  run(db, "DELETE FROM e; UPDATE mv_views SET query = replace(query, 'max', 'sum')");
  expect_error(db, "would lose 3 stored rows", "SELECT mv_refresh('m')");
}

static void rows_that_moved_on_or_lie_in_the_window_are_not_history(void **state) {
  sqlite3 *db = with_events(state);
  run(db, "SELECT " CREATE, "SELECT id, ts FROM e", "ts", "id", "0");
  run(db, "UPDATE e SET ts = '2024-04-01' WHERE id = 1; DELETE FROM e WHERE id = 4;"
          "UPDATE mv_views SET query = 'SELECT id, ts, v FROM e'");
  expect_run(db, "kind, row_count", "full|3");
}

static void ineligible_constructs_are_named(void **state) {
  static const char *const anywhere[][2] = {
      {"SELECT id, ts FROM e LIMIT 5", "LIMIT"},
      {"SELECT id, ts FROM e LIMIT 5 OFFSET 1", "OFFSET"},
      {"SELECT id, ts FROM e GROUP BY 1, 2 HAVING count(*)", "HAVING"},
      {"SELECT rank() OVER (ORDER BY v) id, ts FROM e", "window function rank()"},
      {"SELECT id, ts FROM e EXCEPT SELECT 1, 2", "EXCEPT"},
      {"SELECT id, ts FROM e INTERSECT SELECT 1, 2", "INTERSECT"}};
  static const char *const places[] = {"%s", "SELECT * FROM (SELECT * FROM (%s))",
                                       "WITH c AS (%s) SELECT * FROM c",
                                       "SELECT * FROM outer_view"};
  sqlite3 *db = with_events(state);
  run(db, "CREATE VIEW outer_view AS SELECT * FROM inner_view");
  for (size_t i = 0; i < sizeof anywhere / sizeof *anywhere; i++) {
    run(db, "DROP VIEW IF EXISTS inner_view; CREATE VIEW inner_view AS %s", anywhere[i][0]);
    for (size_t j = 0; j < sizeof places / sizeof *places; j++) {
      char *query = sqlite3_mprintf(places[j], anywhere[i][0]);
      expect_error(db, anywhere[i][1], "SELECT " CREATE, query, "ts", "id, ts", "0");
      sqlite3_free(query);
    }
  }
  expect(db, "0", "SELECT count(*) FROM mv_views");
}

static void a_refusal_changes_nothing(void **state) {
  static const char *const cases[][4] = {
      {"SELECT id, ts FROM e ORDER BY 1", "ts", "id", "ORDER BY*tracked"},
      {"SELECT DISTINCT id, ts FROM e", "ts", "id", "DISTINCT without GROUP BY"},
      {"SELECT id, ts FROM e UNION SELECT 0, max(ts) FROM e", "ts", "id", "aggregate without"},
      {"SELECT k, max(ts) ts FROM e GROUP BY k", "ts", "k", "'ts' is not a GROUP BY term"},
      {"SELECT date(ts) ts FROM e GROUP BY ts", "ts", "ts", "'ts' is not a GROUP BY term"},
      {DAILY, "day", "day", "does not cover the GROUP BY term 'k'"},
      {"SELECT ts FROM e GROUP BY ts, v + 1", "ts", "ts", "v + 1 (select it"},
      {DAILY, "nope", "day, k", "'nope' is not a column"},
      {DAILY, NULL, "day, k", "incremental_column is not set"},
      {DAILY, "day", NULL, "unique_key is not set"},
      {DAILY, "k", "day, k", "holds 'a', which is neither"},
      {"SELECT id, x'00' b FROM e", "b", "id", "holds a blob"}};
  sqlite3 *db = with_events(state);
  run(db, "SELECT mv_create('m', %Q)", DAILY);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    expect_error(
        db, cases[i][3],
        "UPDATE mv_views SET mode = 'incremental', query = %Q, incremental_column = %Q, unique_key = %Q",
        cases[i][0], cases[i][1], cases[i][2]);
  expect(db, "full|" DAILY, "SELECT mode, query FROM mv_views");
}

static void other_constructs_are_allowed(void **state) {
  static const char *const queries[] = {
      "SELECT id, ts FROM e WHERE id IN (SELECT id FROM e ORDER BY v LIMIT 99)",
      "SELECT id, ts FROM (SELECT DISTINCT * FROM e ORDER BY v)",
      "SELECT DISTINCT id, ts, max(v, 1) FROM e GROUP BY e.id, 2",
      "SELECT *, count(*) FROM (SELECT id, ts FROM e) GROUP BY 1, ts",
      "SELECT id, ts FROM e UNION ALL VALUES (0, '2024-03-04 11:00')",
      "SELECT e.id, ts FROM e, json_each('[1]') j",
      "SELECT j.*, ts FROM e NATURAL JOIN (SELECT id FROM e) j",
      "SELECT x.id, x.ts FROM (e JOIN (SELECT 1 one)) x",
      "SELECT id, main.plain.ts FROM main.plain",
      "WITH RECURSIVE c(id, ts) AS (SELECT 1, '2024-01-01' UNION ALL SELECT id + 1, date(ts, '+1 day') FROM c WHERE id < (SELECT max(id) FROM e)) SELECT * FROM c"};
  sqlite3 *db = with_events(state);
  run(db, "CREATE VIEW plain AS SELECT * FROM e");
  for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
    run(db, "SELECT " CREATE, queries[i], "ts", "id, ts", "0");
    run(db, "INSERT INTO e(ts, v) VALUES ('2024-04-01', 1)");
    expect_run(db, "kind", "incremental");
    expect_view_equals(db, "m", queries[i]);
    run(db, "SELECT mv_drop('m')");
  }
}

static void inputs_are_judged_when_defined_and_when_run(void **state) {
  sqlite3 *db = with_events(state);
  run(db, "SELECT mv_create('up', 'SELECT * FROM e LIMIT 9', 'build', 0);"
          "CREATE VIEW plain AS SELECT * FROM up");
  run(db, "SELECT mv_create('m', 'SELECT * FROM plain GROUP BY 1, 2', 'build', 0, 'mode',"
          " 'incremental', 'incremental_column', 'ts', 'unique_key', 'id, ts');"
          "SELECT mv_refresh('up'); SELECT mv_refresh('m');"
          "DROP VIEW plain; CREATE VIEW plain AS SELECT * FROM up LIMIT 1");
  expect_error(db, "the view 'plain' has LIMIT", "SELECT mv_refresh('m')");
  expect(db, "4", "SELECT count(*) FROM m");
}

static void doubtful_queries_get_warnings(void **state) {
  static const char *const cases[][4] = {
      {"SELECT id, ts, random() r FROM e", "ts", "0", "random()"},
      {"SELECT id, ts FROM e WHERE ts < date('now')", "ts", "0", "'now'"},
      {"SELECT id, date(t) d FROM (SELECT id, max(ts) t FROM e GROUP BY 1)", "d", "0",
       "'d' comes from an aggregating subquery"},
      {"SELECT id, v FROM e", "id", "1d", "read as the time 1970-01-01 00:00:04"},
      {"SELECT id, nullif(v, 2) v FROM e", "v", "0", "NULL or blank"}};
  sqlite3 *db = with_events(state);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    expect(db, "1", "SELECT instr(json_extract(" CREATE ", '$.warnings'), %Q) > 0", cases[i][0],
           cases[i][1], "id", cases[i][2], cases[i][3]);
    run(db, "SELECT mv_drop('m')");
  }
}

static void bad_values_fail_the_run_by_name(void **state) {
  static const char *const cases[][2] = {{"'soon', 'a', 9", "holds 'soon'"},
                                         {"'2024-04-01', 'a', NULL", "column 'v' is NULL"},
                                         {"'2024-04-01', 'a', 4", "repeated*has 4"},
                                         {"4e17, 'a', 9", "not a time"}};
  sqlite3 *db = with_events(state);
  expect_error(db, "lookback '3' needs a unit", "SELECT " CREATE, "SELECT * FROM e", "ts", "v",
               "3");
  run(db, "SELECT " CREATE, "SELECT * FROM e", "ts", "v", "1h");
  expect_error(db, "lookback '3' needs a unit", "UPDATE mv_views SET lookback = 3");
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    run(db, "REPLACE INTO e VALUES (5, %s)", cases[i][0]);
    expect_error(db, cases[i][1], "SELECT mv_refresh('m')");
    expect(db, "4|2024-03-04 10:00", "SELECT (SELECT count(*) FROM m), watermark FROM mv_views");
  }
}

static void the_gate_sees_old_rows_and_a_block_keeps_the_watermark(void **state) {
  sqlite3 *db = with_daily(state, "0");
  run(db, "INSERT INTO mv_checks(subject, type, column_name) VALUES ('m', 'unique', 'total');"
          "DELETE FROM e WHERE id = 1; INSERT INTO e VALUES (5, '2024-03-09', 'a', 1)");
  run(db, "INSERT INTO e VALUES (6, '2024-03-02', 'late', 3)");
  expect_error(db, "was not published", "SELECT mv_refresh('m')");
  expect(db, "1",
         "SELECT group_concat(DISTINCT json_extract(row, '$.total'))"
         " FROM mv_failing_rows((SELECT max(id) FROM mv_check_runs))");
  expect_watermark(db, "2024-03-04");
  run(db, "UPDATE e SET v = 5 WHERE id = 5; SELECT mv_refresh('m', 'dry_run', 1)");
  expect_watermark(db, "2024-03-04");
  expect_run(db, "status, row_count", "completed|5");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_run_upserts_the_window_and_keeps_emptied_buckets),
      database_test(future_times_are_published_but_are_no_watermark),
      database_test(ids_are_not_mistaken_for_times),
      database_test(an_empty_source_has_no_watermark),
      database_test(only_some_changes_rebuild),
      database_test(purged_history_needs_an_explicit_rebuild),
      database_test(rows_that_moved_on_or_lie_in_the_window_are_not_history),
      database_test(ineligible_constructs_are_named),
      database_test(a_refusal_changes_nothing),
      database_test(other_constructs_are_allowed),
      database_test(inputs_are_judged_when_defined_and_when_run),
      database_test(doubtful_queries_get_warnings),
      database_test(bad_values_fail_the_run_by_name),
      database_test(the_gate_sees_old_rows_and_a_block_keeps_the_watermark),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
