/* mv_create and mv_materialize. Each returns its JSON. */
#ifndef MV_DEFINE_CREATE_H
#define MV_DEFINE_CREATE_H

#include "base/option.h"

MV_PRIVATE const char *mv_create(MvCtx *ctx, const char *name, const char *query,
                                 const MvOptions *options);
MV_PRIVATE const char *mv_materialize(MvCtx *ctx, const char *name, const MvOptions *options);

#endif
