#include "policy/cadence.h"

#include "base/text.h"

enum { STALE_READERS_SHOWN = 5 };

static MvBound bound_none(void) {
  return (MvBound){0, MV_NO_NODE};
}

static MvBound bound_declared(const MvViewGraph *graph, int node) {
  int64_t cadence = graph->nodes[node].cadence;
  return cadence > 0 ? (MvBound){cadence, node} : bound_none();
}

/* The faster of two requirements, either of which may be absent; `a` if they are equal. */
static MvBound bound_faster(MvBound a, MvBound b) {
  return b.cadence && (!a.cadence || b.cadence < a.cadence) ? b : a;
}

static void cadence_take_floor(const MvViewGraph *graph, MvCadence *all, int node) {
  MvCadence *own = &all[node];
  MvNodeList inputs = mv_graph_neighbours(graph, node, MV_UPSTREAM);
  for (int i = 0; i < inputs.count; i++) {
    int input = inputs.items[i];
    MvBound offered = all[input].floor;
    int manual = all[input].manual_source;
    if (mv_cadence_is_fixed(&graph->nodes[input])) {
      offered = bound_declared(graph, input);
      manual = graph->nodes[input].cadence == MV_CADENCE_MANUAL ? input : MV_NO_NODE;
    }
    if (i == 0 || offered.cadence < own->floor.cadence) own->floor = offered;
    if (own->manual_source == MV_NO_NODE) own->manual_source = manual;
  }
}

/* What `reader` asks of its inputs. A view's floor need not slow this: it is no slower than the
 * floor of any unpinned input, which is applied there. */
static MvBound cadence_demand_of(const MvViewGraph *graph, const MvCadence *all, int reader) {
  const MvVertex *node = &graph->nodes[reader];
  MvBound demand = all[reader].demand;
  if (node->kind == MV_VERTEX_PLAIN_VIEW) {
    if (demand.cadence && demand.cadence < node->cadence) demand.cadence = node->cadence;
    return demand;
  }
  MvBound declared = bound_declared(graph, reader);
  return node->pinned || !declared.cadence ? declared : bound_faster(declared, demand);
}

static MvBound cadence_ceiling_of(const MvViewGraph *graph, const MvCadence *all, int reader) {
  const MvVertex *node = &graph->nodes[reader];
  if (node->kind == MV_VERTEX_PLAIN_VIEW) return all[reader].ceiling;
  MvBound declared = bound_declared(graph, reader);
  return node->pinned ? declared : bound_faster(declared, all[reader].ceiling);
}

static int64_t cadence_unpinned(const MvViewGraph *graph, const MvCadence *all, int view) {
  int64_t wanted = bound_faster(bound_declared(graph, view), all[view].demand).cadence;
  return wanted > all[view].floor.cadence ? wanted : all[view].floor.cadence;
}

static void cadence_take_demand(const MvViewGraph *graph, MvCadence *all, int node) {
  MvCadence *own = &all[node];
  MvNodeList readers = mv_graph_neighbours(graph, node, MV_DOWNSTREAM);
  for (int i = 0; i < readers.count; i++) {
    own->demand = bound_faster(own->demand, cadence_demand_of(graph, all, readers.items[i]));
    own->ceiling = bound_faster(own->ceiling, cadence_ceiling_of(graph, all, readers.items[i]));
  }
  const MvVertex *view = &graph->nodes[node];
  if (view->kind == MV_VERTEX_VIEW && view->cadence > 0)
    own->effective = view->pinned ? view->cadence : cadence_unpinned(graph, all, node);
}

const MvCadence *mv_cadences(MvCtx *ctx, const MvViewGraph *graph) {
  MvCadence *all = mv_alloc(ctx, (size_t)graph->count * sizeof *all);
  if (!all) return NULL;
  for (int i = 0; i < graph->count; i++)
    all[i] = (MvCadence){0, bound_none(), bound_none(), bound_none(), MV_NO_NODE};
  for (int i = 0; i < graph->count; i++) cadence_take_floor(graph, all, graph->order[i]);
  for (int i = graph->count - 1; i >= 0; i--) cadence_take_demand(graph, all, graph->order[i]);
  return all;
}

const char *mv_node_label(MvCtx *ctx, const MvViewGraph *graph, int node) {
  static const char *const words[] = {[MV_VERTEX_VIEW] = "view",
                                      [MV_VERTEX_TABLE] = "source",
                                      [MV_VERTEX_PLAIN_VIEW] = "source",
                                      [MV_VERTEX_ENDPOINT] = "endpoint"};
  return mv_format(ctx, "%s \"%w\"", words[graph->nodes[node].kind], graph->nodes[node].name);
}

const char *mv_floor_text(MvCtx *ctx, const MvViewGraph *graph, MvBound floor) {
  return mv_format(ctx, "%s is %s %s", mv_node_label(ctx, graph, floor.node),
                   graph->nodes[floor.node].pinned ? "pinned at" : "loaded every",
                   mv_duration_text(ctx, floor.cadence));
}

const char *mv_manual_text(MvCtx *ctx, const MvViewGraph *graph, int source) {
  return mv_format(ctx, "%s has cadence manual, so its data is only as fresh as its last load",
                   mv_node_label(ctx, graph, source));
}

/* Those who ask `view` for something faster than its pin. */
static const char *cadence_stale_readers(MvCtx *ctx, const MvViewGraph *graph, const MvCadence *all,
                                         int view) {
  MvStrings stale = {0};
  MvNodeList readers = mv_graph_neighbours(graph, view, MV_DOWNSTREAM);
  for (int i = 0; i < readers.count && stale.count <= STALE_READERS_SHOWN; i++) {
    MvBound demand = cadence_demand_of(graph, all, readers.items[i]);
    if (demand.cadence && demand.cadence < graph->nodes[view].cadence)
      mv_strings_add(ctx, &stale,
                     mv_format(ctx, "%s (%s)", mv_node_label(ctx, graph, demand.node),
                               mv_duration_text(ctx, graph->nodes[demand.node].cadence)));
  }
  if (stale.count == 0) return "nothing downstream needs it fresher";
  if (stale.count > STALE_READERS_SHOWN) stale.items[STALE_READERS_SHOWN] = "and others";
  return mv_format(ctx, "%s %s older data from it", mv_strings_join(ctx, &stale, "%s", ", "),
                   stale.count == 1 ? "reads" : "read");
}

static const char *cadence_pinned_reason(MvCtx *ctx, const MvViewGraph *graph, const MvCadence *all,
                                         int view) {
  return mv_format(ctx, "pinned at %s; %s; unpinned it would run every %s",
                   mv_duration_text(ctx, graph->nodes[view].cadence),
                   cadence_stale_readers(ctx, graph, all, view),
                   mv_duration_text(ctx, cadence_unpinned(graph, all, view)));
}

static const char *cadence_unpinned_reason(MvCtx *ctx, const MvViewGraph *graph,
                                           const MvCadence *cadence, int view) {
  MvBound wanted = bound_faster(bound_declared(graph, view), cadence->demand);
  const char *reason =
      mv_format(ctx, "its own cadence is %s", mv_duration_text(ctx, graph->nodes[view].cadence));
  if (wanted.node != view)
    reason = mv_format(ctx, "%s requires %s; %s", mv_node_label(ctx, graph, wanted.node),
                       mv_duration_text(ctx, wanted.cadence), reason);
  if (cadence->effective == wanted.cadence) return reason;
  return mv_format(ctx, "slowed because %s; %s", mv_floor_text(ctx, graph, cadence->floor), reason);
}

const char *mv_cadence_reason(MvCtx *ctx, const MvViewGraph *graph, const MvCadence *cadences,
                              int view) {
  const MvCadence *cadence = &cadences[view];
  if (!cadence->effective) return "paused; set a cadence to run it on schedule";
  const char *reason = graph->nodes[view].pinned
                           ? cadence_pinned_reason(ctx, graph, cadences, view)
                           : cadence_unpinned_reason(ctx, graph, cadence, view);
  if (cadence->manual_source == MV_NO_NODE) return reason;
  return mv_format(ctx, "%s; %s", reason, mv_manual_text(ctx, graph, cadence->manual_source));
}

int64_t mv_cadence_parse(MvCtx *ctx, const char *what, const char *text) {
  if (!text || mv_same_name(mv_trim(ctx, text), "never")) return MV_CADENCE_NONE;
  int64_t cadence = mv_duration_parse(ctx, what, text, MV_UNIT_OPTIONAL);
  if (cadence < MV_SECOND)
    mv_fail(ctx, "%s %.200Q is too short; use a second or more, or 'never'", what, text);
  return mv_ok(ctx) ? cadence : MV_CADENCE_NONE;
}

int64_t mv_source_cadence_parse(MvCtx *ctx, const char *what, const char *text) {
  if (mv_same_name(mv_trim(ctx, text), "manual")) return MV_CADENCE_MANUAL;
  return mv_cadence_parse(ctx, what, text);
}
