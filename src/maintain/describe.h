/* A graph in words, for users; and as a digest, for telling whether stored state is its own. */
#ifndef MV_MAINTAIN_DESCRIBE_H
#define MV_MAINTAIN_DESCRIBE_H

#include "maintain/step.h"

/* A JSON array with an object for each node. A step's number is one more than its node's. */
MV_PRIVATE const char *mv_steps_json(MvCtx *ctx, const MvGraph *graph);

/* What the steps do, in one line. */
MV_PRIVATE const char *mv_graph_summary(MvCtx *ctx, const MvGraph *graph);

/* The tables on any change to which a part is computed from all their rows. */
MV_PRIVATE MvTableSet mv_tables_read_whole(const MvGraph *graph);

/* "step 3 (a window) was computed whole: ...", for each such step of the pass; "" if there is none.
 */
MV_PRIVATE const char *mv_whole_parts(MvCtx *ctx, const MvStep *step);

/* Differs between any two graphs whose state tables could hold different rows. */
MV_PRIVATE const char *mv_graph_identity(MvCtx *ctx, const MvGraph *graph);

#endif
