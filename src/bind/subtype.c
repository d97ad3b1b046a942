#include "bind/subtype.h"

#include "bind/term.h"
#include "schema/generated.h"
#include "syntax/expr.h"

/* Where the mark may come from. */
typedef enum MarkSource { MARK_NONE, MARK_CALL, MARK_COLUMN } MarkSource;

static bool is_host_call(const MvBlock *block, const MvExpr *expr) {
  return expr->kind == MV_EXPR_CALL && !mv_has_prefix(expr->name, "json") &&
         mv_names_find(&block->relation->tree->overridden, expr->name) >= 0;
}

static bool sets_mark(const MvExpr *expr) {
  static const char *const plain[] = {"json_array_length", "json_type", "json_valid",
                                      "json_error_position"};
  if (expr->kind != MV_EXPR_CALL) return mv_expr_is_binary(expr, "->");
  return mv_has_prefix(expr->name, "json") && !MV_IS_ONE_OF(expr->name, plain);
}

/* The others parse their argument as JSON either way. */
static bool notices_mark(const MvExpr *expr) {
  static const char *const endings[] = {"array", "object", "quote", "set", "insert", "replace"};
  const char *ending = expr->kind == MV_EXPR_CALL ? strrchr(expr->name, '_') : NULL;
  return ending && mv_has_prefix(expr->name, "json") && MV_IS_ONE_OF(ending + 1, endings);
}

/* Whether the expression may give one of its operands as it is. */
static bool passes_operand(const MvExpr *expr) {
  static const char *const passing[] = {"coalesce", "ifnull",    "nullif",      "iif",
                                        "if",       "min",       "max",         "lag",
                                        "lead",     "nth_value", "first_value", "last_value",
                                        "likely",   "unlikely",  "likelihood"};
  if (expr->kind == MV_EXPR_CALL) return MV_IS_ONE_OF(expr->name, passing);
  if (expr->kind == MV_EXPR_UNARY) return *expr->name == '+';
  return expr->kind == MV_EXPR_CASE || expr->kind == MV_EXPR_COLLATE || expr->kind == MV_EXPR_CAST;
}

static MarkSource mark_source(MvCtx *ctx, const MvBlock *block, const MvExpr *expr);
static MarkSource column_mark(MvCtx *ctx, const MvBlock *block, const MvPart *part, int column);

static bool output_has_mark(MvCtx *ctx, const MvRelation *relation, int column) {
  for (int i = 0; i < relation->block_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    if (column >= block->outputs.count) return true;
    const MvTerm *output = &block->outputs.items[column];
    if (output->expr ? mark_source(ctx, block, output->expr)
                     : column_mark(ctx, block, output->part, output->column))
      return true;
  }
  return false;
}

static MarkSource column_mark(MvCtx *ctx, const MvBlock *block, const MvPart *part, int column) {
  if (column < 0) return MARK_NONE;
  if (part->relation) return output_has_mark(ctx, part->relation, column) ? MARK_COLUMN : MARK_NONE;
  const char *name = part->columns.items[column];
  if (part->table < 0) return mv_same_name(name, "value") ? MARK_CALL : MARK_NONE;
  const MvObject *table = &block->relation->tree->tables[part->table].object;
  const char *formulas = mv_generating_sql(ctx, table);
  bool makes_json = sqlite3_strlike("%json%", formulas, 0) == 0 || strstr(formulas, "->");
  return makes_json && mv_is_virtual_column(ctx, table, name) ? MARK_COLUMN : MARK_NONE;
}

static MarkSource own_mark(MvCtx *ctx, const MvBlock *block, const MvExpr *expr) {
  if (sets_mark(expr) || is_host_call(block, expr)) return MARK_CALL;
  const MvParts *parts = &block->relation->parts;
  for (int i = 0; expr->kind == MV_EXPR_SUBQUERY && i < parts->count; i++)
    if (parts->items[i]->expr == expr)
      return output_has_mark(ctx, parts->items[i]->relation, 0) ? MARK_CALL : MARK_NONE;
  for (; expr->kind == MV_EXPR_COLUMN && block; block = block->outer) {
    int column = -1;
    const MvPart *part = mv_resolve_column(block, expr, &column);
    if (part) return column_mark(ctx, block, part, column);
  }
  return MARK_NONE;
}

static MarkSource mark_source(MvCtx *ctx, const MvBlock *block, const MvExpr *expr) {
  MarkSource source = MARK_NONE;
  for (const MvExpr *at = expr; at && mv_ok(ctx);) {
    MarkSource own = own_mark(ctx, block, at);
    if (own > source) source = own;
    at = passes_operand(at) ? mv_expr_next(expr, at) : mv_expr_skip(expr, at);
  }
  return source;
}

/* Whether the relation, at any depth, has a call that notices the mark; with `from_column`, only
 * one that may get it from a column. */
static bool has_noticing_call(MvCtx *ctx, const MvRelation *relation, bool from_column) {
  for (int i = 0; i < relation->block_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    for (int j = 0; j < block->core->calls.count; j++) {
      const MvExpr *call = block->core->calls.items[j];
      if (!notices_mark(call)) continue;
      if (!from_column) return true;
      for (int k = 0; k < call->call->argument_count; k++)
        if (mark_source(ctx, block, call->operands.items[k]) == MARK_COLUMN) return true;
    }
  }
  for (int i = 0; i < relation->parts.count; i++) {
    const MvRelation *inner = relation->parts.items[i]->relation;
    if (inner && has_noticing_call(ctx, inner, from_column)) return true;
  }
  return false;
}

bool mv_needs_json_mark(MvCtx *ctx, const MvBlock *block, const MvExpr *expr) {
  return has_noticing_call(ctx, block->relation->tree->root, false) &&
         mark_source(ctx, block, expr) != MARK_NONE;
}

bool mv_passes_json_between_queries(MvCtx *ctx, const MvTree *tree) {
  return has_noticing_call(ctx, tree->root, true);
}
