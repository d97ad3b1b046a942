#include "watermark/purge.h"

#include "base/sql.h"
#include "refresh/refusal.h"

/* What has become of the first rows of a bucket. */
typedef struct HeadLoss {
  int64_t rows;
  bool has_first; /* the very first is among them */
  bool is_bulk;
} HeadLoss;

/* Rows that move from one source to another, as into an archive, are not lost. */
static int64_t rows_gained_elsewhere(const MvCensus *census, const MvCensusSource *loser,
                                     int64_t rank, int64_t position) {
  int64_t gained = 0;
  for (int i = 0; i < census->count; i++) {
    const MvCensusSource *other = &census->sources[i];
    int64_t change = mv_head_rows(mv_tallies_find(&other->present, rank), position) -
                     mv_head_rows(mv_tallies_find(&other->recorded.tallies, rank), position);
    if (other != loser && change > 0) gained += change;
  }
  return gained;
}

/* Where all rows of a bucket have one position, as when the bucket is a stored column, only their
 * rowids tell the first rows from new ones. If none of the old ones is left, it was loaded anew. */
static HeadLoss measure_loss_by_rowid(const MvCensus *census, const MvCensusSource *entry,
                                      const MvBucketTally *before, const MvBucketTally *now) {
  if (!now || before->head_count > 1 || entry->source->is_view ||
      now->first_rowid <= before->first_rowid || now->appended == now->rows)
    return (HeadLoss){0};
  int64_t lost = before->rows - (now->rows - now->appended) -
                 rows_gained_elsewhere(census, entry, before->rank, before->head[0].position);
  bool is_bulk = lost >= MV_FEWEST_BULK_ROWS;
  /* REPLACE gives a row a new rowid too, but leaves the number of rows alone. */
  return (HeadLoss){.rows = lost,
                    .has_first = is_bulk || (lost > 0 && now->rows < before->rows),
                    .is_bulk = is_bulk};
}

static HeadLoss measure_head_loss(const MvCensus *census, const MvCensusSource *entry,
                                  const MvBucketTally *before) {
  const MvBucketTally *now = mv_tallies_find(&entry->present, before->rank);
  HeadLoss by_rowid = measure_loss_by_rowid(census, entry, before, now);
  if (by_rowid.has_first) return by_rowid;
  HeadLoss loss = {0};
  int64_t compared = 0;
  int64_t lost_before_a_survivor = 0;
  for (int i = 0; i < before->head_count; i++) {
    const MvHeadRows *had = &before->head[i];
    /* Late rows can push the others out of the head. */
    if (now && now->head_count == MV_HEAD_SIZE &&
        had->position > now->head[MV_HEAD_SIZE - 1].position)
      break;
    int64_t left = mv_head_rows(now, had->position) +
                   rows_gained_elsewhere(census, entry, before->rank, had->position);
    compared += had->rows;
    if (left < had->rows) loss.rows += had->rows - left;
    if (left > 0) lost_before_a_survivor = loss.rows;
    if (i == 0) loss.has_first = left == 0;
  }
  /* Taking back the newest rows of a small bucket leaves its start alone. */
  if (!loss.has_first && compared == before->rows) loss.rows = lost_before_a_survivor;
  loss.is_bulk = loss.rows >= MV_FEWEST_BULK_ROWS && loss.rows * 4 >= compared;
  return loss;
}

static bool has_rowid(MvCtx *ctx, const MvDatedSource *source, int64_t rowid) {
  return source->rowid &&
         mv_select_int(ctx,
                       mv_format(ctx, "SELECT 1 FROM %s WHERE %s = ?1",
                                 mv_object_sql(ctx, &source->table), source->rowid),
                       MV_BIND(mv_int(rowid)));
}

/* Counts up to `enough`. Old rows come first in an index, and mostly in a table too. */
static int64_t count_rows_before(MvCtx *ctx, const MvDatedSource *source, int64_t rank,
                                 int64_t enough) {
  sqlite3_stmt *stmt =
      mv_prepare(ctx,
                 mv_format(ctx, "SELECT %s FROM %s WHERE %s NOT NULL", source->bucket,
                           mv_object_sql(ctx, &source->table), source->position),
                 NULL);
  int64_t count = 0;
  while (count < enough && mv_step(ctx, stmt)) {
    MvPoint bucket = mv_column_point(ctx, stmt, 0);
    count += mv_point_is_dated(&bucket) && mv_point_rank(&bucket) < rank;
  }
  mv_release(ctx, stmt);
  return count;
}

/* The share that is left of the rows just before the recorded bucket `at`; 1 if none is recorded. A
 * bucket of one row says too little, so the one before that counts too. */
static double share_left_before(MvCtx *ctx, const MvCensus *census, const MvCensusSource *entry,
                                int at) {
  const MvBucketTally *recorded = entry->recorded.tallies.items;
  int first = at;
  int64_t had = 0;
  while (first > 0 && had < 2) had += recorded[--first].rows;
  if (had == 0) return 1;
  MvTallies present = entry->present;
  if (!mv_window_holds(&census->window, &recorded[first].bucket)) {
    MvRunWindow wider = mv_window_from(&census->window, &recorded[first].bucket);
    present = mv_tally_source(ctx, entry->source, &wider, 0);
  }
  int64_t left = 0;
  for (int i = first; i < at; i++) {
    const MvBucketTally *now = mv_tallies_find(&present, recorded[i].rank);
    if (now) left += now->rows;
  }
  return (double)left / (double)had;
}

static bool is_recorded_bucket_cut(MvCtx *ctx, const MvCensus *census, const MvCensusSource *entry,
                                   int at) {
  const MvBucketTally *before = &entry->recorded.tallies.items[at];
  HeadLoss loss = measure_head_loss(census, entry, before);
  if (!loss.has_first && !loss.is_bulk) return false;
  /* An UPDATE has given the first row another time. */
  if (loss.rows == 1 && has_rowid(ctx, entry->source, before->first_rowid)) return false;
  /* A purge may spare some rows, such as those of one customer, or a stray one from long ago. */
  double share_left = share_left_before(ctx, census, entry, at);
  if (loss.is_bulk ? share_left <= 0.75 : share_left < 0.5) return true;
  int64_t enough = loss.is_bulk ? loss.rows : 1;
  return count_rows_before(ctx, entry->source, before->rank, enough) < enough;
}

/* Then a row or two are a whole bucket, and no strays. */
static bool has_small_buckets(const MvTallies *tallies) {
  for (int i = 0; i < tallies->count; i++)
    if (tallies->items[i].rows > MV_MOST_STRAY_ROWS) return false;
  return true;
}

/* A window can reach back past the tallies, where only the number of all rows is known. If some are
 * gone, this gives the last rank that cannot be trusted: that of the oldest bucket which is left.
 */
static bool find_old_cut(MvCtx *ctx, const MvCensusSource *entry, int64_t *last_cut) {
  const MvTallies *recorded = &entry->recorded.tallies;
  const MvTallies *present = &entry->present;
  int64_t end = recorded->count > 0 ? recorded->items[0].rank : INT64_MAX;
  int64_t start = present->count > 0 && present->items[0].rank < end ? present->items[0].rank : end;
  int64_t strays = has_small_buckets(present) ? 0 : MV_MOST_STRAY_ROWS;
  int64_t rows = count_rows_before(ctx, entry->source, start, strays + 1);
  if (rows > strays || end == INT64_MIN) return false;
  *last_cut = end - 1;
  for (int i = 0; i < present->count && present->items[i].rank < end; i++) {
    bool were_strays = rows <= strays;
    rows += present->items[i].rows;
    if (were_strays && rows > strays) *last_cut = present->items[i].rank;
  }
  return rows < entry->recorded.older_rows;
}

static bool has_tallies(const MvCensusSource *entry) {
  return entry->present.is_complete;
}

static void add_cut_buckets(MvCtx *ctx, const MvCensus *census, const MvCensusSource *entry,
                            const MvPoints *buckets, MvRanks *cut) {
  MV_ASSERT(has_tallies(entry) && buckets->count > 0);
  const MvTallies *recorded = &entry->recorded.tallies;
  int64_t last_old_cut = 0;
  bool reaches_older =
      entry->recorded.older_rows > 0 &&
      (recorded->count == 0 || mv_point_rank(buckets->items) < recorded->items[0].rank);
  bool input_knows = entry->source->is_view && mv_point_is_dated(&census->purged_through);
  bool has_old_cut = reaches_older && !input_knows && find_old_cut(ctx, entry, &last_old_cut);
  for (int i = 0; i < buckets->count && mv_ok(ctx); i++) {
    int64_t rank = mv_point_rank(&buckets->items[i]);
    const MvBucketTally *before = mv_tallies_find(recorded, rank);
    bool is_cut = before
                      ? is_recorded_bucket_cut(ctx, census, entry, (int)(before - recorded->items))
                      : has_old_cut && rank <= last_old_cut;
    if (is_cut) MV_APPEND(ctx, cut->items, cut->count, rank);
  }
}

MvRanks mv_cut_buckets(MvCtx *ctx, const MvCensus *census, const MvPoints *buckets) {
  MvRanks cut = {0};
  for (int i = 0; i < census->count && buckets->count > 0; i++)
    if (has_tallies(&census->sources[i]))
      add_cut_buckets(ctx, census, &census->sources[i], buckets, &cut);
  mv_ranks_sort(&cut);
  return cut;
}

bool mv_joined_table_lost_first_row(const MvCensus *census) {
  for (int i = 0; i < census->joined_count; i++)
    if (census->joined[i].lost_first_row) return true;
  return false;
}

bool mv_census_is_conclusive(const MvCensus *census) {
  for (int i = 0; i < census->count; i++)
    if (census->sources[i].source->grouped && !has_tallies(&census->sources[i])) return false;
  return !mv_joined_table_lost_first_row(census) && !census->dating->has_unknown_source;
}

bool mv_census_covers_history(const MvCensus *census) {
  for (int i = 0; i < census->count; i++) {
    const MvCensusSource *entry = &census->sources[i];
    if (entry->source->grouped && !(has_tallies(entry) && entry->recorded.since_rebuild))
      return false;
  }
  return !census->dating->has_unknown_source && !mv_point_is_dated(&census->purged_through);
}

bool mv_is_oldest_bucket(MvCtx *ctx, const MvCensus *census, int64_t rank) {
  for (int i = 0; i < census->count; i++)
    if (count_rows_before(ctx, census->sources[i].source, rank, 1) > 0) return false;
  return true;
}

bool mv_lost_rows_before_window(MvCtx *ctx, const MvCensus *census) {
  int64_t had = 0;
  int64_t left = 0;
  for (int i = 0; i < census->count; i++) {
    const MvCensusSource *entry = &census->sources[i];
    if (!has_tallies(entry)) continue;
    const MvTallies *recorded = &entry->recorded.tallies;
    had += entry->recorded.older_rows;
    for (int j = 0; j < recorded->count; j++)
      if (!mv_window_holds(&census->window, &recorded->items[j].bucket))
        had += recorded->items[j].rows;
    left += mv_count_source_rows(ctx, entry->source);
    for (int j = 0; j < entry->present.count; j++) left -= entry->present.items[j].rows;
  }
  return left < had;
}

/* For a bucket that is cut. */
static bool has_new_rows(const MvCensus *census, int64_t rank) {
  for (int i = 0; i < census->count; i++) {
    const MvBucketTally *before = mv_tallies_find(&census->sources[i].recorded.tallies, rank);
    const MvBucketTally *now = mv_tallies_find(&census->sources[i].present, rank);
    if (before && now &&
        (now->appended > 0 ||
         (now->rows >= before->rows && now->head[0].position != before->head[0].position)))
      return true;
  }
  return false;
}

static void refuse_cut_bucket(MvRun *run, int column, const MvValue *bucket) {
  const char *other_way =
      run->slice.kind == MV_RUN_FULL
          ? "or undo the change that calls for a rebuild"
          : "or wait: once newer rows move the window past that bucket, a run leaves it as it is stored (a shorter lookback brings that sooner)";
  mv_refuse(
      run,
      "the source has lost the start of the bucket %s = %s, as after a purge, so the run would overwrite the stored bucket with only a part of it; restore those rows, %s",
      run->compiled.shape.columns[column].name, mv_value_describe(run->reading, bucket), other_way);
}

bool mv_refuse_overwriting(MvRun *run, const MvCensus *census, const MvRanks *cut, int column,
                           const MvSpool *wanted) {
  MvCtx *ctx = run->reading;
  int width = run->compiled.shape.count;
  if (cut->count == 0) return false;
  MvRows *replaced = mv_changed_rows(ctx, &run->changes, run->changes.stale);
  const MvValue *bucket = mv_find_bucket(ctx, replaced, column, cut);
  if (!bucket && wanted) {
    /* If as many rows come as go, a count stays the same, and is still only that of a part. */
    MvRanks refilled = {0};
    for (int i = 0; i < cut->count; i++)
      if (has_new_rows(census, cut->items[i])) mv_ranks_add(ctx, &refilled, cut->items[i]);
    bucket = mv_find_bucket(ctx, mv_spool_rows(ctx, wanted, width, 0), column, &refilled);
  }
  if (bucket) refuse_cut_bucket(run, column, bucket);
  return bucket != NULL;
}
