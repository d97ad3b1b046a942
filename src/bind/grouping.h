/* Takes a grouping query apart, so that its groups can be worked out in another way:
 *
 *   joined rows -> keys and arguments -> one row for each group -> the query's result
 *
 * SELECT DISTINCT counts as grouping by every column. */
#ifndef MV_BIND_GROUPING_H
#define MV_BIND_GROUPING_H

#include "bind/relation.h"

typedef enum MvAggregateKind {
  MV_COUNT_OF,
  MV_SUM_OF,
  MV_TOTAL_OF,
  MV_AVG_OF,
  MV_MIN_OF,
  MV_MAX_OF
} MvAggregateKind;

typedef struct MvAggregate {
  MvAggregateKind kind;
  int argument;  /* in MvGrouping.arguments; -1 for count(*) */
  bool distinct; /* count(DISTINCT x) */
} MvAggregate;

typedef struct MvGrouping {
  const MvBlock *block;
  MvTerms keys;      /* none for an aggregate without GROUP BY */
  MvTerms arguments; /* each once; a FILTER is folded in, making the value NULL where it fails */
  MvAggregate *aggregates;
  int aggregate_count;
  MvEdits projection; /* private */
} MvGrouping;

MV_PRIVATE const char *mv_aggregate_name(MvAggregateKind kind);

/* Whether a block that groups has a column that SQLite takes from any row of the group: one outside
 * its aggregates and keys, of a table whose rowid is no key. */
MV_PRIVATE bool mv_has_arbitrary_column(const MvBlock *block);

/* For a relation of one block. Fails, naming the construct, unless the block groups, has only the
 * aggregates above (DISTINCT only in count), and its result depends on nothing but keys and
 * aggregates. */
MV_PRIVATE const MvGrouping *mv_grouping(MvCtx *ctx, const MvRelation *relation);

/* `keys, arguments`, or 1 if there are neither. */
MV_PRIVATE const char *mv_grouping_columns_sql(MvCtx *ctx, const MvGrouping *grouping);

/* The columns of a row for one group: k0, k1, ... for the keys, then a0, a1, ... for the
 * aggregates. */
MV_PRIVATE MvShape mv_grouping_shape(MvCtx *ctx, const MvGrouping *grouping);

/* The relation's result, HAVING, windows, ORDER BY and LIMIT included, from `groups`: an item of
 * FROM that has at least those columns. */
MV_PRIVATE const char *mv_grouping_result_sql(MvCtx *ctx, const MvGrouping *grouping,
                                              const char *groups);

#endif
