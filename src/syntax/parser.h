/* What the files of the parser share. Everything else uses syntax/parse.h.
 *
 * After an error, the parser sees only the end of the text, so every rule runs out by itself. A
 * rule returns NULL only after an error. */
#ifndef MV_SYNTAX_PARSER_H
#define MV_SYNTAX_PARSER_H

#include "syntax/parse.h"

typedef struct MvParser {
  MvCtx *ctx;
  MvParsed *parsed;
  int at; /* the next token */
  int depth;
  MvSelect *select; /* the innermost being read */
  MvCore *core;     /* NULL outside a core */
} MvParser;

/* parse_cursor.c */

MV_PRIVATE const MvToken *mv_parser_peek(const MvParser *parser, int ahead);
MV_PRIVATE bool mv_parser_sees(const MvParser *parser, const char *word);
MV_PRIVATE bool mv_parser_sees_at(const MvParser *parser, int ahead, const char *word);
MV_PRIVATE bool mv_parser_accept(MvParser *parser, const char *word);
MV_PRIVATE void mv_parser_expect(MvParser *parser, const char *word);
MV_PRIVATE void mv_parser_fail(MvParser *parser, const char *expected);

/* Takes the next token if it is in the NULL-terminated `words`, and returns that word or NULL. */
MV_PRIVATE const char *mv_parser_accept_any(MvParser *parser, const char *const *words);

/* One level of nesting. Opening and closing also take the parenthesis. */
MV_PRIVATE void mv_parser_descend(MvParser *parser);
MV_PRIVATE void mv_parser_open(MvParser *parser);
MV_PRIVATE void mv_parser_close(MvParser *parser);

MV_PRIVATE bool mv_parser_sees_name(const MvParser *parser, int ahead);
MV_PRIVATE bool mv_parser_sees_window_clause(const MvParser *parser);
MV_PRIVATE bool mv_parser_sees_subquery(const MvParser *parser);
MV_PRIVATE const char *mv_parse_name(MvParser *parser);
MV_PRIVATE MvNames mv_parse_name_list(MvParser *parser); /* with its parentheses */
MV_PRIVATE const char *mv_parse_alias(MvParser *parser); /* NULL if there is none */

/* parse.c */

MV_PRIVATE MvSelect *mv_parse_subquery(MvParser *parser); /* with its parentheses */

/* parse_from.c */

MV_PRIVATE void mv_parse_sources(MvParser *parser, MvSources *sources);

/* `owner`, here and below, is the expression that gains what is read as operands. With NULL, they
 * are whole expressions of the present core. */
MV_PRIVATE MvTableRef *mv_parse_table(MvParser *parser, MvExpr *owner);

/* parse_expr.c */

MV_PRIVATE MvExpr *mv_parse_expr(MvParser *parser, MvExpr *owner);

/* One or more, with commas between them. They are also added to `list`, if given. */
MV_PRIVATE void mv_parse_exprs(MvParser *parser, MvExpr *owner, MvExprs *list);
MV_PRIVATE MvExpr *mv_parse_values_row(MvParser *parser);

/* parse_call.c */

/* What follows a function's name. */
MV_PRIVATE void mv_parse_call(MvParser *parser, MvExpr *expr);

/* ORDER BY and its terms, if they are next. */
MV_PRIVATE void mv_parse_order(MvParser *parser, MvExpr *owner, MvOrderTerm **terms, int *count);
MV_PRIVATE void mv_parse_window_clause(MvParser *parser, MvCore *core);

/* Completes the windows of the core's calls from its WINDOW clause. */
MV_PRIVATE void mv_resolve_windows(const MvCore *core);

#endif
