/* Telling everyone once that a view or a check is in trouble, and once that it is over. The rules
 * are in policy/notice.h. Each view and check has `announced`, for what was told in its present
 * streak. All of this needs the write lock. */
#ifndef MV_CATALOG_STREAK_H
#define MV_CATALOG_STREAK_H

#include "catalog/history.h"
#include "catalog/view.h"

/* Writes what a run that failed or was blocked calls for; the view's standing is that after the
 * run. What waits for the end of a tick is noted on the view, where a crash cannot lose it. */
MV_PRIVATE void mv_announce_setback(MvCtx *ctx, const MvView *view, const MvRunRecord *run,
                                    bool manual);

/* Writes those that waited. */
MV_PRIVATE void mv_announce_waiting(MvCtx *ctx);

/* For an error-severity check. */
MV_PRIVATE void mv_announce_failed_check(MvCtx *ctx, const MvCheckRecord *result);

/* For a table or plain view that has checks and is not there. */
MV_PRIVATE void mv_announce_gone(MvCtx *ctx, const char *subject);
MV_PRIVATE const char *mv_subject_gone_text(MvCtx *ctx, const char *subject);

/* Ends the streaks of a view or source and of its checks, as far as the saved results allow. They
 * share one `recovered`. */
MV_PRIVATE void mv_announce_recovery(MvCtx *ctx, const char *subject);

/* Lists the views that are failing, and uses up the day's digest. */
MV_PRIVATE void mv_notify_digest(MvCtx *ctx);

#endif
