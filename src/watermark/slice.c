#include "watermark/slice.h"

#include "base/sql.h"
#include "rows/feed.h"

MvPoints mv_recomputed_buckets(MvRun *run, const MvDating *dating, const MvSpool *wanted) {
  MvCtx *ctx = run->reading;
  MvPoints buckets = {0};
  if (!dating->is_group) return buckets;
  sqlite3_stmt *stmt = mv_prepare(ctx,
                                  mv_format(ctx, "SELECT t.\"%w\" FROM %s(?1) AS t WHERE %s",
                                            run->view->incremental_column,
                                            mv_feed(ctx, &run->compiled.shape), dating->is_group),
                                  NULL);
  mv_feed_bind(ctx, stmt, 1, mv_spool_rows(ctx, wanted, run->compiled.shape.count, 0));
  while (mv_step(ctx, stmt)) mv_points_add(ctx, &buckets, mv_column_point(ctx, stmt, 0));
  mv_release(ctx, stmt);
  mv_points_sort(&buckets);
  return buckets;
}

/* A bucket can be stored in another spelling, so the rows are compared here and not by SQL. */
static MvSpool *rowids_of_groups(MvRun *run, const MvDating *dating, const MvPoints *buckets,
                                 const MvRunWindow *window) {
  MvCtx *ctx = run->reading;
  MvSpool *rowids = mv_spool_new(run->workspace, false);
  if (!rowids || !dating->is_group) return rowids;
  MvWindowQuery groups = mv_push_down_first_column(
      ctx, mv_format(ctx, "SELECT t.\"%w\", t.%s FROM %s AS t WHERE %s",
                     run->view->incremental_column, run->compiled.target->rowid,
                     mv_object_sql(ctx, &run->compiled.target->object), dating->is_group));
  MvRows *rows = mv_statement_rows(ctx, mv_window_query_prepare(ctx, &groups, window), 2);
  while (mv_next(rows)) {
    MvPoint bucket = mv_point(ctx, rows->row[0]);
    if (bucket.form == MV_TIME_BLANK || mv_points_find(buckets, &bucket) >= 0)
      mv_spool_add_row(rowids, &rows->row[1], 1, 0);
  }
  return rowids;
}

/* IN gives each row once, and in the order in which earlier runs wrote them. For v with the key k:
 *   SELECT <columns>, t.rowid FROM v AS t WHERE t.rowid IN (
 *     SELECT t.rowid FROM <wanted> AS w CROSS JOIN v AS t ON t.k = w.k
 *     UNION ALL SELECT c0 FROM <rowids of groups>) */
MvRows *mv_replaced_rows(MvRun *run, const MvDating *dating, const MvSpool *wanted,
                         const MvPoints *buckets, const MvRunWindow *window) {
  MvCtx *ctx = run->reading;
  const MvTarget *target = run->compiled.target;
  const MvSpool *groups = rowids_of_groups(run, dating, buckets, window);
  if (!groups) return NULL;
  MvStrings same_key = {0};
  for (int i = 0; i < run->compiled.key.terms.count; i++)
    MV_APPEND(ctx, same_key.items, same_key.count,
              mv_format(ctx, "t.%s = w.%s", run->compiled.key.terms.items[i],
                        run->compiled.key.terms.items[i]));
  const char *table = mv_object_sql(ctx, &target->object);
  MvShape one_column = mv_shape_numbered(ctx, 1);
  const char *rowids = mv_format(
      ctx, "SELECT t.%s FROM %s(?1) AS w CROSS JOIN %s AS t ON %s UNION ALL SELECT c0 FROM %s(?2)",
      target->rowid, mv_feed(ctx, &run->compiled.shape), table,
      mv_strings_join(ctx, &same_key, "%s", " AND "), mv_feed(ctx, &one_column));
  sqlite3_stmt *stmt = mv_prepare(ctx,
                                  mv_format(ctx, "SELECT %s, t.%s FROM %s AS t WHERE t.%s IN (%s)",
                                            mv_target_columns_as(ctx, target, &run->compiled.shape),
                                            target->rowid, table, target->rowid, rowids),
                                  NULL);
  mv_feed_bind(ctx, stmt, 1, mv_spool_rows(ctx, wanted, run->compiled.shape.count, 0));
  mv_feed_bind(ctx, stmt, 2, mv_spool_rows(ctx, groups, 1, 0));
  return mv_statement_rows(ctx, stmt, run->compiled.shape.count);
}

static const char *in_recomputed_bucket_sql(MvRun *run, const MvDating *dating) {
  MvCtx *ctx = run->ctx;
  if (!dating->is_group) return "0";
  const char *column = mv_format(ctx, "t.\"%w\"", run->view->incremental_column);
  const char *bucket = mv_format(ctx, "coalesce(%s, %s)", mv_timestamp_sql(ctx, column), column);
  return mv_format(
      ctx,
      "%s AND (coalesce(trim(%s), '') = '' OR %s IN (SELECT %s FROM _mv_window AS t WHERE %s))",
      dating->is_group, column, bucket, bucket, dating->is_group);
}

const char *mv_table_after_run_sql(MvRun *run, const MvDating *dating, const MvRunWindow *window) {
  MvCtx *ctx = run->ctx;
  const MvView *view = run->view;
  const char *key = mv_strings_join(ctx, &run->compiled.key.terms, "%s", ", ");
  const char *column = mv_format(ctx, "_mv_query.\"%w\"", view->incremental_column);
  return mv_format(
      ctx,
      "WITH _mv_query(%s) AS (%s), _mv_window AS (SELECT * FROM _mv_query WHERE %s)"
      " SELECT * FROM _mv_window UNION ALL SELECT * FROM %s AS t"
      " WHERE CASE WHEN (%s) IN (SELECT %s FROM _mv_window) THEN 0 WHEN %s THEN 0 ELSE 1 END",
      mv_shape_list(ctx, &run->compiled.shape, "\"%w\""), view->settled_query,
      mv_window_sql(ctx, window, column), mv_object_sql(ctx, &run->compiled.target->object), key,
      key, in_recomputed_bucket_sql(run, dating));
}

void mv_want_bucket_index(MvRun *run, const MvDating *dating) {
  int column = mv_shape_find(&run->compiled.shape, run->view->incremental_column);
  if (!dating->is_group || column < 0) return;
  const char *name = run->compiled.shape.columns[column].name;
  if (mv_names_find(&run->compiled.key.columns, name) == 0) return;
  MV_APPEND(run->ctx, run->indexes.items, run->indexes.count,
            (MvOwnIndex){.role = "bucket", .terms = mv_format(run->ctx, "\"%w\"", name)});
}

MvRows *mv_stored_dates(const MvRun *run, const char *column) {
  MvCtx *ctx = run->reading;
  const char *sql = mv_target_column_sql(ctx, run->compiled.target, column);
  return mv_statement_rows(ctx, mv_prepare(ctx, sql, NULL), 1);
}
