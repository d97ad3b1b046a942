/* A sum without rounding error, so that a value can be taken out again, and the result does not
 * depend on the order in which values came and went. It is rounded once, when it is read.
 *
 * Every double is a whole multiple of 2^-1074. So the sum is one long integer, in digits of 32 bits
 * of which number 34 has the ones. Only the run of digits that was ever touched is kept: about four
 * for sums of money. Each digit is held in 64 bits, so that carries can wait. */
#ifndef MV_AGGREGATE_EXACT_SUM_H
#define MV_AGGREGATE_EXACT_SUM_H

#include "aggregate/codec.h"
#include "aggregate/group_table.h"
#include "bind/grouping.h"

enum { MV_SUM_DIGITS = 68 };
/* A bound on stored counts, so that damaged ones cannot overflow. */
#define MV_MOST_VALUES ((INT64_C(1) << 56) - 1)

/* Starts as zeros. */
typedef struct MvExactSum {
  int64_t count;
  int64_t reals;         /* of the values, those that are REAL */
  int64_t infinities[2]; /* of those, the positive and the negative ones, which have no digits */
  int64_t small;         /* a part of the sum that small integers are added to, for speed */
  int first;             /* the number of digits[0] */
  int size;
  int64_t *digits;
} MvExactSum;

/* Adds an INTEGER or a REAL `weight` times, which may be negative. Returns false if the arena is
 * full. A sum that has all its digits from the start needs none. */
MV_PRIVATE bool mv_exact_add(MvExactSum *sum, MvArena *arena, const MvValue *number,
                             int64_t weight);

/* As sum(), total() or avg(). Returns false where sum() fails with an integer overflow. */
MV_PRIVATE bool mv_exact_result(const MvExactSum *sum, MvAggregateKind kind, MvValue *result);

MV_PRIVATE void mv_exact_encode(sqlite3_str *out, MvExactSum *sum);
/* Adds the encoded sum to this one. Returns false if the arena is full. */
MV_PRIVATE bool mv_exact_decode(MvDecoder *in, MvArena *arena, MvExactSum *sum);

#endif
