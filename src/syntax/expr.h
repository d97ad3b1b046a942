/* Questions about the expressions of syntax/parse.h. Nothing here recurses, and nothing looks
 * inside a subquery unless it says so: follow MvExpr.select for that. */
#ifndef MV_SYNTAX_EXPR_H
#define MV_SYNTAX_EXPR_H

#include "syntax/parse.h"

/* The node after `at` in a walk of `root`, each node before its operands; NULL after the last.
 *
 *   for (const MvExpr *at = root; at; at = mv_expr_next(root, at)) ...
 *
 * mv_expr_skip() passes over the operands of `at`. A named window's expressions are not operands of
 * the calls that use it; reach them through MvFunctionCall.over or MvCore.expressions. */
MV_PRIVATE const MvExpr *mv_expr_next(const MvExpr *root, const MvExpr *at);
MV_PRIVATE const MvExpr *mv_expr_skip(const MvExpr *root, const MvExpr *at);

/* The terms that AND joins, through any parentheses, in order. None for NULL. */
MV_PRIVATE MvExprs mv_expr_conjuncts(MvCtx *ctx, const MvExpr *expr);

/* The nodes of one kind in `expr`, itself included, such as its columns or calls. None for NULL. */
MV_PRIVATE MvExprs mv_expr_collect(MvCtx *ctx, const MvExpr *expr, MvExprKind kind);

static inline const MvExpr *mv_without_collate(const MvExpr *expr) {
  while (expr && expr->kind == MV_EXPR_COLLATE) expr = expr->operands.items[0];
  return expr;
}

/* The name by which an outer query knows a result column that is not a star. */
MV_PRIVATE const char *mv_result_name(MvCtx *ctx, const MvTokens *tokens,
                                      const MvResultColumn *column);

/* The text of a string literal; "" for any other expression. */
MV_PRIVATE const char *mv_expr_string(MvCtx *ctx, const MvTokens *tokens, const MvExpr *expr);

/* The operands of which CASE, coalesce(), ifnull() or iif() gives one as it is, unless it gives
 * NULL. None for any other expression. */
MV_PRIVATE MvExprs mv_expr_choices(MvCtx *ctx, const MvExpr *expr);

/* Adds a condition to the WHERE clause of any core but VALUES. */
MV_PRIVATE void mv_edit_where(MvCtx *ctx, MvEdits *edits, const MvCore *core,
                              const char *condition);

/* Whether it is this binary operator, such as "=" or "IS". */
static inline bool mv_expr_is_binary(const MvExpr *expr, const char *name) {
  return expr->kind == MV_EXPR_BINARY && strcmp(expr->name, name) == 0;
}

static inline bool mv_expr_is_window_call(const MvExpr *expr) {
  return expr->call && expr->call->over;
}

/* Whether it calls one of `aggregates` without OVER. Only the connection knows their names; see
 * pragma_function_list. min() and max() count only with one argument. An aggregate in a subquery
 * that uses only outer columns belongs, in SQLite, to the outer query. */
MV_PRIVATE bool mv_expr_is_aggregate(const MvExpr *expr, const MvNames *aggregates);

/* Whether two COLUMN nodes mean the same column. */
typedef bool MvSameColumn(void *data, const MvExpr *a, const MvExpr *b);

/* Whether two expressions of one core are the same, apart from spacing, grouping parentheses, the
 * case and quoting of names, and the spelling of operators. Without `same_column`, columns must be
 * qualified alike. Subqueries, tables after IN and the modifiers of calls must match token for
 * token, and a bare ? equals only itself. So false means "not known to be the same". */
MV_PRIVATE bool mv_expr_equal(const MvTokens *tokens, const MvExpr *a, const MvExpr *b,
                              MvSameColumn *same_column, void *data);

/* Whether a source of the core has a column of this name, rowid and hidden columns included. */
typedef bool MvHasColumn(void *data, const MvCore *core, const char *name);

/* The position of the result column that `expr` names by its alias, or -1. This is the rule of
 * WHERE, ON, GROUP BY and HAVING, where a real column wins. */
MV_PRIVATE int mv_expr_alias(const MvCore *core, const MvExpr *expr, MvHasColumn *has_column,
                             void *data);

typedef struct MvGroupTerm {
  const MvExpr *expr;    /* NULL for a position out of range, or at or after a star */
  int column;            /* in core->columns, if the term is a position or an alias; otherwise -1 */
  const char *collation; /* of a COLLATE on that position or alias, or NULL */
  int64_t position;      /* counted from 1, if the term is one; otherwise 0 */
} MvGroupTerm;

/* What core->group.items[index] groups by. A term that is neither a position nor an alias is given
 * as it stands, and may hold aliases, as in `day || ''`: try its columns with mv_expr_alias(). */
MV_PRIVATE MvGroupTerm mv_group_term(const MvTokens *tokens, const MvCore *core, int index,
                                     MvHasColumn *has_column, void *data);

#endif
