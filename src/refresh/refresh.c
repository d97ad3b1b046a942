#include "refresh/refresh.h"

#include "base/connection.h"
#include "base/json.h"
#include "base/sql.h"
#include "base/time.h"
#include "publish/cache.h"
#include "refresh/dependents.h"
#include "refresh/gate.h"
#include "refresh/mode.h"
#include "refresh/record.h"
#include "refresh/refusal.h"
#include "refresh/steps.h"

/* After this many attempts were overtaken by other writers, the lock is taken first. */
enum { UNLOCKED_ATTEMPTS = 2, MOST_ATTEMPTS = 8 };

static void note_forced_checks(MvRun *run) {
  if (!run->request->force) return;
  MvStrings complaints = mv_audit_complaints(&run->audit, run->publication->settings.gate);
  for (int i = 0; i < complaints.count; i++)
    mv_refuse(run, "it is blocked by %s", complaints.items[i]);
}

/* With the gate off, the SQL checks run after the commit, and nothing that befalls them undoes it.
 */
static void check_after_publish(MvRun *run) {
  MvCtx *ctx = run->ctx;
  if (!mv_ok(ctx) || !mv_audit_has_pending(&run->audit)) return;
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  mv_run_pending_checks(run);
  mv_release(ctx, snapshot);
  mv_audit_abandon(&run->audit, MV_CHECK_ERRORED, mv_copy(ctx, mv_error(ctx)));
  mv_clear_error(ctx);
  mv_lock(ctx, &run->publication->lock);
  mv_audit_save(&run->audit, run->record.id, run->publication->settings.history);
  mv_unlock(ctx, &run->publication->lock);
  if (!mv_ok(ctx))
    mv_strings_add(ctx, &run->warnings,
                   mv_format(ctx, "the check results were not saved: %s", mv_error(ctx)));
  mv_clear_error(ctx);
}

/* A run that is dry or already blocked will be undone. It is applied only for what that shows: the
 * results of the pending checks, and what new columns would break. */
static bool needs_applying(const MvRun *run) {
  if (!run->request->dry_run && !mv_run_is_blocked(run)) return true;
  return mv_audit_has_pending(&run->audit) || mv_changes_columns(run);
}

static void publish(MvPublication *publication, MvRun *run) {
  MvCtx *ctx = run->ctx;
  bool was_blocked = mv_run_is_blocked(run);
  bool sources_moved = false;
  if (needs_applying(run)) {
    if (!publication->lock.held) {
      mv_lock(ctx, &publication->lock);
      sources_moved = mv_run_confirm(run);
    }
    if (mv_ok(ctx) && !run->must_retry) mv_run_apply(run);
  }
  note_forced_checks(run);
  publication->overtaken += run->must_retry;
  if (sources_moved && !was_blocked && mv_run_is_blocked(run)) {
    /* A SQL check may have compared the staged rows with newer source rows. Under the lock from
     * the start, the next attempt sees both as of one moment. */
    run->must_retry = true;
    publication->overtaken = UNLOCKED_ATTEMPTS;
  }
  if (!mv_ok(ctx) || run->must_retry || run->request->dry_run || mv_run_is_blocked(run)) return;
  mv_progress_stage(ctx, run->progress, "commit");
  run->deadline.progress = run->progress = NULL; /* from here on it is too late to cancel */
  if (mv_ok(ctx)) {
    mv_run_keep(run);
    mv_unlock(ctx, &publication->lock);
  }
  run->published = mv_ok(ctx);
  check_after_publish(run);
}

static void attempt(MvPublication *publication, MvRun *run, const char *untyped) {
  MvCtx *ctx = run->ctx;
  MvLock *lock = &publication->lock;
  *lock = (MvLock){.held_for = lock->held_for};
  bool needs_no_lock = run->request->dry_run && sqlite3_db_readonly(ctx->db, "main");
  if (!needs_no_lock && (mv_in_transaction(ctx) || publication->overtaken >= UNLOCKED_ATTEMPTS))
    mv_lock(ctx, lock);
  sqlite3_stmt *snapshot = lock->held ? NULL : mv_snapshot(ctx);
  publication->settings = mv_settings(ctx);
  mv_fix_instant(ctx);
  mv_run_stage(run, untyped);
  mv_release(ctx, snapshot);
  if (run->view && mv_ok(ctx) && !run->must_retry) publish(publication, run);
  mv_restore_cache(ctx->connection);
  mv_undo(ctx, lock);
  mv_restore_cache(ctx->connection);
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
    run->publication->settings = mv_settings(ctx);
  }
  int rc = run->published ? SQLITE_OK : mv_record_unpublished(run);
  mv_checks_share(run);
  MvResult result = describe_run(ctx, run, rc);
  if (result.error && in_transaction && sqlite3_get_autocommit(ctx->db))
    mv_fail_code(ctx, result.rc, "%s (SQLite rolled the transaction back)", result.error);
  return result;
}

MvResult mv_refresh(MvCtx *ctx, MvModeFinder *hooks_of, const MvRequest *request) {
  MvResult result = {MV_OUTCOME_FAILED};
  if (!request->dry_run && sqlite3_db_readonly(ctx->db, "main"))
    mv_fail_code(ctx, SQLITE_READONLY,
                 "cannot refresh '%s': the database is read-only; open it for writing",
                 request->name);
  mv_restore_cache_late(ctx);
  MvPublication publication = {.hooks_of = hooks_of,
                               .began_at = mv_wall_clock(),
                               .other_cursors = mv_has_other_cursors(ctx)};
  int64_t started_at = request->claim ? request->claim->started_at : mv_now(ctx);
  bool in_transaction = !sqlite3_get_autocommit(ctx->db);
  const char *untyped = NULL;
  for (int count = 1; !result.json && mv_ok(ctx); count++) {
    MvCtx work = mv_child(ctx);
    MvCtx reading = mv_child(ctx);
    MvRun run = {.ctx = &work,
                 .reading = &reading,
                 .publication = &publication,
                 .request = request,
                 .audit = {&work},
                 .record = {.view_name = request->name,
                            .origin = request->scheduled ? "schedule" : "manual",
                            .started_at = started_at}};
    attempt(&publication, &run, untyped);
    if (run.must_retry && count == MOST_ATTEMPTS)
      mv_fail(&work,
              "the query's value types kept changing; give its columns fixed types with CAST");
    if (run.must_retry && mv_ok(&work))
      untyped = mv_copy(ctx, run.view->untyped);
    else
      result = conclude(ctx, &run, in_transaction);
    mv_close(&work);
  }
  return result;
}

MvPending mv_pending(MvCtx *ctx, MvModeFinder *hooks_of, const char *name, int64_t *row_count) {
  if (!mv_ok(ctx)) return MV_MAY_BE_PENDING;
  MvCtx trial = mv_child(ctx);
  mv_snapshot(&trial);
  MvPublication publication = {.hooks_of = hooks_of, .settings = mv_settings(&trial)};
  MvRun run = {.ctx = &trial,
               .reading = &trial,
               .publication = &publication,
               .request = &(MvRequest){.name = name},
               .audit = {&trial}};
  mv_fix_instant(&trial);
  MvPending pending = mv_run_is_pending(&run);
  *row_count = run.view ? run.view->row_count : 0;
  return mv_tried(ctx, &trial) ? pending : MV_MAY_BE_PENDING;
}

void mv_raise(MvCtx *ctx, const MvResult *result) {
  if (result->error) mv_fail_code(ctx, result->rc, "%s", result->error);
}
