/* The Sort node: keeping the rowids of a large view in the order of its ORDER BY.
 *
 * Rowids are given with gaps. Since the table is in order, a row's place is found by bisecting the
 * rowids, with no index. A new row takes a rowid in its gap. If that is full, the rows after it are
 * taken in until there is room for all, and are written again. Keys that the view does not show are
 * in the node's state table, under the same rowids. */
#ifndef MV_MAINTAIN_PLACEMENT_H
#define MV_MAINTAIN_PLACEMENT_H

#include "maintain/step.h"

enum { MV_ROWID_SPACING = 1 << 14 };

/* The rows of the root to remove and to add, with their rowids as ids. */
MV_PRIVATE MvStateChange mv_place_rows(MvStep *step, const char *view, const MvShape *shape);

#endif
