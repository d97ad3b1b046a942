#include "bind/type.h"

#include "rows/shape.h"
#include "syntax/expr.h"

static bool never_gives_number(const MvTokens *tokens, const MvExpr *expr) {
  static const char *const functions[] = {"date",      "time",   "datetime", "strftime", "substr",
                                          "substring", "lower",  "upper",    "trim",     "ltrim",
                                          "rtrim",     "printf", "format",   "hex",      "typeof"};
  if (expr->kind == MV_EXPR_LITERAL) return tokens->items[expr->first].kind != MV_TOKEN_NUMBER;
  return mv_expr_is_binary(expr, "||") ||
         (expr->kind == MV_EXPR_CALL && MV_IS_ONE_OF(expr->name, functions));
}

static bool is_unary_plus(const MvExpr *expr) {
  return expr->kind == MV_EXPR_UNARY && *expr->name == '+';
}

/* COLLATE keeps its operand's affinity, and + and CAST keep its collation. */
static MvType wrap_type(MvType type, const MvExpr *wrapper) {
  if (wrapper->kind == MV_EXPR_COLLATE) {
    if (type.collation) type.collation = wrapper->name;
    type.claim = MV_CLAIMS_BY_COLLATE;
    return type;
  }
  type.is_ambiguous = false;
  type.is_computed = is_unary_plus(wrapper);
  type.affinity = MV_AFFINITY_NONE;
  if (wrapper->kind == MV_EXPR_CAST) {
    type.affinity = *wrapper->name ? mv_affinity_of(wrapper->name) : MV_AFFINITY_NUMERIC;
    type.never_number = type.affinity == MV_AFFINITY_TEXT;
  }
  return type;
}

MvType mv_expr_type(MvCtx *ctx, const MvTokens *tokens, const MvExpr *expr, MvLeafType *leaf_type,
                    void *data) {
  static const char *const hints[] = {"likely", "unlikely", "likelihood"};
  const MvExpr *core = expr;
  while (core->kind == MV_EXPR_COLLATE || core->kind == MV_EXPR_CAST || is_unary_plus(core))
    core = core->operands.items[0];
  MvType type = mv_computed_type();
  type.never_number = never_gives_number(tokens, core);
  if (core->kind == MV_EXPR_COLUMN || core->kind == MV_EXPR_SUBQUERY) {
    type = leaf_type(data, core);
  } else if (core->kind == MV_EXPR_ROW ||
             (core->kind == MV_EXPR_CALL && MV_IS_ONE_OF(core->name, hints)) ||
             (expr->kind != MV_EXPR_COLLATE &&
              mv_expr_collect(ctx, core, MV_EXPR_COLLATE).count > 0)) {
    type.collation = NULL;
  }
  for (; core != expr; core = core->parent) type = wrap_type(type, core->parent);
  return type;
}

MvAffinity mv_comparison_affinity(MvType left, MvType right) {
  if (left.affinity >= MV_AFFINITY_NUMERIC || right.affinity >= MV_AFFINITY_NUMERIC)
    return MV_AFFINITY_NUMERIC;
  if (left.is_computed) return right.affinity;
  return right.is_computed ? left.affinity : MV_AFFINITY_NONE;
}

bool mv_is_unconverted(MvType type, MvAffinity comparison) {
  if (comparison == MV_AFFINITY_TEXT) return type.never_number;
  return comparison == MV_AFFINITY_NONE || type.affinity >= MV_AFFINITY_NUMERIC;
}
