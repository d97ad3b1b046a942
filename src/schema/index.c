#include "schema/index.h"

#include "base/sql.h"
#include "syntax/expr.h"

/* Splits CREATE INDEX into the text of its terms and its condition. */
static MvStrings split_index(MvCtx *ctx, const char *sql, MvIndex *index) {
  MvTokens tokens = mv_tokenize(ctx, sql);
  MvStrings terms = {0};
  int at = 0;
  while (at < tokens.count && !mv_token_is(&tokens.items[at], "(")) at++;
  for (int i = at; i < tokens.count; i++)
    if (tokens.items[i].kind == MV_TOKEN_WORD || tokens.items[i].kind == MV_TOKEN_QUOTED)
      mv_names_add(ctx, &index->mentioned, mv_token_name(ctx, &tokens.items[i]));
  for (int depth = 1, first = ++at; depth > 0 && at < tokens.count; at++) {
    const MvToken *token = &tokens.items[at];
    depth += mv_token_is(token, "(") - mv_token_is(token, ")");
    if (depth > 1 || (depth == 1 && !mv_token_is(token, ","))) continue;
    bool has_order =
        at - first > 1 && (mv_token_is(token - 1, "ASC") || mv_token_is(token - 1, "DESC"));
    MV_APPEND(ctx, terms.items, terms.count, mv_tokens_text(ctx, &tokens, first, at - has_order));
    first = at + 1;
  }
  if (at + 1 < tokens.count) index->where = mv_tokens_text(ctx, &tokens, at + 1, tokens.count);
  return terms;
}

MvIndex mv_index(MvCtx *ctx, const char *schema, const char *name, const char *sql) {
  MvIndex index = {0};
  MvStrings written = sql ? split_index(ctx, mv_first_statement(ctx, sql), &index) : (MvStrings){0};
  sqlite3_stmt *stmt =
      mv_compile(ctx, mv_format(ctx, "PRAGMA \"%w\".index_xinfo(%Q)", schema, name));
  for (int i = 0; mv_step(ctx, stmt) && sqlite3_column_int(stmt, 5); i++) {
    const char *column = mv_column_text(ctx, stmt, 2);
    if (column) mv_names_add(ctx, &index.mentioned, column);
    MV_APPEND(ctx, index.columns.items, index.columns.count, column);
    MV_APPEND(ctx, index.collations.items, index.collations.count, mv_column_word(ctx, stmt, 4));
    const char *term = i < written.count ? written.items[i] : "NULL";
    if (column) term = mv_format(ctx, "\"%w\"", column);
    MV_APPEND(ctx, index.terms.items, index.terms.count, term);
  }
  mv_release(ctx, stmt);
  return mv_ok(ctx) ? index : (MvIndex){0};
}

MvTableIndexes mv_table_indexes(MvCtx *ctx, const MvObject *table) {
  MvTableIndexes indexes = {0};
  sqlite3_stmt *row =
      mv_compile(ctx, mv_format(ctx, "PRAGMA \"%w\".index_list(%Q)", table->schema, table->name));
  while (mv_step(ctx, row)) {
    const char *name = mv_column_word(ctx, row, 1);
    const char *origin = mv_column_word(ctx, row, 3);
    const char *sql = mv_same_text(origin, "c") ? mv_object(ctx, table->schema, name).sql : NULL;
    MvTableIndex index = {.name = name,
                          .parts = mv_index(ctx, table->schema, name, sql),
                          .unique = sqlite3_column_int(row, 2),
                          .primary = mv_same_text(origin, "pk")};
    if (index.parts.terms.count > 0) MV_APPEND(ctx, indexes.items, indexes.count, index);
  }
  mv_release(ctx, row);
  return indexes;
}

static bool is_same_expression(MvCtx *ctx, const char *a, const char *b) {
  const MvParsed *parsed = mv_parse(ctx, mv_format(ctx, "SELECT %s, %s", a, b));
  const MvResultColumn *terms = parsed ? parsed->select->cores[0]->columns : NULL;
  return terms && mv_expr_equal(&parsed->tokens, terms[0].expr, terms[1].expr, NULL, NULL);
}

bool mv_index_serves(MvCtx *ctx, const MvIndex *index, MvSearchTerm term) {
  if (index->where || !mv_same_name(index->collations.items[0], term.collation) ||
      !mv_same_name(index->columns.items[0], term.column))
    return false;
  return term.column || is_same_expression(ctx, index->terms.items[0], term.expression);
}
