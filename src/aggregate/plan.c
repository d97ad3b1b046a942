#include "aggregate/plan.h"

#include "aggregate/collator.h"
#include "base/memo.h"
#include "base/sql.h"
#include "rows/feed.h"
#include "trust/environment.h"
#include "trust/volatility.h"

#define GROUP_STEP "USE TEMP B-TREE FOR GROUP BY\n"
#define DISTINCT_STEP "USE TEMP B-TREE FOR DISTINCT\n"

typedef struct HashPlanner {
  MvCtx *ctx;
  MvHashPlan *plan;
  const char *steps; /* of the whole query */
} HashPlanner;

/* What the queries around a relation do with its rows. */
typedef struct Surroundings {
  bool nested;
  bool filtered; /* SQLite may push a condition down into it */
  bool limited;
  bool order_shows;
} Surroundings;

/* Forgives an error that only means that the query is not for hashing. */
static bool still_hashable(MvCtx *ctx) {
  bool ok = mv_ok(ctx);
  if (!ok && !mv_is_transient(ctx->rc)) mv_clear_error(ctx);
  return ok;
}

/* EXPLAIN QUERY PLAN, a step on each line, without the numbers that it gives to subqueries. */
static const char *plan_steps(MvCtx *ctx, const char *sql) {
  sqlite3_stmt *stmt = mv_compile(ctx, mv_format(ctx, "EXPLAIN QUERY PLAN %s", sql));
  sqlite3_str *steps = sqlite3_str_new(NULL);
  while (mv_step(ctx, stmt)) {
    for (const char *at = mv_column_word(ctx, stmt, 3); *at;) {
      bool numbered = mv_has_prefix(at, "subquery ") || mv_has_prefix(at, "subquery-");
      int size = numbered ? (int)strlen("subquery ") : 1;
      sqlite3_str_append(steps, at, size);
      for (at += size; numbered && mv_is_digit(*at);) at++;
    }
    sqlite3_str_appendall(steps, "\n");
  }
  mv_release(ctx, stmt);
  return mv_finish(ctx, steps);
}

static int count_steps(const char *steps, const char *step) {
  int count = 0;
  for (const char *at = strstr(steps, step); at; at = strstr(at + 1, step)) count++;
  return count;
}

/* Whether the plan is these loops and then the grouping, inside any co-routines for windows. */
static bool groups_after(const char *steps, const char *loops) {
  while (!mv_has_prefix(steps, loops) && mv_has_prefix(steps, "CO-ROUTINE"))
    steps = strchr(steps, '\n') + 1;
  return mv_has_prefix(steps, loops);
}

/* Compares the plain plan with that of the scan, and fails if the plain one is as good. */
static bool scans_in_same_order(const HashPlanner *planner, const MvAggregation *aggregation,
                                Surroundings around) {
  MvCtx *ctx = planner->ctx;
  const MvBlock *block = aggregation->grouping->block;
  const char *step = block->aggregates ? GROUP_STEP : DISTINCT_STEP;
  const char *plain = around.nested ? plan_steps(ctx, block->relation->sql) : planner->steps;
  const char *scan = plan_steps(ctx, aggregation->scan);
  if (count_steps(plain, step) <= count_steps(scan, step) ||
      count_steps(plain, "SEARCH ") > count_steps(scan, "SEARCH ") ||
      (around.filtered && !strstr(planner->steps, plain)))
    mv_fail(ctx, "SQLite has an index for it");
  /* Among several groupings, the plan does not say which one a condition has changed. */
  if (around.filtered && count_steps(planner->steps, step) > count_steps(plain, step)) return false;
  return groups_after(plain, mv_format(ctx, "%s%s", scan, step));
}

/* SQLite sorts groups in the directions of a later sort that has just as many terms. */
static bool sorts_key_down(int key, int keys, int leading, const MvOrderTerm *order, int count) {
  return leading + count == keys && key >= leading && order[key - leading].descending;
}

static bool key_descends(MvCtx *ctx, const MvGrouping *grouping, int key) {
  const MvCore *core = grouping->block->core;
  int keys = grouping->keys.count;
  if (!grouping->block->has_windows)
    return sorts_key_down(key, keys, 0, core->select->order, core->select->order_count);
  bool found[2] = {false, false};
  for (int i = 0; i < core->calls.count; i++) {
    const MvWindow *over = core->calls.items[i]->call->over;
    if (over)
      found[sorts_key_down(key, keys, over->partition.count, over->order, over->order_count)] =
          true;
  }
  if (found[false] && found[true]) mv_fail(ctx, "the order of its groups is uncertain");
  return found[true];
}

static const MvKeyOrder *read_key_order(MvCtx *ctx, const MvGrouping *grouping) {
  int keys = grouping->keys.count;
  int count = keys + grouping->arguments.count;
  MvKeyOrder *order = mv_alloc(ctx, sizeof *order * (size_t)count);
  for (int i = 0; i < count && mv_ok(ctx); i++) {
    const MvTerm *term = i < keys ? &grouping->keys.items[i] : &grouping->arguments.items[i - keys];
    order[i] = (MvKeyOrder){mv_collation_of(term->type.collation),
                            i < keys && key_descends(ctx, grouping, i)};
    if (order[i].collation == MV_COLLATE_CUSTOM) mv_fail(ctx, "it has a custom collation");
  }
  return order;
}

static bool has_aggregate_between(const MvGrouping *grouping, MvAggregateKind first,
                                  MvAggregateKind last) {
  for (int i = 0; i < grouping->aggregate_count; i++)
    if (grouping->aggregates[i].kind >= first && grouping->aggregates[i].kind <= last) return true;
  return false;
}

static MvAggregation plan_aggregation(const HashPlanner *planner, const MvGrouping *grouping,
                                      Surroundings around) {
  MvCtx *ctx = planner->ctx;
  MvAggregation plan = {grouping, mv_aggregation_scan_sql(ctx, grouping),
                        read_key_order(ctx, grouping)};
  plan.same_order = scans_in_same_order(planner, &plan, around);
  if (plan.same_order && has_aggregate_between(grouping, MV_SUM_OF, MV_AVG_OF))
    plan.rounding = mv_rounding(ctx);
  /* SQLite takes the keys from the row of a min() or max(), and may test them before grouping. */
  plan.first_spelling = plan.same_order && !around.filtered && !grouping->block->core->having &&
                        !has_aggregate_between(grouping, MV_MIN_OF, MV_MAX_OF);
  if (!grouping->block->aggregates && !plan.same_order) mv_fail(ctx, "its order would change");
  return plan;
}

static bool suits_hashing(const MvBlock *block, Surroundings around) {
  const MvSelect *select = block->relation->select;
  /* DISTINCT stops at a limit. */
  if (!block->aggregates)
    return block->core->distinct && !around.limited && !select->limit && !select->order_count;
  /* SQLite may ignore the ORDER BY of a subquery, or plan the outer query around it. */
  if (around.nested && select->order_count && (!select->limit || around.order_shows)) return false;
  return block->groups.count > 0;
}

/* The relation over a feed of its groups, or NULL. */
static const char *hash_relation(const HashPlanner *planner, const MvRelation *relation,
                                 Surroundings around) {
  MvCtx *ctx = planner->ctx;
  MvHashPlan *plan = planner->plan;
  if (!mv_ok(ctx) || !suits_hashing(&relation->blocks[0], around)) return NULL;
  const MvGrouping *grouping = mv_grouping(ctx, relation);
  MvAggregation aggregation =
      grouping ? plan_aggregation(planner, grouping, around) : (MvAggregation){0};
  if (!still_hashable(ctx)) return NULL;
  MV_APPEND(ctx, plan->aggregations, plan->count, aggregation);
  MvShape shape = mv_grouping_shape(ctx, grouping);
  const char *sql = mv_grouping_result_sql(
      ctx, grouping, mv_format(ctx, "%s(?%d)", mv_feed(ctx, &shape), plan->count));
  /* OFFSET keeps it a subquery, as grouping did, so that a join can index it. */
  return around.nested ? mv_format(ctx, "SELECT * FROM (%s) LIMIT -1 OFFSET 0", sql) : sql;
}

/* The relation with its innermost groupings hashed, since they read the most rows; or NULL. */
static const char *hash_within(const HashPlanner *planner, const MvRelation *relation,
                               Surroundings around) {
  MvCtx *ctx = planner->ctx;
  if (relation->block_count > 1) return NULL;
  const MvBlock *block = &relation->blocks[0];
  const MvCore *core = block->core;
  bool joins = block->from.count > 1;
  Surroundings inner = {
      .nested = true,
      .filtered = around.filtered || joins || core->where || core->having,
      .limited = around.limited || core->select->limit,
      .order_shows = around.order_shows || block->aggregates || block->has_windows ||
                     core->distinct || core->select->limit || core->select->order_count,
  };
  const char **parts = mv_alloc(ctx, sizeof *parts * (size_t)relation->parts.count);
  int before = planner->plan->count;
  /* With a feed in it, a join may run in another order. */
  for (int i = 0; i < block->from.count && mv_ok(ctx) && !(joins && inner.order_shows); i++) {
    const MvPart *part = block->from.items[i];
    if (part->relation) parts[part->index] = hash_within(planner, part->relation, inner);
  }
  if (planner->plan->count == before) return hash_relation(planner, relation, around);
  return mv_relation_sql(ctx, relation, (const char *[]){mv_block_sql(ctx, block, parts)});
}

/* Written out in place, such a CTE would be planned differently, or computed more than once. */
static bool materializes_cte(const MvRelation *relation) {
  for (int i = 0; i < relation->parts.count; i++) {
    const MvPart *part = relation->parts.items[i];
    const MvCte *cte = part->name ? part->name->cte : NULL;
    if (cte && (cte->reference_count > 1 || cte->materialization == MV_CTE_MATERIALIZED))
      return true;
    if (part->relation && materializes_cte(part->relation)) return true;
  }
  return false;
}

/* Whether text is UTF-8, the host has left SQLite's collations alone, and scans run forward. */
static bool has_usual_order(MvCtx *ctx) {
  return mv_is_utf8(ctx) && mv_has_usual_collations(ctx) &&
         !mv_select_int(ctx, "PRAGMA reverse_unordered_selects", NULL);
}

static const char *hash_query(MvCtx *ctx, MvHashPlan *plan, const char *sql) {
  const char *steps = plan_steps(ctx, sql);
  plan->rereads =
      strstr(steps, "SEARCH ") || strstr(steps, " USING INDEX ") || count_steps(steps, "SCAN ") > 1;
  if (!strstr(steps, GROUP_STEP) && !strstr(steps, DISTINCT_STEP)) return NULL;
  const MvTree *tree = has_usual_order(ctx) ? mv_tree(ctx, sql) : NULL;
  if (!tree || materializes_cte(tree->root) || mv_volatile_part(ctx, sql)) return NULL;
  HashPlanner planner = {ctx, plan, plan_steps(ctx, tree->root->sql)};
  const char *result = hash_within(&planner, tree->root, (Surroundings){0});
  if (result) mv_release(ctx, mv_prepare(ctx, result, NULL));
  return result;
}

static const void *build_hash_plan(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvHashPlan *plan = mv_alloc(ctx, sizeof *plan);
  if (!plan) return NULL;
  plan->runs_to_skip = mv_alloc(ctx, sizeof(int));
  plan->result = hash_query(ctx, plan, sql);
  if (!still_hashable(ctx)) plan->count = 0;
  return plan;
}

const MvHashPlan *mv_hash_plan(MvCtx *ctx, const char *sql) {
  return mv_memo(ctx, build_hash_plan, sql, NULL);
}
