#include "trust/normalize.h"

#include "base/cause.h"
#include "base/sql.h"
#include "schema/inputs.h"
#include "syntax/parse.h"
#include "syntax/rewrite.h"
#include "trust/unnamed.h"

enum { MOST_SQL_BYTES = 1024 * 1024 };

static void check_fragment(MvCtx *ctx, const MvTokens *tokens, int first, int end) {
  int depth = 0;
  for (int i = first; i < end && depth >= 0 && mv_ok(ctx); i++) {
    const MvToken *token = &tokens->items[i];
    depth += mv_token_is(token, "(") - mv_token_is(token, ")");
    if (depth > MV_MAX_NESTING)
      mv_fail(
          ctx,
          "the SQL is nested more than %d levels deep, which is the limit; move inner parts into views",
          MV_MAX_NESTING);
    else if (mv_token_is(token, ";"))
      mv_fail(
          ctx,
          "the SQL must be exactly one read-only query; remove what follows the first semicolon");
    else if (token->kind == MV_TOKEN_VARIABLE)
      mv_fail(ctx, "stored SQL cannot have the parameter %.*s; write the value in its place",
              token->size, token->text);
    else if (token->kind == MV_TOKEN_ILLEGAL && strchr("'\"`[", token->text[0]))
      mv_fail(ctx, "a quote is not closed, near %.30s", token->text);
  }
  if (depth != 0) mv_fail(ctx, "syntax error: the parentheses in the SQL do not match");
}

static const char *fragment_within(MvCtx *ctx, const char *text, size_t most_bytes) {
  if (text && strlen(text) > most_bytes) {
    mv_fail(ctx,
            "the SQL is longer than 1 MB, which is the limit; move lists of values into a table");
    return "";
  }
  MvTokens tokens = mv_tokenize(ctx, text ? text : "");
  int first = 0;
  int end = tokens.count;
  while (first < end && mv_token_is(&tokens.items[first], ";")) first++;
  while (first < end && mv_token_is(&tokens.items[end - 1], ";")) end--;
  if (first == end) mv_fail(ctx, "the SQL is empty; give one SELECT query");
  check_fragment(ctx, &tokens, first, end);
  return mv_ok(ctx) ? mv_tokens_text(ctx, &tokens, first, end) : "";
}

const char *mv_sql_fragment(MvCtx *ctx, const char *text) {
  return fragment_within(ctx, text, MOST_SQL_BYTES);
}

static void fail_not_a_query(MvCtx *ctx, const char *sql) {
  mv_fail(ctx, "the SQL must be exactly one read-only query (SELECT, WITH or VALUES), not '%!.40q'",
          sql);
}

static const char *query_within(MvCtx *ctx, const char *text, size_t most_bytes) {
  const char *sql = fragment_within(ctx, text, most_bytes);
  /* Tested before compiling, because some pragmas take effect when they are compiled. */
  if (!mv_has_prefix(sql, "SELECT") && !mv_has_prefix(sql, "WITH") && !mv_has_prefix(sql, "VALUES"))
    fail_not_a_query(ctx, sql);
  return sql;
}

const char *mv_sql_query(MvCtx *ctx, const char *text) {
  return query_within(ctx, text, MOST_SQL_BYTES);
}

const char *mv_sql_derived_query(MvCtx *ctx, const char *text) {
  return query_within(ctx, text, 16 * (size_t)MOST_SQL_BYTES);
}

const char *mv_sql_signature(MvCtx *ctx, const char *sql) {
  MvTokens tokens = mv_tokenize(ctx, sql);
  sqlite3_str *signature = sqlite3_str_new(NULL);
  for (int i = 0; i < tokens.count; i++) {
    sqlite3_str_append(signature, tokens.items[i].text, tokens.items[i].size);
    sqlite3_str_appendchar(signature, 1, ' ');
  }
  return mv_finish(ctx, signature);
}

/* SQLite does not tell which double-quoted words it took for strings. But a word in backticks can
 * only be a name, so a word is one exactly if the text still compiles with it in backticks:
 *   SELECT "a" FROM t WHERE b = "paid"    gives    SELECT `a` FROM t WHERE b = 'paid'
 * Each edit replaces one token by one, so the typed and normalized texts match token for token. */
typedef struct QuoteNormalizer {
  MvCtx *ctx;
  MvTokens tokens;
  int *quoted; /* the positions of the double-quoted tokens */
  int quoted_count;
  MvEmbedder *embed;
  const void *data;
  size_t bytes_tried;
  MvEdits normalized;
  MvStrings *warnings;
} QuoteNormalizer;

static void quote_as_names(MvCtx *ctx, const QuoteNormalizer *normalizer, int first, int end,
                           MvEdits *edits) {
  for (int i = first; i < end; i++) {
    int at = normalizer->quoted[i];
    mv_edit(ctx, edits, at, at + 1,
            mv_in_backticks(ctx, mv_token_name(ctx, &normalizer->tokens.items[at])));
  }
}

static void compile_with_names(MvCtx *ctx, const QuoteNormalizer *normalizer, int first, int end) {
  MvEdits edits = {0};
  quote_as_names(ctx, normalizer, first, end, &edits);
  const char *text =
      mv_tokens_edited(ctx, &normalizer->tokens, 0, normalizer->tokens.count, &edits);
  sqlite3_stmt *stmt = mv_compile(ctx, normalizer->embed(ctx, text, normalizer->data));
  if (stmt && !sqlite3_stmt_readonly(stmt)) fail_not_a_query(ctx, text);
  mv_release(ctx, stmt);
}

void mv_warn_of_string(MvCtx *ctx, const char *word, MvStrings *warnings) {
  enum { MOST_WARNINGS = 20 };
  if (warnings->count < MOST_WARNINGS)
    mv_strings_add(
        ctx, warnings,
        mv_format(
            ctx,
            "the double-quoted word \"%w\" names no column, so it is taken as the string %Q; use single quotes for strings",
            word, word));
}

MvNames mv_words_in_quotes(MvCtx *ctx, const MvTokens *tokens, char quote) {
  MvNames words = {0};
  for (int i = 0; i < tokens->count; i++)
    if (tokens->items[i].text[0] == quote)
      MV_APPEND(ctx, words.items, words.count, mv_token_name(ctx, &tokens->items[i]));
  mv_names_sort(&words);
  return words;
}

void mv_warn_of_strings(MvCtx *ctx, const char *typed, const char *normalized,
                        MvStrings *warnings) {
  if (!typed || !normalized || !strchr(typed, '"')) return;
  MvTokens tokens = mv_tokenize(ctx, typed);
  MvTokens normalized_tokens = mv_tokenize(ctx, normalized);
  MvNames names = mv_words_in_quotes(ctx, &normalized_tokens, '`');
  MvNames strings = mv_words_in_quotes(ctx, &normalized_tokens, '\'');
  for (int i = 0; i < tokens.count; i++) {
    if (tokens.items[i].text[0] != '"') continue;
    const char *word = mv_token_name(ctx, &tokens.items[i]);
    if (!mv_names_search(&names, word) && mv_names_search(&strings, word))
      mv_warn_of_string(ctx, word, warnings);
  }
}

static void quote_as_string(QuoteNormalizer *normalizer, int at) {
  MvCtx *ctx = normalizer->ctx;
  const char *word = mv_token_name(ctx, &normalizer->tokens.items[at]);
  mv_edit(ctx, &normalizer->normalized, at, at + 1, mv_format(ctx, "%Q", word));
  mv_warn_of_string(ctx, word, normalizer->warnings);
}

/* Halves the range until each part compiles as names, or is one word that does not. */
static void normalize_range(QuoteNormalizer *normalizer, int first, int end) {
  MV_ASSERT(first <= end && end <= normalizer->quoted_count);
  enum { MOST_BYTES_TRIED = 32 * MOST_SQL_BYTES };
  normalizer->bytes_tried += strlen(normalizer->tokens.sql);
  if (normalizer->bytes_tried > MOST_BYTES_TRIED)
    mv_fail(normalizer->ctx,
            "too many double-quoted strings are spelled like names; use single quotes for strings");
  if (first == end || !mv_ok(normalizer->ctx)) return;
  MvCtx trial = mv_child(normalizer->ctx);
  compile_with_names(&trial, normalizer, first, end);
  if (mv_tried(normalizer->ctx, &trial)) {
    quote_as_names(normalizer->ctx, normalizer, first, end, &normalizer->normalized);
  } else if (end - first == 1) {
    quote_as_string(normalizer, normalizer->quoted[first]);
  } else {
    normalize_range(normalizer, first, first + (end - first) / 2);
    normalize_range(normalizer, first + (end - first) / 2, end);
  }
}

/* Each string costs normalize_range() a compilation or two, so in a long list the plain cases go
 * first. */
static void normalize_unnamed(QuoteNormalizer *normalizer) {
  enum { FEW_WORDS = 16 };
  if (normalizer->quoted_count <= FEW_WORDS || !mv_ok(normalizer->ctx)) return;
  MvCtx trial = mv_child(normalizer->ctx);
  MvNames unnamed =
      mv_unnamed_words(&trial, normalizer->embed(&trial, normalizer->tokens.sql, normalizer->data));
  int left = 0;
  for (int i = 0; i < normalizer->quoted_count; i++) {
    int at = normalizer->quoted[i];
    if (mv_names_search(&unnamed, mv_token_name(normalizer->ctx, &normalizer->tokens.items[at])))
      quote_as_string(normalizer, at);
    else
      normalizer->quoted[left++] = at;
  }
  normalizer->quoted_count = left;
  mv_tried(normalizer->ctx, &trial);
}

const char *mv_normalize_quotes(MvCtx *ctx, const char *text, MvEmbedder *embed, const void *data,
                                MvStrings *warnings) {
  QuoteNormalizer normalizer = {.ctx = ctx,
                                .tokens = mv_tokenize(ctx, text),
                                .embed = embed,
                                .data = data,
                                .warnings = warnings};
  for (int i = 0; i < normalizer.tokens.count; i++)
    if (normalizer.tokens.items[i].text[0] == '"')
      MV_APPEND(ctx, normalizer.quoted, normalizer.quoted_count, i);
  compile_with_names(ctx, &normalizer, 0, 0);
  normalize_unnamed(&normalizer);
  normalize_range(&normalizer, 0, normalizer.quoted_count);
  return mv_tokens_edited(ctx, &normalizer.tokens, 0, normalizer.tokens.count,
                          &normalizer.normalized);
}

static void qualify_tables(MvCtx *ctx, const MvParsed *parsed, MvEdits *edits) {
  for (int i = 0; i < parsed->table_count; i++) {
    const MvTableRef *table = parsed->tables[i];
    if (table->cte) continue;
    const char *schema =
        table->schema ? table->schema : mv_object_unqualified(ctx, table->name).schema;
    if (mv_same_name(schema, "temp"))
      mv_fail(
          ctx,
          "'%s' is temporary, and other connections could not read it; use a table or view in main or an attached database",
          table->name);
    else if (!table->schema && !mv_same_name(schema, "main"))
      mv_edit(ctx, edits, table->first, table->first,
              mv_format(ctx, "%s.", mv_in_backticks(ctx, schema)));
  }
}

/* Quoted, so that it shows when .import has left spaces in names or made one column of a line. */
static void list_input_columns(MvCtx *ctx, const char *query) {
  enum { MOST_INPUTS = 3 };
  MvCtx scratch = mv_child(ctx);
  MvObjects inputs = mv_direct_inputs(&scratch, query, "main");
  for (int i = 0; i < inputs.count && inputs.count <= MOST_INPUTS; i++) {
    MvNames columns = mv_column_names(&scratch, &inputs.items[i]);
    const char *list = mv_names_join(&scratch, &columns, "\"%w\"", ", ");
    if (columns.count > 0 && mv_ok(&scratch))
      mv_reword(ctx, "%s; '%s' has %!.300s%s", mv_error(ctx), inputs.items[i].name, list,
                strlen(list) > 300 ? "..." : "");
  }
  mv_close(&scratch);
}

const char *mv_normalize_query(MvCtx *ctx, const char *typed, const char *query) {
  if (mv_cause(ctx) == MV_CAUSE_NO_COLUMN) list_input_columns(ctx, typed);
  MvTokens typed_tokens = mv_tokenize(ctx, typed);
  const MvParsed *parsed = mv_ok(ctx) ? mv_parse(ctx, query) : NULL;
  if (!parsed || parsed->tokens.count != typed_tokens.count) return query;
  MvEdits edits = {0};
  qualify_tables(ctx, parsed, &edits);
  return mv_edit_keeping_names(ctx, &typed_tokens, parsed, &edits);
}
