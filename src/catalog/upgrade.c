#include "catalog/upgrade.h"

#include "base/sql.h"
#include "catalog/format.h"
#include "catalog/meaning.h"
#include "catalog/plain_inputs.h"
#include "catalog/quoted_names.h"
#include "sql/schema.h"

/* Inside a statement that writes to one of mvmod's tables there can be no savepoint, so a fault can
 * leave part of this done. Each step is therefore safe to take again, and the format comes last. */
void mv_catalog_upgrade(MvCtx *ctx) {
  if (!mv_catalog_is_old(ctx)) return;
  mv_catalog_add_columns(ctx);
  mv_script(ctx, MV_SQL_WATERMARK_TABLES);
  mv_script(ctx, MV_SQL_COUNTS_TABLE);
  mv_adopt_meanings(ctx);
  mv_quoted_names_adopt(ctx);
  mv_plain_inputs_adopt(ctx);
  mv_exec(ctx, "UPDATE main._mv_meta SET format = ?1", MV_BIND(mv_int(MV_CATALOG_FORMAT)));
}
