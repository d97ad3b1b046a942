/* Counts the DDL statements that others have run. Each one, mvmod's too, adds 1 to SQLite's schema
 * version, so the catalog keeps the total of mvmod's own. */
#ifndef MV_CATALOG_DDL_H
#define MV_CATALOG_DDL_H

#include "base/context.h"

/* Just after the outermost lock is taken, and just before it commits. */
MV_PRIVATE void mv_begin_own_ddl(MvCtx *ctx);
MV_PRIVATE void mv_end_own_ddl(MvCtx *ctx);

/* Only the difference between two of these means anything. */
MV_PRIVATE int64_t mv_count_foreign_ddl(MvCtx *ctx);

#endif
