/* The optional parts of SQLite that mvmod needs. */
#ifndef MV_API_FEATURES_H
#define MV_API_FEATURES_H

#include "base/context.h"

/* Fails, naming what this SQLite lacks. It reads no database, which may be locked or encrypted. */
MV_PRIVATE void mv_require_features(MvCtx *ctx);

#endif
