/* Where a SELECT drops NULLs, and where it makes them. */
#ifndef MV_BIND_NULLS_H
#define MV_BIND_NULLS_H

#include "bind/term.h"

/* Whether the WHERE clause plainly drops every row in which `origin` is NULL. */
MV_PRIVATE bool mv_rejects_null(MvCtx *ctx, const MvBlock *block, MvTerm origin);

/* Whether an outer join may give rows with NULLs for all of the part, and WHERE may keep them. */
MV_PRIVATE bool mv_is_padded_with_nulls(MvCtx *ctx, const MvBlock *block, const MvPart *part);

#endif
