/* Values from users' data, in messages.
 *
 * A value helps whoever made the call to find a bad row. But history and notifications outlive the
 * row, and reach other people. So a message carries each value between two marks, until it leaves:
 * to the caller with the values shown, and to the catalog with them withheld. */
#ifndef MV_BASE_PRIVACY_H
#define MV_BASE_PRIVACY_H

#include "base/context.h"

/* The text, marked as coming from the data. */
MV_PRIVATE const char *mv_private(MvCtx *ctx, const char *text);

/* For an error that a running statement has just given: marks the part that quotes its input. */
MV_PRIVATE void mv_mark_quoted_input(MvCtx *ctx, sqlite3_stmt *failed);

MV_PRIVATE bool mv_has_values(const char *message);

/* Each takes NULL too. The first only removes the marks, so it needs no memory. */
MV_PRIVATE void mv_show_values(char *message);
MV_PRIVATE const char *mv_withhold_values(MvCtx *ctx, const char *message);

#endif
