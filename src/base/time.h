/* Clocks and durations. Instants and durations are microseconds, instants since the
 * Unix epoch. */
#ifndef MV_BASE_TIME_H
#define MV_BASE_TIME_H

#include "base/value.h"

#define MV_MILLISECOND INT64_C(1000)
#define MV_SECOND INT64_C(1000000)
#define MV_MINUTE (60 * MV_SECOND)
#define MV_HOUR (60 * MV_MINUTE)
#define MV_DAY (24 * MV_HOUR)

/* The time for schedules, freshness and history: mv_clock()'s if it is fixed. */
MV_PRIVATE int64_t mv_now(const MvCtx *ctx);

/* Makes mv_now() the instant that _mv_now() gives from here on; see trust/pin.h. Call it once the
 * snapshot is taken, so that no row in that was written later than the instant. */
MV_PRIVATE void mv_fix_instant(const MvCtx *ctx);

/* The real time, for time-outs and for measuring. */
MV_PRIVATE int64_t mv_wall_clock(void);

typedef enum MvUnitRule { MV_UNIT_OPTIONAL, MV_UNIT_REQUIRED } MvUnitRule;

/* Reads `90`, `15m`, `6 hours`. An error names `what`. */
MV_PRIVATE int64_t mv_duration_parse(MvCtx *ctx, const char *what, const char *text,
                                     MvUnitRule rule);

/* In the largest of d, h, m and s that divides it. */
MV_PRIVATE const char *mv_duration_text(MvCtx *ctx, int64_t duration);

/* `YYYY-MM-DD HH:MM:SS` in UTC, with a fraction if there is one. */
MV_PRIVATE const char *mv_time_text(MvCtx *ctx, int64_t instant);

#endif
