#include "catalog/ddl.h"

#include "base/connection.h"
#include "base/sql.h"
#include "trust/environment.h"

static int64_t read_schema_version(MvCtx *ctx) {
  return mv_select_int(ctx, "PRAGMA main.schema_version", NULL);
}

void mv_begin_own_ddl(MvCtx *ctx) {
  mv_check_host_definitions(ctx);
  ctx->connection->version_at_lock = read_schema_version(ctx);
}

/* The column is missing before the upgrade, and after mv_uninstall(). */
static bool has_own_ddl_column(MvCtx *ctx) {
  return mv_main_has(ctx, "_mv_meta", "own_ddl");
}

void mv_end_own_ddl(MvCtx *ctx) {
  int64_t statements = read_schema_version(ctx) - ctx->connection->version_at_lock;
  if (mv_ok(ctx) && statements != 0 && has_own_ddl_column(ctx))
    mv_exec(ctx, "UPDATE main._mv_meta SET own_ddl = ifnull(own_ddl, 0) + ?1",
            MV_BIND(mv_int(statements)));
  mv_keep_host_definitions(ctx);
}

int64_t mv_count_foreign_ddl(MvCtx *ctx) {
  const MvConnection *connection = ctx->connection;
  /* What mvmod does under the present lock is not in the total yet. */
  int64_t version = connection->tripwire ? connection->version_at_lock : read_schema_version(ctx);
  if (!mv_ok(ctx) || !has_own_ddl_column(ctx)) return version;
  return version - (int32_t)mv_select_int(ctx, "SELECT own_ddl FROM main._mv_meta", NULL);
}
