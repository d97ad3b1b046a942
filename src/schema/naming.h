/* PRAGMA short_column_names and full_column_names change what a query's columns are called, even in
 * its subqueries. Stored SQL has to mean the same on every connection, so mvmod works under the
 * default settings, and gives the host its own back. */
#ifndef MV_SCHEMA_NAMING_H
#define MV_SCHEMA_NAMING_H

#include "base/context.h"

/* Until `ctx` closes. */
MV_PRIVATE void mv_use_default_naming(MvCtx *ctx);

#endif
