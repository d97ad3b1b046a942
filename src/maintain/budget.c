#include "maintain/budget.h"

#include "base/sql.h"
#include "rows/feed.h"

const char *mv_bound(MvBinder *binder, const MvSpool *spool, const MvShape *shape, unsigned skip) {
  MV_APPEND(binder->ctx, binder->bindings, binder->binding_count,
            (MvBinding){spool, shape->count, skip});
  return mv_format(binder->ctx, "%s(?%d)", mv_feed(binder->ctx, shape), binder->binding_count);
}

MvRows *mv_bound_rows(MvBinder *binder, const char *sql, int width, sqlite3_stmt **stmt) {
  MvCtx *ctx = binder->ctx;
  *stmt = mv_prepare(ctx, sql, NULL);
  for (int i = 0; i < sqlite3_bind_parameter_count(*stmt) && i < binder->binding_count; i++) {
    const MvBinding *binding = &binder->bindings[i];
    if (sqlite3_bind_parameter_name(*stmt, i + 1))
      mv_feed_bind(ctx, *stmt, i + 1,
                   mv_spool_rows(ctx, binding->spool, binding->width, binding->skip));
  }
  return mv_statement_rows(ctx, *stmt, width);
}

void mv_fill(MvBinder *binder, MvSpool *spool, const char *sql, int width) {
  sqlite3_stmt *stmt = NULL;
  MvRows *rows = mv_bound_rows(binder, sql, width, &stmt);
  for (int64_t count = 0; spool && mv_next(rows); count++) {
    if (count == binder->most_rows) mv_fail_too_costly(binder->ctx);
    mv_spool_add_row(spool, rows->row, width, rows->id);
  }
  mv_release(binder->ctx, stmt);
}

MvSpool *mv_filled(MvBinder *binder, const char *sql, int width) {
  MvSpool *spool = mv_spool_new(binder->workspace, true);
  mv_fill(binder, spool, sql, width);
  return mv_ok(binder->ctx) ? spool : NULL;
}

void mv_fail_too_costly(MvCtx *ctx) {
  mv_fail(ctx, "the changes affect so much that a full run is cheaper");
}
