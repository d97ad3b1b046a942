#include "aggregate/collator.h"

#include "base/sql.h"

bool mv_is_utf8(MvCtx *ctx) {
  return mv_select_int(ctx, "SELECT CAST('a' AS BLOB) = x'61'", NULL);
}

int mv_collate(MvCollator *collator, const MvValue *a, const MvValue *b) {
  MvCtx *ctx = collator->ctx;
  if (collator->collation != MV_COLLATE_CUSTOM || a->type != SQLITE_TEXT || b->type != SQLITE_TEXT)
    return mv_values_order(a, b, collator->collation);
  if (!collator->stmt)
    collator->stmt =
        mv_prepare(ctx,
                   mv_format(ctx, "SELECT (?1 > ?2 COLLATE \"%w\") - (?1 < ?2 COLLATE \"%w\")",
                             collator->name, collator->name),
                   NULL);
  mv_rebind(ctx, collator->stmt, MV_BIND(*a, *b));
  int order = mv_step(ctx, collator->stmt) ? sqlite3_column_int(collator->stmt, 0) : 0;
  sqlite3_reset(collator->stmt);
  return order;
}
