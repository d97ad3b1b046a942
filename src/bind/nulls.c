#include "bind/nulls.h"

#include "syntax/expr.h"

/* How many of the condition's first operands make it fail by being NULL. */
static int count_strict_operands(const MvBlock *block, const MvExpr *condition) {
  static const char *const comparisons[] = {"=", "<>", "<", "<=", ">", ">="};
  for (int i = 0; i < MV_COUNT(comparisons); i++)
    if (mv_expr_is_binary(condition, comparisons[i])) return 2;
  if (mv_expr_is_binary(condition, "IS NOT")) {
    const MvExpr *right = condition->operands.items[1];
    return right->kind == MV_EXPR_LITERAL &&
           mv_token_is(&block->relation->tokens->items[right->first], "NULL");
  }
  if (condition->kind == MV_EXPR_ISNULL) return condition->negated;
  if (condition->kind == MV_EXPR_IN) return !condition->negated;
  return condition->kind == MV_EXPR_BETWEEN;
}

/* The expressions that no row which passes WHERE has as NULL. */
static MvExprs required_expressions(MvCtx *ctx, const MvBlock *block) {
  MvExprs required = {0};
  MvExprs conditions = mv_expr_conjuncts(ctx, block->core->where);
  for (int i = 0; i < conditions.count; i++) {
    MvExpr *condition = conditions.items[i];
    MV_APPEND(ctx, required.items, required.count, condition);
    for (int j = 0; j < count_strict_operands(block, condition); j++)
      MV_APPEND(ctx, required.items, required.count, condition->operands.items[j]);
  }
  return required;
}

bool mv_rejects_null(MvCtx *ctx, const MvBlock *block, MvTerm origin) {
  MvExprs required = required_expressions(ctx, block);
  for (int i = 0; i < required.count; i++)
    if (origin.plain ? mv_term_is(block, &origin, required.items[i])
                     : mv_same_expr(block, origin.expr, required.items[i]))
      return true;
  return false;
}

/* Whether `wanted` is among the sources, and on the right of a LEFT JOIN. */
static bool is_left_joined(const MvSources *sources, const MvSource *wanted, bool is_inside_one) {
  for (int i = 0; i < sources->count; i++) {
    const MvSource *source = sources->items[i];
    bool is_on_right = is_inside_one || source->join == MV_JOIN_LEFT;
    if (source == wanted) return is_on_right;
    if (is_left_joined(&source->nested, wanted, is_on_right)) return true;
  }
  return false;
}

bool mv_is_padded_with_nulls(MvCtx *ctx, const MvBlock *block, const MvPart *part) {
  if (!block->merges_columns && !is_left_joined(&block->core->sources, part->source, false))
    return false;
  MvExprs required = required_expressions(ctx, block);
  for (int i = 0; i < required.count; i++) {
    const MvExpr *expr = required.items[i];
    bool is_certain = !block->merges_columns || expr->qualifier;
    if (is_certain && mv_bare_term(block, expr).part == part) return false;
  }
  return true;
}
