/* Turning the SQL that a user typed into SQL that means the same whenever it runs. */
#ifndef MV_TRUST_NORMALIZE_H
#define MV_TRUST_NORMALIZE_H

#include "base/text.h"
#include "syntax/token.h"

/* The text without outer comments and semicolons, so that it can stand inside other SQL. Fails
 * unless it is one statement with balanced parentheses, within the limits on size and nesting. */
MV_PRIVATE const char *mv_sql_fragment(MvCtx *ctx, const char *text);

/* The same, for text that must be a query. */
MV_PRIVATE const char *mv_sql_query(MvCtx *ctx, const char *text);

/* The same, with room for what mvmod adds to SQL that was within the limit as typed. */
MV_PRIVATE const char *mv_sql_derived_query(MvCtx *ctx, const char *text);

/* The tokens alone: the same for two texts that differ only in white space and comments. */
MV_PRIVATE const char *mv_sql_signature(MvCtx *ctx, const char *sql);

/* Gives the query in which `text` is compiled. */
typedef const char *MvEmbedder(MvCtx *ctx, const char *text, const void *data);

/* Decides each double-quoted word for good: `name` if it names something now, else 'string', with a
 * warning. Fails if the text does not compile, or writes. */
MV_PRIVATE const char *mv_normalize_quotes(MvCtx *ctx, const char *text, MvEmbedder *embed,
                                           const void *data, MvStrings *warnings);

/* The sorted text of the tokens that are in this kind of quotes. */
MV_PRIVATE MvNames mv_words_in_quotes(MvCtx *ctx, const MvTokens *tokens, char quote);

/* Adds the warning that a double-quoted word is taken as a string, unless there are many. */
MV_PRIVATE void mv_warn_of_string(MvCtx *ctx, const char *word, MvStrings *warnings);

/* Adds the warnings of mv_normalize_quotes() again, from the text as typed and as normalized. */
MV_PRIVATE void mv_warn_of_strings(MvCtx *ctx, const char *typed, const char *normalized,
                                   MvStrings *warnings);

/* Finishes a query whose quotes are normalized. Tables found in an attached database are qualified,
 * temporary ones are refused, and result columns keep the names that they had as `typed`. If
 * normalizing found a column missing, it adds the inputs' columns to that error. */
MV_PRIVATE const char *mv_normalize_query(MvCtx *ctx, const char *typed, const char *query);

#endif
