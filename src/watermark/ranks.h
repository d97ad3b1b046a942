/* Sets of buckets. Add to one, sort it, and then search it. */
#ifndef MV_WATERMARK_RANKS_H
#define MV_WATERMARK_RANKS_H

#include "watermark/window.h"

/* By mv_point_rank(). */
typedef struct MvRanks {
  int64_t *items;
  int count;
} MvRanks;

MV_PRIVATE void mv_ranks_add(MvCtx *ctx, MvRanks *ranks, int64_t rank);
MV_PRIVATE void mv_ranks_sort(MvRanks *ranks);
MV_PRIVATE bool mv_ranks_have(const MvRanks *sorted, int64_t rank);

/* Only points that are dated. Sorting leaves one of each rank. */
typedef struct MvPoints {
  MvPoint *items;
  int count;
} MvPoints;

MV_PRIVATE void mv_points_add(MvCtx *ctx, MvPoints *points, MvPoint point);
MV_PRIVATE void mv_points_sort(MvPoints *points);

#endif
