#include "catalog/claim.h"

#include "catalog/history.h"

void mv_claim_begin(MvCtx *ctx, MvClaim *claim, int64_t keep) {
  claim->owner = ctx;
  claim->lease = mv_lease_take(ctx, claim->view_id);
  if (!claim->lease) return;
  MvRunRecord run = {
      .origin = "schedule", .outcome = MV_OUTCOME_RUNNING, .started_at = claim->started_at};
  mv_run_save_unstaged(ctx, &run, claim->view_id, keep);
  claim->run_id = run.id;
}

void mv_claim_end(MvClaim *claim) {
  if (claim->lease) mv_lease_give_up(claim->owner, claim->lease);
  claim->lease = NULL;
}

/* In WAL mode a run can end, and give up its lease, after the caller's snapshot began. Only another
 * connection can see that. If none can read the file, the snapshot is all there is to go by. */
static bool has_ended_since_snapshot(const MvCtx *ctx, int64_t view_id, int64_t run_id) {
  const char *path = sqlite3_db_filename(ctx->db, "main");
  sqlite3_vfs *vfs = NULL;
  sqlite3_file_control(ctx->db, "main", SQLITE_FCNTL_VFS_POINTER, (void *)&vfs);
  if (!path || !*path || !vfs || sqlite3_uri_boolean(path, "immutable", false)) return false;
  sqlite3 *other = NULL;
  sqlite3_stmt *stmt = NULL;
  if (sqlite3_open_v2(path, &other, SQLITE_OPEN_READONLY | SQLITE_OPEN_PRIVATECACHE, vfs->zName) ==
      SQLITE_OK)
    sqlite3_prepare_v2(other, "SELECT 1 FROM _mv_views WHERE id = ?1 AND running_id = ?2", -1,
                       &stmt, NULL);
  bool has_ended = stmt && sqlite3_bind_int64(stmt, 1, view_id) == SQLITE_OK &&
                   sqlite3_bind_int64(stmt, 2, run_id) == SQLITE_OK &&
                   sqlite3_step(stmt) == SQLITE_DONE;
  sqlite3_finalize(stmt);
  sqlite3_close(other);
  return has_ended;
}

bool mv_claim_is_dead(MvCtx *ctx, int64_t view_id, int64_t run_id) {
  return !mv_lease_is_held(ctx, view_id) && mv_ok(ctx) &&
         !has_ended_since_snapshot(ctx, view_id, run_id);
}

void mv_claim_reap(MvCtx *ctx, int64_t view_id, int64_t run_id, int64_t keep) {
  if (mv_lease_is_held(ctx, view_id) || !mv_ok(ctx)) return;
  MvRunRecord run = {
      .id = run_id, .origin = "schedule", .outcome = MV_OUTCOME_INTERRUPTED, .error = MV_DEAD_RUN};
  mv_run_save_unstaged(ctx, &run, view_id, keep);
  mv_lease_remove(ctx, view_id);
}
