/* A changeset from another copy of the database can overwrite a view's positions in the catalog,
 * while it leaves the logs and the published table alone. So each run also writes the positions
 * into the header of the published table's log, and they count only if the two agree. */
#ifndef MV_CAPTURE_RECEIPT_H
#define MV_CAPTURE_RECEIPT_H

#include "base/context.h"

/* Needs the write lock. */
MV_PRIVATE void mv_write_receipt(MvCtx *ctx, int64_t own_log_id, int64_t view_id);

MV_PRIVATE bool mv_receipt_matches(MvCtx *ctx, int64_t own_log_id, int64_t view_id);

#endif
