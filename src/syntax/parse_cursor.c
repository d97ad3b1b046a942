/* The parser's view of the tokens: looking ahead, nesting, and which words can be names. */
#include "syntax/parser.h"

const MvToken *mv_parser_peek(const MvParser *parser, int ahead) {
  const MvTokens *tokens = &parser->parsed->tokens;
  bool there = mv_ok(parser->ctx) && ahead < tokens->count - parser->at;
  return &tokens->items[there ? parser->at + ahead : tokens->count];
}

bool mv_parser_sees_at(const MvParser *parser, int ahead, const char *word) {
  return mv_token_is(mv_parser_peek(parser, ahead), word);
}

bool mv_parser_sees(const MvParser *parser, const char *word) {
  return mv_parser_sees_at(parser, 0, word);
}

bool mv_parser_accept(MvParser *parser, const char *word) {
  if (!mv_parser_sees(parser, word)) return false;
  parser->at++;
  return true;
}

static const char *find_keyword(const MvToken *token, const char *const *words) {
  while (*words && !mv_token_is(token, *words)) words++;
  return *words;
}

const char *mv_parser_accept_any(MvParser *parser, const char *const *words) {
  const char *word = find_keyword(mv_parser_peek(parser, 0), words);
  if (word) parser->at++;
  return word;
}

void mv_parser_fail(MvParser *parser, const char *expected) {
  enum { SHOWN_BYTES = 40 };
  const MvToken *token = mv_parser_peek(parser, 0);
  if (token->kind == MV_TOKEN_END) {
    mv_fail(parser->ctx, "cannot read the query: expected %s at its end", expected);
    return;
  }
  int shown = token->size < SHOWN_BYTES ? token->size : SHOWN_BYTES;
  while (shown > 0 && shown < token->size && (token->text[shown] & 0xc0) == 0x80) shown--;
  mv_fail(parser->ctx, "cannot read the query: expected %s near \"%.*s\"", expected, shown,
          token->text);
}

void mv_parser_expect(MvParser *parser, const char *word) {
  if (!mv_parser_accept(parser, word)) mv_parser_fail(parser, word);
}

void mv_parser_descend(MvParser *parser) {
  if (++parser->depth > MV_MAX_NESTING)
    mv_fail(parser->ctx, "the query nests more than %d levels deep; move a part into a view or CTE",
            MV_MAX_NESTING);
}

void mv_parser_open(MvParser *parser) {
  mv_parser_expect(parser, "(");
  mv_parser_descend(parser);
}

void mv_parser_close(MvParser *parser) {
  mv_parser_expect(parser, ")");
  parser->depth--;
}

/* SQLite takes every other keyword as a name wherever it would make no sense as a keyword. */
static bool is_reserved_word(const MvToken *token) {
  static const char *const reserved[] = {
      "ADD",     "ALL",        "ALTER",       "AND",     "AS",       "AUTOINCREMENT",
      "BETWEEN", "CASE",       "CHECK",       "COLLATE", "COMMIT",   "CONSTRAINT",
      "CREATE",  "DEFAULT",    "DEFERRABLE",  "DELETE",  "DISTINCT", "DROP",
      "ELSE",    "ESCAPE",     "EXCEPT",      "EXISTS",  "FOREIGN",  "FROM",
      "GROUP",   "HAVING",     "IN",          "INDEX",   "INSERT",   "INTERSECT",
      "INTO",    "IS",         "ISNULL",      "JOIN",    "LIMIT",    "NOT",
      "NOTHING", "NOTNULL",    "NULL",        "ON",      "OR",       "ORDER",
      "PRIMARY", "REFERENCES", "RETURNING",   "SELECT",  "SET",      "TABLE",
      "THEN",    "TO",         "TRANSACTION", "UNION",   "UNIQUE",   "UPDATE",
      "USING",   "VALUES",     "WHEN",        "WHERE",   NULL};
  return find_keyword(token, reserved) != NULL;
}

bool mv_parser_sees_name(const MvParser *parser, int ahead) {
  const MvToken *token = mv_parser_peek(parser, ahead);
  if (token->kind == MV_TOKEN_WORD) return !is_reserved_word(token);
  return token->kind == MV_TOKEN_QUOTED || token->kind == MV_TOKEN_STRING;
}

bool mv_parser_sees_window_clause(const MvParser *parser) {
  return mv_parser_sees(parser, "WINDOW") && mv_parser_sees_name(parser, 1) &&
         mv_parser_sees_at(parser, 2, "AS");
}

bool mv_parser_sees_subquery(const MvParser *parser) {
  static const char *const starts[] = {"SELECT", "VALUES", "WITH", NULL};
  return mv_parser_sees(parser, "(") && find_keyword(mv_parser_peek(parser, 1), starts);
}

const char *mv_parse_name(MvParser *parser) {
  if (!mv_parser_sees_name(parser, 0)) {
    mv_parser_fail(parser, "a name");
    return "";
  }
  return mv_token_name(parser->ctx, &parser->parsed->tokens.items[parser->at++]);
}

MvNames mv_parse_name_list(MvParser *parser) {
  MvNames names = {0};
  mv_parser_expect(parser, "(");
  do {
    MV_APPEND(parser->ctx, names.items, names.count, mv_parse_name(parser));
    /* SQLite's grammar lets these follow a CTE's column, and ignores them in a stored view. */
    if (mv_parser_accept(parser, "COLLATE")) mv_parse_name(parser);
    if (!mv_parser_accept(parser, "ASC")) mv_parser_accept(parser, "DESC");
  } while (mv_parser_accept(parser, ","));
  mv_parser_expect(parser, ")");
  return names;
}

const char *mv_parse_alias(MvParser *parser) {
  static const char *const need_as[] = {"CROSS", "FULL",  "INNER",   "LEFT", "NATURAL",
                                        "OUTER", "RIGHT", "INDEXED", NULL};
  if (mv_parser_accept(parser, "AS")) return mv_parse_name(parser);
  if (!mv_parser_sees_name(parser, 0) || find_keyword(mv_parser_peek(parser, 0), need_as) ||
      mv_parser_sees_window_clause(parser))
    return NULL;
  return mv_parse_name(parser);
}
