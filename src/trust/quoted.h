/* SQLite takes a double-quoted word for a string if no column has that name. So a misspelt or lost
 * column gives no error, but a constant. trust/normalize.h normalizes such words in mvmod's own
 * stored SQL; this file judges the outcome, and watches plain views, whose text mvmod cannot
 * change. */
#ifndef MV_TRUST_QUOTED_H
#define MV_TRUST_QUOTED_H

#include "base/text.h"

typedef struct MvQuotedWord {
  const char *view; /* the plain view that has it */
  const char *word;
  bool is_string; /* somewhere in that view */
} MvQuotedWord;

typedef struct MvQuotedWords {
  MvQuotedWord *items;
  int count;
} MvQuotedWords;

/* The double-quoted words of the plain views that the query reads, at any depth. */
MV_PRIVATE MvQuotedWords mv_quoted_words_below(MvCtx *ctx, const char *sql);

/* Adds a warning for each that is a string. */
MV_PRIVATE void mv_warn_of_strings_below(MvCtx *ctx, const char *sql, MvStrings *warnings);

/* In the calls below, `normalized` is what mv_normalize_quotes() made of `typed`. */

/* Fails if a word that was a name in `earlier`, the normalized text being replaced, is now a
 * string.
 */
MV_PRIVATE void mv_refuse_lost_names(MvCtx *ctx, const char *typed, const char *normalized,
                                     const char *earlier);

/* Fails if a query calculates with a word that became a string, as in sum("amout"). */
MV_PRIVATE void mv_refuse_strings_as_numbers(MvCtx *ctx, const char *typed, const char *normalized);

/* Fails unless each such word is plainly a value, as in status = "paid". A check on a misspelt
 * column would pass for ever. Both texts are queries. */
MV_PRIVATE void mv_refuse_strings_like_names(MvCtx *ctx, const char *typed, const char *normalized);

#endif
