#include "refresh/verify.h"

#include "base/sql.h"
#include "base/time.h"
#include "refresh/run.h"
#include "refresh/steady_shape.h"
#include "trust/pin.h"
#include "trust/vet.h"

static bool same_columns(const MvShape *a, const MvShape *b) {
  for (int i = 0; i < a->count && i < b->count; i++)
    if (!mv_same_name(a->columns[i].name, b->columns[i].name)) return false;
  return a->count == b->count;
}

static int64_t count_differences(MvCtx *ctx, MvView *view, MvDeadline *deadline) {
  const char *query = mv_vet(ctx, view->settled_query);
  mv_view_read_inputs(ctx, view);
  MvShape shape = mv_steady_shape(ctx, view, query);
  const MvTarget *target = mv_target(ctx, view->name);
  bool has_table = view->published.query && target->object.kind == MV_OBJECT_TABLE;
  const char *table = mv_object_sql(ctx, &target->object);
  MvRows *wanted =
      mv_statement_rows(ctx, mv_prepare(ctx, mv_pinned(ctx, query), NULL), shape.count);
  wanted = mv_deadline_rows(ctx, deadline, wanted);
  if (!has_table || !same_columns(&shape, &target->shape)) {
    int64_t count = 0;
    if (has_table)
      count = mv_select_int(ctx, mv_format(ctx, "SELECT count(*) FROM %s", table), NULL);
    while (mv_next(wanted)) count++;
    return count;
  }
  MvRows *stored = mv_target_rows(ctx, target, &shape);
  MvChanges changes = mv_diff(mv_workspace_new(ctx, mv_settings(ctx).memory), shape.count, wanted,
                              stored, false, MV_RELOADS_NEVER);
  return mv_ok(ctx) ? mv_changes_writes(&changes) : 0;
}

int64_t mv_verify(MvCtx *ctx, const char *name) {
  mv_snapshot(ctx);
  MvView *view = mv_view_require(ctx, name);
  if (!view) return 0;
  mv_fix_instant(ctx);
  MvDeadline deadline = mv_deadline(ctx, view->timeout, view->timeout_is_set);
  mv_deadline_arm(&deadline);
  int64_t differences = count_differences(ctx, view, &deadline);
  mv_deadline_disarm(ctx, &deadline);
  mv_reword(ctx, "cannot verify '%s': %s", view->name, mv_error(ctx));
  return differences;
}
