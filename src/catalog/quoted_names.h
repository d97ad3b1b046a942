/* The double-quoted words that name columns in the plain views under a view or a check. If such a
 * column goes, the plain view still compiles, and gives its name as a string. Only a record of what
 * the word meant before can tell that from a string that was meant. See trust/quoted.h. */
#ifndef MV_CATALOG_QUOTED_NAMES_H
#define MV_CATALOG_QUOTED_NAMES_H

#include "base/text.h"

/* `table` is _mv_views or _mv_checks, `id` a row of it, and `sql` what that row runs. */
MV_PRIVATE void mv_quoted_names_save(MvCtx *ctx, const char *table, int64_t id, const char *sql);

/* Fails if one that was saved is now a string. */
MV_PRIVATE void mv_quoted_names_require(MvCtx *ctx, const char *table, int64_t id, const char *sql);

/* Catalog format 1 has no such record, so this takes what each word means now for what it meant. */
MV_PRIVATE void mv_quoted_names_adopt(MvCtx *ctx);
#endif
