/* What each kind of node does; maintain/engine.c calls these.
 *
 * A step is called when an input has changed, and all the inputs' deltas are known. It adds to the
 * node's delta, and a node with state gives its changes through maintain/state_table.h. A build
 * returns every row of the node's state table, or NULL on error. */
#ifndef MV_MAINTAIN_NODES_H
#define MV_MAINTAIN_NODES_H

#include "maintain/step.h"

/* join.c */
MV_PRIVATE void mv_step_join(MvStep *step, const MvNode *node); /* and a Union */
MV_PRIVATE void mv_step_outer(MvStep *step, const MvNode *node);
MV_PRIVATE void mv_step_subquery(MvStep *step, const MvNode *node);
/* The rows of input 0 on which the changes to the node's probes bear. NULL on error. */
MV_PRIVATE MvDelta *mv_affected_by_probes(MvStep *step, const MvNode *node, MvVersion version);

/* threshold.c. The first adds the rows of input 0, as they were, that the probe's thresholds have
 * passed. It returns false if there are none to go by. */
MV_PRIVATE bool mv_add_crossed_rows(MvStep *step, const MvNode *node, const MvInput *probe,
                                    MvDelta *affected);
MV_PRIVATE void mv_step_band(MvStep *step, const MvNode *node);
MV_PRIVATE const MvSpool *mv_build_band(MvStep *step, const MvNode *node);

MV_PRIVATE void mv_step_aggregate(MvStep *step, const MvNode *node);
MV_PRIVATE const MvSpool *mv_build_aggregate(MvStep *step, const MvNode *node);

MV_PRIVATE void mv_step_partition(MvStep *step, const MvNode *node);
MV_PRIVATE const MvSpool *mv_build_partition(MvStep *step, const MvNode *node);
MV_PRIVATE const MvSpool *mv_build_whole(MvStep *step, const MvNode *node);

MV_PRIVATE void mv_step_window(MvStep *step, const MvNode *node);
MV_PRIVATE const MvSpool *mv_build_window(MvStep *step, const MvNode *node);

MV_PRIVATE void mv_step_top(MvStep *step, const MvNode *node);
MV_PRIVATE const MvSpool *mv_build_top(MvStep *step, const MvNode *node);

#endif
