/* What mvmod keeps for one database connection. There is no other state outside the database. */
#ifndef MV_BASE_CONNECTION_H
#define MV_BASE_CONNECTION_H

#include "base/context.h"

/* An idle statement is in one of the few places from its hash on. */
enum { MV_IDLE_STATEMENTS = 512, MV_PLACES_FOR_A_STATEMENT = 16, MV_MEMO_BUCKETS = 1024 };

typedef struct MvIdleStatement {
  sqlite3_stmt *stmt;
  uint32_t hash;
  int schema; /* schema_watch_compiles before it was compiled, or -1 with no watch */
  uint64_t last_used;
} MvIdleStatement;

typedef struct MvMemoEntry MvMemoEntry;

/* State that a higher layer attaches; see mv_attachment(). */
typedef struct MvAttachment MvAttachment;

struct MvConnection {
  sqlite3 *db;
  int references;      /* one for each function and module registered with this as its data */
  uint64_t calls;      /* from SQLite into mvmod, so far */
  uint64_t actions;    /* the calls of functions that use the database */
  bool lost_its_image; /* see base/image.h */
  bool in_action;
  bool action_writes;     /* the action is one that may write */
  bool locked_out;        /* and it has waited for a lock in vain */
  sqlite3_stmt *tripwire; /* see base/tripwire.h */

  /* sqlite3_close() fails while a statement is unfinalized, so statements are kept only while the
   * anchor is connected; see base/anchor.h. */
  bool anchored;
  MvIdleStatement idle[MV_IDLE_STATEMENTS];
  uint64_t uses;

  sqlite3_stmt *schema_watch;
  int schema_watch_compiles;
  sqlite3_stmt *definitions_watch; /* see trust/environment.h */
  int64_t version_at_lock;         /* see catalog/ddl.h */
  MvMemoEntry *memo[MV_MEMO_BUCKETS];
  int memo_count;
  uint64_t memo_epoch; /* a result is kept only if this stood still while it was built */

  MvAttachment *attachments;
  int64_t busy_timeout; /* microseconds; the setting as last read */

  int64_t host_cache_size; /* see publish/cache.h */
  int64_t run_cache_size;  /* 0 while the host's is in force */

  bool clock_fixed;
  int64_t clock;
  int64_t run_instant; /* see mv_fix_instant() */

  bool lends_progress_handler; /* the host has shared its own, or said that it has none */

  /* The host's own progress handler, shared through mvmod.h. */
  int (*host_progress)(void *);
  void *host_progress_data;
  int host_progress_ops;
};

/* Zeroed memory of `size` bytes that lasts as long as the connection, the same each time for the
 * same `key` (the address of some constant). `cleanup`, if given, sees it last. NULL when out of
 * memory. It must hold no statement. */
MV_PRIVATE void *mv_attachment(MvCtx *ctx, const void *key, size_t size, void (*cleanup)(void *));

MV_PRIVATE void mv_attachments_free(MvConnection *connection);
#endif
