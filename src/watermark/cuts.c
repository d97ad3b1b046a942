#include "watermark/cuts.h"

#include "watermark/purge.h"
#include "watermark/slice.h"

typedef struct CutSearch {
  MvRun *run;
  MvCtx *ctx;
  const MvCensus *census;
  const MvStoredQuery *stored;
  const MvPoints *buckets; /* at least one */
  MvRanks cut;
} CutSearch;

static bool is_purged_beneath_an_input(const CutSearch *search, const MvPoint *bucket) {
  return mv_point_rank(bucket) <= mv_point_rank(&search->census->purged_through);
}

static bool has_shrunk_like_a_cut(const CutSearch *search, const MvPoint *bucket) {
  const MvCensus *census = search->census;
  const MvDating *dating = census->dating;
  if (mv_bucket_looks_cut(search->run, search->stored, &census->window, bucket))
    return !(dating->has_moving_rows && mv_joined_tables_look_whole(search->ctx, dating));
  if (!dating->size.exact || !mv_joined_table_lost_first_row(census)) return false;
  MvStoredQuery by_sum = *search->stored;
  by_sum.size = dating->sum;
  return mv_bucket_looks_cut(search->run, &by_sum, &census->window, bucket);
}

/* The oldest bucket can be a stray row's, with the cut in the next. */
static void add_shrunk_buckets(CutSearch *search) {
  for (int i = 0; i < search->buckets->count && i < 2; i++) {
    const MvPoint *bucket = &search->buckets->items[i];
    bool tallies_tell =
        mv_census_is_conclusive(search->census) && !is_purged_beneath_an_input(search, bucket);
    if (!tallies_tell && has_shrunk_like_a_cut(search, bucket))
      mv_ranks_add(search->ctx, &search->cut, mv_point_rank(bucket));
  }
}

/* INT64_MIN if there is none. */
static int64_t stored_rank_before(const MvRun *run, int64_t rank) {
  MvRows *rows = mv_stored_dates(run, run->view->incremental_column);
  int64_t latest = INT64_MIN;
  while (mv_next(rows)) {
    MvPoint bucket = mv_point(run->reading, *rows->row);
    if (mv_point_rank(&bucket) < rank && mv_point_rank(&bucket) > latest)
      latest = mv_point_rank(&bucket);
  }
  return latest;
}

/* The first run after an upgrade has no tallies, and may have no count or sum either. If a purge
 * has taken all earlier buckets, and this one starts late, then it has gone on into this one. */
static void add_bucket_that_starts_late(CutSearch *search) {
  enum { PARTS_OF_A_BUCKET = 32 };
  const MvCensus *census = search->census;
  const MvCensusSource *entry = census->sources;
  int64_t rank = mv_point_rank(search->buckets->items);
  if (census->count != 1 || entry->recorded.exists || census->dating->size.column >= 0 ||
      !mv_point_is_time(search->buckets->items) || !mv_is_oldest_bucket(search->ctx, census, rank))
    return;
  MvTallies present = mv_tally_source(search->ctx, entry->source, &census->window, 0);
  const MvBucketTally *tally = mv_tallies_find(&present, rank);
  int64_t previous = stored_rank_before(search->run, rank);
  if (!tally || previous == INT64_MIN) return;
  double length = (double)rank - (double)previous;
  double delay = (double)tally->head[0].position - (double)rank;
  if (delay > length / PARTS_OF_A_BUCKET && delay < 2 * length)
    mv_ranks_add(search->ctx, &search->cut, rank);
}

/* An input can widen the window into a purge that no tally shows: one beneath that input, or one
 * from before the tallies began. */
static void add_cuts_before_own_window(CutSearch *search) {
  MvCtx *ctx = search->ctx;
  MvRun *run = search->run;
  const MvCensus *census = search->census;
  const MvPoints *buckets = search->buckets;
  if (mv_census_covers_history(census)) return;
  MvRunWindow own = mv_own_window(ctx, run->view, census->dating);
  if (mv_window_holds(&own, buckets->items)) return;
  for (int i = 0; i < buckets->count && !mv_window_holds(&own, &buckets->items[i]); i++)
    if (is_purged_beneath_an_input(search, &buckets->items[i]))
      mv_ranks_add(ctx, &search->cut, mv_point_rank(&buckets->items[i]));
  int64_t oldest = mv_point_rank(buckets->items);
  if (mv_point_is_dated(&census->purged_through) || !mv_is_oldest_bucket(ctx, census, oldest))
    return;
  MvLosses losses =
      mv_compare_history(run, search->stored, (MvSuspects){.dated_sources = true}, &own);
  if (mv_ranks_have(&losses.buckets, oldest)) mv_ranks_add(ctx, &search->cut, oldest);
}

MvRanks mv_find_cuts(MvRun *run, const MvCensus *census, const MvStoredQuery *stored,
                     const MvPoints *buckets) {
  if (buckets->count == 0) return (MvRanks){0};
  CutSearch search = {.run = run,
                      .ctx = run->reading,
                      .census = census,
                      .stored = stored,
                      .buckets = buckets,
                      .cut = mv_cut_buckets(run->reading, census, buckets)};
  add_shrunk_buckets(&search);
  add_bucket_that_starts_late(&search);
  add_cuts_before_own_window(&search);
  mv_ranks_sort(&search.cut);
  return search.cut;
}
