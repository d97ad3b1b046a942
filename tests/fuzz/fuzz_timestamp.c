/* The reader of timestamps and its SQL form agree on any text or number. Nine bytes that start
 * with r or i are a REAL or an INTEGER. */
#include "api/public.h"
#include "base/anchor.h"
#include "base/sql.h"
#include "base/timestamp.h"
#include "fuzz/require.h"
#include "support/database.h"

static MvValue value_of(MvCtx *ctx, const uint8_t *data, size_t size) {
  MvValue number = {.type = size > 0 && *data == 'r' ? SQLITE_FLOAT : SQLITE_INTEGER};
  if (size != 9 || (*data != 'r' && *data != 'i'))
    return mv_text(mv_copy_bytes(ctx, (const char *)data, size));
  memcpy(number.type == SQLITE_FLOAT ? (void *)&number.real : (void *)&number.integer, data + 1, 8);
  return number;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static MvConnection *connection;
  if (!connection) connection = mv_connection_of(open_database(":memory:"));
  MvCtx ctx = mv_open(connection);
  MvValue value = value_of(&ctx, data, size);
  int64_t instant = 0;
  MvTimeForm form = mv_timestamp_read(&ctx, value, &instant);
  bool is_time = form != MV_TIME_INVALID && form != MV_TIME_BLANK;
  sqlite3_stmt *stmt =
      mv_prepare(&ctx, mv_format(&ctx, "SELECT %s", mv_timestamp_sql(&ctx, "?1")), MV_BIND(value));
  require(mv_step(&ctx, stmt), mv_error(&ctx));
  require(is_time == (sqlite3_column_type(stmt, 0) != SQLITE_NULL), "only one form takes it");
  require(!is_time || instant == sqlite3_column_int64(stmt, 0), "the two instants differ");
  mv_close(&ctx);
  return 0;
}
