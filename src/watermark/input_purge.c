#include "watermark/input_purge.h"

#include "base/sql.h"
#include "watermark/purge.h"

/* The sizes of the groups that a run removes from a bucket, and of those that it writes there. */
typedef struct BucketChange {
  MvValue value;
  double had;
  double left;
} BucketChange;

typedef struct Rewrite {
  MvRun *run;
  int column;
  const MvDating *dating;
  MvPoints buckets;      /* those with a group removed */
  BucketChange *changes; /* one for each */
} Rewrite;

/* NULL if the bucket had no group removed. */
static BucketChange *change_of(const Rewrite *rewrite, const MvPoint *bucket) {
  int at = mv_points_find(&rewrite->buckets, bucket);
  return at < 0 ? NULL : &rewrite->changes[at];
}

static double size_of_group(const Rewrite *rewrite, const MvValue *row) {
  int column = rewrite->dating->size.column;
  return column < 0 ? 1 : mv_group_size(&row[column]);
}

static void add_up_groups(const Rewrite *rewrite, const MvSpool *spool, bool are_removed) {
  MvCtx *ctx = rewrite->run->ctx;
  MvRows *rows = mv_changed_rows(ctx, &rewrite->run->changes, spool);
  while (mv_next(rows)) {
    MvPoint bucket = mv_point(ctx, rows->row[rewrite->column]);
    BucketChange *change = change_of(rewrite, &bucket);
    if (!change) continue;
    if (!change->value.type) change->value = mv_value_copy(ctx, rows->row[rewrite->column]);
    *(are_removed ? &change->had : &change->left) += size_of_group(rewrite, rows->row);
  }
}

/* Without a count or a positive sum, any change may be a loss. Takes NULL. */
static bool may_have_lost(const Rewrite *rewrite, const BucketChange *change) {
  return change &&
         (rewrite->dating->size.column < 0 || change->had < 0 || change->left < change->had);
}

/* The rank of the oldest bucket that lost nothing, or of any such before the bucket `first`.
 * Against a loss in bulk, strays and what earlier purges spared do not count. Old rows mostly come
 * first, so without a purge this reads one row. */
static int64_t find_whole_bucket(const Rewrite *rewrite, int64_t known, int first) {
  MvRun *run = rewrite->run;
  MvCtx *ctx = run->ctx;
  const BucketChange *loss = &rewrite->changes[first];
  int64_t start = mv_point_rank(&rewrite->buckets.items[first]);
  bool is_bulk = rewrite->dating->size.exact && loss->had - loss->left >= MV_FEWEST_BULK_ROWS;
  double strays = is_bulk ? MV_MOST_STRAY_ROWS : -1;
  sqlite3_stmt *stmt =
      mv_prepare(ctx,
                 mv_format(ctx, "SELECT %s FROM main.\"%w\"",
                           mv_shape_list(ctx, &run->compiled.shape, "\"%w\""), run->view->name),
                 NULL);
  MvRows *rows = mv_statement_rows(ctx, stmt, run->compiled.shape.count);
  int64_t whole = INT64_MAX;
  while (whole > start && mv_next(rows)) {
    MvPoint bucket = mv_point(ctx, rows->row[rewrite->column]);
    int64_t rank = mv_point_rank(&bucket);
    if (!mv_point_is_dated(&bucket) || rank >= whole || (is_bulk && rank <= known) ||
        may_have_lost(rewrite, change_of(rewrite, &bucket)))
      continue;
    if (rank < start && is_bulk) strays -= size_of_group(rewrite, rows->row);
    if (rank > start || strays < 0) whole = rank;
  }
  mv_release(ctx, stmt);
  return whole;
}

static bool sources_look_whole(MvCtx *ctx, const MvDating *dating) {
  for (int i = 0; i < dating->source_count; i++)
    if (!mv_table_looks_whole(ctx, &dating->sources[i].table)) return false;
  return !dating->has_unknown_source && mv_joined_tables_look_whole(ctx, dating);
}

static MvValue last_purged_bucket(const Rewrite *rewrite, MvValue known) {
  MvPoint known_point = mv_point(rewrite->run->ctx, known);
  int64_t known_rank = mv_point_rank(&known_point);
  int at = 0;
  while (at < rewrite->buckets.count && !may_have_lost(rewrite, &rewrite->changes[at])) at++;
  if (at == rewrite->buckets.count) return known;
  int64_t whole = find_whole_bucket(rewrite, known_rank, at);
  MvValue last = known;
  for (; at < rewrite->buckets.count; at++) {
    const BucketChange *change = &rewrite->changes[at];
    int64_t rank = mv_point_rank(&rewrite->buckets.items[at]);
    if (rank >= whole) break;
    if (rank > known_rank) last = change->value;
    /* A purge that goes on into the next bucket leaves little of this one. */
    if (change->left != 0 && change->left > change->had * 0.75) break;
  }
  /* A sum or an average also changes when a value is corrected. */
  bool may_be_a_correction =
      !rewrite->dating->size.exact && known.type == SQLITE_NULL && last.type != SQLITE_NULL;
  return may_be_a_correction && sources_look_whole(rewrite->run->ctx, rewrite->dating) ? known
                                                                                       : last;
}

MvValue mv_purged_through(MvRun *run, int column, MvValue known) {
  MvCtx *ctx = run->ctx;
  const MvView *view = run->view;
  if (view->mode == MV_MODE_INCREMENTAL || mv_changes_removed(&run->changes) == 0 ||
      mv_view_query_changed(ctx, view) || mv_view_inputs_changed(view))
    return known;
  const MvDating *dating =
      mv_dating(ctx, run->compiled.pinned, &run->compiled.shape, column, view->inputs);
  if (!dating->is_group) return known;
  Rewrite rewrite = {.run = run, .column = column, .dating = dating};
  MvRows *rows = mv_changed_rows(ctx, &run->changes, run->changes.stale);
  while (mv_next(rows)) mv_points_add(ctx, &rewrite.buckets, mv_point(ctx, rows->row[column]));
  mv_points_sort(&rewrite.buckets);
  if (rewrite.buckets.count == 0) return known;
  rewrite.changes = mv_alloc(ctx, sizeof *rewrite.changes * (size_t)rewrite.buckets.count);
  if (!rewrite.changes) return known;
  add_up_groups(&rewrite, run->changes.stale, true);
  add_up_groups(&rewrite, run->changes.fresh, false);
  return mv_ok(ctx) ? last_purged_bucket(&rewrite, known) : known;
}
