/* Checks whose cost follows the change. Each publish saves what they counted, and the next run
 * counts only in the rows that come and go (check/adjust.h).
 *
 * Counts belong to one view and one generation of it. They describe the view's table as it was then
 * published, and any other table as it was at the position that this view then saved in its log. So
 * a run that is not published leaves counts and positions alike as they were, and views that follow
 * one table at different positions each have their own. */
#ifndef MV_REFRESH_CHECK_COUNTS_H
#define MV_REFRESH_CHECK_COUNTS_H

#include "refresh/run.h"

/* After the mode's plan: the published rows that pass the filters of one of the view's row_count
 * checks, or MV_NO_COUNT if no saved count tells. */
MV_PRIVATE int64_t mv_saved_row_count(MvRun *run, const MvAudited *audited);

/* After the diff: gives a result to each pending check whose saved counts can be updated. */
MV_PRIVATE void mv_update_check_counts(MvRun *run);

/* As the snapshot ends: notes what can be learnt only while the tables are at their positions. */
MV_PRIVATE void mv_review_check_counts(MvRun *run);

/* Under the lock, once the run is certain to publish. */
MV_PRIVATE void mv_save_check_counts(MvRun *run);

#endif
