/* What the names in a block's expressions refer to, and how their values compare. */
#ifndef MV_BIND_TERM_H
#define MV_BIND_TERM_H

#include "bind/relation.h"

MV_PRIVATE MvBaseTable mv_base_table(MvCtx *ctx, const MvObject *object);

/* Whether it is a table-valued function whose rows depend on its arguments alone. */
MV_PRIVATE bool mv_is_pure_function_table(const MvObject *object);

/* The columns of such a function, but for the hidden ones. */
MV_PRIVATE MvNames mv_function_columns(const MvObject *object);

/* Fills in the relation's columns, and each block's outputs and groups. */
MV_PRIVATE void mv_read_terms(MvCtx *ctx, MvRelation *relation);

/* `expr` over the block's own FROM items. */
MV_PRIVATE MvTerm mv_term(MvCtx *ctx, const MvBlock *block, const MvExpr *expr);

/* The same without SQL or type, and with `part` and `column` only if it is plain. */
MV_PRIVATE MvTerm mv_bare_term(const MvBlock *block, const MvExpr *expr);

MV_PRIVATE MvTerm mv_column_term(MvCtx *ctx, const MvBlock *block, const MvPart *part, int column);

/* The earlier FROM item with which USING or NATURAL joins this column of the item at `position`, or
 * NULL. */
MV_PRIVATE const MvPart *mv_joined_by_name(const MvBlock *block, int position, const char *name);

/* The FROM item that a COLUMN expression names, or NULL, and that column. */
MV_PRIVATE const MvPart *mv_resolve_column(const MvBlock *block, const MvExpr *expr, int *column);

/* Whether the name could mean anything of the block's own, so that it cannot be an outer column. */
MV_PRIVATE bool mv_may_be_own(const MvBlock *block, const MvExpr *expr);

/* The result column that `expr` names by its alias where no real column has that name, or NULL. */
MV_PRIVATE const MvExpr *mv_aliased_expr(const MvBlock *block, const MvExpr *expr);

/* Whether two expressions of the block are known to be the same. */
MV_PRIVATE bool mv_same_expr(const MvBlock *block, const MvExpr *a, const MvExpr *b);

/* Whether the term is the expression of the same block. */
MV_PRIVATE bool mv_term_is(const MvBlock *block, const MvTerm *term, const MvExpr *expr);

/* The position of the term in the list, or -1. */
MV_PRIVATE int mv_terms_find(const MvBlock *block, const MvTerms *terms, const MvTerm *term);

/* Whether result column `output` is GROUP BY term `term`, or any of them, but for COLLATE. */
MV_PRIVATE bool mv_is_group_term(const MvBlock *block, int output, int term);
MV_PRIVATE bool mv_is_grouped_by(const MvBlock *block, int output);

#endif
