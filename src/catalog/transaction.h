/* Snapshots and the write lock, from inside a SQL function. In autocommit mode mvmod runs its own
 * transaction; in the caller's, a savepoint. Both wait up to the busy_timeout setting. */
#ifndef MV_CATALOG_TRANSACTION_H
#define MV_CATALOG_TRANSACTION_H

#include "base/context.h"

/* Holds one read snapshot until the statement is released. */
MV_PRIVATE sqlite3_stmt *mv_snapshot(MvCtx *ctx);

typedef struct MvLock {
  bool held;
  bool own_transaction;
  bool own_tripwire;
  int64_t taken_at;
  int64_t held_for; /* in all, so far */
} MvLock;

/* In the caller's transaction, the first read fixes a snapshot, and SQLite then cannot wait for the
 * write lock: the other writer's commit would outdate that snapshot. So if the transaction has read
 * nothing yet, this takes the lock for it, waiting as an INSERT would. */
MV_PRIVATE void mv_lock_before_reading(MvCtx *ctx);

/* Takes the write lock on main, and makes the catalog if there is none. */
MV_PRIVATE void mv_lock(MvCtx *ctx, MvLock *lock);

/* Keeps the work done under the lock if the context has no error, and else undoes it. */
MV_PRIVATE void mv_unlock(MvCtx *ctx, MvLock *lock);

MV_PRIVATE void mv_undo(MvCtx *ctx, MvLock *lock);

/* Whether the connection has a transaction, or a running statement that holds a snapshot. Then a
 * snapshot cannot be traded for the lock, so the lock must come first. */
MV_PRIVATE bool mv_in_transaction(const MvCtx *ctx);

/* Whether a statement that writes is running. Nothing can be committed or undone under one. */
MV_PRIVATE bool mv_inside_write(const MvCtx *ctx);

/* Whether a statement is running besides the one that called mvmod. */
MV_PRIVATE bool mv_has_other_cursors(const MvCtx *ctx);

#endif
