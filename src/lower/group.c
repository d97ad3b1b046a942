/* GROUP BY and DISTINCT. Counts, sums and extremes become an Aggregate, which adjusts each group by
 * its changed rows. With any other aggregate it is a Partition, which has SQLite compute the
 * affected groups again. Either hands the other values on as bare columns. */
#include "lower/lowering.h"
#include "syntax/expr.h"

static MvExprs aggregate_calls(const MvBlockScope *scope) {
  const MvExprs *calls = &scope->block->core->calls;
  MvExprs found = {0};
  for (int i = 0; i < calls->count; i++)
    if (mv_expr_is_aggregate(calls->items[i], &scope->lowering->tree->aggregates))
      MV_APPEND(scope->stage.ctx, found.items, found.count, calls->items[i]);
  return found;
}

/* An MvAggregateKind, or -1. */
static int kind_of_call(const MvBlockScope *scope, const MvExpr *call) {
  if (mv_names_find(&scope->lowering->tree->overridden, call->name) >= 0) return -1;
  for (int kind = MV_COUNT_OF; kind <= MV_MAX_OF; kind++)
    if (mv_same_name(call->name, mv_aggregate_name((MvAggregateKind)kind))) return kind;
  return -1;
}

static bool is_plain_call(MvBlockScope *scope, const MvExpr *call) {
  int kind = kind_of_call(scope, call);
  if (kind < 0 || call->call->order_count > 0) return false;
  if (kind < MV_MIN_OF && !call->call->distinct) return true;
  /* Which of 1 and 1.0 a sum(DISTINCT) adds decides its type. */
  return (kind == MV_COUNT_OF || kind >= MV_MIN_OF) &&
         mv_is_hashable(mv_type_in_scope(scope, call->operands.items[0]));
}

bool mv_has_plain_aggregates(MvBlockScope *scope) {
  MvExprs calls = aggregate_calls(scope);
  for (int i = 0; i < calls.count; i++)
    if (!is_plain_call(scope, calls.items[i])) return false;
  return true;
}

MvColumnList mv_lower_group_keys(MvBlockScope *scope) {
  MvCtx *ctx = scope->stage.ctx;
  const MvTerms *groups = &scope->block->groups;
  MvColumnList keys = {0};
  for (int i = 0; i < groups->count; i++) {
    const MvTerm *term = &groups->items[i];
    int key = term->expr ? mv_lower_value(scope, term->expr) : -1;
    if (!term->expr && term->part)
      key = mv_find_value(&scope->stage, term->part, term->column, true);
    if (key < 0) mv_unsupported(ctx, "it groups by a position or an alias with COLLATE");
    MV_APPEND(ctx, keys.items, keys.count, key);
  }
  return keys;
}

/* The value that a plain call reads, which is NULL where its FILTER fails; -1 for count(*). */
static int lower_argument(MvBlockScope *scope, const MvExpr *call) {
  MvStage *stage = &scope->stage;
  MvCtx *ctx = stage->ctx;
  int argument = call->call->argument_count ? mv_lower_value(scope, call->operands.items[0]) : -1;
  if (!call->call->filter) return argument;
  mv_ready_for(scope, call->call->filter);
  MvScalar filter = mv_lower_expr(scope, call->call->filter);
  MvScalar value = argument < 0 ? mv_compose(ctx, "1", NULL) : mv_stage_scalar(stage, argument);
  MvScalar filtered = MV_COMPOSE(ctx, "CASE WHEN $ THEN $ END", filter, value);
  if (value.type.collation && !mv_same_name(value.type.collation, "BINARY"))
    filtered = mv_collated(ctx, filtered, value.type.collation);
  return mv_add_value(stage, (MvStageValue){.scalar = filtered});
}

/* Stacks a node that groups by the values. GROUP BY gives its groups in the order of their keys. */
static MvNode *stack_grouping(MvStage *stage, MvNodeKind kind, const MvColumnList *keys) {
  MvCtx *ctx = stage->ctx;
  MvSortKeys order = {0};
  for (int i = 0; i < keys->count; i++)
    MV_APPEND(ctx, order.items, order.count, mv_sort_key(stage, keys->items[i]));
  MvNode *node = mv_stack_node(stage, kind);
  if (!node) return NULL;
  if (kind == MV_NODE_PARTITION) {
    node->order = mv_stage_order(stage, &(MvSortKeys){stage->order.items, stage->written_order});
    node->written_order = node->order.count;
  }
  for (int i = 0; i < keys->count; i++) {
    int column = mv_stage_column(stage, keys->items[i]);
    if (column < 0 || mv_column_list_has(&node->groups, column)) continue;
    MV_APPEND(ctx, node->groups.items, node->groups.count, column);
    if (mv_is_hashable(node->columns[column].type))
      MV_APPEND(ctx, node->keys.items, node->keys.count, column);
  }
  stage->order = order;
  stage->written_order = 0;
  stage->is_single |= keys->count == 0;
  return mv_ok(ctx) ? node : NULL;
}

static bool are_hashable(const MvStage *stage, const MvColumnList *values) {
  for (int i = 0; i < values->count; i++)
    if (!mv_is_hashable(mv_stage_scalar(stage, values->items[i]).type)) return false;
  return true;
}

MvNode *mv_lower_distinct(MvStage *stage, const MvColumnList *values) {
  MvSortKeys order = stage->order;
  int written_order = stage->written_order;
  /* Of sorted rows SQLite keeps the first, which an Aggregate cannot tell. */
  bool is_hashable = are_hashable(stage, values) && written_order == 0;
  MvNode *node = stack_grouping(stage, is_hashable ? MV_NODE_AGGREGATE : MV_NODE_PARTITION, values);
  if (node) node->aggregates = !is_hashable;
  if (written_order > 0) {
    stage->order = (MvSortKeys){order.items, written_order};
    stage->written_order = written_order;
  }
  return node;
}

/* count(DISTINCT x) counts the rows of an Aggregate that groups by the keys and x. */
static int add_distinct_input(MvCtx *ctx, MvNode *node, int argument) {
  for (int i = 1; i < node->input_count; i++)
    if (node->inputs[i].arm.items[0] == argument) return i;
  MvStage rows = mv_open_stage(ctx, node->inputs[0].node);
  MvNode *values = mv_stack_node(&rows, MV_NODE_AGGREGATE);
  if (!values) return 0;
  values->has_any_spelling = true;
  for (int i = 0; i < node->keys.count; i++)
    MV_APPEND(ctx, values->keys.items, values->keys.count, node->keys.items[i]);
  if (!mv_column_list_has(&values->keys, argument))
    MV_APPEND(ctx, values->keys.items, values->keys.count, argument);
  MvInput input = {.node = values};
  MV_APPEND(ctx, input.arm.items, input.arm.count, argument);
  return mv_add_input(ctx, node, input);
}

static int add_plain_call(MvCtx *ctx, MvNode *node, MvCall call, bool is_distinct, MvType type) {
  if (is_distinct && call.kind == MV_COUNT_OF)
    call.input = add_distinct_input(ctx, node, call.argument);
  for (int i = node->passed; i < node->column_count; i++) {
    const MvCall *other = node->columns[i].call;
    if (other->kind == call.kind && other->input == call.input && other->argument == call.argument)
      return i;
  }
  MvCall *copy = mv_alloc(ctx, sizeof *copy);
  if (copy) *copy = call;
  return mv_add_column(ctx, node, (MvNodeColumn){.type = type, .call = copy});
}

/* Lowers the call over the Partition's input, whose columns the stage's values refer to as well. */
static int add_other_call(MvBlockScope *scope, MvNode *node, const MvExpr *call) {
  MvStage *stage = &scope->stage;
  MvNode *open = stage->node;
  stage->node = node;
  stage->is_fixed = true;
  MvScalar value = mv_lower_call(scope, call, NULL);
  stage->node = open;
  stage->is_fixed = stage->needs_state = false;
  node->is_volatile |= mv_names_find(&scope->lowering->volatile_functions, call->name) >= 0;
  return mv_add_column(stage->ctx, node, (MvNodeColumn){.type = value.type, .value = value});
}

void mv_lower_grouping(MvBlockScope *scope, MvColumnList keys, bool has_row_always) {
  MvStage *stage = &scope->stage;
  MvCtx *ctx = stage->ctx;
  MvExprs calls = aggregate_calls(scope);
  bool shows_first_row = stage->written_order > 0 && mv_has_arbitrary_column(scope->block);
  bool is_plain = mv_has_plain_aggregates(scope) && are_hashable(stage, &keys) && !shows_first_row;
  int *arguments = mv_alloc(ctx, sizeof *arguments * (size_t)calls.count);
  if (!arguments) return;
  for (int i = 0; i < calls.count && is_plain; i++)
    arguments[i] = lower_argument(scope, calls.items[i]);
  MvNode *node = stack_grouping(stage, is_plain ? MV_NODE_AGGREGATE : MV_NODE_PARTITION, &keys);
  if (!node) return;
  node->aggregates = has_row_always || !is_plain;
  MvColumnList results = {0};
  for (int i = 0; i < calls.count && mv_ok(ctx); i++) {
    const MvExpr *call = calls.items[i];
    int kind = kind_of_call(scope, call);
    int column = 0;
    if (is_plain) {
      int argument = arguments[i] < 0 ? -1 : mv_stage_column(stage, arguments[i]);
      column =
          add_plain_call(ctx, node, (MvCall){.kind = (MvAggregateKind)kind, .argument = argument},
                         call->call->distinct, mv_type_in_scope(scope, call));
    } else {
      column = add_other_call(scope, node, call);
    }
    if (kind >= MV_MIN_OF && column > node->last_extreme) node->last_extreme = column;
    MV_APPEND(ctx, results.items, results.count, column);
  }
  /* Of the expressions that were computed for single rows, only the keys hold for their groups. */
  for (int i = 0; i < stage->count; i++)
    if (!mv_column_list_has(&keys, i)) stage->values[i].expr = NULL;
  for (int i = 0; i < results.count && mv_ok(ctx); i++) {
    MvScalar result =
        mv_column_scalar(ctx, 0, results.items[i], mv_type_in_scope(scope, calls.items[i]));
    mv_add_value(stage, (MvStageValue){.scalar = result, .expr = calls.items[i], .is_cut = true});
  }
}
