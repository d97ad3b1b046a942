/* An incremental view can be the only record of source rows that were purged. So a rebuild that
 * nobody asked for by name must neither lose a stored key nor shrink a stored bucket.
 *
 * Lost keys are found by comparing the table with the new query. A bucket may shrink because the
 * query was edited, which is no loss, so that is judged by the published query: first by the
 * tallies (purge.h), and where those cannot tell, by the stored rows (shrink.h). */
#include "watermark/watermark.h"

#include "base/sql.h"
#include "refresh/refusal.h"
#include "schema/columns.h"
#include "trust/pin.h"
#include "trust/vet.h"
#include "watermark/purge.h"
#include "watermark/rewrites.h"
#include "watermark/shrink.h"
#include "watermark/slice.h"

#define ASK_BY_NAME                                                                                \
  "undo the change to keep them, or let them go with SELECT mv_refresh(%Q, 'rebuild', 1)"

typedef struct ShapedQuery {
  const char *sql; /* NULL if there is none */
  MvShape shape;
} ShapedQuery;

typedef struct History {
  MvRun *run;
  MvCtx *ctx;
  const char *column; /* that dates the stored rows */
  MvNames key;        /* of the stored rows; none if the table lacks a column of it */
  MvRunWindow window; /* the one that a run under the published definition would have */
  ShapedQuery old;    /* the published query, unless it no longer compiles */
} History;

static bool has_columns(const MvShape *shape, const MvNames *names) {
  for (int i = 0; i < names->count; i++)
    if (mv_shape_find(shape, names->items[i]) < 0) return false;
  return true;
}

static const char *select_from(MvCtx *ctx, const ShapedQuery *query, const char *columns) {
  return mv_format(ctx, "WITH _mv_rows(%s) AS (%s) SELECT %s FROM _mv_rows",
                   mv_shape_list(ctx, &query->shape, "\"%w\""), query->sql, columns);
}

static const char *stored_values_sql(const History *history) {
  return mv_target_column_sql(history->ctx, history->run->compiled.target, history->column);
}

static ShapedQuery published_query(MvRun *run) {
  MvCtx *ctx = run->reading;
  if (!mv_view_query_changed(ctx, run->view))
    return (ShapedQuery){run->compiled.pinned, run->compiled.shape};
  MvCtx trial = mv_child(ctx);
  const char *sql = mv_copy(ctx, mv_vet(&trial, run->view->published.query));
  if (!mv_tried(ctx, &trial)) return (ShapedQuery){0};
  return (ShapedQuery){mv_pinned(ctx, sql), mv_query_shape(ctx, sql)};
}

/* Where the published query no longer compiles, as after a rename, the new one stands in for it. A
 * column with a new name stands for the stored one in its place, if that name has gone. */
static ShapedQuery stand_in_query(const MvRun *run) {
  const MvShape *stored = &run->compiled.target->shape;
  const MvShape *shape = &run->compiled.shape;
  ShapedQuery query = {.sql = run->compiled.pinned};
  for (int i = 0; i < shape->count; i++) {
    MvColumn column = shape->columns[i];
    if (i < stored->count && mv_shape_find(stored, column.name) < 0 &&
        mv_shape_find(shape, stored->columns[i].name) < 0)
      column.name = stored->columns[i].name;
    MV_APPEND(run->reading, query.shape.columns, query.shape.count, column);
  }
  return query;
}

/* A table from another mode has no watermark, so its newest value stands in. The lookback may have
 * been changed to suit another column, and then does not count. */
static MvRunWindow published_window(const History *history) {
  MvCtx *ctx = history->ctx;
  MvView view = *history->run->view;
  if (!mv_same_name(view.incremental_column, history->column)) view.lookback = "0";
  if (view.published.mode == MV_MODE_INCREMENTAL) return mv_run_window(ctx, &view);
  MvGauge gauge = mv_gauge(ctx, &view);
  MvRows *rows = mv_stored_dates(history->run, history->column);
  while (mv_next(rows)) {
    MvPoint point = mv_point(ctx, *rows->row);
    mv_gauge_add(&gauge, *rows->row, &point);
  }
  view.watermark = mv_gauge_watermark(&gauge, mv_null());
  return mv_run_window(ctx, &view);
}

/* The query that shows which stored rows are still to be had. If the new one lacks their columns,
 * the old one still shows whether the source has them. */
static ShapedQuery find_successor(const History *history) {
  const MvRun *run = history->run;
  ShapedQuery candidates[] = {{run->compiled.pinned, run->compiled.shape}, history->old};
  for (int i = 0; i < MV_COUNT(candidates); i++)
    if (has_columns(&candidates[i].shape, &history->key) &&
        mv_shape_find(&candidates[i].shape, history->column) >= 0)
      return candidates[i];
  return candidates[0];
}

/* The successor's column that stands for the one that dates the stored rows, or NULL. */
static const char *successor_column(const History *history, const ShapedQuery *successor) {
  const char *renamed = history->run->view->incremental_column;
  if (mv_shape_find(&successor->shape, history->column) >= 0) return history->column;
  return mv_shape_find(&successor->shape, renamed) >= 0 ? renamed : NULL;
}

/* INT64_MAX if it returns none. */
static int64_t oldest_returned_rank(const History *history, const ShapedQuery *query,
                                    const char *column) {
  MvCtx *ctx = history->ctx;
  int64_t oldest = INT64_MAX;
  if (!column) return oldest;
  sqlite3_stmt *stmt = mv_compile(ctx, select_from(ctx, query, mv_format(ctx, "\"%w\"", column)));
  while (mv_step(ctx, stmt)) {
    MvPoint point = mv_column_point(ctx, stmt, 0);
    if (!mv_point_is_dated(&point)) continue;
    if (mv_point_rank(&point) < oldest) oldest = mv_point_rank(&point);
    /* Any stored row that is older still lies before the window. */
    if (!mv_window_holds(&history->window, &point)) break;
  }
  mv_release(ctx, stmt);
  return oldest;
}

/* The dating values of the stored rows that the successor does not return. A row whose key it still
 * returns has only moved on in time. Without a key to compare, the value itself is one.
 * For v(k, day) with the key k:
 *   SELECT day FROM v WHERE CASE WHEN ("k") IN (<k of the successor>) THEN 0 ELSE 1 END */
static const char *lost_values_sql(const History *history, const ShapedQuery *successor,
                                   const char *column) {
  MvCtx *ctx = history->ctx;
  const char *stored = mv_format(ctx, "\"%w\"", history->column);
  const char *returned = column ? mv_format(ctx, "\"%w\"", column) : NULL;
  if (history->key.count > 0 && has_columns(&successor->shape, &history->key))
    stored = returned = mv_names_join(ctx, &history->key, "\"%w\"", ", ");
  if (!returned) return stored_values_sql(history);
  return mv_format(ctx, "%s WHERE CASE WHEN (%s) IN (%s) THEN 0 ELSE 1 END",
                   stored_values_sql(history), stored, select_from(ctx, successor, returned));
}

typedef struct LostRows {
  int64_t count;
  const char *example;
} LostRows;

/* A row in the window may go, as after an ordinary delete, unless all that was older has gone too.
 */
static LostRows find_lost_rows(const History *history, const ShapedQuery *successor) {
  MvCtx *ctx = history->ctx;
  const char *column = successor_column(history, successor);
  int64_t oldest_returned = oldest_returned_rank(history, successor, column);
  sqlite3_stmt *stmt = mv_compile(ctx, lost_values_sql(history, successor, column));
  LostRows lost = {0};
  while (mv_step(ctx, stmt)) {
    MvValue value = mv_column_value(ctx, stmt, 0);
    MvPoint point = mv_point(ctx, value);
    if (mv_point_is_dated(&point) && mv_window_holds(&history->window, &point) &&
        mv_point_rank(&point) >= oldest_returned)
      continue;
    if (lost.count++ == 0) lost.example = mv_value_describe(ctx, &value);
  }
  return lost;
}

static void refuse_losing_rows(const History *history, LostRows lost, bool is_by_edit) {
  MvRun *run = history->run;
  const char *plural = lost.count == 1 ? "" : "s";
  if (!mv_ok(history->ctx)) return;
  if (is_by_edit)
    mv_refuse(
        run,
        "it needs a rebuild (%s), and the new query does not return the key%s of %lld stored row%s, such as %s = %s; that comes from the edit, not from a purge, so if you meant it, run SELECT mv_refresh(%Q, 'rebuild', 1)",
        run->slice.reason, plural, (sqlite3_int64)lost.count, plural, history->column, lost.example,
        run->view->name);
  else
    mv_refuse(
        run,
        "it needs a rebuild (%s), which would lose %lld stored row%s that the query no longer returns, such as %s = %s; " ASK_BY_NAME,
        run->slice.reason, (sqlite3_int64)lost.count, plural, history->column, lost.example,
        run->view->name);
}

static bool changes_rows_before_window(const History *history) {
  const MvRun *run = history->run;
  int column = mv_shape_find(&run->compiled.shape, history->column);
  if (column < 0) return true;
  MvRows *rows = mv_changed_rows(history->ctx, &run->changes, run->changes.stale);
  while (mv_next(rows)) {
    MvPoint point = mv_point(history->ctx, rows->row[column]);
    if (!mv_window_holds(&history->window, &point)) return true;
  }
  return false;
}

static MvPoints stored_buckets_in_window(const History *history) {
  MvCtx *ctx = history->ctx;
  MvPoints buckets = {0};
  MvRows *rows = mv_stored_dates(history->run, history->column);
  while (mv_next(rows)) {
    MvPoint point = mv_point(ctx, *rows->row);
    if (mv_window_holds(&history->window, &point)) mv_points_add(ctx, &buckets, point);
  }
  mv_points_sort(&buckets);
  return buckets;
}

/* For a view without tallies. Sums in another unit say nothing about the number of rows. */
static bool looks_purged(const History *history, const MvStoredQuery *stored,
                         const MvPoints *buckets) {
  MvRun *run = history->run;
  if (!stored->size.exact && mv_view_inputs_changed(run->view)) return false;
  return mv_history_has_shrunk(run, stored, &history->window) ||
         (buckets->count > 0 &&
          mv_bucket_looks_cut(run, stored, &history->window, &buckets->items[0]));
}

/* Where the tallies cannot vouch for the sources, the stored rows are compared with the query's. */
static bool old_rows_show_a_loss(const History *history, const MvStoredQuery *stored,
                                 const MvCensus *census) {
  MvRun *run = history->run;
  MvSuspects suspects = {.dated_sources = !mv_census_covers_history(census),
                         .has_joins = census->dating->joined.count > 0};
  if (run->view->published.mode != MV_MODE_INCREMENTAL || history->key.count == 0 ||
      !has_columns(&stored->shape, &history->key) ||
      !(suspects.dated_sources || suspects.has_joins))
    return false;
  suspects.joined_tables = !mv_joined_tables_look_whole(history->ctx, census->dating);
  MvLosses losses = mv_compare_history(run, stored, suspects, &history->window);
  /* A redefined input shows in the old query too. But that changes every row, and a purge only the
   * oldest. */
  if (mv_view_inputs_changed(run->view) && losses.buckets.count > 1 && !losses.spares_a_row)
    return false;
  return losses.buckets.count > 0;
}

/* Returns whether it refused. */
static bool refuse_shrinking_buckets(const History *history) {
  MvCtx *ctx = history->ctx;
  MvRun *run = history->run;
  ShapedQuery query = history->old.sql ? history->old : stand_in_query(run);
  int column = mv_shape_find(&query.shape, history->column);
  if (column < 0) return false;
  const MvDating *dating = mv_dating(ctx, query.sql, &query.shape, column, run->view->inputs);
  MvStoredQuery stored = {.query = {.sql = query.sql, .whole_sql = query.sql},
                          .shape = query.shape,
                          .column = column,
                          .key = &history->key,
                          .size = dating->size};
  MvCensus census = mv_census_take(run, dating, history->window);
  MvFollowedInputs inputs = mv_followed_inputs(ctx, run->view, query.sql, dating);
  census.purged_through = mv_inputs_purged_through(ctx, &inputs);
  MvPoints buckets = dating->is_group ? stored_buckets_in_window(history) : (MvPoints){0};
  MvRanks cut = mv_cut_buckets(ctx, &census, &buckets);
  int new_column = mv_shape_find(&run->compiled.shape, history->column);
  bool shrinks =
      changes_rows_before_window(history) &&
      (mv_point_is_dated(&census.purged_through) || mv_lost_rows_before_window(ctx, &census) ||
       old_rows_show_a_loss(history, &stored, &census));
  shrinks |= new_column < 0 && cut.count > 0;
  bool tallies_tell =
      mv_census_is_conclusive(&census) && !mv_point_is_dated(&census.purged_through);
  if (!shrinks && dating->is_group && !tallies_tell)
    shrinks = looks_purged(history, &stored, &buckets);
  if (!mv_ok(ctx)) return true;
  if (!shrinks)
    return new_column >= 0 && mv_refuse_overwriting(run, &census, &cut, new_column, NULL);
  mv_refuse(
      run,
      "it needs a rebuild (%s), but a source seems to have lost rows that stored ones were computed from, as after a purge, so those would shrink; " ASK_BY_NAME,
      run->slice.reason, run->view->name);
  return true;
}

/* The column that dates the stored rows, or NULL if they need no protection. */
static const char *history_column(const MvRun *run) {
  const MvView *view = run->view;
  bool is_asked_for = run->request->rebuild && run->request->by_name;
  if (!view->published.query || is_asked_for || run->slice.kind != MV_RUN_FULL ||
      mv_changes_removed(&run->changes) == 0)
    return NULL;
  if (view->published.mode == MV_MODE_INCREMENTAL) return view->published.incremental_column;
  return view->mode == MV_MODE_INCREMENTAL ? view->incremental_column : NULL;
}

void mv_protect_history(MvRun *run) {
  const MvView *view = run->view;
  History history = {.run = run, .ctx = run->reading, .column = history_column(run)};
  if (!history.column || mv_shape_find(&run->compiled.target->shape, history.column) < 0) return;
  history.key = mv_view_key(history.ctx, view->published.unique_key ? view->published.unique_key
                                                                    : view->unique_key);
  if (!has_columns(&run->compiled.target->shape, &history.key)) history.key = (MvNames){0};
  history.window = published_window(&history);
  history.old = published_query(run);
  ShapedQuery successor = find_successor(&history);
  LostRows lost = find_lost_rows(&history, &successor);
  bool is_by_edit = lost.count > 0 && history.old.sql && history.old.sql != successor.sql &&
                    find_lost_rows(&history, &history.old).count == 0;
  if ((lost.count == 0 || is_by_edit) && refuse_shrinking_buckets(&history)) return;
  if (lost.count > 0) refuse_losing_rows(&history, lost, is_by_edit);
}
