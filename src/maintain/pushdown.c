#include "maintain/pushdown.h"

#include "base/sql.h"
#include "bind/grouping.h"
#include "bind/term.h"
#include "syntax/expr.h"

/* Whether SQLite would compute all of the subquery to join a few rows of it. */
static bool is_computed_whole(const MvRelation *relation) {
  const MvBlock *block = &relation->blocks[0];
  if (relation->block_count > 1 || relation->merges || block->has_windows ||
      block->from.count != 1 || block->subqueries.count > 0)
    return true;
  return block->from.items[0]->relation && is_computed_whole(block->from.items[0]->relation);
}

static bool gains_from_narrowing(const MvRooted *rooted, const MvLink *link) {
  if (link->kind != MV_LINK_JOIN) return link->kind != MV_LINK_CORRELATED;
  for (int i = 0; i < rooted->links.count; i++)
    if (rooted->links.items[i].near.part == link->child &&
        gains_from_narrowing(rooted, &rooted->links.items[i]))
      return true;
  return link->child->relation && link->far.plain && is_computed_whole(link->child->relation);
}

/* The values on the near side of the link, in the rows whose `term` passes the filter. */
static const MvValueSet *near_values(const MvRooted *rooted, const MvLink *link, const MvTerm *term,
                                     const MvFilter *filter) {
  if (link->kind != MV_LINK_ANY_IN && !link->null_safe &&
      mv_same_term(rooted->block, term, &link->near) &&
      filter->set->affinity == term->type.affinity &&
      mv_same_name(filter->collation, link->collation))
    return filter->set;
  MvValueSet *values = mv_value_set(rooted->trace, link->near.type.affinity);
  if (values) mv_look_up(rooted, term, filter, &link->near, values);
  return values;
}

static void narrow_part(const MvRooted *rooted, const MvTerm *term, const MvFilter *filter,
                        const char **queries);

/* Narrows what lies beyond the link to the rows that these values on its near side can meet. */
static void narrow_across(const MvRooted *rooted, const MvLink *link, const MvValueSet *values,
                          const char **queries) {
  if (!values) return;
  MvFilter far = {values, link->collation,
                  link->kind == MV_LINK_ANY_IN || (link->null_safe && values->has_null)};
  if (link->kind == MV_LINK_JOIN)
    narrow_part(rooted, &link->far, &far, queries);
  else if (!(far.with_nulls && values->has_null))
    queries[link->child->index] = mv_narrow_relation(rooted->trace, link->child->relation, 0, &far);
}

static void narrow_part(const MvRooted *rooted, const MvTerm *term, const MvFilter *filter,
                        const char **queries) {
  const MvPart *part = term->part;
  if (part->relation && term->plain && is_computed_whole(part->relation))
    queries[part->index] = mv_narrow_relation(rooted->trace, part->relation, term->column, filter);
  for (int i = 0; i < rooted->links.count; i++) {
    const MvLink *link = &rooted->links.items[i];
    if (link->near.part == part && gains_from_narrowing(rooted, link))
      narrow_across(rooted, link, near_values(rooted, link, term, filter), queries);
  }
}

void mv_narrow_around(MvTrace *trace, const MvBlock *block, const MvPart *part,
                      const char **queries) {
  MvRooted rooted = {trace, block, mv_links(trace->binder.ctx, block, part)};
  for (int i = 0; i < rooted.links.count; i++) {
    const MvLink *link = &rooted.links.items[i];
    MvValueSet *values = link->near.part == part && gains_from_narrowing(&rooted, link)
                             ? mv_value_set(trace, link->near.type.affinity)
                             : NULL;
    if (!values) continue;
    MvTableSet opaque = trace->opaque;
    trace->opaque = 0;
    mv_trace_own_rows(&rooted, &link->near, values);
    if (!trace->opaque) narrow_across(&rooted, link, values, queries);
    trace->opaque = opaque;
  }
}

/* Beside a lone min() or max(), SQLite takes bare columns from the row with that value. */
static bool calls_extreme(const MvBlock *block) {
  for (int i = 0; i < block->core->calls.count; i++) {
    const MvExpr *call = block->core->calls.items[i];
    if (mv_expr_is_aggregate(call, &block->relation->tree->aggregates) &&
        (mv_same_name(call->name, "min") || mv_same_name(call->name, "max")))
      return true;
  }
  return false;
}

/* Narrowing can change the order of a join, and with that the row that a bare column comes from. */
static void require_unanimous_groups(MvTrace *trace, const MvBlock *block, MvRewrite rewrite) {
  MvCtx *ctx = trace->binder.ctx;
  if (block->groups.count == 0 || block->from.count < 2 || calls_extreme(block)) return;
  MvTerms bare = mv_bare_columns(ctx, block, false);
  MvStrings columns = {0};
  MvStrings positions = {0};
  MvStrings tests = {0};
  for (int i = 0; i < bare.count; i++)
    mv_strings_add(ctx, &tests, mv_format(ctx, "count(DISTINCT quote(%s)) > 1", bare.items[i].sql));
  for (int i = 0; i < block->groups.count; i++) {
    if (tests.count == 0 || !block->groups.items[i].sql) return;
    mv_strings_add(ctx, &columns, block->groups.items[i].sql);
    mv_strings_add(ctx, &positions, mv_format(ctx, "%d", columns.count));
  }
  const char *sql = mv_format(
      ctx, "SELECT %s %s GROUP BY %s HAVING %s", mv_strings_join(ctx, &columns, "%s", ", "),
      mv_block_rows_sql(ctx, block, rewrite), mv_strings_join(ctx, &positions, "%s", ", "),
      mv_strings_join(ctx, &tests, "%s", " OR "));
  sqlite3_stmt *stmt = NULL;
  if (mv_next(mv_bound_rows(&trace->binder, sql, 1, &stmt)))
    mv_fail(ctx, "a column that is neither grouped nor aggregated differs within a group");
  mv_release(ctx, stmt);
}

/* IN converts its left operand to the comparison's affinity in place. For a column of a subquery
 * that SQLite runs as a co-routine, that place is the value that the query goes on to return, so
 * '1' would come out as 1. Such a column is tested through a copy. */
const char *mv_term_filter_sql(MvTrace *trace, const MvTerm *term, const MvFilter *filter) {
  const MvRelation *subquery = term->part ? term->part->relation : NULL;
  bool converts =
      term->type.affinity < MV_AFFINITY_NUMERIC && filter->set->affinity > term->type.affinity;
  if (!converts || !subquery || !is_computed_whole(subquery))
    return mv_filter_sql(trace, term->sql, term->type.collation, filter);
  const char *copy =
      mv_format(trace->binder.ctx, "ifnull(%s, NULL) COLLATE \"%w\"", term->sql, filter->collation);
  return mv_filter_sql(trace, copy, filter->collation, filter);
}

MvRewrite mv_narrow_block(MvTrace *trace, const MvBlock *block, const MvTerm *term,
                          const MvFilter *filter) {
  MvCtx *ctx = trace->binder.ctx;
  MvRewrite rewrite = mv_rewrite(ctx, block);
  /* Narrowing the right side of a left join would make rows seem to have no match. */
  if (rewrite.parts && term->part && !term->part->nullable &&
      block->relation->parts.count > (term->part->relation ? 0 : 1))
    narrow_part(&(MvRooted){trace, block, mv_links(ctx, block, term->part)}, term, filter,
                rewrite.parts);
  rewrite.condition = mv_term_filter_sql(trace, term, filter);
  require_unanimous_groups(trace, block, rewrite);
  return rewrite;
}

const char *mv_narrow_relation(MvTrace *trace, const MvRelation *relation, int column,
                               const MvFilter *filter) {
  MvCtx *ctx = trace->binder.ctx;
  const char **blocks = mv_column_is_separable(relation, column)
                            ? mv_alloc(ctx, sizeof *blocks * (size_t)relation->block_count)
                            : NULL;
  for (int i = 0; blocks && i < relation->block_count; i++) {
    const MvBlock *block = &relation->blocks[i];
    blocks[i] = mv_block_sql(ctx, block,
                             mv_narrow_block(trace, block, &block->outputs.items[column], filter));
  }
  return blocks ? mv_relation_sql(ctx, relation, blocks) : NULL;
}
