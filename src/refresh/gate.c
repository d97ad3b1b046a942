#include "refresh/gate.h"

#include "base/sql.h"
#include "catalog/plain_inputs.h"
#include "catalog/streak.h"
#include "check/pass.h"
#include "check/shared.h"
#include "refresh/check_counts.h"
#include "refresh/counted_checks.h"
#include "refresh/mode.h"
#include "trust/pin.h"
#include "trust/vet.h"

static bool awaits_baseline(const MvAudited *audited) {
  return mv_audited_is_pending(audited) && audited->form.options->limits_change;
}

/* The published rows that pass the check's filters, or MV_NO_COUNT if that is not known. */
static int64_t count_filtered_rows(MvRun *run, const MvAudited *audited) {
  int64_t count = mv_saved_row_count(run, audited);
  if (count != MV_NO_COUNT) return count;
  MvCtx trial = mv_child(run->ctx);
  const char *sql = mv_vet(&trial, mv_considered_sql(&audited->form, "count(*)"));
  count = mv_select_int(&trial, mv_pinned(&trial, sql), NULL);
  return mv_tried(run->ctx, &trial) ? count : MV_NO_COUNT;
}

void mv_checks_find_baselines(MvRun *run) {
  for (int i = 0; i < run->audit.count && run->view->published.query; i++) {
    MvAudited *audited = run->audit.items[i];
    if (!audited->held_view && awaits_baseline(audited) && mv_check_has_filter(&audited->form))
      audited->form.baseline = count_filtered_rows(run, audited);
  }
}

static void gather_own_checks(MvRun *run) {
  MvChecks checks = mv_checks_of(run->ctx, run->view->name);
  for (int i = 0; i < checks.count; i++) {
    MvAudited *audited =
        checks.items[i].enabled ? mv_audit_add(&run->audit, &checks.items[i]) : NULL;
    if (audited && awaits_baseline(audited))
      audited->form.baseline = run->view->published.query ? run->view->row_count : MV_NO_COUNT;
  }
}

/* A check that cannot be read holds back as one without the option would. */
static bool holds_back(const MvRun *run, const MvCheck *check) {
  MvCtx trial = mv_child(run->ctx);
  MvGateOption option =
      check->options ? mv_check_form(&trial, check).options->gate : MV_GATE_UNSAID;
  mv_tried(run->ctx, &trial);
  return check->enabled &&
         mv_holds_back_readers(run->publication->settings.gate, option, check->is_warning);
}

/* Whether the check's SQL reads the view, or with `other` anything but the view. */
static bool check_reads(const MvRun *run, const MvAudited *audited, bool other) {
  MvCtx trial = mv_child(run->ctx);
  MvCheckForm form = audited->form;
  form.ctx = &trial;
  MvObjects inputs = mv_all_inputs(&trial, mv_failing_sql(&form));
  bool reads = false;
  for (int i = 0; i < inputs.count; i++)
    reads |= mv_same_name(mv_object_label(&trial, &inputs.items[i]), run->view->name) != other;
  return mv_tried(run->ctx, &trial) && reads;
}

/* A source's check can read the view, and must then see it as it would be. */
static bool reads_view(const MvRun *run, const MvAudited *audited) {
  return check_reads(run, audited, false);
}

/* A materialized input's checks have had their say when it was published. */
static void gather_input_checks(MvRun *run, const MvObject *input) {
  MvCtx *ctx = run->ctx;
  if (!mv_same_name(input->schema, "main")) return;
  MvChecks checks = mv_checks_of(ctx, input->name);
  if (checks.count == 0 || (input->kind != MV_OBJECT_VIEW && mv_view_find(ctx, input->name)))
    return;
  for (int i = 0; i < checks.count; i++) {
    MvAudited *audited =
        holds_back(run, &checks.items[i]) ? mv_audit_add(&run->audit, &checks.items[i]) : NULL;
    if (!audited || !mv_audited_is_pending(audited)) continue;
    audited->held_view = run->view->name;
    if (input->kind == MV_OBJECT_NONE) {
      mv_fail(&audited->ctx, "%s", mv_subject_gone_text(ctx, input->name));
      mv_audit_judge(&run->audit, audited);
    } else if (!reads_view(run, audited)) {
      mv_reuse_result(ctx, audited);
    }
  }
}

void mv_checks_gather(MvRun *run) {
  gather_own_checks(run);
  MvObjects inputs = mv_all_inputs(run->ctx, run->compiled.query);
  for (int i = 0; i < inputs.count; i++) gather_input_checks(run, &inputs.items[i]);
  MvObjects renamed = mv_renamed_subjects(run->ctx, run->view->id, run->compiled.query);
  for (int i = 0; i < renamed.count; i++) gather_input_checks(run, &renamed.items[i]);
  for (int i = 0; i < run->audit.count; i++)
    mv_audited_warn(run->ctx, run->audit.items[i], &run->warnings);
  if (run->mode->keeps_check_counts) mv_list_counted_checks(run);
}

/* Staging showed the checks the query's rows. But applying those can fire the user's triggers and
 * cascades, which may then change the table, or another that a check reads. */
static void reopen_exposed_checks(MvRun *run) {
  if (!mv_target_is_watched(run->compiled.target)) return;
  bool edits_itself = mv_may_edit_itself(run->ctx, run->compiled.target);
  for (int i = 0; i < run->audit.count; i++) {
    MvAudited *audited = run->audit.items[i];
    if (audited->result.status == MV_CHECK_PASSED &&
        mv_same_name(audited->result.subject, run->view->name) &&
        (edits_itself || check_reads(run, audited, true)))
      audited->result.status = MV_CHECK_PENDING;
  }
}

void mv_checks_accept_counts(MvRun *run) {
  for (int i = 0; i < run->audit.count && run->request->force; i++) {
    const MvAudited *audited = run->audit.items[i];
    if (audited->held_view && audited->form.kind == MV_ROW_COUNT &&
        audited->result.observed != MV_NO_COUNT)
      mv_check_set_baseline(run->ctx, audited->result.check_id, audited->result.observed);
  }
}

void mv_checks_share(MvRun *run) {
  MvCtx trial = mv_child(run->ctx);
  bool is_undisturbed =
      !run->wrote_while_staging && !(run->published && mv_target_is_watched(run->compiled.target));
  if (run->published || !is_undisturbed)
    mv_forget_results(&trial, is_undisturbed ? run->view->name : NULL);
  for (int i = 0; i < run->audit.count && is_undisturbed; i++)
    if (run->audit.items[i]->is_shareable) mv_share_result(&trial, run->audit.items[i]);
  mv_close(&trial); /* a result that is not shared is only worked out again */
}

void mv_checks_run_unlocked(MvRun *run) {
  bool table_is_current = !run->compiled.reshapes && mv_changes_writes(&run->changes) == 0;
  if (!table_is_current) reopen_exposed_checks(run);
  MvAudit now = {run->ctx};
  for (int i = 0; i < run->audit.count; i++) {
    MvAudited *audited = run->audit.items[i];
    if (mv_audited_is_pending(audited) &&
        (table_is_current ||
         (!mv_same_name(audited->result.subject, run->view->name) && !reads_view(run, audited))))
      MV_APPEND(run->ctx, now.items, now.count, audited);
  }
  for (int i = 0; i < now.count; i++)
    if (mv_audited_is_pending(now.items[i]))
      mv_audit_stored(&now, now.items[i]->result.subject, run->workspace);
}
