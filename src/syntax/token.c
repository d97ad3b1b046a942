#include "syntax/token.h"

#include "base/text.h"

#include <stdlib.h>

static bool is_hex_digit(char c) {
  return mv_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f');
}

static bool starts_word(char c) {
  return (unsigned char)c >= 0x80 || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool continues_word(char c) {
  return starts_word(c) || mv_is_digit(c) || c == '$';
}

static const char *skip_word(const char *at) {
  while (continues_word(*at)) at++;
  return at;
}

static const char *skip_block_comment(const char *at) {
  for (at += 2; *at; at++)
    if (at[0] == '*' && at[1] == '/') return at + 2;
  return at;
}

/* Skips white space, comments and byte order marks. */
static const char *skip_blanks(const char *at) {
  for (;;) {
    if (mv_is_space(*at) && *at != '\v') { /* a vertical tab only continues white space */
      while (mv_is_space(*at)) at++;
    } else if (at[0] == '-' && at[1] == '-') {
      at += strcspn(at, "\n");
    } else if (at[0] == '/' && at[1] == '*' && at[2]) {
      at = skip_block_comment(at);
    } else if (at[0] == '\xef' && at[1] == '\xbb' && at[2] == '\xbf') {
      at += 3;
    } else {
      return at;
    }
  }
}

static MvToken token_between(MvTokenKind kind, const char *start, const char *end) {
  return (MvToken){kind, (int)(end - start), start};
}

static MvToken scan_quoted(const char *start) {
  bool bracket = *start == '[';
  const char *at = start + 1;
  for (; *at; at++) {
    if (*at != (bracket ? ']' : *start)) continue;
    if (bracket || at[1] != *start)
      return token_between(*start == '\'' ? MV_TOKEN_STRING : MV_TOKEN_QUOTED, start, at + 1);
    at++;
  }
  return token_between(MV_TOKEN_ILLEGAL, start, at);
}

static MvToken scan_blob(const char *start) {
  const char *at = start + 2;
  while (is_hex_digit(*at)) at++;
  bool valid = *at == '\'' && (at - start) % 2 == 0;
  at += strcspn(at, "'");
  return token_between(valid ? MV_TOKEN_BLOB : MV_TOKEN_ILLEGAL, start, *at ? at + 1 : at);
}

static const char *skip_digits(const char *at) {
  while (mv_is_digit(*at) || *at == '_') at++;
  return at;
}

static MvToken scan_number(const char *start) {
  const char *at = start;
  if (at[0] == '0' && (at[1] | 0x20) == 'x' && is_hex_digit(at[2])) {
    /* Before digit separators, a word could follow at once: 0x1_a was 0x1 AS _a. */
    bool separators = sqlite3_libversion_number() >= 3046000;
    for (at += 2; is_hex_digit(*at) || (separators && *at == '_');) at++;
    if (!separators) return token_between(MV_TOKEN_NUMBER, start, at);
  } else {
    at = skip_digits(at);
    if (*at == '.') at = skip_digits(at + 1);
    if ((*at | 0x20) == 'e') {
      const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
      if (mv_is_digit(*exponent)) at = skip_digits(exponent);
    }
  }
  const char *end = skip_word(at);
  return token_between(end == at ? MV_TOKEN_NUMBER : MV_TOKEN_ILLEGAL, start, end);
}

/* Takes Tcl's forms too: $a::b and $a(b). */
static MvToken scan_named_variable(const char *start) {
  const char *at = start + 1;
  bool named = false;
  while (continues_word(*at) || (at[0] == ':' && at[1] == ':')) {
    named = named || *at != ':';
    at += *at == ':' ? 2 : 1;
  }
  if (named && *at == '(') {
    while (*at && *at != ')' && !mv_is_space(*at)) at++;
    if (*at != ')') return token_between(MV_TOKEN_ILLEGAL, start, at);
    at++;
  }
  return token_between(named ? MV_TOKEN_VARIABLE : MV_TOKEN_ILLEGAL, start, at);
}

static MvToken scan_symbol(const char *start) {
  static const char *const long_symbols[] = {"->>", "->", "==", "<=", "<>",
                                             "<<",  ">=", ">>", "!=", "||"};
  for (int i = 0; i < MV_COUNT(long_symbols); i++) {
    const char *symbol = long_symbols[i];
    if (*symbol == *start && strncmp(start, symbol, strlen(symbol)) == 0)
      return token_between(MV_TOKEN_SYMBOL, start, start + strlen(symbol));
  }
  bool known = strchr("(),.;+-*/%=<>&|~", *start) != NULL;
  return token_between(known ? MV_TOKEN_SYMBOL : MV_TOKEN_ILLEGAL, start, start + 1);
}

static MvToken scan_token(const char *at) {
  if ((*at | 0x20) == 'x' && at[1] == '\'') return scan_blob(at);
  if (starts_word(*at)) return token_between(MV_TOKEN_WORD, at, skip_word(at));
  if (mv_is_digit(*at) || (*at == '.' && mv_is_digit(at[1]))) return scan_number(at);
  if (*at == '?')
    return token_between(MV_TOKEN_VARIABLE, at, at + 1 + strspn(at + 1, "0123456789"));
  if (strchr("'\"`[", *at)) return scan_quoted(at);
  if (strchr("$@:#", *at)) return scan_named_variable(at);
  return scan_symbol(at);
}

/* Returns the number of tokens, and stores them and the end if there are `items`. */
static int scan_tokens(const char *sql, MvToken *items) {
  int count = 0;
  const char *at = skip_blanks(sql);
  for (; *at; count++) {
    MvToken token = scan_token(at);
    if (items) items[count] = token;
    at = skip_blanks(at + token.size);
  }
  if (items) items[count] = token_between(MV_TOKEN_END, at, at);
  return count;
}

MvTokens mv_tokenize(MvCtx *ctx, const char *sql) {
  static const MvToken only_end = {MV_TOKEN_END, 0, ""};
  if (!sql) sql = "";
  MvToken *items = mv_alloc(ctx, ((size_t)scan_tokens(sql, NULL) + 1) * sizeof *items);
  if (!items) return (MvTokens){sql, (MvToken *)&only_end, 0};
  return (MvTokens){sql, items, scan_tokens(sql, items)};
}

bool mv_token_is(const MvToken *token, const char *word) {
  if (token->kind != MV_TOKEN_WORD && token->kind != MV_TOKEN_SYMBOL) return false;
  return (token->text[0] | 0x20) == (word[0] | 0x20) &&
         sqlite3_strnicmp(token->text, word, token->size) == 0 && word[token->size] == '\0';
}

bool mv_token_names(const MvToken *token, const char *name) {
  if (token->kind != MV_TOKEN_QUOTED) return mv_token_is(token, name);
  return mv_token_is(&(MvToken){MV_TOKEN_WORD, token->size - 2, token->text + 1}, name);
}

const char *mv_token_name(MvCtx *ctx, const MvToken *token) {
  if (token->kind != MV_TOKEN_QUOTED && token->kind != MV_TOKEN_STRING)
    return mv_copy_bytes(ctx, token->text, (size_t)token->size);
  char *name = mv_alloc(ctx, (size_t)token->size);
  if (!name) return "";
  char quote = token->text[0];
  for (int from = 1, to = 0; from < token->size - 1; from++) {
    name[to++] = token->text[from];
    if (quote != '[' && token->text[from] == quote) from++;
  }
  return name;
}

static const char *token_stop(const MvToken *token) {
  return token->text + token->size;
}

const char *mv_tokens_text(MvCtx *ctx, const MvTokens *tokens, int first, int end) {
  if (first >= end || end > tokens->count) return "";
  const char *start = tokens->items[first].text;
  return mv_copy_bytes(ctx, start, (size_t)(token_stop(&tokens->items[end - 1]) - start));
}

void mv_edit(MvCtx *ctx, MvEdits *edits, int first, int end, const char *text) {
  MV_APPEND(ctx, edits->items, edits->count, (MvEdit){first, end, text});
}

static int compare_edits(const void *left, const void *right) {
  const MvEdit *a = *(const MvEdit *const *)left;
  const MvEdit *b = *(const MvEdit *const *)right;
  if (a->first != b->first) return a->first - b->first;
  if (a->end != b->end) return a->end - b->end;
  return (a > b) - (a < b);
}

/* Whether two characters that meet could be read as part of one token, or open a comment. */
static bool would_fuse(char left, char right) {
  if (continues_word(left)) return continues_word(right) || right == '\'';
  return (left == right && strchr("'\"`-", left)) || (left == '/' && right == '*');
}

static void append_apart(sqlite3_str *out, const char *start, const char *stop) {
  if (start >= stop) return;
  const char *so_far = sqlite3_str_value(out);
  if (so_far && would_fuse(so_far[sqlite3_str_length(out) - 1], *start))
    sqlite3_str_appendchar(out, 1, ' ');
  sqlite3_str_append(out, start, (int)(stop - start));
}

const char *mv_tokens_edited(MvCtx *ctx, const MvTokens *tokens, int first, int end,
                             const MvEdits *edits) {
  const MvEdit **inside = mv_alloc(ctx, (size_t)edits->count * sizeof *inside);
  if (!inside || first > end || end > tokens->count) return "";
  int count = 0;
  for (int i = 0; i < edits->count; i++)
    if (edits->items[i].first >= first && edits->items[i].end <= end)
      inside[count++] = &edits->items[i];
  qsort((void *)inside, (size_t)count, sizeof *inside, compare_edits);

  sqlite3_str *out = sqlite3_str_new(NULL);
  const char *at = tokens->items[first].text;
  const char *stop = first < end ? token_stop(&tokens->items[end - 1]) : at;
  for (int i = 0; i < count; i++) {
    const MvEdit *edit = inside[i];
    if (i > 0 && edit->first < inside[i - 1]->end)
      mv_fail_code(ctx, SQLITE_INTERNAL, "two rewrites of a query overlap");
    const char *start = edit->first < end ? tokens->items[edit->first].text : stop;
    append_apart(out, at, start);
    append_apart(out, edit->text, edit->text + strlen(edit->text));
    at = edit->first < edit->end ? token_stop(&tokens->items[edit->end - 1]) : start;
  }
  append_apart(out, at, stop);
  return mv_finish(ctx, out);
}
