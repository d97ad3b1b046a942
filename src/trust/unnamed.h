/* Telling, without compiling, which double-quoted words SQLite must take for strings. */
#ifndef MV_TRUST_UNNAMED_H
#define MV_TRUST_UNNAMED_H

#include "base/text.h"

/* The sorted words that the query uses only as values, and that neither it nor any of its inputs
 * defines. It leaves out every word that may be a name, and gives none after an error. */
MV_PRIVATE MvNames mv_unnamed_words(MvCtx *ctx, const char *query);

#endif
