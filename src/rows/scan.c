#include "rows/scan.h"

#include "base/anchor.h"
#include "base/sql.h"

#define SCAN_POINTER "mvmod scan"

typedef struct ScanRows {
  MvRows rows;
  const char *table;
  const char *values;
  const char *order;
  MvVisitor *visitor;
  void *data;
  bool started;
} ScanRows;

static bool visit_arguments(ScanRows *scan, int count, sqlite3_value **values) {
  MvRows *rows = &scan->rows;
  for (int i = 0; i < rows->width; i++) {
    if (mv_value_read(values[i], &rows->row[i])) continue;
    mv_fail_memory(rows->ctx);
    return false;
  }
  if (count > rows->width) rows->id = sqlite3_value_int64(values[rows->width]);
  return scan->visitor(scan->data, rows);
}

/* Gives 0 to be shown the next row. */
static void scan_function(sqlite3_context *call, int argc, sqlite3_value **argv) {
  ScanRows *scan = argc > 0 ? sqlite3_value_pointer(argv[0], SCAN_POINTER) : NULL;
  if (!scan) return;
  scan->started = true;
  sqlite3_result_int(call, !visit_arguments(scan, argc - 1, argv + 1));
  if (!mv_ok(scan->rows.ctx)) sqlite3_result_error(call, "the scan was stopped", -1);
}

int mv_scan_register(MvConnection *connection) {
  return mv_register_function(connection, "_mv_scan", -1, SQLITE_DIRECTONLY, scan_function);
}

bool mv_visitor_takes(const MvCtx *ctx, int values) {
  return values < sqlite3_limit(ctx->db, SQLITE_LIMIT_FUNCTION_ARG, -1);
}

void mv_bind_visitor(MvCtx *ctx, sqlite3_stmt *stmt, int parameter, int width, MvVisitor *visitor,
                     void *data) {
  ScanRows *scan = mv_rows_new(ctx, sizeof *scan, width, NULL);
  if (!scan || !mv_ok(ctx)) return;
  scan->visitor = visitor;
  scan->data = data;
  mv_check_rc(ctx, sqlite3_bind_pointer(stmt, parameter, scan, SCAN_POINTER, NULL));
}

/* Returns false, having visited nothing, if the function cannot take so many arguments, or an
 * authorizer denies it or makes it NULL. */
static bool scan_by_function(ScanRows *scan) {
  MvCtx *ctx = scan->rows.ctx;
  if (!mv_visitor_takes(ctx, scan->rows.width + 1)) return false;
  const char *sql = mv_format(ctx, "SELECT 1 FROM %s WHERE _mv_scan(?1, %s) IS NOT 0%s",
                              scan->table, scan->values, scan->order);
  if (!mv_ok(ctx)) return false;
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, NULL);
  if (stmt) mv_check_rc(ctx, sqlite3_bind_pointer(stmt, 1, scan, SCAN_POINTER, NULL));
  bool ran_to_end = !mv_step(ctx, stmt) && mv_ok(ctx);
  mv_release(ctx, stmt);
  if (scan->started || ran_to_end || mv_is_transient(ctx->rc)) return true;
  mv_clear_error(ctx);
  return false;
}

static void visit_scan(MvRows *rows, MvVisitor *visitor, void *data) {
  ScanRows *scan = (ScanRows *)rows;
  MvCtx *ctx = rows->ctx;
  scan->visitor = visitor;
  scan->data = data;
  if (scan_by_function(scan)) return;
  sqlite3_stmt *stmt = mv_prepare(
      ctx, mv_format(ctx, "SELECT %s FROM %s%s", scan->values, scan->table, scan->order), NULL);
  mv_visit(mv_statement_rows(ctx, stmt, rows->width), visitor, data);
  mv_release(ctx, stmt);
}

MvRows *mv_scan_rows(MvCtx *ctx, const char *table, const char *columns, int width,
                     const char *rowid) {
  ScanRows *scan = mv_rows_new(ctx, sizeof *scan, width, NULL);
  if (!scan) return NULL;
  scan->rows.visit = visit_scan;
  scan->table = table;
  scan->values = rowid ? mv_format(ctx, "%s, %s", columns, rowid) : columns;
  scan->order = rowid ? mv_format(ctx, " ORDER BY %s", rowid) : "";
  return &scan->rows;
}
