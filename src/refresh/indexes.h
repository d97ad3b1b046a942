/* The indexes that let a small run find rows in the published table. */
#ifndef MV_REFRESH_INDEXES_H
#define MV_REFRESH_INDEXES_H

#include "refresh/run.h"

/* Whether the index covers every row, and starts with these columns in any order. */
MV_PRIVATE bool mv_index_starts_with(const MvIndex *index, const MvShape *columns);

/* Has the run make an index that starts with these columns, under their collations, unless another
 * serves. Returns whether the table has one already. */
MV_PRIVATE bool mv_want_index(MvRun *run, const char *role, const MvShape *columns);

MV_PRIVATE bool mv_has_index(const MvRun *run, const MvShape *columns);

/* An index is in the order that its collation had when it was built. Under the write lock, builds
 * again those that use one of the host's. */
MV_PRIVATE void mv_rebuild_collated_indexes(MvRun *run);

/* Keeping them up through a large change costs more than building them when they are next needed.
 */
MV_PRIVATE void mv_shed_indexes_if_heavy(MvRun *run);

#endif
