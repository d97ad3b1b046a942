/* The user's triggers and foreign keys on a published table, in every mode. */
#include "support/sales.h"

static void a_trigger_that_raises_keeps_the_old_rows(void **state) {
  static const char *const raises[] = {"ABORT, 'no'", "FAIL, 'no'", "ROLLBACK, 'no'", "IGNORE"};
  sqlite3 *db = *state;
  make_sales_views(db);
  for (size_t i = 0; i < sizeof raises / sizeof *raises; i++) {
    run(db, "CREATE TABLE before AS SELECT * FROM \"full\"");
    sell(db);
    for (int j = 0; j < MODE_COUNT; j++) {
      run(db, "CREATE TRIGGER veto BEFORE INSERT ON %Q BEGIN SELECT RAISE(%s); END", modes[j],
          raises[i]);
      expect_error(db, "cannot refresh", "SELECT mv_refresh(%Q)", modes[j]);
      expect_view_equals(db, modes[j], "SELECT * FROM before");
      run(db, "DROP TRIGGER veto");
    }
    run(db, "DROP TABLE before");
    expect_refreshed(db, SALES_QUERY);
  }
}

static void children_survive_with_foreign_keys_on(void **state) {
  sqlite3 *db = *state;
  make_sales_views(db);
  run(db, "PRAGMA foreign_keys = ON");
  for (int i = 0; i < MODE_COUNT; i++)
    run(db,
        "CREATE TABLE child%d(day, kind, FOREIGN KEY (day, kind) REFERENCES %Q(day, kind) ON DELETE CASCADE);"
        "INSERT INTO child%d SELECT day, kind FROM %Q",
        i, modes[i], i, modes[i]);
  keep_up(db, SALES_QUERY);
  run(db, "SELECT mv_refresh_all(); SELECT mv_refresh('incremental', 'rebuild', 1)");
  for (int i = 0; i < MODE_COUNT; i++) expect(db, "5", "SELECT count(*) FROM child%d", i);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_trigger_that_raises_keeps_the_old_rows),
      database_test(children_survive_with_foreign_keys_on),
  };
  return cmocka_run_group_tests_name("attached_rules", tests, NULL, NULL);
}
