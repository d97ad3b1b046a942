#include "capture/receipt.h"

#include "base/sql.h"
#include "sql/tracking.h"

void mv_write_receipt(MvCtx *ctx, int64_t own_log_id, int64_t view_id) {
  mv_exec(ctx,
          mv_format(ctx, "UPDATE main._mv_log_%lld SET detail = (%s) WHERE rowid = 0",
                    (sqlite3_int64)own_log_id, MV_SQL_RECEIPT),
          MV_BIND(mv_int(view_id)));
}

bool mv_receipt_matches(MvCtx *ctx, int64_t own_log_id, int64_t view_id) {
  return mv_select_int(ctx,
                       mv_format(ctx, "SELECT detail = (%s) FROM main._mv_log_%lld WHERE rowid = 0",
                                 MV_SQL_RECEIPT, (sqlite3_int64)own_log_id),
                       MV_BIND(mv_int(view_id)));
}
