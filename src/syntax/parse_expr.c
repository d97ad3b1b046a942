/* Reads expressions by precedence climbing, so that a chain of operators is a loop. */
#include "syntax/parser.h"

typedef enum Binding {
  BINDS_OR,
  BINDS_AND,
  BINDS_NOT,
  BINDS_EQUALITY,
  BINDS_ORDERING,
  BINDS_BITS,
  BINDS_SUM,
  BINDS_PRODUCT,
  BINDS_CONCAT,
  BINDS_COLLATE,
  BINDS_PREFIX
} Binding;

typedef struct InfixOperator {
  const char *word;
  const char *name;
  MvExprKind kind;
  Binding binding;
} InfixOperator;

static const InfixOperator infix_operators[] = {
    {"=", "=", MV_EXPR_BINARY, BINDS_EQUALITY},
    {"AND", "AND", MV_EXPR_AND, BINDS_AND},
    {"OR", "OR", MV_EXPR_OR, BINDS_OR},
    {"==", "=", MV_EXPR_BINARY, BINDS_EQUALITY},
    {"<>", "<>", MV_EXPR_BINARY, BINDS_EQUALITY},
    {"!=", "<>", MV_EXPR_BINARY, BINDS_EQUALITY},
    {"IS", "IS", MV_EXPR_BINARY, BINDS_EQUALITY},
    {"IN", "IN", MV_EXPR_IN, BINDS_EQUALITY},
    {"BETWEEN", "BETWEEN", MV_EXPR_BETWEEN, BINDS_EQUALITY},
    {"LIKE", "LIKE", MV_EXPR_LIKE, BINDS_EQUALITY},
    {"GLOB", "GLOB", MV_EXPR_LIKE, BINDS_EQUALITY},
    {"REGEXP", "REGEXP", MV_EXPR_LIKE, BINDS_EQUALITY},
    {"MATCH", "MATCH", MV_EXPR_LIKE, BINDS_EQUALITY},
    {"ISNULL", "ISNULL", MV_EXPR_ISNULL, BINDS_EQUALITY},
    {"NOTNULL", "ISNULL", MV_EXPR_ISNULL, BINDS_EQUALITY},
    {"<", "<", MV_EXPR_BINARY, BINDS_ORDERING},
    {"<=", "<=", MV_EXPR_BINARY, BINDS_ORDERING},
    {">", ">", MV_EXPR_BINARY, BINDS_ORDERING},
    {">=", ">=", MV_EXPR_BINARY, BINDS_ORDERING},
    {"&", "&", MV_EXPR_BINARY, BINDS_BITS},
    {"|", "|", MV_EXPR_BINARY, BINDS_BITS},
    {"<<", "<<", MV_EXPR_BINARY, BINDS_BITS},
    {">>", ">>", MV_EXPR_BINARY, BINDS_BITS},
    {"+", "+", MV_EXPR_BINARY, BINDS_SUM},
    {"-", "-", MV_EXPR_BINARY, BINDS_SUM},
    {"*", "*", MV_EXPR_BINARY, BINDS_PRODUCT},
    {"/", "/", MV_EXPR_BINARY, BINDS_PRODUCT},
    {"%", "%", MV_EXPR_BINARY, BINDS_PRODUCT},
    {"||", "||", MV_EXPR_BINARY, BINDS_CONCAT},
    {"->", "->", MV_EXPR_BINARY, BINDS_CONCAT},
    {"->>", "->>", MV_EXPR_BINARY, BINDS_CONCAT},
    {"COLLATE", "COLLATE", MV_EXPR_COLLATE, BINDS_COLLATE},
};

static MvExpr *parse_binding(MvParser *parser, int loosest);

static MvExpr *new_expr(MvParser *parser, MvExprKind kind, int first) {
  MvExpr *expr = mv_ok(parser->ctx) ? mv_alloc(parser->ctx, sizeof *expr) : NULL;
  if (!expr) return NULL;
  expr->kind = kind;
  expr->first = first;
  return expr;
}

static MvExpr *adopt_expr(MvParser *parser, MvExpr *owner, MvExpr *expr) {
  if (!expr || (!owner && !parser->core)) return expr;
  MvExprs *list = owner ? &owner->operands : &parser->core->expressions;
  expr->parent = owner;
  expr->position = owner ? list->count : 0;
  MV_APPEND(parser->ctx, list->items, list->count, expr);
  return expr;
}

static void parse_operand(MvParser *parser, MvExpr *owner, int loosest) {
  adopt_expr(parser, owner, parse_binding(parser, loosest));
}

MvExpr *mv_parse_expr(MvParser *parser, MvExpr *owner) {
  return adopt_expr(parser, owner, parse_binding(parser, BINDS_OR));
}

void mv_parse_exprs(MvParser *parser, MvExpr *owner, MvExprs *list) {
  do {
    MvExpr *expr = mv_parse_expr(parser, owner);
    if (list) MV_APPEND(parser->ctx, list->items, list->count, expr);
  } while (mv_parser_accept(parser, ","));
}

MvExpr *mv_parse_values_row(MvParser *parser) {
  MvExpr *row = new_expr(parser, MV_EXPR_ROW, parser->at);
  if (!row) return NULL;
  mv_parser_open(parser);
  mv_parse_exprs(parser, row, NULL);
  mv_parser_close(parser);
  row->end = parser->at;
  return adopt_expr(parser, NULL, row);
}

static void parse_expr_subquery(MvParser *parser, MvExpr *expr) {
  expr->select = mv_parse_subquery(parser);
  if (expr->select) expr->select->expr = expr;
}

static void parse_case(MvParser *parser, MvExpr *expr) {
  expr->kind = MV_EXPR_CASE;
  mv_parser_descend(parser);
  expr->has_base = !mv_parser_sees(parser, "WHEN");
  if (expr->has_base) mv_parse_expr(parser, expr);
  do {
    mv_parser_expect(parser, "WHEN");
    mv_parse_expr(parser, expr);
    mv_parser_expect(parser, "THEN");
    mv_parse_expr(parser, expr);
  } while (mv_parser_sees(parser, "WHEN"));
  expr->has_else = mv_parser_accept(parser, "ELSE");
  if (expr->has_else) mv_parse_expr(parser, expr);
  mv_parser_expect(parser, "END");
  parser->depth--;
}

static void parse_type_sizes(MvParser *parser) {
  do {
    if (!mv_parser_accept(parser, "+")) mv_parser_accept(parser, "-");
    if (mv_parser_peek(parser, 0)->kind == MV_TOKEN_NUMBER)
      parser->at++;
    else
      mv_parser_fail(parser, "a number");
  } while (mv_parser_accept(parser, ","));
  mv_parser_expect(parser, ")");
}

static void parse_cast(MvParser *parser, MvExpr *expr) {
  expr->kind = MV_EXPR_CAST;
  mv_parser_open(parser);
  mv_parse_expr(parser, expr);
  mv_parser_expect(parser, "AS");
  int first = parser->at;
  while (mv_parser_sees_name(parser, 0)) parser->at++;
  if (mv_parser_accept(parser, "(")) parse_type_sizes(parser);
  expr->name = mv_tokens_text(parser->ctx, &parser->parsed->tokens, first, parser->at);
  mv_parser_close(parser);
}

static void parse_raise(MvParser *parser, MvExpr *expr) {
  expr->kind = MV_EXPR_RAISE;
  mv_parser_open(parser);
  expr->name = mv_parse_name(parser);
  if (mv_parser_accept(parser, ",")) mv_parse_expr(parser, expr);
  mv_parser_close(parser);
}

static void parse_column_or_call(MvParser *parser, MvExpr *expr) {
  bool call = mv_parser_sees_at(parser, 1, "(") || mv_parser_sees(parser, "CURRENT_TIME") ||
              mv_parser_sees(parser, "CURRENT_DATE") || mv_parser_sees(parser, "CURRENT_TIMESTAMP");
  expr->kind = call ? MV_EXPR_CALL : MV_EXPR_COLUMN;
  expr->name = mv_parse_name(parser);
  if (call) mv_parse_call(parser, expr);
  while (!call && !expr->schema && mv_parser_accept(parser, ".")) {
    expr->schema = expr->qualifier;
    expr->qualifier = expr->name;
    expr->name = mv_parse_name(parser);
  }
}

static bool sees_literal(const MvParser *parser) {
  MvTokenKind kind = mv_parser_peek(parser, 0)->kind;
  if (kind == MV_TOKEN_STRING) return !mv_parser_sees_at(parser, 1, ".");
  return kind == MV_TOKEN_NUMBER || kind == MV_TOKEN_BLOB || mv_parser_sees(parser, "NULL");
}

static bool parse_prefixed(MvParser *parser, MvExpr *expr) {
  static const char *const prefixes[] = {"NOT", "-", "+", "~", NULL};
  expr->name = mv_parser_accept_any(parser, prefixes);
  if (!expr->name) return false;
  expr->kind = MV_EXPR_UNARY;
  mv_parser_descend(parser);
  parse_operand(parser, expr, expr->name == prefixes[0] ? BINDS_NOT : BINDS_PREFIX);
  parser->depth--;
  return true;
}

static MvExpr *parse_parenthesized(MvParser *parser) {
  int first = parser->at;
  mv_parser_open(parser);
  MvExpr *inner = parse_binding(parser, BINDS_OR);
  MvExpr *row = mv_parser_accept(parser, ",") ? new_expr(parser, MV_EXPR_ROW, first) : NULL;
  if (row) {
    adopt_expr(parser, row, inner);
    mv_parse_exprs(parser, row, NULL);
  }
  mv_parser_close(parser);
  if (row) row->end = parser->at;
  return row ? row : inner;
}

static MvExpr *parse_primary(MvParser *parser) {
  if (mv_parser_sees(parser, "(") && !mv_parser_sees_subquery(parser))
    return parse_parenthesized(parser);
  MvExpr *expr = new_expr(parser, MV_EXPR_LITERAL, parser->at);
  if (!expr) return NULL;
  if (sees_literal(parser)) {
    parser->at++;
  } else if (mv_parser_peek(parser, 0)->kind == MV_TOKEN_VARIABLE) {
    expr->kind = MV_EXPR_VARIABLE;
    parser->at++;
  } else if (mv_parser_sees(parser, "(") || mv_parser_sees(parser, "EXISTS")) {
    expr->kind = mv_parser_accept(parser, "EXISTS") ? MV_EXPR_EXISTS : MV_EXPR_SUBQUERY;
    parse_expr_subquery(parser, expr);
  } else if (mv_parser_accept(parser, "CASE")) {
    parse_case(parser, expr);
  } else if (mv_parser_accept(parser, "CAST")) {
    parse_cast(parser, expr);
  } else if (mv_parser_accept(parser, "RAISE")) {
    parse_raise(parser, expr);
  } else if (mv_parser_sees_name(parser, 0)) {
    parse_column_or_call(parser, expr);
  } else if (!parse_prefixed(parser, expr)) {
    mv_parser_fail(parser, "an expression");
  }
  expr->end = parser->at;
  return expr;
}

static void parse_in_operands(MvParser *parser, MvExpr *expr) {
  if (mv_parser_sees_subquery(parser)) {
    parse_expr_subquery(parser, expr);
  } else if (mv_parser_sees(parser, "(")) {
    mv_parser_open(parser);
    if (!mv_parser_sees(parser, ")")) mv_parse_exprs(parser, expr, NULL);
    mv_parser_close(parser);
  } else {
    expr->table = mv_parse_table(parser, expr);
  }
}

/* What may follow IS. */
static const char *parse_identity_operator(MvParser *parser) {
  bool negated = mv_parser_accept(parser, "NOT");
  if (mv_parser_accept(parser, "DISTINCT")) {
    mv_parser_expect(parser, "FROM");
    negated = !negated;
  }
  return negated ? "IS NOT" : "IS";
}

static void parse_right_side(MvParser *parser, MvExpr *expr, int tighter) {
  switch (expr->kind) {
  case MV_EXPR_ISNULL:
    break;
  case MV_EXPR_COLLATE:
    expr->name = mv_parse_name(parser);
    break;
  case MV_EXPR_IN:
    parse_in_operands(parser, expr);
    break;
  case MV_EXPR_BETWEEN:
    mv_parser_descend(parser);
    parse_operand(parser, expr, BINDS_NOT);
    parser->depth--;
    mv_parser_expect(parser, "AND");
    parse_operand(parser, expr, tighter);
    break;
  default:
    if (strcmp(expr->name, "IS") == 0) expr->name = parse_identity_operator(parser);
    parse_operand(parser, expr, tighter);
    if (expr->kind == MV_EXPR_LIKE && mv_parser_accept(parser, "ESCAPE"))
      parse_operand(parser, expr, tighter);
  }
}

/* The operator that is next, or that follows a NOT that is next; or NULL. */
static const InfixOperator *peek_infix(const MvParser *parser) {
  bool negated = mv_parser_sees(parser, "NOT");
  const MvToken *token = mv_parser_peek(parser, negated);
  static const InfixOperator not_null = {"NULL", "ISNULL", MV_EXPR_ISNULL, BINDS_EQUALITY};
  if (negated && mv_token_is(token, "NULL")) return &not_null;
  if (mv_token_is(token, ",") || mv_token_is(token, ")")) return NULL;
  for (int i = 0; i < MV_COUNT(infix_operators); i++) {
    const InfixOperator *infix = &infix_operators[i];
    if (!mv_token_is(token, infix->word)) continue;
    MvExprKind kind = infix->kind;
    bool negatable = kind == MV_EXPR_IN || kind == MV_EXPR_BETWEEN || kind == MV_EXPR_LIKE;
    return negated && !negatable ? NULL : infix;
  }
  return NULL;
}

/* An expression whose operators bind at least as tightly as `loosest`. */
static MvExpr *parse_binding(MvParser *parser, int loosest) {
  int first = parser->at;
  MvExpr *left = parse_primary(parser);
  for (;;) {
    const InfixOperator *infix = peek_infix(parser);
    if (!infix || (int)infix->binding < loosest) return left;
    MvExpr *expr = new_expr(parser, infix->kind, first);
    if (!expr) return NULL;
    expr->name = infix->name;
    expr->negated = mv_parser_accept(parser, "NOT") || mv_parser_sees(parser, "NOTNULL");
    parser->at++;
    adopt_expr(parser, expr, left);
    parse_right_side(parser, expr, (int)infix->binding + 1);
    expr->end = parser->at;
    left = expr;
  }
}
