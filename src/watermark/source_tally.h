/* How many rows a source has in each bucket, and which are its first. */
#ifndef MV_WATERMARK_SOURCE_TALLY_H
#define MV_WATERMARK_SOURCE_TALLY_H

#include "watermark/dating.h"

enum {
  MV_HEAD_SIZE = 16,
  MV_MOST_TALLIES = 20000 /* a window with more buckets gets no tallies */
};

/* The rows of a bucket that have one position. */
typedef struct MvHeadRows {
  int64_t position; /* see mv_point_rank() */
  int64_t rows;
} MvHeadRows;

typedef struct MvBucketTally {
  int64_t rank;
  MvPoint bucket;
  int64_t rows;
  int64_t first_rowid; /* the lowest at the first position */
  int64_t appended;    /* the rows above the rowid given to mv_tally_source(); not saved */
  MvHeadRows head[MV_HEAD_SIZE]; /* the earliest positions, rising */
  int head_count;
  bool is_saved;
} MvBucketTally;

/* In the order of their ranks. */
typedef struct MvTallies {
  MvBucketTally *items;
  int count;
  bool is_complete;
} MvTallies;

/* Counts the source's rows in the window. */
MV_PRIVATE MvTallies mv_tally_source(MvCtx *ctx, const MvDatedSource *source,
                                     const MvRunWindow *window, int64_t last_rowid);

/* The position of the first tally whose rank is at least this, or their count. */
MV_PRIVATE int mv_tallies_seek(const MvTallies *tallies, int64_t rank);

/* NULL if there is none. */
MV_PRIVATE const MvBucketTally *mv_tallies_find(const MvTallies *tallies, int64_t rank);

/* The rows at a position among the first of a bucket. Takes NULL. */
MV_PRIVATE int64_t mv_head_rows(const MvBucketTally *tally, int64_t position);

#endif
