#include "policy/bounds.h"

#include "policy/cadence.h"

/* A graph in which `node` has the cadence and pin to be judged, and what follows from them. */
typedef struct BoundsTrial {
  const MvViewGraph *graph;
  const MvCadence *cadences;
  int node;
} BoundsTrial;

/* The fastest view that the node's pin leaves with nothing fresh enough to read. Beyond another
 * pin or a declared cadence this pin changes nothing, and so is not to blame. */
static int bounds_starved_view(MvCtx *ctx, const BoundsTrial *trial) {
  const MvViewGraph *graph = trial->graph;
  bool *reached = mv_alloc(ctx, (size_t)graph->count * sizeof *reached);
  if (!reached) return MV_NO_NODE;
  int starved = MV_NO_NODE;
  for (int i = graph->position[trial->node]; i < graph->count; i++) {
    int at = graph->order[i];
    const MvVertex *node = &graph->nodes[at];
    if (at != trial->node) {
      if (!reached[at]) continue;
      if (node->kind == MV_VERTEX_VIEW && node->cadence &&
          node->cadence < trial->cadences[at].floor.cadence &&
          (starved == MV_NO_NODE || node->cadence < graph->nodes[starved].cadence))
        starved = at;
      if (mv_cadence_is_fixed(node)) continue;
    }
    MvNodeList readers = mv_graph_neighbours(graph, at, MV_DOWNSTREAM);
    for (int j = 0; j < readers.count; j++) reached[readers.items[j]] = true;
  }
  return starved;
}

static const char *bounds_floor_fix(MvCtx *ctx, const MvViewGraph *graph, MvBound floor) {
  const MvVertex *node = &graph->nodes[floor.node];
  return mv_format(
      ctx, node->pinned ? "unpin \"%w\"" : "declare a faster cadence for \"%w\" in mv_sources",
      node->name);
}

static const char *bounds_crossed(MvCtx *ctx, const MvViewGraph *graph, MvBound floor,
                                  MvBound need) {
  return mv_format(ctx, "no cadence works, because %s but %s needs %s; slow down \"%w\", or %s",
                   mv_floor_text(ctx, graph, floor), mv_node_label(ctx, graph, need.node),
                   mv_duration_text(ctx, need.cadence), graph->nodes[need.node].name,
                   bounds_floor_fix(ctx, graph, floor));
}

static const char *bounds_too_fast(MvCtx *ctx, const MvViewGraph *graph, MvBound floor) {
  return mv_format(ctx, "%s, and nothing that it reads is fresher; use %s or slower, or %s",
                   mv_floor_text(ctx, graph, floor), mv_duration_text(ctx, floor.cadence),
                   bounds_floor_fix(ctx, graph, floor));
}

static const char *bounds_too_slow(MvCtx *ctx, const MvViewGraph *graph, MvBound ceiling) {
  const char *needed = mv_duration_text(ctx, ceiling.cadence);
  return mv_format(
      ctx, "%s downstream needs %s; use %s or faster, slow down \"%w\", or set pinned as well",
      mv_node_label(ctx, graph, ceiling.node), needed, needed, graph->nodes[ceiling.node].name);
}

static const char *bounds_pin_objection(MvCtx *ctx, const BoundsTrial *trial) {
  int starved = bounds_starved_view(ctx, trial);
  if (starved == MV_NO_NODE) return NULL;
  const MvVertex *view = &trial->graph->nodes[starved];
  MvBound floor = trial->cadences[trial->node].floor;
  if (floor.cadence > view->cadence)
    return bounds_crossed(ctx, trial->graph, floor, (MvBound){view->cadence, starved});
  const char *needed = mv_duration_text(ctx, view->cadence);
  return mv_format(ctx,
                   "view \"%w\" needs %s, and the pin would leave it nothing fresh enough to read; "
                   "use %s or faster, or slow down \"%w\"",
                   view->name, needed, needed, view->name);
}

/* Why the trial's cadence is refused, or NULL. */
static const char *bounds_objection(MvCtx *ctx, const BoundsTrial *trial) {
  const MvViewGraph *graph = trial->graph;
  const MvVertex *node = &graph->nodes[trial->node];
  MvBound floor = trial->cadences[trial->node].floor;
  MvBound ceiling = trial->cadences[trial->node].ceiling;
  bool too_fast = node->cadence < floor.cadence;
  if (node->pinned && !too_fast) return bounds_pin_objection(ctx, trial);
  if (ceiling.cadence && floor.cadence > ceiling.cadence)
    return bounds_crossed(ctx, graph, floor, ceiling);
  if (too_fast) return bounds_too_fast(ctx, graph, floor);
  if (ceiling.cadence && node->cadence > ceiling.cadence)
    return bounds_too_slow(ctx, graph, ceiling);
  return NULL;
}

void mv_cadence_validate(MvCtx *ctx, const MvViewGraph *graph, int node) {
  const MvVertex *set = &graph->nodes[node];
  if (set->cadence == MV_CADENCE_NONE) {
    if (set->pinned)
      mv_fail(ctx, "view \"%w\" is paused, so it cannot be pinned; pick a cadence", set->name);
    return;
  }
  BoundsTrial trial = {graph, mv_cadences(ctx, graph), node};
  const char *objection = trial.cadences ? bounds_objection(ctx, &trial) : NULL;
  if (objection)
    mv_fail(ctx, "%s cannot %s %s: %s", mv_node_label(ctx, graph, node),
            set->pinned ? "be pinned at" : "have cadence", mv_duration_text(ctx, set->cadence),
            objection);
}

/* Fills in all of `option` but its cadence. `copy` has nodes of its own, to try settings on. */
static void bounds_try_option(MvCtx *ctx, MvViewGraph *copy, const MvCadence *present, int view,
                              MvCadenceOption *option) {
  copy->nodes[view].cadence = option->cadence;
  copy->nodes[view].pinned = false;
  /* A view's own bounds do not depend on its own setting. */
  BoundsTrial trial = {copy, present, view};
  option->reason = bounds_objection(ctx, &trial);
  if (option->cadence < present[view].floor.cadence) return;

  bool pinned = copy->nodes[view].pinned = option->reason != NULL;
  trial.cadences = mv_cadences(ctx, copy);
  if (!trial.cadences) return;
  const char *objection = pinned ? bounds_pin_objection(ctx, &trial) : NULL;
  if (objection) {
    option->reason = objection;
    return;
  }
  option->allowed = true;
  option->needs_pin = pinned;
  if (pinned)
    option->reason = mv_format(ctx, "needs a pin, because %s downstream needs %s",
                               mv_node_label(ctx, copy, present[view].ceiling.node),
                               mv_duration_text(ctx, present[view].ceiling.cadence));
  else if (present[view].manual_source != MV_NO_NODE)
    option->reason = mv_manual_text(ctx, copy, present[view].manual_source);
  for (int i = 0; i < copy->count; i++) {
    int other = copy->order[i];
    if (other != view && trial.cadences[other].effective != present[other].effective)
      MV_APPEND(ctx, option->affects.items, option->affects.count, copy->nodes[other].name);
  }
}

const MvCadenceOption *mv_cadence_options(MvCtx *ctx, const MvViewGraph *graph, int view) {
  static const int64_t listed[MV_CADENCE_OPTIONS] = {15 * MV_MINUTE, 30 * MV_MINUTE, MV_HOUR,
                                                     6 * MV_HOUR,    12 * MV_HOUR,   MV_DAY,
                                                     7 * MV_DAY,     30 * MV_DAY};
  size_t size = (size_t)graph->count * sizeof(MvVertex);
  MvViewGraph copy = *graph;
  copy.nodes = mv_alloc(ctx, size);
  MvCadenceOption *options = mv_alloc(ctx, MV_CADENCE_OPTIONS * sizeof *options);
  const MvCadence *present = mv_cadences(ctx, graph);
  if (!copy.nodes || !options || !present) return NULL;
  memcpy(copy.nodes, graph->nodes, size);
  for (int i = 0; i < MV_CADENCE_OPTIONS; i++) {
    options[i].cadence = listed[i];
    bounds_try_option(ctx, &copy, present, view, &options[i]);
  }
  return mv_ok(ctx) ? options : NULL;
}
