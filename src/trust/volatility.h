/* Whether a query can give other rows on the same data. */
#ifndef MV_TRUST_VOLATILITY_H
#define MV_TRUST_VOLATILITY_H

#include "base/text.h"

/* The first function of time, time zone or chance in the query or the plain views that it reads,
 * such as "random()" or "'now'", or NULL. A date function can also get 'now' from the data or an
 * expression; see maintain/clock.h. */
MV_PRIVATE const char *mv_volatile_part(MvCtx *ctx, const char *sql);

/* Whether the query, or a plain view that it reads, calls a date function. */
MV_PRIVATE bool mv_calls_date_function(MvCtx *ctx, const char *sql);

/* The arguments that make a date function read the clock or the time zone. */
MV_PRIVATE const MvNames *mv_clock_words(void);

/* SQLite marks these deterministic, although they can read the clock. */
MV_PRIVATE bool mv_is_date_function(const char *name);

#endif
