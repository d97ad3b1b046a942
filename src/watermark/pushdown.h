/* Rewrites a query to read only the source rows that a window needs. Its rows in the window are
 * exactly the query's. The others may be missing, partial or made up, and must be dropped.
 *
 * The incremental column is followed inwards, through buckets (bucket.h) and FROM items, and each
 * block where that ends gets a range (range.h). With the plain view `v AS SELECT ts FROM e`,
 *   SELECT date(ts) AS day, count(*) FROM v GROUP BY 1
 * gives
 *   SELECT date(ts) AS day, count(*) FROM (SELECT ts FROM "main".e WHERE <range on ts>) AS "v"
 *   GROUP BY 1 */
#ifndef MV_WATERMARK_PUSHDOWN_H
#define MV_WATERMARK_PUSHDOWN_H

#include "watermark/range.h"

typedef struct MvWindowQuery {
  const char *sql;
  const char *whole_sql; /* as it was */
  MvSourceRange *ranges; /* none if the whole query has to run */
  int range_count;
  bool indexed; /* every block has a range, and every range an index */
} MvWindowQuery;

/* For an eligible query, by the position of its incremental column. */
MV_PRIVATE MvWindowQuery mv_push_down_window(MvCtx *ctx, const MvRelation *query, int column);

/* The same for a simple query of mvmod's own, by its first column. It is remembered. */
MV_PRIVATE MvWindowQuery mv_push_down_first_column(MvCtx *ctx, const char *sql);

/* Whether mv_push_down_window() would give `indexed`, without compiling it. */
MV_PRIVATE bool mv_pushdown_is_indexed(MvCtx *ctx, const MvRelation *query, int column);

/* A window without a start gives every row. */
MV_PRIVATE sqlite3_stmt *mv_window_query_prepare(MvCtx *ctx, const MvWindowQuery *windowed,
                                                 const MvRunWindow *window);

#endif
