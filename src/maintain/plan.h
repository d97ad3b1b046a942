/* How a query can be kept up to date from the changes to its tables. This depends on the query and
 * the schema alone. */
#ifndef MV_MAINTAIN_PLAN_H
#define MV_MAINTAIN_PLAN_H

#include "capture/tracked_table.h"
#include "lower/graph.h"

typedef struct MvTrackingPlan {
  const char *untrackable;       /* why the changes to its inputs cannot be known at all, or NULL */
  const char *signature;         /* of the plain views that it reads */
  const MvTrackedTable **tables; /* in the tree's order */
  char **columns;                /* for each table, a set as in capture/source.h */
  const char **clock_tests;      /* see MvClockUse; may be NULL if it calls no date function */
  const char **blob_tests; /* for each, whether a row `t` holds a blob that it reads; or NULL */
  int table_count;

  const MvGraph *graph; /* NULL if any change needs a full run, because of `obstacle` */
  const char *obstacle;
  const char *identity; /* of the graph */
  MvColumnList key;     /* the view's columns by which a stored row is best found */
} MvTrackingPlan;

/* `sql` must be vetted. NULL on error. */
MV_PRIVATE const MvTrackingPlan *mv_tracking_plan(MvCtx *ctx, const char *sql);

#endif
