/* The values of an incremental column: which is the watermark, and which lie in the window.
 *
 * A number may be an id or a time. It is taken for a time if the lookback is a duration, or if it
 * spells a recent one. Where that is only a guess, a row is in the window if either reading puts it
 * there, so a wrong guess costs time and no rows. */
#ifndef MV_WATERMARK_WINDOW_H
#define MV_WATERMARK_WINDOW_H

#include "base/timestamp.h"
#include "catalog/view.h"

/* A value under both readings. */
typedef struct MvPoint {
  MvTimeForm form;
  int64_t instant; /* unless the form is invalid or blank */
  bool is_number;
  MvValue number;
} MvPoint;

MV_PRIVATE MvPoint mv_point(MvCtx *ctx, MvValue value);
MV_PRIVATE MvPoint mv_column_point(MvCtx *ctx, sqlite3_stmt *stmt, int column);

static inline bool mv_point_is_time(const MvPoint *point) {
  return point->form != MV_TIME_INVALID && point->form != MV_TIME_BLANK;
}

static inline double mv_point_real(const MvPoint *point) {
  return point->number.type == SQLITE_INTEGER ? (double)point->number.integer : point->number.real;
}

/* False for NULL, a blank, and a value that is neither a number nor a time. */
static inline bool mv_point_is_dated(const MvPoint *point) {
  return point->is_number || mv_point_is_time(point);
}

/* A number to sort and look up points by, the same for all spellings of one time or number.
 * INT64_MIN for a point that is not dated. */
MV_PRIVATE int64_t mv_point_rank(const MvPoint *point);

/* A dated point as a number, or as ISO text to the second. */
MV_PRIVATE MvValue mv_point_value(MvCtx *ctx, const MvPoint *point);

/* For points that are dated. */
MV_PRIVATE bool mv_point_before(const MvPoint *a, const MvPoint *b);

/* The values from `start` on, and those that are not dated, which no window could pass. With
 * neither reading it holds every row. */
typedef struct MvRunWindow {
  bool by_time;
  bool by_number;
  MvPoint start;
} MvRunWindow;

static inline bool mv_window_has_start(const MvRunWindow *window) {
  return window->by_time || window->by_number;
}

/* The rank of its start. */
MV_PRIVATE int64_t mv_window_rank(MvCtx *ctx, const MvRunWindow *window);

/* A window that reads values as `like` does, and starts at a dated point, or just after it. */
MV_PRIVATE MvRunWindow mv_window_from(const MvRunWindow *like, const MvPoint *start);
MV_PRIVATE MvRunWindow mv_window_after(const MvRunWindow *like, const MvPoint *last);

/* From the view's watermark and lookback. */
MV_PRIVATE MvRunWindow mv_run_window(MvCtx *ctx, const MvView *view);
MV_PRIVATE bool mv_window_holds(const MvRunWindow *window, const MvPoint *point);

/* Such as "day from 2024-03-01 00:00:00 on". */
MV_PRIVATE const char *mv_window_describe(MvCtx *ctx, const MvView *view,
                                          const MvRunWindow *window);

/* A condition on `expression` that needs no extension. For x and the ids from 100 on:
 *   (coalesce(trim(x, <spaces>), '') = '' OR iif(CAST(x AS NUMERIC) = x, x + 0 >= 100, 1)) */
MV_PRIVATE const char *mv_window_sql(MvCtx *ctx, const MvRunWindow *window, const char *expression);

typedef struct MvPeak {
  MvPoint point;
  MvValue value; /* its type is 0 until there is one */
  char *buffer;
  int capacity;
} MvPeak;

/* Watches the values of a run for the next watermark. */
typedef struct MvGauge {
  MvCtx *ctx;
  const MvView *view;
  int64_t now;
  bool has_duration;
  bool has_plain_lookback; /* other than 0 */
  bool saw_iso;
  bool saw_recent;
  bool saw_huge; /* a number too large for a time */
  int64_t blanks;
  MvPeak latest; /* time that is not in the future */
  MvPeak largest;
} MvGauge;

MV_PRIVATE MvGauge mv_gauge(MvCtx *ctx, const MvView *view);

/* Fails, showing the value, if the column cannot hold it or the lookback does not suit it. */
MV_PRIVATE MvPoint mv_gauge_read(MvGauge *gauge, MvValue value);

MV_PRIVATE void mv_gauge_add(MvGauge *gauge, MvValue value, const MvPoint *point);

/* The watermark after the values added, which is not before `previous`. Either may be NULL. */
MV_PRIVATE MvValue mv_gauge_watermark(MvGauge *gauge, MvValue previous);

MV_PRIVATE void mv_gauge_warn(const MvGauge *gauge, MvStrings *warnings);

#endif
