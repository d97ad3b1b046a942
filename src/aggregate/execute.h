/* Runs a query for a refresh. */
#ifndef MV_AGGREGATE_EXECUTE_H
#define MV_AGGREGATE_EXECUTE_H

#include "rows/spool.h"

/* The rows of `sql`, which must be vetted and have `width` columns. Statements belong to `ctx`.
 * A grouping may be worked out at once, by hashing, with the same rows in the end. */
MV_PRIVATE MvRows *mv_query_rows(MvCtx *ctx, const char *sql, int width, MvWorkspace *workspace);

#endif
