/* SQL functions that only a graph's statements call. */
#ifndef MV_MAINTAIN_FUNCTIONS_H
#define MV_MAINTAIN_FUNCTIONS_H

#include "base/context.h"

MV_PRIVATE int mv_maintain_register(MvConnection *connection);

/* Whether every function that a graph brings into a query works. An authorizer can deny one, or
 * make its result NULL. */
MV_PRIVATE bool mv_graph_functions_work(MvCtx *ctx);

#endif
