/* Whether a manual run uses up its view's slot.
 *
 * It does only if no view upstream was still due when it ran. Otherwise it read rows that were
 * about to be replaced, and the view would keep them for a whole slot. To know what is due takes
 * the whole graph, which a small refresh must not pay for. So the run only notes its time, and is
 * judged when the schedule is next worked out. Run ids give the order of events, since times can be
 * equal. */
#ifndef MV_CATALOG_MANUAL_H
#define MV_CATALOG_MANUAL_H

#include "catalog/dependencies.h"

/* Sets each view's `follows_schedule` and `manual.counting_id`. `cadences` has how often each node
 * runs, or 0 if it does not. */
MV_PRIVATE void mv_judge_manual_runs(MvCtx *ctx, const MvViewGraph *graph, const int64_t *cadences,
                                     int64_t phase);

static inline bool mv_manual_run_counts(const MvEntry *view) {
  return view->manual.id && (!view->follows_schedule || view->manual.counting_id);
}

/* Records those that count as having taken their slots. A tick does this before it runs a view,
 * since that run overwrites what they were judged by. Needs the write lock. */
MV_PRIVATE void mv_confirm_manual_runs(MvCtx *ctx, const MvViewGraph *graph);

#endif
