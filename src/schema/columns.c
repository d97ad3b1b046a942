#include "schema/columns.h"

#include "base/connection.h"
#include "base/memo.h"
#include "base/sql.h"
#include "base/vtab.h"
#include "schema/inputs.h"
#include "syntax/token.h"

enum { PROBE_WIDTH = 64 };

/* SQLite tells a virtual table the collation of each comparison with one of its columns. */
typedef struct CollationProbe {
  bool registered;
  const char *declaration;
  MvCtx *ctx;
  MvColumn *columns; /* those being asked about, or NULL */
} CollationProbe;

static MvNames distinct_names(MvCtx *ctx, sqlite3_stmt *stmt) {
  MvNames names = {0};
  for (int i = 0; i < sqlite3_column_count(stmt) && mv_ok(ctx); i++) {
    const char *plain = mv_copy(ctx, sqlite3_column_name(stmt, i));
    if (!plain) mv_fail_memory(ctx);
    const char *name = plain;
    for (int repeat = 1; mv_ok(ctx) && mv_names_find(&names, name) >= 0; repeat++)
      name = mv_format(ctx, "%s:%d", plain, repeat);
    if (name) MV_APPEND(ctx, names.items, names.count, name);
  }
  return names;
}

MvNames mv_query_names(MvCtx *ctx, const char *sql) {
  sqlite3_stmt *stmt = mv_compile(ctx, sql);
  MvNames names = distinct_names(ctx, stmt);
  mv_release(ctx, stmt);
  return names;
}

/* A declared type may be any quoted text, so only ones like VARCHAR(20) are copied into SQL. */
static bool is_plain_type(MvCtx *ctx, const char *type) {
  MvTokens tokens = mv_tokenize(ctx, type);
  int at = 0;
  while (tokens.items[at].kind == MV_TOKEN_WORD &&
         !sqlite3_keyword_check(tokens.items[at].text, tokens.items[at].size))
    at++;
  const MvToken *rest = &tokens.items[at];
  int left = tokens.count - at;
  if (at == 0 || strpbrk(type, "-/") || (left != 0 && left != 3 && left != 5)) return false;
  return left == 0 ||
         (mv_token_is(&rest[0], "(") && rest[1].kind == MV_TOKEN_NUMBER &&
          mv_token_is(&rest[left - 1], ")") &&
          (left == 3 || (mv_token_is(&rest[2], ",") && rest[3].kind == MV_TOKEN_NUMBER)));
}

static void read_column_types(MvCtx *ctx, MvShape *shape, const char *create_table) {
  MvTokens tokens = mv_tokenize(ctx, create_table);
  for (int i = 0, column = -1; i + 1 < tokens.count && column < shape->count; i++) {
    if (!mv_token_is(&tokens.items[i], "(") && !mv_token_is(&tokens.items[i], ",")) continue;
    const MvToken *type = &tokens.items[i + 2];
    if (++column < shape->count && type->kind == MV_TOKEN_WORD)
      shape->columns[column].affinity = mv_affinity_of(mv_token_name(ctx, type));
  }
}

/* The program for CREATE TABLE AS holds the text of the table that it would make. */
static void probe_affinities(MvCtx *ctx, MvShape *shape, const char *numbered) {
  sqlite3_stmt *stmt = mv_compile(
      ctx, mv_format(ctx, "EXPLAIN CREATE TABLE main._mv_affinity AS %s SELECT * FROM _mv_query",
                     numbered));
  const char *create_table = NULL;
  while (mv_step(ctx, stmt)) {
    const char *operand = (const char *)sqlite3_column_text(stmt, 5);
    if (operand && mv_has_prefix(operand, "CREATE TABLE _mv_affinity("))
      create_table = mv_copy(ctx, operand);
    if (!operand && sqlite3_errcode(ctx->db) == SQLITE_NOMEM) mv_fail_memory(ctx);
  }
  mv_release(ctx, stmt);
  if (!create_table)
    mv_fail(ctx, "cannot work out the query's column types on SQLite %s", sqlite3_libversion());
  if (create_table) read_column_types(ctx, shape, create_table);
}

static int probe_connect(sqlite3 *db, void *probe, int argc, const char *const *argv,
                         sqlite3_vtab **table, char **error) {
  (void)argc, (void)argv, (void)error;
  const char *declaration = ((CollationProbe *)probe)->declaration;
  return declaration ? mv_vtab_connect(db, declaration, probe, table) : SQLITE_ERROR;
}

static int probe_best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
  CollationProbe *probe = ((MvVtab *)table)->data;
  if (!probe->columns) return SQLITE_CONSTRAINT;
  for (int i = 0; i < info->nConstraint; i++)
    if (info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_GT)
      probe->columns[info->aConstraint[i].iColumn].collation =
          mv_copy(probe->ctx, sqlite3_vtab_collation(info, i));
  return SQLITE_OK;
}

static CollationProbe *collation_probe(MvCtx *ctx) {
  static const sqlite3_module module = {
      .xConnect = probe_connect, .xBestIndex = probe_best_index, .xDisconnect = mv_vtab_disconnect};
  CollationProbe *probe = mv_attachment(ctx, &module, sizeof *probe, NULL);
  if (probe && !probe->registered)
    mv_check_rc(ctx, sqlite3_create_module(ctx->db, "_mv_collation", &module, probe));
  if (probe && mv_ok(ctx)) probe->registered = true;
  return mv_ok(ctx) ? probe : NULL;
}

static void probe_collations(MvCtx *ctx, MvShape *shape, const char *numbered) {
  CollationProbe *probe = collation_probe(ctx);
  MvShape columns = mv_shape_numbered(ctx, PROBE_WIDTH);
  const char *declaration =
      mv_format(ctx, "CREATE TABLE x(%s)", mv_shape_definition(ctx, &columns));
  for (int first = 0; probe && first < shape->count; first += PROBE_WIDTH) {
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(
        sql,
        "%s SELECT 1 FROM (SELECT * FROM _mv_query LIMIT 1) s CROSS JOIN _mv_collation p WHERE 1",
        numbered);
    for (int i = first; i < shape->count && i < first + PROBE_WIDTH; i++)
      sqlite3_str_appendf(sql, " AND s.c%d < p.c%d", i, i - first);
    *probe = (CollationProbe){true, declaration, ctx, shape->columns + first};
    mv_release(ctx, mv_compile(ctx, mv_finish(ctx, sql)));
    *probe = (CollationProbe){.registered = true};
  }
}

/* Most queries need no probe: a collation can only come from the word COLLATE or a module. */
static bool may_have_collations(MvCtx *ctx, const char *sql) {
  MvObjects inputs = mv_all_inputs(ctx, sql);
  for (int i = 0; i < inputs.count; i++) {
    const MvObject *input = &inputs.items[i];
    if (input->kind == MV_OBJECT_VIRTUAL || input->kind == MV_OBJECT_MODULE ||
        sqlite3_strlike("%COLLATE%", input->sql, 0) == 0)
      return true;
  }
  return sqlite3_strlike("%COLLATE%", sql, 0) == 0;
}

/* SQLite can be built without declared types. A column then gets the usual one for its affinity. */
static const char *declared_type(sqlite3_stmt *stmt, int column) {
#if defined(SQLITE_OMIT_DECLTYPE)
  (void)stmt, (void)column;
  return NULL;
#else
  return MV_HAS_ROUTINE(column_decltype) ? sqlite3_column_decltype(stmt, column) : NULL;
#endif
}

static const void *probe_shape(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvShape *shape = mv_alloc(ctx, sizeof *shape);
  sqlite3_stmt *stmt = mv_compile(ctx, sql);
  MvNames names = distinct_names(ctx, stmt);
  if (!shape || !mv_ok(ctx)) return NULL;
  *shape = mv_shape_numbered(ctx, names.count);
  const char *numbered =
      mv_format(ctx, "WITH _mv_query(%s) AS (%s)", mv_shape_list(ctx, shape, "%s"), sql);
  probe_affinities(ctx, shape, numbered);
  if (may_have_collations(ctx, sql)) probe_collations(ctx, shape, numbered);
  for (int i = 0; i < shape->count && i < names.count; i++) {
    MvColumn *column = &shape->columns[i];
    const char *declared = mv_copy(ctx, declared_type(stmt, i));
    bool fits =
        declared && mv_affinity_of(declared) == column->affinity && is_plain_type(ctx, declared);
    column->name = names.items[i];
    column->type = fits ? declared : mv_affinity_type(column->affinity);
  }
  mv_release(ctx, stmt);
  return shape;
}

MvShape mv_query_shape(MvCtx *ctx, const char *sql) {
  const MvShape *shape = mv_memo(ctx, probe_shape, sql, NULL);
  return shape ? *shape : (MvShape){0};
}

const char *mv_query_as_stored(MvCtx *ctx, const char *sql) {
  MvCtx trial = mv_child(ctx);
  MvShape shape = mv_query_shape(&trial, sql);
  MvStrings nulls = {0};
  bool has_untyped = false;
  for (int i = 0; i < shape.count; i++) {
    const MvColumn *column = &shape.columns[i];
    bool untyped = column->affinity == MV_AFFINITY_NONE;
    const char *null =
        mv_format(ctx, "CAST(NULL AS %s)", untyped ? "BLOB" : mv_affinity_type(column->affinity));
    if (!mv_same_name(column->collation, "BINARY"))
      null = mv_format(ctx, "%s COLLATE \"%w\"", null, column->collation);
    MV_APPEND(ctx, nulls.items, nulls.count, null);
    has_untyped |= untyped;
  }
  if (!mv_tried(ctx, &trial) || !has_untyped) return sql;
  /* A compound takes its types from its first part, as long as it is not merged into its reader. */
  return mv_format(
      ctx,
      "WITH _mv_typed AS MATERIALIZED (SELECT %s WHERE 0 UNION ALL SELECT * FROM (%s)) SELECT * FROM _mv_typed",
      mv_strings_join(ctx, &nulls, "%s", ", "), sql);
}
