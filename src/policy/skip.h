/* Which views are skipped, and because of whom. A view is skipped when any view upstream by data
 * edges, at any distance, is suspended or broken, or is failed or blocked and not paused.
 *
 *   MvSkips skips = mv_skips(ctx, graph);
 *   for each view of interest, in the graph's order:
 *     int cause = mv_skip_cause(&skips, view);
 *     skip it or run it, and then bring graph->nodes[view].fault up to date
 *
 * The whole loop takes linear time. */
#ifndef MV_POLICY_SKIP_H
#define MV_POLICY_SKIP_H

#include "policy/graph.h"

typedef struct MvSkips {
  const MvViewGraph *graph;
  int *causes;
  int settled; /* how far along the order `causes` is filled */
} MvSkips;

/* Usable if the context has no error. */
MV_PRIVATE MvSkips mv_skips(MvCtx *ctx, const MvViewGraph *graph);

/* The view upstream that is the root cause of skipping `view`, or MV_NO_NODE. Answers for `view`
 * and all before it in the order are then settled, and may be asked for again. */
MV_PRIVATE int mv_skip_cause(MvSkips *skips, int view);

/* The error of a run skipped for `cause`. */
MV_PRIVATE const char *mv_skip_text(MvCtx *ctx, const MvViewGraph *graph, int cause);

#endif
