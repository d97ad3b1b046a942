/* A copy of a database keeps its views, checks and history working, however it was made. */
#include "support/sales.h"

/* All but `pending`, which a VACUUM leaves unknown until the next run. */
#define RECORDS                                                                                                                       \
  "SELECT name, query, mode, cadence, pinned, incremental_column, unique_key, lookback, timeout, description, state, status, health," \
  " effective_cadence, cadence_reason, row_count, failures, watermark, last_success_at, next_due_at, last_error FROM mv_views;"       \
  "SELECT * FROM mv_checks; SELECT * FROM mv_runs; SELECT * FROM mv_check_runs"

static void carry_on(sqlite3 *db) {
  int64_t last_run = select_int(db, "SELECT max(id) FROM mv_runs");
  expect_refreshed(db, SALES_QUERY);
  assert_true(select_int(db, "SELECT max(id) FROM mv_runs") > last_run);
  sell(db);
  expect_refreshed(db, SALES_QUERY);
  expect(db, "incremental\nincremental", "SELECT kind FROM mv_runs ORDER BY id DESC LIMIT 2");
  run(db, "INSERT INTO sales(day, kind) SELECT max(day), 'bad' FROM sales");
  for (int i = 0; i < MODE_COUNT; i++)
    expect_error(db, "was not published", "SELECT mv_refresh(%Q)", modes[i]);
}

static void a_backup_and_a_vacuumed_copy_carry_on(void **state) {
  sqlite3 *db = *state;
  const char *path = scratch_path();
  make_sales_views(db);
  sell(db);
  run(db, "SELECT mv_clock('2024-06-01'); VACUUM INTO %Q", path);
  char *records = sqlite3_mprintf("%s", select_text(db, RECORDS));
  sqlite3 *copies[] = {copy_of(db), open_database(path)};
  for (int i = 0; i < 2; i++) {
    run(copies[i], "SELECT mv_clock('2024-06-01')");
    expect(copies[i], records, RECORDS);
    carry_on(copies[i]);
    close_database(copies[i]);
  }
  sqlite3_free(records);
}

/* Nothing that the connection remembers may outlive the data that it came from. */
static void a_backup_can_be_restored_under_an_open_connection(void **state) {
  sqlite3 *db = *state;
  make_sales_views(db);
  sell(db);
  sqlite3 *saved = copy_of(db);
  run(db, "UPDATE mv_views SET query = replace(query, 'sum', 'max'); SELECT mv_scheduler();"
          "SELECT mv_refresh_all(); SELECT mv_drop('full'); DELETE FROM mv_checks");
  sqlite3_backup *backup = sqlite3_backup_init(db, "main", saved, "main");
  assert_int_equal(sqlite3_backup_step(backup, -1), SQLITE_DONE);
  sqlite3_backup_finish(backup);
  close_database(saved);
  carry_on(db);
}

static void a_dump_in_format_1_carries_on(void **state) {
  sqlite3 *db = *state;
  restore_fixture(db, 1);
  expect(db, "full|full|1h|warning\nincremental|incremental|1d|healthy\ntracked|tracked|6h|healthy",
         "SELECT name, mode, effective_cadence, health FROM mv_views");
  expect(db, "blocked|3\ncompleted|6", "SELECT status, count(*) FROM mv_runs GROUP BY 1");
  expect(db, "2024-01-03", "SELECT watermark FROM mv_views WHERE name = 'incremental'");
  expect(db, "3", "SELECT count(*) FROM mv_notifications WHERE kind = 'blocked'");
  run(db, "SELECT row FROM mv_check_runs r, mv_failing_rows(r.id)");
  carry_on(db);
}

/* It fails when the schema changes without a step in catalog.c. */
static void a_new_catalog_has_the_schema_of_an_upgraded_one(void **state) {
  const char *schema =
      "SELECT m.name, c.name, c.type, c.\"notnull\", c.dflt_value, c.pk FROM sqlite_master m"
      " LEFT JOIN pragma_table_info(m.name) c WHERE m.name GLOB '_mv_*' AND m.name NOT GLOB '*[0-9]*'"
      " ORDER BY 1, c.cid";
  sqlite3 *upgraded = open_database(":memory:");
  restore_fixture(upgraded, 1);
  run(upgraded, "SELECT mv_scheduler()");
  char *expected = sqlite3_mprintf("%s", select_text(upgraded, "%s", schema));
  close_database(upgraded);
  make_sales_views(*state);
  expect(*state, expected, "%s", schema);
  sqlite3_free(expected);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_backup_and_a_vacuumed_copy_carry_on),
      database_test(a_backup_can_be_restored_under_an_open_connection),
      database_test(a_dump_in_format_1_carries_on),
      database_test(a_new_catalog_has_the_schema_of_an_upgraded_one),
  };
  return cmocka_run_group_tests_name("copies", tests, NULL, NULL);
}
