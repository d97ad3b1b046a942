#include "support/sketch.h"

#include "base/text.h"
#include "policy/cadence.h"

static const char *next_word(MvCtx *ctx, const char **at) {
  *at += strspn(*at, " ");
  size_t size = strcspn(*at, " ;");
  *at += size;
  return mv_copy_bytes(ctx, *at - size, size);
}

static void read_node(MvCtx *ctx, MvViewGraph *graph, const char **at, int node, bool edges) {
  static const char *const kinds[] = {"view", "table", "plain", "endpoint", NULL};
  static const char *faults[] = {"", "failed", "blocked", "suspended", "broken"};
  MvVertex read = {.kind = mv_choose(ctx, "kind", next_word(ctx, at), kinds)};
  read.name = next_word(ctx, at);
  for (const char *word = next_word(ctx, at); *word; word = next_word(ctx, at)) {
    int fault = mv_names_find(&(MvNames){faults, MV_COUNT(faults)}, word);
    if (fault > 0)
      read.fault = fault;
    else if (mv_same_name(word, "pinned"))
      read.pinned = true;
    else if (*word != '<' && *word != '?')
      read.cadence = mv_source_cadence_parse(ctx, "cadence", word);
    else if (edges)
      mv_graph_connect(ctx, graph, node, mv_graph_find(graph, word + 1),
                       *word == '<' ? MV_EDGE_DATA : MV_EDGE_CHECK);
  }
  if (!edges) mv_graph_add(ctx, graph, read);
  if (**at == ';') (*at)++;
}

MvViewGraph sketch_graph(MvCtx *ctx, const char *text) {
  MvViewGraph graph = {0};
  for (int pass = 0; pass < 2; pass++) {
    const char *at = text;
    for (int node = 0; *at && mv_ok(ctx); node++) read_node(ctx, &graph, &at, node, pass == 1);
  }
  mv_graph_link(ctx, &graph);
  return graph;
}

int sketch_random(uint64_t *seed, int limit) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  return (int)((*seed >> 33) % (uint64_t)limit);
}

static MvVertex random_node(MvCtx *ctx, uint64_t *seed, int number) {
  static const MvVertexKind kinds[] = {MV_VERTEX_VIEW,       MV_VERTEX_VIEW,    MV_VERTEX_VIEW,
                                       MV_VERTEX_VIEW,       MV_VERTEX_VIEW,    MV_VERTEX_TABLE,
                                       MV_VERTEX_PLAIN_VIEW, MV_VERTEX_ENDPOINT};
  static const int minutes[] = {0, 15, 45, 60, 360, 720, 1440, 10080};
  MvVertex node = {mv_format(ctx, "n%d", number), kinds[sketch_random(seed, MV_COUNT(kinds))]};
  if (number == 0) node.kind = MV_VERTEX_TABLE;
  node.cadence = minutes[sketch_random(seed, MV_COUNT(minutes))] * MV_MINUTE;
  if (node.kind == MV_VERTEX_VIEW) {
    node.pinned = node.cadence && sketch_random(seed, 5) == 0;
    if (sketch_random(seed, 4) == 0) node.fault = sketch_random(seed, 5);
  } else if (node.kind != MV_VERTEX_ENDPOINT && sketch_random(seed, 3) == 0) {
    node.cadence = sketch_random(seed, 3) ? MV_CADENCE_NONE : MV_CADENCE_MANUAL;
  }
  return node;
}

MvViewGraph sketch_random_graph(MvCtx *ctx, uint64_t *seed) {
  MvViewGraph graph = {0};
  int count = 2 + sketch_random(seed, 11);
  for (int i = 0; i < count; i++) mv_graph_add(ctx, &graph, random_node(ctx, seed, i));
  for (int i = 1; i < graph.count; i++) {
    MvVertexKind kind = graph.nodes[i].kind;
    int inputs = kind == MV_VERTEX_TABLE ? 0 : 1;
    if (inputs && kind != MV_VERTEX_ENDPOINT) inputs += sketch_random(seed, 2);
    for (; inputs > 0; inputs--) {
      int input = sketch_random(seed, i);
      if (graph.nodes[input].kind != MV_VERTEX_ENDPOINT)
        mv_graph_connect(ctx, &graph, i, input, MV_EDGE_DATA);
    }
    if (kind == MV_VERTEX_VIEW && sketch_random(seed, 2))
      mv_graph_connect(ctx, &graph, i, sketch_random(seed, count), MV_EDGE_CHECK);
  }
  mv_graph_link(ctx, &graph);
  return graph;
}
