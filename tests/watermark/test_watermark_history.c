/* A rebuild that nobody asked for by name loses no history of an incremental view. */
#include "support/watermark.h"

#define ROWS "SELECT *, ts AS b FROM e"
#define MONTHLY "SELECT strftime('%Y-%m', ts) b, k, count(*) n, sum(v) s FROM e GROUP BY 1, 2"

static void a_purge_that_keeps_the_oldest_row_is_still_history(void **state) {
  sqlite3 *db = *state;
  reset_events(db);
  add_days(db, "a", "2023-01-01", 400);
  create_incremental(db, "m", ROWS, "id", "0");
  run(db, "DELETE FROM e WHERE id BETWEEN 2 AND 364; ALTER TABLE e ADD COLUMN note;"
          "SELECT mv_clock('2025-02-01'); SELECT mv_scheduler()");
  expect(db, "400", "SELECT count(*) FROM m");
  expect(db, "failed|1",
         "SELECT status, error LIKE '%%columns changed%%lose 363 stored rows%%' FROM mv_runs"
         " ORDER BY id DESC LIMIT 1");
  run(db, "SELECT mv_refresh('m', 'rebuild', 1)");
  expect_view_equals(db, "m", ROWS);
}

static void no_cause_of_a_rebuild_loses_a_key_in_any_purge(void **state) {
  static const char *const purges[] = {"id BETWEEN 2 AND 20", "id = 9", "id % 7 = 3 AND id < 25",
                                       "k = 'z'", "ts IS NULL"};
  static const char *const causes[] = {
      "ALTER TABLE e ADD COLUMN note",
      "UPDATE mv_views SET query = query || ' WHERE 1'",
      "UPDATE mv_views SET unique_key = 'id, k'",
      "UPDATE mv_views SET incremental_column = 'id'",
      "UPDATE mv_views SET mode = 'full'",
      "UPDATE mv_views SET mode = 'tracked'",
      "UPDATE mv_views SET query = 'SELECT id AS nr, ts AS at FROM e', incremental_column = 'at', unique_key = 'nr'"};
  sqlite3 *db = *state;
  for (size_t i = 0; i < COUNT_OF(purges); i++) {
    for (size_t j = 0; j < COUNT_OF(causes); j++) {
      reset_events(db);
      add_days(db, "a", "2024-01-01", 30);
      run(db, "INSERT INTO e(ts, k) VALUES ('2024-01-10 12:00:00', 'z'), (NULL, 'a')");
      create_incremental(db, "m", ROWS, "id", "0");
      run(db, "DELETE FROM e WHERE %s; %s", purges[i], causes[j]);
      expect_error(db, "would lose*'rebuild', 1*'force', 1", "SELECT mv_refresh('m')");
      expect(db, "32", "SELECT count(*) FROM m");
    }
  }
}

static void entering_the_mode_loses_no_key(void **state) {
  sqlite3 *db = *state;
  reset_events(db);
  add_days(db, "a", "2024-01-01", 30);
  run(db,
      "SELECT mv_create('m', %Q); DELETE FROM e WHERE id = 5;"
      "UPDATE mv_views SET mode = 'incremental', incremental_column = 'b', unique_key = 'id'",
      ROWS);
  expect_error(db, "would lose 1 stored row", "SELECT mv_refresh('m')");
}

static void rebuilding_all_views_does_not_ask_by_name(void **state) {
  sqlite3 *db = *state;
  reset_events(db);
  add_days(db, "a", "2024-01-01", 30);
  create_incremental(db, "m", ROWS, "id", "0");
  run(db, "SELECT mv_refresh_all('rebuild', 1); DELETE FROM e WHERE id < 10");
  expect_error(db, "would lose 9 stored rows", "SELECT mv_refresh_all('rebuild', 1)");
  expect(db, "30", "SELECT count(*) FROM m");
}

static void force_lets_the_rebuild_through_and_records_it(void **state) {
  sqlite3 *db = *state;
  reset_events(db);
  add_days(db, "a", "2024-01-01", 30);
  create_incremental(db, "m", ROWS, "id", "0");
  run(db, "DELETE FROM e WHERE id = 5; ALTER TABLE e ADD note; SELECT mv_refresh('m', 'force', 1)");
  expect_view_equals(db, "m", ROWS);
  expect(db, "1", "SELECT count(*) FROM mv_runs WHERE warnings LIKE '%%would lose 1 stored row%%'");
}

static void a_rebuild_shrinks_no_bucket(void **state) {
  static const char *const purges[] = {"ts < '2024-01-14'",
                                       "ts BETWEEN '2024-02-03' AND '2024-02-20'",
                                       "ts BETWEEN '2024-01-02' AND '2024-01-20'"};
  static const char *const causes[] = {
      "UPDATE mv_views SET query = replace(query, 'sum(v) s', 'sum(v) s, max(v) most')",
      "UPDATE mv_views SET mode = 'full'", "UPDATE mv_views SET unique_key = 'b, k, n'"};
  sqlite3 *db = *state;
  for (size_t i = 0; i < 2 * COUNT_OF(purges); i++) {
    for (size_t j = 0; j < COUNT_OF(causes); j++) {
      reset_events(db);
      add_days(db, "a", "2024-01-01", 140);
      create_incremental(db, "m", MONTHLY, "b, k", "0");
      if (i % 2) revert_to_format_1(db);
      run(db, "DELETE FROM e WHERE %s; %s", purges[i / 2], causes[j]);
      expect_error(db, "would shrink*'rebuild', 1", "SELECT mv_refresh('m')");
      expect(db, "140", "SELECT sum(n) FROM m");
    }
  }
}

static void a_rebuild_does_not_overwrite_a_cut_bucket_in_the_window(void **state) {
  sqlite3 *db = *state;
  reset_events(db);
  add_days(db, "a", "2024-03-01", 20);
  create_incremental(db, "m", MONTHLY, "b, k", "0");
  run(db,
      "DELETE FROM e WHERE id <= 13; UPDATE mv_views SET query = replace(query, 'sum', 'total')");
  expect_error(db, "lost the start of the bucket b = '2024-03'", "SELECT mv_refresh('m')");
  expect(db, "20", "SELECT n FROM m");
}

static void a_rebuild_goes_through_while_the_source_is_whole(void **state) {
  sqlite3 *db = *state;
  reset_events(db);
  add_days(db, "a", "2024-01-01", 100);
  create_incremental(db, "m", MONTHLY, "b, k", "0");
  for (int month = 5; month < 9; month++) {
    run(db, "INSERT INTO e(ts, k, v) VALUES ('2024-0%d-02', 'a', 1), ('2024-0%d-03', 'b', 1)",
        month, month);
    expect_refresh(db, "m", "incremental");
  }
  run(db, "DELETE FROM e WHERE ts = '2024-08-03'; UPDATE e SET v = 0 WHERE id < 50;"
          "UPDATE mv_views SET query = replace(query, 'count(*)', 'count(nullif(v, 0))')");
  expect_refresh(db, "m", "full");
  expect(db, "0", "SELECT mv_verify('m')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_purge_that_keeps_the_oldest_row_is_still_history),
      database_test(no_cause_of_a_rebuild_loses_a_key_in_any_purge),
      database_test(entering_the_mode_loses_no_key),
      database_test(rebuilding_all_views_does_not_ask_by_name),
      database_test(force_lets_the_rebuild_through_and_records_it),
      database_test(a_rebuild_shrinks_no_bucket),
      database_test(a_rebuild_does_not_overwrite_a_cut_bucket_in_the_window),
      database_test(a_rebuild_goes_through_while_the_source_is_whole),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
