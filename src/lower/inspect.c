#include "lower/inspect.h"

#include "bind/term.h"
#include "syntax/expr.h"
#include "trust/volatility.h"

static void visit_expr(const MvBlock *block, const MvExpr *expr, MvExprVisitor *visitor,
                       void *data) {
  for (const MvExpr *at = expr; at;)
    at = visitor(data, block, at) ? mv_expr_next(expr, at) : mv_expr_skip(expr, at);
}

void mv_visit_relation(const MvRelation *relation, MvExprVisitor *visitor, void *data) {
  for (int i = 0; i < relation->block_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    for (int j = 0; j < block->core->expressions.count; j++)
      visit_expr(block, block->core->expressions.items[j], visitor, data);
  }
  visit_expr(relation->blocks, relation->select->limit, visitor, data);
  visit_expr(relation->blocks, relation->select->offset, visitor, data);
  for (int i = 0; i < relation->parts.count; i++)
    if (relation->parts.items[i]->relation)
      mv_visit_relation(relation->parts.items[i]->relation, visitor, data);
}

const MvPart *mv_subquery_part(const MvBlock *block, const MvExpr *expr) {
  const MvParts *parts = &block->relation->parts;
  for (int i = 0; i < parts->count; i++)
    if (expr->table ? parts->items[i]->name == expr->table : parts->items[i]->expr == expr)
      return parts->items[i];
  return NULL;
}

typedef struct OuterSearch {
  const MvBlock *around; /* the first block that counts as outside */
  bool found;
} OuterSearch;

static bool look_for_outer_column(void *data, const MvBlock *block, const MvExpr *expr) {
  OuterSearch *search = data;
  if (expr->kind != MV_EXPR_COLUMN) return true;
  for (; block && block != search->around; block = block->outer)
    if (mv_resolve_column(block, expr, &(int){0}) || mv_aliased_expr(block, expr)) return true;
  for (; block; block = block->outer) search->found |= mv_may_be_own(block, expr);
  return true;
}

bool mv_is_correlated(const MvRelation *relation) {
  OuterSearch search = {.around = relation->blocks[0].outer};
  if (search.around) mv_visit_relation(relation, look_for_outer_column, &search);
  return search.found;
}

bool mv_reaches_outside(const MvBlock *block, const MvExpr *expr) {
  OuterSearch search = {.around = block->outer};
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at)) {
    look_for_outer_column(&search, block, at);
    const MvPart *part = at->select || at->table ? mv_subquery_part(block, at) : NULL;
    if (part && part->relation) mv_visit_relation(part->relation, look_for_outer_column, &search);
  }
  return search.found;
}

bool mv_is_comparison(const MvExpr *expr) {
  static const char *const operators[] = {"=", "<>", "<", "<=", ">", ">=", "IS", "IS NOT"};
  return expr->kind == MV_EXPR_BINARY && MV_IS_ONE_OF(expr->name, operators);
}

bool mv_is_constant(const MvBlock *block, const MvExpr *expr) {
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at))
    if (at->kind == MV_EXPR_COLUMN || at->select || at->table || mv_expr_is_window_call(at) ||
        mv_expr_is_aggregate(at, &block->relation->tree->aggregates))
      return false;
  return true;
}

static bool is_clock_word(const MvToken *token) {
  const MvNames *words = mv_clock_words();
  for (int i = 0; i < words->count; i++)
    if (token->size == (int)strlen(words->items[i]) + 2 && strchr("'\"", *token->text) &&
        mv_has_prefix(token->text + 1, words->items[i]))
      return true;
  return false;
}

bool mv_reads_clock(const MvBlock *block, const MvExpr *call) {
  if (call->kind != MV_EXPR_CALL) return false;
  if (mv_same_name(call->name, "_mv_now")) return true;
  if (!mv_is_date_function(call->name)) return false;
  for (int i = call->first; i < call->end; i++)
    if (is_clock_word(&block->relation->tokens->items[i])) return true;
  return call->call->argument_count == mv_same_name(call->name, "strftime");
}

bool mv_is_clock_expr(const MvBlock *block, const MvExpr *expr) {
  if (expr->kind == MV_EXPR_ROW || !mv_is_constant(block, expr)) return false;
  bool reads = false;
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at)) {
    bool makes_json = at->kind == MV_EXPR_CALL && mv_has_prefix(at->name, "json");
    if (at->kind == MV_EXPR_COLLATE || makes_json) return false;
    reads |= mv_reads_clock(block, at);
  }
  return reads;
}

int64_t mv_literal_count(const MvTokens *tokens, const MvExpr *expr) {
  enum { MOST_DIGITS = 15 };
  const MvToken *token = &tokens->items[expr->first];
  if (expr->kind != MV_EXPR_LITERAL || token->size > MOST_DIGITS) return -1;
  int64_t count = 0;
  for (int i = 0; i < token->size; i++) {
    if (!mv_is_digit(token->text[i])) return -1;
    count = count * 10 + (token->text[i] - '0');
  }
  return count;
}
