#include "base/memo.h"

#include "base/connection.h"
#include "base/hash.h"

enum { MEMO_LIMIT = 2048 };

struct MvMemoEntry {
  MvMemoEntry *next;
  int references; /* the table's, and one for each context that was given the result */
  MvCtx ctx;
  MvMemoBuilder *build;
  const char *key;
  const void *result;
};

static void release_entry(void *object) {
  MvMemoEntry *entry = object;
  if (--entry->references > 0) return;
  mv_close(&entry->ctx);
  sqlite3_free(entry);
}

static void drop_entries(MvConnection *connection) {
  connection->memo_epoch++;
  for (int i = 0; connection->memo_count > 0; i++) {
    while (connection->memo[i]) {
      MvMemoEntry *entry = connection->memo[i];
      connection->memo[i] = entry->next;
      connection->memo_count--;
      release_entry(entry);
    }
  }
}

void mv_memo_forget(MvConnection *connection) {
  drop_entries(connection);
  sqlite3_finalize(connection->schema_watch);
  connection->schema_watch = NULL;
  sqlite3_finalize(connection->definitions_watch);
  connection->definitions_watch = NULL;
}

void mv_memo_skip(MvCtx *ctx) {
  ctx->connection->memo_epoch++;
}

void mv_schema_sync(MvCtx *ctx) {
  MvConnection *connection = ctx->connection;
  if (mv_ok(ctx) && !connection->schema_watch) {
    mv_check_rc(ctx, sqlite3_prepare_v2(ctx->db, "SELECT 1 FROM main.sqlite_master WHERE 0", -1,
                                        &connection->schema_watch, NULL));
    connection->schema_watch_compiles = 0;
  }
  if (!mv_ok(ctx)) return;
  mv_check_rc(ctx, sqlite3_step(connection->schema_watch));
  sqlite3_reset(connection->schema_watch);
  int compiles = sqlite3_stmt_status(connection->schema_watch, SQLITE_STMTSTATUS_REPREPARE, 0);
  if (compiles != connection->schema_watch_compiles) drop_entries(connection);
  connection->schema_watch_compiles = compiles;
  if (!connection->anchored) mv_memo_forget(connection);
}

/* Returns an entry with one reference, or NULL on error. */
static MvMemoEntry *build_entry(MvCtx *ctx, MvMemoBuilder *build, const char *key,
                                const void *argument) {
  MvMemoEntry *entry = sqlite3_malloc(sizeof *entry);
  if (!entry) {
    mv_fail_memory(ctx);
    return NULL;
  }
  *entry = (MvMemoEntry){.references = 1, .ctx = mv_child(ctx), .build = build};
  entry->key = mv_copy(&entry->ctx, key);
  if (mv_ok(&entry->ctx)) entry->result = build(&entry->ctx, entry->key, argument);
  if (mv_ok(&entry->ctx)) return entry;
  mv_join(ctx, &entry->ctx);
  sqlite3_free(entry);
  return NULL;
}

const void *mv_memo(MvCtx *ctx, MvMemoBuilder *build, const char *key, const void *argument) {
  MvConnection *connection = ctx->connection;
  mv_schema_sync(ctx);
  if (!mv_ok(ctx)) return NULL;
  if (connection->memo_count >= MEMO_LIMIT) drop_entries(connection);
  MvMemoEntry **bucket = &connection->memo[mv_hash(key, strlen(key)) % MV_MEMO_BUCKETS];
  MvMemoEntry *entry = *bucket;
  while (entry && (entry->build != build || strcmp(entry->key, key) != 0)) entry = entry->next;
  if (entry) {
    entry->references++;
  } else {
    uint64_t epoch = connection->memo_epoch;
    entry = build_entry(ctx, build, key, argument);
    if (!entry) return NULL;
    if (connection->anchored && epoch == connection->memo_epoch) {
      entry->references++;
      entry->next = *bucket;
      *bucket = entry;
      connection->memo_count++;
    }
  }
  const void *result = entry->result;
  return mv_defer(ctx, release_entry, entry) ? result : NULL;
}
