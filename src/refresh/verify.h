/* Compares a published table with its query. */
#ifndef MV_REFRESH_VERIFY_H
#define MV_REFRESH_VERIFY_H

#include "base/context.h"

/* The rows that only the table has, plus those that only the query has. Differences that
 * another order of rows could give do not count: the last digits of a sum, and ties at a LIMIT. */
MV_PRIVATE int64_t mv_verify(MvCtx *ctx, const char *name);

#endif
