#include "watermark/window.h"

#include "base/sql.h"

#define START_OF_1990 (INT64_C(631152000) * MV_SECOND)

MvPoint mv_point(MvCtx *ctx, MvValue value) {
  MvPoint point = {0};
  point.form = mv_timestamp_read(ctx, value, &point.instant);
  if (point.form != MV_TIME_NUMBER && point.form != MV_TIME_INVALID) return point;
  point.number = mv_value_numeric(ctx, value);
  point.is_number = point.number.type == SQLITE_INTEGER || point.number.type == SQLITE_FLOAT;
  return point;
}

MvPoint mv_column_point(MvCtx *ctx, sqlite3_stmt *stmt, int column) {
  return mv_point(ctx, mv_column_value(ctx, stmt, column));
}

/* Microseconds for each unit of a number that is a time. */
static double time_unit(const MvPoint *point) {
  double size = mv_point_real(point) < 0 ? -mv_point_real(point) : mv_point_real(point);
  if (mv_point_real(point) >= 1721059.5 && size < 5373484.5) return MV_DAY;
  if (size < 1e11) return MV_SECOND;
  return size < 1e14 ? MV_MILLISECOND : 1;
}

/* The ids of a table with a few million rows are Julian days too, so those count only as REAL. */
static bool spells_recent_time(const MvPoint *point) {
  return point->form == MV_TIME_NUMBER && point->instant >= START_OF_1990 &&
         (point->number.type == SQLITE_FLOAT || time_unit(point) != MV_DAY);
}

static bool number_before(const MvPoint *a, const MvPoint *b) {
  if (a->number.type == SQLITE_INTEGER && b->number.type == SQLITE_INTEGER)
    return a->number.integer < b->number.integer;
  return mv_point_real(a) < mv_point_real(b);
}

bool mv_point_before(const MvPoint *a, const MvPoint *b) {
  if (a->is_number && b->is_number && !(spells_recent_time(a) && spells_recent_time(b)))
    return number_before(a, b);
  return mv_point_is_time(a) && (!mv_point_is_time(b) || a->instant < b->instant);
}

/* A small number counts in millionths, which for Unix seconds gives their instant too. */
int64_t mv_point_rank(const MvPoint *point) {
  if (!mv_point_is_dated(point)) return INT64_MIN;
  if (!point->is_number || spells_recent_time(point)) return point->instant;
  double number = mv_point_real(point);
  bool is_integer = point->number.type == SQLITE_INTEGER;
  if (number > -1e11 && number < 1e11)
    return is_integer ? point->number.integer * MV_SECOND : (int64_t)(number * (double)MV_SECOND);
  if (mv_point_is_time(point)) return point->instant;
  if (is_integer) return point->number.integer;
  if (mv_real_is_integer(number)) return (int64_t)number;
  return number > 0 ? INT64_MAX : INT64_MIN + 1;
}

MvValue mv_point_value(MvCtx *ctx, const MvPoint *point) {
  return point->is_number ? point->number : mv_text(mv_time_text(ctx, point->instant));
}

/* False if the lookback is a duration. */
static bool read_plain_lookback(MvCtx *ctx, const MvView *view, double *amount) {
  return mv_same_text(mv_read_decimal(ctx, view->lookback, amount), "");
}

static MvValue number_minus(const MvPoint *point, double amount) {
  const MvValue *number = &point->number;
  if (number->type == SQLITE_INTEGER && amount < 9e18 &&
      number->integer >= INT64_MIN + (int64_t)amount)
    return mv_int(number->integer - (int64_t)amount);
  return mv_real(mv_point_real(point) - amount);
}

MvRunWindow mv_run_window(MvCtx *ctx, const MvView *view) {
  MvPoint mark = mv_point(ctx, view->watermark);
  MvRunWindow window = {.by_time = mv_point_is_time(&mark), mark.is_number, mark};
  bool recent = spells_recent_time(&mark) && mark.instant <= mv_now(ctx);
  double amount = 0;
  double span = 0;
  if (read_plain_lookback(ctx, view, &amount)) {
    if (mark.is_number) window.by_time = recent;
    if (recent) span = amount * time_unit(&mark);
  } else {
    int64_t duration = mv_duration_parse(ctx, "lookback", view->lookback, MV_UNIT_REQUIRED);
    if (mark.form == MV_TIME_DATE || mark.form == MV_TIME_MONTH)
      duration = (duration + MV_DAY - 1) / MV_DAY * MV_DAY;
    span = (double)duration;
    if (mark.is_number) amount = span / time_unit(&mark);
    window.by_number &= !recent;
  }
  if (window.by_time) window.start.instant -= span < 1e18 ? (int64_t)span : (int64_t)1e18;
  if (window.by_number) window.start.number = number_minus(&mark, amount);
  return window;
}

int64_t mv_window_rank(MvCtx *ctx, const MvRunWindow *window) {
  if (!window->by_number) return window->start.instant;
  MvPoint start = mv_point(ctx, window->start.number);
  return mv_point_rank(&start);
}

MvRunWindow mv_window_from(const MvRunWindow *like, const MvPoint *start) {
  MV_ASSERT(mv_point_is_dated(start));
  MvRunWindow window = {.by_time = like->by_time && mv_point_is_time(start),
                        .by_number = like->by_number && start->is_number,
                        .start = *start};
  if (mv_window_has_start(&window)) return window;
  window.by_number = start->is_number;
  window.by_time = !start->is_number;
  return window;
}

MvRunWindow mv_window_after(const MvRunWindow *like, const MvPoint *last) {
  MvRunWindow window = mv_window_from(like, last);
  MvValue *number = &window.start.number;
  if (window.by_time) window.start.instant += MV_MILLISECOND;
  if (window.by_number && number->type == SQLITE_FLOAT)
    number->real += (number->real < 0 ? -number->real : number->real) * 1e-14 + 1e-300;
  else if (window.by_number && number->integer < INT64_MAX)
    number->integer++;
  return window;
}

bool mv_window_holds(const MvRunWindow *window, const MvPoint *point) {
  if (!mv_window_has_start(window) || point->form == MV_TIME_BLANK) return true;
  if (point->is_number && window->by_number && !number_before(point, &window->start)) return true;
  if (!window->by_time) return !point->is_number;
  return !mv_point_is_time(point) || point->instant >= window->start.instant;
}

static const char *start_number(MvCtx *ctx, const MvRunWindow *window) {
  return mv_select_text(ctx, "SELECT quote(?1)", MV_BIND(window->start.number));
}

const char *mv_window_describe(MvCtx *ctx, const MvView *view, const MvRunWindow *window) {
  if (!mv_window_has_start(window))
    return view->watermark.type == SQLITE_NULL ? "no watermark yet" : "every row";
  return mv_format(ctx, "%s from %s on", view->incremental_column,
                   window->by_number ? start_number(ctx, window)
                                     : mv_time_text(ctx, window->start.instant));
}

const char *mv_window_sql(MvCtx *ctx, const MvRunWindow *window, const char *expression) {
  if (!mv_window_has_start(window)) return "1";
  const char *sql =
      mv_format(ctx, "coalesce(trim(%s, char(32, 9, 10, 11, 12, 13)), '') = ''", expression);
  if (window->by_number)
    sql = mv_format(ctx, "%s OR iif(CAST(%s AS NUMERIC) = %s, %s + 0 >= %s, %d)", sql, expression,
                    expression, expression, start_number(ctx, window), !window->by_time);
  /* That SQL rounds to the millisecond. */
  if (window->by_time)
    sql = mv_format(ctx, "%s OR %s >= %lld", sql, mv_timestamp_sql(ctx, expression),
                    (sqlite3_int64)(window->start.instant - MV_MILLISECOND / 2));
  return mv_format(ctx, "(%s)", sql);
}

MvGauge mv_gauge(MvCtx *ctx, const MvView *view) {
  double amount = 0;
  bool plain = read_plain_lookback(ctx, view, &amount);
  return (MvGauge){ctx, view, mv_now(ctx), !plain, plain && amount > 0};
}

MvPoint mv_gauge_read(MvGauge *gauge, MvValue value) {
  MvCtx *ctx = gauge->ctx;
  const MvView *view = gauge->view;
  MvPoint point = mv_point(ctx, value);
  if (point.form == MV_TIME_INVALID && !point.is_number)
    mv_fail(
        ctx,
        "incremental_column '%s' holds %s, which is neither a number nor a timestamp; fix the value, choose another column, or use mode 'tracked'",
        view->incremental_column, mv_value_describe(ctx, &value));
  else if (point.form == MV_TIME_INVALID && gauge->has_duration)
    mv_fail(
        ctx,
        "lookback '%s' is a duration, but incremental_column '%s' holds %s, which is not a time; give lookback as a plain number",
        view->lookback, view->incremental_column, mv_value_describe(ctx, &value));
  else if (mv_point_is_time(&point) && !point.is_number && gauge->has_plain_lookback)
    mv_fail(
        ctx,
        "lookback '%s' needs a unit, such as '%sd' or '%s hours', because incremental_column '%s' holds times such as %s",
        view->lookback, view->lookback, view->lookback, view->incremental_column,
        mv_value_describe(ctx, &value));
  return point;
}

static void raise_peak(MvCtx *ctx, MvPeak *peak, MvValue value, const MvPoint *point) {
  if (value.type == SQLITE_TEXT) {
    if (value.size > peak->capacity) {
      peak->buffer = mv_alloc(ctx, 2 * (size_t)value.size);
      peak->capacity = peak->buffer ? 2 * value.size : 0;
    }
    if (!peak->buffer) return;
    value.bytes = memcpy(peak->buffer, value.bytes, (size_t)value.size);
  }
  peak->value = value;
  peak->point = *point;
}

void mv_gauge_add(MvGauge *gauge, MvValue value, const MvPoint *point) {
  bool is_time = mv_point_is_time(point);
  gauge->blanks += point->form == MV_TIME_BLANK;
  gauge->saw_iso |= is_time && !point->is_number;
  gauge->saw_huge |= point->is_number && !is_time;
  if (point->is_number &&
      (!gauge->largest.value.type || number_before(&gauge->largest.point, point)))
    raise_peak(gauge->ctx, &gauge->largest, value, point);
  if (!is_time || point->instant > gauge->now) return;
  gauge->saw_recent |= spells_recent_time(point);
  if (!gauge->latest.value.type || gauge->latest.point.instant < point->instant)
    raise_peak(gauge->ctx, &gauge->latest, value, point);
}

MvValue mv_gauge_watermark(MvGauge *gauge, MvValue previous) {
  MvPoint old = mv_point(gauge->ctx, previous);
  bool has_old = old.is_number || mv_point_is_time(&old);
  if (has_old) mv_gauge_add(gauge, previous, &old);
  bool holds_times =
      gauge->has_duration || gauge->saw_iso || (gauge->saw_recent && !gauge->saw_huge);
  const MvPeak *peak = holds_times ? &gauge->latest : &gauge->largest;
  if (!peak->value.type || (has_old && mv_point_before(&peak->point, &old))) return previous;
  return peak->value;
}

void mv_gauge_warn(const MvGauge *gauge, MvStrings *warnings) {
  MvCtx *ctx = gauge->ctx;
  const MvView *view = gauge->view;
  const MvPeak *latest = &gauge->latest;
  if (gauge->blanks > 0)
    mv_strings_add(
        ctx, warnings,
        mv_format(
            ctx,
            "incremental_column '%s' is NULL or blank in some rows; every run computes such rows again",
            view->incremental_column));
  if (gauge->has_duration && latest->point.is_number && latest->point.instant < 365 * MV_DAY)
    mv_strings_add(
        ctx, warnings,
        mv_format(
            ctx,
            "lookback '%s' is a duration, so the value %s of incremental_column '%s' is read as the time %s; if it is not a time, give lookback as a plain number",
            view->lookback, mv_value_describe(ctx, &latest->value), view->incremental_column,
            mv_time_text(ctx, latest->point.instant)));
}
