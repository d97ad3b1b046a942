/* Turning a row that goes and a row that comes into one UPDATE, if they have the same key. */
#ifndef MV_PUBLISH_PAIRING_H
#define MV_PUBLISH_PAIRING_H

#include "publish/writer.h"

/* Whether a foreign key refers to this index of the user's, and it is not the writer's key. */
MV_PRIVATE bool mv_is_second_parent_key(const MvWriter *writer, const MvUniqueKey *key);

/* Pairs each fresh row with the stale one that has its key. For a reload it only counts them. It
 * reads the table, with statements of `ctx`. */
MV_PRIVATE void mv_pair_by_key(MvCtx *ctx, const MvWriter *writer);

#endif
