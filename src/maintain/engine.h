/* Runs a graph; maintain/step.h says how. */
#ifndef MV_MAINTAIN_ENGINE_H
#define MV_MAINTAIN_ENGINE_H

#include "capture/log.h"
#include "maintain/step.h"

typedef enum MvPassKind {
  MV_PASS_BUILD, /* nothing that is stored is trusted */
  MV_PASS_STEP,
  MV_PASS_FRUGAL /* a step, which fails with MV_TOO_COSTLY sooner than build a large state again */
} MvPassKind;

typedef struct MvPassRequest {
  MvPassKind kind;
  const MvGraph *graph;
  const MvFollowed *tables; /* in the tree's order; for a step, with their changes read */
  int table_count;
  const char *state; /* NULL if there are no state tables yet */
  int64_t memory;
  bool whatever_it_costs;
} MvPassRequest;

/* Everything belongs to `ctx`. NULL on error. */
MV_PRIVATE MvStep *mv_run_graph(MvCtx *ctx, const MvPassRequest *request);

/* Whether one of the state tables would cost much to write again, beside what the query costs. */
MV_PRIVATE bool mv_state_is_large(MvCtx *ctx, const MvPassRequest *request);

/* Whether the step computed so much state again that the query would have cost less. */
MV_PRIVATE bool mv_step_was_a_build(const MvStep *step);

/* Whether it has a node that must be asked even if no table has changed. */
MV_PRIVATE bool mv_graph_is_volatile(const MvGraph *graph);

/* Whether all those nodes are expressions of the clock; and whether one of these has another value
 * than the stored one. */
MV_PRIVATE bool mv_only_the_clock_is_volatile(const MvGraph *graph);
MV_PRIVATE bool mv_clock_has_moved(MvCtx *ctx, const MvGraph *graph, const char *state);

/* Whether a run leaves anything beside the view's rows that the next relies on. */
MV_PRIVATE bool mv_graph_keeps_state(const MvGraph *graph);

#endif
