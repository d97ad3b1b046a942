#include "maintain/slice.h"

#include "base/sql.h"
#include "maintain/placement.h"
#include "maintain/state_table.h"
#include "maintain/statement.h"

typedef struct ViewRows {
  MvRows rows;
  const MvGraph *graph;
  MvRows *source;
} ViewRows;

static bool next_view_row(MvRows *rows) {
  const ViewRows *view = (ViewRows *)rows;
  if (!mv_next(view->source)) return false;
  for (int i = 0; i < rows->width; i++)
    rows->row[i] = view->source->row[mv_slot(view->graph->root, view->graph->outputs.items[i])];
  rows->id = view->source->id;
  return true;
}

/* Rows of the root, in the view's columns. */
static MvRows *as_view_rows(MvCtx *ctx, const MvGraph *graph, MvRows *source) {
  ViewRows *view =
      mv_ok(ctx) ? mv_rows_new(ctx, sizeof *view, graph->outputs.count, next_view_row) : NULL;
  if (!view) return NULL;
  view->graph = graph;
  view->source = source;
  return &view->rows;
}

static MvRows *spooled_view_rows(const MvStep *step, const MvSpool *rows) {
  return as_view_rows(step->ctx, step->graph,
                      mv_spool_rows(step->ctx, rows, step->graph->root->shape.count, 0));
}

static MvGraphSlice whole_slice(MvStep *step) {
  MvCtx *ctx = step->ctx;
  const MvNode *root = step->graph->root;
  bool is_placed = root->kind == MV_NODE_SORT;
  MvSortKeys order = is_placed ? root->order : step->graph->order;
  MvSpool *all = mv_step_spool(step);
  MvCtx reading = mv_child(ctx);
  MvStep within = mv_step_within(step, &reading);
  MvStatement statement = {.step = &within, .reads_all = true};
  const char *sql = mv_format(ctx, "SELECT %s FROM %s AS i0%s", mv_columns_sql(ctx, root),
                              mv_whole_sql(&statement, root, false),
                              mv_order_sql(ctx, root, order.items, order.count));
  MvRows *rows = mv_ok(ctx) ? mv_statement_rows(&reading, mv_statement_prepare(&statement, sql),
                                                root->shape.count)
                            : NULL;
  while (mv_ok(ctx) && mv_next(rows))
    mv_spool_add_row(all, rows->row, rows->width, (all->count + 1) * MV_ROWID_SPACING);
  mv_join(ctx, &reading);
  if (is_placed)
    mv_result_of(step, root)->change = (MvStateChange){.replaces_all = true, .added = all};
  return (MvGraphSlice){
      .wanted = spooled_view_rows(step, all), .is_whole = true, .is_placed = is_placed};
}

typedef struct RowFinder {
  MvStep *step;
  const MvPublishedTable *table;
  MvDelta *lost; /* in the view's columns. A row's weight rises to 0 as its copies are found. */
  MvSpool *found;
} RowFinder;

static bool take_if_lost(void *data, const MvRows *stored) {
  const RowFinder *finder = data;
  const MvDeltaEntry *entry = mv_delta_find(finder->lost, stored->row);
  if (entry && entry->weight < 0) {
    mv_delta_add(finder->lost, stored->row, 1);
    mv_spool_add_row(finder->found, stored->row, stored->width, stored->id);
  }
  return finder->lost->changed > 0;
}

static sqlite3_stmt *select_published(const RowFinder *finder, const MvShape *by) {
  MvCtx *ctx = finder->step->ctx;
  const MvPublishedTable *table = finder->table;
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendf(sql, "SELECT *, %s FROM main.\"%w\" AS t", mv_shape_rowid(table->shape),
                      table->name);
  if (by->count > 0)
    sqlite3_str_appendf(sql, " WHERE (%s) IS (?1", mv_shape_list(ctx, by, "t.\"%w\""));
  for (int i = 1; i < by->count; i++) sqlite3_str_appendf(sql, ", ?%d", i + 1);
  if (by->count > 0) sqlite3_str_appendall(sql, ")");
  return mv_prepare(ctx, mv_finish(ctx, sql), NULL);
}

/* Returns false, having taken none, once the index has shown more rows than the table has. */
static bool find_by_index(const RowFinder *finder, MvRows *lost, int64_t *allowance,
                          sqlite3_stmt *lookup, MvRows *candidates) {
  MvCtx *ctx = finder->step->ctx;
  const MvShape *index = &finder->table->index;
  sqlite3_reset(lookup);
  for (int i = 0; i < index->count; i++)
    mv_check_rc(ctx, mv_value_bind(
                         lookup, i + 1,
                         &lost->row[mv_shape_find(finder->table->shape, index->columns[i].name)]));
  for (int64_t missing = -lost->id; missing > 0 && mv_next(candidates);) {
    if (--*allowance < 0) return false;
    if (!mv_rows_identical(candidates->row, lost->row, lost->width)) continue;
    mv_spool_add_row(finder->found, candidates->row, lost->width, candidates->id);
    missing--;
  }
  return true;
}

static void find_published_rows(const RowFinder *finder) {
  MvCtx *ctx = finder->step->ctx;
  const MvPublishedTable *table = finder->table;
  int64_t allowance = table->row_count;
  bool by_index = table->index.count > 0;
  int64_t wanted = 0;
  sqlite3_stmt *stmt = by_index ? select_published(finder, &table->index) : NULL;
  MvRows *candidates = mv_statement_rows(ctx, stmt, table->shape->count);
  for (MvRows *lost = mv_delta_rows(ctx, finder->lost); mv_next(lost); wanted -= lost->id)
    by_index = by_index && find_by_index(finder, lost, &allowance, stmt, candidates);
  mv_release(ctx, stmt);
  if (!by_index && mv_ok(ctx)) {
    mv_spool_clear(finder->found);
    stmt = select_published(finder, &(MvShape){0});
    mv_visit(mv_statement_rows(ctx, stmt, table->shape->count), take_if_lost, (void *)finder);
    mv_release(ctx, stmt);
  }
  if (mv_ok(ctx) && finder->found->count != wanted) mv_fail_inconsistent(finder->step);
}

static MvGraphSlice unordered_slice(MvStep *step, const MvPublishedTable *table) {
  MvCtx *ctx = step->ctx;
  int width = table->shape->count;
  MvDelta *changes = mv_delta_new(step->deltas, width);
  RowFinder finder = {step, table, mv_delta_new(step->deltas, width), mv_step_spool(step)};
  MvSpool *gained = mv_step_spool(step);
  const MvDelta *delta = mv_result_of(step, step->graph->root)->delta;
  for (MvRows *rows = as_view_rows(ctx, step->graph, mv_delta_rows(ctx, delta)); mv_next(rows);)
    mv_delta_add(changes, rows->row, rows->id);
  for (MvRows *rows = mv_delta_rows(ctx, changes); mv_next(rows);) {
    if (rows->id < 0) mv_delta_add(finder.lost, rows->row, rows->id);
    for (int64_t i = 0; i < rows->id && mv_ok(ctx); i++)
      mv_spool_add_row(gained, rows->row, width, 0);
  }
  if (mv_ok(ctx) && finder.lost->changed > 0) find_published_rows(&finder);
  return (MvGraphSlice){.wanted = mv_spool_rows(ctx, gained, width, 0),
                        .stored = mv_spool_rows(ctx, finder.found, width, 0)};
}

/* Returns false if giving up is cheaper. The root keeps its delta, by which its state is read. */
static bool find_changed_slice(MvStep *step, const MvPublishedTable *table, MvGraphSlice *slice) {
  MvCtx *ctx = step->ctx;
  MvNodeResult *root = mv_result_of(step, step->graph->root);
  slice->is_placed = step->graph->root->kind == MV_NODE_SORT;
  if (slice->is_placed) {
    root->change = mv_place_rows(step, table->name, table->shape);
    slice->wanted = spooled_view_rows(step, root->change.added);
    slice->stored = spooled_view_rows(step, root->change.removed);
  } else {
    *slice = unordered_slice(step, table);
  }
  if (ctx->rc != MV_TOO_COSTLY) return true;
  root->why_whole = mv_copy(ctx, mv_error(ctx));
  mv_clear_error(ctx);
  return false;
}

MvGraphSlice mv_graph_slice(MvStep *step, const MvPublishedTable *table, bool may_leave_to_query) {
  MvGraphSlice slice = {0};
  if (!mv_node_has_changed(step, step->graph->root)) return slice;
  bool has_delta = mv_result_of(step, step->graph->root)->delta;
  bool is_short = step->graph->order.count > 0;
  if (has_delta && !is_short && find_changed_slice(step, table, &slice)) return slice;
  step->is_full = !has_delta || !is_short;
  return may_leave_to_query ? (MvGraphSlice){.is_whole = true} : whole_slice(step);
}
