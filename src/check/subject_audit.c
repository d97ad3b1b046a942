#include "check/subject_audit.h"

#include "base/json.h"
#include "base/sql.h"
#include "base/time.h"
#include "catalog/outbox.h"
#include "catalog/streak.h"
#include "catalog/transaction.h"
#include "catalog/view.h"
#include "check/pass.h"
#include "check/shared.h"
#include "rows/deadline.h"
#include "sql/tables.h"

static void gather_checks(MvAudit *audit, const MvChecks *checks, const char *only,
                          const MvView *view) {
  for (int i = 0; i < checks->count; i++) {
    const MvCheck *check = &checks->items[i];
    if (only && !mv_same_name(check->name, only)) continue;
    if (only && !check->enabled)
      mv_fail(audit->ctx, "the check '%s' is disabled; set enabled = 1 in mv_checks", only);
    MvAudited *audited = check->enabled ? mv_audit_add(audit, check) : NULL;
    /* A view's stored rows are its published count, so they cannot have changed against it. */
    if (audited && view) audited->form.baseline = MV_NO_COUNT;
    if (!audited || view || !mv_audited_is_pending(audited)) continue;
    /* A reader in the same tick may have run it. The audit still gets its own line of history. */
    mv_reuse_result(audit->ctx, audited);
    audited->is_reused = false;
  }
  if (only && audit->count == 0)
    mv_fail(audit->ctx, "it has no check named '%s'; see SELECT name FROM mv_checks", only);
}

static void run_checks(MvAudit *audit, const char *subject, const char *only, int64_t memory) {
  MvCtx *ctx = audit->ctx;
  const MvView *view = mv_view_find(ctx, subject);
  MvChecks checks = mv_checks_of(ctx, subject);
  bool exists = mv_object(ctx, "main", subject).kind != MV_OBJECT_NONE;
  if (!exists && !view && checks.count == 0) mv_fail(ctx, "no such table or view");
  gather_checks(audit, &checks, only, view);
  if (!exists)
    mv_audit_abandon(audit, MV_CHECK_SKIPPED,
                     view ? "the view is not built" : "the subject is gone");
  MvDeadline deadline = mv_deadline(ctx, view ? view->timeout : 0, view && view->timeout_is_set);
  mv_deadline_arm(&deadline);
  mv_audit_stored(audit, subject, mv_workspace_new(ctx, memory));
  mv_deadline_disarm(ctx, &deadline);
}

static MvValue count_status(const MvAudit *audit, MvCheckStatus status) {
  int count = 0;
  for (int i = 0; i < audit->count; i++) count += audit->items[i]->result.status == status;
  return mv_int(count);
}

/* Runs the checks in a snapshot, and then takes the lock to save them. */
static MvSettings audit_then_lock(MvAudit *audit, const char *subject, const char *only,
                                  MvLock *lock) {
  MvCtx *ctx = audit->ctx;
  if (mv_in_transaction(ctx)) mv_lock(ctx, lock);
  sqlite3_stmt *snapshot = mv_snapshot(ctx);
  MvSettings settings = mv_settings(ctx);
  mv_fix_instant(ctx);
  run_checks(audit, subject, only, settings.memory);
  mv_release(ctx, snapshot);
  if (!lock->held) mv_lock(ctx, lock);
  return settings;
}

/* The checks of a view that is not built yet are skipped too, but that is no fault. */
static bool found_subject_gone(const MvAudit *audit, const char *subject) {
  return count_status(audit, MV_CHECK_SKIPPED).integer > 0 && !mv_view_find(audit->ctx, subject);
}

/* Saves the results, lets the lock go, and returns their JSON. */
static const char *save_audit(MvAudit *audit, const char *subject, int64_t keep, MvLock *lock) {
  MvCtx *ctx = audit->ctx;
  mv_audit_save(audit, 0, keep);
  if (found_subject_gone(audit, subject)) mv_announce_gone(ctx, subject);
  const char *health =
      mv_select_text(ctx, "SELECT health FROM (" MV_SQL_HEALTH_TABLE ") WHERE subject = ?1",
                     MV_BIND(mv_text(subject)));
  if (audit->count > 0) mv_unlock(ctx, lock);
  mv_undo(ctx, lock);
  mv_reword(ctx, "cannot audit '%s': %s", subject, mv_error(ctx));
  return mv_json_object(ctx, NULL,
                        MV_FIELDS({"subject", mv_text(subject)},
                                  {"health", mv_text(health ? health : "unknown")},
                                  {"passed", count_status(audit, MV_CHECK_PASSED)},
                                  {"failed", count_status(audit, MV_CHECK_FAILED)},
                                  {"errored", count_status(audit, MV_CHECK_ERRORED)},
                                  {"skipped", count_status(audit, MV_CHECK_SKIPPED)},
                                  {"checks", mv_text(mv_audit_json(audit)), true}));
}

const char *mv_audit_subject(MvCtx *ctx, const char *subject, const char *only, bool raise) {
  MvAudit audit = {ctx};
  MvLock lock = {0};
  MvSettings settings = audit_then_lock(&audit, subject, only, &lock);
  const char *json = save_audit(&audit, subject, settings.history, &lock);
  mv_outbox_deliver(ctx);
  MvStrings complaints =
      mv_audit_complaints(&audit, settings.gate == MV_GATE_STRICT ? MV_GATE_STRICT : MV_GATE_ON);
  if (raise && found_subject_gone(&audit, subject))
    mv_fail(ctx, "%s", mv_subject_gone_text(ctx, subject));
  if (raise && complaints.count > 0)
    mv_fail(ctx, "'%s' failed %s", subject, mv_strings_join(ctx, &complaints, "%s", " and "));
  return json;
}

const char *mv_audit_if_due(MvCtx *ctx, MvAgenda *agenda, int source) {
  const char *subject = agenda->graph.nodes[source].name;
  MvAudit audit = {ctx};
  MvLock lock = {0};
  int64_t started_at = mv_now(ctx);
  MvSettings settings = audit_then_lock(&audit, subject, NULL, &lock);
  MvEntry *entry = mv_entry(&agenda->graph, source);
  mv_dependencies_reread(ctx, &agenda->graph, source);
  if (mv_ok(ctx) && mv_agenda_action(agenda, source, mv_now(ctx)) == MV_SLOT_WAIT) {
    mv_undo(ctx, &lock);
    return NULL;
  }
  entry->was_gone = entry->is_gone;
  entry->use = MV_SLOT_TAKEN;
  entry->used_at = started_at;
  mv_dependencies_save_source(ctx, &agenda->graph, source);
  return save_audit(&audit, subject, settings.history, &lock);
}
