#include "refresh/watermark.h"

#include "base/feed.h"
#include "base/memo.h"
#include "base/sql.h"
#include "query/columns.h"
#include "refresh/watermark_narrow.h"
#include "refresh/watermark_seal.h"

/* What depends only on the definition and the schema. */
typedef struct WatermarkPlan {
  MvEligibility eligibility;
  MvNarrowed narrowed;
  const char *in_table; /* joins the stored rows, t, to the wanted ones, w, by key */
} WatermarkPlan;

/* The rows of a statement that lie in the window, measured as they pass. */
typedef struct WindowRows {
  MvRows rows;
  MvRows *source;
  int column;
  MvRunWindow window;
  MvGauge gauge;
} WindowRows;

/* MvRun.mode_state. */
typedef struct WatermarkRun {
  MvSeal seal;
  WindowRows *rows; /* until staging ends */
} WatermarkRun;

static void add_warnings(MvCtx *ctx, MvNames *warnings, const MvEligibility *eligibility) {
  for (int i = 0; i < eligibility->warnings.count; i++)
    mv_names_add(ctx, warnings, eligibility->warnings.items[i]);
}

static void validate_watermark(MvCtx *ctx, const MvView *view, MvNames *warnings) {
  MvEligibility eligibility = mv_defined_eligibility(ctx, view);
  mv_require_eligible(ctx, &eligibility);
  add_warnings(ctx, warnings, &eligibility);
  /* A new view has nothing to keep, and its first run sees every value. */
  if (mv_ok(ctx) && view->id)
    mv_judge_sample(ctx, view, mv_sample_rows(ctx, view, eligibility.columns.count),
                    eligibility.column, &(MvNames){0});
}

static const void *build_watermark_plan(MvCtx *ctx, const char *key, const void *argument) {
  (void)key;
  const MvRun *run = argument;
  const char *query = mv_copy(ctx, run->query);
  WatermarkPlan *plan = mv_alloc(ctx, sizeof *plan);
  if (!plan) return NULL;
  plan->eligibility = mv_eligibility(ctx, run->view, query, mv_query_names(ctx, query), NULL);
  mv_require_eligible(ctx, &plan->eligibility);
  if (!mv_ok(ctx)) return NULL;
  plan->narrowed = mv_narrow(ctx, plan->eligibility.lineages.items[0], plan->eligibility.column);
  MvNames equalities = {0};
  for (int i = 0; i < run->key.terms.count; i++)
    MV_APPEND(ctx, equalities.items, equalities.count,
              mv_format(ctx, "t.%s = w.%s", run->key.terms.items[i], run->key.terms.items[i]));
  plan->in_table = mv_names_join(ctx, &equalities, "%s", " AND ");
  return plan;
}

static bool next_window_row(MvRows *rows) {
  WindowRows *self = (WindowRows *)rows;
  while (mv_ok(self->gauge.ctx) && mv_next(self->source)) {
    rows->row = self->source->row;
    MvPoint point = mv_gauge_read(&self->gauge, rows->row[self->column]);
    if (!mv_window_holds(&self->window, &point)) continue;
    mv_gauge_add(&self->gauge, rows->row[self->column], &point);
    return true;
  }
  return false;
}

static MvRows *window_rows(MvRun *run, const WatermarkPlan *plan, sqlite3_stmt *stmt,
                           MvRunWindow window) {
  int width = run->shape.count;
  WindowRows *rows = mv_rows_new(run->reading, sizeof *rows, width, next_window_row);
  if (!rows) return NULL;
  *rows = (WindowRows){rows->rows, mv_statement_rows(run->reading, stmt, width),
                       plan->eligibility.column, window, mv_gauge(run->ctx, run->view)};
  ((WatermarkRun *)run->mode_state)->rows = rows;
  return &rows->rows;
}

/* IN gives each row once, and in the order in which earlier runs wrote them. */
static MvRows *stored_rows_by_key(MvRun *run, const WatermarkPlan *plan, const MvSpool *wanted) {
  MvCtx *ctx = run->reading;
  const MvTarget *target = run->target;
  const char *table = mv_object_sql(ctx, &target->object);
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      mv_format(
          ctx,
          "SELECT %s, t.%s FROM %s AS t WHERE t.%s IN (SELECT t.%s FROM %s(?1) AS w CROSS JOIN %s AS t ON %s)",
          mv_target_columns_as(ctx, target, &run->shape), target->rowid, table, target->rowid,
          target->rowid, mv_feed(ctx, &run->shape), table, plan->in_table),
      NULL);
  mv_feed_bind(ctx, stmt, 1, mv_spool_rows(ctx, wanted, run->shape.count, 0));
  return mv_statement_rows(ctx, stmt, run->shape.count);
}

static const char *upserted_table_sql(MvRun *run, const MvRunWindow *window) {
  MvCtx *ctx = run->ctx;
  const MvView *view = run->view;
  const char *key = mv_names_join(ctx, &run->key.terms, "%s", ", ");
  const char *column = mv_format(ctx, "_mv_query.\"%w\"", view->incremental_column);
  return mv_format(ctx,
                   "WITH _mv_query(%s) AS (%s), _mv_window AS (SELECT * FROM _mv_query WHERE %s)"
                   " SELECT * FROM _mv_window UNION ALL SELECT * FROM %s"
                   " WHERE CASE WHEN (%s) IN (SELECT %s FROM _mv_window) THEN 0 ELSE 1 END",
                   mv_shape_list(ctx, &run->shape, "\"%w\""), view->settled_query,
                   mv_window_sql(ctx, window, column), mv_object_sql(ctx, &run->target->object),
                   key, key);
}

static void plan_window(MvRun *run, const WatermarkPlan *plan) {
  MvCtx *ctx = run->reading;
  int width = run->shape.count;
  MvRunWindow window = mv_run_window(ctx, run->view);
  run->slice = (MvSlice){MV_RUN_INCREMENTAL, mv_window_describe(run->ctx, run->view, &window),
                         .counts_reread = true};
  sqlite3_stmt *stmt = window.by_time || window.by_number
                           ? mv_narrowed_prepare(ctx, &plan->narrowed, &window)
                           : mv_prepare(ctx, run->query, NULL);
  MvRows *rows = window_rows(run, plan, stmt, window);
  MvSpool *wanted = mv_spool_new(run->workspace, false);
  if (!wanted) return;
  while (mv_next(rows)) mv_spool_add_row(wanted, rows->row, width, 0);
  run->slice.wanted = mv_spool_rows(ctx, wanted, width, 0);
  run->slice.stored = stored_rows_by_key(run, plan, wanted);
}

static void plan_watermark(MvRun *run) {
  MvCtx *ctx = run->ctx;
  const MvView *view = run->view;
  const char *key =
      mv_format(ctx, "%Q %Q %s", view->incremental_column, view->unique_key, run->query);
  const WatermarkPlan *plan = mv_memo(ctx, build_watermark_plan, key, run);
  WatermarkRun *state = run->mode_state = mv_alloc(ctx, sizeof *state);
  if (!plan || !state) return;
  add_warnings(ctx, &run->warnings, &plan->eligibility);
  if (!run->rebuild_reason) run->rebuild_reason = mv_changed_option(ctx, view);
  state->seal = mv_seal_read(run);
  if (!run->rebuild_reason) {
    plan_window(run, plan);
    return;
  }
  run->slice.reason = run->rebuild_reason;
  run->slice.wanted =
      window_rows(run, plan, mv_prepare(run->reading, run->query, NULL), (MvRunWindow){0});
}

/* A rebuild starts afresh: a watermark above its rows would have the next run miss what follows. */
static void advance_watermark(MvRun *run) {
  WindowRows *rows = ((WatermarkRun *)run->mode_state)->rows;
  MvGauge *gauge = &rows->gauge;
  bool rebuilt = run->slice.kind == MV_RUN_FULL;
  /* Only a run that is blocked needs this. */
  if (!rebuilt &&
      (mv_audit_has_pending(&run->audit) || mv_audit_blocks(&run->audit, run->settings.gate)))
    run->slice.would_be = upserted_table_sql(run, &rows->window);
  run->view->watermark = mv_gauge_watermark(gauge, rebuilt ? mv_null() : run->view->watermark);
  mv_gauge_warn(gauge, &run->warnings);
}

static void confirm_seal(MvRun *run) {
  mv_seal_confirm(run, &((WatermarkRun *)run->mode_state)->seal);
}

static void renew_seal(MvRun *run) {
  mv_seal_renew(run, &((WatermarkRun *)run->mode_state)->seal);
}

const MvModeHooks *mv_watermark_hooks(void) {
  static const MvModeHooks hooks = {validate_watermark, plan_watermark, advance_watermark,
                                    confirm_seal,       renew_seal,     mv_seal_remove};
  return &hooks;
}
