/* The catalog's format, and how an earlier one differs from the present one.
 *
 * The first write upgrades the catalog. Reading must not write, and may have no right to, so until
 * then readers are shown the catalog as the upgrade would leave it. */
#ifndef MV_CATALOG_FORMAT_H
#define MV_CATALOG_FORMAT_H

#include "base/value.h"

enum { MV_CATALOG_FORMAT = 2 };

/* The stored format, or 0 if there is no catalog. Fails on one that this build cannot use. */
MV_PRIVATE int mv_catalog_format(MvCtx *ctx);

/* Whether there is a catalog, in an earlier format. */
MV_PRIVATE bool mv_catalog_is_old(MvCtx *ctx);

/* For the upgrade: adds and fills the columns that such a catalog lacks. */
MV_PRIVATE void mv_catalog_add_columns(MvCtx *ctx);

/* mv_prepare() for a query that may run before the upgrade, and names a column that it adds. */
MV_PRIVATE sqlite3_stmt *mv_catalog_prepare(MvCtx *ctx, const char *sql, const MvValue *parameters);

#endif
