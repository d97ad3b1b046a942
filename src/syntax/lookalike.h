/* Characters that come with SQL copied from a web page or a word processor. They look like a space
 * or a quote, or cannot be seen at all, but SQLite reads them as letters of a name. */
#ifndef MV_SYNTAX_LOOKALIKE_H
#define MV_SYNTAX_LOOKALIKE_H

#include "base/context.h"

/* If the context has an error and `sql` has one outside quotes, adds which and where. Takes NULL.
 */
MV_PRIVATE void mv_point_out_lookalike(MvCtx *ctx, const char *sql);

#endif
