#include "support/sandbox.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FILES = 32 };

typedef struct Handle Handle;

typedef struct File {
  char name[320]; /* empty if it is temporary or deleted */
  size_t size;
  size_t shared_size;
  size_t handles;
  const Handle *writer;
} File;

/* Apart from the File, because two equal files may lie at different addresses. */
typedef struct Contents {
  char *bytes;
  size_t capacity;
  char *shared; /* the index of a WAL, which one region holds */
} Contents;

struct Handle {
  sqlite3_file base;
  File *file;
  Contents *contents;
};

static File files[MOST_FILES];
static Contents contents[MOST_FILES];

/* The name "" finds an unused one. */
static File *find_file(const char *name) {
  for (File *file = files; file < files + MOST_FILES; file++)
    if (strcmp(file->name, name) == 0 && (*name || !file->handles)) return file;
  return NULL;
}

static void discard_if_unused(File *file) {
  if (*file->name || file->handles) return;
  free(contents[file - files].bytes);
  contents[file - files] = (Contents){0};
  memset(file, 0, sizeof *file);
}

static int unlock_file(sqlite3_file *base, int level) {
  Handle *handle = (Handle *)base;
  if (level <= SQLITE_LOCK_SHARED && handle->file->writer == handle) handle->file->writer = NULL;
  return SQLITE_OK;
}

static int lock_file(sqlite3_file *base, int level) {
  Handle *handle = (Handle *)base;
  if (handle->file->writer && handle->file->writer != handle) return SQLITE_BUSY;
  if (level > SQLITE_LOCK_SHARED) handle->file->writer = handle;
  return SQLITE_OK;
}

static int has_writer(sqlite3_file *base, int *answer) {
  *answer = ((Handle *)base)->file->writer != NULL;
  return SQLITE_OK;
}

static int close_file(sqlite3_file *base) {
  File *file = ((Handle *)base)->file;
  unlock_file(base, SQLITE_LOCK_NONE);
  file->handles--;
  discard_if_unused(file);
  return SQLITE_OK;
}

static int read_file(sqlite3_file *base, void *bytes, int size, sqlite3_int64 offset) {
  const Handle *handle = (Handle *)base;
  sqlite3_int64 left = (sqlite3_int64)handle->file->size - offset;
  if (left < size) memset(bytes, 0, (size_t)size);
  if (left > 0)
    memcpy(bytes, handle->contents->bytes + offset, (size_t)(left < size ? left : size));
  return left < size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int resize_file(sqlite3_file *base, sqlite3_int64 new_size) {
  File *file = ((Handle *)base)->file;
  Contents *own = ((Handle *)base)->contents;
  size_t size = (size_t)new_size;
  if (size > own->capacity) {
    char *grown = realloc(own->bytes, 2 * size);
    if (!grown) abort();
    own->bytes = grown;
    own->capacity = 2 * size;
  }
  if (size > file->size) memset(own->bytes + file->size, 0, size - file->size);
  file->size = size;
  return SQLITE_OK;
}

static int write_file(sqlite3_file *base, const void *bytes, int size, sqlite3_int64 offset) {
  const Handle *handle = (Handle *)base;
  if ((size_t)(offset + size) > handle->file->size) resize_file(base, offset + size);
  memcpy(handle->contents->bytes + offset, bytes, (size_t)size);
  return SQLITE_OK;
}

static int sync_file(sqlite3_file *base, int flags) {
  (void)base, (void)flags;
  return SQLITE_OK;
}

static int file_size(sqlite3_file *base, sqlite3_int64 *size) {
  *size = (sqlite3_int64)((Handle *)base)->file->size;
  return SQLITE_OK;
}

static int control_file(sqlite3_file *base, int operation, void *argument) {
  (void)base, (void)operation, (void)argument;
  return SQLITE_NOTFOUND;
}

static int sector_size(sqlite3_file *base) {
  (void)base;
  return 512;
}

static int characteristics(sqlite3_file *base) {
  (void)base;
  return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static int map_shared(sqlite3_file *base, int region, int size, int extend, void volatile **at) {
  const Handle *handle = (Handle *)base;
  (void)extend;
  assert_int_equal(region, 0);
  if (!handle->contents->shared) handle->contents->shared = calloc(1, (size_t)size);
  handle->file->shared_size = (size_t)size;
  *at = handle->contents->shared;
  return SQLITE_OK;
}

static int lock_shared(sqlite3_file *base, int offset, int count, int flags) {
  (void)base, (void)offset, (void)count, (void)flags;
  return SQLITE_OK;
}

static void shared_barrier(sqlite3_file *base) {
  (void)base;
}

static int unmap_shared(sqlite3_file *base, int remove) {
  const Handle *handle = (Handle *)base;
  (void)remove;
  free(handle->contents->shared);
  handle->contents->shared = NULL;
  handle->file->shared_size = 0;
  return SQLITE_OK;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *base, int flags,
                     int *flags_out) {
  static const sqlite3_io_methods methods = {2,
                                             close_file,
                                             read_file,
                                             write_file,
                                             resize_file,
                                             sync_file,
                                             file_size,
                                             lock_file,
                                             unlock_file,
                                             has_writer,
                                             control_file,
                                             sector_size,
                                             characteristics,
                                             map_shared,
                                             lock_shared,
                                             shared_barrier,
                                             unmap_shared};
  (void)vfs;
  File *file = name ? find_file(name) : NULL;
  if (!file && (flags & SQLITE_OPEN_CREATE)) file = find_file("");
  base->pMethods = NULL;
  if (!file) return SQLITE_CANTOPEN;
  if (name) sqlite3_snprintf(sizeof file->name, file->name, "%s", name);
  file->handles++;
  *(Handle *)base = (Handle){{&methods}, file, &contents[file - files]};
  if (flags_out) *flags_out = flags;
  return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *vfs, const char *name, int sync) {
  (void)vfs, (void)sync;
  File *file = find_file(name);
  if (!file) return SQLITE_IOERR_DELETE_NOENT;
  memset(file->name, 0, sizeof file->name);
  discard_if_unused(file);
  return SQLITE_OK;
}

static int access_file(sqlite3_vfs *vfs, const char *name, int flags, int *answer) {
  (void)vfs, (void)flags;
  const File *file = find_file(name);
  *answer = file && file->size > 0;
  return SQLITE_OK;
}

static int stopped_clock(sqlite3_vfs *vfs, sqlite3_int64 *julian_ms) {
  (void)vfs;
  *julian_ms = INT64_C(2462503) * 86400000;
  return SQLITE_OK;
}

void install_sandbox_files(void) {
  static sqlite3_vfs vfs;
  vfs = *sqlite3_vfs_find(NULL);
  vfs.zName = "sandbox";
  vfs.szOsFile = sizeof(Handle);
  vfs.xOpen = open_file;
  vfs.xDelete = delete_file;
  vfs.xAccess = access_file;
  vfs.xCurrentTimeInt64 = stopped_clock;
  sqlite3_vfs_register(&vfs, 1);
}

uint64_t hash_sandbox_files(uint64_t hash) {
  hash = hash_bytes(hash, files, sizeof files);
  for (int i = 0; i < MOST_FILES; i++) {
    hash = hash_bytes(hash, contents[i].bytes, files[i].size);
    hash = hash_bytes(hash, contents[i].shared, files[i].shared_size);
  }
  return hash;
}
