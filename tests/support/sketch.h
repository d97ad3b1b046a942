/* Small graphs for the policy tests, written as text or drawn at random. */
#ifndef TESTS_SUPPORT_SKETCH_H
#define TESTS_SUPPORT_SKETCH_H

#include "policy/graph.h"

/* A linked graph from nodes such as "table t 6h; view a 1h pinned <t; view b never <a ?c; ...".
 * Each is a kind (table, plain, view, endpoint), a name, and any of: a cadence, `pinned`, a fault,
 * `<input` and `?input_of_a_check`. */
MvViewGraph sketch_graph(MvCtx *ctx, const char *text);

/* A number below `limit`. */
int sketch_random(uint64_t *seed, int limit);

/* A linked graph of up to 12 nodes, in which each has data edges only to lower numbers. */
MvViewGraph sketch_random_graph(MvCtx *ctx, uint64_t *seed);

#endif
