/* A bucket that is recomputed is replaced whole. */
#include "support/watermark.h"

#define DAILY "SELECT date(ts) b, k, count(*) n FROM e GROUP BY 1, 2"

static sqlite3 *with_new_orders(void **state) {
  reset_events(*state);
  add_days(*state, "new", "2024-03-01", 3);
  return *state;
}

static void a_row_that_changes_its_group_counts_once(void **state) {
  static const char *const cases[][2] = {
      {DAILY, "b, k"},
      {DAILY, "k, b"},
      {"SELECT * FROM (" DAILY ")", "b, k"},
      {"SELECT b, upper(k) k, n FROM plain", "b, k"},
      {"WITH c AS (" DAILY ") SELECT b || k id, datetime(b) b, n FROM c", "id"},
      {DAILY " UNION ALL SELECT date(ts), 'all', count(*) FROM e GROUP BY 1", "b, k"},
      {"SELECT b, k, n, 'group' kind FROM plain UNION ALL SELECT date(ts), id, 1, 'row' FROM e",
       "b, k"},
      {"SELECT * FROM (SELECT *, 'all' id FROM plain UNION ALL SELECT date(ts), id, v, id FROM e)",
       "b, k"}};
  run(*state, "CREATE VIEW plain AS %s", DAILY);
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    sqlite3 *db = with_new_orders(state);
    create_incremental(db, "m", cases[i][0], cases[i][1], "0");
    run(db, "UPDATE e SET k = 'paid' WHERE id = 3");
    expect_refresh(db, "m", "incremental");
    expect_view_equals(db, "m", cases[i][0]);
    expect(db, "1|1|1",
           "SELECT rows_inserted, rows_deleted, row_count = (SELECT count(*) FROM m) FROM mv_runs"
           " ORDER BY id DESC LIMIT 1");
  }
}

static void the_only_order_can_change_its_status(void **state) {
  sqlite3 *db = *state;
  reset_events(db);
  add_days(db, "new", "2024-03-01", 1);
  create_incremental(db, "m", DAILY, "b, k", "0");
  run(db, "UPDATE e SET k = 'paid'; SELECT mv_refresh('m')");
  expect(db, "2024-03-01|paid|1", "SELECT * FROM m");
}

static void a_bucket_with_no_rows_left_stays(void **state) {
  sqlite3 *db = with_new_orders(state);
  create_incremental(db, "m", DAILY, "b, k", "5d");
  run(db, "DELETE FROM e WHERE id = 2; UPDATE e SET k = 'paid'; SELECT mv_refresh('m')");
  expect(db, "paid,new,paid", "SELECT group_concat(k) FROM (SELECT k FROM m ORDER BY b)");
}

static void rows_that_are_no_groups_stay(void **state) {
  static const char *const queries[] = {
      "SELECT date(ts) b, id k FROM e",
      "SELECT date(ts) b, id k, n FROM e JOIN (SELECT k, count(*) > 0 n FROM e GROUP BY k) USING (k)",
      "SELECT date(ts) b, id k FROM e UNION ALL SELECT date(ts), 'all' FROM e GROUP BY 1",
      "SELECT date(ts) b, id k FROM e UNION ALL SELECT date(ts), k FROM e GROUP BY 1, 2",
      "SELECT date(ts) b, id k, v FROM e UNION ALL SELECT date(ts), k, 1 FROM e GROUP BY 1, 2"};
  for (size_t i = 0; i < COUNT_OF(queries); i++) {
    sqlite3 *db = with_new_orders(state);
    add_days(db, "new", "2024-03-03", 1);
    create_incremental(db, "m", queries[i], "b, k", "0");
    run(db, "DELETE FROM e WHERE id = 4; SELECT mv_refresh('m')");
    expect(db, "1", "SELECT count(*) FROM m WHERE k = 4");
  }
}

static void a_bucket_is_the_same_in_any_spelling(void **state) {
  static const char query[] = "SELECT ts b, k, count(*) n FROM e GROUP BY 1, 2";
  sqlite3 *db = with_new_orders(state);
  create_incremental(db, "m", query, "b, k", "0");
  run(db, "UPDATE e SET ts = '2024-03-03T13:00:00+01:00' WHERE id = 3; SELECT mv_refresh('m')");
  expect_view_equals(db, "m", query);
}

static void carried_check_counts_follow_the_removed_groups(void **state) {
  sqlite3 *db = *state;
  reset_events(db);
  add_days(db, "paid", "2005-01-01", 6000);
  add_days(db, "odd", "2024-03-01", 1);
  create_incremental(db, "m", DAILY, "b, k", "0");
  run(db,
      "INSERT INTO mv_checks(subject, type, column_name, options, severity) VALUES"
      " ('m', 'accepted_values', 'k', '{\"values\": [\"paid\"]}', 'warning'),"
      " ('m', 'unique', 'b', NULL, 'error'), ('m', 'row_count', NULL, '{\"max\": 6001}', 'error');"
      "SELECT mv_refresh('m'); UPDATE e SET k = 'paid'; SELECT mv_refresh('m')");
  expect(db, "passed", "SELECT DISTINCT status FROM mv_checks");
  expect(db, "6001", "SELECT row_count FROM mv_views");
}

static void the_failing_rows_of_a_block_leave_out_the_replaced_groups(void **state) {
  sqlite3 *db = with_new_orders(state);
  create_incremental(db, "m", DAILY, "b, k", "0");
  run(db, "INSERT INTO mv_checks(subject, type, column_name, options) VALUES"
          " ('m', 'accepted_values', 'k', '{\"values\": [\"paid\"]}');"
          "DELETE FROM e WHERE id = 1; UPDATE e SET k = 'paid' WHERE id = 3");
  expect_error(db, "2 failing rows", "SELECT mv_refresh('m')");
  expect(db, "2024-03-01\n2024-03-02",
         "SELECT json_extract(row, '$.b') FROM mv_failing_rows((SELECT max(id) FROM mv_check_runs))"
         " ORDER BY 1");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_row_that_changes_its_group_counts_once),
      database_test(the_only_order_can_change_its_status),
      database_test(a_bucket_with_no_rows_left_stays),
      database_test(rows_that_are_no_groups_stay),
      database_test(a_bucket_is_the_same_in_any_spelling),
      database_test(carried_check_counts_follow_the_removed_groups),
      database_test(the_failing_rows_of_a_block_leave_out_the_replaced_groups),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
