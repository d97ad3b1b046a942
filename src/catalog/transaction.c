#include "catalog/transaction.h"

#include "base/connection.h"
#include "base/sql.h"
#include "base/time.h"
#include "base/tripwire.h"
#include "catalog/catalog.h"
#include "catalog/ddl.h"

/* While an MvLock is held, the connection is in a write transaction on main, and a tripwire is
 * running (base/tripwire.h). Locks nest: the outermost owns the transaction, unless the caller has
 * one, and each other is the savepoint _mv_action. Every mv_lock() is followed by mv_unlock() or
 * mv_undo(), also after an error, and those leave it not held. */

typedef void Attempt(MvCtx *ctx, void *data);

static void fail_locked_out(MvCtx *ctx) {
  mv_fail_code(
      ctx, SQLITE_BUSY,
      "database is locked by another connection, and stayed so for %s; try again, or raise the busy_timeout setting",
      mv_duration_text(ctx, ctx->connection->busy_timeout));
}

/* The host's busy handler cannot be read back, so it is left alone and mvmod does its own waiting.
 */
static void attempt_while_busy(MvCtx *ctx, Attempt *attempt, void *data) {
  if (!mv_ok(ctx)) return;
  int64_t timeout = ctx->connection->busy_timeout;
  int64_t give_up_at = mv_wall_clock() + timeout;
  for (int pause_ms = 1;; pause_ms += pause_ms < 20) {
    attempt(ctx, data);
    if ((ctx->rc & 0xff) != SQLITE_BUSY) return;
    if (ctx->rc == SQLITE_BUSY_SNAPSHOT) {
      mv_reword(
          ctx,
          "database is locked: another connection wrote after this transaction or statement began; use BEGIN IMMEDIATE, or call mvmod from a SELECT without FROM");
      return;
    }
    if (mv_wall_clock() >= give_up_at) break;
    mv_clear_error(ctx);
    sqlite3_sleep(pause_ms);
  }
  mv_clear_error(ctx);
  fail_locked_out(ctx);
  ctx->connection->locked_out = ctx->connection->in_action;
}

static void attempt_snapshot(MvCtx *ctx, void *data) {
  sqlite3_stmt **stmt = data;
  if (!*stmt) *stmt = mv_prepare(ctx, "SELECT max(rowid) FROM main.sqlite_master", NULL);
  mv_step(ctx, *stmt);
}

sqlite3_stmt *mv_snapshot(MvCtx *ctx) {
  sqlite3_stmt *stmt = NULL;
  attempt_while_busy(ctx, attempt_snapshot, &stmt);
  return stmt;
}

/* Not through the statement cache, which needs memory. A new statement also has the longest to go
 * before the progress handler is asked. */
static bool roll_back(sqlite3 *db, bool all) {
  const char *sql = all ? "ROLLBACK" : "ROLLBACK TO _mv_action; RELEASE _mv_action";
  if (sqlite3_get_autocommit(db)) return true; /* an error or a trigger has done it */
  return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

/* After an interrupt SQLite refuses even ROLLBACK, which would leave unchecked rows for the host to
 * commit. But it answers an interrupted write by rolling back. This is a write that needs no
 * schema, can do nothing in a transaction, and has no space, at which an interrupt would stop
 * compiling. */
static void provoke_rollback(sqlite3 *db) {
  if (!sqlite3_get_autocommit(db)) sqlite3_exec(db, "VACUUM;", NULL, NULL, NULL);
}

static void note_released(MvCtx *ctx, MvLock *lock) {
  if (lock->own_tripwire) mv_tripwire_clear(ctx->connection);
  *lock = (MvLock){.held_for =
                       lock->held_for + (lock->taken_at ? mv_wall_clock() - lock->taken_at : 0)};
}

void mv_undo(MvCtx *ctx, MvLock *lock) {
  if (!lock->held) return;
  if (!roll_back(ctx->db, lock->own_transaction)) {
    provoke_rollback(ctx->db);
    if (!roll_back(ctx->db, lock->own_transaction)) roll_back(ctx->db, true);
    mv_tripwire_clear(ctx->connection);
  }
  note_released(ctx, lock);
}

/* BEGIN IMMEDIATE would lock the attached databases too, so a write that changes nothing takes the
 * lock, once there is a table to aim it at. */
static const char no_op_write[] = "DELETE FROM main._mv_meta WHERE 0";

static void attempt_lock(MvCtx *ctx, void *data) {
  MvLock *lock = data;
  lock->own_transaction = sqlite3_get_autocommit(ctx->db);
  bool exists = mv_main_has(ctx, "_mv_meta", NULL);
  sqlite3_stmt *write = exists ? mv_prepare(ctx, no_op_write, NULL) : NULL;
  sqlite3_stmt *tripwire = ctx->connection->tripwire ? NULL : mv_tripwire_new(ctx);
  lock->own_tripwire = tripwire != NULL;
  const char *begin = exists ? "BEGIN" : "BEGIN IMMEDIATE";
  mv_exec(ctx, lock->own_transaction ? begin : "SAVEPOINT _mv_action", NULL);
  lock->held = mv_ok(ctx) || (lock->own_transaction && !sqlite3_get_autocommit(ctx->db));
  mv_step_all(ctx, write);
  mv_release(ctx, write);
  mv_tripwire_set(ctx, tripwire);
  if (tripwire) mv_begin_own_ddl(ctx);
  if (!exists) {
    mv_catalog_create(ctx);
    mv_exec(ctx, no_op_write, NULL);
  }
  if (mv_ok(ctx))
    lock->taken_at = mv_wall_clock();
  else if (lock->held)
    mv_undo(ctx, lock);
  else
    note_released(ctx, lock);
}

void mv_lock(MvCtx *ctx, MvLock *lock) {
  MV_ASSERT(!lock->held);
  /* Each further attempt would sit through the host's busy handler again. */
  if (ctx->connection->locked_out) fail_locked_out(ctx);
  if (!mv_ok(ctx)) return;
  attempt_while_busy(ctx, attempt_lock, lock);
  MV_ASSERT(lock->held == mv_ok(ctx));
  if ((ctx->rc & 0xff) == SQLITE_READONLY)
    mv_reword(ctx, "the database is read-only; open it for writing");
}

/* Without a catalog, the pragma is the write that needs no table. At most it gives back a free
 * page.
 */
static void attempt_first_write(MvCtx *ctx, void *unused) {
  (void)unused;
  mv_exec(ctx,
          mv_main_has(ctx, "_mv_meta", NULL) ? no_op_write : "PRAGMA main.incremental_vacuum(1)",
          NULL);
}

void mv_lock_before_reading(MvCtx *ctx) {
  if (sqlite3_get_autocommit(ctx->db) || sqlite3_txn_state(ctx->db, "main") != SQLITE_TXN_NONE)
    return;
  MvCtx trial = mv_child(ctx);
  attempt_while_busy(&trial, attempt_first_write, NULL);
  /* Where it cannot write, the action itself says so, or needs no lock after all. */
  if ((trial.rc & 0xff) == SQLITE_READONLY) mv_clear_error(&trial);
  mv_tried(ctx, &trial);
}

static void attempt_commit(MvCtx *ctx, void *data) {
  const MvLock *lock = data;
  sqlite3_stmt *commit = mv_compile(ctx, lock->own_transaction ? "COMMIT" : "RELEASE _mv_action");
  /* A commit under a reader would skip the automatic checkpoint. */
  if (commit && lock->own_tripwire) mv_tripwire_clear(ctx->connection);
  mv_step_all(ctx, commit);
  mv_release(ctx, commit);
}

void mv_unlock(MvCtx *ctx, MvLock *lock) {
  if (!lock->held) return;
  if (lock->own_tripwire) mv_end_own_ddl(ctx);
  attempt_while_busy(ctx, attempt_commit, lock);
  if (mv_ok(ctx))
    note_released(ctx, lock);
  else
    mv_undo(ctx, lock);
}

bool mv_in_transaction(const MvCtx *ctx) {
  return !sqlite3_get_autocommit(ctx->db) || sqlite3_txn_state(ctx->db, "main") != SQLITE_TXN_NONE;
}

bool mv_inside_write(const MvCtx *ctx) {
  for (sqlite3_stmt *stmt = NULL; (stmt = sqlite3_next_stmt(ctx->db, stmt));)
    if (sqlite3_stmt_busy(stmt) && !sqlite3_stmt_readonly(stmt)) return true;
  return false;
}

bool mv_has_other_cursors(const MvCtx *ctx) {
  int running = 0;
  for (sqlite3_stmt *stmt = NULL; (stmt = sqlite3_next_stmt(ctx->db, stmt));)
    running += sqlite3_stmt_busy(stmt) && stmt != ctx->connection->tripwire;
  return running > 1;
}
