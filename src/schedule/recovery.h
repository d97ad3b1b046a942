/* Bringing suspended and broken views back, or giving them up. */
#ifndef MV_SCHEDULE_RECOVERY_H
#define MV_SCHEDULE_RECOVERY_H

#include "base/context.h"

/* Needs the write lock. Returns its JSON. */
MV_PRIVATE const char *mv_resume(MvCtx *ctx, const char *name);

/* Makes a view due if what stopped it may have been put right: it is broken and its query compiles
 * again, or its watch sees a change (catalog/watch.h). Returns whether it did. */
MV_PRIVATE bool mv_heal(MvCtx *ctx, const char *name);

/* Turns a broken view into a plain one, if the missing_table setting says so and an input is gone
 * for good: not just a view that has yet to be built. Returns whether it did. */
MV_PRIVATE bool mv_give_up(MvCtx *ctx, const char *name);

#endif
