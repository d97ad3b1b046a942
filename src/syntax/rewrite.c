#include "syntax/rewrite.h"

const char *mv_in_backticks(MvCtx *ctx, const char *name) {
  sqlite3_str *quoted = sqlite3_str_new(NULL);
  sqlite3_str_appendchar(quoted, 1, '`');
  for (const char *at = name; *at; at++) sqlite3_str_appendchar(quoted, *at == '`' ? 2 : 1, *at);
  sqlite3_str_appendchar(quoted, 1, '`');
  return mv_finish(ctx, quoted);
}

/* A result column without an alias is named by its text, which the edits or vetting may change. In
 * a subquery, a lone word gives the name, also under COLLATE. */
static void keep_column_name(MvCtx *ctx, const MvTokens *typed, const MvResultColumn *column,
                             bool in_subquery, MvEdits *edits) {
  const MvExpr *heart = column->expr;
  while (in_subquery && heart && heart->kind == MV_EXPR_COLLATE) heart = heart->operands.items[0];
  if (!heart || column->alias || heart->kind == MV_EXPR_COLUMN) return;
  bool may_change = false;
  for (int i = column->first; i < column->end; i++)
    may_change |= typed->items[i].text[0] == '"' || mv_token_is(&typed->items[i], "FROM");
  for (int i = 0; i < edits->count && !may_change; i++)
    may_change = edits->items[i].first > column->first ? edits->items[i].first < column->end
                                                       : edits->items[i].end > column->first;
  if (!may_change) return;
  const char *name = in_subquery && heart->kind == MV_EXPR_LITERAL
                         ? mv_token_name(ctx, &typed->items[heart->first])
                         : mv_tokens_text(ctx, typed, column->first, column->end);
  mv_edit(ctx, edits, column->end, column->end,
          mv_format(ctx, " AS %s", mv_in_backticks(ctx, name)));
}

const char *mv_edit_keeping_names(MvCtx *ctx, const MvTokens *typed, const MvParsed *parsed,
                                  MvEdits *edits) {
  for (int i = 0; i < parsed->select_count; i++) {
    const MvCore *core = parsed->selects[i]->cores[0];
    for (int j = 0; j < core->column_count && !parsed->selects[i]->expr; j++)
      keep_column_name(ctx, typed, &core->columns[j], parsed->selects[i]->parent, edits);
  }
  return mv_tokens_edited(ctx, &parsed->tokens, 0, parsed->tokens.count, edits);
}
