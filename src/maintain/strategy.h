/* How a query can be kept up to date from the changes to its tables. This depends on the query and
 * the schema alone. */
#ifndef MV_MAINTAIN_STRATEGY_H
#define MV_MAINTAIN_STRATEGY_H

#include "maintain/groups.h"
#include "maintain/key.h"

typedef enum MvMethod {
  MV_BY_KEY,        /* compute again the rows whose value in one column was affected */
  MV_BY_HIDDEN_KEY, /* the same for a key that the result lacks, with a keyed copy in a side table
                     */
  MV_BY_DELTA,      /* work out the rows gained and lost; see maintain/delta.h */
  MV_BY_GROUPS      /* keep each group's state in a side table; see maintain/groups.h */
} MvMethod;

typedef struct MvStrategy {
  MvMethod method;
  const char *description;
  MvKey key;
  MvTableSet opaque;    /* the tables whose changes need a full run */
  MvTableSet nonlinear; /* MV_BY_GROUPS: those whose changes need the key */
  const MvGroupState *groups;
  bool from_all_groups; /* its result needs them all, as for ORDER BY or a window */
  MvShape side;         /* no columns if there is no side table */
  MvStrings missing_indexes;
} MvStrategy;

typedef struct MvTrackingPlan {
  const char *untrackable;       /* why the changes to its inputs cannot be known at all, or NULL */
  const char *signature;         /* of the plain views that it reads */
  const MvTrackedTable **tables; /* in the tree's order */
  char **columns;                /* for each table, a set as in capture/source.h */
  const char **clock_tests;      /* see MvClockUse; may be NULL if it calls no date function */
  const char **blob_tests; /* for each, whether a row `t` holds a blob that it reads; or NULL */
  int table_count;
  const MvTree *tree;
  const MvStrategy *strategy; /* NULL if any change needs a full run, because of `obstacle` */
  const char *obstacle;
  const MvStrategy
      *for_small_groups; /* one that saves keeping state where groups are small, or NULL */
} MvTrackingPlan;

/* `sql` must be vetted. NULL on error. */
MV_PRIVATE const MvTrackingPlan *mv_tracking_plan(MvCtx *ctx, const char *sql);

#endif
