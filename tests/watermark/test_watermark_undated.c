/* A later run treats rows without a readable time as the first build does. */
#include "support/watermark.h"

#define DAILY "SELECT date(ts) b, count(*) n FROM e GROUP BY 1"

static const char *const types[] = {"TEXT", "DATETIME", "", "TEXT NOT NULL"};

static sqlite3 *with_three_years(void **state, const char *type, bool indexed) {
  sqlite3 *db = *state;
  reset_events(db);
  run(db, "DROP TABLE e; CREATE TABLE e(id INTEGER PRIMARY KEY, ts %s, k, v)", type);
  if (indexed) run(db, "CREATE INDEX e_ts ON e(ts)");
  run(db, "INSERT INTO e(id, ts) VALUES (10, '2022-01-05'), (11, '2023-02-01'), (12, '2023-08-01'),"
          " (13, '2024-03-01'), (14, '2024-03-12')");
  return db;
}

static void expect_rollup_to_fail(sqlite3 *db, const char *id, const char *value) {
  run(db, "INSERT INTO e(id, ts) VALUES (%s, %s)", id, value);
  expect_error(db, "column 'b' is NULL", "SELECT mv_refresh('m')");
  run(db, "DELETE FROM e WHERE id NOT BETWEEN 10 AND 14; SELECT mv_refresh('m')");
}

static void a_rollup_fails_on_a_time_that_it_cannot_read(void **state) {
  static const char *const anywhere[] = {
      "''",           "'  '",         "char(1)",      "'13/03/2024'", "'03/13/2024'",
      "'19.03.2024'", "'20/03/2024'", "'31/03/2024'", "'2023/03/13'", "'2022-13-01'",
      "'n/a'",        "'-'",          "x'00'",        "'2024-3-1'"};
  static const char *const appended[] = {"'2023-02-10 25:61'", "'2023-02-99'", "20240313",
                                         "1600000000"};
  for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
    bool indexed = i % 2;
    sqlite3 *db = with_three_years(state, types[i / 2], indexed);
    create_incremental(db, "m", DAILY, "b", "0");
    if (i / 2 < 3) expect_rollup_to_fail(db, "1", "NULL");
    for (size_t j = 0; j < COUNT_OF(anywhere); j++)
      expect_rollup_to_fail(db, indexed ? "1" : "NULL", anywhere[j]);
    for (size_t j = 0; j < COUNT_OF(appended); j++) expect_rollup_to_fail(db, "NULL", appended[j]);
  }
}

static void unreadable_text_in_the_column_itself_is_named(void **state) {
  static const char *const values[] = {"13/03/2024", "2023-02-30", "2023-02-10 noon"};
  for (size_t i = 0; i < COUNT_OF(values); i++) {
    sqlite3 *db = with_three_years(state, "TEXT", true);
    create_incremental(db, "m", "SELECT id, ts b FROM e", "id", "0");
    run(db, "INSERT INTO e(ts) VALUES (%Q)", values[i]);
    expect_error(db, values[i], "SELECT mv_refresh('m')");
  }
}

static void rows_that_a_first_build_publishes_are_published(void **state) {
  static const char *const cases[][2] = {
      {"SELECT id, ts b, v FROM e WHERE ts IS NOT '13/03/2024'", "id"},
      {"SELECT id, date(ts) b, v FROM e", "id"},
      {"SELECT id, date(at) b FROM (SELECT id, ts at FROM e UNION ALL SELECT -id, ts FROM e)",
       "id"},
      {"SELECT substr(ts, 1, 7) b, count(*) FROM e WHERE ts NOT LIKE '13/%' GROUP BY 1", "b"},
      {"SELECT date(ts) b, count(*) FROM e WHERE date(ts) NOT NULL GROUP BY 1", "b"},
      {"SELECT d.id, date(x.ts) b FROM e d LEFT JOIN (SELECT * FROM e WHERE id < 16) x USING (id)",
       "id"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    sqlite3 *db = with_three_years(state, "TEXT", true);
    create_incremental(db, "m", cases[i][0], cases[i][1], "0");
    for (int round = 0; round < 2; round++) {
      run(db,
          "INSERT INTO e(ts) VALUES (NULL), (''), ('13/03/2024'); UPDATE e SET v = id WHERE id > 14");
      expect_refresh(db, "m", "incremental");
      expect_view_equals(db, "m", cases[i][0]);
    }
  }
}

static void arithmetic_takes_text_as_the_first_build_does(void **state) {
  static const char query[] = "SELECT v / 86400 b, count(*) FROM e GROUP BY 1";
  sqlite3 *db = *state;
  reset_events(db);
  run(db, "CREATE INDEX e_v ON e(v); INSERT INTO e(v) VALUES (1700000000), (1710000000)");
  create_incremental(db, "m", query, "b", "0");
  run(db, "INSERT INTO e(v) VALUES ('13/03/2024'); SELECT mv_refresh('m')");
  expect_view_equals(db, "m", query);
  run(db, "INSERT INTO e(v) VALUES (NULL)");
  expect_error(db, "column 'b' is NULL", "SELECT mv_refresh('m')");
}

static void a_not_null_check_sees_the_row(void **state) {
  sqlite3 *db = with_three_years(state, "TEXT", true);
  create_incremental(db, "m", "SELECT id, date(ts) b FROM e", "id", "0");
  run(db, "INSERT INTO mv_checks(subject, type, column_name) VALUES ('m', 'not_null', 'b');"
          "INSERT INTO e(ts) VALUES ('13/03/2024')");
  expect_error(db, "blocked by m_b_not_null", "SELECT mv_refresh('m')");
  expect(
      db, "15",
      "SELECT json_extract(row, '$.id') FROM mv_failing_rows((SELECT max(id) FROM mv_check_runs))");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_rollup_fails_on_a_time_that_it_cannot_read),
      database_test(unreadable_text_in_the_column_itself_is_named),
      database_test(rows_that_a_first_build_publishes_are_published),
      database_test(arithmetic_takes_text_as_the_first_build_does),
      database_test(a_not_null_check_sees_the_row),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
