/* Append-only lists of records that stay within a memory limit by spilling to a temporary file. */
#ifndef MV_ROWS_SPOOL_H
#define MV_ROWS_SPOOL_H

#include "rows/row.h"

/* The memory and the temporary file that the spools of one run share. Spools keep up to half of
 * the limit in memory; the rest is for hash tables and SQLite's page cache. */
typedef struct MvWorkspace {
  MvCtx *ctx; /* owns the spools, and takes their errors */
  int64_t limit;
  int64_t used;
  bool stays_in_memory; /* past the limit too, because SQLite's temp_store says so */
  sqlite3_file *file;
  int64_t file_size;
} MvWorkspace;

/* NULL on error. The file is removed when `ctx` closes, or the process dies. */
MV_PRIVATE MvWorkspace *mv_workspace_new(MvCtx *ctx, int64_t limit);

typedef struct MvChunk {
  uint8_t *bytes; /* NULL once it is in the file */
  size_t size;
  size_t capacity;
  int64_t file_offset;
} MvChunk;

typedef struct MvSpool {
  MvWorkspace *workspace;
  bool has_ids;
  size_t chunk_size;
  bool unhashed;   /* set it if nothing will look the records up; they then have the hash 0 */
  MvChunk *chunks; /* the full ones */
  int chunk_count;
  MvChunk tail;
  int64_t count;
  int64_t spilled; /* bytes in the file */
  uint8_t *marks;  /* a byte for each record, after mv_spool_add_marks() */
} MvSpool;

typedef struct MvRecord {
  const uint8_t *bytes; /* in the spool, `size` also stands in the four bytes before these */
  uint32_t size;
  uint32_t hash;
  int64_t id;
  int64_t ordinal;
} MvRecord;

/* NULL on error. With `has_ids`, each record carries a number, such as a rowid. */
MV_PRIVATE MvSpool *mv_spool_new(MvWorkspace *workspace, bool has_ids);

/* Empties the spool and frees its memory. */
MV_PRIVATE void mv_spool_clear(MvSpool *spool);

/* To add a record, write up to `limit` bytes at mv_spool_reserve(), which is NULL on error, and
 * pass their end to mv_spool_commit(), which returns their hash. */
MV_PRIVATE uint8_t *mv_spool_reserve(MvSpool *spool, size_t limit);
MV_PRIVATE uint32_t mv_spool_commit(MvSpool *spool, const uint8_t *end, int64_t id);

MV_PRIVATE uint32_t mv_spool_add_row(MvSpool *spool, const MvValue *row, int width, int64_t id);

/* Gives each record so far a mark of 0, for the caller to use. */
MV_PRIVATE void mv_spool_add_marks(MvSpool *spool);

/* Reads a spool that is no longer growing. Start from {spool}; end with mv_reader_close(). */
typedef struct MvReader {
  const MvSpool *spool;
  int next_chunk;
  const uint8_t *at;
  const uint8_t *end;
  bool borrowed; /* the present records are in `buffer`, and last only until the next read */
  uint8_t *buffer;
  size_t buffer_size;
  int64_t ordinal;
} MvReader;

/* Reads up to `most` records, and returns how many; 0 at the end or on error. */
MV_PRIVATE int mv_reader_next(MvReader *reader, MvRecord *records, int most);
MV_PRIVATE void mv_reader_close(MvReader *reader);

/* The rows of a spool, but for those whose mark has a bit of `skip`. It can be rewound. */
MV_PRIVATE MvRows *mv_spool_rows(MvCtx *ctx, const MvSpool *spool, int width, unsigned skip);

#endif
