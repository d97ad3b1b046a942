/* Running SQL. Every call does nothing once the context has an error, and accepts a NULL
 * statement. A statement belongs to the context until mv_release() or mv_close(). */
#ifndef MV_BASE_SQL_H
#define MV_BASE_SQL_H

#include "base/text.h"
#include "base/value.h"

/* Parameters ?1, ?2, ... for the calls below, which also take NULL for none:
 *   mv_exec(ctx, "DELETE FROM t WHERE id = ?1 AND name = ?2", MV_BIND(mv_int(7), mv_text(name))) */
#define MV_BIND(...) ((const MvValue[]){__VA_ARGS__, {0}})

/* Compiles afresh, so that errors and column names reflect the present schema. */
MV_PRIVATE sqlite3_stmt *mv_compile(MvCtx *ctx, const char *sql);

/* Takes the statement from the connection's cache if it is there, and binds it. */
MV_PRIVATE sqlite3_stmt *mv_prepare(MvCtx *ctx, const char *sql, const MvValue *parameters);

/* Resets the statement and binds it again. */
MV_PRIVATE void mv_rebind(MvCtx *ctx, sqlite3_stmt *stmt, const MvValue *parameters);

/* True if there is a row. After the last row or an error, the statement is reset. */
MV_PRIVATE bool mv_step(MvCtx *ctx, sqlite3_stmt *stmt);

/* Steps to the end. Even a write returns a row under PRAGMA count_changes. */
MV_PRIVATE void mv_step_all(MvCtx *ctx, sqlite3_stmt *stmt);

MV_PRIVATE void mv_release(MvCtx *ctx, sqlite3_stmt *stmt);

/* Runs one statement to its end. */
MV_PRIVATE void mv_exec(MvCtx *ctx, const char *sql, const MvValue *parameters);

/* Runs statements that are not worth keeping: DDL, and pragmas that set something. Under the
 * write lock, it is the only way to drop a table or an index. */
MV_PRIVATE void mv_script(MvCtx *ctx, const char *sql);

/* The first column of the first row; 0 or NULL if there is none. */
MV_PRIVATE int64_t mv_select_int(MvCtx *ctx, const char *sql, const MvValue *parameters);
MV_PRIVATE const char *mv_select_text(MvCtx *ctx, const char *sql, const MvValue *parameters);

/* A copy of a column as text, or NULL for NULL. mv_column_word() gives "" for NULL. */
MV_PRIVATE const char *mv_column_text(MvCtx *ctx, sqlite3_stmt *stmt, int column);
MV_PRIVATE const char *mv_column_word(MvCtx *ctx, sqlite3_stmt *stmt, int column);

/* A column's value, valid until the next step. */
MV_PRIVATE MvValue mv_column_value(MvCtx *ctx, sqlite3_stmt *stmt, int column);

/* Text that is a well-formed number becomes that number, as under NUMERIC affinity, except that a
 * REAL stays REAL. Any other value is returned as it is. */
MV_PRIVATE MvValue mv_value_numeric(MvCtx *ctx, MvValue value);

/* Finalizes the cached statements. */
MV_PRIVATE void mv_statements_forget(MvConnection *connection);

/* Whether this connection cannot write to main: it is opened so, or PRAGMA query_only is on. */
MV_PRIVATE bool mv_is_read_only(MvCtx *ctx);

/* Whether main has the table, and unless `column` is NULL, that column in it. It runs no SQL. */
MV_PRIVATE bool mv_main_has(MvCtx *ctx, const char *table, const char *column);

/* The distinct values in the first column of a query. */
MV_PRIVATE MvNames mv_select_names(MvCtx *ctx, const char *sql, const MvValue *parameters);
#endif
