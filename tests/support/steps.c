#include "support/steps.h"

static int add_steps(unsigned event, void *steps, void *stmt, void *nanoseconds) {
  (void)event, (void)nanoseconds;
  *(int64_t *)steps += sqlite3_stmt_status(stmt, SQLITE_STMTSTATUS_VM_STEP, true);
  return 0;
}

void count_steps(sqlite3 *db, int64_t *steps) {
  /* A statement that is kept for reuse still holds the steps of its earlier runs. */
  for (sqlite3_stmt *stmt = NULL; (stmt = sqlite3_next_stmt(db, stmt));)
    sqlite3_stmt_status(stmt, SQLITE_STMTSTATUS_VM_STEP, true);
  sqlite3_trace_v2(db, steps ? SQLITE_TRACE_PROFILE : 0, add_steps, steps);
}

int64_t refresh_steps(sqlite3 *db, const char *view) {
  int64_t steps = 0;
  count_steps(db, &steps);
  run(db, "SELECT mv_refresh(%Q)", view);
  count_steps(db, NULL);
  return steps;
}
