/* Finds the nodes, inputs and columns that a graph's result depends on. Nothing else is computed,
 * stored or logged. */
#ifndef MV_LOWER_PRUNE_H
#define MV_LOWER_PRUNE_H

#include "lower/graph.h"

/* Takes the graph's root, outputs and order. Fills in its nodes, and what graph.h lists for each.
 */
MV_PRIVATE void mv_prune(MvCtx *ctx, MvGraph *graph);

#endif
