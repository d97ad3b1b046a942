#include "syntax/lookalike.h"

#include "syntax/token.h"

typedef struct Lookalikes {
  unsigned first; /* code point */
  unsigned last;
  const char *what;
  const char *fix;
} Lookalikes;

/* 0 unless a UTF-8 character of two or three bytes starts here. */
static unsigned code_point_at(const unsigned char *at) {
  if ((at[0] & 0xe0) == 0xc0) return (at[0] & 0x1fU) << 6 | (at[1] & 0x3fU);
  if ((at[0] & 0xf0) != 0xe0 || !at[1]) return 0;
  return (at[0] & 0x0fU) << 12 | (at[1] & 0x3fU) << 6 | (at[2] & 0x3fU);
}

static const Lookalikes *find_lookalike(unsigned code_point) {
  static const char space[] = "put an ordinary space in its place";
  static const Lookalikes known[] = {
      {0x00a0, 0x00a0, "a no-break space", space},
      {0x202f, 0x202f, "a no-break space", space},
      {0x2000, 0x200a, "a typographic space", space},
      {0x2028, 0x2029, "a line separator", space},
      {0x3000, 0x3000, "a full-width space", space},
      {0x00ad, 0x00ad, "an invisible character", "remove it"},
      {0x200b, 0x200f, "an invisible character", "remove it"},
      {0x2060, 0x2060, "an invisible character", "remove it"},
      {0xfeff, 0xfeff, "an invisible character", "remove it"},
      {0x2018, 0x201f, "a curly quote", "use a straight one"},
      {0x2010, 0x2015, "a typographic dash", "use a hyphen"},
      {0x2212, 0x2212, "a typographic minus", "use a hyphen"},
  };
  for (int i = 0; i < MV_COUNT(known); i++)
    if (code_point >= known[i].first && code_point <= known[i].last) return &known[i];
  return NULL;
}

static int line_of(const char *sql, const char *at) {
  int line = 1;
  for (; sql < at; sql++) line += *sql == '\n';
  return line;
}

static bool point_out_in_token(MvCtx *ctx, const char *sql, const MvToken *token) {
  enum { MOST_SHOWN = 60 };
  for (int i = 0; i < token->size; i++) {
    unsigned code_point = code_point_at((const unsigned char *)token->text + i);
    const Lookalikes *found = find_lookalike(code_point);
    if (!found) continue;
    int after = i + (code_point < 0x800 ? 2 : 3);
    int rest = after < token->size && token->size < MOST_SHOWN ? token->size - after : 0;
    mv_reword(ctx, "%s; line %d of the SQL has %s, at %.*s<U+%04X>%.*s; %s", mv_error(ctx),
              line_of(sql, token->text), found->what, i < MOST_SHOWN ? i : 0, token->text,
              code_point, rest, rest ? token->text + after : "", found->fix);
    return true;
  }
  return false;
}

void mv_point_out_lookalike(MvCtx *ctx, const char *sql) {
  if (ctx->rc != SQLITE_ERROR || !sql) return;
  MvCtx scratch = mv_child(ctx);
  MvTokens tokens = mv_tokenize(&scratch, sql);
  for (int i = 0; i < tokens.count; i++) {
    const MvToken *token = &tokens.items[i];
    bool is_bare = token->kind != MV_TOKEN_STRING && token->kind != MV_TOKEN_QUOTED;
    if (is_bare && point_out_in_token(ctx, sql, token)) break;
  }
  mv_close(&scratch);
}
