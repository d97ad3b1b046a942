#include "tracked/tracked.h"

#include "base/sql.h"
#include "capture/receipt.h"
#include "capture/subscription.h"
#include "maintain/engine.h"
#include "maintain/state_table.h"
#include "refresh/indexes.h"

static bool follows_its_tables(const MvRun *run) {
  const MvTracking *tracking = run->mode_state;
  return !tracking->plan->untrackable;
}

static void validate_tracked(MvCtx *ctx, const MvView *view, MvStrings *warnings) {
  const MvTrackingPlan *plan = mv_tracking_plan(ctx, mv_as_defined(ctx, view->settled_query));
  if (plan && plan->untrackable)
    mv_strings_add(ctx, warnings, mv_format(ctx, "every run will be full: %s", plan->untrackable));
}

static void retire_tracked(MvCtx *ctx, const MvView *view) {
  mv_exec(ctx, "DELETE FROM main._mv_plans WHERE view_id = ?1", MV_BIND(mv_int(view->id)));
  mv_stop_following(ctx, view->id, NULL, 0);
}

/* Triggers that are put in only now have missed whatever was written since the snapshot. Unless
 * that is nothing, the position stays unknown, and the next run is full too. */
static void advance_position(MvRun *run, const MvTracking *tracking, MvFollowed *followed) {
  if (!mv_has_changed(followed)) return;
  bool was_logged = followed->log_id != 0;
  if (followed->doubt || followed->is_unsteady)
    mv_start_following(run->ctx, followed, run->view->id);
  if (followed->is_unsteady || (!was_logged && !tracking->undisturbed)) return;
  if (!was_logged) followed->now = mv_present_position(run->ctx, followed);
  mv_save_position(run->ctx, followed, run->view->id, &followed->now);
}

static void before_applying(MvRun *run) {
  enum { WRITES_NOT_WORTH_LOGGING = 10000 };
  MvCtx *ctx = run->ctx;
  MvTracking *tracking = run->mode_state;
  MvFollowed *own = &tracking->own;
  tracking->undisturbed =
      tracking->data_version == mv_select_int(ctx, "PRAGMA main.data_version", NULL) &&
      !run->wrote_while_staging;
  if (own->log_id && !tracking->undisturbed) {
    MvPosition present = mv_present_position(ctx, own);
    run->must_retry = !mv_same_position(&present, &own->now);
    if (run->must_retry) return;
  }
  if (follows_its_tables(run) && !mv_same_text(tracking->saved.environment, tracking->environment))
    mv_rebuild_collated_indexes(run);
  /* Before the apply, since the user's triggers on the table may write to its sources. */
  for (int i = 0; i < run->followed_count; i++) advance_position(run, tracking, &run->followed[i]);
  if (own->log_id && run->slice.whole &&
      mv_changes_writes(&run->changes) > WRITES_NOT_WORTH_LOGGING &&
      !mv_is_followed_by_others(ctx, own, run->view->id))
    mv_remove_log(ctx, run->view->name);
}

static void follow_own_table(MvRun *run, MvTracking *tracking) {
  MvCtx *ctx = run->ctx;
  MvFollowed *own = &tracking->own;
  if (!mv_has_changed(own) && mv_changes_writes(&run->changes) == 0 && !run->compiled.reshapes &&
      !run->slice.whole &&
      tracking->saved.schema_version == mv_select_int(ctx, "PRAGMA main.schema_version", NULL))
    return;
  bool is_known =
      (own->log_id || tracking->undisturbed || !run->compiled.target->rowid) &&
      !(mv_changes_writes(&run->changes) > 0 && mv_may_edit_itself(run->ctx, run->compiled.target));
  *own = mv_own_table(run, true);
  if (!own->table || own->table->obstacle) return;
  mv_locate(ctx, own, run->view->id);
  if (own->doubt || !is_known || mv_rowids_were_renumbered(ctx)) {
    mv_start_following(ctx, own, run->view->id);
    own->now = mv_present_position(ctx, own);
  }
  own->now.row_count = run->view->row_count;
  if (is_known) mv_save_position(ctx, own, run->view->id, &own->now);
}

/* Leaves the logs of tables that the query and its checks no longer read. */
static void leave_other_logs(MvRun *run, MvTracking *tracking, bool has_litter) {
  MvCtx *ctx = run->ctx;
  int64_t count = mv_select_int(ctx, "SELECT count(*) FROM main._mv_positions WHERE view_id = ?1",
                                MV_BIND(mv_int(run->view->id)));
  if (!has_litter && count == run->followed_count + 1) return;
  int64_t *kept = NULL;
  int kept_count = 0;
  MV_APPEND(ctx, kept, kept_count, tracking->own.log_id);
  for (int i = 0; i < run->followed_count; i++)
    MV_APPEND(ctx, kept, kept_count, run->followed[i].log_id);
  mv_stop_following(ctx, run->view->id, kept, kept_count);
}

/* Returns what the names of the view's state tables now start with, or NULL if it has none. */
static const char *write_state(MvRun *run, const MvTracking *tracking) {
  const MvGraph *graph = tracking->plan->graph;
  if (!tracking->has_state || !mv_graph_keeps_state(graph)) return NULL;
  if (!tracking->step) return tracking->saved.state;
  const char *state = tracking->makes_state_tables ? mv_new_state_name(run->ctx, run->view->id)
                                                   : tracking->saved.state;
  mv_write_state(run->ctx, graph, tracking->step->results, state, tracking->makes_state_tables);
  return state;
}

static void save_plan(MvRun *run, const MvTracking *tracking, const char *state) {
  MvCtx *ctx = run->ctx;
  mv_exec(
      ctx,
      "REPLACE INTO main._mv_plans(view_id, signature, strategy, side_table, schema_version, environment, foreign_ddl, user_objects, overrun, heavy_runs) VALUES (?1, ?2, ?3, ?4, 0, ?5, ?6, ?7, ?8, ?9)",
      MV_BIND(mv_int(run->view->id), mv_text(tracking->plan->signature),
              mv_text(state ? tracking->plan->identity : NULL), mv_text(state),
              mv_text(tracking->environment), mv_int(tracking->schema_age.statements),
              mv_int(tracking->schema_age.objects), mv_int(tracking->overrun),
              mv_int(tracking->heavy_runs)));
}

static void after_applying(MvRun *run) {
  MvCtx *ctx = run->ctx;
  MvTracking *tracking = run->mode_state;
  if (!follows_its_tables(run)) {
    retire_tracked(ctx, run->view);
    return;
  }
  follow_own_table(run, tracking);
  const char *state = write_state(run, tracking);
  save_plan(run, tracking, state);
  leave_other_logs(run, tracking,
                   run->slice.kind == MV_RUN_FULL || !mv_same_text(state, tracking->saved.state));
  if (tracking->own.log_id) mv_write_receipt(ctx, tracking->own.log_id, run->view->id);
  mv_exec(ctx, "UPDATE main._mv_plans SET schema_version = ?2 WHERE view_id = ?1",
          MV_BIND(mv_int(run->view->id),
                  mv_int(mv_select_int(ctx, "PRAGMA main.schema_version", NULL))));
}

static void look_for_clock_words(MvRun *run, const MvTrackingPlan *plan) {
  for (int i = 0; follows_its_tables(run) && plan->clock_tests && i < plan->table_count; i++) {
    MvFollowed *followed = &run->followed[i];
    if (!plan->clock_tests[i] || !mv_has_changed(followed)) continue;
    MvCtx trial = mv_child(run->ctx);
    const char *name = followed->table->base.object.name;
    followed->is_unsteady =
        mv_any_written_row(&trial, followed, plan->clock_tests[i]) || !mv_ok(&trial);
    if (followed->is_unsteady)
      mv_strings_add(
          run->ctx, &run->warnings,
          mv_ok(&trial)
              ? mv_format(
                    run->ctx,
                    "runs are full while '%s' hands a date function a word such as 'now'; store a time instead",
                    name)
              : mv_format(
                    run->ctx,
                    "runs are full while the argument of a date function fails on a row of '%s' (%s); mend that row",
                    name, mv_error(&trial)));
    mv_tried(run->ctx, &trial);
  }
}

static void look_for_blobs(MvRun *run, const MvTrackingPlan *plan) {
  for (int i = 0; follows_its_tables(run) && i < plan->table_count; i++) {
    MvFollowed *followed = &run->followed[i];
    if (!plan->blob_tests[i] || !mv_has_changed(followed) || followed->is_unsteady) continue;
    MvCtx trial = mv_child(run->ctx);
    followed->is_unsteady = mv_any_written_row(&trial, followed, plan->blob_tests[i]);
    mv_tried(run->ctx, &trial);
    if (followed->is_unsteady)
      mv_strings_add(
          run->ctx, &run->warnings,
          mv_format(
              run->ctx,
              "runs are full while an untyped column of '%s' holds a blob, which a blob handle can write without a trigger; an index on the column rules that out",
              followed->table->base.object.name));
  }
}

static void after_staging(MvRun *run) {
  MvTracking *tracking = run->mode_state;
  if (!tracking->is_bare) {
    look_for_clock_words(run, tracking->plan);
    look_for_blobs(run, tracking->plan);
  }
  mv_want_slice_index(run, tracking);
  mv_shed_indexes_if_heavy(run);
}

static void after_setback(MvCtx *ctx, const MvView *view) {
  mv_remove_broken_logs(ctx, view->id);
}

const MvModeHooks *mv_tracked_hooks(void) {
  static const MvModeHooks hooks = {.explain = mv_explain_tracked,
                                    .validate = validate_tracked,
                                    .plan = mv_plan_tracked,
                                    .pending = mv_tracked_pending,
                                    .staged = after_staging,
                                    .applying = before_applying,
                                    .applied = after_applying,
                                    .unpublished = after_setback,
                                    .keeps_check_counts = follows_its_tables,
                                    .retire = retire_tracked};
  return &hooks;
}
