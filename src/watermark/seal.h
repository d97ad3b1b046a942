/* Whether the table of an incremental view is as its last run left it, so that its row count and
 * the counts of its checks can be carried forward. Each publish seals a large table with a row of
 * _mv_plans, and triggers on the table remove that row at any write. A log as in tracked mode would
 * also tell which rows were written, at several times the cost to the run's own writes. */
#ifndef MV_WATERMARK_SEAL_H
#define MV_WATERMARK_SEAL_H

#include "refresh/run.h"

typedef struct MvSeal {
  int64_t schema_version; /* under which it was made */
  int64_t data_version;   /* at the snapshot, if there is no seal */
} MvSeal;

/* Whether a table of this size gets a seal. A smaller one is read whole, at next to no cost. */
MV_PRIVATE bool mv_is_worth_sealing(const MvRun *run, int64_t rows);

/* In the snapshot. Sets run->table_is_unedited, and without a seal counts the rows again. */
MV_PRIVATE MvSeal mv_seal_read(MvRun *run);

/* Under the lock, before the changes are applied and after. From the first on,
 * run->table_is_unedited tells whether the table was still as the snapshot had it. */
MV_PRIVATE void mv_seal_confirm(MvRun *run, const MvSeal *seal);
MV_PRIVATE void mv_seal_renew(MvRun *run, const MvSeal *seal);

MV_PRIVATE void mv_seal_remove(MvCtx *ctx, const MvView *view);

#endif
