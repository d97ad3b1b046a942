
#include "base/json.h"
#include "base/sql.h"
#include "maintain/strategy.h"
#include "tracked/tracked.h"

static const char only_skips_idle_runs[] =
    "the query does not run if its tables have not changed; any change needs a full run";

static const char *describe_tracking(MvCtx *ctx, const MvTrackingPlan *plan) {
  if (plan->untrackable) return "every run is full";
  if (!plan->strategy) return only_skips_idle_runs;
  if (!plan->for_small_groups) return plan->strategy->description;
  return mv_format(ctx, "while groups are small, %s; otherwise %s",
                   plan->for_small_groups->description, plan->strategy->description);
}

/* The first column of a query that tries the user's data, or 0 if the data makes it fail. */
static int64_t ask_data(const MvExplanation *explanation, const char *sql) {
  if (!explanation->may_run) return 0;
  MvCtx trial = mv_child(explanation->ctx);
  sqlite3_stmt *stmt = mv_compile(&trial, sql);
  int64_t answer = mv_step(&trial, stmt) ? sqlite3_column_int64(stmt, 0) : 0;
  mv_tried(explanation->ctx, &trial);
  return answer;
}

/* The argument of a sum that is REAL by its type or in the first rows, or NULL. */
static const char *find_real_sum(const MvExplanation *explanation, const MvGrouping *grouping) {
  enum { SAMPLE = 1000 };
  MvCtx *ctx = explanation->ctx;
  const char *rows = mv_block_rows_sql(ctx, grouping->block, (MvRewrite){0});
  for (int i = 0; i < grouping->aggregate_count; i++) {
    const MvAggregate *aggregate = &grouping->aggregates[i];
    if (aggregate->kind < MV_SUM_OF || aggregate->kind > MV_AVG_OF) continue;
    const MvTerm *argument = &grouping->arguments.items[aggregate->argument];
    const char *sql =
        mv_format(ctx, "SELECT typeof(sum(v)) = 'real' FROM (SELECT %s AS v %s LIMIT %d)",
                  argument->sql, rows, SAMPLE);
    if (argument->type.affinity == MV_AFFINITY_REAL || ask_data(explanation, sql))
      return argument->sql;
  }
  return NULL;
}

/* Whether the rows for one value of the key are, on average, more than a run may compute again. */
static bool has_large_groups(const MvExplanation *explanation, const MvStrategy *strategy) {
  MvCtx *ctx = explanation->ctx;
  if (!strategy->key.terms) return true;
  if (strategy->key.lookup.cost == MV_BY_SCAN) return false; /* the scan costs the same for any */
  const char *rows = mv_block_rows_sql(ctx, strategy->groups->grouping->block, (MvRewrite){0});
  const char *sql = mv_format(
      ctx, "SELECT count(*) BETWEEN 1 AND %d FROM (SELECT DISTINCT %s %s LIMIT %d)",
      MV_ROWS_FOR_EACH_AFFECTED - 1, strategy->key.terms[0]->sql, rows, MV_ROWS_FOR_EACH_AFFECTED);
  return ask_data(explanation, sql);
}

/* What the next runs will do, as far as the present data tells. */
typedef struct Forecast {
  bool incremental;
  const char *plan;
  const char *reason;
} Forecast;

static Forecast forecast_runs(const MvExplanation *explanation, const MvTrackingPlan *plan) {
  MvCtx *ctx = explanation->ctx;
  const MvStrategy *strategy = plan->strategy;
  Forecast forecast = {.incremental = strategy != NULL,
                       .plan = describe_tracking(ctx, plan),
                       .reason = plan->untrackable ? plan->untrackable : plan->obstacle};
  const char *real =
      strategy && strategy->groups ? find_real_sum(explanation, strategy->groups->grouping) : NULL;
  if (!real) return forecast;
  bool scans = strategy->key.terms && strategy->key.lookup.cost == MV_BY_SCAN;
  forecast.reason = mv_format(
      ctx,
      "%s is REAL, so its sum is computed again from all the rows of each affected group%s; sum whole numbers, such as cents, to have it adjusted",
      real, scans ? ", which takes a scan" : "");
  if (!has_large_groups(explanation, strategy)) return forecast;
  forecast.incremental = false;
  forecast.plan = only_skips_idle_runs;
  return forecast;
}

const char *mv_explain_tracked(MvExplanation *explanation) {
  MvCtx *ctx = explanation->ctx;
  const MvTrackingPlan *plan =
      mv_tracking_plan(ctx, mv_as_defined(ctx, explanation->view->settled_query));
  if (!plan) return "";
  Forecast forecast = forecast_runs(explanation, plan);
  const MvStrategy *strategy = forecast.incremental ? plan->strategy : NULL;
  MvNames opaque = {0};
  for (int i = 0; i < plan->table_count; i++)
    if (!strategy || strategy->opaque >> i & 1)
      mv_names_add(ctx, &opaque, plan->tables[i]->base.object.name);
  for (int i = 0; strategy && i < strategy->missing_indexes.count; i++)
    mv_strings_add(ctx, &explanation->indexes, strategy->missing_indexes.items[i]);
  return mv_json_object(ctx, NULL,
                        MV_FIELDS({"eligible", mv_text("true"), true},
                                  {"incremental", mv_text(strategy ? "true" : "false"), true},
                                  {"plan", mv_text(forecast.plan)},
                                  {"reason", mv_text(forecast.reason)},
                                  {"full_on_change_to", mv_text(mv_json_names(ctx, &opaque)), true},
                                  {"cost", mv_text(strategy ? mv_tracked_cost_rule(ctx) : NULL)}));
}
