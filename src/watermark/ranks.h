/* Sets of buckets. Add to one, sort it, and then search it. */
#ifndef MV_WATERMARK_RANKS_H
#define MV_WATERMARK_RANKS_H

#include "rows/row.h"
#include "watermark/window.h"

/* By mv_point_rank(). */
typedef struct MvRanks {
  int64_t *items;
  int count;
} MvRanks;

MV_PRIVATE void mv_ranks_add(MvCtx *ctx, MvRanks *ranks, int64_t rank);
MV_PRIVATE void mv_ranks_sort(MvRanks *ranks);
MV_PRIVATE bool mv_ranks_have(const MvRanks *sorted, int64_t rank);

/* The first value of `column` that is in the set, or NULL. It lasts until `rows` moves on. */
MV_PRIVATE const MvValue *mv_find_bucket(MvCtx *ctx, MvRows *rows, int column,
                                         const MvRanks *sorted);

/* Only points that are dated. Sorting leaves one of each rank. */
typedef struct MvPoints {
  MvPoint *items;
  int count;
} MvPoints;

MV_PRIVATE void mv_points_add(MvCtx *ctx, MvPoints *points, MvPoint point);
MV_PRIVATE void mv_points_sort(MvPoints *points);

/* The position of the point's rank, or -1. */
MV_PRIVATE int mv_points_find(const MvPoints *sorted, const MvPoint *point);

#endif
