#include "watermark/guard.h"

#include "base/sql.h"
#include "capture/log.h"

static const char *const guarded_events[] = {"insert", "update", "delete"};

bool mv_is_worth_guarding(const MvRun *run, int64_t rows) {
  enum { FEWEST_GUARDED_ROWS = 5000 };
  return rows >= FEWEST_GUARDED_ROWS || run->publication->settings.always_incremental;
}

static int count_guard_triggers(const MvTarget *target) {
  int count = 0;
  for (int i = 0; i < target->trigger_count; i++)
    count += mv_has_prefix(target->triggers[i].name, "_mv_seal_");
  return count;
}

static void drop_guard_triggers(MvCtx *ctx, const MvView *view) {
  for (int i = 0; i < MV_COUNT(guarded_events); i++)
    mv_script(ctx, mv_format(ctx, "DROP TRIGGER IF EXISTS main._mv_seal_%lld_%s",
                             (sqlite3_int64)view->id, guarded_events[i]));
}

static void create_guard_triggers(MvCtx *ctx, const MvView *view) {
  sqlite3_int64 id = view->id;
  drop_guard_triggers(ctx, view);
  for (int i = 0; i < MV_COUNT(guarded_events); i++)
    mv_script(
        ctx,
        mv_format(
            ctx,
            "CREATE TRIGGER main._mv_seal_%lld_%s AFTER %s ON \"%w\" BEGIN DELETE FROM _mv_plans WHERE view_id = %lld; END",
            id, guarded_events[i], guarded_events[i], view->name, id));
}

static int64_t count_stored_rows(const MvRun *run) {
  return mv_table_rows(run->ctx, &(MvObject){.schema = "main", .name = run->view->name});
}

/* The schema version of the view's guard, or 0 if it is broken or was made for another table. */
static int64_t find_guard(const MvRun *run) {
  return mv_select_int(
      run->ctx, "SELECT schema_version FROM main._mv_plans WHERE view_id = ?1 AND signature = ?2",
      MV_BIND(mv_int(run->view->id), mv_text(mv_fingerprint(run->ctx, run->view->name, 0))));
}

MvEditGuard mv_guard_read(MvRun *run) {
  MvCtx *ctx = run->ctx;
  MvEditGuard guard = {0};
  if (count_guard_triggers(run->compiled.target) == MV_COUNT(guarded_events) &&
      !mv_may_edit_itself(run->ctx, run->compiled.target))
    guard.schema_version = find_guard(run);
  run->table_is_unedited = guard.schema_version != 0;
  /* The triggers can have gone and come back, leaving no trace but in the rows. */
  if (!run->rebuild_reason &&
      (!run->table_is_unedited ||
       guard.schema_version != mv_select_int(ctx, "PRAGMA main.schema_version", NULL))) {
    int64_t count = count_stored_rows(run);
    run->table_is_unedited &= count == run->view->row_count;
    run->view->row_count = count;
    guard.schema_version = 0;
  }
  if (!run->table_is_unedited)
    guard.data_version = mv_select_int(ctx, "PRAGMA main.data_version", NULL);
  return guard;
}

void mv_guard_confirm(MvRun *run, const MvEditGuard *guard) {
  enum { WRITES_NOT_WORTH_TRIGGERS = 10000 };
  MvCtx *ctx = run->ctx;
  run->table_is_unedited =
      run->table_is_unedited
          ? mv_select_int(ctx, "SELECT 1 FROM main._mv_plans WHERE view_id = ?1",
                          MV_BIND(mv_int(run->view->id)))
          : !mv_may_edit_itself(run->ctx, run->compiled.target) &&
                guard->data_version == mv_select_int(ctx, "PRAGMA main.data_version", NULL);
  if (mv_changes_writes(&run->changes) > WRITES_NOT_WORTH_TRIGGERS)
    drop_guard_triggers(ctx, run->view);
}

void mv_guard_renew(MvRun *run, const MvEditGuard *guard) {
  MvCtx *ctx = run->ctx;
  MvView *view = run->view;
  if (!run->table_is_unedited) view->row_count = run->record.rows.total = count_stored_rows(run);
  if (!mv_is_worth_guarding(run, view->row_count)) {
    if (count_guard_triggers(run->compiled.target) > 0) mv_guard_remove(ctx, view);
    return;
  }
  if (run->table_is_unedited && guard->schema_version && !run->slice.whole &&
      mv_changes_writes(&run->changes) == 0)
    return;
  if (count_guard_triggers(mv_target(ctx, view->name)) != MV_COUNT(guarded_events))
    create_guard_triggers(ctx, view);
  mv_exec(ctx,
          "REPLACE INTO main._mv_plans(view_id, signature, schema_version) VALUES (?1, ?2, ?3)",
          MV_BIND(mv_int(view->id), mv_text(mv_fingerprint(ctx, view->name, 0)),
                  mv_int(mv_select_int(ctx, "PRAGMA main.schema_version", NULL))));
}

void mv_guard_remove(MvCtx *ctx, const MvView *view) {
  drop_guard_triggers(ctx, view);
  mv_exec(ctx, "DELETE FROM main._mv_plans WHERE view_id = ?1", MV_BIND(mv_int(view->id)));
}
