/* Taking views away, or their names. Each needs the write lock, and returns its JSON. */
#ifndef MV_DEFINE_REMOVE_H
#define MV_DEFINE_REMOVE_H

#include "base/context.h"

MV_PRIVATE const char *mv_drop(MvCtx *ctx, const char *name, bool cascade, bool if_exists);
MV_PRIVATE const char *mv_unmaterialize(MvCtx *ctx, const char *name);
MV_PRIVATE const char *mv_rename(MvCtx *ctx, const char *name, const char *new_name);
MV_PRIVATE const char *mv_uninstall(MvCtx *ctx);

#endif
