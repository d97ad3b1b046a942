#include "policy/skip.h"

MvSkips mv_skips(MvCtx *ctx, const MvViewGraph *graph) {
  return (MvSkips){graph, mv_alloc(ctx, (size_t)graph->count * sizeof(int)), 0};
}

/* The cause that `input` gives its readers. A suspended or broken view stays so whatever happens
 * above it, while a failed one cannot try again until what is above it is put right. */
static int skip_cause_from(const MvSkips *skips, int input) {
  const MvVertex *node = &skips->graph->nodes[input];
  if (node->fault == MV_FAULT_SUSPENDED || node->fault == MV_FAULT_BROKEN) return input;
  if (skips->causes[input] != MV_NO_NODE) return skips->causes[input];
  return node->fault != MV_FAULT_NONE && node->cadence != MV_CADENCE_NONE ? input : MV_NO_NODE;
}

int mv_skip_cause(MvSkips *skips, int view) {
  const MvViewGraph *graph = skips->graph;
  for (; skips->settled <= graph->position[view]; skips->settled++) {
    int node = graph->order[skips->settled];
    int cause = MV_NO_NODE;
    MvNodeList inputs = mv_graph_neighbours(graph, node, MV_UPSTREAM);
    /* An input that is not settled closes a cycle, in which views must not hold each other. */
    for (int i = 0; i < inputs.count && cause == MV_NO_NODE; i++)
      if (graph->position[inputs.items[i]] < skips->settled)
        cause = skip_cause_from(skips, inputs.items[i]);
    skips->causes[node] = cause;
  }
  return skips->causes[view];
}

const char *mv_skip_text(MvCtx *ctx, const MvViewGraph *graph, int cause) {
  static const char *const faults[] = {
      [MV_FAULT_NONE] = "has not published",
      [MV_FAULT_FAILED] = "failed in its latest run; fix it and refresh it",
      [MV_FAULT_BLOCKED] = "was blocked by a check; fix the data or the check and refresh it",
      [MV_FAULT_SUSPENDED] = "is suspended; fix it, then call mv_refresh or mv_resume on it",
      [MV_FAULT_BROKEN] = "is broken; restore its missing input or change its query"};
  const MvVertex *node = &graph->nodes[cause];
  return mv_format(ctx, "skipped because upstream view \"%w\" %s", node->name, faults[node->fault]);
}
