/* A larger page cache for the length of a run, out of its memory setting. SQLite's default of 2 MB
 * makes a join read the same pages again and again, and a publish write them again and again.
 * But the sorter takes its run length from the same setting, and with 32 MB it is up to twice as
 * slow, since a run no longer fits in the processor's cache. So sorts get the host's size. */
#ifndef MV_PUBLISH_CACHE_H
#define MV_PUBLISH_CACHE_H

#include "base/context.h"

MV_PRIVATE void mv_enlarge_cache(MvCtx *ctx, int64_t memory);

/* Puts the host's setting back. That needs the schema, which SQLite may be unable to load again
 * after a rollback, so call it before one. */
MV_PRIVATE void mv_restore_cache(MvConnection *connection);

/* Makes up for an earlier run after which SQLite could compile nothing, unless the host has chosen
 * a size since. */
MV_PRIVATE void mv_restore_cache_late(MvCtx *ctx);

#endif
