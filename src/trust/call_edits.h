/* Rewrites the function calls of a query, those in its plain views included. With the view
 * `v AS SELECT f(x) FROM t`, and an editor that makes g() of f(),
 *   SELECT * FROM v
 * becomes
 *   SELECT * FROM (SELECT g(x) AS `f(x)` FROM "main".t) AS "v" */
#ifndef MV_TRUST_CALL_EDITS_H
#define MV_TRUST_CALL_EDITS_H

#include "syntax/parse.h"

/* The query, or one of its plain views. */
typedef struct MvEditedText {
  MvCtx *ctx;
  const MvTokens *tokens;
  MvEdits edits;
} MvEditedText;

/* Is shown each call once, and may add edits inside it. */
typedef void MvCallEditor(MvEditedText *text, const MvExpr *call);

/* For a query that compiles. The result has the same columns, and only the views that changed are
 * written out in it. NULL if nothing changed, or if SQLite cannot compile the result, as when it is
 * nested too deeply. */
MV_PRIVATE const char *mv_edit_calls(MvCtx *ctx, const char *sql, MvCallEditor *editor);

/* Whether the function of this name is SQLite's, and not one that the host has put in its place. */
MV_PRIVATE bool mv_is_builtin(MvCtx *ctx, const char *function);

#endif
