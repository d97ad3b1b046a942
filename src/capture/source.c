#include "capture/source.h"

#include "base/memo.h"
#include "base/sql.h"
#include "bind/term.h"
#include "capture/unique.h"
#include "schema/generated.h"
#include "trust/environment.h"

char *mv_column_set(MvCtx *ctx, int width, MvColumnUse use) {
  char *columns = mv_alloc(ctx, (size_t)width + 1);
  return columns ? memset(columns, (int)use, (size_t)width) : NULL;
}

int mv_key_position(const MvTrackedTable *table, int column) {
  if (table->rowid) return column == table->base.rowid_column ? 0 : -1;
  return mv_names_find(&table->key.columns, table->base.shape.columns[column].name);
}

/* In an index, SQLite always takes a double-quoted word that names no column for a string. In a
 * trigger, that depends on the writer's connection. */
static const char *with_plain_strings(MvCtx *ctx, const MvShape *shape, const char *sql) {
  MvTokens tokens = mv_tokenize(ctx, sql);
  MvEdits edits = {0};
  for (int i = 0; i < tokens.count; i++) {
    const MvToken *token = &tokens.items[i];
    if (*token->text != '"' || mv_token_is(token + 1, "(") || mv_token_is(token + 1, ".")) continue;
    const char *word = mv_token_name(ctx, token);
    if (mv_shape_find(shape, word) < 0 && !mv_is_rowid_name(word))
      mv_edit(ctx, &edits, i, i + 1, mv_format(ctx, "%Q", word));
  }
  return mv_tokens_edited(ctx, &tokens, 0, tokens.count, &edits);
}

static void quote_index_strings(MvCtx *ctx, const MvShape *shape, MvIndex *index) {
  if (index->where) index->where = with_plain_strings(ctx, shape, index->where);
  for (int i = 0; i < index->terms.count; i++)
    if (!index->columns.items[i])
      index->terms.items[i] = with_plain_strings(ctx, shape, index->terms.items[i]);
}

static void read_indexes(MvCtx *ctx, MvTrackedTable *table) {
  MvTableIndexes indexes = mv_table_indexes(ctx, &table->base.object);
  table->indexes = indexes.items;
  table->index_count = indexes.count;
  for (int i = 0; i < indexes.count; i++) {
    MvTableIndex *index = &indexes.items[i];
    if (index->unique) quote_index_strings(ctx, &table->base.shape, &index->parts);
    if (index->primary && !table->rowid) table->key = index->parts;
  }
}

static void read_defaults(MvCtx *ctx, MvTrackedTable *table) {
  table->defaults = mv_alloc(ctx, sizeof(const char *) * (size_t)table->base.shape.count);
  sqlite3_stmt *stmt =
      mv_compile(ctx, mv_format(ctx, "PRAGMA main.table_xinfo(%Q)", table->base.object.name));
  for (int i = 0; table->defaults && i < table->base.shape.count && mv_step(ctx, stmt); i++) {
    const char *text = sqlite3_column_int(stmt, 3) ? mv_column_text(ctx, stmt, 4) : NULL;
    MvTokens tokens = mv_tokenize(ctx, text ? text : "");
    const MvToken *first = &tokens.items[0];
    /* A lone name is a string here, and would be a column in a trigger. */
    bool is_name = first->kind == MV_TOKEN_QUOTED ||
                   (first->kind == MV_TOKEN_WORD && !mv_token_is(first, "NULL") &&
                    !mv_token_is(first, "TRUE") && !mv_token_is(first, "FALSE") &&
                    !mv_has_prefix(text, "CURRENT_"));
    if (tokens.count == 1 && is_name)
      table->defaults[i] = mv_format(ctx, "%Q", mv_token_name(ctx, first));
    else if (text)
      table->defaults[i] = mv_tokens_text(ctx, &tokens, 0, tokens.count);
    if (sqlite3_column_int(stmt, 6))
      mv_names_add(ctx, &table->generated, table->base.shape.columns[i].name);
  }
  mv_release(ctx, stmt);
}

static void read_formulas(MvCtx *ctx, MvTrackedTable *table) {
  const MvObject *object = &table->base.object;
  const char *formulas = mv_generating_sql(ctx, object);
  table->generating = mv_columns_named(ctx, &table->base.shape, formulas);
  if (!mv_needs_host(ctx, formulas)) return;
  for (int i = 0; i < table->generated.count; i++)
    if (mv_is_virtual_column(ctx, object, table->generated.items[i]))
      mv_names_add(ctx, &table->computed_by_host, table->generated.items[i]);
}

static bool is_shadow_table(MvCtx *ctx, const char *name) {
  const char *suffix = strrchr(name, '_');
  return suffix && mv_object(ctx, "main", mv_copy_bytes(ctx, name, (size_t)(suffix - name))).kind ==
                       MV_OBJECT_VIRTUAL;
}

static const char *find_obstacle(MvCtx *ctx, const MvTrackedTable *table) {
  const char *name = table->base.object.name;
  if (mv_has_prefix(name, "sqlite_") || mv_has_prefix(name, "_mv_") || is_shadow_table(ctx, name))
    return mv_format(ctx, "it reads the internal table '%s'", name);
  if (mv_same_name(name, "new") || mv_same_name(name, "old") || table->key.terms.count == 0)
    return mv_format(ctx, "a trigger cannot name the rows of '%s'", name);
  return mv_unique_obstacle(ctx, table);
}

static const void *inspect_table(MvCtx *ctx, const char *name, const void *unused) {
  (void)unused;
  MvTrackedTable *table = mv_alloc(ctx, sizeof *table);
  if (!table) return NULL;
  MvObject object = mv_object(ctx, "main", name);
  table->base = mv_base_table(ctx, &object);
  if (table->base.rowid_column != -1) table->rowid = mv_shape_rowid(&table->base.shape);
  if (table->rowid) {
    mv_strings_add(ctx, &table->key.terms, table->rowid);
    mv_names_add(ctx, &table->key.collations, "BINARY");
  }
  read_indexes(ctx, table);
  if (table->base.rowid_column != -1 && !table->rowid) table->key = (MvIndex){0};
  read_defaults(ctx, table);
  if (table->generated.count > 0) read_formulas(ctx, table);
  table->obstacle = find_obstacle(ctx, table);
  return table;
}

const MvTrackedTable *mv_tracked_table(MvCtx *ctx, const char *name) {
  return mv_memo(ctx, inspect_table, name, NULL);
}
