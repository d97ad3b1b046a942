/* Lets SQL read a stream of rows as if it were a table, with its columns' types and collations:
 *
 *   stmt = mv_prepare(ctx, mv_format(ctx, "SELECT a FROM %s(?1)", mv_feed(ctx, shape)), NULL);
 *   mv_feed_bind(ctx, stmt, 1, rows);
 *
 * The hidden columns _mv_id and _mv_ordinal give those fields of the stream. A stream serves one
 * cursor at a time, and is rewound, if it can be, for each scan. Further arguments go to its
 * seek(). */
#ifndef MV_ROWS_FEED_H
#define MV_ROWS_FEED_H

#include "rows/row.h"
#include "rows/shape.h"

enum { MV_FEED_KEYS = 6, MV_FEED_HIDDEN_COLUMNS = MV_FEED_KEYS + 3 };

/* The name of the table-valued function for rows of this shape. It lasts with the connection. */
MV_PRIVATE const char *mv_feed(MvCtx *ctx, const MvShape *shape);

MV_PRIVATE void mv_feed_bind(MvCtx *ctx, sqlite3_stmt *stmt, int parameter, MvRows *rows);

#endif
