#include "watermark/rules.h"

#include "trust/volatility.h"

static void refuse_construct(MvCtx *ctx, MvStrings *found, const MvLineage *lineage,
                             const char *construct, const char *why) {
  mv_strings_add(ctx, found, mv_format(ctx, "%s has %s, %s", lineage->place, construct, why));
}

static void find_constructs(MvCtx *ctx, MvStrings *found, const MvLineage *lineage) {
  static const char drops_rows[] = "so new rows could take published ones out of the result";
  const MvSelect *select = lineage->select;
  if (select->limit)
    refuse_construct(ctx, found, lineage, select->offset ? "LIMIT with OFFSET" : "LIMIT",
                     drops_rows);
  for (int i = 0; i < select->core_count; i++) {
    const MvCore *core = select->cores[i];
    if (core->having) refuse_construct(ctx, found, lineage, "HAVING", drops_rows);
    if (core->compound == MV_COMPOUND_EXCEPT)
      refuse_construct(ctx, found, lineage, "EXCEPT", drops_rows);
    if (core->compound == MV_COMPOUND_INTERSECT)
      refuse_construct(ctx, found, lineage, "INTERSECT", "so new rows could change old results");
    for (int j = 0; j < core->calls.count; j++)
      if (mv_expr_is_window_call(core->calls.items[j]))
        refuse_construct(ctx, found, lineage,
                         mv_format(ctx, "the window function %s()", core->calls.items[j]->name),
                         "whose result depends on rows before the watermark");
  }
}

static void find_top_level_constructs(MvCtx *ctx, MvStrings *found, const MvLineage *query) {
  if (query->select->order_count > 0)
    refuse_construct(ctx, found, query, "ORDER BY", "an order that upserts cannot keep");
  for (int i = 0; i < query->select->core_count; i++) {
    const MvBranch *branch = &query->branches[i];
    if (branch->core->group.count > 0) continue;
    if (branch->core->distinct)
      refuse_construct(ctx, found, query, "DISTINCT without GROUP BY",
                       "so it does not say what identifies a row");
    if (branch->has_aggregate)
      refuse_construct(ctx, found, query, "an aggregate without GROUP BY",
                       "whose one row depends on all of the source");
  }
}

MvStrings mv_ineligible_constructs(MvCtx *ctx, const MvLineages *lineages) {
  MvStrings found = {0};
  for (int i = 0; i < lineages->count; i++) find_constructs(ctx, &found, lineages->items[i]);
  if (lineages->count > 0) find_top_level_constructs(ctx, &found, lineages->items[0]);
  return found;
}

static bool key_covers(const MvEligibility *eligibility, const MvNames *key, const MvBranch *branch,
                       int term) {
  for (int i = 0; i < key->count; i++) {
    int column = mv_names_find(&eligibility->columns, key->items[i]);
    if (column >= 0 && mv_is_group_term(branch, column, term)) return true;
  }
  return false;
}

static const char *describe_group_term(MvCtx *ctx, const MvEligibility *eligibility,
                                       const MvBranch *branch, int term) {
  for (int i = 0; i < eligibility->columns.count; i++)
    if (mv_is_group_term(branch, i, term))
      return mv_format(ctx, "'%s' (add it to the key)", eligibility->columns.items[i]);
  const MvExpr *expr = branch->core->group.items[term];
  return mv_format(ctx, "%s (select it, and add it to the key)",
                   mv_tokens_text(ctx, &branch->text->parsed->tokens, expr->first, expr->end));
}

static void judge_grouping(MvCtx *ctx, MvEligibility *eligibility, const MvNames *key,
                           const MvBranch *branch) {
  int column = eligibility->column;
  if (branch->core->group.count > 0 && column >= 0 && !mv_is_grouped_by(branch, column))
    mv_strings_add(
        ctx, &eligibility->blockers,
        mv_format(
            ctx,
            "incremental_column '%s' is not a GROUP BY term, so a run would see only part of a group (choose one that is)",
            eligibility->columns.items[column]));
  for (int i = 0; i < branch->core->group.count && key->count > 0; i++)
    if (!key_covers(eligibility, key, branch, i))
      mv_strings_add(ctx, &eligibility->blockers,
                     mv_format(ctx, "unique_key does not cover the GROUP BY term %s",
                               describe_group_term(ctx, eligibility, branch, i)));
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
  const MvLineage *query = eligibility->lineages.items[0];
  for (int i = 0; i < query->select->core_count; i++)
    judge_grouping(ctx, eligibility, &key, &query->branches[i]);
}

/* For each select and column, whether it was followed already. CTEs can share their sources. */
typedef struct AggregateSearch {
  MvCtx *ctx;
  bool **seen;
} AggregateSearch;

static const char *find_aggregation(AggregateSearch *search, const MvLineage *lineage, int column);

static bool subquery_aggregates(const MvStatementText *text, const MvSelect *select) {
  for (int i = 0; i < select->core_count; i++)
    for (int j = 0; j < select->cores[i]->calls.count; j++)
      if (mv_expr_is_aggregate(select->cores[i]->calls.items[j], &text->aggregates)) return true;
  return false;
}

static const char *aggregation_behind(AggregateSearch *search, const MvBranch *branch,
                                      MvOrigin origin) {
  if (origin.item)
    return origin.item->inner ? find_aggregation(search, origin.item->inner, origin.column) : NULL;
  const char *place = NULL;
  for (const MvExpr *at = origin.expr; at && !place; at = mv_expr_next(origin.expr, at)) {
    MvOrigin part = mv_origin(branch, at);
    if (part.item) place = aggregation_behind(search, branch, part);
    if (at->select && subquery_aggregates(branch->text, at->select)) place = "a subquery";
  }
  return place;
}

/* The place of an aggregating subquery that the column comes from, or NULL. */
static const char *find_aggregation(AggregateSearch *search, const MvLineage *lineage, int column) {
  bool **seen = &search->seen[lineage->index];
  if (!*seen) *seen = mv_alloc(search->ctx, (size_t)lineage->names.count + 1);
  if (!*seen || column >= lineage->names.count || (*seen)[column]) return NULL;
  (*seen)[column] = true;
  const char *place = NULL;
  for (int i = 0; i < lineage->select->core_count && !place; i++) {
    const MvBranch *branch = &lineage->branches[i];
    if (lineage->index > 0 && mv_branch_aggregates(branch)) return lineage->place;
    if (column < branch->output_count)
      place = aggregation_behind(search, branch, branch->outputs[column]);
  }
  return place;
}

static void warn_of_aggregation(MvCtx *ctx, MvEligibility *eligibility) {
  const MvLineages *lineages = &eligibility->lineages;
  AggregateSearch search = {ctx, mv_alloc(ctx, sizeof(bool *) * (size_t)lineages->count)};
  for (int i = -1; search.seen && i < eligibility->columns.count; i++) {
    int column = i < 0 ? eligibility->column : i;
    const char *place = column < 0 ? NULL : find_aggregation(&search, lineages->items[0], column);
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
  MvEligibility eligibility = {mv_lineages(ctx, sql, assumed), columns,
                               mv_names_find(&columns, view->incremental_column)};
  if (eligibility.lineages.count == 0) return eligibility;
  eligibility.blockers = mv_ineligible_constructs(ctx, &eligibility.lineages);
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
