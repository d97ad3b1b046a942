/* Starting, advancing and ending a view's place in the logs. All of it needs the write lock. */
#ifndef MV_CAPTURE_SUBSCRIPTION_H
#define MV_CAPTURE_SUBSCRIPTION_H

#include "capture/log.h"

/* Makes sure that the log is in place with the view's columns, and sets `log_id`. The view's
 * position is unknown until it is saved. */
MV_PRIVATE void mv_start_following(MvCtx *ctx, MvFollowed *followed, int64_t view_id);

/* Saves `position`, and drops the entries that every view has read. */
MV_PRIVATE void mv_save_position(MvCtx *ctx, const MvFollowed *followed, int64_t view_id,
                                 const MvPosition *position);

/* Makes the view leave every log but those with these ids, and removes what nobody needs any more.
 */
MV_PRIVATE void mv_stop_following(MvCtx *ctx, int64_t view_id, const int64_t *except, int count);

/* Removes a table's log and triggers, and every view's place in it. Returns whether it had any. */
MV_PRIVATE bool mv_remove_log(MvCtx *ctx, const char *table);

/* For a run that is not published: removes those of the view's logs that no longer hold. If the log
 * table was dropped, or the source renamed, its triggers may be making every write fail. */
MV_PRIVATE void mv_remove_broken_logs(MvCtx *ctx, int64_t view_id);

/* Whether a view other than this one follows the table. */
MV_PRIVATE bool mv_is_followed_by_others(MvCtx *ctx, const MvFollowed *followed, int64_t view_id);

#endif
