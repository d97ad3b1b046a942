#include "watermark/shrink.h"

#include "watermark/purge.h"

/* The sizes of the buckets in a span of ranks, added up. */
typedef struct SpanSize {
  double total;
  bool has_rows;
  MvPoint latest;
} SpanSize;

typedef struct RankSpan {
  int64_t first;
  int64_t last;
} RankSpan;

static SpanSize measure_span(MvCtx *ctx, MvRows *rows, int column, int size_column, RankSpan span) {
  SpanSize size = {0};
  while (mv_next(rows)) {
    MvPoint bucket = mv_point(ctx, rows->row[column]);
    int64_t rank = mv_point_rank(&bucket);
    if (!mv_point_is_dated(&bucket) || rank < span.first || rank > span.last) continue;
    MvValue amount = rows->row[size_column];
    if (amount.type == SQLITE_INTEGER) size.total += (double)amount.integer;
    if (amount.type == SQLITE_FLOAT) size.total += amount.real;
    if (!size.has_rows || rank > mv_point_rank(&size.latest)) size.latest = bucket;
    size.has_rows = true;
  }
  return size;
}

static bool can_measure(const MvRun *run, const MvStoredQuery *stored) {
  return stored->size.column >= 0 &&
         mv_shape_find(&run->compiled.target->shape,
                       stored->shape.columns[stored->size.column].name) >= 0;
}

/* Here and below, `window` takes in the span. */
static SpanSize stored_size(MvRun *run, const MvStoredQuery *stored, MvRunWindow window,
                            RankSpan span) {
  MvCtx *ctx = run->reading;
  const MvColumn *columns = stored->shape.columns;
  MvNarrowed rows = mv_narrow_first_column(
      ctx, mv_format(ctx, "SELECT t.\"%w\", t.\"%w\" FROM %s AS t", columns[stored->column].name,
                     columns[stored->size.column].name,
                     mv_object_sql(ctx, &run->compiled.target->object)));
  return measure_span(ctx, mv_statement_rows(ctx, mv_narrowed_prepare(ctx, &rows, &window), 2), 0,
                      1, span);
}

static MvRows *present_rows(MvRun *run, const MvStoredQuery *stored, MvRunWindow window) {
  MvCtx *ctx = run->reading;
  return mv_statement_rows(ctx, mv_narrowed_prepare(ctx, &stored->query, &window),
                           stored->shape.count);
}

static double present_size(MvRun *run, const MvStoredQuery *stored, MvRows *rows, RankSpan span) {
  return measure_span(run->reading, rows, stored->column, stored->size.column, span).total;
}

/* A sum also falls when a value is corrected, and a count when a row is deleted. */
static bool has_shrunk_far(const MvStoredQuery *stored, double had, double left) {
  return had > 0 &&
         (left < had * 0.75 || (stored->size.exact && had - left >= MV_FEWEST_BULK_ROWS));
}

bool mv_bucket_looks_cut(MvRun *run, const MvStoredQuery *stored, const MvRunWindow *window,
                         const MvPoint *bucket) {
  int64_t rank = mv_point_rank(bucket);
  if (!can_measure(run, stored) || rank == INT64_MIN) return false;
  RankSpan own = {rank, rank};
  double had = stored_size(run, stored, *window, own).total;
  if (had <= 0) return false;
  MvRows *rows = stored->computed
                     ? mv_spool_rows(run->reading, stored->computed, stored->shape.count, 0)
                     : present_rows(run, stored, *window);
  double left = present_size(run, stored, rows, own);
  if (!has_shrunk_far(stored, had, left)) return false;
  SpanSize past = stored_size(run, stored, (MvRunWindow){0}, (RankSpan){INT64_MIN, rank - 1});
  bool past_is_stray = stored->size.exact && had - left > past.total + 1;
  if (!past.has_rows || past_is_stray) return true;
  MvRunWindow wider = mv_window_from(window, &past.latest);
  RankSpan previous = {mv_point_rank(&past.latest), mv_point_rank(&past.latest)};
  return present_size(run, stored, present_rows(run, stored, wider), previous) * 2 <
         stored_size(run, stored, wider, previous).total;
}

bool mv_history_has_shrunk(MvRun *run, const MvStoredQuery *stored, const MvRunWindow *window) {
  if (!can_measure(run, stored) || !mv_window_has_start(window)) return false;
  int64_t start = mv_window_rank(run->reading, window);
  if (start == INT64_MIN) return false;
  RankSpan past = {INT64_MIN, start - 1};
  double had = stored_size(run, stored, (MvRunWindow){0}, past).total;
  double left = present_size(run, stored, present_rows(run, stored, (MvRunWindow){0}), past);
  return stored->size.exact ? left < had : has_shrunk_far(stored, had, left);
}
