/* Which buckets of a run a purge has cut, by all the evidence: the tallies (watermark/purge.h),
 * what an input has seen (watermark/input_purge.h), and the stored rows (watermark/shrink.h). */
#ifndef MV_WATERMARK_CUTS_H
#define MV_WATERMARK_CUTS_H

#include "watermark/census.h"
#include "watermark/shrink.h"

/* `buckets` are those of `stored->computed`. Both they and the result are sorted. */
MV_PRIVATE MvRanks mv_find_cuts(MvRun *run, const MvCensus *census, const MvStoredQuery *stored,
                                const MvPoints *buckets);

#endif
