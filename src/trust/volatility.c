#include "trust/volatility.h"

#include "base/memo.h"
#include "schema/inputs.h"
#include "syntax/token.h"
#include "trust/vet.h"

bool mv_is_date_function(const char *name) {
  static const char *const names[] = {"date",      "time",     "datetime", "julianday",
                                      "unixepoch", "strftime", "timediff"};
  return MV_IS_ONE_OF(name, names);
}

const MvNames *mv_clock_words(void) {
  static const char *const words[] = {"now", "localtime", "utc", "subsec", "subsecond"};
  static const MvNames names = {(const char **)words, MV_COUNT(words)};
  return &names;
}

/* Whether the call whose "(" is at `open` leaves out the time, which then means now. */
static bool omits_time(const MvTokens *tokens, int open, bool takes_format) {
  if (mv_token_is(&tokens->items[open + 1], ")")) return true;
  for (int i = open + 1, depth = 1; takes_format && i < tokens->count; i++) {
    const MvToken *token = &tokens->items[i];
    depth += mv_token_is(token, "(") - mv_token_is(token, ")");
    if (depth == 1 && mv_token_is(token, ",")) return false;
    if (depth == 0) return true;
  }
  return false;
}

typedef struct ClockUse {
  bool calls_date_function;
  const char *clock_word; /* it may reach a date function from anywhere in the text */
  const char *found;
} ClockUse;

static void look_for_volatility(MvCtx *ctx, const char *sql, ClockUse *use) {
  MvFunctions functions = mv_functions_called(ctx, sql);
  for (int i = 0; i < functions.count && !use->found; i++)
    if (!functions.items[i].deterministic)
      use->found = mv_format(ctx, "%s()", functions.items[i].name);
  MvTokens tokens = mv_tokenize(ctx, sql);
  for (int i = 0; i < tokens.count && !use->found; i++) {
    const MvToken *token = &tokens.items[i];
    bool is_call = mv_token_is(token + 1, "(");
    if (!is_call && token->kind != MV_TOKEN_STRING && token->text[0] != '"') continue;
    const char *name = mv_token_name(ctx, token);
    if (is_call && mv_is_date_function(name)) {
      use->calls_date_function = true;
      if (omits_time(&tokens, i + 1, mv_same_name(name, "strftime")))
        use->found = mv_format(ctx, "%s() without a time", name);
    } else if (!use->clock_word && mv_names_find(mv_clock_words(), name) >= 0) {
      use->clock_word = mv_format(ctx, "%Q", name);
    }
  }
}

static const void *find_volatility(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  ClockUse *use = mv_alloc(ctx, sizeof *use);
  if (!use) return NULL;
  look_for_volatility(ctx, sql, use);
  MvObjects inputs = mv_all_inputs(ctx, sql);
  for (int i = 0; i < inputs.count; i++)
    if (inputs.items[i].kind == MV_OBJECT_VIEW)
      look_for_volatility(ctx, mv_view_query(ctx, &inputs.items[i]), use);
  if (!use->found && use->calls_date_function) use->found = use->clock_word;
  return use;
}

const char *mv_volatile_part(MvCtx *ctx, const char *sql) {
  const ClockUse *use = mv_memo(ctx, find_volatility, sql, NULL);
  return use ? use->found : NULL;
}

bool mv_calls_date_function(MvCtx *ctx, const char *sql) {
  const ClockUse *use = mv_memo(ctx, find_volatility, sql, NULL);
  return use && use->calls_date_function;
}
