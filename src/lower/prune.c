#include "lower/prune.h"

#include "rows/feed.h"

static void need_column(MvNode *node, int column);
static void need_node(MvNode *node);

static void need_input(MvNode *node, int position) {
  MvInput *input = &node->inputs[position];
  if (input->is_live) return;
  input->is_live = true;
  need_node(input->node);
  for (int i = 0; node->kind == MV_NODE_AGGREGATE && i < node->keys.count; i++)
    need_column(input->node, node->keys.items[i]);
  if (node->kind == MV_NODE_WHOLE) need_column(input->node, 0);
}

static void need_scalar(MvNode *node, MvScalar scalar) {
  for (int i = 0; i < scalar.count; i++) {
    const MvPiece *piece = &scalar.pieces[i];
    if (piece->text) continue;
    need_input(node, piece->input);
    if (piece->column == MV_INPUT_ITSELF) continue;
    need_column(node->inputs[piece->input].node, piece->column);
    /* A Window finds its input's rows in its own state. */
    if (node->kind == MV_NODE_WINDOW) need_column(node, piece->column);
  }
}

static void need_node(MvNode *node) {
  if (node->is_live) return;
  node->is_live = true;
  for (int i = 0; i < node->input_count; i++) {
    const MvInput *input = &node->inputs[i];
    if (!input->is_probe && (i == 0 || node->kind != MV_NODE_AGGREGATE)) need_input(node, i);
    need_scalar(node, input->call);
    need_scalar(node, input->left_on);
  }
  for (int i = 0; i < node->conditions.count; i++) need_scalar(node, node->conditions.items[i]);
  for (int i = 0; i < node->keys.count; i++) need_column(node, node->keys.items[i]);
  for (int i = 0; i < node->groups.count; i++) need_column(node, node->groups.items[i]);
  for (int i = 0; i < node->order.count; i++)
    need_column(node->kind == MV_NODE_PARTITION ? node->inputs[0].node : node,
                node->order.items[i].column);
  if (node->last_extreme) need_column(node, node->last_extreme);
}

static void need_column(MvNode *node, int position) {
  MvNodeColumn *column = &node->columns[position];
  if (column->is_live) return;
  column->is_live = true;
  need_scalar(node, column->value);
  for (int i = 0; node->kind == MV_NODE_UNION && i < node->input_count; i++)
    need_column(node->inputs[i].node, node->inputs[i].arm.items[position]);
  if (column->carry == MV_CARRY_SUM) need_column(node, position + 1);
  if (!column->call) return;
  need_input(node, column->call->input);
  if (column->call->argument >= 0)
    need_column(node->inputs[column->call->input].node, column->call->argument);
}

/* A node whose probes or window functions are all unused has nothing left but a select list. */
static bool has_lost_its_purpose(const MvNode *node) {
  if (node->kind == MV_NODE_WINDOW)
    return node->live.count == 0 || node->live.items[node->live.count - 1] < node->passed;
  if (node->kind != MV_NODE_SUBQUERY && (node->kind != MV_NODE_PARTITION || node->aggregates))
    return false;
  for (int i = 1; i < node->input_count; i++)
    if (node->inputs[i].is_live) return false;
  return true;
}

static void list_node(MvCtx *ctx, MvGraph *graph, MvNode *node) {
  if (node->feed || node->kind == MV_NODE_FUNCTION) return;
  for (int i = 0; i < node->input_count; i++) {
    if (!node->inputs[i].is_live) continue;
    list_node(ctx, graph, node->inputs[i].node);
    node->tables |= node->inputs[i].node->tables;
    node->inputs[i].node->readers++;
  }
  if (node->kind == MV_NODE_TABLE) node->tables = (MvTableSet)1 << node->table_position;
  for (int i = 0; i < node->column_count; i++) {
    MvNodeColumn *column = &node->columns[i];
    if (!column->is_live) continue;
    const char *collation = column->type.collation ? column->type.collation : "BINARY";
    column->slot = node->live.count;
    MV_APPEND(ctx, node->live.items, node->live.count, i);
    MV_APPEND(ctx, node->shape.columns, node->shape.count,
              (MvColumn){column->name, "", column->type.affinity, collation});
  }
  if (has_lost_its_purpose(node)) {
    node->kind = MV_NODE_JOIN;
    node->input_count = 1;
  }
  if (node->shape.count + MV_FEED_HIDDEN_COLUMNS > sqlite3_limit(ctx->db, SQLITE_LIMIT_COLUMN, -1))
    mv_fail_code(ctx, MV_UNSUPPORTED, "a part of it needs too many columns");
  node->feed = mv_feed(ctx, &node->shape);
  node->number = graph->count;
  MV_APPEND(ctx, graph->nodes, graph->count, node);
}

/* If the ceiling is on a rank that nothing else reads, its Window need only rank the first rows. */
static void limit_rank(const MvNode *reader, MvCeiling ceiling) {
  MvNode *node = reader->inputs[ceiling.input].node;
  int column = ceiling.column;
  if (reader->inputs[ceiling.input].is_preserved) return;
  while (node->readers == 1 && node->kind == MV_NODE_JOIN && column >= 0) {
    MvScalar value = node->columns[column].value;
    column = mv_plain_column(value);
    if (column >= 0) node = node->inputs[value.pieces[0].input].node;
  }
  if (column < 0 || node->readers != 1 || node->kind != MV_NODE_WINDOW ||
      !node->columns[column].is_rank || node->sequence.count == 0 || node->lookahead > 0)
    return;
  node->limited_rank = column;
  node->limit = ceiling.most;
}

void mv_prune(MvCtx *ctx, MvGraph *graph) {
  need_node(graph->root);
  for (int i = 0; i < graph->outputs.count; i++) need_column(graph->root, graph->outputs.items[i]);
  for (int i = 0; i < graph->order.count; i++)
    need_column(graph->root, graph->order.items[i].column);
  list_node(ctx, graph, graph->root);
  for (int i = 0; i < graph->count; i++)
    for (int j = 0; j < graph->nodes[i]->ceiling_count; j++)
      limit_rank(graph->nodes[i], graph->nodes[i]->ceilings[j]);
}
