/* SQLite reads the clock afresh for each row that a statement returns, and a run has many
 * statements. So a run executes *pinned* text, in which the clock is _mv_now():
 *   SELECT CURRENT_DATE AS d FROM t WHERE ts > datetime('now', '-1 day')
 * becomes
 *   SELECT date(_mv_now()) AS d FROM t WHERE ts > datetime(_mv_now(), '-1 day')
 * That function is deterministic, and changes only at mv_fix_instant(). It is direct-only, so
 * pinned text cannot be vetted, and must never be stored as a query or shown as one to run. */
#ifndef MV_TRUST_PIN_H
#define MV_TRUST_PIN_H

#include "base/context.h"

/* For vetted SQL. The result has the same columns, and is `sql` itself if there is nothing to pin.
 * mv_volatile_part() finds whatever could not be pinned. Fails with SQLITE_AUTH if the authorizer
 * denies or hides a function that pinning brings in. */
MV_PRIVATE const char *mv_pinned(MvCtx *ctx, const char *sql);

#endif
