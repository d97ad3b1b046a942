/* A date function reads the clock, or the time zone, if it is handed a word such as 'now'. If the
 * data can supply that word, a query's result can change without a write. */
#ifndef MV_MAINTAIN_CLOCK_H
#define MV_MAINTAIN_CLOCK_H

#include "bind/relation.h"

typedef struct MvClockUse {
  const char *doubt; /* why a date function may get such a word whatever the rows hold, or NULL */
  /* For each of the tree's tables, a condition on a row `t` that holds if the row can supply such a
   * word, or NULL if none can. It may fail on a row that the query leaves out. */
  const char **tests;
} MvClockUse;

/* For a query in which mv_volatile_part() finds nothing. `tests` is NULL on error. */
MV_PRIVATE MvClockUse mv_clock_use(MvCtx *ctx, const MvTree *tree);

#endif
