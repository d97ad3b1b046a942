/* mv_scheduler: one tick of the schedule. */
#ifndef MV_SCHEDULE_TICK_H
#define MV_SCHEDULE_TICK_H

#include "base/context.h"

#define MV_NO_BUDGET (INT64_MAX / 2)

/* Runs what is due, and returns its JSON. After the first run or audit it starts none once `budget`
 * has passed. With `raise` it then fails if anything needs attention. */
MV_PRIVATE const char *mv_tick(MvCtx *ctx, int64_t budget, bool raise);

#endif
