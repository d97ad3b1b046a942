/* A bucket whose start was purged is not overwritten, and ordinary deletes are no purge. */
#include "support/watermark.h"

#define MONTH "strftime('%Y-%m', ts)"
#define MONTHLY "SELECT " MONTH " b, count(*) n FROM e GROUP BY 1"
#define BY_KEY "SELECT " MONTH " b, k, count(*) n FROM e GROUP BY 1, 2"
#define LOST_MARCH "has lost the start of the bucket b = '2024-03*'force', 1"

static sqlite3 *with_march(void **state, int earlier_days) {
  sqlite3 *db = *state;
  reset_events(db);
  add_days(db, "a", "2024-03-01", 20);
  if (earlier_days)
    add_days(db, "a", select_text(db, "SELECT date('2024-03-01', '-%d days')", earlier_days),
             earlier_days);
  return db;
}

static void expect_march_kept(sqlite3 *db, const char *rows) {
  expect_error(db, LOST_MARCH, "SELECT mv_refresh('m')");
  expect(db, rows, "SELECT sum(n) FROM m WHERE b LIKE '2024-03%%'");
}

static void a_cut_bucket_is_not_overwritten(void **state) {
  static const char *const purges[] = {
      "DELETE FROM e WHERE ts < '2024-03-14'",
      "DELETE FROM e WHERE ts < '2024-03-02'",
      "DELETE FROM e WHERE ts < '2024-03-14' AND ts > (SELECT min(ts) FROM e)",
      "DELETE FROM e WHERE ts < '2024-03-14' AND id % 4 <> 1",
      "DELETE FROM e; INSERT INTO e(ts) VALUES ('2024-03-21'), ('2024-03-22')",
      "DELETE FROM e WHERE ts < '2024-03-04'; INSERT INTO e(ts) SELECT ts FROM e"};
  for (size_t i = 0; i < 2 * COUNT_OF(purges); i++) {
    sqlite3 *db = with_march(state, i % 2 ? 70 : 0);
    create_incremental(db, "m", MONTHLY, "b", "0");
    run(db, "%s", purges[i / 2]);
    expect_march_kept(db, "20");
    expect_march_kept(db, "20");
  }
}

static void a_stray_old_row_does_not_hide_the_cut(void **state) {
  for (int earlier_days = 0; earlier_days <= 40; earlier_days += 40) {
    sqlite3 *db = with_march(state, earlier_days);
    run(db, "INSERT INTO e(ts) VALUES ('1999-01-01')");
    create_incremental(db, "m", MONTHLY, "b", "0");
    run(db, "DELETE FROM e WHERE ts BETWEEN '2000-01' AND '2024-03-14'");
    expect_march_kept(db, "20");
  }
}

static void a_bucket_of_several_keys_loses_none_to_a_purge(void **state) {
  static const char *const purges[] = {"ts < '2024-03-08'", "ts < '2024-03-14' AND k = 'b'"};
  for (size_t i = 0; i < COUNT_OF(purges); i++) {
    sqlite3 *db = with_march(state, 60);
    add_days(db, "b", "2024-01-01", 66);
    create_incremental(db, "m", BY_KEY, "k, b", "0");
    run(db, "DELETE FROM e WHERE %s", purges[i]);
    expect_march_kept(db, "26");
  }
}

static void the_cut_is_seen_through_any_query(void **state) {
  static const char *const queries[] = {
      "SELECT strftime('%Y-%m', at) b, count(*) n FROM renamed GROUP BY 1",
      "SELECT " MONTH " b, count(*) n FROM d JOIN e USING (k) GROUP BY 1",
      "SELECT " MONTH
      " b, count(*) n FROM (SELECT ts FROM other UNION ALL SELECT ts FROM e) GROUP BY 1",
      "SELECT * FROM (" MONTHLY ")",
      "SELECT substr(day, 1, 7) b, sum(n) n FROM (SELECT date(ts) day, count(*) n FROM e GROUP BY 1) GROUP BY 1",
      "SELECT strftime('%Y', ts) || '-' || strftime('%m', ts) b, count(*) n FROM e GROUP BY 1",
      "SELECT strftime('%Y-%m', coalesce(ts, k)) b, count(*) n FROM e GROUP BY 1",
      "SELECT strftime('%Y-%m', coalesce(e.ts, d.k)) b, count(*) n FROM e JOIN d USING (k) GROUP BY 1"};
  run(*state, "CREATE VIEW renamed(at) AS SELECT ts FROM e; CREATE TABLE d AS SELECT 'a' k;"
              "CREATE TABLE other AS SELECT '2023-05-05' ts");
  for (size_t i = 0; i < 2 * COUNT_OF(queries); i++) {
    sqlite3 *db = with_march(state, 40);
    if (i % 2) run(db, "DROP INDEX e_ts");
    create_incremental(db, "m", queries[i / 2], "b", "0");
    run(db, "DELETE FROM e WHERE ts < '2024-03-14'");
    expect_march_kept(db, "20");
  }
}

static void a_purge_of_a_joined_table_cuts_too(void **state) {
  sqlite3 *db = with_march(state, 40);
  run(db, "CREATE TABLE items AS SELECT id FROM e ORDER BY ts");
  create_incremental(
      db, "m", "SELECT " MONTH " b, count(*) n FROM e JOIN items USING (id) GROUP BY 1", "b", "0");
  run(db, "DELETE FROM items WHERE id > 20 OR id = 9; SELECT mv_refresh('m');"
          "DELETE FROM items WHERE id <= 13");
  expect_march_kept(db, "19");
}

static void numbers_are_cut_as_times_are(void **state) {
  static const char *const buckets[] = {"id / 100", "date(v, 'unixepoch')", "v / 86400 * 86400"};
  sqlite3 *db = *state;
  for (size_t i = 0; i < COUNT_OF(buckets); i++) {
    reset_events(db);
    run(db, "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 350)"
            " INSERT INTO e(id, v) SELECT i, 1709251200 + i * 864 FROM n");
    char *query = sqlite3_mprintf("SELECT %s b, count(*) n FROM e GROUP BY 1", buckets[i]);
    create_incremental(db, "m", query, "b", "0");
    sqlite3_free(query);
    run(db, "DELETE FROM e WHERE id < 300; SELECT mv_refresh('m'); DELETE FROM e WHERE id < 302");
    expect_error(db, "has lost the start", "SELECT mv_refresh('m')");
    expect(db, "350", "SELECT sum(n) FROM m");
  }
}

static void each_bucket_of_a_long_lookback_is_guarded(void **state) {
  sqlite3 *db = with_march(state, 100);
  add_days(db, "a", "2024-04-01", 40);
  create_incremental(db, "m", MONTHLY, "b", "125d");
  run(db, "DELETE FROM e WHERE ts < '2024-03-14'");
  expect_march_kept(db, "20");
}

static void a_longer_lookback_does_not_reach_into_a_purge(void **state) {
  sqlite3 *db = with_march(state, 100);
  add_days(db, "a", "2024-04-01", 150);
  create_incremental(db, "m", MONTHLY, "b", "0");
  run(db, "DELETE FROM e WHERE ts < '2024-03-14'; SELECT mv_refresh('m');"
          "UPDATE mv_views SET lookback = '200d'");
  expect_march_kept(db, "20");
}

static void a_late_row_does_not_replace_a_bucket_that_was_purged_whole(void **state) {
  sqlite3 *db = with_march(state, 30);
  add_days(db, "a", "2024-04-01", 5);
  create_incremental(db, "m", MONTHLY, "b", "31d");
  run(db, "DELETE FROM e WHERE ts < '2024-04'; SELECT mv_refresh('m')");
  add_days(db, "a", "2024-03-30", 1);
  expect_march_kept(db, "20");
}

static void a_view_from_format_1_is_guarded_by_its_counts_and_sums(void **state) {
  static const char *const queries[] = {MONTHLY, "SELECT " MONTH " b, sum(v) n FROM e GROUP BY 1"};
  for (size_t i = 0; i < 2 * COUNT_OF(queries); i++) {
    sqlite3 *db = with_march(state, i % 2 ? 40 : 0);
    create_incremental(db, "m", queries[i / 2], "b", "0");
    revert_to_format_1(db);
    run(db, "DELETE FROM e WHERE ts < '2024-03-14'");
    expect_march_kept(db, "20");
  }
  sqlite3 *db = with_march(state, 40);
  create_incremental(db, "m", MONTHLY, "b", "0");
  revert_to_format_1(db);
  run(db, "DELETE FROM e WHERE id IN (1, 7); SELECT mv_refresh('m')");
  expect_view_equals(db, "m", MONTHLY);
}

static void ordinary_changes_in_the_window_are_no_purge(void **state) {
  static const char *const changes[] = {
      "DELETE FROM e WHERE id = 1",
      "DELETE FROM e WHERE id IN (2, 20)",
      "DELETE FROM e WHERE id <= 6",
      "DELETE FROM e WHERE id BETWEEN 12 AND 20",
      "UPDATE e SET k = 'b' WHERE id <= 13",
      "UPDATE e SET ts = '2024-03-25' WHERE id = 1",
      "CREATE TEMP TABLE copy AS SELECT * FROM e; DELETE FROM e; INSERT INTO e(ts, k) SELECT ts, k FROM copy"};
  for (size_t i = 0; i < COUNT_OF(changes); i++) {
    sqlite3 *db = with_march(state, 40);
    create_incremental(db, "m", BY_KEY, "b, k", "0");
    run(db, "%s; SELECT mv_refresh('m')", changes[i]);
    expect_view_equals(db, "m", BY_KEY);
  }
}

static void a_purge_clear_of_the_window_is_never_refused(void **state) {
  sqlite3 *db = with_march(state, 200);
  create_incremental(db, "m", MONTHLY, "b", "0");
  run(db,
      "DELETE FROM e WHERE ts < '2024-01-20'; DELETE FROM e WHERE id = 1; SELECT mv_refresh('m');"
      "DELETE FROM e WHERE ts < '2024-03'; SELECT mv_refresh('m');"
      "DELETE FROM e WHERE id IN (5, 9); SELECT mv_refresh('m');"
      "UPDATE e SET ts = '2024-03-22' WHERE id = 2; SELECT mv_refresh('m')");
  add_days(db, "a", "2024-03-25", 10);
  run(db, "SELECT mv_refresh('m'); DELETE FROM e WHERE ts < '2024-03-30'; SELECT mv_refresh('m')");
  expect(db, "227|24", "SELECT sum(n), sum(n) FILTER (WHERE b = '2024-03') FROM m");
}

static void rows_that_move_to_an_archive_in_the_query_are_not_lost(void **state) {
  sqlite3 *db = with_march(state, 40);
  run(db, "CREATE TABLE archive AS SELECT * FROM e WHERE 0");
  create_incremental(db, "m",
                     "SELECT " MONTH " b, count(*) n FROM (SELECT ts FROM e UNION ALL"
                     " SELECT ts FROM archive) GROUP BY 1",
                     "b", "0");
  run(db,
      "INSERT INTO archive SELECT * FROM e WHERE ts < '2024-03-14'; DELETE FROM e WHERE ts < '2024-03-14'");
  add_days(db, "a", "2024-03-21", 1);
  run(db, "SELECT mv_refresh('m')");
  expect(db, "0", "SELECT mv_verify('m')");
}

static void force_overwrites_the_bucket_once(void **state) {
  sqlite3 *db = with_march(state, 0);
  create_incremental(db, "m", MONTHLY, "b", "0");
  run(db, "DELETE FROM e WHERE id <= 13; SELECT mv_refresh('m', 'force', 1)");
  add_days(db, "a", "2024-03-21", 1);
  run(db, "SELECT mv_refresh('m'); DELETE FROM e WHERE id <= 16");
  expect_march_kept(db, "8");
}

static void a_later_watermark_leaves_the_bucket_behind(void **state) {
  sqlite3 *db = with_march(state, 10);
  create_incremental(db, "m", MONTHLY, "b", "0");
  run(db, "DELETE FROM e WHERE ts < '2024-03-14'");
  expect_march_kept(db, "20");
  add_days(db, "a", "2024-03-21", 2);
  expect_march_kept(db, "20");
  expect(db, "m", "SELECT name FROM mv_views WHERE last_error LIKE '%%lost the start%%'");
  add_days(db, "a", "2024-04-01", 3);
  expect(db, "1", "SELECT json_extract(mv_refresh('m'), '$.warnings') LIKE '%%left as they are%%'");
  add_days(db, "a", "2024-04-04", 1);
  expect(db, "[]", "SELECT json_extract(mv_refresh('m'), '$.warnings')");
  expect(db, "2024-02|10\n2024-03|20\n2024-04|4", "SELECT * FROM m ORDER BY b");
}

static void restoring_the_rows_ends_the_refusal(void **state) {
  sqlite3 *db = with_march(state, 0);
  create_incremental(db, "m", MONTHLY, "b", "0");
  run(db, "DELETE FROM e WHERE id <= 13");
  expect_march_kept(db, "20");
  add_days(db, "a", "2024-03-01", 14);
  run(db, "SELECT mv_refresh('m')");
  expect(db, "21", "SELECT n FROM m");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_cut_bucket_is_not_overwritten),
      database_test(a_stray_old_row_does_not_hide_the_cut),
      database_test(a_bucket_of_several_keys_loses_none_to_a_purge),
      database_test(the_cut_is_seen_through_any_query),
      database_test(a_purge_of_a_joined_table_cuts_too),
      database_test(numbers_are_cut_as_times_are),
      database_test(each_bucket_of_a_long_lookback_is_guarded),
      database_test(a_longer_lookback_does_not_reach_into_a_purge),
      database_test(a_late_row_does_not_replace_a_bucket_that_was_purged_whole),
      database_test(a_view_from_format_1_is_guarded_by_its_counts_and_sums),
      database_test(ordinary_changes_in_the_window_are_no_purge),
      database_test(a_purge_clear_of_the_window_is_never_refused),
      database_test(rows_that_move_to_an_archive_in_the_query_are_not_lost),
      database_test(force_overwrites_the_bucket_once),
      database_test(a_later_watermark_leaves_the_bucket_behind),
      database_test(restoring_the_rows_ends_the_refusal),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
