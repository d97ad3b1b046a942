/* To look a value up in an index, SQLite converts it to the index's affinity in place. In
 *
 *   SELECT code FROM t GROUP BY code HAVING sum(v) > (SELECT lim FROM u WHERE u.code = t.code)
 *
 * that place is the group's key, so the text '7' is returned as 7 if u.code is an indexed INT. */
#include "maintain/hazards.h"

#include "bind/subtype.h"
#include "bind/term.h"
#include "syntax/expr.h"

/* A column, through anything that SQLite evaluates without a copy. NULL for other expressions. */
static const MvExpr *bare_column(const MvExpr *expr) {
  while (expr->kind == MV_EXPR_COLLATE || (expr->kind == MV_EXPR_UNARY && *expr->name == '+'))
    expr = expr->operands.items[0];
  return expr->kind == MV_EXPR_COLUMN ? expr : NULL;
}

/* The block that has this column, or NULL. */
static const MvBlock *owner_of(const MvBlock *block, const MvExpr *column) {
  while (block && !mv_may_be_own(block, column)) block = block->outer;
  return block;
}

static MvTerm term_in_scope(MvCtx *ctx, const MvBlock *block, const MvExpr *expr) {
  const MvExpr *column = bare_column(expr);
  const MvBlock *owner = column ? owner_of(block, column) : NULL;
  const MvExpr *aliased = owner ? mv_aliased_expr(owner, expr) : NULL;
  return mv_term(ctx, owner ? owner : block, aliased ? aliased : expr);
}

/* Whether the expression, in that block, stands where the groups of `grouped` are already formed.
 */
static bool follows_grouping(const MvBlock *grouped, const MvBlock *block, const MvExpr *expr) {
  const MvCore *core = grouped->core;
  if (block->relation->tokens != grouped->relation->tokens) return true;
  return expr->first < core->from_clause.first || expr->first >= core->group_clause.end;
}

/* Whether a column of a subquery that groups is text, which a comparison with `other` takes for a
 * number. SQLite may move that comparison into the subquery, where it then compares texts. */
static bool is_grouped_text(MvTerm column, MvTerm other) {
  const MvRelation *relation = column.part ? column.part->relation : NULL;
  return relation && relation->merges && column.type.never_number &&
         other.type.affinity >= MV_AFFINITY_NUMERIC;
}

/* Whether comparing `expr` with `other` may convert a column of a group. */
static bool converts_group(MvCtx *ctx, const MvBlock *block, const MvExpr *expr, MvTerm other) {
  const MvExpr *column = bare_column(expr);
  const MvBlock *owner = column ? owner_of(block, column) : NULL;
  if (!owner) return false;
  MvTerm term = term_in_scope(ctx, block, expr);
  if (is_grouped_text(term, other)) return true;
  /* Once the groups are formed, only a subquery has an index to look in. */
  const MvExpr *user = expr->parent->kind == MV_EXPR_ROW ? expr->parent->parent : expr->parent;
  bool meets_subquery = owner != block || user->select || user->table;
  if (!owner->aggregates || !meets_subquery || !follows_grouping(owner, block, expr)) return false;
  return term.type.affinity < MV_AFFINITY_NUMERIC &&
         (!other.type.collation || other.type.affinity > term.type.affinity);
}

/* The value of a row at that position, or the value itself. */
static const MvExpr *field_of(const MvExpr *expr, int position) {
  bool has_field = expr->kind == MV_EXPR_ROW && position < expr->operands.count;
  return has_field ? expr->operands.items[position] : expr;
}

static int count_fields(const MvExpr *expr) {
  return expr->kind == MV_EXPR_ROW ? expr->operands.count : 1;
}

static bool in_subquery_converts(MvCtx *ctx, const MvBlock *block, const MvExpr *in) {
  const MvParts *parts = &block->relation->parts;
  const MvTerms *columns = NULL;
  for (int i = 0; i < parts->count; i++)
    if (parts->items[i]->expr == in) columns = &parts->items[i]->relation->columns;
  const MvExpr *left = in->operands.items[0];
  for (int i = 0; i < count_fields(left); i++) {
    MvTerm other = columns && i < columns->count ? columns->items[i] : (MvTerm){0};
    if (converts_group(ctx, block, field_of(left, i), other)) return true;
  }
  return false;
}

static bool is_comparison(const MvExpr *expr) {
  if (expr->kind == MV_EXPR_BINARY) return strchr("=<>I", *expr->name) != NULL;
  return expr->kind == MV_EXPR_BETWEEN || expr->kind == MV_EXPR_IN;
}

static bool comparison_converts(MvCtx *ctx, const MvBlock *block, const MvExpr *expr) {
  if (!is_comparison(expr)) return false;
  if (expr->select || expr->table) return in_subquery_converts(ctx, block, expr);
  for (int i = 1; i < expr->operands.count; i++) {
    for (int j = 0; j < count_fields(expr->operands.items[0]); j++) {
      const MvExpr *left = field_of(expr->operands.items[0], j);
      const MvExpr *right = field_of(expr->operands.items[i], j);
      if (converts_group(ctx, block, left, term_in_scope(ctx, block, right)) ||
          converts_group(ctx, block, right, term_in_scope(ctx, block, left)))
        return true;
    }
  }
  return false;
}

static bool using_converts(MvCtx *ctx, const MvBlock *block) {
  for (int i = 1; i < block->from.count && block->understood; i++) {
    const MvPart *part = block->from.items[i];
    for (int j = 0; j < part->columns.count; j++) {
      const MvPart *earlier = mv_joined_by_name(block, i, part->columns.items[j]);
      if (!earlier) continue;
      MvTerm right = mv_column_term(ctx, block, part, j);
      MvTerm left =
          mv_column_term(ctx, block, earlier, mv_names_find(&earlier->columns, right.name));
      if (is_grouped_text(left, right) || is_grouped_text(right, left)) return true;
    }
  }
  return false;
}

static bool converts_any_group(MvCtx *ctx, const MvRelation *relation) {
  for (int i = 0; i < relation->block_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    if (using_converts(ctx, block)) return true;
    const MvExprs *roots = &block->core->expressions;
    for (int j = 0; j < roots->count; j++)
      for (const MvExpr *at = roots->items[j]; at; at = mv_expr_next(roots->items[j], at))
        if (comparison_converts(ctx, block, at)) return true;
  }
  for (int i = 0; i < relation->parts.count; i++) {
    const MvRelation *inner = relation->parts.items[i]->relation;
    if (inner && converts_any_group(ctx, inner)) return true;
  }
  return false;
}

const char *mv_find_hazard(MvCtx *ctx, const MvTree *tree) {
  if (converts_any_group(ctx, tree->root))
    return "it compares a grouped column with a value of another type, which SQLite converts under some plans only; give both the same type with CAST";
  if (mv_passes_json_between_queries(ctx, tree))
    return "a JSON function takes JSON from a subquery or a generated column, which SQLite marks as JSON under some plans only; wrap the value in json()";
  return NULL;
}
