#include "base/tripwire.h"

#include "base/connection.h"

sqlite3_stmt *mv_tripwire_new(MvCtx *ctx) {
  sqlite3_stmt *tripwire = NULL;
  /* It reads the database, yet needs no compiling again when the schema changes. */
  if (mv_ok(ctx))
    mv_check_rc(ctx,
                sqlite3_prepare_v2(ctx->db, "PRAGMA main.schema_version", -1, &tripwire, NULL));
  return tripwire;
}

void mv_tripwire_set(MvCtx *ctx, sqlite3_stmt *tripwire) {
  if (!tripwire) return;
  ctx->connection->tripwire = tripwire;
  mv_check_rc(ctx, sqlite3_step(tripwire));
}

void mv_tripwire_clear(MvConnection *connection) {
  sqlite3_finalize(connection->tripwire);
  connection->tripwire = NULL;
}
