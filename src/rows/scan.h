/* Reads a whole table by having SQLite call a function for each row, which takes about a third less
 * time than stepping to each row and asking for its columns. */
#ifndef MV_ROWS_SCAN_H
#define MV_ROWS_SCAN_H

#include "rows/row.h"

MV_PRIVATE int mv_scan_register(MvConnection *connection);

/* Rows for mv_visit(). `table` is SQL for one ordinary table, and `columns` for `width` values of
 * its row. With `rowid`, that is their id and their order. */
MV_PRIVATE MvRows *mv_scan_rows(MvCtx *ctx, const char *table, const char *columns, int width,
                                const char *rowid);

/* For other statements that call _mv_scan(?n, values...). It shows the first `width` values to the
 * visitor, and gives 0 if that returns true. The statement fails once `ctx` has an error. */
MV_PRIVATE bool mv_visitor_takes(const MvCtx *ctx, int values);
MV_PRIVATE void mv_bind_visitor(MvCtx *ctx, sqlite3_stmt *stmt, int parameter, int width,
                                MvVisitor *visitor, void *data);

#endif
