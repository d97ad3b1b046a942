/* What an error is about. SQLite gives most errors of compiling the one code SQLITE_ERROR, so only
 * their wording tells them apart. This is where that wording is kept. */
#ifndef MV_BASE_CAUSE_H
#define MV_BASE_CAUSE_H

#include "base/context.h"

typedef enum MvCause {
  MV_CAUSE_OTHER, /* also if there is no error */
  MV_CAUSE_SYNTAX,
  MV_CAUSE_NO_TABLE,
  MV_CAUSE_NO_COLUMN,
  MV_CAUSE_NO_INDEX,
  MV_CAUSE_MISFIT,       /* the names are there, but a change of columns has made them not fit */
  MV_CAUSE_NO_EXTENSION, /* a function, collation, module or database that a connection adds */
  MV_CAUSE_UNSAFE,       /* something direct-only, in a view */
  MV_CAUSE_AUTHORIZER
} MvCause;

MV_PRIVATE MvCause mv_cause(const MvCtx *failed);

/* Whether the SQL names anything that is not there. */
MV_PRIVATE bool mv_is_about_missing(const MvCtx *failed);

/* For an error such as "no such table: t", all that follows the colon and the space. */
MV_PRIVATE const char *mv_missing_name(const MvCtx *failed);

/* Whether it is mvmod's own error about a column or a call that the authorizer turns into NULL. */
#define MV_AUTHORIZER_HIDES "the authorizer hides"
MV_PRIVATE bool mv_is_about_masking(const MvCtx *failed);

/* If the error ends by quoting an argument, such as a JSON path or a search, that end; or NULL. */
MV_PRIVATE const char *mv_quoted_input(const MvCtx *failed);

#endif
