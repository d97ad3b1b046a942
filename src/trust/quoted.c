#include "trust/quoted.h"

#include "base/memo.h"
#include "schema/inputs.h"
#include "syntax/expr.h"
#include "trust/normalize.h"
#include "trust/volatility.h"

/* Settling replaces one token by one, so the two texts keep in step. */
static bool became_string(const MvTokens *typed, const MvTokens *normalized, int at) {
  return at < typed->count && at < normalized->count && typed->items[at].text[0] == '"' &&
         normalized->items[at].kind == MV_TOKEN_STRING;
}

static const char *embed_as_it_is(MvCtx *ctx, const char *sql, const void *unused) {
  (void)ctx, (void)unused;
  return sql;
}

static void add_words_of_view(MvCtx *ctx, MvQuotedWords *words, const MvObject *view) {
  MvCtx trial = mv_child(ctx);
  const char *query = mv_view_query(&trial, view);
  MvTokens typed = mv_tokenize(&trial, query);
  MvTokens normalized = mv_tokenize(
      &trial, mv_normalize_quotes(&trial, query, embed_as_it_is, NULL, &(MvStrings){0}));
  int first = words->count;
  for (int i = 0; i < typed.count && mv_ok(&trial); i++) {
    if (typed.items[i].text[0] != '"') continue;
    const char *word = mv_token_name(ctx, &typed.items[i]);
    int at = first;
    while (at < words->count && !mv_same_name(words->items[at].word, word)) at++;
    if (at == words->count)
      MV_APPEND(ctx, words->items, words->count, (MvQuotedWord){.view = view->name, .word = word});
    if (at < words->count) words->items[at].is_string |= became_string(&typed, &normalized, i);
  }
  mv_tried(ctx, &trial);
}

static const void *find_quoted_words(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvQuotedWords *words = mv_alloc(ctx, sizeof *words);
  MvObjects inputs = mv_all_inputs(ctx, sql);
  for (int i = 0; words && i < inputs.count; i++)
    if (inputs.items[i].kind == MV_OBJECT_VIEW && strchr(inputs.items[i].sql, '"'))
      add_words_of_view(ctx, words, &inputs.items[i]);
  return words;
}

MvQuotedWords mv_quoted_words_below(MvCtx *ctx, const char *sql) {
  const MvQuotedWords *words = mv_memo(ctx, find_quoted_words, sql, NULL);
  return words ? *words : (MvQuotedWords){0};
}

void mv_warn_of_strings_below(MvCtx *ctx, const char *sql, MvStrings *warnings) {
  MvQuotedWords words = mv_quoted_words_below(ctx, sql);
  for (int i = 0; i < words.count; i++)
    if (words.items[i].is_string) mv_warn_of_string(ctx, words.items[i].word, warnings);
}

static void fail_no_column(MvCtx *ctx, const char *word) {
  mv_fail(ctx, "no such column: \"%w\" (if it is meant as a string, write %Q)", word, word);
}

void mv_refuse_lost_names(MvCtx *ctx, const char *typed, const char *normalized,
                          const char *earlier) {
  if (!earlier || !mv_ok(ctx)) return;
  MvTokens typed_tokens = mv_tokenize(ctx, typed);
  MvTokens normalized_tokens = mv_tokenize(ctx, normalized);
  MvTokens earlier_tokens = mv_tokenize(ctx, earlier);
  MvNames names = mv_words_in_quotes(ctx, &earlier_tokens, '`');
  MvNames strings = mv_words_in_quotes(ctx, &earlier_tokens, '\'');
  for (int i = 0; i < typed_tokens.count; i++) {
    if (!became_string(&typed_tokens, &normalized_tokens, i)) continue;
    const char *word = mv_token_name(ctx, &typed_tokens.items[i]);
    if (mv_names_search(&names, word) && !mv_names_search(&strings, word))
      fail_no_column(ctx, word);
  }
}

/* Dates, formats, patterns and JSON paths do not. */
static bool looks_like_name(const char *word) {
  char first = (char)(*word | 0x20);
  return ((first >= 'a' && first <= 'z') || *word == '_' || (*word & 0x80)) && !strpbrk(word, "%*");
}

typedef bool StringJudge(const MvExpr *string, const char *word);

typedef struct StringSearch {
  MvCtx *ctx;
  MvTokens typed;
  const MvTokens *normalized;
  StringJudge *is_suspect;
} StringSearch;

static void refuse_strings_in(const StringSearch *search, const MvCore *core, const MvExpr *root) {
  bool is_result = root->first >= core->column_list.first && root->end <= core->column_list.end;
  for (const MvExpr *at = root; at; at = mv_expr_next(root, at)) {
    bool is_label = is_result && at == root;
    if (at->kind != MV_EXPR_LITERAL || is_label ||
        !became_string(&search->typed, search->normalized, at->first))
      continue;
    const char *word = mv_expr_string(search->ctx, search->normalized, at);
    if (search->is_suspect(at, word)) fail_no_column(search->ctx, word);
  }
}

/* Fails at the first word that became a string and is suspect. */
static void refuse_strings(MvCtx *ctx, const char *typed, const char *normalized,
                           StringJudge *is_suspect) {
  const MvParsed *parsed = mv_ok(ctx) && strchr(typed, '"') ? mv_parse(ctx, normalized) : NULL;
  if (!parsed) return;
  StringSearch search = {ctx, mv_tokenize(ctx, typed), &parsed->tokens, is_suspect};
  for (int i = 0; i < parsed->select_count; i++) {
    for (int j = 0; j < parsed->selects[i]->core_count; j++) {
      const MvCore *core = parsed->selects[i]->cores[j];
      for (int k = 0; k < core->expressions.count; k++)
        refuse_strings_in(&search, core, core->expressions.items[k]);
    }
  }
}

static bool is_used_as_number(const MvExpr *string) {
  static const char *const functions[] = {"sum", "total", "avg", "abs", "round"};
  static const char *const operators[] = {"+", "-", "*", "/", "%"};
  const MvExpr *user = string->parent;
  if (!user) return false;
  if (user->kind == MV_EXPR_CAST) return mv_affinity_of(user->name) >= MV_AFFINITY_NUMERIC;
  if (user->kind == MV_EXPR_CALL) return MV_IS_ONE_OF(user->name, functions);
  return user->kind == MV_EXPR_BINARY && MV_IS_ONE_OF(user->name, operators);
}

static bool is_name_used_as_number(const MvExpr *string, const char *word) {
  return looks_like_name(word) && is_used_as_number(string);
}

void mv_refuse_strings_as_numbers(MvCtx *ctx, const char *typed, const char *normalized) {
  refuse_strings(ctx, typed, normalized, is_name_used_as_number);
}

static bool reads_a_column(const MvExpr *expr) {
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at))
    if (at->kind == MV_EXPR_COLUMN || at->select || (at->call && at->call->star)) return true;
  return false;
}

/* What the expression is matched against for equality or as a pattern, or NULL. */
static const MvExpr *matched_operand(const MvExpr *expr) {
  static const char *const equalities[] = {"=", "<>", "IS", "IS NOT"};
  const MvExpr *user = expr->parent;
  MvExpr *const *operands = user->operands.items;
  if (user->kind == MV_EXPR_BINARY)
    return MV_IS_ONE_OF(user->name, equalities) ? operands[!expr->position] : NULL;
  bool is_case_value = user->has_base && expr->position % 2 == 1 &&
                       expr->position < user->operands.count - user->has_else;
  bool is_listed = (user->kind == MV_EXPR_IN || user->kind == MV_EXPR_LIKE) && expr->position > 0;
  return is_case_value || is_listed ? operands[0] : NULL;
}

static bool is_ordering_test(const MvExpr *expr) {
  static const char *const operators[] = {"<", "<=", ">", ">="};
  return expr->kind == MV_EXPR_BETWEEN ||
         (expr->kind == MV_EXPR_BINARY && MV_IS_ONE_OF(expr->name, operators));
}

/* The nearest comparison or other test that the expression is part of, or NULL. */
static const MvExpr *enclosing_test(const MvExpr *expr) {
  static const char *const operators[] = {"=", "<>", "IS", "IS NOT", "NOT"};
  for (const MvExpr *at = expr->parent; at; at = at->parent) {
    bool is_operator = at->kind == MV_EXPR_BINARY || at->kind == MV_EXPR_UNARY;
    if (is_ordering_test(at) || (is_operator && MV_IS_ONE_OF(at->name, operators)) ||
        at->kind == MV_EXPR_IN || at->kind == MV_EXPR_LIKE || at->kind == MV_EXPR_ISNULL)
      return at;
  }
  return NULL;
}

static bool deals_in_times(const MvExpr *expr) {
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at))
    if (at->kind == MV_EXPR_CALL &&
        (mv_is_date_function(at->name) || mv_has_prefix(at->name, "current_")))
      return true;
  return false;
}

/* "Margin %" and "2024" are spelled like values, but can be columns. Such a word is refused where
 * a value makes no sense: as all that is aggregated, as text in arithmetic, as a pattern that is
 * compared for order, or in a test that no row could change. */
static bool is_senseless_value(const MvExpr *string, const char *word) {
  static const char *const aggregates[] = {"min", "max", "count", "sum", "total", "avg"};
  const MvExpr *user = string->parent;
  if (!user) return false;
  bool is_figures = !word[strspn(word, "0123456789+-.: TZUC")];
  if (user->kind == MV_EXPR_CALL && mv_is_date_function(user->name))
    return !is_figures && string->position == mv_same_name(user->name, "strftime");
  if (user->kind == MV_EXPR_CALL && user->call->argument_count == 1 &&
      MV_IS_ONE_OF(user->name, aggregates))
    return true;
  if (!is_figures && is_used_as_number(string)) return true;
  if (is_ordering_test(user) && strchr(word, '%')) return true;
  const MvExpr *test = enclosing_test(string);
  return test && !reads_a_column(test) && !(is_figures && deals_in_times(test));
}

static bool is_string_like_name(const MvExpr *string, const char *word) {
  const MvExpr *user = string->parent;
  if (!looks_like_name(word)) return is_senseless_value(string, word);
  if (!user) return true;
  if (user->kind == MV_EXPR_CALL && mv_is_date_function(user->name))
    return !mv_same_name(word, "now") && string->position == mv_same_name(user->name, "strftime");
  const MvExpr *other = matched_operand(string);
  return !other || !reads_a_column(other);
}

void mv_refuse_strings_like_names(MvCtx *ctx, const char *typed, const char *normalized) {
  refuse_strings(ctx, typed, normalized, is_string_like_name);
}
