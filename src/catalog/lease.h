/* Proof that a run is alive: a lock on an empty file beside the database, one for each view. The
 * system lets go of it when the process dies, however that happens. The file is made only under the
 * database's write lock, and removed under that lock or by its holder, so that nobody removes
 * another's. */
#ifndef MV_CATALOG_LEASE_H
#define MV_CATALOG_LEASE_H

#include "base/context.h"

typedef struct MvLease MvLease;

/* Holds it until mv_dispose() or mv_close(). NULL, with no error, where there can be no such file,
 * as for a database in memory. */
MV_PRIVATE MvLease *mv_lease_take(MvCtx *ctx, int64_t view_id);

/* Removes the file and lets go of it. `owner` is the context that took it. */
MV_PRIVATE void mv_lease_give_up(MvCtx *owner, MvLease *lease);

MV_PRIVATE bool mv_lease_is_held(MvCtx *ctx, int64_t view_id);

/* Removes the file, if there is one. */
MV_PRIVATE void mv_lease_remove(MvCtx *ctx, int64_t view_id);

#endif
