/* The rows of a query change their meaning when a view that it reads is redefined, at any depth,
 * though the query's own text stays the same. A digest of those definitions shows it.
 *
 * A plain view counts by its present SQL. A materialized one counts by _mv_views.meaning, the
 * digest of the query and inputs under which its rows were published. */
#ifndef MV_CATALOG_MEANING_H
#define MV_CATALOG_MEANING_H

#include "base/context.h"

/* White space, comments, quotes around names and the case of keywords do not count. */
MV_PRIVATE int64_t mv_inputs_digest(MvCtx *ctx, const char *query);

/* For _mv_views.meaning. It is what a plain view of this name and query would count for. */
MV_PRIVATE int64_t mv_meaning(MvCtx *ctx, const char *name, const char *query, int64_t inputs);

/* Catalog format 1 has no digests, so this takes the present definitions for the published ones. */
MV_PRIVATE void mv_adopt_meanings(MvCtx *ctx);

#endif
