#include "catalog/lease.h"

struct MvLease {
  sqlite3_vfs *vfs;
  const char *path;
  sqlite3_file *file;
};

static void close_lease_file(const MvLease *lease) {
  if (!lease->file->pMethods) return;
  lease->file->pMethods->xUnlock(lease->file, SQLITE_LOCK_NONE);
  lease->file->pMethods->xClose(lease->file);
  lease->file->pMethods = NULL;
}

static void close_lease(void *object) {
  MvLease *lease = object;
  close_lease_file(lease);
  sqlite3_free_filename((char *)lease->path);
}

/* A lease that is not open yet, or NULL. */
static MvLease *new_lease(MvCtx *ctx, int64_t view_id) {
  const char *database = sqlite3_db_filename(ctx->db, "main");
  sqlite3_vfs *vfs = NULL;
  sqlite3_file_control(ctx->db, "main", SQLITE_FCNTL_VFS_POINTER, (void *)&vfs);
  /* A dot-file lock outlives its process, and memdb has no files to delete. */
  if (!database || !*database || !vfs || !vfs->xDelete || strstr(vfs->zName, "dotfile"))
    return NULL;
  MvLease *lease = mv_alloc(ctx, sizeof *lease);
  sqlite3_file *file = mv_alloc(ctx, (size_t)vfs->szOsFile);
  const char *name = mv_format(ctx, "%s-mvrun%lld", database, (sqlite3_int64)view_id);
  if (!lease || !file || !mv_ok(ctx)) return NULL;
  /* With the database's permissions, so that all who can tick can test it. */
  const char *parameters[] = {"modeof", database};
  *lease = (MvLease){vfs, sqlite3_create_filename(name, "", "", 1, parameters), file};
  if (!lease->path) mv_fail_memory(ctx);
  return lease->path && mv_defer(ctx, close_lease, lease) ? lease : NULL;
}

/* A VFS locks only what is opened as a main database. */
static int lock_lease(const MvLease *lease, int flags, int level) {
  int rc = lease->vfs->xOpen(lease->vfs, lease->path, lease->file,
                             SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_URI | flags, &flags);
  for (int step = SQLITE_LOCK_SHARED; rc == SQLITE_OK && step <= level; step++)
    if (step != SQLITE_LOCK_PENDING) rc = lease->file->pMethods->xLock(lease->file, step);
  return rc;
}

MvLease *mv_lease_take(MvCtx *ctx, int64_t view_id) {
  MvLease *lease = new_lease(ctx, view_id);
  if (!lease || lock_lease(lease, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                           SQLITE_LOCK_EXCLUSIVE) == SQLITE_OK)
    return lease;
  mv_dispose(ctx, lease);
  mv_lease_remove(ctx, view_id);
  return NULL;
}

void mv_lease_give_up(MvCtx *owner, MvLease *lease) {
  /* Windows removes no file that is open, so there it is safe to do so after letting go. */
  int rc = lease->vfs->xDelete(lease->vfs, lease->path, 0);
  close_lease_file(lease);
  if (rc != SQLITE_OK && rc != SQLITE_IOERR_DELETE_NOENT)
    lease->vfs->xDelete(lease->vfs, lease->path, 0);
  mv_dispose(owner, lease);
}

bool mv_lease_is_held(MvCtx *ctx, int64_t view_id) {
  MvLease *lease = new_lease(ctx, view_id);
  bool held =
      lease && (lock_lease(lease, SQLITE_OPEN_READONLY, SQLITE_LOCK_SHARED) & 0xff) == SQLITE_BUSY;
  mv_dispose(ctx, lease);
  return held;
}

void mv_lease_remove(MvCtx *ctx, int64_t view_id) {
  MvLease *lease = new_lease(ctx, view_id);
  if (lease) lease->vfs->xDelete(lease->vfs, lease->path, 0);
  mv_dispose(ctx, lease);
}
