/* A SELECT is lowered in the order in which SQL gives it meaning: FROM and WHERE, groups, HAVING,
 * windows, the select list, DISTINCT, ORDER BY and LIMIT. */
#include "base/sql.h"
#include "bind/term.h"
#include "lower/inspect.h"
#include "lower/lowering.h"
#include "syntax/expr.h"

static bool has_table_star(const MvCore *core) {
  for (int i = 0; i < core->column_count; i++)
    if (core->columns[i].star_table) return true;
  return false;
}

MvScalar mv_lower_output(MvBlockScope *scope, int output) {
  MvStage *stage = &scope->stage;
  if (!mv_ok(stage->ctx)) return (MvScalar){.type = mv_computed_type()};
  const MvTerm *term = &scope->block->outputs.items[output];
  if (!term->expr) {
    int value = mv_find_value(stage, term->part, term->column, true);
    if (value < 0 || (stage->values[value].is_merged && has_table_star(scope->block->core)))
      mv_unsupported(stage->ctx, "it has table.* beside a RIGHT or FULL join with USING");
    return mv_stage_scalar(stage, value);
  }
  mv_ready_for(scope, term->expr);
  MvScalar scalar = mv_lower_expr(scope, term->expr);
  /* Beside a window function, some versions of SQLite drop a column's COLLATE. */
  if (scope->block->has_windows && scalar.type.claim == MV_CLAIMS_BY_COLLATE)
    scalar.type.collation = NULL;
  return scalar;
}

int mv_ordered_output(const MvBlock *block, const MvExpr *term) {
  const MvExpr *bare = mv_without_collate(term);
  int64_t position = mv_literal_count(block->relation->tokens, bare);
  if (position > 0) return position <= block->outputs.count ? (int)position - 1 : -1;
  if (bare->kind != MV_EXPR_COLUMN || bare->qualifier) return -1;
  for (int i = 0; i < block->outputs.count; i++) {
    const MvTerm *output = &block->outputs.items[i];
    /* A star's columns count as aliases here, and so does a column of a compound. */
    bool is_aliased = !output->expr || block->relation->block_count > 1;
    for (int j = 0; j < block->core->column_count; j++)
      is_aliased |= block->core->columns[j].expr == output->expr && block->core->columns[j].alias;
    if (is_aliased && mv_same_name(output->name, bare->name)) return i;
  }
  return -1;
}

static MvSortKey output_sort_key(MvStage *stage, int value, const MvOrderTerm *term) {
  MvSortKey key = {.column = value, .collation = term->expr->name};
  if (term->expr->kind != MV_EXPR_COLLATE) key = mv_sort_key(stage, value);
  return mv_directed(key, term);
}

/* Rows that tie stay in the order that they had. */
static void sort_stage(MvStage *stage, MvSortKeys written) {
  if (written.count == 0) return;
  stage->written_order += written.count;
  for (int i = 0; i < stage->order.count; i++)
    MV_APPEND(stage->ctx, written.items, written.count, stage->order.items[i]);
  stage->order = written;
}

static MvSortKeys lower_order(MvBlockScope *scope, const MvColumnList *outputs) {
  MvStage *stage = &scope->stage;
  const MvSelect *select = scope->block->relation->select;
  MvSortKeys order = {0};
  for (int i = 0; i < select->order_count && mv_ok(stage->ctx); i++) {
    const MvOrderTerm *term = &select->order[i];
    int output = mv_ordered_output(scope->block, term->expr);
    const MvExpr *bare = mv_without_collate(term->expr);
    if (output < 0 && mv_is_constant(scope->block, bare) && bare->kind != MV_EXPR_CALL)
      mv_unsupported(stage->ctx, "it is ordered by a constant");
    MV_ASSERT(output < outputs->count);
    int value = output >= 0 ? outputs->items[output] : mv_lower_value(scope, bare);
    MV_APPEND(stage->ctx, order.items, order.count, output_sort_key(stage, value, term));
  }
  return order;
}

/* With as many ORDER BY terms as keys, SQLite groups in their directions, which decides ties. */
static void direct_groups(MvStage *stage, const MvSelect *select) {
  for (int i = 0; select->order_count == stage->order.count && i < select->order_count; i++) {
    stage->order.items[i].descending = select->order[i].descending;
    stage->order.items[i].nulls_first = !select->order[i].descending;
  }
}

static MvStage lower_block(MvLowering *lowering, const MvBlock *block) {
  MvCtx *ctx = lowering->ctx;
  MvBlockScope scope = {.lowering = lowering, .block = block};
  MvStage *stage = &scope.stage;
  mv_lower_from(&scope, mv_expr_conjuncts(ctx, block->core->where));
  if (block->outputs.count == 0) mv_unsupported(ctx, "its columns are not known");
  if (block->aggregates) {
    MvColumnList keys = mv_lower_group_keys(&scope);
    mv_lower_grouping(&scope, keys, keys.count == 0);
    if (mv_ok(ctx) && block->relation->block_count == 1)
      direct_groups(stage, block->relation->select);
    mv_lower_conditions(&scope, mv_expr_conjuncts(ctx, block->core->having));
  }
  if (block->has_windows) mv_lower_windows(&scope);
  MvColumnList outputs = {0};
  for (int i = 0; i < block->outputs.count; i++) {
    MvScalar output = mv_lower_output(&scope, i);
    MV_APPEND(ctx, outputs.items, outputs.count, mv_add_value(stage, (MvStageValue){output}));
  }
  MvSortKeys order =
      block->relation->block_count == 1 ? lower_order(&scope, &outputs) : (MvSortKeys){0};
  if (block->core->distinct) mv_lower_distinct(stage, &outputs);
  sort_stage(stage, order);
  return mv_stage_of_values(stage, &outputs);
}

static MvStage lower_arms(MvLowering *lowering, const MvRelation *relation) {
  MvCtx *ctx = lowering->ctx;
  MvStage *arms = mv_alloc(ctx, sizeof *arms * (size_t)relation->block_count);
  for (int i = 0; arms && i < relation->block_count; i++)
    arms[i] = lower_block(lowering, &relation->blocks[i]);
  if (!mv_ok(ctx)) return (MvStage){.ctx = ctx};
  MvStage stage = mv_lower_compound(lowering, relation, arms);
  MvSortKeys order = {0};
  for (int i = 0; i < relation->select->order_count; i++) {
    const MvOrderTerm *term = &relation->select->order[i];
    int output = mv_ordered_output(&relation->blocks[0], term->expr);
    /* A COLLATE there also changes which rows are merged. */
    if (output < 0 || term->expr->kind == MV_EXPR_COLLATE)
      mv_unsupported(ctx,
                     "a compound is ordered by other than a position or a name of its first part");
    MV_APPEND(ctx, order.items, order.count, output_sort_key(&stage, output, term));
  }
  sort_stage(&stage, order);
  return stage;
}

void mv_lower_limit(MvStage *stage, int64_t limit, int64_t offset) {
  MvCtx *ctx = stage->ctx;
  MvNode *top = mv_stack_node(stage, MV_NODE_TOP);
  if (!top) return;
  top->order = mv_stage_order(stage, &stage->order);
  top->written_order = stage->written_order;
  top->limit = limit;
  top->offset = offset;
  MvType type = mv_computed_type();
  MvScalar zone =
      mv_column_scalar(ctx, 0, mv_add_column(ctx, top, (MvNodeColumn){.type = type}), type);
  mv_add_condition(stage, MV_COMPOSE(ctx, mv_format(ctx, "($ = %d)", MV_ZONE_SHOWN), zone));
  stage->is_single |= limit <= 1;
  stage->is_short = true;
}

/* The value of a LIMIT or an OFFSET. */
static int64_t count_in(MvLowering *lowering, const MvRelation *relation, const MvExpr *expr) {
  enum { MOST_ROWS = 1000000000 };
  MvCtx *ctx = lowering->ctx;
  if (!expr) return 0;
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at))
    if (at->kind != MV_EXPR_LITERAL && at->kind != MV_EXPR_UNARY && at->kind != MV_EXPR_BINARY)
      mv_unsupported(ctx, "its LIMIT or OFFSET is not a plain number");
  const char *text = mv_tokens_text(ctx, relation->tokens, expr->first, expr->end);
  int64_t count = mv_select_int(ctx, mv_format(ctx, "SELECT %s", text), NULL);
  if (count > MOST_ROWS) mv_unsupported(ctx, "its LIMIT or OFFSET is too large");
  return count;
}

static MvStage lower_select(MvLowering *lowering, const MvRelation *relation) {
  MvCtx *ctx = lowering->ctx;
  const MvSelect *select = relation->select;
  if (relation->recursion) mv_unsupported(ctx, "it is recursive");
  if (!relation->tables) mv_unsupported(ctx, "it reads no table");
  if (!mv_ok(ctx)) return (MvStage){.ctx = ctx};
  MvStage stage = relation->block_count > 1 ? lower_arms(lowering, relation)
                                            : lower_block(lowering, relation->blocks);
  int64_t limit = select->limit ? count_in(lowering, relation, select->limit) : -1;
  int64_t offset = count_in(lowering, relation, select->offset);
  if (limit < 0 && offset > 0) mv_unsupported(ctx, "it has an OFFSET without a LIMIT");
  if (limit >= 0) mv_lower_limit(&stage, limit, offset > 0 ? offset : 0);
  MvColumnList outputs = mv_first_columns(ctx, relation->columns.count);
  return mv_stage_of_values(&stage, &outputs);
}

/* Two texts that are alike give the same rows, unless they call something like random(). */
static bool gives_same_rows(const MvLowering *lowering, const MvRelation *a, const MvRelation *b) {
  return mv_same_text(a->sql, b->sql) &&
         (a->select == b->select || lowering->volatile_functions.count == 0);
}

MvStage mv_lower_relation(MvLowering *lowering, const MvRelation *relation) {
  MvCtx *ctx = lowering->ctx;
  if (mv_is_correlated(relation))
    mv_unsupported(ctx, "a subquery in a FROM clause names a column of a query around it");
  if (!mv_ok(ctx)) return (MvStage){.ctx = ctx};
  for (int i = 0; i < lowering->done_count; i++)
    if (gives_same_rows(lowering, lowering->done[i].relation, relation))
      return mv_copy_stage(&lowering->done[i].stage);
  MvStage stage = lower_select(lowering, relation);
  if (ctx->rc == MV_UNSUPPORTED) {
    const char *why = mv_copy(ctx, mv_error(ctx));
    mv_clear_error(ctx);
    if (!*why) mv_fail_memory(ctx);
    stage = mv_whole_relation(lowering, relation, why);
  }
  if (mv_ok(ctx))
    MV_APPEND(ctx, lowering->done, lowering->done_count, (MvLowered){relation, stage});
  return mv_copy_stage(&stage);
}
