/* The way from an earlier catalog format to the present one. */
#ifndef MV_CATALOG_UPGRADE_H
#define MV_CATALOG_UPGRADE_H

#include "base/context.h"

/* Does nothing unless there is a catalog in an earlier format. Needs the write lock. */
MV_PRIVATE void mv_catalog_upgrade(MvCtx *ctx);

#endif
