/* From a query to its graph. */
#ifndef MV_LOWER_LOWER_H
#define MV_LOWER_LOWER_H

#include "lower/graph.h"

/* Pruned, and with its accesses chosen. Fails with MV_UNSUPPORTED if the
 * query can only be computed whole. */
MV_PRIVATE const MvGraph *mv_lower(MvCtx *ctx, const MvTree *tree);

#endif
