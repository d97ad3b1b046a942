#include "rows/sink.h"

#include "base/sql.h"

static const char sink_pointer[] = "mvmod sink";

typedef struct SinkTarget {
  MvSinkTaker *take;
  void *data;
} SinkTarget;

static void sink_step(sqlite3_context *call, int argc, sqlite3_value **argv) {
  SinkTarget **target = (SinkTarget **)sqlite3_aggregate_context(call, sizeof(SinkTarget *));
  if (target && !*target && argc > 0) *target = sqlite3_value_pointer(argv[0], sink_pointer);
  if (!target)
    sqlite3_result_error_nomem(call);
  else if (!*target || !(*target)->take((*target)->data, argc - 1, argv + 1))
    sqlite3_result_error(call, "hash aggregation does not apply", -1);
}

static void sink_final(sqlite3_context *call) {
  sqlite3_result_int(call, 1);
}

int mv_sink_register(sqlite3 *db) {
  return sqlite3_create_function(db, "_mv_sink", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, NULL,
                                 sink_step, sink_final);
}

bool mv_run_sink(MvCtx *ctx, sqlite3_stmt *stmt, int parameter, MvSinkTaker *take, void *data) {
  SinkTarget target = {take, data};
  if (stmt) mv_check_rc(ctx, sqlite3_bind_pointer(stmt, parameter, &target, sink_pointer, NULL));
  return mv_step(ctx, stmt) && sqlite3_column_int(stmt, 0);
}
