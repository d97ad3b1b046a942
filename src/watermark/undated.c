#include "watermark/undated.h"

#include "base/sql.h"

static void search_appended_rows(MvCtx *ctx, const MvCensusSource *entry, const MvRunWindow *window,
                                 MvUndated *undated) {
  const MvDatedSource *source = entry->source;
  if (!source->rowid || source->rows.range_count != 1) return;
  const MvSourceRange *range = &source->rows.ranges[0];
  /* For arithmetic, the range holds all text, but its bucket is not in the window. */
  bool needs_number = mv_bucket_reads_number(range->bucket);
  const char *is_text =
      needs_number ? mv_format(ctx, "typeof(%s) IN ('text', 'blob') OR ", source->position) : "";
  int parameter = MV_RANGE_PARAMETERS + 1;
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      mv_format(ctx, "SELECT %s, %s FROM %s WHERE %s > ?%d AND (%s%s) AND +%s NOT NULL",
                source->bucket, source->position, mv_object_sql(ctx, &source->table), source->rowid,
                parameter, is_text, mv_outside_range_sql(ctx, range), source->position),
      NULL);
  if (!stmt) return;
  mv_range_bind(ctx, stmt, range, 0, window);
  MvValue last_rowid = mv_int(entry->recorded.exists ? entry->recorded.rowid : INT64_MIN);
  if (mv_ok(ctx)) mv_check_rc(ctx, mv_value_bind(stmt, parameter, &last_rowid));
  while (mv_step(ctx, stmt)) {
    MvPoint bucket = mv_column_point(ctx, stmt, 0);
    if (!mv_point_is_dated(&bucket)) {
      undated->found = true;
    } else if (needs_number && !mv_column_point(ctx, stmt, 1).is_number) {
      undated->found = true;
      mv_ranks_add(ctx, &undated->buckets, mv_point_rank(&bucket));
    }
  }
  mv_release(ctx, stmt);
}

MvUndated mv_find_undated(MvCtx *ctx, const MvCensus *census) {
  MvUndated undated = {0};
  for (int i = 0; i < census->count && mv_window_has_start(&census->window); i++)
    search_appended_rows(ctx, &census->sources[i], &census->window, &undated);
  mv_ranks_sort(&undated.buckets);
  return undated;
}
