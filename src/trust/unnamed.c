#include "trust/unnamed.h"

#include "schema/inputs.h"
#include "schema/scope.h"
#include "syntax/expr.h"

static void mark_values(const MvParsed *parsed, const MvCore *core, bool *is_value) {
  for (int i = 0; i < core->expressions.count; i++) {
    const MvExpr *root = core->expressions.items[i];
    for (const MvExpr *at = root; at; at = mv_expr_next(root, at))
      if (at->kind == MV_EXPR_COLUMN && !at->qualifier)
        is_value[at->first] = parsed->tokens.items[at->first].text[0] == '"';
  }
}

/* A result column without an alias is named by its text, or by the word at its heart. */
static void add_result_names(MvCtx *ctx, const MvParsed *parsed, const MvCore *core,
                             const bool *is_value, MvNames *names) {
  for (int i = 0; i < core->column_count; i++) {
    const MvResultColumn *column = &core->columns[i];
    if (column->alias) continue;
    MV_APPEND(ctx, names->items, names->count,
              mv_tokens_text(ctx, &parsed->tokens, column->first, column->end));
    int at = column->first;
    while (at < column->end && !is_value[at]) at++;
    if (at < column->end)
      MV_APPEND(ctx, names->items, names->count, mv_token_name(ctx, &parsed->tokens.items[at]));
  }
}

static void add_input_columns(MvCtx *ctx, const char *query, MvNames *names) {
  MvObjects inputs = mv_direct_inputs(ctx, query, "main");
  for (int i = 0; i < inputs.count; i++) {
    /* Quotes are normalized before an unqualified table is tied to its database. */
    MvObject meanings[] = {inputs.items[i], mv_object_unqualified(ctx, inputs.items[i].name)};
    for (int j = 0; j < MV_COUNT(meanings); j++) {
      MvNames columns = mv_column_names(ctx, &meanings[j]);
      for (int k = 0; k < columns.count; k++)
        MV_APPEND(ctx, names->items, names->count, columns.items[k]);
    }
  }
}

/* SQLite makes up names too: rowid, column1, `a:1` for a second `a`, and text with its comments. */
static bool may_be_name(MvCtx *ctx, const MvNames *names, const char *word) {
  const char *colon = strrchr(word, ':');
  return mv_names_search(names, word) || mv_is_rowid_name(word) ||
         (mv_has_prefix(word, "column") && mv_is_digit(word[6])) || strstr(word, "/*") ||
         strstr(word, "--") ||
         (colon && mv_names_search(names, mv_copy_bytes(ctx, word, (size_t)(colon - word))));
}

MvNames mv_unnamed_words(MvCtx *ctx, const char *query) {
  const MvParsed *parsed = mv_ok(ctx) ? mv_parse(ctx, query) : NULL;
  bool *is_value = parsed ? mv_alloc(ctx, sizeof(bool) * (size_t)parsed->tokens.count) : NULL;
  if (!is_value) return (MvNames){0};
  MvNames names = {0};
  for (int i = 0; i < parsed->select_count; i++)
    for (int j = 0; j < parsed->selects[i]->core_count; j++) {
      mark_values(parsed, parsed->selects[i]->cores[j], is_value);
      add_result_names(ctx, parsed, parsed->selects[i]->cores[j], is_value, &names);
    }
  const MvToken *tokens = parsed->tokens.items;
  for (int i = 0; i < parsed->tokens.count; i++)
    if (!is_value[i] && tokens[i].kind != MV_TOKEN_SYMBOL && tokens[i].kind != MV_TOKEN_NUMBER)
      MV_APPEND(ctx, names.items, names.count, mv_token_name(ctx, &tokens[i]));
  add_input_columns(ctx, query, &names);
  mv_names_sort(&names);
  MvNames unnamed = {0};
  for (int i = 0; i < parsed->tokens.count; i++) {
    const char *word = is_value[i] ? mv_token_name(ctx, &tokens[i]) : NULL;
    if (word && !may_be_name(ctx, &names, word)) MV_APPEND(ctx, unnamed.items, unnamed.count, word);
  }
  mv_names_sort(&unnamed);
  return mv_ok(ctx) ? unnamed : (MvNames){0};
}
