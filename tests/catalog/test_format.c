/* When the catalog is made, and which formats are taken. */
#include "support/database.h"

#include "mvmod.h"

static sqlite3 *with_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b TEXT); INSERT INTO t VALUES (1, 'x'), (2, 'y');"
              "SELECT mv_create('v', 'SELECT a, b FROM t')");
  return *state;
}

static void loading_and_reading_write_nothing(void **state) {
  sqlite3 *db = *state;
  expect(db, "0",
         "SELECT count(*) FROM (SELECT 1 FROM mv_views UNION ALL SELECT 1 FROM mv_checks"
         " UNION ALL SELECT 1 FROM mv_runs UNION ALL SELECT 1 FROM mv_check_runs"
         " UNION ALL SELECT 1 FROM mv_health UNION ALL SELECT 1 FROM mv_dependencies)");
  expect(db, "strict", "SELECT value FROM mv_settings WHERE key = 'GATE'");
  expect(db, MVMOD_VERSION, "SELECT mv_version()");
  expect_error(db, "cannot create 'v'*overflow", "SELECT mv_create('v', 'SELECT abs(1 << 63)')");
  expect(db, "0", "SELECT count(*) FROM sqlite_master");
}

static void a_newer_catalog_is_refused(void **state) {
  static const char *const uses[] = {
      "SELECT mv_refresh('v')",
      "SELECT mv_create('w', 'SELECT 1')",
      "SELECT mv_uninstall()",
      "SELECT * FROM mv_views",
      "SELECT * FROM mv_settings",
      "INSERT INTO mv_checks(subject, type, column_name) VALUES ('t', 'unique', 'a')"};
  sqlite3 *db = with_view(state);
  run(db, "UPDATE _mv_meta SET format = 999");
  for (size_t i = 0; i < sizeof uses / sizeof *uses; i++)
    expect_error(db, "format 999*upgrade mvmod", "%s", uses[i]);
  expect(db, "2", "SELECT count(*) FROM v");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(loading_and_reading_write_nothing),
      database_test(a_newer_catalog_is_refused),
  };
  return cmocka_run_group_tests_name("format", tests, NULL, NULL);
}
