/* Who reads whom. Add the nodes and edges, call mv_graph_link() once, then ask questions.
 *
 *   MvViewGraph graph = {0};
 *   int view = mv_graph_add(ctx, &graph, (MvVertex){"daily", MV_VERTEX_VIEW, MV_DAY});
 *   int table = mv_graph_add(ctx, &graph, (MvVertex){"orders", MV_VERTEX_TABLE});
 *   mv_graph_connect(ctx, &graph, view, table, MV_EDGE_DATA);
 *   if (mv_graph_link(ctx, &graph)) ...
 *
 * A node is known by its position in `nodes`. Memory belongs to the context, and names are
 * borrowed. Every call is at most linear in nodes plus edges, and none recurses. The same nodes
 * and edges, added in the same order, give the same answers. */
#ifndef MV_POLICY_GRAPH_H
#define MV_POLICY_GRAPH_H

#include "base/context.h"

enum { MV_NO_NODE = -1 };

/* Besides a duration, a node's cadence may be one of these. */
enum {
  MV_CADENCE_NONE = 0,   /* a paused view; a source or endpoint that declares nothing */
  MV_CADENCE_MANUAL = -1 /* a source that is loaded by hand */
};

/* Tables and plain views are the sources. */
typedef enum MvVertexKind {
  MV_VERTEX_VIEW,
  MV_VERTEX_TABLE,
  MV_VERTEX_PLAIN_VIEW,
  MV_VERTEX_ENDPOINT
} MvVertexKind;

/* What is wrong with a view: its state if that is suspended or broken, or else how its latest run
 * ended, leaving out interrupted runs, which put nothing right. */
typedef enum MvFault {
  MV_FAULT_NONE,
  MV_FAULT_FAILED,
  MV_FAULT_BLOCKED,
  MV_FAULT_SUSPENDED,
  MV_FAULT_BROKEN
} MvFault;

static inline MvFault mv_fault_of(bool suspended, bool broken, MvFault latest) {
  if (broken) return MV_FAULT_BROKEN;
  return suspended ? MV_FAULT_SUSPENDED : latest;
}

/* `cadence`, `pinned`, `fault` and `data` may be changed after linking. */
typedef struct MvVertex {
  const char *name;
  MvVertexKind kind;
  int64_t cadence; /* as the user set it */
  bool pinned;     /* only on a view that has a cadence */
  MvFault fault;   /* only on a view */
  void *data;      /* the caller's own */
} MvVertex;

typedef enum MvEdgeKind {
  MV_EDGE_DATA, /* the query of a view or plain view reads the input; an endpoint reads its view */
  MV_EDGE_CHECK /* a check of a view reads the input; this bears on the order and nothing else */
} MvEdgeKind;

typedef enum MvDirection { MV_UPSTREAM, MV_DOWNSTREAM } MvDirection;

typedef struct MvEdge {
  int reader;
  int input;
  MvEdgeKind kind;
} MvEdge;

typedef struct MvNodeList {
  int *items;
  int count;
} MvNodeList;

typedef struct MvViewGraph {
  MvVertex *nodes;
  int count;

  /* Set by mv_graph_link(). Every node comes after its inputs, and after what its checks read
   * unless that check edge is part of a cycle. A cycle of data edges, which a user can make by
   * redefining a plain view, is cut at some edge so that everything still has a place. */
  int *order;
  int *position; /* of each node in `order` */

  /* The rest is private. */
  MvEdge *edges;
  int edge_count;
  int *buckets; /* a node plus one, by name */
  int bucket_count;
  int *starts[2]; /* by direction; for each node its data neighbours, then its check neighbours */
  int *neighbours[2];
} MvViewGraph;

/* Adds a node and returns it; MV_NO_NODE when out of memory. If a view or source has that name
 * already, returns that one unchanged: so add the views first, and then each input as it is met.
 * Endpoints have names of their own, and are always added. */
MV_PRIVATE int mv_graph_add(MvCtx *ctx, MvViewGraph *graph, MvVertex node);

/* The view or source of that name, or MV_NO_NODE. */
MV_PRIVATE int mv_graph_find(const MvViewGraph *graph, const char *name);

/* Does nothing if either end is MV_NO_NODE. An edge may be repeated. A view may be connected to a
 * plain view and that to its own inputs, to any depth. Do not also connect the view to those
 * inputs by data edges, or a cadence declared on the plain view has no effect. Check edges are best
 * led straight to the views below a plain view, so that a cycle costs only the edge that makes it.
 */
MV_PRIVATE void mv_graph_connect(MvCtx *ctx, MvViewGraph *graph, int reader, int input,
                                 MvEdgeKind kind);

/* Returns false if the context has an error, and then the graph must not be used. Everything
 * below, and in the other policy headers, needs a linked graph. */
MV_PRIVATE bool mv_graph_link(MvCtx *ctx, MvViewGraph *graph);

/* The direct inputs or readers of `node`, by data edges. */
static inline MvNodeList mv_graph_neighbours(const MvViewGraph *graph, int node,
                                             MvDirection direction) {
  const int *start = graph->starts[direction] + 2 * (size_t)node;
  return (MvNodeList){graph->neighbours[direction] + start[0], start[1] - start[0]};
}

/* The view `node` and the materialized views upstream or downstream of it by data edges, in
 * dependency order. Empty when out of memory. */
MV_PRIVATE MvNodeList mv_graph_closure(MvCtx *ctx, const MvViewGraph *graph, int node,
                                       MvDirection direction);

/* Whether some node reads itself by data edges. */
MV_PRIVATE bool mv_graph_has_cycle(const MvViewGraph *graph);

/* Fails, showing the shortest path, if `node` reads itself by data edges. */
MV_PRIVATE void mv_graph_refuse_cycle(MvCtx *ctx, const MvViewGraph *graph, int node);

#endif
