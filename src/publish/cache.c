#include "publish/cache.h"

#include "base/connection.h"
#include "base/sql.h"

/* The pragma takes effect when it is compiled, and an interrupt stops compiling at a space or at
 * the end of the text. This spelling has neither. */
static int set_cache_size(sqlite3 *db, int64_t size) {
  char sql[64];
  sqlite3_stmt *stmt = NULL;
  sqlite3_snprintf(sizeof sql, sql, "PRAGMA\"main\".cache_size(%lld);", (sqlite3_int64)size);
  int rc = sqlite3_prepare_v2(db, sql, -1, &stmt, NULL);
  sqlite3_finalize(stmt);
  return rc;
}

static int64_t cache_size(MvCtx *ctx) {
  return mv_select_int(ctx, "PRAGMA main.cache_size", NULL);
}

void mv_enlarge_cache(MvCtx *ctx, int64_t memory) {
  enum { MOST_KILOBYTES = 1024 * 1024 };
  MvConnection *connection = ctx->connection;
  if (connection->run_cache_size) return;
  int64_t wanted = memory / 8 / 1024 < MOST_KILOBYTES ? memory / 8 / 1024 : MOST_KILOBYTES;
  int64_t size = cache_size(ctx);
  int64_t kilobytes =
      size < 0 ? -size : size * mv_select_int(ctx, "PRAGMA main.page_size", NULL) / 1024;
  if (!mv_ok(ctx) || kilobytes >= wanted) return;
  connection->host_cache_size = size;
  connection->run_cache_size = -wanted;
  mv_check_rc(ctx, set_cache_size(ctx->db, -wanted));
}

void mv_restore_cache(MvConnection *connection) {
  if (connection->run_cache_size &&
      set_cache_size(connection->db, connection->host_cache_size) == SQLITE_OK)
    connection->run_cache_size = 0;
}

void mv_restore_cache_late(MvCtx *ctx) {
  MvConnection *connection = ctx->connection;
  if (!connection->run_cache_size) return;
  bool host_has_set_it = cache_size(ctx) != connection->run_cache_size;
  if (!mv_ok(ctx)) return;
  if (host_has_set_it) connection->run_cache_size = 0;
  mv_restore_cache(connection);
}
