/* Conditions that mvmod's tables pass on to their own SQL. */
#include "support/database.h"

static void filters_on_history_lose_no_row(void **state) {
  static const char *const columns[] = {"status", "kind", "started_at", "rows_written"};
  static const char *const operators[] = {"=", "<", "<=", ">", ">="};
  static const char *const values[] = {"'failed'", "'FAILED' COLLATE NOCASE",
                                       "'full'",   "'2030-01-02'",
                                       "2030",     "CAST(2031 AS INT)",
                                       "1",        "'1'",
                                       "1.0",      "0.5",
                                       "NULL",     "x'00'"};
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(a); SELECT mv_clock('2030-01-01'), mv_create('v', 'SELECT abs(a) AS a FROM t');"
      "INSERT INTO t VALUES (1); SELECT mv_clock('2030-01-02'), mv_refresh('v');"
      "INSERT INTO t VALUES (1 << 63); SELECT mv_clock('2030-01-03'), mv_refresh('v', 'raise', 0);"
      "CREATE TABLE runs AS SELECT * FROM mv_runs");
  expect(db, "3", "SELECT id FROM mv_runs WHERE status = 'failed'");
  for (size_t i = 0; i < sizeof values / sizeof *values * 4 * 5; i++) {
    char *filter =
        sqlite3_mprintf("%s %s %s", columns[i % 4], operators[i / 4 % 5], values[i / 20]);
    char *ours = sqlite3_mprintf("SELECT id FROM mv_runs WHERE %s", filter);
    char *plain = sqlite3_mprintf("SELECT id FROM runs WHERE %s", filter);
    if (!same_rows(db, ours, plain)) fail_msg("%s", filter);
    sqlite3_free(filter);
    sqlite3_free(ours);
    sqlite3_free(plain);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(filters_on_history_lose_no_row),
  };
  return cmocka_run_group_tests_name("filters", tests, NULL, NULL);
}
