#include "catalog/meaning.h"

#include "base/hash.h"
#include "base/memo.h"
#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/format.h"
#include "schema/inputs.h"
#include "syntax/token.h"

static uint64_t digest_word(uint64_t digest, const char *text, size_t size, bool folds_case) {
  for (size_t i = 0; i <= size; i++) {
    unsigned char byte = i < size ? (unsigned char)text[i] : 0;
    if (folds_case && byte >= 'A' && byte <= 'Z') byte += 'a' - 'A';
    digest = mv_digest_byte(digest, byte);
  }
  return digest;
}

static uint64_t digest_definition(MvCtx *ctx, const char *name, const MvTokens *tokens, int first) {
  uint64_t digest = digest_word(MV_EMPTY_DIGEST, name, strlen(name), true);
  for (int i = first; i < tokens->count; i++) {
    const MvToken *token = &tokens->items[i];
    const char *word = token->kind == MV_TOKEN_QUOTED ? mv_token_name(ctx, token) : token->text;
    int size = token->kind == MV_TOKEN_QUOTED ? (int)strlen(word) : token->size;
    digest = digest_word(digest, word, (size_t)size, sqlite3_keyword_check(word, size));
  }
  return digest;
}

/* From its column list on, if it has one, and else from its query on. */
static uint64_t digest_plain_view(MvCtx *ctx, const MvObject *view) {
  MvTokens tokens = mv_tokenize(ctx, view->sql);
  int at = 0;
  while (at < tokens.count && !mv_token_is(&tokens.items[at], "(") &&
         !mv_token_is(&tokens.items[at], "AS"))
    at++;
  if (mv_token_is(&tokens.items[at], "AS")) at++;
  return digest_definition(ctx, view->name, &tokens, at);
}

static const void *digest_plain_views(MvCtx *ctx, const char *query, const void *unused) {
  (void)unused;
  uint64_t *sum = mv_alloc(ctx, sizeof *sum);
  MvObjects inputs = mv_all_inputs(ctx, query);
  for (int i = 0; sum && i < inputs.count; i++)
    if (inputs.items[i].kind == MV_OBJECT_VIEW) *sum += digest_plain_view(ctx, &inputs.items[i]);
  return sum;
}

/* A sum depends on no order, and stays the same when a plain view is materialized. */
int64_t mv_inputs_digest(MvCtx *ctx, const char *query) {
  const uint64_t *plain = mv_memo(ctx, digest_plain_views, query, NULL);
  uint64_t sum = plain ? *plain : 0;
  if (!mv_catalog_exists(ctx)) return (int64_t)sum;
  MvObjects inputs = mv_all_inputs(ctx, query);
  for (int i = 0; i < inputs.count; i++) {
    const MvObject *input = &inputs.items[i];
    if (input->kind != MV_OBJECT_TABLE || !mv_same_name(input->schema, "main")) continue;
    sqlite3_stmt *stmt = mv_catalog_prepare(
        ctx, "SELECT meaning FROM main._mv_views WHERE name = ?1", MV_BIND(mv_text(input->name)));
    if (mv_step(ctx, stmt)) sum += (uint64_t)sqlite3_column_int64(stmt, 0);
    mv_release(ctx, stmt);
  }
  return (int64_t)sum;
}

int64_t mv_meaning(MvCtx *ctx, const char *name, const char *query, int64_t inputs) {
  MvTokens tokens = mv_tokenize(ctx, query);
  return (int64_t)(digest_definition(ctx, name, &tokens, 0) + (uint64_t)inputs);
}

/* A view that reads what this connection lacks gets its digest at its next publish. */
static void adopt_meaning(MvCtx *ctx, int64_t id, const char *query) {
  MvCtx trial = mv_child(ctx);
  MvObjects inputs = mv_all_inputs(&trial, query);
  bool is_complete = true;
  for (int i = 0; i < inputs.count; i++) is_complete &= inputs.items[i].kind != MV_OBJECT_NONE;
  int64_t digest = mv_inputs_digest(&trial, query);
  if (mv_tried(ctx, &trial) && is_complete)
    mv_exec(ctx, "UPDATE main._mv_views SET published_inputs = ?2 WHERE id = ?1",
            MV_BIND(mv_int(id), mv_int(digest)));
}

/* Each `meaning` stays NULL until it changes, so the order of the views does not matter. */
void mv_adopt_meanings(MvCtx *ctx) {
  sqlite3_stmt *stmt = mv_prepare(
      ctx, "SELECT id, published_query FROM main._mv_views WHERE published_query NOT NULL", NULL);
  while (mv_step(ctx, stmt))
    adopt_meaning(ctx, sqlite3_column_int64(stmt, 0), mv_column_word(ctx, stmt, 1));
  mv_release(ctx, stmt);
}
