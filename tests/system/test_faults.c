/* Each kind of fault, swept over each action. support/sweep.h says how to widen the sweeps.
 * An argument is a pattern for the tests to run. */
#include "support/sweep.h"

#include "mvmod.h"

#include <string.h>

#define SWEEP(name, kind, points)                                                                  \
  static void name(void **state) {                                                                 \
    (void)state;                                                                                   \
    sweep_scenarios(sweep_by_replay, kind, points, "*");                                           \
  }

SWEEP(work_runs_out_of_memory, FAULT_MEMORY, 2)
SWEEP(file_operations_fail, FAULT_IO, 3)
SWEEP(temporary_files_fail, FAULT_TEMPORARY, 16)
SWEEP(file_writes_find_the_disk_full, FAULT_FULL, 2)
SWEEP(file_locks_are_refused, FAULT_BUSY, 2)
SWEEP(work_is_interrupted, FAULT_INTERRUPT, 4)
SWEEP(work_is_cancelled, FAULT_CANCEL, 4)
SWEEP(file_changes_end_in_a_kill, FAULT_KILL, 2)

static void each_place_runs_out_of_memory(void **state) {
  (void)state;
  sweep_scenarios(sweep_by_place, FAULT_MEMORY, 1, "*/once/cold");
}

/* A failed read ends the transaction too, and what comes after it must not be written. */
static void every_io_error_of_a_drop(void **state) {
  (void)state;
  sweep_scenarios(sweep_by_replay, FAULT_IO, 0, "*/drop/full/wal/autocommit/once/cold");
}

/* Inside an UPDATE SQLite refuses a DROP, and undoing that attempt can fail. */
static void every_full_disk_of_a_redefinition(void **state) {
  (void)state;
  sweep_scenarios(sweep_by_replay, FAULT_FULL, 0,
                  "*/redefine/tracked/journal/autocommit/once/cold");
}

static void loading_runs_out_of_memory(void **state) {
  (void)state;
  sqlite3_int64 memory = sqlite3_memory_used();
  for (long nth = 1, events = 1; nth <= events; nth++) {
    sqlite3 *db = open_plain(":memory:");
    begin_fault(db, (Fault){FAULT_MEMORY, nth});
    int rc = sqlite3_mvmod_init(db, NULL, NULL);
    events = end_fault() + (rc != SQLITE_OK);
    if (rc != SQLITE_OK) assert_int_equal(sqlite3_mvmod_init(db, NULL, NULL), SQLITE_OK);
    expect(db, "0", "SELECT count(*) FROM mv_views WHERE mv_version() NOT NULL");
    close_database(db);
    assert_int_equal(sqlite3_memory_used(), memory);
  }
}

/* If undoing its false start fails, SQLite ends the transaction silently. The sweep of every
 * allocation shows that; this is the quick test of the remedy. */
static void no_write_is_started_on_an_outdated_schema(void **state) {
  sqlite3 *db = *state;
  run(db, "SELECT mv_create('v', 'SELECT 1'), mv_create('w', 'SELECT * FROM v');"
          "SELECT mv_drop('v', 'cascade', 1)");
  int writes = 0;
  for (sqlite3_stmt *stmt = NULL; (stmt = sqlite3_next_stmt(db, stmt));) {
    /* The write that takes the lock has no transaction to lose. */
    if (sqlite3_stmt_readonly(stmt) || strstr(sqlite3_sql(stmt), "WHERE 0")) continue;
    if (sqlite3_stmt_status(stmt, SQLITE_STMTSTATUS_REPREPARE, 0))
      fail_msg("%s", sqlite3_sql(stmt));
    writes++;
  }
  assert_true(writes > 0);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(work_runs_out_of_memory),
      cmocka_unit_test(each_place_runs_out_of_memory),
      cmocka_unit_test(every_io_error_of_a_drop),
      cmocka_unit_test(every_full_disk_of_a_redefinition),
      cmocka_unit_test(loading_runs_out_of_memory),
      database_test(no_write_is_started_on_an_outdated_schema),
      cmocka_unit_test(file_operations_fail),
      cmocka_unit_test(temporary_files_fail),
      cmocka_unit_test(file_writes_find_the_disk_full),
      cmocka_unit_test(file_locks_are_refused),
      cmocka_unit_test(work_is_interrupted),
      cmocka_unit_test(work_is_cancelled),
      cmocka_unit_test(file_changes_end_in_a_kill),
  };
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  install_memory_faults();
  install_file_faults();
  return cmocka_run_group_tests_name("faults", tests, NULL, NULL);
}
