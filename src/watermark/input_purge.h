/* A purge beneath a full or tracked rollup reaches its readers as groups that are rewritten, just
 * as a late row does. Only the rollup's own publish sees both the old groups and the new ones, so
 * it tells the two apart: a purge shrinks the oldest buckets, with no whole one before them. */
#ifndef MV_WATERMARK_INPUT_PURGE_H
#define MV_WATERMARK_INPUT_PURGE_H

#include "refresh/run.h"

/* With the run's changes applied: the last value of `column` that a purge has reached, or NULL.
 * `known` is that as of the publish before. */
MV_PRIVATE MvValue mv_purged_through(MvRun *run, int column, MvValue known);

#endif
