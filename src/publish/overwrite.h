/* Where nothing would notice, a row that goes and a row that comes are written as one UPDATE if
 * they agree on every indexed column. No index is then touched, and the table keeps the query's
 * order. They still count as a delete and an insert. */
#ifndef MV_PUBLISH_OVERWRITE_H
#define MV_PUBLISH_OVERWRITE_H

#include "publish/writer.h"

/* After the diff, for a change set without a key, and while no cursor is open on the table. Pairs
 * the rows if `memory` allows, and sets MvChanges.indexed. */
MV_PRIVATE void mv_pair_overwrites(const MvWriter *writer, int64_t memory);

#endif
