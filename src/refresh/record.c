#include "refresh/record.h"

#include "base/json.h"
#include "base/time.h"
#include "catalog/catalog.h"
#include "catalog/streak.h"
#include "catalog/watch.h"
#include "refresh/mode.h"

static void describe_block(MvRun *run) {
  MvCtx *ctx = run->ctx;
  MvNames names = {0};
  for (int i = 0; i < run->audit.count; i++)
    if (mv_audited_blocks(run->audit.items[i], run->publication->settings.gate))
      mv_names_add(ctx, &names, run->audit.items[i]->result.name);
  MvStrings complaints = mv_audit_complaints(&run->audit, run->publication->settings.gate);
  run->record.blocking_checks = mv_json_names(ctx, &names);
  run->record.error =
      mv_format(ctx, "blocked by %s", mv_strings_join(ctx, &complaints, "%s", " and "));
}

/* Completes run->record, without saving it. */
static void complete_record(MvRun *run) {
  static const char *const kinds[] = {"full", "incremental", "unchanged"};
  int64_t now = mv_wall_clock();
  run->record.kind = kinds[run->slice.kind];
  run->record.reason = run->slice.reason;
  run->record.warnings = run->warnings;
  run->record.duration = now - run->publication->began_at;
  run->record.lock_time = run->publication->lock.held_for +
                          (run->publication->lock.held ? now - run->publication->lock.taken_at : 0);
  if (run->record.outcome == MV_OUTCOME_BLOCKED) describe_block(run);
}

static void update_standing(const MvRun *run, MvView *view) {
  MvOutcome outcome = run->record.outcome;
  bool manual = !run->request->scheduled;
  bool was_set_back = view->standing.failures || view->standing.broken || view->standing.blocked;
  if (manual) view->standing = mv_standing_resumed(view->standing);
  view->standing = mv_standing_after(view->standing, outcome);
  if (outcome == MV_OUTCOME_FAILED) view->refused_watermark = run->view->refused_watermark;
  mv_view_save_standing(run->ctx, view);
  if (outcome == MV_OUTCOME_COMPLETED) {
    /* A tick does this before the run. */
    if (manual && was_set_back) mv_watch_reset(run->ctx, view);
    mv_announce_recovery(run->ctx, view->name);
  } else if (outcome != MV_OUTCOME_INTERRUPTED) {
    mv_watch_start(run->ctx, view);
    mv_announce_setback(run->ctx, view, &run->record, manual);
  }
}

/* The view to record the run against, read again since the lock may have been let go. A new view
 * that was blocked is not there. */
static MvView *recorded_view(const MvRun *run) {
  MvView *view = mv_view_find(run->ctx, run->view->name);
  MvClaim *claim = run->request->claim;
  if (!view || view->id != run->view->id) return NULL;
  bool is_published = run->record.outcome == MV_OUTCOME_COMPLETED;
  if (claim && !is_published && mv_claim_is_lost(claim, view)) return NULL;
  bool is_own_claim = claim && claim->run_id;
  if (view->running_id && !is_own_claim)
    mv_claim_reap(run->ctx, view->id, view->running_id, run->publication->settings.history);
  return view;
}

void mv_record(MvRun *run) {
  MvCtx *ctx = run->ctx;
  MvRunRecord *record = &run->record;
  MvView *view = recorded_view(run);
  record->id = view && run->request->claim ? run->request->claim->run_id : 0;
  if (view && !record->id) record->id = mv_next_ids(ctx, "run", 1);
  if (!mv_audit_has_pending(&run->audit))
    mv_audit_save(&run->audit, record->id, run->publication->settings.history);
  complete_record(run);
  if (!view) return;
  mv_run_save(ctx, record, view->id, run->publication->settings.history);
  update_standing(run, view);
}

static void note_failure(MvRun *run) {
  MvRunRecord *record = &run->record;
  if (record->outcome == MV_OUTCOME_COMPLETED) record->outcome = mv_error_outcome(run->ctx);
  record->id = 0;
  record->error = mv_copy(run->ctx, mv_error(run->ctx));
  record->rows = (MvRowCounts){.total = MV_NO_COUNT};
  run->audit.count = 0;
  run->warnings.count = 0;
}

static void note_block(MvRun *run) {
  const char *would_be = run->slice.would_be ? run->slice.would_be : run->view->settled_query;
  run->record.outcome = MV_OUTCOME_BLOCKED;
  mv_audit_redirect(
      &run->audit, &(MvStandIn){run->view->name,
                                mv_shape_list(run->ctx, &run->compiled.shape, "\"%w\""), would_be});
  if (run->request->dry_run) return;
  run->record.rows = (MvRowCounts){.total = run->record.rows.total};
  run->warnings.count = 0;
}

int mv_record_unpublished(MvRun *run) {
  MvCtx *ctx = run->ctx;
  if (mv_ok(ctx) && mv_run_is_blocked(run)) note_block(run);
  int rc = ctx->rc;
  if (rc != SQLITE_OK) note_failure(run);
  mv_clear_error(ctx);
  complete_record(run);
  if (run->request->dry_run || (run->request->unsaved && run->audit.count == 0)) return rc;
  const MvModeHooks *mode = run->publication->hooks_of(run->view->mode);
  MvRunRecord unsaved = run->record;
  mv_lock(ctx, &run->publication->lock);
  if (mode->unpublished) mode->unpublished(ctx, run->view);
  mv_record(run);
  mv_unlock(ctx, &run->publication->lock);
  for (int i = 0; i < run->audit.count && !mv_ok(ctx); i++) run->audit.items[i]->result.id = 0;
  if (!mv_ok(ctx)) run->record = unsaved;
  mv_clear_error(ctx);
  return rc;
}
