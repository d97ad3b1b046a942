/* Writing a check's definition to the catalog. */
#ifndef MV_CHECK_SAVE_H
#define MV_CHECK_SAVE_H

#include "check/check.h"

/* Saves the check, and what it reads. */
MV_PRIVATE void mv_check_save(MvCtx *ctx, MvCheck *check);

#endif
