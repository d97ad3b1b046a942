/* What a BEFORE trigger can know of a new row's values in a table's unique indexes. It needs them
 * to find the rows that REPLACE is about to displace. */
#ifndef MV_CAPTURE_UNIQUE_H
#define MV_CAPTURE_UNIQUE_H

#include "capture/tracked_table.h"

/* Adds to the columns those that the generated ones among them may be computed from. */
MV_PRIVATE void mv_add_generating_columns(MvCtx *ctx, const MvTrackedTable *table,
                                          MvNames *columns);

/* The columns on which a row's entry in the index depends. */
MV_PRIVATE MvNames mv_index_inputs(MvCtx *ctx, const MvTrackedTable *table, const MvIndex *index);

/* Why a trigger cannot work out those values, or NULL. */
MV_PRIVATE const char *mv_unique_obstacle(MvCtx *ctx, const MvTrackedTable *table);

#endif
