/* The entry of tracked mode in mv_explain. */
#include "base/json.h"
#include "maintain/describe.h"
#include "tracked/tracked.h"

static const char *describe_tracking(MvCtx *ctx, const MvTrackingPlan *plan) {
  if (plan->untrackable) return "every run is full";
  if (plan->graph) return mv_graph_summary(ctx, plan->graph);
  return "the query does not run if its tables have not changed; any change needs a full run";
}

const char *mv_explain_tracked(MvExplanation *explanation) {
  MvCtx *ctx = explanation->ctx;
  const MvTrackingPlan *plan =
      mv_tracking_plan(ctx, mv_as_defined(ctx, explanation->view->settled_query));
  if (!plan) return "";
  const MvGraph *graph = plan->graph;
  MvNames read_whole = {0};
  for (int i = 0; i < plan->table_count; i++)
    if (!graph || mv_tables_read_whole(graph) >> i & 1)
      mv_names_add(ctx, &read_whole, plan->tables[i]->base.object.name);
  for (int i = 0; graph && i < graph->missing_indexes.count; i++)
    mv_strings_add(ctx, &explanation->indexes, graph->missing_indexes.items[i]);
  return mv_json_object(
      ctx, NULL,
      MV_FIELDS({"eligible", mv_text("true"), true},
                {"incremental", mv_text(graph ? "true" : "false"), true},
                {"plan", mv_text(describe_tracking(ctx, plan))},
                {"steps", mv_text(graph ? mv_steps_json(ctx, graph) : "[]"), true},
                {"reason", mv_text(plan->untrackable ? plan->untrackable : plan->obstacle)},
                {"full_on_change_to", mv_text(mv_json_names(ctx, &read_whole)), true},
                {"cost", mv_text(graph ? mv_tracked_cost_rule(ctx) : NULL)}));
}
