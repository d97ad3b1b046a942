#include "watermark/ranks.h"

#include <stdlib.h>

static int compare_ranks(const void *a, const void *b) {
  int64_t left = *(const int64_t *)a;
  int64_t right = *(const int64_t *)b;
  return (left > right) - (left < right);
}

/* The rows of a bucket mostly come together, so leaving out neighbours keeps a set small. */
void mv_ranks_add(MvCtx *ctx, MvRanks *ranks, int64_t rank) {
  if (ranks->count == 0 || ranks->items[ranks->count - 1] != rank)
    MV_APPEND(ctx, ranks->items, ranks->count, rank);
}

void mv_ranks_sort(MvRanks *ranks) {
  if (ranks->count > 1)
    qsort(ranks->items, (size_t)ranks->count, sizeof *ranks->items, compare_ranks);
}

bool mv_ranks_have(const MvRanks *sorted, int64_t rank) {
  return sorted->count > 0 &&
         bsearch(&rank, sorted->items, (size_t)sorted->count, sizeof rank, compare_ranks);
}

const MvValue *mv_find_bucket(MvCtx *ctx, MvRows *rows, int column, const MvRanks *sorted) {
  while (mv_next(rows)) {
    MvPoint bucket = mv_point(ctx, rows->row[column]);
    if (mv_ranks_have(sorted, mv_point_rank(&bucket))) return &rows->row[column];
  }
  return NULL;
}

static int compare_points(const void *a, const void *b) {
  int64_t left = mv_point_rank(a);
  int64_t right = mv_point_rank(b);
  return compare_ranks(&left, &right);
}

void mv_points_add(MvCtx *ctx, MvPoints *points, MvPoint point) {
  bool repeats =
      points->count > 0 && compare_points(&points->items[points->count - 1], &point) == 0;
  if (mv_point_is_dated(&point) && !repeats) MV_APPEND(ctx, points->items, points->count, point);
}

void mv_points_sort(MvPoints *points) {
  if (points->count < 2) return;
  qsort(points->items, (size_t)points->count, sizeof *points->items, compare_points);
  int kept = 1;
  for (int i = 1; i < points->count; i++)
    if (compare_points(&points->items[kept - 1], &points->items[i]) != 0)
      points->items[kept++] = points->items[i];
  points->count = kept;
}

int mv_points_find(const MvPoints *sorted, const MvPoint *point) {
  if (sorted->count == 0) return -1;
  const MvPoint *found =
      bsearch(point, sorted->items, (size_t)sorted->count, sizeof *point, compare_points);
  return found ? (int)(found - sorted->items) : -1;
}
