/* The indexes that let a small run find rows in the published table. */
#ifndef MV_REFRESH_INDEXES_H
#define MV_REFRESH_INDEXES_H

#include "refresh/run.h"

/* Whether the index covers every row, and starts with these columns in any order. */
MV_PRIVATE bool mv_index_starts_with(const MvIndex *index, const MvShape *columns);

/* Has the run make an index that starts with these columns, under their collations, unless another
 * serves. Returns whether the table has one already. */
MV_PRIVATE bool mv_want_index(MvRun *run, const char *role, const MvShape *columns);

typedef enum MvValueIndex { MV_NOT_INDEXED, MV_INDEXED, MV_INDEXED_ABRIDGED } MvValueIndex;

/* The same after the diff, for looking values up one by one. Long texts such as UUIDs are indexed
 * by mv_abridged_sql() where that tells them apart: such an index has a third of the pages to
 * write. */
MV_PRIVATE MvValueIndex mv_want_value_index(MvRun *run, const char *role, const MvShape *columns);

MV_PRIVATE const char *mv_abridged_sql(MvCtx *ctx, const char *text);

/* An index is in the order that its collation had when it was built. Under the write lock, builds
 * again those that use one of the host's. */
MV_PRIVATE void mv_rebuild_collated_indexes(MvRun *run);

/* Keeping them up through a large change costs more than building them when they are next needed.
 */
MV_PRIVATE void mv_shed_indexes_if_heavy(MvRun *run);

#endif
