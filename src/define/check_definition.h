/* Defining checks, as writes to mv_checks do. */
#ifndef MV_DEFINE_CHECK_DEFINITION_H
#define MV_DEFINE_CHECK_DEFINITION_H

#include "base/option.h"
#include "check/check.h"

/* Returns the id. A different check under a taken name fails with SQLITE_CONSTRAINT, unless
 * the statement replaces. */
MV_PRIVATE int64_t mv_check_insert(MvCtx *ctx, const MvOptions *columns, const MvInsert *insert);

MV_PRIVATE void mv_check_update(MvCtx *ctx, int64_t id, const MvOptions *columns);

/* For a view that is dropped: its checks and their history go. */
MV_PRIVATE void mv_checks_remove(MvCtx *ctx, const char *subject);

/* For a view that is renamed: its checks follow, also where their SQL spells out its name. */
MV_PRIVATE void mv_checks_rename(MvCtx *ctx, const char *old_name, const char *new_name);

#endif
