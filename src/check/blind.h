/* Checks that compile and run, but could not see a bad row. */
#ifndef MV_CHECK_BLIND_H
#define MV_CHECK_BLIND_H

#include "check/form.h"

/* Fails if a range's bound is meant as a number or a time, but is not read as one, such as "1,000".
 * mv_check_form() accepts such a check, so that one that is already saved can be switched off. */
MV_PRIVATE void mv_refuse_unread_bounds(const MvCheckForm *form);

/* Fails `ctx` if the authorizer hides something that the check's result depends on. */
MV_PRIVATE void mv_refuse_masked_check(MvCtx *ctx, MvCheckForm form);

#endif
