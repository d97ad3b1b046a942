/* Finds the buckets that a purge has cut: the source has lost their first rows, so recomputing one
 * would replace a whole bucket by a part of it.
 *
 * Nothing tells a purge from another DELETE but its shape. A purge takes the first rows of a bucket
 * together with what came before them. An ordinary delete takes a row from anywhere, and leaves the
 * rows before it. So a bucket is cut if both of these hold:
 * - Its head, the first positions of its tally, has lost its very first row, or rows in bulk.
 * - The buckets just before it have lost much too, or hardly a row is left before it. */
#ifndef MV_WATERMARK_PURGE_H
#define MV_WATERMARK_PURGE_H

#include "watermark/census.h"

/* Fewer are single deletes. */
enum { MV_FEWEST_BULK_ROWS = 3 };

/* This many rows, with nothing before them, do not show that the past is whole. */
enum { MV_MOST_STRAY_ROWS = 2 };

MV_PRIVATE bool mv_joined_table_lost_first_row(const MvCensus *census);

/* Whether the census has tallies for every source of groups, and no sign of a purge elsewhere. */
MV_PRIVATE bool mv_census_is_conclusive(const MvCensus *census);

/* Whether the tallies would show any purge of a dated source since the table was last built. */
MV_PRIVATE bool mv_census_covers_history(const MvCensus *census);

/* Whether no source has a row in an earlier bucket. */
MV_PRIVATE bool mv_is_oldest_bucket(MvCtx *ctx, const MvCensus *census, int64_t rank);

/* Those of `buckets`, which are sorted, that the census shows to be cut. */
MV_PRIVATE MvRanks mv_cut_buckets(MvCtx *ctx, const MvCensus *census, const MvPoints *buckets);

/* Whether a source of groups has fewer rows before the census's window than it had. */
MV_PRIVATE bool mv_lost_rows_before_window(MvCtx *ctx, const MvCensus *census);

/* Refuses the run if it changes a stored row of a cut bucket, or if such a bucket of `wanted`,
 * which may be NULL, has new rows. Returns whether it did. `column` is in the run's shape. */
MV_PRIVATE bool mv_refuse_overwriting(MvRun *run, const MvCensus *census, const MvRanks *cut,
                                      int column, const MvSpool *wanted);

#endif
