#include "schedule/recovery.h"

#include "base/json.h"
#include "base/sql.h"
#include "base/time.h"
#include "catalog/outbox.h"
#include "catalog/quoted_names.h"
#include "catalog/settings.h"
#include "catalog/transaction.h"
#include "catalog/view.h"
#include "catalog/watch.h"
#include "define/remove.h"
#include "schema/inputs.h"
#include "trust/vet.h"

static bool compiles_again(MvCtx *ctx, const MvView *view) {
  MvCtx trial = mv_child(ctx);
  mv_quoted_names_require(&trial, "_mv_views", view->id, mv_vet(&trial, view->settled_query));
  return mv_tried(ctx, &trial);
}

/* The view if `test` holds, with the lock taken; else NULL, and no lock unless the database changed
 * while it was being taken. */
static MvView *lock_view_if(MvCtx *ctx, const char *name, MvLock *lock,
                            bool (*test)(MvCtx *, const MvView *)) {
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  MvView *view = mv_view_find(ctx, name);
  bool applies = view && test(ctx, view);
  mv_release(ctx, snapshot);
  if (!applies) return NULL;
  mv_lock(ctx, lock);
  view = mv_view_find(ctx, name);
  return view && test(ctx, view) ? view : NULL;
}

static bool is_mended(MvCtx *ctx, const MvView *view) {
  return (view->standing.broken || mv_watch_sees_change(ctx, view)) && compiles_again(ctx, view);
}

bool mv_heal(MvCtx *ctx, const char *name) {
  MvLock lock = {0};
  MvView *view = lock_view_if(ctx, name, &lock, is_mended);
  if (view) {
    view->standing.broken = false;
    mv_view_save_standing(ctx, view);
    mv_watch_reset(ctx, view);
    mv_give_slot_back(ctx, view);
  }
  mv_unlock(ctx, &lock);
  return view && mv_ok(ctx);
}

static bool is_to_be_given_up(MvCtx *ctx, const MvView *view) {
  if (!view->standing.broken || !mv_settings(ctx).unmaterialize_missing) return false;
  MvObjects inputs = mv_all_inputs(ctx, view->settled_query);
  for (int i = 0; i < inputs.count; i++) {
    const MvObject *input = &inputs.items[i];
    if (input->kind == MV_OBJECT_NONE && mv_schema_exists(ctx, input->schema) &&
        !(mv_same_name(input->schema, "main") && mv_view_find(ctx, input->name)))
      return true;
  }
  return false;
}

bool mv_give_up(MvCtx *ctx, const char *name) {
  MvCtx trial = mv_child(ctx);
  MvLock lock = {0};
  const MvView *view = lock_view_if(&trial, name, &lock, is_to_be_given_up);
  bool applies = view != NULL;
  if (view) mv_unmaterialize(&trial, view->name);
  if (view)
    mv_notify(
        &trial, "broken", MV_AUDIENCE_ALL, view->name,
        mv_format(&trial, "View '%s' is now a plain view", view->name),
        "An input is gone, and missing_table is unmaterialize. Once the input is back, mv_materialize makes it a materialized view again.");
  mv_unlock(&trial, &lock);
  /* A table that cannot be dropped now, as under an open cursor, leaves the view broken. */
  if ((trial.rc & 0xff) == SQLITE_LOCKED) {
    mv_clear_error(&trial);
    applies = false;
  }
  return mv_tried(ctx, &trial) && applies;
}

const char *mv_resume(MvCtx *ctx, const char *name) {
  MvView *view = mv_view_require(ctx, name);
  if (!view) return "";
  bool healed = view->standing.broken && mv_heal(ctx, name);
  if (healed) view->standing.broken = false;
  bool was_suspended = view->standing.suspended;
  if (!view->cadence)
    mv_fail(
        ctx,
        "cannot resume '%s': it is paused; pick a cadence, as in UPDATE mv_views SET cadence = '1d' WHERE name = %Q",
        view->name, view->name);
  else if (view->standing.broken)
    mv_fail(
        ctx,
        "cannot resume '%s': it is broken, and resumes by itself once its query compiles; restore its missing input, or change the query",
        view->name);
  if (was_suspended) {
    view->standing = mv_standing_resumed(view->standing);
    mv_exec(
        ctx,
        "UPDATE main._mv_views SET slot_use = 'taken', slot_used_at = ?2, manual_at = NULL, watched_schema = NULL, watched_empty = NULL WHERE id = ?1",
        MV_BIND(mv_int(view->id), mv_int(mv_now(ctx))));
    mv_view_save_standing(ctx, view);
  }
  return mv_json_object(
      ctx, NULL,
      MV_FIELDS({"view_name", mv_text(view->name)}, {"state", mv_text("active")},
                {"resumed", mv_text(was_suspended || healed ? "true" : "false"), true}));
}
