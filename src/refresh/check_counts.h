/* Checks whose cost follows the change: their counts on the published table are kept, and a run
 * that replaces a slice counts only in the rows that come and go. */
#ifndef MV_REFRESH_CHECK_COUNTS_H
#define MV_REFRESH_CHECK_COUNTS_H

#include "refresh/run.h"

/* The table in main that a relationships check of the view refers to, if its counts could be
 * updated from that table's changes; else NULL. */
MV_PRIVATE const char *mv_counted_target(const MvRun *run, const MvAudited *audited);

/* After the diff: gives a result to each pending check whose saved counts can be updated. */
MV_PRIVATE void mv_update_check_counts(MvRun *run);

/* Under the lock, once the run is certain to publish. */
MV_PRIVATE void mv_save_check_counts(MvRun *run);

#endif
