/* mv_explain. */
#include "support/database.h"

#define DAILY "SELECT date(ts) AS day, k, sum(v) AS total FROM e GROUP BY 1, 2"
#define SCHEMA                                                                                     \
  "CREATE TABLE e(k, v, id INTEGER PRIMARY KEY, ts TEXT);"                                         \
  "INSERT INTO e VALUES ('a', 1, 1, '2024-03-01 10:00'); CREATE VIEW plain AS SELECT * FROM e;"

static void expect_field(sqlite3 *db, const char *subject, const char *options, const char *path,
                         const char *expected) {
  expect(db, expected, "SELECT json_extract(mv_explain(%Q%s), %Q)", subject, options, path);
}

static void a_query_gets_inputs_and_suggestions(void **state) {
  sqlite3 *db = *state;
  run(db, SCHEMA);
  expect_field(db, "SELECT * FROM plain;", "", "$.inputs",
               "[{\"name\":\"plain\",\"kind\":\"view\"},{\"name\":\"e\",\"kind\":\"table\"}]");
  expect_field(db, DAILY, "", "$.modes.full.eligible", "1");
  expect_field(db, DAILY, "", "$.modes.incremental.suggested",
               "{\"incremental_column\":[\"day\"],\"unique_key\":[\"day\",\"k\"]}");
  expect_field(db, "plain", "", "$.modes.incremental.suggested.incremental_column",
               "[\"ts\",\"id\",\"v\"]");
  expect_field(db, DAILY " LIMIT 1", "", "$.modes.incremental.suggested", "NULL");
  expect(db, "0", "SELECT count(*) FROM sqlite_master WHERE name GLOB '_mv_*'");
}

static void blockers_are_reported_and_not_raised(void **state) {
  sqlite3 *db = *state;
  run(db, SCHEMA);
  expect(
      db, "HAVING\nORDER BY\nneither",
      "SELECT word FROM json_each(mv_explain(%Q, 'incremental_column', 'k', 'unique_key', 'day, k'), '$.modes.incremental.blocked_by'),"
      " (SELECT 'HAVING' word UNION SELECT 'ORDER BY') WHERE instr(value, word)"
      " UNION ALL SELECT 'neither' WHERE instr(mv_explain(%Q, 'incremental_column', 'k'), 'neither')",
      DAILY " HAVING total ORDER BY 1", DAILY);
}

static void a_suggested_index_runs_and_is_then_used(void **state) {
  static const char *const cases[][2] = {
      {"SELECT id, date(ts) b FROM plain", "e_ts"},
      {"SELECT id, ts / 60 b FROM e", "e_window"},
      {"SELECT id, date(coalesce(x.ts, x.v)) b FROM e x", "e_window_2"},
      {"SELECT id, ts b FROM aux.e", "e_ts"}};
  static const char options[] = ", 'incremental_column', 'b', 'unique_key', 'id'";
  sqlite3 *db = *state;
  run(db, SCHEMA "ATTACH ':memory:' AS aux; CREATE TABLE aux.e(id, ts)");
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    expect_field(db, cases[i][0], options, "$.modes.incremental.reads[0].index", "NULL");
    run(db, "%s",
        select_text(db, "SELECT json_extract(mv_explain(%Q%s), '$.indexes[0]')", cases[i][0],
                    options));
    expect_field(db, cases[i][0], options, "$.modes.incremental.reads[0].index", cases[i][1]);
    expect_field(db, cases[i][0], options, "$.indexes", "[]");
  }
}

static void a_saved_view_is_explained_on_a_read_only_database(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  run(db,
      SCHEMA
      "SELECT mv_create('m', %Q, 'mode', 'incremental', 'incremental_column', 'day', 'unique_key', 'day, k');"
      "SELECT mv_create('unbuilt', 'SELECT * FROM m', 'build', 0); PRAGMA query_only = 1",
      DAILY);
  expect_field(db, "M", "", "$.mode", "incremental");
  expect_field(db, "m", ", 'lookback', '36h'", "$.modes.incremental.next_window",
               "day from 2024-02-28 00:00:00 on");
  expect_field(db, "SELECT * FROM unbuilt", "", "$.inputs[0].kind", "materialized_view");
  expect_field(db, "SELECT name FROM pragma_table_list", "", "$.columns", "[\"name\"]");
  expect(db, "0", "SELECT lookback FROM mv_views WHERE name = 'm'");
  close_database(db);
}

static void bad_arguments_are_named(void **state) {
  sqlite3 *db = *state;
  run(db, SCHEMA);
  expect_error(db, "'nope': it is neither a view nor a query", "SELECT mv_explain('nope')");
  expect_error(db, "neither a view nor a query", "SELECT mv_explain('DELETE FROM e')");
  expect_error(db, "read-only query", "SELECT mv_explain('WITH c AS (SELECT 1) DELETE FROM e')");
  expect_error(db, "no such column: z", "SELECT mv_explain('SELECT z FROM e')");
  expect_error(db, "not a duration", "SELECT mv_explain('plain', 'lookback', 'long')");
  expect_error(db, "unique_key names 'z'", "SELECT mv_explain('plain', 'unique_key', 'z')");
  expect(db, "1", "SELECT count(*) FROM e");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_query_gets_inputs_and_suggestions),
      database_test(blockers_are_reported_and_not_raised),
      database_test(a_suggested_index_runs_and_is_then_used),
      cmocka_unit_test(a_saved_view_is_explained_on_a_read_only_database),
      database_test(bad_arguments_are_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
