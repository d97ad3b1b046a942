/* Questions about a query's expressions that lowering asks before it commits itself. */
#ifndef MV_LOWER_INSPECT_H
#define MV_LOWER_INSPECT_H

#include "bind/relation.h"

/* Returns whether to go on into the operands of `expr`. */
typedef bool MvExprVisitor(void *data, const MvBlock *block, const MvExpr *expr);

/* Shows the visitor every expression of the relation, at any depth. */
MV_PRIVATE void mv_visit_relation(const MvRelation *relation, MvExprVisitor *visitor, void *data);

/* The part that an IN, EXISTS or scalar subquery of the block reads. */
MV_PRIVATE const MvPart *mv_subquery_part(const MvBlock *block, const MvExpr *expr);

/* Whether it may name a column of a query around the relation, or around the block. */
MV_PRIVATE bool mv_is_correlated(const MvRelation *relation);
MV_PRIVATE bool mv_reaches_outside(const MvBlock *block, const MvExpr *expr);

/* Whether the expression has no columns, queries or aggregates. */
MV_PRIVATE bool mv_is_constant(const MvBlock *block, const MvExpr *expr);

/* Whether this call itself reads the run's instant or the time zone. */
MV_PRIVATE bool mv_reads_clock(const MvBlock *block, const MvExpr *call);

/* Whether it is constant but for that, and a value that a column can hold as it is. */
MV_PRIVATE bool mv_is_clock_expr(const MvBlock *block, const MvExpr *expr);

/* The value of an integer literal that is not negative, or -1. */
MV_PRIVATE int64_t mv_literal_count(const MvTokens *tokens, const MvExpr *expr);

/* Whether it is =, <, IS or the like. */
MV_PRIVATE bool mv_is_comparison(const MvExpr *expr);

#endif
