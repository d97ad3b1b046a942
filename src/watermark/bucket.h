/* Works a window back through the usual bucket expressions, to the values of their operand.
 *
 * The result takes in every operand whose bucket is in the window, so no such group is cut. It may
 * take in more, so groups before the window can come out partial and must be dropped. */
#ifndef MV_WATERMARK_BUCKET_H
#define MV_WATERMARK_BUCKET_H

#include "bind/term.h"
#include "watermark/window.h"

/* The spellings of a time as a number, from the smallest numbers to the largest. */
enum { MV_SPAN_JULIAN, MV_SPAN_SECONDS, MV_SPAN_MILLISECONDS, MV_SPAN_MICROSECONDS, MV_SPANS };

/* A set of values: numbers in one of the spans, and text that spells a time from `time` on. */
typedef struct MvReach {
  double low[MV_SPANS];
  double high[MV_SPANS]; /* the last is infinite */
  double time;           /* in Unix seconds; minus infinity for all text */
} MvReach;

/* What a bucket gives, or reads its operand as. */
typedef enum MvReading {
  MV_READING_NUMBER,
  MV_READING_TIME, /* given: ISO text. Read: any spelling. */
  MV_READING_SECONDS,
  MV_READING_JULIAN
} MvReading;

/* One function or operator between a source and the incremental column. NULL gives NULL. */
typedef struct MvBucket MvBucket;
struct MvBucket {
  const MvBucket *outer; /* the one that takes its result, or NULL */
  const MvExpr *operand;
  MvReading gives;
  MvReading reads;
  double scale; /* for a result r, a number is from r * scale - below to r * scale + above */
  double below; /* for a time, how many seconds the result can be ahead of it */
  double above;
};

/* NULL unless `expr` is a known bucket. */
MV_PRIVATE const MvBucket *mv_bucket(MvCtx *ctx, const MvBlock *block, const MvExpr *expr,
                                     const MvBucket *outer);

/* Whether the operand counts only for its value as a number. Takes NULL. */
static inline bool mv_bucket_reads_number(const MvBucket *bucket) {
  return bucket && bucket->reads != MV_READING_TIME;
}

/* The operands of `bucket`, or with NULL the values, that can land in the window. */
MV_PRIVATE MvReach mv_reach(const MvRunWindow *window, const MvBucket *bucket);

#endif
