/* Adding REALs in another order can change the last digits of the sum. */
#ifndef MV_BIND_INEXACT_H
#define MV_BIND_INEXACT_H

#include "bind/relation.h"

/* For each of the relation's columns, whether it is worked out from sum(), total(), avg() or an
 * aggregate of the host's. NULL on error. */
MV_PRIVATE const bool *mv_inexact_columns(MvCtx *ctx, const MvRelation *relation);

#endif
