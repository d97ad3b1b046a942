/* The columns of a query's result, worked out without running it or changing the schema. */
#ifndef MV_SCHEMA_COLUMNS_H
#define MV_SCHEMA_COLUMNS_H

#include "base/text.h"
#include "rows/shape.h"

/* The names as the plain query gives them. Repeats become `name:1`, `name:2`, as in a view. */
MV_PRIVATE MvNames mv_query_names(MvCtx *ctx, const char *sql);

/* With affinity, collation, and the source column's declared type where that fits. Parts of a
 * compound query can return values that the affinity would change; see mv_affinity_keeps(). */
MV_PRIVATE MvShape mv_query_shape(MvCtx *ctx, const char *sql);

/* Plain SQL for the same rows, whose columns compare as they would in a table. SQLite converts a
 * computed column to compare it with a typed one, but not a stored column without a type. */
MV_PRIVATE const char *mv_query_as_stored(MvCtx *ctx, const char *sql);

#endif
