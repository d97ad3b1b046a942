#include "watermark/range.h"

#include "base/sql.h"
#include "sql/window.h"

#include <math.h>

/* The parameters of one range. The low and high of each span of numbers come first. */
enum {
  LIMIT_ANY_ZONE = 2 * MV_SPANS, /* ISO text, whatever its offset */
  LIMIT_NO_ZONE,                 /* ISO text without one */
  LIMIT_UNIX_TEXT,
  LIMIT_NULL,
  LIMIT_COUNT
};
_Static_assert((int)LIMIT_COUNT == (int)MV_RANGE_PARAMETERS, "each limit is a parameter");

static const char *limit_sql(MvCtx *ctx, int position, int limit) {
  return mv_format(ctx, "?%d", position * LIMIT_COUNT + limit + 1);
}

/* The hints make the index win over a scan. If one alone promised almost no rows, SQLite would see
 * no gain in the other, and seek by one limit only. */
static const char *bounded_span(MvCtx *ctx, const char *term, const char *low, const char *high) {
  return mv_format(ctx, "likelihood(%s >= %s, 0.01) AND likelihood(%s < %s, 0.01)", term, low, term,
                   high);
}

static const char *open_span(MvCtx *ctx, const char *term, const char *low) {
  return mv_format(ctx, "likelihood(%s >= %s, 0.0001)", term, low);
}

/* On a NOT NULL column SQLite makes a constant of IS NULL, and then uses no index for the OR. */
static void add_null_span(MvCtx *ctx, MvStrings *spans, const MvSourceRange *range,
                          const char *term, int position) {
  if (range->skips_null) return;
  mv_strings_add(
      ctx, spans,
      mv_format(ctx, "likelihood(%s IS %s, 0.0001)", term, limit_sql(ctx, position, LIMIT_NULL)));
}

/* All text sorts after the numbers, so the last span takes it in unless it `ends_at_text`. */
static void add_number_spans(MvCtx *ctx, MvStrings *spans, const char *term, int position,
                             bool ends_at_text) {
  for (int i = 0; i < MV_SPANS; i++) {
    const char *low = limit_sql(ctx, position, 2 * i);
    const char *high = i < MV_SPANS - 1 ? limit_sql(ctx, position, 2 * i + 1) : "''";
    bool is_open = i == MV_SPANS - 1 && !ends_at_text;
    mv_strings_add(ctx, spans,
                   is_open ? open_span(ctx, term, low) : bounded_span(ctx, term, low, high));
  }
}

/* The limits are text that no affinity turns into a number. ISO text comes last, because SQLite
 * has to remember the rows of all the other terms of an OR. */
static void add_text_spans(MvCtx *ctx, MvStrings *spans, const MvSourceRange *range, int position) {
  static const char without_zone[] = "???\?-?\?-?????:??:??";
  const char *term = range->term;
  const char *table = mv_object_sql(ctx, &range->table);
  const char *unix_text = "'1/'";
  if (range->affinity < MV_AFFINITY_NUMERIC)
    unix_text = mv_format(ctx, MV_SQL_FIRST_UNIX_TEXT_TO_READ, range->table_term, table,
                          limit_sql(ctx, position, LIMIT_UNIX_TEXT));
  const char *bound = limit_sql(ctx, position, LIMIT_ANY_ZONE);
  const char *iso = mv_format(ctx, MV_SQL_FIRST_TEXT_TO_READ, range->table_term, table, unix_text,
                              bound, bound, bound);
  mv_strings_add(ctx, spans, bounded_span(ctx, term, "''", "'1/'")); /* blanks, signs, 1.7e9 */
  mv_strings_add(ctx, spans, bounded_span(ctx, term, unix_text, "'18:'"));
  mv_strings_add(ctx, spans,
                 mv_format(ctx, "%s AND (%s >= %s OR %s NOT GLOB '%s')", open_span(ctx, term, iso),
                           term, limit_sql(ctx, position, LIMIT_NO_ZONE), term, without_zone));
}

/* Every row is read, so the term is worked out as few times as will do. */
static const char *unindexed_sql(MvCtx *ctx, const MvSourceRange *range, int position) {
  const char *term = mv_format(ctx, "+%s COLLATE BINARY", range->term);
  MvStrings spans = {0};
  add_null_span(ctx, &spans, range, term, position);
  add_number_spans(ctx, &spans, term, position, false);
  return mv_format(ctx, "CASE WHEN %s GLOB '[0-9][0-9][0-9][0-9]-*' THEN %s >= %s ELSE %s END",
                   term, term, limit_sql(ctx, position, LIMIT_ANY_ZONE),
                   mv_strings_join(ctx, &spans, "%s", " OR "));
}

const char *mv_range_sql(MvCtx *ctx, const MvSourceRange *range, int position) {
  bool numeric = mv_bucket_reads_number(range->bucket);
  if (!range->index && !numeric) return unindexed_sql(ctx, range, position);
  MvStrings spans = {0};
  add_null_span(ctx, &spans, range, range->term, position);
  if (range->affinity != MV_AFFINITY_TEXT)
    add_number_spans(ctx, &spans, range->term, position, !numeric);
  if (!numeric) add_text_spans(ctx, &spans, range, position);
  return mv_strings_join(ctx, &spans, "%s", " OR ");
}

/* All text from that limit on is in the range, so one comparison decides the usual row. */
const char *mv_outside_range_sql(MvCtx *ctx, const MvSourceRange *range) {
  return mv_format(ctx, "CASE WHEN %s >= %s THEN 0 WHEN %s THEN 0 ELSE 1 END", range->term,
                   limit_sql(ctx, 0, LIMIT_NO_ZONE), mv_range_sql(ctx, range, 0));
}

/* Spans that overlap become one, so that no row is read twice. */
static void merge_spans(MvReach *reach) {
  for (int i = 0; i + 1 < MV_SPANS; i++) {
    if (reach->high[i] < reach->low[i + 1]) continue;
    if (reach->low[i] < reach->low[i + 1]) reach->low[i + 1] = reach->low[i];
    if (reach->high[i] > reach->high[i + 1]) reach->high[i + 1] = reach->high[i];
    reach->low[i] = reach->high[i] = 0;
  }
}

/* A whole number at or below `limit`, also where a double has rounded a large id up. */
static MvValue lower_limit(double limit) {
  if (limit > 9e18) return mv_int((int64_t)9e18);
  if (limit < -9e18) return mv_real(-INFINITY);
  return limit > 9e15 || limit < -9e15 ? mv_int((int64_t)limit - 2048) : mv_real(limit);
}

static MvValue iso_limit(MvCtx *ctx, double seconds) {
  if (seconds < -6e10) return mv_text("");
  return mv_text(mv_time_text(ctx, (int64_t)(seconds < 25e10 ? seconds : 25e10) * MV_SECOND));
}

/* With ten digits, seconds sort as text, and are a prefix of the smaller units. */
static MvValue unix_text_limit(MvCtx *ctx, double seconds) {
  if (seconds < 1e9 + 1 || seconds >= 1e10) return mv_text("1/");
  return mv_text(mv_format(ctx, "%lld:", (sqlite3_int64)seconds - 1));
}

void mv_range_bind(MvCtx *ctx, sqlite3_stmt *stmt, const MvSourceRange *range, int position,
                   const MvRunWindow *window) {
  MV_ASSERT(mv_window_has_start(window));
  enum { HOUR_24 = 3600, WIDEST_OFFSET = 15 * 3600 };
  MvReach reach = mv_reach(window, range->bucket);
  merge_spans(&reach);
  MvValue limits[LIMIT_COUNT] = {[LIMIT_ANY_ZONE] =
                                     iso_limit(ctx, reach.time - HOUR_24 - WIDEST_OFFSET),
                                 [LIMIT_NO_ZONE] = iso_limit(ctx, reach.time - HOUR_24),
                                 [LIMIT_UNIX_TEXT] = unix_text_limit(ctx, reach.time),
                                 [LIMIT_NULL] = mv_null()};
  for (size_t i = 0; i < MV_SPANS; i++) {
    limits[2 * i] = lower_limit(reach.low[i]);
    limits[2 * i + 1] = mv_real(reach.high[i]);
  }
  int first = position * LIMIT_COUNT + 1;
  for (int i = 0; i < LIMIT_COUNT && mv_ok(ctx); i++)
    if (first + i <= sqlite3_bind_parameter_count(stmt))
      mv_check_rc(ctx, mv_value_bind(stmt, first + i, &limits[i]));
}
