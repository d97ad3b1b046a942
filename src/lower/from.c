/* A FROM clause is folded from the left. A run of inner joins is one Join, and each outer join is a
 * node of its own over all that came before it. */
#include "bind/term.h"
#include "lower/lowering.h"
#include "syntax/expr.h"

static MvNode *table_node(MvLowering *lowering, int position) {
  MvCtx *ctx = lowering->ctx;
  if (lowering->tables[position]) return lowering->tables[position];
  const MvBaseTable *table = &lowering->tree->tables[position];
  MvNode *node = mv_new_node(ctx, MV_NODE_TABLE);
  if (!node) return NULL;
  node->table = table;
  node->table_position = position;
  for (int i = 0; i < table->shape.count; i++) {
    const MvColumn *column = &table->shape.columns[i];
    mv_add_column(
        ctx, node,
        (MvNodeColumn){column->name, mv_column_type(column->affinity, column->collation)});
  }
  const char *rowid = mv_shape_rowid(&table->shape);
  if (table->rowid_column == MV_ROWID && rowid)
    mv_add_column(ctx, node, (MvNodeColumn){rowid, mv_column_type(MV_AFFINITY_INTEGER, "BINARY")});
  if (mv_ok(ctx)) lowering->tables[position] = node;
  return lowering->tables[position];
}

static void add_columns_of(MvStage *stage, const MvNode *node, int input, const MvPart *part) {
  for (int i = 0; i < node->column_count; i++) {
    MvScalar scalar = mv_column_scalar(stage->ctx, input, i, node->columns[i].type);
    mv_add_value(stage, (MvStageValue){scalar, part, i < part->columns.count ? i : MV_ROWID});
  }
}

static MvStage table_stage(MvLowering *lowering, const MvPart *part) {
  MvNode *node = table_node(lowering, part->table);
  MvStage stage = mv_open_stage(lowering->ctx, node);
  if (!node) return stage;
  add_columns_of(&stage, node, 0, part);
  int rowid = mv_find_value(&stage, part, node->table->rowid_column, false);
  if (rowid >= 0)
    MV_APPEND(stage.ctx, stage.order.items, stage.order.count, mv_sort_key(&stage, rowid));
  return stage;
}

static MvStage part_stage(MvBlockScope *scope, const MvPart *part) {
  if (part->table >= 0) return table_stage(scope->lowering, part);
  if (part->columns.count == 0 || (!part->relation && !part->is_virtual)) {
    mv_unsupported(scope->stage.ctx, "the columns of '%s' are not known", part->alias);
    return scope->stage;
  }
  MvStage stage = part->relation ? mv_lower_relation(scope->lowering, part->relation)
                                 : mv_whole_virtual_table(scope, part);
  for (int i = 0; i < part->columns.count && mv_ok(stage.ctx); i++) {
    stage.values[i].part = part;
    stage.values[i].column = i;
    stage.values[i].scalar.type.claim = MV_CLAIMS_AS_COLUMN;
  }
  return stage;
}

static int position_of_source(const MvBlock *block, const MvSource *source) {
  for (int i = 0; i < block->from.count; i++)
    if (block->from.items[i]->source == source) return i;
  return -1;
}

static bool has_columns_of(const MvBlockScope *scope, const MvStage *stage, const MvExpr *expr) {
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at)) {
    int column = -1;
    const MvPart *part =
        at->kind == MV_EXPR_COLUMN ? mv_resolve_column(scope->block, at, &column) : NULL;
    if (part ? mv_find_value(stage, part, column, true) < 0
             : mv_aliased_expr(scope->block, at) != NULL)
      return false;
  }
  return true;
}

/* Lowers those of the conditions that need no probes and no later items, and leaves the rest. */
static void lower_ready_conditions(MvBlockScope *scope, MvExprs *conditions) {
  MvExprs lists[2] = {0};
  for (int i = 0; i < conditions->count; i++) {
    MvExpr *condition = conditions->items[i];
    MvExprs *list = &lists[!mv_needs_probes(scope, condition) &&
                           has_columns_of(scope, &scope->stage, condition)];
    MV_APPEND(scope->stage.ctx, list->items, list->count, condition);
  }
  mv_lower_conditions(scope, lists[true]);
  *conditions = lists[false];
}

/* What the bare name means after a FULL join. Versions of SQLite differ on its affinity. */
static MvScalar either_side(MvCtx *ctx, MvScalar left, MvScalar right) {
  MvScalar either = MV_COMPOSE(ctx, "coalesce($, $)", left, right);
  either.type = left.type;
  either.type.is_ambiguous = !left.type.is_computed || !right.type.is_computed;
  either.type.never_number &= right.type.never_number;
  if (left.type.affinity != right.type.affinity || !mv_same_name(left.type.collation, "BINARY") ||
      !mv_same_name(right.type.collation, "BINARY"))
    either.type.collation = NULL;
  return either;
}

/* The values that USING or NATURAL makes equal, in pairs. */
static MvColumnList joined_by_name(const MvBlockScope *scope, const MvSource *source) {
  const MvBlock *block = scope->block;
  const MvStage *stage = &scope->stage;
  MvColumnList pairs = {0};
  int position = position_of_source(block, source);
  const MvPart *part = position < 0 ? NULL : block->from.items[position];
  for (int i = 0; part && i < part->columns.count; i++) {
    const char *name = part->columns.items[i];
    const MvPart *earlier = mv_joined_by_name(block, position, name);
    if (!earlier || mv_names_find(&part->columns, name) != i) continue;
    MV_APPEND(stage->ctx, pairs.items, pairs.count,
              mv_find_value(stage, earlier, mv_names_find(&earlier->columns, name), true));
    MV_APPEND(stage->ctx, pairs.items, pairs.count, mv_find_value(stage, part, i, false));
  }
  if (pairs.count < 2 * source->using_columns.count)
    mv_unsupported(stage->ctx, "it joins USING a hidden column");
  return pairs;
}

static void equate_pairs(MvStage *stage, const MvColumnList *pairs) {
  for (int i = 0; i + 1 < pairs->count && mv_ok(stage->ctx); i += 2) {
    MvLink link = mv_link(mv_stage_scalar(stage, pairs->items[i]),
                          mv_stage_scalar(stage, pairs->items[i + 1]), false);
    mv_add_condition(stage, mv_equality(stage->ctx, link, &stage->node->equalities));
  }
}

static void merge_pairs(MvStage *stage, const MvColumnList *pairs, MvJoinKind join) {
  for (int i = 0; i + 1 < pairs->count && mv_ok(stage->ctx); i += 2) {
    MvStageValue merged = stage->values[pairs->items[i]];
    MvScalar right = mv_stage_scalar(stage, pairs->items[i + 1]);
    merged.scalar = join == MV_JOIN_FULL ? either_side(stage->ctx, merged.scalar, right) : right;
    merged.is_merged = true;
    mv_add_value(stage, merged);
  }
}

static void append_order(MvCtx *ctx, MvSortKeys *order, const MvSortKeys *from, int first, int end,
                         int shift) {
  for (int i = first; i < end && mv_ok(ctx); i++) {
    MvSortKey key = from->items[i];
    key.column += shift;
    MV_APPEND(ctx, order->items, order->count, key);
  }
}

/* A join keeps an order that one of its items was given, as SQLite's outer loop would. Rows that
 * tie come as from nested loops, if both sides have an order of their own. */
static void absorb_item(MvStage *stage, MvStage *item, MvInput input) {
  MvCtx *ctx = stage->ctx;
  int shift = stage->count;
  mv_absorb_stage(stage, item, input);
  stage->is_single &= item->is_single && !input.is_preserved;
  stage->is_short = false;
  MvSortKeys order = {0};
  append_order(ctx, &order, &stage->order, 0, stage->written_order, 0);
  if (order.count == 0) append_order(ctx, &order, &item->order, 0, item->written_order, shift);
  int written = order.count;
  if (stage->order.count > stage->written_order && item->order.count > item->written_order) {
    append_order(ctx, &order, &stage->order, stage->written_order, stage->order.count, 0);
    append_order(ctx, &order, &item->order, item->written_order, item->order.count, shift);
  }
  stage->order = order;
  stage->written_order = written;
}

/* An Outer node has no probes. So a condition that needs them filters the side that may be padded
 * with NULLs, which comes to the same if it names no other. Returns the other conditions. */
static MvExprs filter_padded_side(MvBlockScope *padded, MvExprs conjuncts) {
  MvExprs lists[2] = {0};
  for (int i = 0; i < conjuncts.count; i++) {
    MvExprs *list = &lists[mv_needs_probes(padded, conjuncts.items[i])];
    MV_APPEND(padded->stage.ctx, list->items, list->count, conjuncts.items[i]);
  }
  mv_lower_conditions(padded, lists[true]);
  return lists[false];
}

static void join_outer(MvBlockScope *scope, MvBlockScope *item, const MvSource *source) {
  MvStage *stage = &scope->stage;
  MvExprs on = mv_expr_conjuncts(stage->ctx, source->on);
  if (source->join != MV_JOIN_FULL)
    on = filter_padded_side(source->join == MV_JOIN_LEFT ? item : scope, on);
  if (!mv_close_stage(stage)) return;
  stage->node->kind = MV_NODE_OUTER;
  stage->node->inputs[0].is_preserved = source->join != MV_JOIN_RIGHT;
  absorb_item(stage, &item->stage, (MvInput){.is_preserved = source->join != MV_JOIN_LEFT});
  MvColumnList pairs = joined_by_name(scope, source);
  equate_pairs(stage, &pairs);
  stage->is_fixed = true;
  mv_lower_conditions(scope, on);
  stage->is_fixed = false;
  mv_close_stage(stage);
  if (source->join != MV_JOIN_LEFT) merge_pairs(stage, &pairs, source->join);
}

static void make_joinable(MvStage *stage) {
  if (mv_ok(stage->ctx) && stage->node->kind != MV_NODE_JOIN) mv_close_stage(stage);
}

/* Its arguments can name earlier items, so it has no rows apart from theirs. */
static void join_function(MvBlockScope *scope, const MvPart *part) {
  MvStage *stage = &scope->stage;
  MvCtx *ctx = stage->ctx;
  const MvSource *source = part->source;
  const MvExprs *arguments = &part->name->arguments;
  if (source->join > MV_JOIN_LEFT || source->natural || source->using_columns.count > 0)
    mv_unsupported(ctx, "it joins %s() by RIGHT, FULL, NATURAL or USING", part->name->name);
  for (int i = 0; i < arguments->count; i++)
    if (mv_needs_probes(scope, arguments->items[i])) mv_lower_value(scope, arguments->items[i]);
  make_joinable(stage);
  MvScalars lowered = {0};
  for (int i = 0; i < arguments->count; i++)
    MV_APPEND(ctx, lowered.items, lowered.count, mv_lower_expr(scope, arguments->items[i]));
  MvInput input = {.node = mv_new_node(ctx, MV_NODE_FUNCTION)};
  mv_add_text(ctx, &input.call, mv_format(ctx, "main.\"%w\"", part->name->name));
  mv_add_scalar(ctx, &input.call, MV_COMPOSE(ctx, "($)", mv_scalars_join(ctx, &lowered, ", ", "")));
  for (int i = 0; i < part->columns.count; i++)
    mv_add_column(
        ctx, input.node,
        (MvNodeColumn){part->columns.items[i], mv_column_type(MV_AFFINITY_NONE, "BINARY")});
  int position = mv_add_input(ctx, stage->node, input);
  if (!mv_ok(ctx)) return;
  add_columns_of(stage, input.node, position, part);
  stage->is_single = stage->is_short = false;
  stage->order.count = stage->written_order;
  if (source->join != MV_JOIN_LEFT) return;
  MvScalar on = source->on ? mv_lower_expr(scope, source->on) : mv_compose(ctx, "1", NULL);
  stage->node->inputs[position].left_on = on;
}

static void lower_sources(MvBlockScope *scope, const MvSources *sources, MvExprs *conditions);

static MvBlockScope item_scope(MvBlockScope *scope, const MvSource *source, const MvPart *part) {
  MvBlockScope item = {.lowering = scope->lowering, .block = scope->block};
  item.stage = part ? part_stage(scope, part) : mv_open_stage(scope->stage.ctx, NULL);
  MvExprs conditions = {0};
  if (!part) lower_sources(&item, &source->nested, &conditions);
  mv_lower_conditions(&item, conditions);
  return item;
}

static void join_source(MvBlockScope *scope, const MvSource *source, MvExprs *conditions) {
  MvStage *stage = &scope->stage;
  int position = position_of_source(scope->block, source);
  const MvPart *part = position < 0 ? NULL : scope->block->from.items[position];
  if (part && !mv_stands_alone(part) && !part->is_virtual && !part->name->cte) {
    join_function(scope, part);
    return;
  }
  MvBlockScope item = item_scope(scope, source, part);
  if (source->join == MV_JOIN_NONE) {
    *stage = item.stage;
  } else if (source->join < MV_JOIN_LEFT) {
    make_joinable(stage);
    absorb_item(stage, &item.stage, (MvInput){.is_crossed = source->join == MV_JOIN_CROSS});
    MvColumnList pairs = joined_by_name(scope, source);
    equate_pairs(stage, &pairs);
  } else {
    /* Filtering before a LEFT JOIN or after it is all one, but not for the other outer joins. */
    lower_ready_conditions(scope, conditions);
    if (source->join != MV_JOIN_LEFT) {
      mv_lower_conditions(scope, *conditions);
      *conditions = (MvExprs){0};
    }
    join_outer(scope, &item, source);
  }
}

static void add_conjuncts(MvCtx *ctx, MvExprs *conditions, MvExprs more) {
  for (int i = 0; i < more.count; i++)
    MV_APPEND(ctx, conditions->items, conditions->count, more.items[i]);
}

/* The conditions of inner joins are added to `conditions`, and those that remain are the caller's.
 */
static void lower_sources(MvBlockScope *scope, const MvSources *sources, MvExprs *conditions) {
  MvCtx *ctx = scope->stage.ctx;
  for (int i = 0; i < sources->count && mv_ok(ctx); i++) {
    const MvSource *source = sources->items[i];
    join_source(scope, source, conditions);
    if (source->join < MV_JOIN_LEFT)
      add_conjuncts(ctx, conditions, mv_expr_conjuncts(ctx, source->on));
  }
}

void mv_lower_from(MvBlockScope *scope, MvExprs conditions) {
  MvCtx *ctx = scope->lowering->ctx;
  const MvBlock *block = scope->block;
  if (!block->has_known_names)
    mv_unsupported(ctx, "it has VALUES, or a join in parentheses with an alias or USING");
  MvExprs pending = {0};
  scope->stage = mv_open_stage(ctx, NULL);
  if (!block->merges_columns) add_conjuncts(ctx, &pending, conditions);
  lower_sources(scope, &block->core->sources, &pending);
  if (block->merges_columns) add_conjuncts(ctx, &pending, conditions);
  mv_lower_conditions(scope, pending);
}
