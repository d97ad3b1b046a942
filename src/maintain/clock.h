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

/* A word that is a literal argument of the call is left to mv_volatile_part(), and _mv_now() is no
 * word. `tests` is NULL on error, and may be incomplete if there is a doubt. */
MV_PRIVATE MvClockUse mv_clock_use(MvCtx *ctx, const MvTree *tree);

#endif
