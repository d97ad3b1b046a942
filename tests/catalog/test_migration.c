/* A database that was stored in format 1 opens whole. */
#include "support/sales.h"

#define RECORDS                                                                                    \
  "SELECT * FROM mv_views; SELECT * FROM mv_checks; SELECT * FROM mv_runs;"                        \
  "SELECT * FROM mv_check_runs; SELECT * FROM mv_sources; SELECT * FROM mv_endpoints;"             \
  "SELECT * FROM mv_notifications; SELECT * FROM mv_attention; SELECT * FROM mv_health;"           \
  "SELECT mv_verify('tracked'), mv_explain('incremental'), mv_graph()"

static void reading_needs_no_upgrade_and_shows_the_same(void **state) {
  sqlite3 *db = *state;
  restore_fixture(db, 1);
  run(db, "SELECT mv_clock('2024-01-04 12:00'); PRAGMA query_only = ON");
  char *records = sqlite3_mprintf("%s", select_text(db, RECORDS));
  run(db, "SELECT mv_report(); PRAGMA query_only = OFF");
  expect(db, "1", "SELECT format FROM _mv_meta");
  run(db, "SELECT mv_drop('none', 'if_exists', 1)");
  expect(db, "2", "SELECT format FROM _mv_meta");
  expect(db, records, RECORDS);
  sqlite3_free(records);
}

static void a_write_to_a_table_of_mvmod_upgrades_too(void **state) {
  static const char *const writes[] = {
      "UPDATE mv_views SET description = 'x'", "DELETE FROM mv_checks",
      "UPDATE mv_settings SET value = 5 WHERE key = 'history'",
      "INSERT INTO mv_checks(subject, type, column_name) SELECT name, 'not_null', 'n' FROM mv_views"};
  (void)state;
  for (size_t i = 0; i < sizeof writes / sizeof *writes; i++) {
    sqlite3 *db = open_database(":memory:");
    restore_fixture(db, 1);
    run(db, "%s", writes[i]);
    expect(db, "2", "SELECT format FROM _mv_meta");
    expect_refreshed(db, SALES_QUERY);
    close_database(db);
  }
}

static void an_upgrade_that_fails_or_is_rolled_back_leaves_format_1(void **state) {
  sqlite3 *db = *state;
  restore_fixture(db, 1);
  run(db, "CREATE TRIGGER refuse BEFORE UPDATE ON _mv_meta BEGIN SELECT raise(ABORT, 'no'); END");
  expect_error(db, "cannot upgrade*no", "SELECT mv_refresh('full')");
  expect_error(db, "no such column", "SELECT warnings FROM _mv_runs");
  run(db, "DROP TRIGGER refuse; PRAGMA query_only = ON");
  expect_error(db, "cannot upgrade*read-only", "SELECT mv_refresh('full')");
  run(db, "PRAGMA query_only = OFF; BEGIN; SELECT mv_refresh('full'); ROLLBACK");
  expect(db, "1|9", "SELECT format, (SELECT count(*) FROM mv_runs) FROM _mv_meta");
  expect_refreshed(db, SALES_QUERY);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(reading_needs_no_upgrade_and_shows_the_same),
      database_test(a_write_to_a_table_of_mvmod_upgrades_too),
      database_test(an_upgrade_that_fails_or_is_rolled_back_leaves_format_1),
  };
  return cmocka_run_group_tests_name("migration", tests, NULL, NULL);
}
