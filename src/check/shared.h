/* Many views can read one source, and each is held back by its checks. Within one action such a
 * check runs once, and its recorded result serves the other readers, as long as nothing has been
 * written that it could see. */
#ifndef MV_CHECK_SHARED_H
#define MV_CHECK_SHARED_H

#include "check/audit.h"

/* In the snapshot: gives the pending check the result that it had earlier in this action, if that
 * still holds. Otherwise it marks the check as one whose result can be shared. */
MV_PRIVATE void mv_reuse_result(MvCtx *ctx, MvAudited *audited);

/* Keeps the result, if it was recorded. */
MV_PRIVATE void mv_share_result(MvCtx *ctx, const MvAudited *audited);

/* After this connection has written to the table, or with NULL to tables unknown. */
MV_PRIVATE void mv_forget_results(MvCtx *ctx, const char *table);

#endif
