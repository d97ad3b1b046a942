#include "base/sql.h"

#include "base/connection.h"
#include "base/hash.h"
#include "base/memo.h"
#include "base/privacy.h"
#include "base/tripwire.h"

/* A statement that a context has taken from the cache, or will leave there. */
typedef struct StatementLoan {
  MvConnection *connection;
  MvIdleStatement kept;
} StatementLoan;

static void finalize_statement(void *stmt) {
  sqlite3_finalize(stmt);
}

sqlite3_stmt *mv_compile(MvCtx *ctx, const char *sql) {
  sqlite3_stmt *stmt = NULL;
  if (mv_ok(ctx)) mv_check_rc(ctx, sqlite3_prepare_v2(ctx->db, sql, -1, &stmt, NULL));
  return stmt && mv_defer(ctx, finalize_statement, stmt) ? stmt : NULL;
}

static MvIdleStatement *idle_place(MvConnection *connection, uint32_t hash, uint32_t number) {
  return &connection->idle[(hash + number) % MV_IDLE_STATEMENTS];
}

static MvIdleStatement take_idle(MvConnection *connection, const char *sql) {
  uint32_t hash = mv_hash(sql, strlen(sql));
  for (uint32_t i = 0; i < MV_PLACES_FOR_A_STATEMENT; i++) {
    MvIdleStatement *idle = idle_place(connection, hash, i);
    if (idle->hash != hash || !idle->stmt || strcmp(sqlite3_sql(idle->stmt), sql) != 0) continue;
    MvIdleStatement taken = *idle;
    *idle = (MvIdleStatement){0};
    return taken;
  }
  return (MvIdleStatement){.hash = hash};
}

static bool is_writing(const MvCtx *ctx) {
  return sqlite3_txn_state(ctx->db, "main") == SQLITE_TXN_WRITE;
}

/* SQLite starts a write that was compiled for an older schema, undoes it, and compiles it again. If
 * the undoing fails, it rolls back the whole transaction, reports nothing, and runs the write on
 * its own. So such a write is not left to SQLite to compile again. */
static bool is_outdated_write(MvCtx *ctx, const MvIdleStatement *kept) {
  if (sqlite3_stmt_readonly(kept->stmt) || !is_writing(ctx)) return false;
  mv_schema_sync(ctx);
  return kept->schema != ctx->connection->schema_watch_compiles;
}

static MvIdleStatement take_or_compile(MvCtx *ctx, const char *sql) {
  MvIdleStatement kept = take_idle(ctx->connection, sql);
  if (kept.stmt && !is_outdated_write(ctx, &kept)) return kept;
  sqlite3_finalize(kept.stmt);
  kept.stmt = NULL;
  kept.schema = ctx->connection->schema_watch ? ctx->connection->schema_watch_compiles : -1;
  if (mv_ok(ctx))
    mv_check_rc(ctx,
                sqlite3_prepare_v3(ctx->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &kept.stmt, NULL));
  return kept;
}

static void return_loan(void *object) {
  StatementLoan *loan = object;
  MvConnection *connection = loan->connection;
  if (connection->anchored) {
    sqlite3_reset(loan->kept.stmt);
    sqlite3_clear_bindings(loan->kept.stmt);
    MvIdleStatement *oldest = idle_place(connection, loan->kept.hash, 0);
    for (uint32_t i = 1; i < MV_PLACES_FOR_A_STATEMENT && oldest->stmt; i++) {
      MvIdleStatement *idle = idle_place(connection, loan->kept.hash, i);
      if (idle->last_used < oldest->last_used) oldest = idle;
    }
    sqlite3_finalize(oldest->stmt);
    *oldest = loan->kept;
    oldest->last_used = ++connection->uses;
  } else {
    sqlite3_finalize(loan->kept.stmt);
  }
  sqlite3_free(loan);
}

void mv_statements_forget(MvConnection *connection) {
  for (int i = 0; i < MV_IDLE_STATEMENTS; i++) {
    sqlite3_stmt *stmt = connection->idle[i].stmt;
    connection->idle[i] = (MvIdleStatement){0};
    sqlite3_finalize(stmt);
  }
}

static void bind_parameters(MvCtx *ctx, sqlite3_stmt *stmt, const MvValue *parameters) {
  int wanted = parameters ? sqlite3_bind_parameter_count(stmt) : 0;
  for (int i = 0; i < wanted && parameters[i].type; i++)
    mv_check_rc(ctx, mv_value_bind(stmt, i + 1, &parameters[i]));
}

sqlite3_stmt *mv_prepare(MvCtx *ctx, const char *sql, const MvValue *parameters) {
  if (!mv_ok(ctx)) return NULL;
  MvIdleStatement kept = take_or_compile(ctx, sql);
  sqlite3_stmt *stmt = kept.stmt;
  if (!stmt) return NULL;
  StatementLoan *loan = sqlite3_malloc(sizeof *loan);
  if (!loan) {
    sqlite3_finalize(stmt);
    mv_fail_memory(ctx);
    return NULL;
  }
  *loan = (StatementLoan){ctx->connection, kept};
  if (!mv_defer_as(ctx, stmt, return_loan, loan)) return NULL;
  bind_parameters(ctx, stmt, parameters);
  return stmt;
}

void mv_rebind(MvCtx *ctx, sqlite3_stmt *stmt, const MvValue *parameters) {
  if (!stmt) return;
  sqlite3_reset(stmt);
  bind_parameters(ctx, stmt, parameters);
}

static void fail_rolled_back(MvCtx *ctx) {
  mv_fail_code(ctx, SQLITE_ABORT_ROLLBACK, "SQLite rolled the transaction back after an error");
}

/* An error in another context, even that of a read, can have ended the transaction. Each write
 * would then commit on its own. */
static void require_lock_still_held(MvCtx *ctx) {
  if (ctx->connection->tripwire && sqlite3_get_autocommit(ctx->db)) fail_rolled_back(ctx);
}

bool mv_step(MvCtx *ctx, sqlite3_stmt *stmt) {
  if (!stmt) return false;
  require_lock_still_held(ctx);
  if (mv_ok(ctx)) {
    int rc = sqlite3_step(stmt);
    if (rc == SQLITE_ROW) return true;
    mv_check_rc(ctx, rc);
    if (rc == SQLITE_ERROR) mv_mark_quoted_input(ctx, stmt);
  }
  sqlite3_reset(stmt);
  return false;
}

void mv_step_all(MvCtx *ctx, sqlite3_stmt *stmt) {
  while (mv_step(ctx, stmt)) continue;
}

void mv_release(MvCtx *ctx, sqlite3_stmt *stmt) {
  mv_dispose(ctx, stmt);
}

void mv_exec(MvCtx *ctx, const char *sql, const MvValue *parameters) {
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, parameters);
  mv_step_all(ctx, stmt);
  mv_release(ctx, stmt);
}

/* SQLite cannot drop a table or an index while the tripwire is reading. */
static void run_script_statement(MvCtx *ctx, sqlite3_stmt *stmt, const char *sql) {
  bool drops = mv_has_prefix(sql, "DROP TABLE") || mv_has_prefix(sql, "DROP INDEX");
  bool was_writing = is_writing(ctx);
  require_lock_still_held(ctx);
  sqlite3_stmt *next = drops && ctx->connection->tripwire ? mv_tripwire_new(ctx) : NULL;
  if (next) mv_tripwire_clear(ctx->connection);
  mv_step_all(ctx, stmt);
  sqlite3_finalize(stmt);
  /* Callers put off a DROP that is refused. But if SQLite could not undo its start, it has rolled
   * everything back, and still reports only the refusal. */
  if ((ctx->rc & 0xff) == SQLITE_LOCKED && was_writing && !is_writing(ctx)) {
    mv_clear_error(ctx);
    fail_rolled_back(ctx);
  }
  mv_tripwire_set(ctx, next);
}

void mv_script(MvCtx *ctx, const char *sql) {
  for (const char *rest = sql; mv_ok(ctx) && rest && *rest; sql = rest) {
    sqlite3_stmt *stmt = NULL;
    while (mv_is_space(*sql)) sql++;
    mv_check_rc(ctx, sqlite3_prepare_v2(ctx->db, sql, -1, &stmt, &rest));
    run_script_statement(ctx, stmt, sql);
  }
}

int64_t mv_select_int(MvCtx *ctx, const char *sql, const MvValue *parameters) {
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, parameters);
  int64_t result = mv_step(ctx, stmt) ? sqlite3_column_int64(stmt, 0) : 0;
  mv_release(ctx, stmt);
  return result;
}

const char *mv_select_text(MvCtx *ctx, const char *sql, const MvValue *parameters) {
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, parameters);
  const char *result = mv_step(ctx, stmt) ? mv_column_text(ctx, stmt, 0) : NULL;
  mv_release(ctx, stmt);
  return result;
}

const char *mv_column_text(MvCtx *ctx, sqlite3_stmt *stmt, int column) {
  if (sqlite3_column_type(stmt, column) == SQLITE_NULL) return NULL;
  const char *text = (const char *)sqlite3_column_text(stmt, column);
  if (!text) mv_fail_memory(ctx);
  return text ? mv_copy(ctx, text) : "";
}

const char *mv_column_word(MvCtx *ctx, sqlite3_stmt *stmt, int column) {
  const char *text = mv_column_text(ctx, stmt, column);
  return text ? text : "";
}

MvValue mv_column_value(MvCtx *ctx, sqlite3_stmt *stmt, int column) {
  MvValue value = {0};
  if (mv_value_read(sqlite3_column_value(stmt, column), &value)) return value;
  mv_fail_memory(ctx);
  return mv_null();
}

/* SQLite alone decides what is a number and how its digits round. */
static MvValue numeric_by_sqlite(MvCtx *ctx, MvValue text) {
  sqlite3_stmt *stmt = mv_prepare(ctx, "SELECT ?1", MV_BIND(text));
  /* Not on a sqlite3_value_dup() copy, on which some versions of SQLite crash. */
  int type =
      mv_step(ctx, stmt) ? sqlite3_value_numeric_type(sqlite3_column_value(stmt, 0)) : SQLITE_TEXT;
  if (type == SQLITE_INTEGER) text = mv_int(sqlite3_column_int64(stmt, 0));
  if (type == SQLITE_FLOAT) text = mv_real(sqlite3_column_double(stmt, 0));
  mv_release(ctx, stmt);
  return text;
}

MvValue mv_value_numeric(MvCtx *ctx, MvValue value) {
  if (value.type != SQLITE_TEXT) return value;
  uint64_t integer = 0;
  int digits = 0;
  for (int i = 0; i < value.size && value.bytes[i]; i++) {
    char c = value.bytes[i];
    if (c >= '0' && c <= '9') {
      integer = integer * 10 + (uint64_t)(c - '0');
      digits++;
    } else if (!strchr("+-.eE \t\n\v\f\r", c) ||
               (c == '-' && digits && (value.bytes[i - 1] | 0x20) != 'e')) {
      return value;
    }
  }
  if (digits == 0) return value;
  if (digits == value.size && digits <= 18) return mv_int((int64_t)integer);
  return numeric_by_sqlite(ctx, value);
}

bool mv_is_read_only(MvCtx *ctx) {
  return sqlite3_db_readonly(ctx->db, "main") || mv_select_int(ctx, "PRAGMA query_only", NULL);
}

/* On any other error the answer is yes, so that no caller takes a fault for something missing. */
bool mv_main_has(MvCtx *ctx, const char *table, const char *column) {
  int rc =
      sqlite3_table_column_metadata(ctx->db, "main", table, column, NULL, NULL, NULL, NULL, NULL);
  if (rc != SQLITE_ERROR) mv_check_rc(ctx, rc);
  return rc != SQLITE_ERROR;
}

MvNames mv_select_names(MvCtx *ctx, const char *sql, const MvValue *parameters) {
  MvNames names = {0};
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, parameters);
  while (mv_step(ctx, stmt)) mv_names_add(ctx, &names, mv_column_word(ctx, stmt, 0));
  mv_release(ctx, stmt);
  return names;
}
