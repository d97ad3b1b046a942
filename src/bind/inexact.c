#include "bind/inexact.h"

#include "bind/term.h"
#include "syntax/expr.h"

static bool may_add_reals(const MvTree *tree, const MvExpr *call) {
  static const char *const adding[] = {"sum", "total", "avg"};
  return MV_IS_ONE_OF(call->name, adding) || (mv_names_find(&tree->aggregates, call->name) >= 0 &&
                                              mv_names_find(&tree->overridden, call->name) >= 0);
}

/* `inner` has mv_inexact_columns() for each part of the relation that is one itself. */
static bool is_inexact_in_part(const bool *const *inner, const MvPart *part, int column) {
  return part && part->relation && column < part->relation->columns.count &&
         inner[part->index][column];
}

static bool is_inexact_term(const bool *const *inner, const MvBlock *block, const MvTerm *term) {
  if (!term->expr) return is_inexact_in_part(inner, term->part, term->column);
  for (const MvExpr *at = term->expr; at; at = mv_expr_next(term->expr, at)) {
    int column = 0;
    const MvPart *part = at->kind == MV_EXPR_COLUMN ? mv_resolve_column(block, at, &column) : NULL;
    for (int i = 0; at->kind == MV_EXPR_SUBQUERY && i < block->subqueries.count; i++)
      if (block->subqueries.items[i]->expr == at) part = block->subqueries.items[i];
    if (is_inexact_in_part(inner, part, column)) return true;
    if (at->call && may_add_reals(block->relation->tree, at)) return true;
  }
  return false;
}

const bool *mv_inexact_columns(MvCtx *ctx, const MvRelation *relation) {
  const MvParts *parts = &relation->parts;
  bool *inexact = mv_alloc(ctx, sizeof *inexact * (size_t)relation->columns.count);
  const bool **inner = mv_alloc(ctx, sizeof *inner * (size_t)parts->count);
  for (int i = 0; i < parts->count && mv_ok(ctx); i++)
    if (parts->items[i]->relation) inner[i] = mv_inexact_columns(ctx, parts->items[i]->relation);
  if (!mv_ok(ctx)) return NULL;
  for (int i = 0; i < relation->block_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    for (int j = 0; j < block->outputs.count && j < relation->columns.count; j++)
      inexact[j] |= is_inexact_term(inner, block, &block->outputs.items[j]);
  }
  return inexact;
}
