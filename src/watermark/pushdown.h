/* Rewrites a query to read only the source rows that a window needs. Its rows in the window are
 * exactly the query's. The others may be missing, partial or made up, and must be dropped. */
#ifndef MV_WATERMARK_PUSHDOWN_H
#define MV_WATERMARK_PUSHDOWN_H

#include "watermark/range.h"

typedef struct MvNarrowed {
  const char *sql;
  const char *whole_sql; /* as it was */
  MvSourceRange *ranges; /* none if the whole query has to run */
  int range_count;
  bool indexed; /* every branch has a range, and every range an index */
} MvNarrowed;

/* For an eligible query, by the position of its incremental column. */
MV_PRIVATE MvNarrowed mv_narrow(MvCtx *ctx, const MvRelation *query, int column);

/* The same for a simple query of mvmod's own, by its first column. It is remembered. */
MV_PRIVATE MvNarrowed mv_narrow_first_column(MvCtx *ctx, const char *sql);

/* Whether mv_narrow() would give `indexed`, without compiling it. */
MV_PRIVATE bool mv_narrows_by_index(MvCtx *ctx, const MvRelation *query, int column);

/* A window without a start gives every row. */
MV_PRIVATE sqlite3_stmt *mv_narrowed_prepare(MvCtx *ctx, const MvNarrowed *narrowed,
                                             const MvRunWindow *window);

#endif
