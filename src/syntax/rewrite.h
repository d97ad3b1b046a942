/* Editing the text of a query without changing what its columns are called. */
#ifndef MV_SYNTAX_REWRITE_H
#define MV_SYNTAX_REWRITE_H

#include "syntax/parse.h"

/* SQLite never takes a name in backticks for a string, as it may one in double quotes. */
MV_PRIVATE const char *mv_in_backticks(MvCtx *ctx, const char *name);

/* The parsed text with the edits made. `typed` has a token for each of its tokens, and gives the
 * names that result columns are to keep. */
MV_PRIVATE const char *mv_edit_keeping_names(MvCtx *ctx, const MvTokens *typed,
                                             const MvParsed *parsed, MvEdits *edits);

#endif
