/* Source rows whose time cannot be read, and which no range of an index finds.
 *
 * A window's ranges take in NULL, blanks, and text that does not start like a date. But a value
 * such as '2023-02-10 25:61' sorts among the old dates. So each run also looks at the rows that
 * were appended since the last one, which it finds by rowid. */
#ifndef MV_WATERMARK_UNDATED_H
#define MV_WATERMARK_UNDATED_H

#include "watermark/census.h"

typedef struct MvUndated {
  bool found;      /* so the query has to read all of its sources */
  MvRanks buckets; /* those that arithmetic makes of such values, such as 0 of 'n/a' / 3600 */
} MvUndated;

MV_PRIVATE MvUndated mv_find_undated(MvCtx *ctx, const MvCensus *census);

#endif
