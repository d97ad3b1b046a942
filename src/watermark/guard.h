/* The guard against hand edits: whether the table of an incremental view is as its last run left
 * it, so that its row count and the counts of its checks still hold.
 *
 * Each publish of a large table writes a row of _mv_plans, and three triggers on the table, named
 * _mv_seal_<view id>_<event>, remove that row at any write. So the table is unedited if the row and
 * the triggers are all there. A log as in tracked mode would also tell which rows were written, at
 * several times the cost to the run's own writes. */
#ifndef MV_WATERMARK_GUARD_H
#define MV_WATERMARK_GUARD_H

#include "refresh/run.h"

typedef struct MvEditGuard {
  int64_t schema_version; /* under which it was made */
  int64_t data_version;   /* at the snapshot, if there is no guard */
} MvEditGuard;

/* Whether a table of this size gets a guard. A smaller one is read whole, at next to no cost. */
MV_PRIVATE bool mv_is_worth_guarding(const MvRun *run, int64_t rows);

/* In the snapshot. Sets run->table_is_unedited, and without a guard counts the rows again. */
MV_PRIVATE MvEditGuard mv_guard_read(MvRun *run);

/* Under the lock, before the changes are applied and after. From the first on,
 * run->table_is_unedited tells whether the table was still as the snapshot had it. */
MV_PRIVATE void mv_guard_confirm(MvRun *run, const MvEditGuard *guard);
MV_PRIVATE void mv_guard_renew(MvRun *run, const MvEditGuard *guard);

MV_PRIVATE void mv_guard_remove(MvCtx *ctx, const MvView *view);

#endif
