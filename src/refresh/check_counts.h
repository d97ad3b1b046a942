/* Checks whose cost follows the change: their counts on the published table are kept, and a run
 * that replaces a slice counts only in the rows that come and go. */
#ifndef MV_REFRESH_CHECK_COUNTS_H
#define MV_REFRESH_CHECK_COUNTS_H

#include "refresh/run.h"

/* The table in main that a relationships check of the view could be carried against, or NULL. */
MV_PRIVATE const char *mv_carried_target(const MvRun *run, const MvAudited *audited);

/* After the diff: gives a result to each pending check that can be carried forward. */
MV_PRIVATE void mv_carry_checks(MvRun *run);

/* Under the lock, once the run is certain to publish. */
MV_PRIVATE void mv_save_check_counts(MvRun *run);

#endif
