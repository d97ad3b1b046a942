/* Splits SQL text into tokens exactly as SQLite does. White space and comments are left out. */
#ifndef MV_SYNTAX_TOKEN_H
#define MV_SYNTAX_TOKEN_H

#include "base/context.h"

typedef enum MvTokenKind {
  MV_TOKEN_END,    /* follows the last token */
  MV_TOKEN_WORD,   /* a keyword or a bare name */
  MV_TOKEN_QUOTED, /* "name", [name] or `name` */
  MV_TOKEN_STRING, /* 'text' */
  MV_TOKEN_NUMBER,
  MV_TOKEN_BLOB,     /* x'00' */
  MV_TOKEN_VARIABLE, /* ?1, :name, @name, $name */
  MV_TOKEN_SYMBOL,   /* punctuation or an operator */
  MV_TOKEN_ILLEGAL   /* such as an unclosed quote */
} MvTokenKind;

typedef struct MvToken {
  MvTokenKind kind;
  int size;
  const char *text; /* points into the SQL */
} MvToken;

typedef struct MvTokens {
  const char *sql;
  MvToken *items; /* items[count] is MV_TOKEN_END, also after an error */
  int count;
} MvTokens;

/* Takes any text. `sql` must outlive the result. */
MV_PRIVATE MvTokens mv_tokenize(MvCtx *ctx, const char *sql);

/* Whether the token is this keyword (in any case, unquoted) or this symbol. */
MV_PRIVATE bool mv_token_is(const MvToken *token, const char *word);

/* Whether the token is this name, bare or quoted. The name must hold no quote. */
MV_PRIVATE bool mv_token_names(const MvToken *token, const char *name);

/* The token's text without its quotes. */
MV_PRIVATE const char *mv_token_name(MvCtx *ctx, const MvToken *token);

/* The source text from token `first` up to but not including token `end`. */
MV_PRIVATE const char *mv_tokens_text(MvCtx *ctx, const MvTokens *tokens, int first, int end);

/* Replaces tokens `first` up to `end` by `text`. With first == end, it inserts before `first`. */
typedef struct MvEdit {
  int first;
  int end;
  const char *text;
} MvEdit;

typedef struct MvEdits {
  MvEdit *items;
  int count;
} MvEdits;

MV_PRIVATE void mv_edit(MvCtx *ctx, MvEdits *edits, int first, int end, const char *text);

/* mv_tokens_text() with the edits that lie inside the range applied. They may have been added in
 * any order, and must not overlap. Insertions at one place keep their order and precede a
 * replacement that starts there; those at `first` and at `end` count as inside. A space is added
 * where new text would run into its neighbour. */
MV_PRIVATE const char *mv_tokens_edited(MvCtx *ctx, const MvTokens *tokens, int first, int end,
                                        const MvEdits *edits);

#endif
