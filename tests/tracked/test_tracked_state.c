/* What nodes keep between runs: exact sums, spare extremes and rows, rowids with gaps; and what
 * becomes of a view whose state is damaged, or larger than the memory setting. */
#include "support/database.h"

static void track(sqlite3 *db, const char *query) {
  run(db,
      "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan'; SELECT mv_create('v', %Q, 'mode', 'tracked')",
      query);
}

static void step(sqlite3 *db, const char *change) {
  run(db, "%s", change);
  expect(
      db, "incremental",
      "SELECT iif(json_extract(r, '$.kind') = 'incremental', 'incremental', r) FROM (SELECT mv_refresh('v') AS r LIMIT 1 OFFSET 0)");
}

static void fill(sqlite3 *db, int rows) {
  run(db,
      "CREATE TABLE t(id INTEGER PRIMARY KEY, k INT, x);"
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) INSERT INTO t SELECT i, i %% 7, i * 37 %% 1009 FROM n",
      rows);
}

static void a_real_sum_is_exact_whatever_came_and_went(void **state) {
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(x REAL); INSERT INTO t VALUES (0.1), (0.2), (0.3)");
  track(db, "SELECT sum(x) AS s, total(x) AS t, avg(x) AS a FROM t");
  /* Added in this order, the three give 0.6000000000000001. */
  expect(db, "1|1|1", "SELECT s = 0.6, t = 0.6, a = 0.6 / 3 FROM v");
  step(db, "INSERT INTO t VALUES (1e300), (1e-300), (-1e17)");
  step(db, "DELETE FROM t WHERE x > 1");
  expect(db, "1", "SELECT s = -1e17 FROM v");
  step(db, "DELETE FROM t WHERE x < 0.05");
  expect(db, "1|1|1", "SELECT s = 0.6, t = 0.6, a = 0.6 / 3 FROM v");
  step(db, "INSERT INTO t VALUES (9e999)");
  expect(db, "Inf", "SELECT s FROM v");
  step(db, "INSERT INTO t VALUES (-9e999)");
  expect(db, "NULL|NULL|NULL", "SELECT * FROM v");
  step(db, "DELETE FROM t WHERE x > 0");
  expect(db, "-Inf", "SELECT s FROM v");
  step(db, "DELETE FROM t");
  expect(db, "NULL|0.0|NULL", "SELECT * FROM v");
}

static void an_exact_sum_is_rounded_once_to_the_nearest(void **state) {
  static const char *const sums[][2] = {
      {"(9007199254740992.0), (1.0)", "9007199254740992.0"}, /* a tie goes to even */
      {"(9007199254740992.0), (1.0), (1e-300)", "9007199254740994.0"},
      {"(-9007199254740992.0), (-3)", "-9007199254740996.0"},
      {"(1.7e308), (1.7e308), (-1.7e308)", "1.7e308"},
      {"(1.7e308), (1.7e308)", "9e999"},
      {"(5e-324), (5e-324)", "2 * 5e-324"},
      {"(9223372036854775807), (5), (-6)", "9223372036854775806"},
      {"(-9223372036854775807), (-1)", "-9223372036854775807 - 1"},
      {"('7'), ('x'), (x'32')", "9.0"}};
  sqlite3 *db = *state;
  for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
    expect(
        db, "1",
        "SELECT s = %s AND typeof(s) = typeof(%s) FROM (SELECT _mv_sum(column1) AS s FROM (VALUES %s))",
        sums[i][1], sums[i][1], sums[i][0]);
  expect_error(db, "integer overflow",
               "SELECT _mv_sum(column1) FROM (VALUES (9223372036854775807), (1))");
}

static void a_running_sum_is_the_same_however_the_rows_arrived(void **state) {
  static const char query[] = "SELECT id, sum(x / 10.0) OVER (ORDER BY id) AS s FROM t";
  sqlite3 *db = *state;
  fill(db, 100);
  track(db, query);
  for (int i = 0; i < 30; i++) step(db, "INSERT INTO t(x) SELECT max(id) * 11 % 97 - 40 FROM t");
  run(db, "SELECT mv_create('at_once', %Q, 'mode', 'tracked')", query);
  expect_view_equals(db, "v", "SELECT * FROM at_once");
  expect(db, "0", "SELECT mv_verify('v')");
}

static void extremes_and_a_limit_outlast_their_spare_rows(void **state) {
  static const char query[] =
      "SELECT k, max(x), min(id) FROM t GROUP BY 1 UNION ALL SELECT -1, max(x), min(id) FROM t"
      " UNION ALL SELECT * FROM (SELECT * FROM t ORDER BY x DESC, id LIMIT 3 OFFSET 2)";
  sqlite3 *db = *state;
  fill(db, 400);
  track(db, query);
  for (int i = 0; i < 40; i++) {
    step(
        db,
        "DELETE FROM t WHERE id IN (SELECT id FROM t ORDER BY x DESC LIMIT 6) OR id < (SELECT min(id) + 5 FROM t)");
    expect_view_equals(db, "v", query);
  }
}

static void rows_stay_in_order_when_one_gap_fills_again_and_again(void **state) {
  static const char *const queries[] = {"SELECT id, x FROM t ORDER BY x, id DESC",
                                        "SELECT id FROM t ORDER BY x DESC, -id"};
  sqlite3 *db = *state;
  fill(db, 200);
  for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
    track(db, queries[i]);
    for (int round = 0; round < 120; round++) {
      step(
          db,
          "INSERT INTO t(x) VALUES (500), (500), (-1), (2000); DELETE FROM t WHERE id = (SELECT min(id) FROM t)");
      expect(
          db, "1",
          "SELECT (SELECT group_concat(id) FROM (SELECT id FROM v ORDER BY rowid)) = (SELECT group_concat(id) FROM (%s))",
          queries[i]);
    }
    expect(db, "1", "SELECT avg(rows_written) < 40 FROM mv_runs WHERE kind = 'incremental'");
    run(db, "SELECT mv_drop('v')");
  }
}

static void damaged_or_missing_state_is_built_again(void **state) {
  static const char query[] = "SELECT k, sum(x), max(x) FROM t GROUP BY 1";
  static const char *const damage[] = {"UPDATE %s SET accumulators = x'ffffff'",
                                       "UPDATE %s SET accumulators = NULL",
                                       "UPDATE %s SET accumulators = substr(accumulators, 1, 5)",
                                       "DELETE FROM %s",
                                       "DROP TABLE %s",
                                       "DROP INDEX %s_index1",
                                       "ALTER TABLE %s DROP COLUMN accumulators"};
  sqlite3 *db = *state;
  fill(db, 100);
  track(db, query);
  for (size_t i = 0; i < sizeof damage / sizeof *damage; i++) {
    char *table = sqlite3_mprintf(
        "%s",
        select_text(
            db, "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB '_mv_state_*'"));
    run(db, "%z; UPDATE t SET x = x + 1 WHERE id = 5", sqlite3_mprintf(damage[i], table));
    sqlite3_free(table);
    expect(db, "full", "SELECT json_extract(mv_refresh('v'), '$.kind')");
    step(db, "UPDATE t SET x = x + 1 WHERE id = 6");
    expect_view_equals(db, "v", query);
  }
}

static void more_groups_than_fit_in_memory_are_built_in_passes(void **state) {
  static const char query[] = "SELECT id / 2, sum(x), count(DISTINCT k), max(x) FROM t GROUP BY 1";
  sqlite3 *db = *state;
  fill(db, 40000);
  run(db, "UPDATE mv_settings SET value = '2 MB' WHERE key = 'memory'");
  sqlite3_int64 before = sqlite3_memory_used();
  sqlite3_memory_highwater(true);
  track(db, query);
  /* The rest is for the database itself, which is in memory here. */
  assert_true(sqlite3_memory_highwater(false) - before < 8 << 20);
  step(db, "UPDATE t SET x = -x WHERE id % 1000 = 0");
  expect_view_equals(db, "v", query);
  run(db, "UPDATE t SET x = x + 1 WHERE id %% 2; SELECT mv_refresh('v')");
  expect_view_equals(db, "v", query);
}

static void a_recursion_that_only_its_reader_ends_is_not_stored(void **state) {
  static const char query[] =
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i, x FROM n CROSS JOIN t ON id = i LIMIT 3";
  sqlite3 *db = *state;
  fill(db, 10);
  run(db,
      "SELECT mv_create('v', %Q, 'mode', 'tracked'); UPDATE t SET x = 0; SELECT mv_refresh('v')",
      query);
  expect_view_equals(db, "v", query);
}

static void text_is_ordered_as_a_utf16_database_orders_it(void **state) {
  static const char query[] = "SELECT k, max(x) AS m FROM t GROUP BY 1 ORDER BY m, k";
  (void)state;
  sqlite3 *db = open_database(":memory:");
  run(db,
      "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t(k INT, x TEXT); INSERT INTO t VALUES (1, char(255)), (2, 'b')");
  track(db, query);
  step(db, "INSERT INTO t VALUES (1, char(256)), (3, char(257))");
  expect(db, "3\n2\n1", "SELECT k FROM v");
  expect_view_equals(db, "v", query);
  close_database(db);
}

static void a_rank_by_two_keys_goes_on_from_rows_that_tie_in_the_first(void **state) {
  static const char query[] = "SELECT id, rank() OVER (ORDER BY k DESC, x % 3) FROM t";
  sqlite3 *db = *state;
  fill(db, 200);
  track(db, query);
  step(db, "INSERT INTO t(k, x) VALUES (0, 1)");
  expect_view_equals(db, "v", query);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_real_sum_is_exact_whatever_came_and_went),
      database_test(an_exact_sum_is_rounded_once_to_the_nearest),
      database_test(a_running_sum_is_the_same_however_the_rows_arrived),
      database_test(extremes_and_a_limit_outlast_their_spare_rows),
      database_test(rows_stay_in_order_when_one_gap_fills_again_and_again),
      database_test(damaged_or_missing_state_is_built_again),
      database_test(more_groups_than_fit_in_memory_are_built_in_passes),
      database_test(a_recursion_that_only_its_reader_ends_is_not_stored),
      database_test(text_is_ordered_as_a_utf16_database_orders_it),
      database_test(a_rank_by_two_keys_goes_on_from_rows_that_tie_in_the_first)};
  return cmocka_run_group_tests_name("the state of tracked views", tests, NULL, NULL);
}
