/* One aggregate of one group, to which values can be added and from which they can be taken.
 *
 * A min() or max() keeps its best few values with their counts, so that losing the best seldom
 * means reading the group again. Every value that is better than the last in the list is in the
 * list, with its true count. Of values that equal the last, some may be missing. */
#ifndef MV_AGGREGATE_ACCUMULATOR_H
#define MV_AGGREGATE_ACCUMULATOR_H

#include "aggregate/collator.h"
#include "aggregate/exact_sum.h"

typedef struct MvExtreme {
  MvHeldValue held;
  int64_t count;
} MvExtreme;

typedef struct MvExtremes {
  int64_t count;  /* of the group's values */
  int64_t listed; /* the sum of the counts in the list */
  int size;
  MvExtreme *items; /* best first */
} MvExtremes;

/* Starts as zeros. */
typedef union MvAccumulator {
  MvExactSum sum;
  MvExtremes extremes;
  int64_t count;
} MvAccumulator;

/* What the accumulators of one call have in common. Running out of arena fails its context with
 * MV_TOO_COSTLY. */
typedef struct MvAccumulation {
  MvAggregateKind kind;
  MvArena *arena;
  MvCollator collator;
  int most_extremes;
} MvAccumulation;

/* Adds a value `weight` times, which may be negative. Returns whether, for a min() or max(), it was
 * or has become the result. */
MV_PRIVATE bool mv_accumulate(MvAccumulation *how, MvAccumulator *accumulator, const MvValue *value,
                              int64_t weight);

/* For a min() or max(): whether the value equals the result. */
MV_PRIVATE bool mv_ties_extreme(MvAccumulation *how, const MvAccumulator *accumulator,
                                const MvValue *value);

/* Whether it has lost all the extremes that it kept, and must be started again. */
MV_PRIVATE bool mv_accumulator_is_spent(const MvAccumulation *how,
                                        const MvAccumulator *accumulator);

MV_PRIVATE MvValue mv_accumulated(const MvAccumulation *how, const MvAccumulator *accumulator);

MV_PRIVATE void mv_accumulator_encode(const MvAccumulation *how, MvAccumulator *accumulator,
                                      sqlite3_str *out);
MV_PRIVATE void mv_accumulator_decode(const MvAccumulation *how, MvAccumulator *accumulator,
                                      MvDecoder *in);

#endif
