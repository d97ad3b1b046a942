/* Reading all of a query by having SQLite hand each row to an aggregate function, which costs much
 * less than returning it:  SELECT _mv_sink(?1, a, b) FROM ... */
#ifndef MV_ROWS_SINK_H
#define MV_ROWS_SINK_H

#include "base/value.h"

/* Returns false to stop the statement, which then fails. */
typedef bool MvSinkTaker(void *data, int count, sqlite3_value **values);

MV_PRIVATE int mv_sink_register(sqlite3 *db);

/* Runs the statement, whose parameter of this number is the function's first argument. Returns
 * whether every row was taken: an authorizer can also make the call NULL. */
MV_PRIVATE bool mv_run_sink(MvCtx *ctx, sqlite3_stmt *stmt, int parameter, MvSinkTaker *take,
                            void *data);

/* As mv_value_read(), for a UTF-8 database. Text is read as a blob, which spares a copy to
 * terminate it.
 */
static inline bool mv_value_peek(sqlite3_value *source, MvValue *value) {
  value->type = sqlite3_value_type(source);
  if (value->type == SQLITE_INTEGER) value->integer = sqlite3_value_int64(source);
  if (value->type == SQLITE_FLOAT) value->real = sqlite3_value_double(source);
  if (value->type != SQLITE_TEXT && value->type != SQLITE_BLOB) return true;
  value->size = sqlite3_value_bytes(source);
  value->bytes = value->size ? sqlite3_value_blob(source) : "";
  return value->bytes != NULL;
}

#endif
