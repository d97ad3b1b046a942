#include "capture/unique.h"

#include "base/sql.h"
#include "syntax/expr.h"

static bool has_generated(const MvTrackedTable *table, const MvNames *columns) {
  for (int i = 0; i < table->generated.count; i++)
    if (mv_names_find(columns, table->generated.items[i]) >= 0) return true;
  return false;
}

void mv_add_generating_columns(MvCtx *ctx, const MvTrackedTable *table, MvNames *columns) {
  if (!has_generated(table, columns)) return;
  for (int i = 0; i < table->generating.count; i++)
    mv_names_add(ctx, columns, table->generating.items[i]);
}

MvNames mv_index_inputs(MvCtx *ctx, const MvTrackedTable *table, const MvIndex *index) {
  MvNames columns = {0};
  for (int i = 0; i < index->mentioned.count; i++)
    if (mv_shape_find(&table->base.shape, index->mentioned.items[i]) >= 0)
      mv_names_add(ctx, &columns, index->mentioned.items[i]);
  mv_add_generating_columns(ctx, table, &columns);
  return columns;
}

/* Before an insert, a trigger cannot know the rowid that the row will get. */
static bool is_computed_from_rowid(const MvTrackedTable *table, const MvIndex *index) {
  static const char *const rowids[] = {"rowid", "_rowid_", "oid"};
  for (int i = 0; i < MV_COUNT(rowids); i++)
    if (mv_names_find(&index->mentioned, rowids[i]) >= 0 &&
        mv_shape_find(&table->base.shape, rowids[i]) < 0)
      return true;
  if (table->base.rowid_column < 0) return false;
  const char *id = table->base.shape.columns[table->base.rowid_column].name;
  return mv_names_find(&index->columns, id) < 0 &&
         (mv_names_find(&index->mentioned, id) >= 0 ||
          (has_generated(table, &index->mentioned) && mv_names_find(&table->generating, id) >= 0));
}

static MvAffinity column_affinity(const MvShape *shape, const MvExpr *expr) {
  expr = mv_without_collate(expr);
  int column = expr->kind == MV_EXPR_COLUMN ? mv_shape_find(shape, expr->name) : -1;
  return column < 0 ? MV_AFFINITY_NONE : shape->columns[column].affinity;
}

/* Whether comparing a column of that affinity with the expression may convert the expression. */
static bool may_convert(MvCtx *ctx, const MvShape *shape, const MvTokens *tokens,
                        MvAffinity affinity, const MvExpr *expr) {
  bool wants_text = affinity == MV_AFFINITY_TEXT;
  while (expr->kind == MV_EXPR_UNARY) expr = expr->operands.items[0];
  const MvToken *token = &tokens->items[expr->first];
  if (expr->kind != MV_EXPR_LITERAL) {
    MvAffinity other = column_affinity(shape, expr);
    if (other != MV_AFFINITY_NONE) return wants_text != (other == MV_AFFINITY_TEXT);
    return wants_text || !(mv_token_is(token, "TRUE") || mv_token_is(token, "FALSE"));
  }
  if (wants_text) return token->kind == MV_TOKEN_NUMBER;
  return token->kind == MV_TOKEN_STRING &&
         mv_value_numeric(ctx, mv_text(mv_token_name(ctx, token))).type != SQLITE_TEXT;
}

/* Whether the expression compares its first operand with the one at this position. */
static bool compares_first_with(const MvExpr *expr, int position) {
  if (expr->kind == MV_EXPR_CASE)
    return expr->has_base && position % 2 == 1 && position < expr->operands.count - 1;
  if (expr->kind != MV_EXPR_BINARY)
    return expr->kind == MV_EXPR_BETWEEN || expr->kind == MV_EXPR_IN;
  return strchr("=<>I", *expr->name) && !mv_expr_is_binary(expr, "<<") &&
         !mv_expr_is_binary(expr, ">>");
}

/* NEW.x has no affinity, so a comparison that relies on one comes out differently in a trigger. */
static bool relies_on_affinity(MvCtx *ctx, const MvShape *shape, const char *sql) {
  const MvParsed *parsed = mv_parse(ctx, mv_format(ctx, "SELECT %s", sql));
  const MvExpr *root = parsed ? parsed->select->cores[0]->columns[0].expr : NULL;
  for (const MvExpr *at = root; at; at = mv_expr_next(root, at)) {
    if (at->position == 0 || !at->parent || !compares_first_with(at->parent, at->position))
      continue;
    const MvExpr *sides[] = {at->parent->operands.items[0], at};
    for (int i = 0; i < MV_COUNT(sides); i++) {
      MvAffinity affinity = column_affinity(shape, sides[i]);
      if (affinity != MV_AFFINITY_NONE &&
          may_convert(ctx, shape, &parsed->tokens, affinity, sides[!i]))
        return true;
    }
  }
  return false;
}

/* A trigger tests the index's condition on the new row only to guard an expression. */
static bool has_converting_expression(MvCtx *ctx, const MvShape *shape, const MvIndex *index) {
  for (int i = 0; i < index->terms.count; i++)
    if (!index->columns.items[i] &&
        (relies_on_affinity(ctx, shape, index->terms.items[i]) ||
         (index->where && relies_on_affinity(ctx, shape, index->where))))
      return true;
  return false;
}

const char *mv_unique_obstacle(MvCtx *ctx, const MvTrackedTable *table) {
  const char *name = table->base.object.name;
  for (int i = 0; i < table->index_count; i++) {
    const MvTableIndex *index = &table->indexes[i];
    if (index->unique && is_computed_from_rowid(table, &index->parts))
      return mv_format(ctx, "a unique index of '%s' is computed from its rowid", name);
    if (index->unique && has_converting_expression(ctx, &table->base.shape, &index->parts))
      return mv_format(ctx, "the unique index '%s' compares a column with a value of another type",
                       index->name);
  }
  return NULL;
}
