/* One pass over a graph, from the changes to its tables to the change in its result.
 *
 * Nothing is written. So tables are read as they are and state tables as they were, and the other
 * version of either is that with its delta taken out or put in; see maintain/reader.h.
 *
 * A node whose inputs' deltas are known takes a step, and gives up if that outruns its budget. Its
 * delta is then unknown, unless it has state: such a node is built again from all of its input, and
 * compared with its state table, so that the nodes above it may still take a step. */
#ifndef MV_MAINTAIN_STEP_H
#define MV_MAINTAIN_STEP_H

#include "capture/log.h"
#include "lower/route.h"
#include "maintain/delta.h"
#include "rows/spool.h"

typedef enum MvVersion { MV_AS_IT_WAS, MV_AS_IT_IS } MvVersion;

/* What is to be written to a state table. A spool may be NULL for no rows. */
typedef struct MvStateChange {
  bool replaces_all;
  const MvSpool *removed; /* only ids, which are rowids */
  const MvSpool *updated; /* with rowids as ids */
  const MvSpool *added;
} MvStateChange;

typedef struct MvNodeResult {
  MvDelta *delta;         /* NULL if it is not known */
  const MvSpool *content; /* all the rows of its state table, if it was built */
  MvStateChange change;
  const char *why_whole; /* if it was built again, or gave up */
  int64_t size;          /* about how many rows it has; 0 until that is asked */
} MvNodeResult;

typedef struct MvScan MvScan;

typedef struct MvStep {
  MvCtx *ctx; /* of the node at hand, closed after it */
  const MvGraph *graph;
  const MvFollowed *tables; /* in the tree's order */
  int64_t source_rows;
  MvNodeResult *results; /* by MvNode.number */
  const char *state;     /* what the names of the state tables start with; NULL if there are none */
  MvWorkspace *workspace;
  MvArena *deltas;
  MvArena scratch; /* of the node at hand */
  bool whatever_it_costs;
  bool is_full; /* the change to the view was not found, so all its rows were computed */

  /* The node's budget; see mv_spend(). */
  const MvNode *node;
  int64_t spent;
  int64_t budget;

  MvScan *scans; /* of the node at hand; see maintain/batched_scan.h */
} MvStep;

/* What work costs, in rows that a full run reads. */
enum { MV_COST_IN_SEQUENCE = 1, MV_COST_AT_RANDOM = 4 };

static inline MvNodeResult *mv_result_of(const MvStep *step, const MvNode *node) {
  return &step->results[node->number];
}

static inline bool mv_node_has_changed(const MvStep *step, const MvNode *node) {
  const MvDelta *delta = mv_result_of(step, node)->delta;
  return !delta || delta->changed > 0;
}

/* The step for a piece of work that has a context, and so a scratch arena, of its own. */
static inline MvStep mv_step_within(const MvStep *step, MvCtx *ctx) {
  MvStep within = *step;
  within.ctx = ctx;
  within.scratch = (MvArena){.ctx = ctx, .allowance = step->workspace->limit};
  within.scans = NULL;
  return within;
}

/* Gives the node at hand a budget; with NULL, lifts it. */
MV_PRIVATE void mv_set_budget(MvStep *step, const MvNode *node);
MV_PRIVATE void mv_review_budget(MvStep *step);

/* Fails with MV_TOO_COSTLY once the node has used a fair share of what building it would cost. */
static inline void mv_spend(MvStep *step, int64_t cost) {
  step->spent += cost;
  if (step->spent > step->budget) mv_review_budget(step);
}

MV_PRIVATE void mv_fail_too_costly(MvStep *step);

/* The state and the changes do not fit together, as after a write that no trigger saw. */
MV_PRIVATE void mv_fail_inconsistent(MvStep *step);

/* At least as many rows as its table or state table has; for another node, as those below it have.
 */
MV_PRIVATE int64_t mv_node_size(MvStep *step, const MvNode *node);

/* `main."_mv_state_3_1_2"` */
MV_PRIVATE const char *mv_state_table_sql(MvCtx *ctx, const char *state, const MvNode *node);

#endif
