#include "schema/generated.h"

#include "base/sql.h"
#include "syntax/token.h"

const char *mv_generating_sql(MvCtx *ctx, const MvObject *table) {
  MvTokens tokens = mv_tokenize(ctx, table->sql);
  const char *formulas = "";
  for (int i = 1, depth = 0, first = 0; i < tokens.count; i++) {
    const MvToken *token = &tokens.items[i];
    if (depth == 0 && !(mv_token_is(token - 1, "AS") && mv_token_is(token, "("))) continue;
    if (depth == 0) first = i;
    depth += mv_token_is(token, "(") - mv_token_is(token, ")");
    if (depth == 0)
      formulas = mv_format(ctx, "%s%s", formulas, mv_tokens_text(ctx, &tokens, first, i + 1));
  }
  return formulas;
}

bool mv_is_virtual_column(MvCtx *ctx, const MvObject *table, const char *column) {
  enum { VIRTUAL_COLUMN = 2 };
  sqlite3_stmt *stmt =
      mv_compile(ctx, mv_format(ctx, "PRAGMA \"%w\".table_xinfo(%Q)", table->schema, table->name));
  bool found = false;
  while (!found && mv_step(ctx, stmt))
    found = sqlite3_column_int(stmt, 6) == VIRTUAL_COLUMN &&
            mv_same_name(mv_column_word(ctx, stmt, 1), column);
  mv_release(ctx, stmt);
  return found;
}

MvNames mv_columns_named(MvCtx *ctx, const MvShape *shape, const char *sql) {
  MvTokens tokens = mv_tokenize(ctx, sql);
  MvNames columns = {0};
  for (int i = 0; i < tokens.count; i++) {
    const MvToken *token = &tokens.items[i];
    if (token->kind != MV_TOKEN_WORD && token->kind != MV_TOKEN_QUOTED) continue;
    int column = mv_shape_find(shape, mv_token_name(ctx, token));
    if (column >= 0) mv_names_add(ctx, &columns, shape->columns[column].name);
  }
  return columns;
}
