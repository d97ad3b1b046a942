#include "syntax/expr.h"

const MvExpr *mv_expr_skip(const MvExpr *root, const MvExpr *at) {
  for (; at != root; at = at->parent) {
    const MvExprs *siblings = &at->parent->operands;
    if (at->position + 1 < siblings->count) return siblings->items[at->position + 1];
  }
  return NULL;
}

const MvExpr *mv_expr_next(const MvExpr *root, const MvExpr *at) {
  return at->operands.count ? at->operands.items[0] : mv_expr_skip(root, at);
}

MvExprs mv_expr_conjuncts(MvCtx *ctx, const MvExpr *expr) {
  MvExprs terms = {0};
  for (const MvExpr *at = expr; at; at = mv_expr_skip(expr, at)) {
    while (at->kind == MV_EXPR_AND) at = at->operands.items[0];
    MV_APPEND(ctx, terms.items, terms.count, (MvExpr *)at);
  }
  return terms;
}

MvExprs mv_expr_collect(MvCtx *ctx, const MvExpr *expr, MvExprKind kind) {
  MvExprs found = {0};
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at))
    if (at->kind == kind) MV_APPEND(ctx, found.items, found.count, (MvExpr *)at);
  return found;
}

const char *mv_result_name(MvCtx *ctx, const MvTokens *tokens, const MvResultColumn *column) {
  if (column->alias) return column->alias;
  const MvExpr *bare = mv_without_collate(column->expr);
  return bare->kind == MV_EXPR_COLUMN ? bare->name
                                      : mv_tokens_text(ctx, tokens, column->first, column->end);
}

const char *mv_expr_string(MvCtx *ctx, const MvTokens *tokens, const MvExpr *expr) {
  const MvToken *token = &tokens->items[expr->first];
  return expr->kind == MV_EXPR_LITERAL && token->kind == MV_TOKEN_STRING ? mv_token_name(ctx, token)
                                                                         : "";
}

MvExprs mv_expr_choices(MvCtx *ctx, const MvExpr *expr) {
  const char *function = expr->call ? expr->name : "";
  if (mv_same_name(function, "coalesce") || mv_same_name(function, "ifnull")) return expr->operands;
  MvExprs choices = {0};
  if (expr->kind != MV_EXPR_CASE && !mv_same_name(function, "iif") && !mv_same_name(function, "if"))
    return choices;
  /* Pairs of a condition and a value, and perhaps a last value on its own. */
  int count = expr->operands.count;
  for (int i = expr->has_base; i < count; i += 2)
    MV_APPEND(ctx, choices.items, choices.count, expr->operands.items[i + 1 < count ? i + 1 : i]);
  return choices;
}

void mv_edit_where(MvCtx *ctx, MvEdits *edits, const MvCore *core, const char *condition) {
  MvSpan where = core->where_clause;
  if (core->where) mv_edit(ctx, edits, where.first + 1, where.first + 1, " (");
  mv_edit(ctx, edits, where.end, where.end,
          mv_format(ctx, core->where ? ") AND %s " : " WHERE %s ", condition));
}

bool mv_expr_is_aggregate(const MvExpr *expr, const MvNames *aggregates) {
  if (!expr->call || expr->call->over) return false;
  bool extreme = mv_same_name(expr->name, "min") || mv_same_name(expr->name, "max");
  if (extreme && expr->call->argument_count != 1) return false;
  return mv_names_find(aggregates, expr->name) >= 0;
}

static bool same_token(const MvToken *a, const MvToken *b) {
  if (a->kind != b->kind || a->size != b->size) return false;
  if (a->kind == MV_TOKEN_VARIABLE && a->size == 1) return a == b;
  if (a->kind == MV_TOKEN_WORD || a->kind == MV_TOKEN_NUMBER || a->kind == MV_TOKEN_BLOB)
    return sqlite3_strnicmp(a->text, b->text, a->size) == 0;
  return memcmp(a->text, b->text, (size_t)a->size) == 0;
}

static bool same_tokens(const MvTokens *tokens, MvSpan a, MvSpan b) {
  if (a.end - a.first != b.end - b.first) return false;
  for (int i = 0; i < a.end - a.first; i++)
    if (!same_token(&tokens->items[a.first + i], &tokens->items[b.first + i])) return false;
  return true;
}

/* The tokens of a node that are compared as they stand. */
static MvSpan verbatim_span(const MvExpr *expr) {
  if (expr->call) return expr->call->modifiers;
  if (expr->select) return (MvSpan){expr->select->first, expr->select->end};
  if (expr->table) return (MvSpan){expr->table->first, expr->end};
  bool leaf = expr->kind == MV_EXPR_LITERAL || expr->kind == MV_EXPR_VARIABLE;
  return (MvSpan){expr->first, leaf ? expr->end : expr->first};
}

/* "a" and "A" may be two strings, and only a bare TRUE or FALSE can be a number. */
static bool same_column_text(const MvTokens *tokens, const MvExpr *a, const MvExpr *b) {
  if (!mv_same_name(a->name, b->name) || !mv_same_name(a->qualifier, b->qualifier)) return false;
  if (a->qualifier) return mv_same_name(a->schema, b->schema);
  const MvToken *left = &tokens->items[a->first];
  const MvToken *right = &tokens->items[b->first];
  if (mv_same_name(a->name, "true") || mv_same_name(a->name, "false"))
    return same_token(left, right);
  return *left->text != '"' || *right->text != '"' || same_token(left, right);
}

static bool same_node(const MvTokens *tokens, const MvExpr *a, const MvExpr *b) {
  if (a->kind != b->kind || a->operands.count != b->operands.count) return false;
  if (a->kind == MV_EXPR_COLUMN) return same_column_text(tokens, a, b);
  if (a->call && (a->call->distinct != b->call->distinct || a->call->star != b->call->star))
    return false;
  return a->negated == b->negated && a->has_base == b->has_base && a->has_else == b->has_else &&
         mv_same_name(a->name, b->name) && same_tokens(tokens, verbatim_span(a), verbatim_span(b));
}

bool mv_expr_equal(const MvTokens *tokens, const MvExpr *a, const MvExpr *b,
                   MvSameColumn *same_column, void *data) {
  const MvExpr *left = a;
  const MvExpr *right = b;
  for (; left && right; left = mv_expr_next(a, left), right = mv_expr_next(b, right)) {
    bool ask = same_column && left->kind == MV_EXPR_COLUMN && right->kind == MV_EXPR_COLUMN;
    if (!(ask ? same_column(data, left, right) : same_node(tokens, left, right))) return false;
  }
  return left == right;
}

int mv_expr_alias(const MvCore *core, const MvExpr *expr, MvHasColumn *has_column, void *data) {
  if (expr->kind != MV_EXPR_COLUMN || expr->qualifier) return -1;
  for (int i = 0; i < core->column_count; i++)
    if (mv_same_name(core->columns[i].alias, expr->name))
      return has_column(data, core, expr->name) ? -1 : i;
  return -1;
}

/* The value of an integer literal that fits 31 bits, or -1. */
static int64_t small_integer(const MvToken *token) {
  if (token->kind != MV_TOKEN_NUMBER) return -1;
  bool hex = token->size > 2 && (token->text[1] | 0x20) == 'x';
  int64_t value = 0;
  for (int i = hex ? 2 : 0; i < token->size; i++) {
    char c = token->text[i];
    if (c == '_') continue;
    if (!hex && !mv_is_digit(c)) return -1;
    value = value * (hex ? 16 : 10) + (mv_is_digit(c) ? c - '0' : (c | 0x20) - 'a' + 10);
    if (value > INT32_MAX) return -1;
  }
  return value;
}

/* SQLite takes a small integer as a position under any signs: 2, +2, - -2. */
static bool read_position(const MvTokens *tokens, const MvExpr *expr, int64_t *position) {
  int sign = 1;
  for (; expr->kind == MV_EXPR_UNARY && strchr("+-", *expr->name); expr = expr->operands.items[0])
    if (*expr->name == '-') sign = -sign;
  int64_t value = expr->kind == MV_EXPR_LITERAL ? small_integer(&tokens->items[expr->first]) : -1;
  *position = sign * value;
  return value >= 0;
}

static int column_at_position(const MvCore *core, int64_t position) {
  if (position < 1 || position > core->column_count) return -1;
  for (int i = 0; i < position; i++)
    if (!core->columns[i].expr) return -1;
  return (int)position - 1;
}

MvGroupTerm mv_group_term(const MvTokens *tokens, const MvCore *core, int index,
                          MvHasColumn *has_column, void *data) {
  const MvExpr *term = core->group.items[index];
  const MvExpr *bare = mv_without_collate(term);
  int64_t position = 0;
  bool by_position = read_position(tokens, bare, &position);
  int column = by_position ? column_at_position(core, position)
                           : mv_expr_alias(core, bare, has_column, data);
  if (column < 0 && !by_position) return (MvGroupTerm){term, -1};
  return (MvGroupTerm){column < 0 ? NULL : core->columns[column].expr, column,
                       bare == term ? NULL : term->name, by_position ? position : 0};
}
