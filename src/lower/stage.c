#include "lower/stage.h"

#include "rows/row.h"

void mv_unsupported(MvCtx *ctx, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *why = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  if (!why) mv_fail_memory(ctx);
  mv_fail_code(ctx, MV_UNSUPPORTED, "%s", why);
  sqlite3_free(why);
}

MvNode *mv_new_node(MvCtx *ctx, MvNodeKind kind) {
  MvNode *node = mv_ok(ctx) ? mv_alloc(ctx, sizeof *node) : NULL;
  if (node) node->kind = kind;
  return node;
}

int mv_add_input(MvCtx *ctx, MvNode *node, MvInput input) {
  if (!mv_ok(ctx)) return 0;
  if (node->input_count == MV_MOST_INPUTS && node->kind != MV_NODE_UNION)
    mv_unsupported(ctx, "it has more than %d tables and subqueries in one place", MV_MOST_INPUTS);
  MV_APPEND(ctx, node->inputs, node->input_count, input);
  return mv_ok(ctx) ? node->input_count - 1 : 0;
}

int mv_add_column(MvCtx *ctx, MvNode *node, MvNodeColumn column) {
  if (!mv_ok(ctx)) return 0;
  for (int i = 0; i < node->column_count && column.value.count > 0 && !column.carry; i++)
    if (mv_same_scalar(node->columns[i].value, column.value)) return i;
  if (!column.name) column.name = mv_format(ctx, "c%d", node->column_count);
  column.type.claim = MV_CLAIMS_AS_COLUMN;
  MV_APPEND(ctx, node->columns, node->column_count, column);
  return mv_ok(ctx) ? node->column_count - 1 : 0;
}

int mv_add_value(MvStage *stage, MvStageValue value) {
  MV_APPEND(stage->ctx, stage->values, stage->count, value);
  return stage->count - 1;
}

static MvNode *join_over(MvCtx *ctx, MvNode *input) {
  MvNode *join = mv_new_node(ctx, MV_NODE_JOIN);
  if (input) mv_add_input(ctx, join, (MvInput){.node = input});
  return join;
}

MvStage mv_open_stage(MvCtx *ctx, MvNode *input) {
  return (MvStage){.ctx = ctx, .node = join_over(ctx, input), .is_single = !input};
}

static bool is_fresh(const MvStage *stage) {
  const MvNode *node = stage->node;
  if (node->kind != MV_NODE_JOIN || node->input_count != 1 || node->conditions.count > 0 ||
      node->inputs[0].node->kind == MV_NODE_FUNCTION)
    return false;
  for (int i = 0; i < stage->count; i++)
    if (mv_plain_column(stage->values[i].scalar) < 0) return false;
  return true;
}

bool mv_is_hashable(MvType type) {
  return type.collation && mv_collation_of(type.collation) != MV_COLLATE_CUSTOM;
}

/* The values that give the rows their natural order, such as rowids, also tell them apart. */
static void key_by_natural_order(const MvStage *stage, MvNode *node) {
  for (int i = stage->written_order; i < stage->order.count && mv_ok(stage->ctx); i++) {
    int key = mv_stage_column(stage, stage->order.items[i].column);
    const MvNodeColumn *column = &node->columns[key];
    if (mv_plain_column(column->value) >= 0 && mv_is_hashable(column->type) &&
        !mv_column_list_has(&node->keys, key))
      MV_APPEND(stage->ctx, node->keys.items, node->keys.count, key);
  }
}

/* Failing that, rows that agree on the columns by which the subqueries are linked are computed
 * together. */
static void key_by_linked_columns(MvCtx *ctx, MvNode *node) {
  for (int i = 1; i < node->input_count; i++) {
    for (int j = 0; j < node->inputs[i].links.count; j++) {
      MvScalar near = node->inputs[i].links.items[j].near;
      for (int k = 0; k < near.count; k++) {
        const MvPiece *piece = &near.pieces[k];
        if (piece->text || piece->input != 0) continue;
        MvType type = node->inputs[0].node->columns[piece->column].type;
        MvScalar value = mv_column_scalar(ctx, 0, piece->column, type);
        int key = mv_add_column(ctx, node, (MvNodeColumn){.type = type, .value = value});
        if (mv_is_hashable(type) && !mv_column_list_has(&node->keys, key))
          MV_APPEND(ctx, node->keys.items, node->keys.count, key);
      }
    }
  }
}

MvNode *mv_close_stage(MvStage *stage) {
  MvCtx *ctx = stage->ctx;
  MvNode *node = stage->node;
  MV_ASSERT(!stage->is_fixed);
  if (!mv_ok(ctx)) return NULL;
  for (int i = 0; i < stage->count; i++) stage->values[i].is_cut = true;
  if (is_fresh(stage)) return node->inputs[0].node;
  for (int i = 0; i < stage->count; i++) {
    MvScalar *scalar = &stage->values[i].scalar;
    int column = mv_add_column(ctx, node, (MvNodeColumn){.type = scalar->type, .value = *scalar});
    *scalar = mv_column_scalar(ctx, 0, column, scalar->type);
  }
  if (stage->needs_state) {
    node->kind = MV_NODE_PARTITION;
    key_by_natural_order(stage, node);
    if (node->keys.count == 0) key_by_linked_columns(ctx, node);
  }
  stage->needs_state = false;
  stage->node = join_over(ctx, node);
  return mv_ok(ctx) ? node : NULL;
}

void mv_allow_probes(MvStage *stage) {
  if (!mv_ok(stage->ctx) || stage->is_fixed || stage->node->kind == MV_NODE_SUBQUERY) return;
  if (mv_close_stage(stage)) stage->node->kind = MV_NODE_SUBQUERY;
}

MvScalar mv_stage_scalar(const MvStage *stage, int value) {
  return mv_ok(stage->ctx) ? stage->values[value].scalar : (MvScalar){.type = mv_computed_type()};
}

int mv_stage_column(const MvStage *stage, int value) {
  return mv_plain_column(mv_stage_scalar(stage, value));
}

MvColumnList mv_stage_columns(const MvStage *stage, const MvColumnList *values) {
  MvColumnList columns = {0};
  for (int i = 0; i < values->count; i++)
    MV_APPEND(stage->ctx, columns.items, columns.count, mv_stage_column(stage, values->items[i]));
  return columns;
}

MvSortKeys mv_stage_order(const MvStage *stage, const MvSortKeys *of_values) {
  MvSortKeys order = {0};
  for (int i = 0; i < of_values->count; i++) {
    MvSortKey key = of_values->items[i];
    key.column = mv_stage_column(stage, key.column);
    MV_APPEND(stage->ctx, order.items, order.count, key);
  }
  return order;
}

MvNode *mv_stack_node(MvStage *stage, MvNodeKind kind) {
  MvCtx *ctx = stage->ctx;
  MvNode *input = mv_close_stage(stage);
  MvNode *node = mv_new_node(ctx, kind);
  if (!input || !node) return NULL;
  mv_add_input(ctx, node, (MvInput){.node = input});
  for (int i = 0; i < input->column_count; i++) {
    MvType type = input->columns[i].type;
    MV_APPEND(ctx, node->columns, node->column_count,
              (MvNodeColumn){.name = mv_format(ctx, "c%d", i),
                             .type = type,
                             .value = mv_column_scalar(ctx, 0, i, type)});
  }
  node->passed = node->column_count;
  stage->node = join_over(ctx, node);
  return mv_ok(ctx) ? node : NULL;
}

int mv_absorb_stage(MvStage *stage, MvStage *other, MvInput input) {
  MvCtx *ctx = stage->ctx;
  input.node = mv_close_stage(other);
  int position = mv_add_input(ctx, stage->node, input);
  for (int i = 0; i < other->count && mv_ok(ctx); i++) {
    MvStageValue value = other->values[i];
    value.scalar = mv_moved_scalar(ctx, value.scalar, position);
    mv_add_value(stage, value);
  }
  return position;
}

MvStage mv_stage_of_values(MvStage *stage, const MvColumnList *values) {
  MvStage result = mv_open_stage(stage->ctx, mv_close_stage(stage));
  for (int i = 0; i < values->count; i++)
    mv_add_value(&result, (MvStageValue){.scalar = mv_stage_scalar(stage, values->items[i])});
  for (int i = 0; i < stage->order.count; i++) {
    MvSortKey key = stage->order.items[i];
    key.column =
        mv_add_value(&result, (MvStageValue){.scalar = mv_stage_scalar(stage, key.column)});
    MV_APPEND(stage->ctx, result.order.items, result.order.count, key);
  }
  result.written_order = stage->written_order;
  result.is_single = stage->is_single;
  result.is_short = stage->is_short;
  return result;
}

MvStage mv_copy_stage(const MvStage *closed) {
  if (!mv_ok(closed->ctx)) return *closed;
  MvStage copy = *closed;
  copy.node = join_over(closed->ctx, closed->node->inputs[0].node);
  copy.values = NULL;
  copy.count = 0;
  for (int i = 0; i < closed->count; i++) mv_add_value(&copy, closed->values[i]);
  return copy;
}

void mv_add_condition(MvStage *stage, MvScalar condition) {
  if (!mv_ok(stage->ctx)) return;
  MV_APPEND(stage->ctx, stage->node->conditions.items, stage->node->conditions.count, condition);
}

MvColumnList mv_first_columns(MvCtx *ctx, int count) {
  MvColumnList list = {0};
  for (int i = 0; i < count; i++) MV_APPEND(ctx, list.items, list.count, i);
  return list;
}

MvSortKey mv_sort_key(const MvStage *stage, int value) {
  const char *collation = mv_stage_scalar(stage, value).type.collation;
  if (!collation) mv_unsupported(stage->ctx, "it sorts or groups by a value of uncertain type");
  return (MvSortKey){.column = value, .nulls_first = true, .collation = collation};
}
