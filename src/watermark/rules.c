#include "watermark/rules.h"

#include "syntax/expr.h"
#include "trust/volatility.h"

/* Such as "the CTE 'c' of the view 'v'". */
static const char *describe_relation(MvCtx *ctx, const MvRelation *relation) {
  const MvSelect *select = relation->select;
  const char *home = relation->view ? mv_format(ctx, "the view '%s'", relation->view) : "the query";
  if (!select->parent) return home;
  const char *what = select->cte ? mv_format(ctx, "the CTE '%s'", select->cte->name) : "a subquery";
  return relation->view ? mv_format(ctx, "%s of %s", what, home) : what;
}

static void refuse_construct(MvCtx *ctx, MvStrings *found, const MvRelation *relation,
                             const char *construct, const char *why) {
  mv_strings_add(ctx, found,
                 mv_format(ctx, "%s has %s, %s", describe_relation(ctx, relation), construct, why));
}

static void find_constructs(MvCtx *ctx, MvStrings *found, const MvRelation *relation) {
  static const char drops_rows[] = "so new rows could take published ones out of the result";
  const MvSelect *select = relation->select;
  if (select->limit)
    refuse_construct(ctx, found, relation, select->offset ? "LIMIT with OFFSET" : "LIMIT",
                     drops_rows);
  for (int i = 0; i < select->core_count; i++) {
    const MvCore *core = select->cores[i];
    if (core->having) refuse_construct(ctx, found, relation, "HAVING", drops_rows);
    if (core->compound == MV_COMPOUND_EXCEPT)
      refuse_construct(ctx, found, relation, "EXCEPT", drops_rows);
    if (core->compound == MV_COMPOUND_INTERSECT)
      refuse_construct(ctx, found, relation, "INTERSECT", "so new rows could change old results");
    for (int j = 0; j < core->calls.count; j++)
      if (mv_expr_is_window_call(core->calls.items[j]))
        refuse_construct(ctx, found, relation,
                         mv_format(ctx, "the window function %s()", core->calls.items[j]->name),
                         "whose result depends on rows before the watermark");
  }
}

static void find_top_level_constructs(MvCtx *ctx, MvStrings *found, const MvRelation *query) {
  if (query->select->order_count > 0)
    refuse_construct(ctx, found, query, "ORDER BY", "an order that upserts cannot keep");
  for (int i = 0; i < query->block_count; i++) {
    const MvBlock *block = &query->blocks[i];
    if (block->core->group.count > 0) continue;
    if (block->core->distinct)
      refuse_construct(ctx, found, query, "DISTINCT without GROUP BY",
                       "so it does not say what identifies a row");
    if (block->aggregates)
      refuse_construct(ctx, found, query, "an aggregate without GROUP BY",
                       "whose one row depends on all of the source");
  }
}

MvStrings mv_ineligible_constructs(MvCtx *ctx, const MvTree *tree) {
  MvStrings found = {0};
  for (int i = 0; i < tree->relation_count; i++) find_constructs(ctx, &found, tree->relations[i]);
  find_top_level_constructs(ctx, &found, tree->root);
  return found;
}

static bool key_covers(const MvEligibility *eligibility, const MvNames *key, const MvBlock *block,
                       int term) {
  for (int i = 0; i < key->count; i++) {
    int column = mv_names_find(&eligibility->columns, key->items[i]);
    if (column >= 0 && mv_is_group_term(block, column, term)) return true;
  }
  return false;
}

static const char *describe_group_term(MvCtx *ctx, const MvEligibility *eligibility,
                                       const MvBlock *block, int term) {
  for (int i = 0; i < eligibility->columns.count; i++)
    if (mv_is_group_term(block, i, term))
      return mv_format(ctx, "'%s' (add it to the key)", eligibility->columns.items[i]);
  const MvExpr *expr = block->core->group.items[term];
  return mv_format(ctx, "%s (select it, and add it to the key)",
                   mv_tokens_text(ctx, block->relation->tokens, expr->first, expr->end));
}

static void judge_grouping(MvCtx *ctx, MvEligibility *eligibility, const MvNames *key,
                           const MvBlock *block) {
  int column = eligibility->column;
  if (block->core->group.count > 0 && column >= 0 && !mv_is_grouped_by(block, column))
    mv_strings_add(
        ctx, &eligibility->blockers,
        mv_format(
            ctx,
            "incremental_column '%s' is not a GROUP BY term, so a run would see only part of a group (choose one that is)",
            eligibility->columns.items[column]));
  for (int i = 0; i < block->core->group.count && key->count > 0; i++)
    if (!key_covers(eligibility, key, block, i))
      mv_strings_add(ctx, &eligibility->blockers,
                     mv_format(ctx, "unique_key does not cover the GROUP BY term %s",
                               describe_group_term(ctx, eligibility, block, i)));
}

static void judge_options(MvCtx *ctx, MvEligibility *eligibility, const MvView *view) {
  MvStrings *blockers = &eligibility->blockers;
  MvNames key = mv_view_key(ctx, view->unique_key);
  if (!view->incremental_column)
    mv_strings_add(ctx, blockers,
                   "incremental_column is not set (name a column of rising times or numbers)");
  else if (eligibility->column < 0)
    mv_strings_add(
        ctx, blockers,
        mv_format(ctx, "incremental_column '%s' is not a column of the query (its columns are: %s)",
                  view->incremental_column, mv_names_join(ctx, &eligibility->columns, "%s", ", ")));
  if (key.count == 0)
    mv_strings_add(ctx, blockers, "unique_key is not set (name the columns that identify a row)");
  const MvRelation *query = eligibility->tree->root;
  for (int i = 0; i < query->block_count; i++)
    judge_grouping(ctx, eligibility, &key, &query->blocks[i]);
}

/* For each select and column, whether it was followed already. CTEs can share their sources. */
typedef struct AggregateSearch {
  MvCtx *ctx;
  bool **seen;
} AggregateSearch;

static const char *find_aggregation(AggregateSearch *search, const MvRelation *relation,
                                    int column);

static bool subquery_aggregates(const MvTree *tree, const MvSelect *select) {
  for (int i = 0; i < select->core_count; i++)
    for (int j = 0; j < select->cores[i]->calls.count; j++)
      if (mv_expr_is_aggregate(select->cores[i]->calls.items[j], &tree->aggregates)) return true;
  return false;
}

static const char *aggregation_behind(AggregateSearch *search, const MvBlock *block,
                                      MvTerm origin) {
  if (origin.plain)
    return origin.part->relation ? find_aggregation(search, origin.part->relation, origin.column)
                                 : NULL;
  const char *place = NULL;
  for (const MvExpr *at = origin.expr; at && !place; at = mv_expr_next(origin.expr, at)) {
    MvTerm part = mv_bare_term(block, at);
    if (part.plain) place = aggregation_behind(search, block, part);
    if (at->select && subquery_aggregates(block->relation->tree, at->select)) place = "a subquery";
  }
  return place;
}

/* The place of an aggregating subquery that the column comes from, or NULL. */
static const char *find_aggregation(AggregateSearch *search, const MvRelation *relation,
                                    int column) {
  bool **seen = &search->seen[relation->index];
  if (!*seen) *seen = mv_alloc(search->ctx, (size_t)relation->columns.count + 1);
  if (!*seen || column >= relation->columns.count || (*seen)[column]) return NULL;
  (*seen)[column] = true;
  const char *place = NULL;
  for (int i = 0; i < relation->block_count && !place; i++) {
    const MvBlock *block = &relation->blocks[i];
    if (relation->index > 0 && block->aggregates) return describe_relation(search->ctx, relation);
    if (column < block->outputs.count)
      place = aggregation_behind(search, block, block->outputs.items[column]);
  }
  return place;
}

static void warn_of_aggregation(MvCtx *ctx, MvEligibility *eligibility) {
  const MvTree *tree = eligibility->tree;
  AggregateSearch search = {ctx, mv_alloc(ctx, sizeof(bool *) * (size_t)tree->relation_count)};
  for (int i = -1; search.seen && i < eligibility->columns.count; i++) {
    int column = i < 0 ? eligibility->column : i;
    const char *place = column < 0 ? NULL : find_aggregation(&search, tree->root, column);
    if (!place) continue;
    mv_strings_add(
        ctx, &eligibility->warnings,
        mv_format(
            ctx,
            "the column '%s' comes from an aggregating subquery (%s): if new rows change it in rows before the window, those are not updated; mode 'tracked' follows such changes",
            eligibility->columns.items[column], place));
    return;
  }
}

MvEligibility mv_eligibility(MvCtx *ctx, const MvView *view, const char *sql, MvNames columns,
                             MvAssumedColumns *assumed) {
  MvEligibility eligibility = {mv_outline(ctx, sql, assumed), columns,
                               mv_names_find(&columns, view->incremental_column)};
  if (!eligibility.tree) return eligibility;
  eligibility.blockers = mv_ineligible_constructs(ctx, eligibility.tree);
  judge_options(ctx, &eligibility, view);
  const char *volatile_part = mv_volatile_part(ctx, sql);
  if (volatile_part)
    mv_strings_add(
        ctx, &eligibility.warnings,
        mv_format(
            ctx,
            "the query uses %s, whose result can change between runs; rows before the window keep the values that they were published with",
            volatile_part));
  warn_of_aggregation(ctx, &eligibility);
  return eligibility;
}

void mv_require_eligible(MvCtx *ctx, const MvEligibility *eligibility) {
  if (eligibility->blockers.count > 0)
    mv_fail(
        ctx,
        "incremental mode is not possible: %s; change that, or use mode 'tracked', which takes any query",
        mv_strings_join(ctx, &eligibility->blockers, "%s", "; "));
}
