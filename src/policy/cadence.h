/* How often each view runs, and why.
 *
 * Floors flow downstream. A view's floor is the smallest that its inputs offer, or zero if it has
 * none. A table offers its declared cadence, a pinned view its pin, and any other view, paused or
 * not, its floor. A plain view that declares nothing is transparent. One that declares a cadence is
 * taken at its word: it offers that, and asks nothing faster of the views that it reads.
 *
 * Demand flows upstream, and stops at a pinned view, which asks only for its own cadence, and at a
 * paused one, which asks for nothing. The ceiling stops at a pinned view too, but not at a paused
 * one. A suspended or broken view counts like any other, so that a fault moves no schedule. */
#ifndef MV_POLICY_CADENCE_H
#define MV_POLICY_CADENCE_H

#include "base/time.h"
#include "policy/graph.h"

#define MV_DEFAULT_CADENCE MV_DAY

/* A cadence and the node responsible for it. With a cadence of 0 there is no bound, and no node. */
typedef struct MvBound {
  int64_t cadence;
  int node;
} MvBound;

typedef struct MvCadence {
  int64_t effective; /* 0 for a paused view, and for what is no view */
  MvBound floor;
  MvBound ceiling;
  MvBound demand;    /* the fastest that is asked of it, whatever the floors */
  int manual_source; /* a `manual` source that feeds it, or MV_NO_NODE */
} MvCadence;

/* Whether readers go by the node's own cadence, and not by what it reads. */
static inline bool mv_cadence_is_fixed(const MvVertex *node) {
  return node->kind == MV_VERTEX_VIEW ? node->pinned : node->cadence != MV_CADENCE_NONE;
}

/* One entry for each node, in one linear pass; NULL when out of memory. Work them out again after
 * changing a node's cadence or pin. */
MV_PRIVATE const MvCadence *mv_cadences(MvCtx *ctx, const MvViewGraph *graph);

/* The text of mv_views.cadence_reason; never NULL. Looks only at the view's direct readers. */
MV_PRIVATE const char *mv_cadence_reason(MvCtx *ctx, const MvViewGraph *graph,
                                         const MvCadence *cadences, int view);

/* Reads a duration of a second or more. NULL and `never` give MV_CADENCE_NONE. An error names
 * `what`. */
MV_PRIVATE int64_t mv_cadence_parse(MvCtx *ctx, const char *what, const char *text);

/* The same for mv_sources.cadence, where `manual` gives MV_CADENCE_MANUAL. */
MV_PRIVATE int64_t mv_source_cadence_parse(MvCtx *ctx, const char *what, const char *text);

/* For messages: `view "daily"`, `source "orders"`, `endpoint "dashboard"`. */
MV_PRIVATE const char *mv_node_label(MvCtx *ctx, const MvViewGraph *graph, int node);

/* For messages: `source "orders" is loaded every 6h`, `view "daily" is pinned at 6h`. */
MV_PRIVATE const char *mv_floor_text(MvCtx *ctx, const MvViewGraph *graph, MvBound floor);

/* For messages: that `source` is loaded by hand. */
MV_PRIVATE const char *mv_manual_text(MvCtx *ctx, const MvViewGraph *graph, int source);

#endif
