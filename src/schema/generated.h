/* The formulas of a table's generated columns, which no pragma gives. */
#ifndef MV_SCHEMA_GENERATED_H
#define MV_SCHEMA_GENERATED_H

#include "schema/object.h"

/* Each formula in its parentheses, one after another; "" if there are none. */
MV_PRIVATE const char *mv_generating_sql(MvCtx *ctx, const MvObject *table);

/* Whether the column is computed each time that it is read. */
MV_PRIVATE bool mv_is_virtual_column(MvCtx *ctx, const MvObject *table, const char *column);

/* The columns whose names occur in the text. */
MV_PRIVATE MvNames mv_columns_named(MvCtx *ctx, const MvShape *shape, const char *sql);

#endif
