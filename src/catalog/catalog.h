/* The catalog as a whole: whether it is there, and its counters. It is made by the
 * first write, so that loading and reading change nothing. */
#ifndef MV_CATALOG_CATALOG_H
#define MV_CATALOG_CATALOG_H

#include "base/context.h"

/* Fails if the catalog is in a format that this build cannot use. */
MV_PRIVATE bool mv_catalog_exists(MvCtx *ctx);

/* Makes the catalog unless it exists. Needs a write transaction, as do the calls below. */
MV_PRIVATE void mv_catalog_create(MvCtx *ctx);

/* Drops every trigger, index and table of mvmod's. */
MV_PRIVATE void mv_catalog_remove(MvCtx *ctx);

/* Reserves `count` ids from a counter of _mv_meta ("view", "run", ...), and returns the first. */
MV_PRIVATE int64_t mv_next_ids(MvCtx *ctx, const char *counter, int count);

/* The revision rises with each change to a definition or setting. 0 without a catalog. */
MV_PRIVATE int64_t mv_revision(MvCtx *ctx);
MV_PRIVATE void mv_revise(MvCtx *ctx);

/* Notes a change to anything that the schedule depends on; mv_revise() does so too. The stamp is
 * random, so that unlike a counter it never comes back with another meaning after a rollback. */
MV_PRIVATE void mv_restamp(MvCtx *ctx);

#endif
