#include "publish/sorter.h"

#include "publish/cache.h"
#include "syntax/token.h"

/* A query never gets the thread: with it the sorter leaves ties in no fixed order, which would
 * change group_concat() and sums of REALs. An index has no ties. */
enum { FEWEST_ROWS_FOR_A_THREAD = 100000 };

/* The thread writes temporary files, which a host's own VFS may not expect. */
static bool has_stock_vfs(sqlite3 *db) {
  sqlite3_vfs *vfs = NULL;
  sqlite3_file_control(db, "main", SQLITE_FCNTL_VFS_POINTER, &vfs);
  return mv_same_text(vfs->zName, "unix") || mv_same_text(vfs->zName, "win32");
}

/* A collation can be the host's code too. And on one integer column that repeats, the sorter is
 * faster alone, because it need not compare the rowids. */
static bool index_suits_thread(const MvWriter *writer, const char *sql) {
  MvTokens tokens = mv_tokenize(writer->ctx, sql);
  int at = 0;
  while (at < tokens.count && !mv_token_is(&tokens.items[at], "(")) at++;
  int integers = 0;
  int others = 0;
  for (; at < tokens.count; at++) {
    if (mv_token_is(&tokens.items[at], "COLLATE")) return false;
    int found = mv_shape_find(writer->shape, mv_token_name(writer->ctx, &tokens.items[at]));
    if (found < 0) continue;
    const MvColumn *column = &writer->shape->columns[found];
    if (!mv_same_name(column->collation, "BINARY")) return false;
    *(column->affinity == MV_AFFINITY_INTEGER ? &integers : &others) += 1;
  }
  return integers > 1 || others > 0 || mv_has_prefix(sql, "CREATE UNIQUE");
}

bool mv_sorter_begin(const MvWriter *writer, const char *create_index) {
  sqlite3 *db = writer->ctx->db;
  mv_restore_cache(writer->ctx->connection);
  bool lends = writer->row_count >= FEWEST_ROWS_FOR_A_THREAD &&
               sqlite3_limit(db, SQLITE_LIMIT_WORKER_THREADS, -1) == 0 && has_stock_vfs(db) &&
               index_suits_thread(writer, create_index);
  /* A SQLite built without threads keeps the limit at 0. */
  if (lends) sqlite3_limit(db, SQLITE_LIMIT_WORKER_THREADS, 1);
  return lends;
}

void mv_sorter_end(const MvWriter *writer, bool lent) {
  if (lent) sqlite3_limit(writer->ctx->db, SQLITE_LIMIT_WORKER_THREADS, 0);
}
