/* Finds the groupings in a query for which hash aggregation is both faster and exact. */
#ifndef MV_AGGREGATE_PLAN_H
#define MV_AGGREGATE_PLAN_H

#include "aggregate/hashing.h"

typedef struct MvHashPlan {
  MvAggregation *aggregations; /* none if the query is best left to SQLite */
  int count;
  const char *result; /* the query, with feeds ?1, ?2, ... of their groups */
  bool rereads;       /* by either way of running it, the query may read a page more than once */
  int *runs_to_skip;  /* for the caller to keep */
} MvHashPlan;

/* `sql` must be vetted. NULL on error. */
MV_PRIVATE const MvHashPlan *mv_hash_plan(MvCtx *ctx, const char *sql);

#endif
