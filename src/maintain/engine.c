#include "maintain/engine.h"

#include "maintain/nodes.h"
#include "maintain/state_table.h"

#include "base/sql.h"

/* A smaller state costs little to write, however small its sources are. */
enum { FEWEST_LARGE_ROWS = 5000 };

typedef struct NodeMethods {
  void (*step)(MvStep *step, const MvNode *node);
  const MvSpool *(*build)(MvStep *step, const MvNode *node);
} NodeMethods;

static NodeMethods methods_of(const MvNode *node) {
  static const NodeMethods methods[] = {
      [MV_NODE_JOIN] = {mv_step_join},
      [MV_NODE_OUTER] = {mv_step_outer},
      [MV_NODE_SUBQUERY] = {mv_step_subquery},
      [MV_NODE_UNION] = {mv_step_join},
      [MV_NODE_AGGREGATE] = {mv_step_aggregate, mv_build_aggregate},
      [MV_NODE_PARTITION] = {mv_step_partition, mv_build_partition},
      [MV_NODE_WINDOW] = {mv_step_window, mv_build_window},
      [MV_NODE_TOP] = {mv_step_top, mv_build_top},
      [MV_NODE_WHOLE] = {NULL, mv_build_whole},
      [MV_NODE_BAND] = {mv_step_band, mv_build_band},
      [MV_NODE_SORT] = {mv_step_join}};
  return methods[node->kind];
}

typedef struct GraphRun {
  const MvPassRequest *request;
  MvStep *step;
  MvTableSet changed;
} GraphRun;

static void add_table_rows(MvStep *step, const MvNode *node, const MvSpool *images, int sign) {
  int declared = node->table->shape.count;
  MvValue *row = mv_alloc(step->ctx, sizeof *row * (size_t)node->shape.count);
  for (MvRows *rows = mv_spool_rows(step->ctx, images, declared, 0);
       mv_ok(step->ctx) && mv_next(rows);) {
    for (int i = 0; i < node->live.count; i++)
      row[i] = node->live.items[i] < declared ? rows->row[node->live.items[i]] : mv_int(rows->id);
    mv_delta_add(mv_result_of(step, node)->delta, row, sign);
  }
}

static void step_table(MvStep *step, const MvNode *node) {
  const MvFollowed *table = &step->tables[node->table_position];
  add_table_rows(step, node, table->before, -1);
  add_table_rows(step, node, table->after, 1);
}

/* Does the work in a context of its own. Returns why it was given up, or NULL. The delta's arena
 * reports to that context too, since its running out is no worse. */
static const char *try_on_node(MvStep *step, const MvNode *node,
                               void (*work)(MvStep *, const MvNode *), bool has_budget) {
  MvNodeResult *result = mv_result_of(step, node);
  result->delta = mv_delta_new(step->deltas, node->shape.count);
  if (!result->delta) return NULL;
  MvCtx ctx = mv_child(step->ctx);
  MvStep within = mv_step_within(step, &ctx);
  mv_set_budget(&within, has_budget ? node : NULL);
  step->deltas->reports_to = &ctx;
  MV_ASSERT(work);
  work(&within, node);
  step->deltas->reports_to = NULL;
  const char *why = ctx.rc == MV_TOO_COSTLY ? mv_copy(step->ctx, mv_error(&ctx)) : NULL;
  if (why) {
    mv_clear_error(&ctx);
    result->delta = NULL;
    result->change = (MvStateChange){0};
  }
  mv_join(step->ctx, &ctx);
  return why;
}

static void compare_with_stored(MvStep *step, const MvNode *node) {
  MvRows *stored =
      mv_statement_rows(step->ctx, mv_select_stored(step, node, NULL), mv_state_width(node));
  mv_replace_rows(step, node, stored, mv_result_of(step, node)->content);
}

static bool has_large_state(MvStep *step, const MvNode *node) {
  enum { SOURCE_ROWS_FOR_EACH = 50 };
  return mv_has_state(node) &&
         mv_node_size(step, node) > FEWEST_LARGE_ROWS + step->source_rows / SOURCE_ROWS_FOR_EACH;
}

static void build_node(const GraphRun *run, const MvNode *node) {
  MvStep *step = run->step;
  MvNodeResult *result = mv_result_of(step, node);
  if (run->request->kind == MV_PASS_FRUGAL && has_large_state(step, node) && !node->is_volatile)
    mv_fail_too_costly(step);
  if (!mv_ok(step->ctx)) return;
  MvCtx ctx = mv_child(step->ctx);
  MvStep within = mv_step_within(step, &ctx);
  NodeMethods methods = methods_of(node);
  MV_ASSERT(methods.build);
  result->content = methods.build(&within, node);
  mv_join(step->ctx, &ctx);
  if (!mv_ok(step->ctx)) return;
  if (run->request->kind != MV_PASS_BUILD) try_on_node(step, node, compare_with_stored, false);
  if (!result->delta)
    result->change = (MvStateChange){.replaces_all = true, .added = result->content};
}

/* Why the node cannot take a step, or NULL. Sets `has_changes` if it has any to take. */
static const char *obstacle_to_step(const GraphRun *run, const MvNode *node, bool *has_changes) {
  if (node->kind == MV_NODE_TABLE) {
    *has_changes = node->tables & run->changed;
    return NULL;
  }
  for (int i = 0; i < node->input_count; i++) {
    const MvNode *input = node->inputs[i].node;
    if (!node->inputs[i].is_live || input->kind == MV_NODE_FUNCTION) continue;
    if (!mv_result_of(run->step, input)->delta) return "";
    *has_changes |= mv_node_has_changed(run->step, input);
  }
  if (node->kind == MV_NODE_WHOLE &&
      (node->is_volatile || *has_changes || node->tables & run->changed))
    return node->why;
  return node->is_volatile ? "it calls an aggregate that is not deterministic" : NULL;
}

static void run_node(const GraphRun *run, const MvNode *node) {
  MvStep *step = run->step;
  MvNodeResult *result = mv_result_of(step, node);
  bool has_changes = false;
  const char *why =
      run->request->kind == MV_PASS_BUILD ? "" : obstacle_to_step(run, node, &has_changes);
  if (!why && !has_changes) result->delta = mv_delta_new(step->deltas, node->shape.count);
  if (!why && has_changes)
    why = try_on_node(step, node, node->kind == MV_NODE_TABLE ? step_table : methods_of(node).step,
                      true);
  if (why && *why && !node->is_clock) result->why_whole = why;
  if (why && mv_has_state(node)) build_node(run, node);
}

static MvStep *open_step(MvCtx *ctx, const MvPassRequest *request) {
  const MvGraph *graph = request->graph;
  MvStep *step = mv_alloc(ctx, sizeof *step);
  MvArena *deltas = mv_alloc(ctx, sizeof *deltas);
  MvNodeResult *results = mv_alloc(ctx, sizeof *results * (size_t)graph->count);
  MvWorkspace *workspace = mv_workspace_new(ctx, request->memory / 2);
  if (!mv_ok(ctx)) return NULL;
  *deltas = (MvArena){.ctx = ctx, .allowance = request->memory / 4};
  *step = (MvStep){.graph = graph,
                   .tables = request->tables,
                   .results = results,
                   .state = request->state,
                   .workspace = workspace,
                   .deltas = deltas,
                   .whatever_it_costs = request->whatever_it_costs,
                   .budget = INT64_MAX};
  *step = mv_step_within(step, ctx);
  for (int i = 0; i < request->table_count; i++)
    step->source_rows += request->tables[i].now.row_count;
  for (int i = 0; i < graph->count; i++)
    if (graph->nodes[i]->kind == MV_NODE_TABLE)
      results[i].size = request->tables[graph->nodes[i]->table_position].now.row_count;
  return step;
}

MvStep *mv_run_graph(MvCtx *ctx, const MvPassRequest *request) {
  GraphRun run = {request, open_step(ctx, request)};
  for (int i = 0; i < request->table_count; i++)
    run.changed |= (MvTableSet)mv_has_changed(&request->tables[i]) << i;
  for (int i = 0; i < request->graph->count && mv_ok(ctx); i++)
    run_node(&run, request->graph->nodes[i]);
  return mv_ok(ctx) ? run.step : NULL;
}

bool mv_state_is_large(MvCtx *ctx, const MvPassRequest *request) {
  MvStep *step = open_step(ctx, request);
  for (int i = 0; step && i < request->graph->count; i++)
    if (has_large_state(step, request->graph->nodes[i])) return true;
  return false;
}

bool mv_step_was_a_build(const MvStep *step) {
  enum { SOURCE_ROWS_FOR_EACH = 3 };
  int64_t built = 0;
  for (int i = 0; i < step->graph->count; i++)
    if (step->results[i].content && !step->graph->nodes[i]->is_volatile)
      built += step->results[i].content->count;
  return built > FEWEST_LARGE_ROWS + step->source_rows / SOURCE_ROWS_FOR_EACH;
}

bool mv_graph_is_volatile(const MvGraph *graph) {
  for (int i = 0; i < graph->count; i++)
    if (graph->nodes[i]->is_volatile) return true;
  return false;
}

bool mv_only_the_clock_is_volatile(const MvGraph *graph) {
  for (int i = 0; i < graph->count; i++)
    if (graph->nodes[i]->is_volatile && !graph->nodes[i]->is_clock) return false;
  return true;
}

bool mv_clock_has_moved(MvCtx *ctx, const MvGraph *graph, const char *state) {
  for (int i = 0; i < graph->count; i++) {
    const MvNode *node = graph->nodes[i];
    if (node->is_clock &&
        !mv_select_int(ctx,
                       mv_format(ctx, "SELECT %s IS +(%s) FROM %s", node->columns[0].name,
                                 node->sql, mv_state_table_sql(ctx, state, node)),
                       NULL))
      return true;
  }
  return false;
}

bool mv_graph_keeps_state(const MvGraph *graph) {
  for (int i = 0; i < graph->count; i++)
    if (graph->nodes[i]->kind >= MV_NODE_AGGREGATE) return true;
  return false;
}
