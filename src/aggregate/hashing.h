/* Hash aggregation: works out the groups of one GROUP BY in a single scan, where SQLite would sort
 * all the rows. It gives exactly SQLite's groups, or gives up. */
#ifndef MV_AGGREGATE_HASHING_H
#define MV_AGGREGATE_HASHING_H

#include "aggregate/group_table.h"
#include "aggregate/sum.h"
#include "rows/spool.h"

typedef struct MvAggregation {
  const MvGrouping *grouping;
  const char *scan;        /* from mv_aggregation_scan_sql() */
  const MvKeyOrder *order; /* for each key, then each argument */
  MvRounding rounding;     /* unknown unless `same_order` */
  bool same_order;         /* the scan meets the rows in the order that the plain query does */
  bool first_spelling;     /* of equal keys, the plain query shows the first that the scan meets */
} MvAggregation;

/* A query that passes the grouping's rows to mv_aggregate(). */
MV_PRIVATE const char *mv_aggregation_scan_sql(MvCtx *ctx, const MvGrouping *grouping);

/* The groups in the shape of mv_grouping_shape(), in SQLite's order; or NULL if the plain query
 * must run instead. Adds the number of rows that it read to `*scanned`. */
MV_PRIVATE MvSpool *mv_aggregate(MvCtx *ctx, const MvAggregation *aggregation,
                                 MvWorkspace *workspace, int64_t *scanned);

#endif
