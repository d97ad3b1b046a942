#include "watermark/shrink.h"

#include "base/sql.h"
#include "rows/feed.h"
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
    size.total += mv_group_size(&rows->row[size_column]);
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
  MvWindowQuery rows = mv_push_down_first_column(
      ctx, mv_format(ctx, "SELECT t.\"%w\", t.\"%w\" FROM %s AS t", columns[stored->column].name,
                     columns[stored->size.column].name,
                     mv_object_sql(ctx, &run->compiled.target->object)));
  return measure_span(ctx, mv_statement_rows(ctx, mv_window_query_prepare(ctx, &rows, &window), 2),
                      0, 1, span);
}

static MvRows *present_rows(MvRun *run, const MvStoredQuery *stored, MvRunWindow window) {
  MvCtx *ctx = run->reading;
  return mv_statement_rows(ctx, mv_window_query_prepare(ctx, &stored->query, &window),
                           stored->shape.count);
}

static MvRows *computed_rows(MvRun *run, const MvStoredQuery *stored, MvRunWindow window) {
  if (!stored->computed) return present_rows(run, stored, window);
  return mv_spool_rows(run->reading, stored->computed, stored->shape.count, 0);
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
  double left = present_size(run, stored, computed_rows(run, stored, *window), own);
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

/* `form` is a condition on a stored value and its present one, which it names as @ and #. So
 * `# > @` and the column n give `w."n" > t."n"`. */
static const char *column_condition(MvCtx *ctx, const char *form, const char *name) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (const char *at = form; *at; at++) {
    if (*at == '@' || *at == '#')
      sqlite3_str_appendf(sql, "%s.\"%w\"", *at == '@' ? "t" : "w", name);
    else
      sqlite3_str_appendchar(sql, 1, *at);
  }
  return mv_finish(ctx, sql);
}

static const char *any_column(const MvRun *run, const MvShape *shape, const char *form) {
  MvCtx *ctx = run->reading;
  const char *cases = "";
  for (int i = 0; i < shape->count; i++)
    if (mv_shape_find(&run->compiled.target->shape, shape->columns[i].name) >= 0)
      cases = mv_format(ctx, "%s WHEN %s THEN 1", cases,
                        column_condition(ctx, form, shape->columns[i].name));
  return mv_format(ctx, "CASE%s ELSE 0 END", cases);
}

/* Adding up in another order changes the last digits of a REAL. */
#define DIFFERS                                                                                    \
  "(@ IS NOT # AND NOT coalesce(typeof(@) = 'real' AND abs(@ - #) <= abs(@) * 1e-9, 0))"

/* A group that has grown got late rows, and one with the same count had its values corrected. But a
 * count says nothing of the rows of an outer join or a subquery, and without one any change may be
 * a loss. */
static const char *loss_condition(const MvRun *run, const MvStoredQuery *stored,
                                  MvSuspects suspects) {
  MvCtx *ctx = run->reading;
  const MvShape *shape = &stored->shape;
  bool has_size = can_measure(run, stored);
  const char *lost = "0";
  if (suspects.joined_tables || (suspects.dated_sources && !(has_size && stored->size.exact)))
    lost = any_column(run, shape, DIFFERS);
  else if (suspects.has_joins) /* A table that was emptied and filled again has no gaps. */
    lost = any_column(run, shape, "coalesce(#, 0) = 0 AND @ <> 0");
  if (!has_size) return lost;
  const char *size = shape->columns[stored->size.column].name;
  if (suspects.dated_sources)
    lost = mv_format(ctx, "%s OR %s", lost, column_condition(ctx, DIFFERS, size));
  return mv_format(ctx, "(%s) AND NOT %s", lost,
                   column_condition(ctx, "coalesce(# > @ AND @ >= 0 AND " DIFFERS ", 0)", size));
}

MvLosses mv_compare_history(MvRun *run, const MvStoredQuery *stored, MvSuspects suspects,
                            const MvRunWindow *window) {
  MvCtx *ctx = run->reading;
  MvStrings same_key = {0};
  for (int i = 0; i < stored->key->count; i++)
    MV_APPEND(ctx, same_key.items, same_key.count,
              column_condition(ctx, "@ = #", stored->key->items[i]));
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      mv_format(ctx, "SELECT t.\"%w\", %s, %s FROM %s(?1) AS w CROSS JOIN %s AS t ON %s",
                stored->shape.columns[stored->column].name, loss_condition(run, stored, suspects),
                any_column(run, &stored->shape, DIFFERS), mv_feed(ctx, &stored->shape),
                mv_object_sql(ctx, &run->compiled.target->object),
                mv_strings_join(ctx, &same_key, "%s", " AND ")),
      NULL);
  mv_feed_bind(ctx, stmt, 1, computed_rows(run, stored, (MvRunWindow){0}));
  MvLosses losses = {0};
  while (mv_step(ctx, stmt)) {
    MvPoint bucket = mv_column_point(ctx, stmt, 0);
    if (mv_window_holds(window, &bucket)) continue;
    if (sqlite3_column_int(stmt, 1)) mv_ranks_add(ctx, &losses.buckets, mv_point_rank(&bucket));
    losses.spares_a_row |= !sqlite3_column_int(stmt, 2);
  }
  mv_release(ctx, stmt);
  mv_ranks_sort(&losses.buckets);
  return losses;
}
