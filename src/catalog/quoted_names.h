/* The names under a view or a check that still compile once their column is gone: a double-quoted
 * word in a plain view becomes a string (trust/quoted.h), and a name in a subquery becomes the
 * outer query's (trust/inner_names.h). Only a record of what each meant before shows the loss. */
#ifndef MV_CATALOG_QUOTED_NAMES_H
#define MV_CATALOG_QUOTED_NAMES_H

#include "base/text.h"

/* `table` is _mv_views or _mv_checks, `id` a row of it, and `sql` what that row runs. */
MV_PRIVATE void mv_quoted_names_save(MvCtx *ctx, const char *table, int64_t id, const char *sql);

/* Fails if one that was saved no longer names its column. */
MV_PRIVATE void mv_quoted_names_require(MvCtx *ctx, const char *table, int64_t id, const char *sql);

/* Catalog format 1 has no such record, so this takes what each word means now for what it meant. */
MV_PRIVATE void mv_quoted_names_adopt(MvCtx *ctx);
#endif
