#include "refresh/refresh.h"

#include "base/connection.h"
#include "base/json.h"
#include "base/sql.h"
#include "base/time.h"
#include "catalog/catalog.h"
#include "catalog/quoted_names.h"
#include "query/quoted.h"
#include "query/stored.h"
#include "refresh/apply.h"
#include "refresh/cache.h"
#include "refresh/carry.h"
#include "refresh/checks.h"
#include "refresh/dependents.h"
#include "refresh/mode.h"
#include "refresh/plan.h"
#include "refresh/record.h"
#include "refresh/refusal.h"
#include "refresh/stage.h"
#include "refresh/watermark.h"
#include "track/upkeep.h"

/* After this many attempts were overtaken by other writers, the lock is taken first. */
enum { UNLOCKED_ATTEMPTS = 2, MOST_ATTEMPTS = 8 };

/* What an attempt hands to the next. */
typedef struct Attempts {
  const MvRequest *request;
  int64_t began_at;
  int64_t started_at;
  int64_t lock_time;
  int overtaken;
  const char *untyped;
  bool other_cursors;
} Attempts;

/* The state of the database that a change set was staged against. */
typedef struct Versions {
  int64_t schema;
  int64_t definitions;
  int64_t generation;
  int64_t data;
} Versions;

static Versions read_versions(const MvRun *run) {
  MvCtx *ctx = run->ctx;
  Versions versions = {mv_select_int(ctx, "PRAGMA main.schema_version", NULL), mv_revision(ctx), 0,
                       mv_select_int(ctx, "PRAGMA main.data_version", NULL)};
  if (run->view->id)
    versions.generation = mv_select_int(ctx, "SELECT generation FROM main._mv_views WHERE id = ?1",
                                        MV_BIND(mv_int(run->view->id)));
  return versions;
}

static void load_view(MvRun *run, const Attempts *attempts) {
  MvCtx *ctx = run->ctx;
  const MvRequest *request = run->request;
  run->settings = mv_settings(ctx);
  run->view =
      request->unsaved ? mv_alloc(ctx, sizeof *run->view) : mv_view_require(ctx, request->name);
  if (!run->view) return;
  if (request->unsaved) *run->view = *request->unsaved;
  if (request->unsaved && mv_view_find(ctx, request->name))
    mv_fail(ctx, "another connection has just created a view of this name");
  if (request->refusal) mv_fail(ctx, "%s", request->refusal);
  if (request->claim && mv_claim_is_lost(request->claim, run->view))
    mv_fail_code(ctx, SQLITE_BUSY, "another connection has just run it");
  bool query_changed = mv_view_query_changed(ctx, run->view);
  if (attempts->untyped || query_changed) run->view->untyped = attempts->untyped;
  /* The write that saved the query may have had no way to return a warning. */
  if (query_changed)
    mv_warn_of_strings(ctx, run->view->query, run->view->settled_query, &run->warnings);
  for (int i = 0; i < request->warnings.count; i++)
    mv_strings_add(ctx, &run->warnings, request->warnings.items[i]);
  run->record.view_name = run->view->name;
  run->deadline = mv_deadline(ctx, run->view->timeout, run->view->timeout_is_set);
  run->deadline.progress = run->progress = mv_progress_new(ctx, run->view->name);
  run->workspace = mv_workspace_new(ctx, run->settings.memory);
}

/* Stops a query that compiles, but would not mean what it did to the view or to its readers. */
static void guard_meaning(MvRun *run) {
  MvCtx *ctx = run->ctx;
  const MvView *view = run->view;
  if (!mv_ok(ctx)) return;
  mv_quoted_names_require(ctx, "_mv_views", view->id, run->query);
  if (!mv_ok(ctx)) run->record.outcome = mv_compile_outcome(ctx, view);
  if (run->rebuild_reason) mv_warn_of_strings_below(ctx, run->query, &run->warnings);
  const char *objection = view->replaces_view ? mv_trigger_objection(ctx, view->name) : NULL;
  if (objection) mv_refuse(run, "%s", objection);
}

static bool is_blocked(const MvRun *run) {
  return !run->request->force && mv_audit_blocks(&run->audit, run->settings.gate);
}

static void note_forced_checks(MvRun *run) {
  if (!run->request->force) return;
  MvStrings complaints = mv_audit_complaints(&run->audit, run->settings.gate);
  for (int i = 0; i < complaints.count; i++)
    mv_refuse(run, "it is blocked by %s", complaints.items[i]);
}

static void run_pending_checks(MvRun *run) {
  if (!mv_ok(run->ctx) || !mv_audit_has_pending(&run->audit)) return;
  mv_progress_stage(run->ctx, run->progress, "check");
  mv_deadline_arm(&run->deadline);
  mv_audit_in_place(&run->audit, NULL);
  mv_deadline_disarm(run->ctx, &run->deadline);
}

/* Takes the lock after staging. Returns whether another connection has committed meanwhile. */
static bool lock_and_confirm(MvRun *run, const Versions *staged) {
  mv_lock(run->ctx, &run->lock);
  Versions now = read_versions(run);
  if (!mv_ok(run->ctx) || now.data == staged->data) return false;
  run->stale = now.schema != staged->schema || now.definitions != staged->definitions ||
               now.generation != staged->generation;
  if (!run->stale) mv_confirm_rows(run);
  return true;
}

static void apply_and_check(MvRun *run) {
  const MvModeHooks *mode = mv_mode_hooks(run->view->mode);
  bool blocked = is_blocked(run);
  mv_progress_stage(run->ctx, run->progress, "write");
  if (run->request->unsaved) mv_view_save_definition(run->ctx, run->view);
  MvDependents dependents = mv_dependents(run);
  if (mv_ok(run->ctx) && mode->applying) mode->applying(run);
  if (mv_ok(run->ctx) && !run->stale) mv_apply(run);
  if (run->stale) return;
  if (mv_ok(run->ctx)) {
    mv_protect_dependents(run, &dependents);
  } else if (blocked && !mv_is_transient(run->ctx->rc)) {
    /* Rows that a check has blocked can also break an index. The block is the better answer. */
    const char *cause =
        mv_format(run->ctx, "the rows could not be applied: %s", mv_error(run->ctx));
    mv_clear_error(run->ctx);
    mv_audit_abandon(&run->audit, MV_CHECK_ERRORED, cause);
  }
  if (run->settings.gate != MV_GATE_OFF || run->request->dry_run) run_pending_checks(run);
}

static void commit_publish(MvRun *run) {
  enum { ROWS_WORTH_FLUSHING = 1000 };
  const MvModeHooks *mode = mv_mode_hooks(run->view->mode);
  run->view->row_count = run->record.rows.total;
  /* A mode that was left during an UPDATE of mv_views could not drop its tables then. */
  const MvModeHooks *last_mode = mv_mode_hooks(run->view->published.mode);
  if (last_mode != mode && last_mode->retire) last_mode->retire(run->ctx, run->view);
  if (mode->applied) mode->applied(run);
  mv_watermark_published(run);
  mv_view_save_publish(run->ctx, run->view);
  mv_quoted_names_save(run->ctx, "_mv_views", run->view->id, run->query);
  mv_save_check_counts(run);
  /* Writing the pages now lets lock_ms include it. The commit does whatever is left. */
  if (mv_ok(run->ctx) && run->lock.own_transaction &&
      mv_changes_writes(&run->changes) > ROWS_WORTH_FLUSHING) {
    int rc = sqlite3_db_cacheflush(run->ctx->db);
    if (rc != SQLITE_BUSY) mv_check_rc(run->ctx, rc);
  }
  mv_record(run);
  mv_unlock(run->ctx, &run->lock);
}

/* With the gate off, the SQL checks run after the commit, and nothing that befalls them undoes it.
 */
static void check_after_publish(MvRun *run) {
  MvCtx *ctx = run->ctx;
  if (!mv_ok(ctx) || !mv_audit_has_pending(&run->audit)) return;
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  run_pending_checks(run);
  mv_release(ctx, snapshot);
  mv_audit_abandon(&run->audit, MV_CHECK_ERRORED, mv_copy(ctx, mv_error(ctx)));
  mv_clear_error(ctx);
  mv_lock(ctx, &run->lock);
  mv_audit_save(&run->audit, run->record.id, run->settings.history);
  mv_unlock(ctx, &run->lock);
  if (!mv_ok(ctx))
    mv_strings_add(ctx, &run->warnings,
                   mv_format(ctx, "the check results were not saved: %s", mv_error(ctx)));
  mv_clear_error(ctx);
}

static void publish(MvRun *run, Attempts *attempts, const Versions *staged) {
  bool dry_run = run->request->dry_run;
  bool was_blocked = is_blocked(run);
  bool applies =
      !(dry_run || was_blocked) || mv_audit_has_pending(&run->audit) || mv_changes_columns(run);
  bool sources_moved = applies && !run->lock.held && lock_and_confirm(run, staged);
  if (applies && mv_ok(run->ctx) && !run->stale) apply_and_check(run);
  note_forced_checks(run);
  if (sources_moved && !was_blocked && is_blocked(run)) {
    /* A SQL check may have compared the staged rows with newer source rows. */
    run->stale = run->needs_lock = true;
  }
  attempts->overtaken += run->stale;
  if (!mv_ok(run->ctx) || run->stale || dry_run || is_blocked(run)) return;
  mv_progress_stage(run->ctx, run->progress, "commit");
  run->deadline.progress = run->progress = NULL; /* from here on it is too late to cancel */
  if (mv_ok(run->ctx)) commit_publish(run);
  run->published = mv_ok(run->ctx);
  check_after_publish(run);
}

static void attempt(MvRun *run, Attempts *attempts) {
  MvCtx *ctx = run->ctx;
  bool needs_no_lock = run->request->dry_run && sqlite3_db_readonly(ctx->db, "main");
  if (!needs_no_lock && (mv_in_transaction(ctx) || attempts->overtaken >= UNLOCKED_ATTEMPTS))
    mv_lock(ctx, &run->lock);
  sqlite3_stmt *snapshot = run->lock.held ? NULL : mv_snapshot(ctx);
  load_view(run, attempts);
  if (run->view) {
    mv_plan(run);
    guard_meaning(run);
    mv_stage(run);
  }
  Versions staged = run->view ? read_versions(run) : (Versions){0};
  mv_release(ctx, snapshot);
  if (run->view && mv_ok(ctx) && !run->stale) publish(run, attempts, &staged);
  mv_restore_cache(ctx->connection);
  mv_undo(ctx, &run->lock);
  mv_restore_cache(ctx->connection);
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
      &run->audit,
      &(MvStandIn){run->view->name, mv_shape_list(run->ctx, &run->shape, "\"%w\""), would_be});
  if (run->request->dry_run) return;
  run->record.rows = (MvRowCounts){.total = run->record.rows.total};
  run->warnings.count = 0;
}

/* Records a run that was not published, if it can be. Returns the error code that it had. */
static int record_unpublished(MvRun *run) {
  MvCtx *ctx = run->ctx;
  if (mv_ok(ctx) && is_blocked(run)) note_block(run);
  int rc = ctx->rc;
  if (rc != SQLITE_OK) note_failure(run);
  mv_clear_error(ctx);
  mv_record_unsaved(run);
  if (run->request->dry_run || (run->request->unsaved && run->audit.count == 0)) return rc;
  MvRunRecord unsaved = run->record;
  mv_lock(ctx, &run->lock);
  if (run->view->mode == MV_MODE_TRACKED) mv_remove_broken_logs(ctx, run->view->id);
  mv_record(run);
  mv_unlock(ctx, &run->lock);
  for (int i = 0; i < run->audit.count && !mv_ok(ctx); i++) run->audit.items[i]->result.id = 0;
  if (!mv_ok(ctx)) run->record = unsaved;
  mv_clear_error(ctx);
  return rc;
}

static MvResult describe_run(MvCtx *ctx, MvRun *run, int rc) {
  const MvRunRecord *record = &run->record;
  MvResult result = {record->outcome, mv_is_transient(rc) ? rc : SQLITE_ERROR};
  result.cause = mv_copy(ctx, record->error);
  if (record->outcome == MV_OUTCOME_BLOCKED)
    result.error = mv_format(ctx, "'%s' was not published: %s", record->view_name, record->error);
  else if (record->error)
    result.error = mv_format(ctx, "cannot refresh '%s': %s", record->view_name, record->error);
  for (int i = 0; i < run->warnings.count; i++)
    mv_strings_add(ctx, &result.warnings, mv_copy(ctx, run->warnings.items[i]));
  run->audit.ctx = ctx;
  result.json =
      mv_json_object(ctx, mv_run_json(ctx, record),
                     MV_FIELDS({"checks", mv_text(mv_audit_json(&run->audit)), true},
                               {"warnings", mv_text(mv_json_strings(ctx, &run->warnings)), true}));
  if (run->request->dry_run)
    result.json = mv_json_object(ctx, result.json, MV_FIELDS({"dry_run", mv_text("true"), true}));
  /* After an interrupt no SQL runs, not even to write JSON. */
  if (!mv_ok(ctx) && result.error)
    mv_reword(ctx, "%s", run->request->unsaved ? result.cause : result.error);
  return result;
}

static MvResult conclude(MvCtx *ctx, MvRun *run, bool in_transaction) {
  if (!run->view) {
    /* Without the lock the view was never read, but it is the run that failed. */
    run->view = mv_is_transient(run->ctx->rc) ? mv_view_find(ctx, run->request->name) : NULL;
    if (!run->view) mv_fail_code(ctx, run->ctx->rc, "%s", mv_error(run->ctx));
    if (!run->view) return (MvResult){MV_OUTCOME_FAILED};
    run->settings = mv_settings(ctx);
  }
  int rc = run->published ? SQLITE_OK : record_unpublished(run);
  mv_checks_share(run);
  MvResult result = describe_run(ctx, run, rc);
  if (result.error && in_transaction && sqlite3_get_autocommit(ctx->db))
    mv_fail_code(ctx, result.rc, "%s (SQLite rolled the transaction back)", result.error);
  return result;
}

MvResult mv_refresh(MvCtx *ctx, const MvRequest *request) {
  MvResult result = {MV_OUTCOME_FAILED};
  if (!request->dry_run && sqlite3_db_readonly(ctx->db, "main"))
    mv_fail_code(ctx, SQLITE_READONLY,
                 "cannot refresh '%s': the database is read-only; open it for writing",
                 request->name);
  mv_restore_cache_late(ctx);
  Attempts attempts = {request, mv_wall_clock(),
                       request->claim ? request->claim->started_at : mv_now(ctx),
                       .other_cursors = mv_has_other_cursors(ctx)};
  bool in_transaction = !sqlite3_get_autocommit(ctx->db);
  for (int count = 1; !result.json && mv_ok(ctx); count++) {
    MvCtx work = mv_child(ctx);
    MvCtx reading = mv_child(ctx);
    MvRun run = {&work,
                 &reading,
                 request,
                 .lock.held_for = attempts.lock_time,
                 .began_at = attempts.began_at,
                 .other_cursors = attempts.other_cursors,
                 .audit = {&work},
                 .record = {.view_name = request->name,
                            .origin = request->scheduled ? "schedule" : "manual",
                            .started_at = attempts.started_at}};
    attempt(&run, &attempts);
    if (run.needs_lock) attempts.overtaken = UNLOCKED_ATTEMPTS;
    if (run.stale && count == MOST_ATTEMPTS)
      mv_fail(&work,
              "the query's value types kept changing; give its columns fixed types with CAST");
    if (run.stale && mv_ok(&work))
      attempts.untyped = mv_copy(ctx, run.view->untyped);
    else
      result = conclude(ctx, &run, in_transaction);
    attempts.lock_time = run.lock.held_for;
    mv_close(&work);
  }
  return result;
}

void mv_raise(MvCtx *ctx, const MvResult *result) {
  if (result->error) mv_fail_code(ctx, result->rc, "%s", result->error);
}
