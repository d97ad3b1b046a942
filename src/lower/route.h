/* The join graph: from a changed row of each input, in which order and by which accesses the other
 * inputs are reached. The order is fixed here, since SQLite has no statistics on changes. */
#ifndef MV_LOWER_ROUTE_H
#define MV_LOWER_ROUTE_H

#include "lower/access.h"

struct MvHop {
  int input;
  const MvAccess *access; /* NULL for a Function */
  MvScalars arguments;    /* the values to look up, over the inputs that were reached before */
};

struct MvRoute {
  MvHop *hops;
  int count;
};

/* For a pruned graph. Also gives the state tables their indexes, and notes those that tables lack.
 */
MV_PRIVATE void mv_choose_accesses(MvCtx *ctx, MvGraph *graph);

/* Columns of the node in which no two rows are likely to agree; false if there are none. */
MV_PRIVATE bool mv_likely_key(MvCtx *ctx, const MvNode *node, MvColumnList *key);

#endif
