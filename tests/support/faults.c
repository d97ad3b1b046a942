#define _POSIX_C_SOURCE 200809L
#include "support/faults.h"

#include "mvmod.h"

#include <signal.h>
#include <unistd.h>

/* Follows the default VFS's own file object, whose methods are replaced by a copy. */
typedef struct FileTail {
  sqlite3_io_methods methods;
  const sqlite3_io_methods *real;
  bool temporary;
} FileTail;

static sqlite3_mem_methods real_memory;
static sqlite3_vfs *real_vfs;
static sqlite3 *victim;
static Fault armed;
static long events;
static int open_files;
static long temporary_files;

static bool strikes(FaultKind kind) {
  if (kind != armed.kind) return false;
  events++;
  if (!armed.nth && armed.chooses && armed.chooses(events)) armed.nth = events;
  return armed.nth > 0 && (events == armed.nth || (armed.lasting && events > armed.nth));
}

static bool allocation_fails(void) {
  if (strikes(FAULT_INTERRUPT)) sqlite3_interrupt(victim);
  return strikes(FAULT_MEMORY);
}

static void *faulty_malloc(int size) {
  return allocation_fails() ? NULL : real_memory.xMalloc(size);
}

static void *faulty_realloc(void *memory, int size) {
  return allocation_fails() ? NULL : real_memory.xRealloc(memory, size);
}

static int faulty_progress(void *unused) {
  (void)unused;
  if (strikes(FAULT_INTERRUPT)) sqlite3_interrupt(victim);
  return strikes(FAULT_CANCEL);
}

static bool operation_fails(bool temporary) {
  return strikes(FAULT_IO) || (temporary && strikes(FAULT_TEMPORARY));
}

static bool change_fails(bool temporary) {
  if (strikes(FAULT_KILL)) kill(getpid(), SIGKILL);
  return operation_fails(temporary);
}

static bool is_temporary(const sqlite3_file *file) {
  return ((const FileTail *)file->pMethods)->temporary;
}

static const sqlite3_io_methods *real_methods(const sqlite3_file *file) {
  return ((const FileTail *)file->pMethods)->real;
}

static int faulty_close(sqlite3_file *file) {
  open_files--;
  return real_methods(file)->xClose(file);
}

static int faulty_read(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset) {
  if (operation_fails(is_temporary(file))) return SQLITE_IOERR_READ;
  return real_methods(file)->xRead(file, bytes, size, offset);
}

static int faulty_write(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
  if (change_fails(is_temporary(file))) return SQLITE_IOERR_WRITE;
  if (strikes(FAULT_FULL)) return SQLITE_FULL;
  return real_methods(file)->xWrite(file, bytes, size, offset);
}

static int faulty_truncate(sqlite3_file *file, sqlite3_int64 size) {
  return change_fails(is_temporary(file)) ? SQLITE_IOERR_TRUNCATE
                                          : real_methods(file)->xTruncate(file, size);
}

static int faulty_sync(sqlite3_file *file, int flags) {
  (void)flags;
  return change_fails(is_temporary(file)) ? SQLITE_IOERR_FSYNC : SQLITE_OK;
}

static int faulty_lock(sqlite3_file *file, int level) {
  return strikes(FAULT_BUSY) ? SQLITE_BUSY : real_methods(file)->xLock(file, level);
}

/* Only the WAL's write lock is refused: SQLite sleeps and tries again for the others. */
static int faulty_shm_lock(sqlite3_file *file, int offset, int count, int flags) {
  if (offset == 0 && (flags & SQLITE_SHM_LOCK) && strikes(FAULT_BUSY)) return SQLITE_BUSY;
  return real_methods(file)->xShmLock(file, offset, count, flags);
}

static int faulty_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                       int *flags_out) {
  (void)vfs;
  file->pMethods = NULL;
  if (change_fails(!name)) return SQLITE_CANTOPEN;
  int rc = real_vfs->xOpen(real_vfs, name, file, flags, flags_out);
  if (!file->pMethods) return rc;
  FileTail *tail = (FileTail *)((char *)file + real_vfs->szOsFile);
  *tail = (FileTail){*file->pMethods, file->pMethods, !name};
  tail->methods.xClose = faulty_close;
  tail->methods.xRead = faulty_read;
  tail->methods.xWrite = faulty_write;
  tail->methods.xTruncate = faulty_truncate;
  tail->methods.xSync = faulty_sync;
  tail->methods.xLock = faulty_lock;
  tail->methods.xShmLock = faulty_shm_lock;
  file->pMethods = &tail->methods;
  open_files++;
  temporary_files += !name;
  return rc;
}

static int faulty_delete(sqlite3_vfs *vfs, const char *name, int sync) {
  (void)vfs, (void)sync;
  return change_fails(false) ? SQLITE_IOERR_DELETE : real_vfs->xDelete(real_vfs, name, 0);
}

void install_memory_faults(void) {
  sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);
  sqlite3_mem_methods memory = real_memory;
  memory.xMalloc = faulty_malloc;
  memory.xRealloc = faulty_realloc;
  sqlite3_config(SQLITE_CONFIG_MALLOC, &memory);
  sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0);
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 1);
}

void install_file_faults(void) {
  static sqlite3_vfs vfs;
  real_vfs = sqlite3_vfs_find(NULL);
  vfs = *real_vfs;
  vfs.zName = "faulty";
  vfs.szOsFile += (int)sizeof(FileTail);
  vfs.xOpen = faulty_open;
  vfs.xDelete = faulty_delete;
  sqlite3_vfs_register(&vfs, 1);
}

static bool uses_progress_handler(void) {
  return armed.kind == FAULT_INTERRUPT || armed.kind == FAULT_CANCEL;
}

void begin_fault(sqlite3 *db, Fault fault) {
  victim = db;
  armed = (Fault){fault.kind};
  if (uses_progress_handler()) mvmod_progress_handler(db, 1, faulty_progress, NULL);
  armed = fault;
  events = 0;
}

long end_fault(void) {
  bool has_handler = uses_progress_handler();
  armed = (Fault){FAULT_NONE};
  if (has_handler) mvmod_progress_handler(victim, 0, NULL, NULL);
  return events;
}

int open_file_count(void) {
  return open_files;
}

long temporary_file_count(void) {
  return temporary_files;
}
