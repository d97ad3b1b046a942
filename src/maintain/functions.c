#include "maintain/functions.h"

#include "base/anchor.h"
#include "base/sql.h"
#include "rows/scan.h"
#include "rows/shape.h"

/* _mv_unconverted(value, affinities); see lower/compound.c. */
static void unconverted_function(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  MvCtx ctx = {.db = sqlite3_context_db_handle(call), .connection = sqlite3_user_data(call)};
  MvValue value;
  if (!mv_value_read(argv[0], &value)) mv_fail_memory(&ctx);
  for (int affinity = MV_AFFINITY_TEXT; affinity <= MV_AFFINITY_REAL && mv_ok(&ctx); affinity++)
    if (sqlite3_value_int(argv[1]) >> affinity & 1 &&
        !mv_affinity_keeps(&ctx, (MvAffinity)affinity, &value))
      mv_fail(
          &ctx,
          "the parts of a compound subquery differ in type, so that SQLite converts a value under some plans only; give them one type with CAST");
  sqlite3_result_value(call, argv[0]);
  if (!mv_ok(&ctx)) {
    sqlite3_result_error(call, mv_error(&ctx), -1);
    sqlite3_result_error_code(call, ctx.rc);
  }
  mv_close(&ctx);
}

int mv_maintain_register(MvConnection *connection) {
  return mv_register_function(connection, "_mv_unconverted", 2,
                              SQLITE_DIRECTONLY | SQLITE_DETERMINISTIC, unconverted_function);
}

static bool take_any_row(void *data, const MvRows *row) {
  (void)data, (void)row;
  return true;
}

bool mv_graph_functions_work(MvCtx *ctx) {
  MvCtx trial = mv_child(ctx);
  sqlite3_stmt *stmt = mv_compile(
      &trial,
      "SELECT _mv_unconverted(1, 0) AND _mv_sum(1) AND _mv_total(1) AND _mv_avg(1) AND _mv_running_sum(1) NOT NULL"
      " AND _mv_scan(?1) = 0 AND ifnull(1, 1) AND coalesce(1, 1) AND min(1, 1) AND max(1, 1)");
  mv_bind_visitor(&trial, stmt, 1, 0, take_any_row, NULL);
  bool work = mv_step(&trial, stmt) && sqlite3_column_int(stmt, 0);
  return mv_tried(ctx, &trial) && work;
}
