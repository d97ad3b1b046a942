#include "base/time.h"

#include "base/connection.h"
#include "base/sql.h"
#include "base/text.h"

#define UNIX_EPOCH_JULIAN_MS INT64_C(210866760000000)
#define LONGEST_DURATION (36500 * MV_DAY)

int64_t mv_wall_clock(void) {
  sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
  sqlite3_int64 julian_ms = 0;
  vfs->xCurrentTimeInt64(vfs, &julian_ms);
  return (julian_ms - UNIX_EPOCH_JULIAN_MS) * MV_MILLISECOND;
}

int64_t mv_now(const MvCtx *ctx) {
  return ctx->connection->clock_fixed ? ctx->connection->clock : mv_wall_clock();
}

void mv_fix_instant(const MvCtx *ctx) {
  ctx->connection->run_instant = mv_now(ctx);
}

static int64_t unit_length(const char *unit) {
  static const struct {
    int64_t length;
    const char *spellings[5];
  } units[] = {
      {MV_MILLISECOND, {"ms", "millisecond", "milliseconds"}},
      {MV_SECOND, {"s", "sec", "secs", "second", "seconds"}},
      {MV_MINUTE, {"m", "min", "mins", "minute", "minutes"}},
      {MV_HOUR, {"h", "hr", "hrs", "hour", "hours"}},
      {MV_DAY, {"d", "day", "days"}},
      {7 * MV_DAY, {"w", "wk", "week", "weeks"}},
      {30 * MV_DAY, {"mo", "month", "months"}},
      {365 * MV_DAY, {"y", "yr", "year", "years"}},
  };
  for (int i = 0; i < MV_COUNT(units); i++)
    for (int j = 0; j < MV_COUNT(units[i].spellings); j++)
      if (mv_same_name(units[i].spellings[j], unit)) return units[i].length;
  return 0;
}

int64_t mv_duration_parse(MvCtx *ctx, const char *what, const char *text, MvUnitRule rule) {
  double number = 0;
  const char *unit_word = mv_read_decimal(ctx, text, &number);
  bool bare = mv_same_text(unit_word, "");
  int64_t unit = 0;
  if (unit_word) unit = bare ? MV_SECOND : unit_length(unit_word);
  if (unit == 0)
    mv_fail(
        ctx,
        "%s %.200Q is not a duration; write a number and a unit, such as '15m', '6 hours' or '1d'",
        what, text);
  else if (bare && rule == MV_UNIT_REQUIRED)
    mv_fail(ctx, "%s %.200Q needs a unit, such as '15m', '6 hours' or '1d'", what, text);
  else if (number * (double)unit > (double)LONGEST_DURATION)
    mv_fail(ctx, "%s %.200Q is too long; the limit is 100 years", what, text);
  return mv_ok(ctx) ? (int64_t)(number * (double)unit + 0.5) : 0;
}

/* ".25" for 250,000 microseconds; "" for none. */
static const char *fraction_text(MvCtx *ctx, int microseconds, int fewest_digits) {
  if (microseconds == 0) return "";
  int digits = 6;
  for (; digits > fewest_digits && microseconds % 10 == 0; digits--) microseconds /= 10;
  return mv_format(ctx, ".%0*d", digits, microseconds);
}

const char *mv_duration_text(MvCtx *ctx, int64_t duration) {
  static const struct {
    int64_t length;
    char letter;
  } units[] = {{MV_DAY, 'd'}, {MV_HOUR, 'h'}, {MV_MINUTE, 'm'}};
  if (duration == 0) return "0";
  for (int i = 0; i < MV_COUNT(units); i++)
    if (duration % units[i].length == 0)
      return mv_format(ctx, "%lld%c", (sqlite3_int64)(duration / units[i].length), units[i].letter);
  return mv_format(ctx, "%lld%ss", (sqlite3_int64)(duration / MV_SECOND),
                   fraction_text(ctx, (int)(duration % MV_SECOND), 1));
}

const char *mv_time_text(MvCtx *ctx, int64_t instant) {
  int64_t fraction = (instant % MV_SECOND + MV_SECOND) % MV_SECOND;
  const char *whole = mv_select_text(ctx, "SELECT datetime(?1, 'unixepoch')",
                                     MV_BIND(mv_int((instant - fraction) / MV_SECOND)));
  return mv_format(ctx, "%s%s", whole, fraction_text(ctx, (int)fraction, 3));
}
