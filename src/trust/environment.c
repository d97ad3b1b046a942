#include "trust/environment.h"

#include "base/connection.h"
#include "base/hash.h"
#include "base/memo.h"
#include "base/sql.h"
#include "schema/generated.h"
#include "schema/inputs.h"
#include "syntax/token.h"
#include "trust/vet.h"

/* The host's definitions as they have stood since MvConnection.definitions_watch last expired. */
typedef struct HostDefinitions {
  sqlite3_uint64 token; /* random, so that no other connection has it */
} HostDefinitions;

static bool is_host_collation(const char *name) {
  static const char *const built_in[] = {"BINARY", "NOCASE", "RTRIM"};
  return !MV_IS_ONE_OF(name, built_in);
}

/* Before 3.38 the JSON functions were an extension, which SQLite lists like the host's. */
static bool is_host_function(const MvFunction *function) {
  bool is_bundled_json = sqlite3_libversion_number() < 3038000 && function->innocuous &&
                         mv_has_prefix(function->name, "json");
  return !function->builtin && !is_bundled_json;
}

bool mv_needs_host(MvCtx *ctx, const char *sql) {
  MvFunctions functions = mv_functions_called(ctx, sql);
  for (int i = 0; i < functions.count; i++)
    if (is_host_function(&functions.items[i])) return true;
  MvTokens tokens = mv_tokenize(ctx, sql);
  for (int i = 1; i < tokens.count; i++)
    if (mv_token_is(&tokens.items[i - 1], "COLLATE") &&
        is_host_collation(mv_token_name(ctx, &tokens.items[i])))
      return true;
  return false;
}

bool mv_has_usual_collations(MvCtx *ctx) {
  return mv_select_int(ctx,
                       "SELECT 'B' < 'a' AND 'a ' = 'a' COLLATE RTRIM AND 'B' < 'a' COLLATE RTRIM"
                       " AND 'a' = 'A' COLLATE NOCASE AND 'a10' < 'a9' COLLATE NOCASE"
                       " AND 'a' < 'B' COLLATE NOCASE AND 'a ' > 'a' COLLATE NOCASE"
                       " AND char(201) COLLATE NOCASE BETWEEN 'z' AND char(224)"
                       " AND char(201) <> char(233) COLLATE NOCASE",
                       NULL);
}

static bool may_use_unnamed_columns(MvCtx *ctx, const char *sql) {
  MvTokens tokens = mv_tokenize(ctx, sql);
  for (int i = 1; i < tokens.count; i++) {
    const MvToken *token = &tokens.items[i];
    if (mv_token_is(token, "NATURAL") ||
        (mv_token_is(token, "*") && !mv_token_is(token - 1, "(")) ||
        (mv_token_is(token, "IN") && !mv_token_is(token + 1, "(")))
      return true;
  }
  return false;
}

/* Whether the table brings the host into a query with this text, through a column's collation or
 * formula. */
static bool columns_need_host(MvCtx *ctx, const MvObject *table, const char *sql) {
  const char *formulas = mv_generating_sql(ctx, table);
  if (mv_needs_host(ctx, formulas)) return true;
  MvShape shape = mv_table_shape(ctx, table);
  for (int i = 0; i < shape.count; i++) {
    if (!is_host_collation(shape.columns[i].collation)) continue;
    MvShape column = {&shape.columns[i], 1};
    if (may_use_unnamed_columns(ctx, sql) || mv_columns_named(ctx, &column, sql).count > 0 ||
        mv_columns_named(ctx, &column, formulas).count > 0)
      return true;
  }
  return false;
}

static bool depends_on_host(MvCtx *parent, const char *sql) {
  MvCtx ctx = mv_child(parent);
  MvObjects inputs = mv_all_inputs(&ctx, sql);
  const char *text = sql;
  for (int i = 0; i < inputs.count; i++)
    if (inputs.items[i].kind == MV_OBJECT_VIEW)
      text = mv_format(&ctx, "%s; %s", text, mv_view_query(&ctx, &inputs.items[i]));
  bool depends = mv_needs_host(&ctx, text) || !mv_has_usual_collations(&ctx);
  for (int i = 0; i < inputs.count && !depends; i++)
    depends =
        inputs.items[i].kind == MV_OBJECT_TABLE && columns_need_host(&ctx, &inputs.items[i], text);
  mv_join(parent, &ctx);
  return depends;
}

/* The version alone does not tell: options such as LIKE_DOESNT_MATCH_BLOBS change results. */
static const char *describe_build(MvCtx *ctx) {
  static const char key = 0;
  uint64_t *digest = mv_attachment(ctx, &key, sizeof *digest, NULL);
  if (!digest) return "";
  if (!*digest) {
    MvCtx trial = mv_child(ctx);
    uint64_t sum = mv_digest(MV_EMPTY_DIGEST, sqlite3_sourceid());
    sqlite3_stmt *stmt = mv_compile(&trial, "PRAGMA compile_options");
    while (mv_step(&trial, stmt)) sum = mv_digest(sum, mv_column_word(&trial, stmt, 0));
    mv_tried(ctx, &trial);
    if (mv_ok(ctx)) *digest = sum;
  }
  return mv_format(ctx, "SQLite %s %08x", sqlite3_libversion(), (unsigned)*digest);
}

/* Whether the watch has expired since this was last asked. It reads no table, so that a change to
 * the schema alone does not touch it. */
static bool watch_has_expired(MvCtx *ctx) {
  sqlite3_stmt *watch = ctx->connection->definitions_watch;
  mv_step_all(ctx, watch);
  return mv_ok(ctx) && sqlite3_stmt_status(watch, SQLITE_STMTSTATUS_REPREPARE, true) > 0;
}

void mv_check_host_definitions(MvCtx *ctx) {
  MvConnection *connection = ctx->connection;
  if (!connection->definitions_watch || !watch_has_expired(ctx)) return;
  sqlite3_finalize(connection->definitions_watch);
  connection->definitions_watch = NULL;
}

void mv_keep_host_definitions(MvCtx *ctx) {
  if (ctx->connection->definitions_watch) watch_has_expired(ctx);
}

static sqlite3_uint64 definitions_token(MvCtx *ctx) {
  static const char key = 0;
  MvConnection *connection = ctx->connection;
  HostDefinitions *definitions = mv_attachment(ctx, &key, sizeof *definitions, NULL);
  /* The tripwire runs while mvmod holds the lock, when only its own work can expire the watch. */
  if (!connection->tripwire) mv_check_host_definitions(ctx);
  if (!mv_ok(ctx)) return 0;
  if (connection->definitions_watch) return definitions->token;
  sqlite3_randomness(sizeof definitions->token, &definitions->token);
  if (connection->anchored)
    mv_check_rc(ctx,
                sqlite3_prepare_v2(ctx->db, "SELECT 1", -1, &connection->definitions_watch, NULL));
  return definitions->token;
}

/* The stamp, or NULL if it depends on the host. */
static const void *find_lasting_stamp(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  return depends_on_host(ctx, sql) ? NULL : describe_build(ctx);
}

const char *mv_environment(MvCtx *ctx, const char *sql) {
  const char *lasting = mv_memo(ctx, find_lasting_stamp, sql, NULL);
  if (lasting) return lasting;
  const char *build = describe_build(ctx);
  return mv_format(ctx, "%s, host %016llx", build, definitions_token(ctx));
}
