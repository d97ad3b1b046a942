/* Reads the dependency graph from the catalog and the schema. Graphs are returned unlinked. */
#ifndef MV_CATALOG_DEPENDENCIES_H
#define MV_CATALOG_DEPENDENCIES_H

#include "catalog/view.h"
#include "policy/graph.h"
#include "policy/slot.h"

/* A view's latest run, if that was a manual one; see catalog/manual.h. */
typedef struct MvManualRun {
  int64_t id; /* or 0 */
  int64_t at;
  int64_t counting_id; /* of the run in the same slot that was judged to use it, or 0 */
} MvManualRun;

/* What is known of a view or source besides its node. */
typedef struct MvEntry {
  MvNodeList inputs;
  MvNodeList check_inputs; /* what its checks read; for a source, those that hold back readers */
  MvSlotUse use;           /* for a source, by its audits */
  int64_t used_at;

  /* Of a view. */
  int64_t id;
  MvNodeList checked; /* the other views that its checks read */
  int64_t run_count;
  int64_t running_id;
  int64_t ages_from; /* its last success, or else when it was defined */
  bool unannounced;
  int64_t slot_run_id; /* the newest run, of any view, when `use` was made */
  MvManualRun manual;
  bool follows_schedule; /* some view upstream is on the schedule */
  bool is_watched;       /* see catalog/watch.h */

  /* Of a source. */
  const char *sql; /* that made a plain view */
  bool listed;     /* a view reads it, or it has checks */
  bool has_enabled_checks;
  bool is_gone;
  bool was_gone; /* at its last audit */
  int64_t check_cadence;
} MvEntry;

/* NULL for an endpoint. */
static inline MvEntry *mv_entry(const MvViewGraph *graph, int node) {
  return graph->nodes[node].data;
}

/* Every view, source and endpoint; the catalog must exist. `proposed`, if given, is node 0, and
 * takes the place of the saved view of its name. */
MV_PRIVATE MvViewGraph mv_dependencies(MvCtx *ctx, const MvView *proposed);

/* Only the view, as node 0, and what its floor depends on. */
MV_PRIVATE MvViewGraph mv_dependencies_above(MvCtx *ctx, const MvView *view);

/* Brings the state of one view or source up to date. */
MV_PRIVATE void mv_dependencies_reread(MvCtx *ctx, const MvViewGraph *graph, int node);

/* Saves a source's cadence, check cadence and last audit. */
MV_PRIVATE void mv_dependencies_save_source(MvCtx *ctx, const MvViewGraph *graph, int source);

#endif
