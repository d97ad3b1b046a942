#include "lower/lower.h"

#include "aggregate/collator.h"
#include "lower/lowering.h"
#include "lower/prune.h"
#include "lower/route.h"
#include "trust/environment.h"
#include "trust/vet.h"

static MvLowering start_lowering(MvCtx *ctx, const MvTree *tree) {
  const char *sql = tree->root->sql;
  MvLowering lowering = {.ctx = ctx,
                         .tree = tree,
                         .tables = mv_alloc(ctx, sizeof(MvNode *) * (size_t)tree->table_count),
                         .has_collations =
                             tree->is_unusual || sqlite3_strlike("%COLLATE%", sql, 0) == 0,
                         .is_utf8 = mv_is_utf8(ctx),
                         .has_json = sqlite3_strlike("%json%", sql, 0) == 0};
  for (int i = 0; i < tree->table_count; i++)
    lowering.has_collations |= sqlite3_strlike("%COLLATE%", tree->tables[i].object.sql, 0) == 0;
  MvFunctions functions = mv_functions_called(ctx, sql);
  for (int i = 0; i < functions.count; i++)
    if (!functions.items[i].deterministic)
      mv_names_add(ctx, &lowering.volatile_functions, functions.items[i].name);
  return lowering;
}

static bool sorts_by(const MvSortKeys *order, int column) {
  for (int i = 0; i < order->count; i++)
    if (order->items[i].column == column && mv_same_name(order->items[i].collation, "BINARY"))
      return true;
  return false;
}

/* A row is found by searching for it in this order, so only identical rows may tie. Keys that the
 * view leaves out have to be stored, and are kept only if the query asks for them. */
static void stack_sort(MvStage *stage, const MvColumnList *values) {
  MvNode *sort = mv_stack_node(stage, MV_NODE_SORT);
  if (!sort) return;
  MvColumnList shown = mv_stage_columns(stage, values);
  MvSortKeys keys = mv_stage_order(stage, &stage->order);
  for (int i = 0; i < keys.count; i++)
    if (i < stage->written_order || mv_column_list_has(&shown, keys.items[i].column))
      MV_APPEND(stage->ctx, sort->order.items, sort->order.count, keys.items[i]);
  for (int i = 0; i < shown.count; i++)
    if (!sorts_by(&sort->order, shown.items[i]))
      MV_APPEND(stage->ctx, sort->order.items, sort->order.count,
                (MvSortKey){.column = shown.items[i], .nulls_first = true, .collation = "BINARY"});
  sort->written_order = stage->written_order;
}

const MvGraph *mv_lower(MvCtx *ctx, const MvTree *tree) {
  MvGraph *graph = mv_alloc(ctx, sizeof *graph);
  MvLowering lowering = start_lowering(ctx, tree);
  if (!graph) return NULL;
  graph->is_utf8 = lowering.is_utf8;
  if (!mv_has_usual_collations(ctx))
    mv_unsupported(ctx, "the host has replaced one of SQLite's collations");
  if (!mv_ok(ctx)) return NULL;
  MvStage stage = mv_lower_relation(&lowering, tree->root);
  if (!mv_ok(ctx)) return NULL;
  const MvNode *result = stage.node->inputs[0].node;
  if (result->kind == MV_NODE_WHOLE) mv_unsupported(ctx, "%s", result->why);
  MvColumnList values = mv_first_columns(ctx, tree->root->columns.count);
  bool is_ordered = mv_is_ordered(tree->root->select) && !stage.is_single;
  graph->is_limited = stage.is_short;
  if (is_ordered && !stage.is_short) stack_sort(&stage, &values);
  graph->root = mv_close_stage(&stage);
  graph->outputs = mv_stage_columns(&stage, &values);
  if (is_ordered && stage.is_short) graph->order = mv_stage_order(&stage, &stage.order);
  if (mv_ok(ctx)) mv_prune(ctx, graph);
  if (mv_ok(ctx)) mv_choose_accesses(ctx, graph);
  return mv_ok(ctx) ? graph : NULL;
}
