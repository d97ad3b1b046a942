/* The name of a check that is saved without one: subject_column_type, then _2, _3 and so on.
 *
 * The name decides what INSERT OR REPLACE replaces. An edited check should take the place of its
 * old self, and a script should be safe to run again, but no other check may be lost that way. */
#ifndef MV_DEFINE_CHECK_NAMES_H
#define MV_DEFINE_CHECK_NAMES_H

#include "base/option.h"
#include "check/check.h"

/* Whether two compiled checks test the same thing, whatever their names and severities. */
MV_PRIVATE bool mv_same_test(MvCtx *ctx, const MvCheck *a, const MvCheck *b);

/* The name of the saved check that this one is, or is an edit of; otherwise one that is free. */
MV_PRIVATE const char *mv_default_check_name(MvCtx *ctx, const MvCheck *check,
                                             const MvInsert *insert);

/* Whether `saved` has the check's id, its name, or its SQL as typed. */
MV_PRIVATE bool mv_may_be_earlier_self(MvCtx *ctx, const MvCheck *saved, const MvCheck *check);

#endif
