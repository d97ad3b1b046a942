#include "rows/spool.h"

#include "base/hash.h"
#include "base/sql.h"
#include "base/text.h"

/* A spool is a list of chunks, and then a tail that is being filled. Each holds whole records:
 *
 *   | id, 8 bytes, if the spool has ids | hash, 4 | size, 4 | `size` bytes |
 *
 * A full chunk stays in memory, or moves to the workspace's file for good. One in memory never
 * moves, so a pointer to one of its records lasts until the spool is cleared. MvWorkspace.used is
 * the capacity of all chunks and tails in memory. */
enum { SPOOL_CHUNK_SIZE = 64 * 1024, RECORD_HEADER = 8, RECORD_ID = 8 };

static void close_workspace(void *object) {
  sqlite3_file *file = ((MvWorkspace *)object)->file;
  if (file && file->pMethods) file->pMethods->xClose(file);
  sqlite3_free(file);
}

MvWorkspace *mv_workspace_new(MvCtx *ctx, int64_t limit) {
  MvWorkspace *workspace = mv_alloc(ctx, sizeof *workspace);
  if (!workspace) return NULL;
  *workspace = (MvWorkspace){.ctx = ctx, .limit = limit};
  return mv_defer(ctx, close_workspace, workspace) ? workspace : NULL;
}

static bool file_result(MvWorkspace *workspace, int rc) {
  if (rc != SQLITE_OK)
    mv_fail_code(
        workspace->ctx, rc,
        "cannot use a temporary file: %s; free some space, point SQLITE_TMPDIR elsewhere, or raise the memory setting",
        sqlite3_errstr(rc));
  return rc == SQLITE_OK;
}

/* SQLite's own rule for its sorter, from the compile option TEMP_STORE and the pragma. An encrypted
 * database relies on it to keep plain rows off the disk, so where the option is hidden, they stay.
 */
static bool sorter_may_spill(MvCtx *ctx) {
  enum { PRAGMA_FILE = 1, PRAGMA_MEMORY = 2 };
  enum { ALWAYS_FILE, FILE_BY_DEFAULT, MEMORY_BY_DEFAULT, ALWAYS_MEMORY };
  int compiled = MEMORY_BY_DEFAULT;
  sqlite3_stmt *option = mv_compile(ctx, "PRAGMA compile_options");
  for (int count = 0; mv_step(ctx, option); count++) {
    const char *text = mv_column_word(ctx, option, 0);
    if (count == 0) compiled = FILE_BY_DEFAULT;
    if (mv_has_prefix(text, "TEMP_STORE=")) compiled = text[strlen("TEMP_STORE=")] - '0';
  }
  int64_t chosen = mv_select_int(ctx, "PRAGMA temp_store", NULL);
  if (compiled == FILE_BY_DEFAULT) return chosen != PRAGMA_MEMORY;
  if (compiled == MEMORY_BY_DEFAULT) return chosen == PRAGMA_FILE;
  return compiled == ALWAYS_FILE;
}

/* Asked only once the memory is used up, since most runs never get there. */
static bool must_spill(MvWorkspace *workspace) {
  if (workspace->used <= workspace->limit / 2 || workspace->stays_in_memory) return false;
  if (workspace->file) return true;
  MvCtx scratch = mv_child(workspace->ctx);
  workspace->stays_in_memory = !sorter_may_spill(&scratch) || !mv_ok(&scratch);
  mv_join(workspace->ctx, &scratch);
  return !workspace->stays_in_memory;
}

/* The same kind of file as SQLite's sorter uses. */
static int open_spill_file(MvWorkspace *workspace) {
  sqlite3_vfs *vfs = NULL;
  sqlite3_file_control(workspace->ctx->db, "main", SQLITE_FCNTL_VFS_POINTER, &vfs);
  workspace->file = sqlite3_malloc(vfs->szOsFile);
  if (!workspace->file) return SQLITE_NOMEM;
  memset(workspace->file, 0, (size_t)vfs->szOsFile);
  int flags = SQLITE_OPEN_TEMP_JOURNAL | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE |
              SQLITE_OPEN_EXCLUSIVE | SQLITE_OPEN_DELETEONCLOSE;
  return vfs->xOpen(vfs, NULL, workspace->file, flags, &flags);
}

/* A VFS takes no more than a page at a time. */
static int transfer_chunk(sqlite3_file *file, const MvChunk *chunk, uint8_t *bytes, bool write) {
  int rc = SQLITE_OK;
  for (size_t done = 0; done < chunk->size && rc == SQLITE_OK; done += SPOOL_CHUNK_SIZE) {
    int size = chunk->size - done < SPOOL_CHUNK_SIZE ? (int)(chunk->size - done) : SPOOL_CHUNK_SIZE;
    int64_t offset = chunk->file_offset + (int64_t)done;
    rc = write ? file->pMethods->xWrite(file, bytes + done, size, offset)
               : file->pMethods->xRead(file, bytes + done, size, offset);
  }
  return rc;
}

static void free_chunk(MvWorkspace *workspace, MvChunk *chunk) {
  if (chunk->bytes) workspace->used -= (int64_t)chunk->capacity;
  MV_ASSERT(workspace->used >= 0);
  sqlite3_free(chunk->bytes);
  *chunk = (MvChunk){0};
}

void mv_spool_clear(MvSpool *spool) {
  for (int i = 0; i < spool->chunk_count; i++) free_chunk(spool->workspace, &spool->chunks[i]);
  free_chunk(spool->workspace, &spool->tail);
  sqlite3_free(spool->chunks);
  sqlite3_free(spool->marks);
  *spool = (MvSpool){.workspace = spool->workspace,
                     .has_ids = spool->has_ids,
                     .chunk_size = spool->chunk_size,
                     .unhashed = spool->unhashed};
}

static void free_spool(void *spool) {
  mv_spool_clear(spool);
}

MvSpool *mv_spool_new(MvWorkspace *workspace, bool has_ids) {
  MvSpool *spool = workspace ? mv_alloc(workspace->ctx, sizeof *spool) : NULL;
  if (!spool) return NULL;
  *spool = (MvSpool){.workspace = workspace, .has_ids = has_ids, .chunk_size = SPOOL_CHUNK_SIZE};
  return mv_defer(workspace->ctx, free_spool, spool) ? spool : NULL;
}

/* Moves the tail to the list of full chunks. If it goes to the file, its buffer stays the tail. */
static bool retire_tail(MvSpool *spool) {
  MvWorkspace *workspace = spool->workspace;
  /* The list doubles whenever its length reaches a power of two, so it needs no capacity. */
  if ((spool->chunk_count & (spool->chunk_count - 1)) == 0) {
    void *grown =
        sqlite3_realloc64(spool->chunks, sizeof(MvChunk) * (2 * (size_t)spool->chunk_count + 1));
    if (!grown) mv_fail_memory(workspace->ctx);
    if (!grown) return false;
    spool->chunks = grown;
  }
  MvChunk full = spool->tail;
  if (!must_spill(workspace)) {
    spool->tail = (MvChunk){0};
  } else {
    full.file_offset = workspace->file_size;
    if (!workspace->file && !file_result(workspace, open_spill_file(workspace))) return false;
    if (!file_result(workspace, transfer_chunk(workspace->file, &full, full.bytes, true)))
      return false;
    workspace->file_size += (int64_t)full.size;
    spool->spilled += (int64_t)full.size;
    full.bytes = NULL;
    spool->tail.size = 0;
  }
  spool->chunks[spool->chunk_count++] = full;
  return true;
}

static bool renew_tail(MvSpool *spool, size_t needed) {
  MvWorkspace *workspace = spool->workspace;
  if (needed > INT32_MAX) mv_fail_code(workspace->ctx, SQLITE_TOOBIG, "a row is larger than 2 GB");
  if (!mv_ok(workspace->ctx) || (spool->tail.size > 0 && !retire_tail(spool))) return false;
  if (spool->tail.capacity >= needed) return true;
  free_chunk(workspace, &spool->tail);
  size_t capacity = needed > spool->chunk_size ? needed : spool->chunk_size;
  spool->tail.bytes = sqlite3_malloc64(capacity);
  if (!spool->tail.bytes) {
    mv_fail_memory(workspace->ctx);
    return false;
  }
  spool->tail.capacity = capacity;
  workspace->used += (int64_t)capacity;
  return true;
}

static inline size_t header_size(const MvSpool *spool) {
  return spool->has_ids ? RECORD_HEADER + RECORD_ID : RECORD_HEADER;
}

uint8_t *mv_spool_reserve(MvSpool *spool, size_t limit) {
  size_t needed = header_size(spool) + limit;
  if (spool->tail.capacity - spool->tail.size < needed && !renew_tail(spool, needed)) return NULL;
  return spool->tail.bytes + spool->tail.size + header_size(spool);
}

uint32_t mv_spool_commit(MvSpool *spool, const uint8_t *end, int64_t id) {
  uint8_t *header = spool->tail.bytes + spool->tail.size;
  uint8_t *bytes = header + header_size(spool);
  MV_ASSERT(end >= bytes && end <= spool->tail.bytes + spool->tail.capacity);
  MV_ASSERT(!spool->marks); /* they would be one short */
  uint32_t size = (uint32_t)(end - bytes);
  uint32_t hash = spool->unhashed ? 0 : mv_hash(bytes, size);
  if (spool->has_ids) memcpy(header, &id, RECORD_ID);
  memcpy(bytes - 8, &hash, 4);
  memcpy(bytes - 4, &size, 4);
  spool->tail.size = (size_t)(end - spool->tail.bytes);
  spool->count++;
  return hash;
}

uint32_t mv_spool_add_row(MvSpool *spool, const MvValue *row, int width, int64_t id) {
  size_t limit = 0;
  for (int i = 0; i < width; i++) limit += mv_encoded_limit(&row[i]);
  uint8_t *out = mv_spool_reserve(spool, limit);
  return out ? mv_spool_commit(spool, mv_row_encode(out, row, width), id) : 0;
}

void mv_spool_add_marks(MvSpool *spool) {
  spool->marks = sqlite3_malloc64((sqlite3_uint64)spool->count + 1);
  if (spool->marks)
    memset(spool->marks, 0, (size_t)spool->count);
  else
    mv_fail_memory(spool->workspace->ctx);
}

static bool read_back(MvReader *reader, const MvChunk *chunk) {
  MvWorkspace *workspace = reader->spool->workspace;
  if (reader->buffer_size < chunk->size) {
    sqlite3_free(reader->buffer);
    reader->buffer = sqlite3_malloc64(chunk->capacity);
    reader->buffer_size = reader->buffer ? chunk->capacity : 0;
  }
  if (!reader->buffer) mv_fail_memory(workspace->ctx);
  return reader->buffer &&
         file_result(workspace, transfer_chunk(workspace->file, chunk, reader->buffer, false));
}

static bool open_next_chunk(MvReader *reader) {
  const MvSpool *spool = reader->spool;
  if (reader->next_chunk > spool->chunk_count || !mv_ok(spool->workspace->ctx)) return false;
  int index = reader->next_chunk++;
  const MvChunk *chunk = index < spool->chunk_count ? &spool->chunks[index] : &spool->tail;
  reader->borrowed = !chunk->bytes;
  if (chunk->size == 0 || (reader->borrowed && !read_back(reader, chunk))) return false;
  reader->at = reader->borrowed ? reader->buffer : chunk->bytes;
  reader->end = reader->at + chunk->size;
  return true;
}

int mv_reader_next(MvReader *reader, MvRecord *records, int most) {
  if (reader->at == reader->end && !open_next_chunk(reader)) return 0;
  int count = 0;
  for (; count < most && reader->at < reader->end; count++) {
    MvRecord *record = &records[count];
    record->id = 0;
    if (reader->spool->has_ids) memcpy(&record->id, reader->at, RECORD_ID);
    record->bytes = reader->at + header_size(reader->spool);
    memcpy(&record->hash, record->bytes - 8, 4);
    memcpy(&record->size, record->bytes - 4, 4);
    record->ordinal = reader->ordinal++;
    reader->at = record->bytes + record->size;
    MV_ASSERT(reader->at <= reader->end);
  }
  return count;
}

void mv_reader_close(MvReader *reader) {
  sqlite3_free(reader->buffer);
  *reader = (MvReader){reader->spool};
}

typedef struct SpoolRows {
  MvRows rows;
  MvReader reader;
  unsigned skip;
} SpoolRows;

static bool next_spool_row(MvRows *rows) {
  SpoolRows *source = (SpoolRows *)rows;
  const MvSpool *spool = source->reader.spool;
  MvRecord record;
  while (mv_reader_next(&source->reader, &record, 1)) {
    if (source->skip && (spool->marks[record.ordinal] & source->skip)) continue;
    mv_row_decode(record.bytes, rows->row, rows->width);
    rows->id = record.id;
    rows->ordinal = record.ordinal;
    return true;
  }
  const MvCtx *owner = spool->workspace->ctx;
  if (!mv_ok(owner)) mv_fail_code(rows->ctx, owner->rc, "%s", mv_error(owner));
  return false;
}

static void rewind_spool_rows(MvRows *rows) {
  mv_reader_close(&((SpoolRows *)rows)->reader);
}

static void close_spool_rows(void *rows) {
  rewind_spool_rows(rows);
}

MvRows *mv_spool_rows(MvCtx *ctx, const MvSpool *spool, int width, unsigned skip) {
  SpoolRows *source = mv_rows_new(ctx, sizeof *source, width, next_spool_row);
  if (!source || !mv_ok(ctx)) return NULL;
  source->rows.rewind = rewind_spool_rows;
  source->reader.spool = spool;
  source->skip = skip;
  return mv_defer(ctx, close_spool_rows, source) ? &source->rows : NULL;
}
