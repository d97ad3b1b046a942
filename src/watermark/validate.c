/* Judging an incremental view's definition before any run. */
#include "watermark/watermark.h"

#include "base/json.h"
#include "base/sql.h"
#include "schema/columns.h"
#include "trust/vet.h"
#include "watermark/rewrites.h"

static bool stores_its_query(MvCtx *ctx, const MvView *view) {
  return !mv_view_query_changed(ctx, view) &&
         mv_object(ctx, "main", view->name).kind == MV_OBJECT_TABLE;
}

static MvNames unpublished_columns(MvCtx *ctx, const char *name) {
  const MvView *view = mv_view_find(ctx, name);
  return view && !stores_its_query(ctx, view) ? mv_json_read_names(ctx, view->columns)
                                              : (MvNames){0};
}

MvEligibility mv_defined_eligibility(MvCtx *ctx, const MvView *view) {
  return mv_eligibility(ctx, view, view->settled_query, mv_json_read_names(ctx, view->columns),
                        unpublished_columns);
}

static bool has_all_names(const MvNames *names, const MvNames *wanted) {
  for (int i = 0; i < wanted->count; i++)
    if (mv_names_find(names, wanted->items[i]) < 0) return false;
  return true;
}

const char *mv_changed_option(MvCtx *ctx, const MvView *view) {
  if (!mv_same_name(view->incremental_column, view->published.incremental_column))
    return "the incremental_column changed";
  if (mv_same_text(view->unique_key, view->published.unique_key)) return NULL;
  MvNames key = mv_view_key(ctx, view->unique_key);
  MvNames published = mv_view_key(ctx, view->published.unique_key);
  return has_all_names(&key, &published) && has_all_names(&published, &key)
             ? NULL
             : "the unique_key changed";
}

static MvRunWindow window_with_inputs(MvCtx *ctx, const MvView *view) {
  MvRunWindow window = mv_run_window(ctx, view);
  MvCtx trial = mv_child(ctx);
  const char *query = mv_vet(&trial, view->settled_query);
  MvShape shape = mv_query_shape(&trial, query);
  const MvDating *dating = mv_dating(&trial, query, &shape,
                                     mv_shape_find(&shape, view->incremental_column), view->inputs);
  MvFollowedInputs inputs = mv_followed_inputs(&trial, view, query, dating);
  MvRunWindow widened =
      mv_window_with_rewrites(&trial, &inputs, dating, mv_own_window(&trial, view, dating));
  return mv_tried(ctx, &trial) ? widened : window;
}

const char *mv_describe_next_window(MvCtx *ctx, const MvView *view) {
  if (mv_view_query_changed(ctx, view) || view->published.mode != MV_MODE_INCREMENTAL ||
      mv_changed_option(ctx, view))
    return NULL;
  MvView present = *view;
  mv_view_read_inputs(ctx, &present);
  if (mv_view_inputs_changed(&present)) return NULL;
  MvRunWindow window = window_with_inputs(ctx, &present);
  return mv_window_describe(ctx, view, &window);
}

MvSpool **mv_sample_rows(MvCtx *ctx, const MvView *view, int width) {
  enum { SAMPLE_ROWS = 100, SAMPLE_MEMORY = 16 << 20, SAMPLE_CHUNK = 2048 };
  MvWorkspace *workspace = mv_workspace_new(ctx, SAMPLE_MEMORY);
  MvSpool **sample = mv_alloc(ctx, sizeof *sample * (size_t)width);
  for (int i = 0; sample && i < width; i++)
    if ((sample[i] = mv_spool_new(workspace, false))) sample[i]->chunk_size = SAMPLE_CHUNK;
  if (!sample || !mv_ok(ctx)) return NULL;
  MvCtx trial = mv_child(ctx);
  const char *sql = stores_its_query(&trial, view)
                        ? mv_format(&trial, "SELECT * FROM main.\"%w\"", view->name)
                        : mv_vet(&trial, view->settled_query);
  sqlite3_stmt *stmt = mv_compile(&trial, sql);
  MvRows *rows =
      sqlite3_column_count(stmt) == width ? mv_statement_rows(&trial, stmt, width) : NULL;
  MvDeadline deadline = mv_deadline(ctx, view->timeout, view->timeout_is_set);
  mv_deadline_arm(&deadline);
  for (int count = 0; mv_ok(ctx) && count < SAMPLE_ROWS && mv_next(rows); count++)
    for (int i = 0; i < width; i++) mv_spool_add_row(sample[i], &rows->row[i], 1, 0);
  mv_deadline_disarm(&trial, &deadline);
  mv_tried(ctx, &trial);
  return mv_ok(ctx) ? sample : NULL;
}

void mv_judge_sample(MvCtx *ctx, const MvView *view, MvSpool *const *sample, int column,
                     MvStrings *warnings) {
  MvGauge gauge = mv_gauge(ctx, view);
  MvRows *rows = sample ? mv_spool_rows(ctx, sample[column], 1, 0) : NULL;
  while (mv_ok(ctx) && mv_next(rows)) {
    MvPoint point = mv_gauge_read(&gauge, *rows->row);
    mv_gauge_add(&gauge, *rows->row, &point);
  }
  mv_gauge_warn(&gauge, warnings);
}
