#include "refresh/steps.h"

#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/plain_inputs.h"
#include "catalog/quoted_names.h"
#include "publish/apply.h"
#include "refresh/check_counts.h"
#include "refresh/dependents.h"
#include "refresh/gate.h"
#include "refresh/mode.h"
#include "refresh/record.h"
#include "refresh/refusal.h"
#include "refresh/stage.h"
#include "trust/normalize.h"
#include "trust/quoted.h"

static MvVersions read_versions(const MvRun *run) {
  MvCtx *ctx = run->ctx;
  MvVersions versions = {mv_select_int(ctx, "PRAGMA main.schema_version", NULL), mv_revision(ctx),
                         0, mv_select_int(ctx, "PRAGMA main.data_version", NULL)};
  if (run->view->id) versions.generation = mv_view_generation(ctx, run->view->id);
  return versions;
}

static void load_view(MvRun *run, const char *untyped) {
  MvCtx *ctx = run->ctx;
  const MvRequest *request = run->request;
  run->view =
      request->unsaved ? mv_alloc(ctx, sizeof *run->view) : mv_view_require(ctx, request->name);
  if (!run->view) return;
  if (request->unsaved) *run->view = *request->unsaved;
  run->mode = run->publication->hooks_of(run->view->mode);
  if (request->unsaved && mv_view_find(ctx, request->name))
    mv_fail(ctx, "another connection has just created a view of this name");
  if (request->refusal) mv_fail(ctx, "%s", request->refusal);
  if (request->claim && mv_claim_is_lost(request->claim, run->view))
    mv_fail_code(ctx, SQLITE_BUSY, "another connection has just run it");
  bool query_changed = mv_view_query_changed(ctx, run->view);
  if (untyped || query_changed) run->view->untyped = untyped;
  /* The write that saved the query may have had no way to return a warning. */
  if (query_changed)
    mv_warn_of_strings(ctx, run->view->query, run->view->settled_query, &run->warnings);
  for (int i = 0; i < request->warnings.count; i++)
    mv_strings_add(ctx, &run->warnings, request->warnings.items[i]);
  run->record.view_name = run->view->name;
  run->deadline = mv_deadline(ctx, run->view->timeout, run->view->timeout_is_set);
  run->deadline.progress = run->progress = mv_progress_new(ctx, run->view->name);
  run->workspace = mv_workspace_new(ctx, run->publication->settings.memory);
}

static const char *rebuild_reason(const MvRun *run) {
  const MvView *view = run->view;
  if (!view->published.query) return "first run";
  if (run->request->rebuild) return "rebuild requested";
  if (mv_view_query_changed(run->ctx, view)) return "the query changed";
  if (view->published.mode != view->mode) return "the mode changed";
  if (run->mode->upserts && mv_view_inputs_changed(view))
    return "a view that it reads was redefined";
  if (run->compiled.target->object.kind == MV_OBJECT_NONE) return "the table was missing";
  return run->compiled.reshapes ? "the columns changed" : NULL;
}

/* Leaves the slice full. */
static void compile_for_run(MvRun *run) {
  MvCtx *ctx = run->ctx;
  run->compiled = mv_compile_view(ctx, run->view, &run->record.outcome);
  if (!mv_ok(ctx)) return;
  const MvUniqueKey *key = &run->compiled.key;
  if (key->terms.count > 0 && !key->index)
    MV_APPEND(ctx, run->indexes.items, run->indexes.count,
              (MvOwnIndex){.role = "key",
                           .unique = true,
                           .terms = mv_strings_join(ctx, &key->terms, "%s", ", ")});
  run->rebuild_reason = rebuild_reason(run);
  run->slice = (MvSlice){.kind = MV_RUN_FULL,
                         .reason = run->rebuild_reason ? run->rebuild_reason : "full mode"};
}

/* Stops a query that compiles, but would not mean what it did to the view or to its readers. */
static void guard_meaning(MvRun *run) {
  MvCtx *ctx = run->ctx;
  const MvView *view = run->view;
  if (!mv_ok(ctx)) return;
  mv_quoted_names_require(ctx, "_mv_views", view->id, run->compiled.query);
  if (!mv_ok(ctx)) run->record.outcome = mv_compile_outcome(ctx, view);
  if (run->rebuild_reason) mv_warn_of_strings_below(ctx, run->compiled.query, &run->warnings);
  const char *objection = view->replaces_view ? mv_trigger_objection(ctx, view->name) : NULL;
  if (objection) mv_refuse(run, "%s", objection);
}

void mv_run_stage(MvRun *run, const char *untyped) {
  load_view(run, untyped);
  if (!run->view) return;
  compile_for_run(run);
  guard_meaning(run);
  mv_stage(run);
  run->staged_at = read_versions(run);
}

MvPending mv_run_is_pending(MvRun *run) {
  load_view(run, NULL);
  if (!run->view || !run->mode->pending) return MV_MAY_BE_PENDING;
  if (!mv_view_is_published(run->ctx, run->view)) return MV_PENDING;
  compile_for_run(run);
  if (!mv_ok(run->ctx)) return MV_MAY_BE_PENDING;
  return run->rebuild_reason ? MV_PENDING : run->mode->pending(run);
}

void mv_run_pending_checks(MvRun *run) {
  if (!mv_ok(run->ctx) || !mv_audit_has_pending(&run->audit)) return;
  mv_progress_stage(run->ctx, run->progress, "check");
  mv_deadline_arm(&run->deadline);
  mv_audit_in_place(&run->audit, NULL);
  mv_deadline_disarm(run->ctx, &run->deadline);
}

bool mv_run_confirm(MvRun *run) {
  const MvVersions *staged = &run->staged_at;
  MvVersions now = read_versions(run);
  if (!mv_ok(run->ctx) || now.data == staged->data) return false;
  MvWriter writer = mv_run_writer(run);
  run->must_retry = now.schema != staged->schema || now.definitions != staged->definitions ||
                    now.generation != staged->generation || !mv_confirm_rows(&writer);
  return true;
}

void mv_run_apply(MvRun *run) {
  MV_ASSERT(run->publication->lock.held && !run->must_retry);
  bool blocked = mv_run_is_blocked(run);
  mv_progress_stage(run->ctx, run->progress, "write");
  if (run->request->unsaved) mv_view_save_definition(run->ctx, run->view);
  MvDependents dependents = mv_dependents(run);
  if (mv_ok(run->ctx) && run->mode->applying) run->mode->applying(run);
  MvWriter writer = mv_run_writer(run);
  if (mv_ok(run->ctx) && !run->must_retry) run->must_retry = !mv_apply(&writer);
  if (run->must_retry) return;
  if (mv_ok(run->ctx)) {
    mv_protect_dependents(run, &dependents);
  } else if (blocked && !mv_is_transient(run->ctx->rc)) {
    /* Rows that a check has blocked can also break an index. The block is the better answer. */
    const char *cause =
        mv_format(run->ctx, "the rows could not be applied: %s", mv_error(run->ctx));
    mv_clear_error(run->ctx);
    mv_audit_abandon(&run->audit, MV_CHECK_ERRORED, cause);
  }
  if (run->publication->settings.gate != MV_GATE_OFF || run->request->dry_run)
    mv_run_pending_checks(run);
}

void mv_run_keep(MvRun *run) {
  enum { ROWS_WORTH_FLUSHING = 1000 };
  MV_ASSERT(run->publication->lock.held && !run->request->dry_run && !mv_run_is_blocked(run));
  /* Unless the gate is off, nothing is published that a check has yet to see. */
  MV_ASSERT(run->publication->settings.gate == MV_GATE_OFF || !mv_audit_has_pending(&run->audit));
  MvModeFinder *hooks_of = run->publication->hooks_of;
  run->view->row_count = run->record.rows.total;
  /* A mode that was left during an UPDATE of mv_views could not drop its tables then. */
  const MvModeHooks *last_mode = hooks_of(run->view->published.mode);
  if (last_mode != run->mode && last_mode->retire) last_mode->retire(run->ctx, run->view);
  if (run->mode->applied) run->mode->applied(run);
  for (int i = 0; i < MV_MODE_COUNT; i++) {
    const MvModeHooks *mode = hooks_of((MvMode)i);
    if (mode->any_applied) mode->any_applied(run);
  }
  mv_view_save_publish(run->ctx, run->view);
  mv_quoted_names_save(run->ctx, "_mv_views", run->view->id, run->compiled.query);
  mv_plain_inputs_save(run->ctx, run->view->id, run->compiled.query);
  mv_checks_accept_counts(run);
  mv_save_check_counts(run);
  /* Writing the pages now lets lock_ms include it. The commit does whatever is left. */
  if (mv_ok(run->ctx) && run->publication->lock.own_transaction &&
      mv_changes_writes(&run->changes) > ROWS_WORTH_FLUSHING) {
    int rc = sqlite3_db_cacheflush(run->ctx->db);
    if (rc != SQLITE_BUSY) mv_check_rc(run->ctx, rc);
  }
  mv_record(run);
}
