#include "policy/graph.h"

#include "base/hash.h"
#include "base/text.h"

static int *graph_ints(MvCtx *ctx, int count) {
  return mv_alloc(ctx, (size_t)count * sizeof(int));
}

/* The bucket that holds `name`, or the empty one where it belongs. */
static int *graph_bucket(const MvViewGraph *graph, const char *name) {
  uint64_t hash = 0;
  for (const char *at = name; *at; at++) hash = mv_hash_mix(hash, (unsigned char)*at | 0x20U);
  for (;; hash++) {
    int *bucket = &graph->buckets[hash & (uint64_t)(graph->bucket_count - 1)];
    if (!*bucket || mv_same_name(graph->nodes[*bucket - 1].name, name)) return bucket;
  }
}

static void graph_index_name(MvViewGraph *graph, int node) {
  if (graph->nodes[node].kind != MV_VERTEX_ENDPOINT)
    *graph_bucket(graph, graph->nodes[node].name) = node + 1;
}

static bool graph_reserve_bucket(MvCtx *ctx, MvViewGraph *graph) {
  if (2 * graph->count < graph->bucket_count) return true;
  int count = graph->bucket_count ? 2 * graph->bucket_count : 32;
  int *buckets = graph_ints(ctx, count);
  if (!buckets) return false;
  graph->buckets = buckets;
  graph->bucket_count = count;
  for (int node = 0; node < graph->count; node++) graph_index_name(graph, node);
  return true;
}

int mv_graph_find(const MvViewGraph *graph, const char *name) {
  return graph->count ? *graph_bucket(graph, name) - 1 : MV_NO_NODE;
}

int mv_graph_add(MvCtx *ctx, MvViewGraph *graph, MvVertex node) {
  int known = node.kind == MV_VERTEX_ENDPOINT ? MV_NO_NODE : mv_graph_find(graph, node.name);
  if (known != MV_NO_NODE || !graph_reserve_bucket(ctx, graph)) return known;
  int added = graph->count;
  MV_APPEND(ctx, graph->nodes, graph->count, node);
  if (graph->count == added) return MV_NO_NODE;
  graph_index_name(graph, added);
  return added;
}

void mv_graph_connect(MvCtx *ctx, MvViewGraph *graph, int reader, int input, MvEdgeKind kind) {
  if (reader == MV_NO_NODE || input == MV_NO_NODE) return;
  MV_APPEND(ctx, graph->edges, graph->edge_count, (MvEdge){reader, input, kind});
}

static int graph_edge_group(const MvEdge *edge, MvDirection direction) {
  return 2 * (direction == MV_UPSTREAM ? edge->reader : edge->input) + (int)edge->kind;
}

/* A counting sort of the edges by node and kind. */
static void graph_index_edges(MvCtx *ctx, MvViewGraph *graph, MvDirection direction) {
  int *starts = graph->starts[direction] = graph_ints(ctx, 2 * graph->count + 1);
  int *neighbours = graph->neighbours[direction] = graph_ints(ctx, graph->edge_count);
  if (!starts || !neighbours) return;
  for (int i = 0; i < graph->edge_count; i++)
    starts[graph_edge_group(&graph->edges[i], direction)]++;
  for (int group = 0; group < 2 * graph->count; group++) starts[group + 1] += starts[group];
  for (int i = graph->edge_count - 1; i >= 0; i--) {
    const MvEdge *edge = &graph->edges[i];
    neighbours[--starts[graph_edge_group(edge, direction)]] =
        direction == MV_UPSTREAM ? edge->input : edge->reader;
  }
}

/* A depth-first search over both kinds of edge, from one root after another. */
typedef struct GraphSearch {
  MvDirection direction;
  const int *components; /* if given, check edges within one component are left out */
  int *trees;            /* for each node, the root that reached it plus one */
  int *next_edge;
  int *stack;
  MvNodeList finished; /* each node after those that it leads to */
} GraphSearch;

static GraphSearch graph_search_new(MvCtx *ctx, const MvViewGraph *graph, MvDirection direction) {
  GraphSearch search = {.direction = direction};
  search.trees = graph_ints(ctx, graph->count);
  search.next_edge = graph_ints(ctx, graph->count);
  search.stack = graph_ints(ctx, graph->count);
  search.finished.items = graph_ints(ctx, graph->count);
  return search;
}

static int graph_search_next(const MvViewGraph *graph, GraphSearch *search, int node) {
  const int *start = graph->starts[search->direction] + 2 * (size_t)node;
  while (start[0] + search->next_edge[node] < start[2]) {
    int edge = start[0] + search->next_edge[node]++;
    int next = graph->neighbours[search->direction][edge];
    bool left_out = edge >= start[1] && search->components &&
                    search->components[next] == search->components[node];
    if (!left_out && !search->trees[next]) return next;
  }
  return MV_NO_NODE;
}

static void graph_search_from(const MvViewGraph *graph, GraphSearch *search, int root) {
  if (search->trees[root]) return;
  search->trees[root] = root + 1;
  search->stack[0] = root;
  for (int depth = 1; depth > 0;) {
    int next = graph_search_next(graph, search, search->stack[depth - 1]);
    if (next == MV_NO_NODE) {
      search->finished.items[search->finished.count++] = search->stack[--depth];
    } else {
      search->trees[next] = root + 1;
      search->stack[depth++] = next;
    }
  }
}

/* The first two searches are Kosaraju's: they find the strongly connected components, and a check
 * edge is part of a cycle exactly when it stays within one. The third does without those edges, but
 * takes its roots in the order of the first, and so still honours many of them. */
static void graph_sort(MvCtx *ctx, MvViewGraph *graph) {
  GraphSearch rough = graph_search_new(ctx, graph, MV_UPSTREAM);
  GraphSearch back = graph_search_new(ctx, graph, MV_DOWNSTREAM);
  GraphSearch exact = graph_search_new(ctx, graph, MV_UPSTREAM);
  graph->position = graph_ints(ctx, graph->count);
  if (!mv_ok(ctx)) return;
  int count = graph->count;
  for (int node = 0; node < count; node++) graph_search_from(graph, &rough, node);
  for (int i = count - 1; i >= 0; i--) graph_search_from(graph, &back, rough.finished.items[i]);
  exact.components = back.trees;
  for (int i = 0; i < count; i++) graph_search_from(graph, &exact, rough.finished.items[i]);
  graph->order = exact.finished.items;
  for (int i = 0; i < count; i++) graph->position[graph->order[i]] = i;
}

bool mv_graph_link(MvCtx *ctx, MvViewGraph *graph) {
  graph_index_edges(ctx, graph, MV_UPSTREAM);
  graph_index_edges(ctx, graph, MV_DOWNSTREAM);
  graph_sort(ctx, graph);
  return mv_ok(ctx);
}

/* Searches breadth first by data edges. Gives for each node the one that it was reached from plus
 * one, or 0; `root` itself is reached only by a cycle. NULL when out of memory. */
static const int *graph_reach(MvCtx *ctx, const MvViewGraph *graph, int root,
                              MvDirection direction) {
  int *from = graph_ints(ctx, graph->count);
  int *queue = graph_ints(ctx, graph->count + 1);
  if (!from || !queue) return NULL;
  queue[0] = root;
  for (int head = 0, tail = 1; head < tail; head++) {
    MvNodeList next = mv_graph_neighbours(graph, queue[head], direction);
    for (int i = 0; i < next.count; i++) {
      if (from[next.items[i]]) continue;
      from[next.items[i]] = queue[head] + 1;
      queue[tail++] = next.items[i];
    }
  }
  return from;
}

MvNodeList mv_graph_closure(MvCtx *ctx, const MvViewGraph *graph, int node, MvDirection direction) {
  MvNodeList views = {graph_ints(ctx, graph->count), 0};
  const int *reached = graph_reach(ctx, graph, node, direction);
  if (!views.items || !reached) return views;
  for (int i = 0; i < graph->count; i++) {
    int other = graph->order[i];
    if ((other == node || reached[other]) && graph->nodes[other].kind == MV_VERTEX_VIEW)
      views.items[views.count++] = other;
  }
  return views;
}

bool mv_graph_has_cycle(const MvViewGraph *graph) {
  for (int i = 0; i < graph->edge_count; i++) {
    const MvEdge *edge = &graph->edges[i];
    if (edge->kind == MV_EDGE_DATA && graph->position[edge->input] >= graph->position[edge->reader])
      return true;
  }
  return false;
}

void mv_graph_refuse_cycle(MvCtx *ctx, const MvViewGraph *graph, int node) {
  /* Searching downstream leaves a trail that leads upstream, the way that the message reads. */
  const int *from = graph_reach(ctx, graph, node, MV_DOWNSTREAM);
  if (!from || !from[node]) return;
  const char *name = graph->nodes[node].name;
  sqlite3_str *path = sqlite3_str_new(NULL);
  for (int at = from[node] - 1; at != node; at = from[at] - 1)
    sqlite3_str_appendf(path, "\"%w\" -> ", graph->nodes[at].name);
  mv_fail(ctx,
          "view \"%w\" would read itself, in the cycle \"%w\" -> %s\"%w\"; change one of these "
          "queries so that it does not read the next",
          name, name, mv_finish(ctx, path), name);
}
