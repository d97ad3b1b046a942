/* A run computes the rows from the start of its window on, and upserts them.
 *
 *   plan      The window is the watermark minus the lookback (window.h), widened for what inputs
 *             have rewritten (rewrites.h). The query reads only what that needs (pushdown.h).
 *             Buckets that a purge has cut are found (cuts.h), and left out if they are old enough.
 *   staged    The watermark advances, and a run that would overwrite a cut bucket is refused.
 *   applying  Under the lock: no input was published, and the table was not edited, meanwhile.
 *   applied   The guard (guard.h) and the census of the sources (census.h) are saved.
 *
 * A stored bucket may be the only record of rows that were purged since. So unless the run is
 * forced, no bucket is replaced by one that was computed from only a part of its rows. */
#include "watermark/watermark.h"

#include "base/memo.h"
#include "base/sql.h"
#include "trust/pin.h"
#include "watermark/cuts.h"
#include "watermark/guard.h"
#include "watermark/purge.h"
#include "watermark/rewrites.h"
#include "watermark/slice.h"
#include "watermark/undated.h"

/* What depends only on the definition and the schema. */
typedef struct WatermarkPlan {
  MvEligibility eligibility;
  MvWindowQuery windowed;
} WatermarkPlan;

/* The rows of a statement that lie in the window, measured as they pass. */
typedef struct WindowRows {
  MvRows rows;
  MvRows *source;
  int column;
  MvRunWindow window;
  MvRanks other_buckets; /* that count as in the window */
  MvGauge gauge;
} WindowRows;

/* MvRun.mode_state. */
typedef struct WatermarkRun {
  MvEditGuard guard;
  MvCensus census;
  MvFollowedInputs inputs;
  /* The rest lasts until staging ends. */
  const WatermarkPlan *plan;
  WindowRows *rows;
  const MvSpool *wanted; /* NULL in a rebuild */
  MvRanks cut;           /* the recomputed buckets whose start was purged */
} WatermarkRun;

static void add_warnings(MvCtx *ctx, MvStrings *warnings, const MvEligibility *eligibility) {
  for (int i = 0; i < eligibility->warnings.count; i++)
    mv_strings_add(ctx, warnings, eligibility->warnings.items[i]);
}

static void validate_watermark(MvCtx *ctx, const MvView *view, MvStrings *warnings) {
  MvEligibility eligibility = mv_defined_eligibility(ctx, view);
  mv_require_eligible(ctx, &eligibility);
  add_warnings(ctx, warnings, &eligibility);
  /* A new view has nothing to keep, and its first run sees every value. */
  if (mv_ok(ctx) && view->id)
    mv_judge_sample(ctx, view, mv_sample_rows(ctx, view, eligibility.columns.count),
                    eligibility.column, &(MvStrings){0});
}

static const void *build_watermark_plan(MvCtx *ctx, const char *key, const void *argument) {
  (void)key;
  const MvRun *run = argument;
  const char *query = mv_copy(ctx, run->compiled.query);
  WatermarkPlan *plan = mv_alloc(ctx, sizeof *plan);
  if (!plan) return NULL;
  MvNames columns = {0};
  for (int i = 0; i < run->compiled.shape.count; i++)
    MV_APPEND(ctx, columns.items, columns.count, mv_copy(ctx, run->compiled.shape.columns[i].name));
  plan->eligibility = mv_eligibility(ctx, run->view, query, columns, NULL);
  mv_require_eligible(ctx, &plan->eligibility);
  if (!mv_ok(ctx)) return NULL;
  const char *pinned = mv_pinned(ctx, query);
  const MvTree *tree = pinned == query ? plan->eligibility.tree : mv_outline(ctx, pinned, NULL);
  if (mv_ok(ctx)) plan->windowed = mv_push_down_window(ctx, tree->root, plan->eligibility.column);
  return plan;
}

static bool next_window_row(MvRows *rows) {
  WindowRows *self = (WindowRows *)rows;
  while (mv_ok(self->gauge.ctx) && mv_next(self->source)) {
    rows->row = self->source->row;
    MvPoint point = mv_gauge_read(&self->gauge, rows->row[self->column]);
    if (!mv_window_holds(&self->window, &point) &&
        !mv_ranks_have(&self->other_buckets, mv_point_rank(&point)))
      continue;
    mv_gauge_add(&self->gauge, rows->row[self->column], &point);
    return true;
  }
  return false;
}

static WindowRows *window_rows(MvRun *run, MvRows *source, MvRunWindow window) {
  const WatermarkRun *state = run->mode_state;
  WindowRows *rows =
      mv_rows_new(run->reading, sizeof *rows, run->compiled.shape.count, next_window_row);
  if (!rows) return NULL;
  rows->source = source;
  rows->column = state->plan->eligibility.column;
  rows->window = window;
  rows->gauge = mv_gauge(run->ctx, run->view);
  return rows;
}

/* NULL on error. */
static MvSpool *spool_window(MvRun *run, WindowRows *rows) {
  MvSpool *spool = rows ? mv_spool_new(run->workspace, false) : NULL;
  while (spool && mv_next(&rows->rows))
    mv_spool_add_row(spool, rows->rows.row, run->compiled.shape.count, 0);
  return spool;
}

static MvSpool *compute_window(MvRun *run, WatermarkRun *state) {
  MvCtx *ctx = run->reading;
  MvRunWindow window = state->census.window;
  MvUndated undated = mv_find_undated(ctx, &state->census);
  MvRunWindow read = undated.found ? (MvRunWindow){0} : window;
  sqlite3_stmt *stmt = mv_window_query_prepare(ctx, &state->plan->windowed, &read);
  state->rows = window_rows(run, mv_statement_rows(ctx, stmt, run->compiled.shape.count), window);
  if (state->rows) state->rows->other_buckets = undated.buckets;
  return spool_window(run, state->rows);
}

/* The window that a cut bucket must lie before, for the run to leave it as it is stored and go on.
 * That is the run's own, before any input widened it. But a refused run does not advance the
 * watermark, so it could never pass the bucket. Once the user has been told, and newer rows have
 * come since, the window that those give counts. */
static MvRunWindow window_that_must_be_computed(MvRun *run, WatermarkRun *state) {
  MvCtx *ctx = run->ctx;
  MvView next = *run->view;
  next.watermark = mv_gauge_watermark(&state->rows->gauge, run->view->watermark);
  MvPoint refused = mv_point(ctx, run->view->refused_watermark);
  MvPoint reached = mv_point(ctx, next.watermark);
  bool has_moved_on = mv_point_is_dated(&refused) && mv_point_is_dated(&reached) &&
                      mv_point_before(&refused, &reached) && !run->request->force;
  return mv_own_window(ctx, has_moved_on ? &next : run->view, state->census.dating);
}

/* Returns the rows that are still wanted. */
static MvSpool *leave_out_cut_buckets(MvRun *run, WatermarkRun *state, MvSpool *wanted,
                                      const MvPoints *buckets) {
  MvCtx *ctx = run->ctx;
  if (state->cut.count == 0) return wanted;
  MvRunWindow needed = window_that_must_be_computed(run, state);
  const MvPoint *last = NULL;
  for (int i = 0; i < buckets->count; i++) {
    const MvPoint *bucket = &buckets->items[i];
    if (mv_ranks_have(&state->cut, mv_point_rank(bucket)) && !mv_window_holds(&needed, bucket))
      last = bucket;
  }
  if (!last) return wanted;
  int64_t rank = mv_point_rank(last);
  const MvValue *value =
      mv_find_bucket(ctx, mv_spool_rows(run->reading, wanted, run->compiled.shape.count, 0),
                     state->plan->eligibility.column, &(MvRanks){.items = &rank, .count = 1});
  if (!value) return wanted;
  mv_strings_add(
      ctx, &run->warnings,
      mv_format(
          ctx,
          "the source has lost rows of the buckets up to %s = %s, as after a purge, so those were left as they are stored, without any later change",
          run->view->incremental_column, mv_value_describe(ctx, value)));
  state->rows = window_rows(run, mv_spool_rows(run->reading, wanted, run->compiled.shape.count, 0),
                            mv_window_after(&needed, last));
  return spool_window(run, state->rows);
}

static void plan_window(MvRun *run, WatermarkRun *state, const MvDating *dating) {
  MvCtx *ctx = run->reading;
  MvRunWindow own = mv_own_window(ctx, run->view, dating);
  MvRunWindow window = mv_window_with_rewrites(ctx, &state->inputs, dating, own);
  run->slice = (MvSlice){.kind = MV_RUN_INCREMENTAL,
                         .reason = mv_window_describe(run->ctx, run->view, &window),
                         .counts_reread = true};
  state->census = mv_census_take(run, dating, window);
  state->census.purged_through = mv_inputs_purged_through(ctx, &state->inputs);
  MvSpool *computed = compute_window(run, state);
  if (!computed || !mv_ok(run->ctx)) return;
  MvPoints buckets = mv_recomputed_buckets(run, dating, computed);
  MvStoredQuery stored = {.query = state->plan->windowed,
                          .shape = run->compiled.shape,
                          .column = state->plan->eligibility.column,
                          .key = &run->compiled.key.columns,
                          .size = dating->size,
                          .computed = computed};
  state->cut = mv_find_cuts(run, &state->census, &stored, &buckets);
  state->inputs.purges_are_taken_in =
      state->cut.count == 0 && mv_window_holds(&own, &state->census.purged_through);
  MvSpool *wanted = leave_out_cut_buckets(run, state, computed, &buckets);
  if (!wanted) return;
  state->wanted = wanted;
  if (wanted != computed) buckets = mv_recomputed_buckets(run, dating, wanted);
  run->slice.wanted = mv_spool_rows(ctx, wanted, run->compiled.shape.count, 0);
  run->slice.stored = mv_replaced_rows(run, dating, wanted, &buckets, &window);
}

static void plan_rebuild(MvRun *run, WatermarkRun *state, const MvDating *dating) {
  MvCtx *ctx = run->reading;
  MvRows *all = mv_statement_rows(ctx, mv_prepare(ctx, run->compiled.pinned, NULL),
                                  run->compiled.shape.count);
  state->census = mv_census_blank(run, dating);
  state->rows = window_rows(run, all, (MvRunWindow){0});
  run->slice.reason = run->rebuild_reason;
  run->slice.wanted = state->rows ? &state->rows->rows : NULL;
}

static void plan_watermark(MvRun *run) {
  MvCtx *ctx = run->ctx;
  const MvView *view = run->view;
  const char *key = mv_format(ctx, "%Q %Q %s %s", view->incremental_column, view->unique_key,
                              mv_shape_list(ctx, &run->compiled.shape, "%Q"), run->compiled.query);
  const WatermarkPlan *plan = mv_memo(ctx, build_watermark_plan, key, run);
  WatermarkRun *state = run->mode_state = mv_alloc(ctx, sizeof *state);
  if (!plan || !state) return;
  state->plan = plan;
  add_warnings(ctx, &run->warnings, &plan->eligibility);
  if (!run->rebuild_reason) run->rebuild_reason = mv_changed_option(ctx, view);
  state->guard = mv_guard_read(run);
  const MvDating *dating = mv_dating(ctx, run->compiled.pinned, &run->compiled.shape,
                                     plan->eligibility.column, view->inputs);
  state->inputs = mv_followed_inputs(ctx, run->view, run->compiled.query, dating);
  mv_want_bucket_index(run, dating);
  if (run->rebuild_reason)
    plan_rebuild(run, state, dating);
  else
    plan_window(run, state, dating);
}

/* A rebuild starts afresh: a watermark above its rows would have the next run miss what follows. */
static void advance_watermark(MvRun *run) {
  MV_ASSERT(run->view->mode == MV_MODE_INCREMENTAL);
  WatermarkRun *state = run->mode_state;
  MvView *view = run->view;
  MvGauge *gauge = &state->rows->gauge;
  bool rebuilt = run->slice.kind == MV_RUN_FULL;
  /* Only a run that is blocked needs this. */
  if (!rebuilt && (mv_audit_has_pending(&run->audit) ||
                   mv_audit_blocks(&run->audit, run->publication->settings.gate)))
    run->slice.would_be = mv_table_after_run_sql(run, state->census.dating, &state->rows->window);
  view->watermark = mv_gauge_watermark(gauge, rebuilt ? mv_null() : view->watermark);
  mv_gauge_warn(gauge, &run->warnings);
  if (mv_refuse_overwriting(run, &state->census, &state->cut, state->plan->eligibility.column,
                            state->wanted))
    view->refused_watermark = view->watermark;
  /* What a forced run stores is the bucket from then on. */
  mv_census_advance(run, &state->census, run->request->force ? &(MvRanks){0} : &state->cut);
}

static void confirm_watermark_state(MvRun *run) {
  const WatermarkRun *state = run->mode_state;
  mv_confirm_inputs(run, &state->inputs);
  mv_guard_confirm(run, &state->guard);
}

static void save_watermark_state(MvRun *run) {
  const WatermarkRun *state = run->mode_state;
  mv_guard_renew(run, &state->guard);
  if (run->slice.kind == MV_RUN_FULL) mv_view_forget_sources(run->ctx, run->view);
  mv_census_save(run, &state->census);
  mv_follow_inputs(run, &state->inputs);
}

static void watch_any_staged_run(MvRun *run) {
  mv_protect_history(run);
  if (run->view->mode != MV_MODE_INCREMENTAL) run->view->watermark = mv_null();
}

/* Tells incremental readers what the run wrote. */
static void watch_any_applied_run(MvRun *run) {
  const MvView *view = run->view;
  mv_note_rewrites(run);
  /* Not when the mode is changed, for that can be undone, and the rebuild goes by the tallies. */
  if (view->published.mode == MV_MODE_INCREMENTAL && view->mode != MV_MODE_INCREMENTAL)
    mv_view_forget_sources(run->ctx, view);
}

static bool has_table_worth_guarding(const MvRun *run) {
  return mv_is_worth_guarding(run, run->record.rows.total);
}

const MvModeHooks *mv_watermark_hooks(void) {
  static const MvModeHooks hooks = {.upserts = true,
                                    .explain = mv_explain_incremental,
                                    .validate = validate_watermark,
                                    .plan = plan_watermark,
                                    .staged = advance_watermark,
                                    .applying = confirm_watermark_state,
                                    .applied = save_watermark_state,
                                    .any_staged = watch_any_staged_run,
                                    .any_applied = watch_any_applied_run,
                                    .keeps_check_counts = has_table_worth_guarding,
                                    .retire = mv_guard_remove};
  return &hooks;
}
