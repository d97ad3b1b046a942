#include "schema/object.h"

#include "base/connection.h"
#include "base/image.h"
#include "base/memo.h"
#include "base/sql.h"
#include "syntax/rewrite.h"
#include "syntax/token.h"

bool mv_schema_exists(const MvCtx *ctx, const char *schema) {
  return sqlite3_db_readonly(ctx->db, schema) >= 0;
}

/* A memo cannot see changes to an attached database. */
static void note_schema_use(MvCtx *ctx, const char *schema) {
  if (mv_same_name(schema, "main") || mv_same_name(schema, "temp")) return;
  mv_memo_skip(ctx);
  if (mv_image_is_new(ctx->db, schema)) mv_statements_forget(ctx->connection);
}

const char *mv_first_statement(MvCtx *ctx, const char *sql) {
  if (!strchr(sql, ';')) return sql;
  MvTokens tokens = mv_tokenize(ctx, sql);
  for (int i = 0; i < tokens.count; i++)
    if (mv_token_is(&tokens.items[i], ";")) return mv_tokens_text(ctx, &tokens, 0, i);
  return sql;
}

bool mv_creates_virtual_table(MvCtx *ctx, const char *sql) {
  if (mv_has_prefix(sql, "CREATE TABLE")) return false;
  MvTokens tokens = mv_tokenize(ctx, sql);
  return tokens.count > 1 && mv_token_is(&tokens.items[1], "VIRTUAL");
}

static MvObjectKind kind_of(MvCtx *ctx, const char *type, const char *sql) {
  if (mv_same_name(type, "view")) return MV_OBJECT_VIEW;
  if (mv_same_name(type, "index")) return MV_OBJECT_INDEX;
  return mv_creates_virtual_table(ctx, sql) ? MV_OBJECT_VIRTUAL : MV_OBJECT_TABLE;
}

/* For what is known to SQLite without a row in the schema table. */
static MvObjectKind implicit_kind(MvCtx *ctx, const MvObject *object) {
  static const char *const schema_tables[] = {"sqlite_master", "sqlite_schema",
                                              "sqlite_temp_master", "sqlite_temp_schema"};
  if (mv_column_names(ctx, object).count == 0) return MV_OBJECT_NONE;
  MvNames names = {(const char **)schema_tables, MV_COUNT(schema_tables)};
  return mv_names_find(&names, object->name) >= 0 ? MV_OBJECT_TABLE : MV_OBJECT_MODULE;
}

static const void *look_up_object(MvCtx *ctx, const char *key, const void *argument) {
  (void)key;
  const MvObject *wanted = argument;
  MvObject *object = mv_alloc(ctx, sizeof *object);
  if (!object) return NULL;
  *object =
      (MvObject){MV_OBJECT_NONE, mv_copy(ctx, wanted->schema), mv_copy(ctx, wanted->name), ""};
  note_schema_use(ctx, object->schema);
  if (!mv_schema_exists(ctx, object->schema)) return object;
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      mv_format(
          ctx,
          "SELECT type, name, sql FROM \"%w\".sqlite_master WHERE name = ?1 COLLATE NOCASE AND type <> 'trigger'",
          object->schema),
      MV_BIND(mv_text(object->name)));
  if (mv_step(ctx, stmt)) {
    object->name = mv_column_word(ctx, stmt, 1);
    object->sql = mv_first_statement(ctx, mv_column_word(ctx, stmt, 2));
    object->kind = kind_of(ctx, mv_column_word(ctx, stmt, 0), object->sql);
  } else if (mv_same_name(object->schema, "main") || mv_has_prefix(object->name, "sqlite_")) {
    object->kind = implicit_kind(ctx, object);
  }
  mv_release(ctx, stmt);
  /* A host can register a module at any time, which no memo would notice. */
  if (object->kind == MV_OBJECT_NONE && mv_same_name(object->schema, "main")) mv_memo_skip(ctx);
  return object;
}

MvObject mv_object(MvCtx *ctx, const char *schema, const char *name) {
  MvObject wanted = {MV_OBJECT_NONE, schema, name, ""};
  const MvObject *found = mv_memo(ctx, look_up_object, mv_object_sql(ctx, &wanted), &wanted);
  return found ? *found : wanted;
}

MvObject mv_object_unqualified(MvCtx *ctx, const char *name) {
  MvObject temporary = mv_object(ctx, "temp", name);
  bool is_alias = mv_same_name(name, "sqlite_master") || mv_same_name(name, "sqlite_schema");
  if (temporary.kind != MV_OBJECT_NONE && temporary.kind != MV_OBJECT_INDEX && !is_alias)
    return temporary;
  MvObject in_main = mv_object(ctx, "main", name);
  if (in_main.kind != MV_OBJECT_NONE && in_main.kind != MV_OBJECT_MODULE) return in_main;
  MvNames schemas = {0};
  sqlite3_stmt *stmt = mv_compile(ctx, "PRAGMA database_list");
  while (mv_step(ctx, stmt))
    if (sqlite3_column_int(stmt, 0) > 1) mv_names_add(ctx, &schemas, mv_column_word(ctx, stmt, 1));
  mv_release(ctx, stmt);
  for (int i = 0; i < schemas.count; i++) {
    MvObject attached = mv_object(ctx, schemas.items[i], name);
    if (attached.kind != MV_OBJECT_NONE) return attached;
  }
  return in_main;
}

MvObject mv_object_named(MvCtx *ctx, const char *name) {
  MvObject whole = mv_object(ctx, "main", name);
  const char *dot = strchr(name, '.');
  if (whole.kind != MV_OBJECT_NONE || !dot) return whole;
  const char *schema = mv_copy_bytes(ctx, name, (size_t)(dot - name));
  return mv_schema_exists(ctx, schema) ? mv_object(ctx, schema, dot + 1) : whole;
}

const char *mv_object_label(MvCtx *ctx, const MvObject *object) {
  if (mv_same_name(object->schema, "main")) return object->name;
  return mv_format(ctx, "%s.%s", object->schema, object->name);
}

const char *mv_object_sql(MvCtx *ctx, const MvObject *object) {
  if (mv_same_name(object->schema, "main")) return mv_format(ctx, "main.\"%w\"", object->name);
  return mv_format(ctx, "\"%w\".\"%w\"", object->schema, object->name);
}

static bool has_temporary_tables(MvCtx *ctx) {
  return mv_schema_exists(ctx, "temp") &&
         mv_select_int(ctx, "SELECT 1 FROM temp.sqlite_master WHERE type IN ('table', 'view')",
                       NULL);
}

const char *mv_view_query(MvCtx *ctx, const MvObject *view) {
  MvTokens tokens = mv_tokenize(ctx, view->sql);
  int as = 0;
  int open = 0;
  for (; as < tokens.count && !mv_token_is(&tokens.items[as], "AS"); as++)
    if (!open && mv_token_is(&tokens.items[as], "(")) open = as;
  if (as == tokens.count) return "";
  const char *body = mv_tokens_text(ctx, &tokens, as + 1, tokens.count);
  if (has_temporary_tables(ctx)) body = mv_bind_past_temporary(ctx, body, view->schema);
  if (!open) return body;
  return mv_format(ctx, "WITH \"%w\"%s AS (%s) SELECT * FROM \"%w\"", view->name,
                   mv_tokens_text(ctx, &tokens, open, as), body, view->name);
}

MvNames mv_column_names(MvCtx *ctx, const MvObject *object) {
  MvNames names = {0};
  sqlite3_stmt *stmt = mv_compile(
      ctx, mv_format(ctx, "PRAGMA \"%w\".table_xinfo(%Q)", object->schema, object->name));
  while (mv_step(ctx, stmt)) MV_APPEND(ctx, names.items, names.count, mv_column_word(ctx, stmt, 1));
  mv_release(ctx, stmt);
  return names;
}

static MvColumn describe_table_column(MvCtx *ctx, const MvObject *table, const char *name,
                                      bool strict) {
  const char *type = NULL;
  const char *collation = NULL;
  mv_check_rc(ctx, sqlite3_table_column_metadata(ctx->db, table->schema, table->name, name, &type,
                                                 &collation, NULL, NULL, NULL));
  MvColumn column = {name, mv_copy(ctx, type ? type : ""), MV_AFFINITY_NONE,
                     mv_copy(ctx, collation ? collation : "BINARY")};
  if (!strict || !mv_same_name(column.type, "ANY")) column.affinity = mv_affinity_of(column.type);
  return column;
}

bool mv_table_has_option(MvCtx *ctx, const MvObject *table, const char *word) {
  MvTokens tokens = mv_tokenize(ctx, table->sql);
  for (int i = tokens.count - 1; i >= 0 && !mv_token_is(&tokens.items[i], ")"); i--)
    if (mv_token_is(&tokens.items[i], word)) return true;
  return false;
}

static const void *read_table_shape(MvCtx *ctx, const char *key, const void *argument) {
  (void)key;
  const MvObject *table = argument;
  note_schema_use(ctx, table->schema);
  MvShape *shape = mv_alloc(ctx, sizeof *shape);
  bool strict = mv_table_has_option(ctx, table, "STRICT");
  MvNames names = mv_column_names(ctx, table);
  for (int i = 0; shape && i < names.count; i++)
    MV_APPEND(ctx, shape->columns, shape->count,
              describe_table_column(ctx, table, names.items[i], strict));
  return shape;
}

MvShape mv_table_shape(MvCtx *ctx, const MvObject *table) {
  const MvShape *shape = mv_memo(ctx, read_table_shape, mv_object_sql(ctx, table), table);
  return shape ? *shape : (MvShape){0};
}

const char *mv_bind_past_temporary(MvCtx *ctx, const char *query, const char *home) {
  const MvParsed *parsed = mv_ok(ctx) ? mv_parse(ctx, query) : NULL;
  MvEdits edits = {0};
  for (int i = 0; parsed && i < parsed->table_count; i++) {
    const MvTableRef *table = parsed->tables[i];
    if (!table->cte && !table->schema && mv_object(ctx, "temp", table->name).sql[0])
      mv_edit(ctx, &edits, table->first, table->first,
              mv_same_name(home, "main") ? "main."
                                         : mv_format(ctx, "%s.", mv_in_backticks(ctx, home)));
  }
  return parsed && edits.count ? mv_edit_keeping_names(ctx, &parsed->tokens, parsed, &edits)
                               : query;
}

int64_t mv_table_rows(MvCtx *ctx, const MvObject *table) {
  return mv_select_int(ctx, mv_format(ctx, "SELECT count(*) FROM %s", mv_object_sql(ctx, table)),
                       NULL);
}
