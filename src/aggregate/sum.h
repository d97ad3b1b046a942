/* The arithmetic of sum(), total() and avg(), rounded as the running SQLite rounds it. */
#ifndef MV_AGGREGATE_SUM_H
#define MV_AGGREGATE_SUM_H

#include "bind/grouping.h"

typedef enum MvRounding {
  MV_ROUNDING_UNKNOWN,    /* only sums that never round can be worked out */
  MV_ROUNDING_NAIVE,      /* SQLite before 3.43 */
  MV_ROUNDING_COMPENSATED /* Kahan-Babuska-Neumaier */
} MvRounding;

/* Starts as zeros. */
typedef struct MvRunningSum {
  int64_t count;
  int64_t integer;
  uint64_t magnitude; /* of all the integers, which bounds their sum in any order */
  double real;
  double error;
  bool has_real;
} MvRunningSum;

/* Found by trial, since it depends on the version and on how SQLite was compiled. */
MV_PRIVATE MvRounding mv_rounding(MvCtx *ctx);

/* Each returns false if SQLite might give another result, or an error. */
MV_PRIVATE bool mv_running_sum_add(MvRunningSum *sum, const MvValue *number, MvRounding rounding);
MV_PRIVATE bool mv_running_sum_result(const MvRunningSum *sum, MvAggregateKind kind,
                                      MvRounding rounding, MvValue *result);

#endif
