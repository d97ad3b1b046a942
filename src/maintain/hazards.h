/* Queries in which SQLite gives a value more, or other, than what the tables hold. A part of such a
 * query, computed from the changed rows alone, need not agree with the whole. */
#ifndef MV_MAINTAIN_HAZARDS_H
#define MV_MAINTAIN_HAZARDS_H

#include "bind/relation.h"

/* Why no strategy is safe for the query, or NULL. */
MV_PRIVATE const char *mv_find_hazard(MvCtx *ctx, const MvTree *tree);

#endif
