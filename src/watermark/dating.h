/* Where the incremental column of a query comes from, and which of its rows are groups.
 *
 * With the plain view `v AS SELECT ts AS at, n FROM e`, the query
 *   SELECT date(at) AS day, count(*) FROM v GROUP BY 1
 * has the one dated source `e`, whose rows it reads as
 *   SELECT date(("ts")), "ts", rowid FROM main."e" WHERE "ts" NOT NULL */
#ifndef MV_WATERMARK_DATING_H
#define MV_WATERMARK_DATING_H

#include "schema/inputs.h"
#include "watermark/pushdown.h"
#include "watermark/ranks.h"

/* A table whose rows give the incremental column its values. */
typedef struct MvDatedSource {
  MvObject table;
  const char *bucket;   /* the incremental column, as SQL over the table's columns */
  const char *column;   /* the one column in that, or NULL if it has several */
  const char *position; /* SQL for what orders the rows of a bucket */
  const char *rowid;    /* its name, or NULL */
  bool grouped;         /* its rows end up in groups */
  bool is_view;         /* the table is that of a materialized view */
  const char *id;       /* the same in each query that dates the table's rows this way */
  MvWindowQuery rows;   /* each row's bucket, position and rowid, without the query's filters */
} MvDatedSource;

/* A column that grows with the number of source rows in a group. */
typedef struct MvGroupSize {
  int column; /* -1 if there is none */
  bool exact; /* it is a count, not a sum */
} MvGroupSize;

/* What that column says of one group. NULL and text count as nothing. */
static inline double mv_group_size(const MvValue *value) {
  if (value->type == SQLITE_FLOAT) return value->real;
  return value->type == SQLITE_INTEGER ? (double)value->integer : 0;
}

typedef struct MvDating {
  MvDatedSource *sources;
  int source_count;
  bool has_unknown_source; /* some groups come from rows that `sources` does not cover */
  bool has_moving_rows; /* some are dated by an aggregate, so a new row can change their bucket */
  MvObjects joined;     /* the other tables that the query reads */
  /* A condition on a row `t` of the result, true if it is certain to be a group of its bucket.
   * NULL if no row is. */
  const char *is_group;
  MvGroupSize size;
  MvGroupSize sum; /* the first, which unlike a count also falls with the rows of an outer join */
} MvDating;

/* For a vetted query, by the position of its incremental column. `inputs` is its
 * mv_inputs_digest(). Never NULL. */
MV_PRIVATE const MvDating *mv_dating(MvCtx *ctx, const char *query, const MvShape *shape,
                                     int column, int64_t inputs);

/* The name of a table's rowid, or NULL if it has none. */
MV_PRIVATE const char *mv_rowid_name(MvCtx *ctx, const MvObject *table);

static inline bool mv_source_reads(const MvDatedSource *source, const MvObject *table) {
  return mv_same_name(source->table.name, table->name) &&
         mv_same_name(source->table.schema, table->schema);
}

/* For a source with a `column`: the query for the bucket of the value ?1. */
MV_PRIVATE const char *mv_bucket_of_value_sql(MvCtx *ctx, const MvDatedSource *source);

/* The bucket of a value of the source's `column`; blank if it has none. */
MV_PRIVATE MvPoint mv_bucket_of_value(MvCtx *ctx, const MvDatedSource *source, MvValue value);

/* The view's window by its watermark and lookback. Where the arms of a UNION have buckets of
 * different lengths, the watermark can pass the start of one that is still filling, so the window
 * starts with the longest. */
MV_PRIVATE MvRunWindow mv_own_window(MvCtx *ctx, const MvView *view, const MvDating *dating);

#endif
