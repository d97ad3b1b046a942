#include "base/value.h"

#include "base/privacy.h"

MvValue mv_value_copy(MvCtx *ctx, MvValue value) {
  if (value.type != SQLITE_TEXT && value.type != SQLITE_BLOB) return value;
  value.bytes = mv_copy_bytes(ctx, value.bytes, (size_t)value.size);
  return mv_ok(ctx) ? value : mv_null();
}

static int bind_value(sqlite3_stmt *stmt, int index, const MvValue *value,
                      sqlite3_destructor_type lifetime) {
  switch (value->type) {
  case SQLITE_INTEGER:
    return sqlite3_bind_int64(stmt, index, value->integer);
  case SQLITE_FLOAT:
    return sqlite3_bind_double(stmt, index, value->real);
  case SQLITE_TEXT:
    return sqlite3_bind_text(stmt, index, value->bytes, value->size, lifetime);
  case SQLITE_BLOB:
    return sqlite3_bind_blob(stmt, index, value->bytes, value->size, lifetime);
  default:
    return sqlite3_bind_null(stmt, index);
  }
}

int mv_value_bind(sqlite3_stmt *stmt, int index, const MvValue *value) {
  return bind_value(stmt, index, value, SQLITE_STATIC);
}

int mv_value_bind_copy(sqlite3_stmt *stmt, int index, const MvValue *value) {
  return bind_value(stmt, index, value, SQLITE_TRANSIENT);
}

void mv_value_result(sqlite3_context *result, const MvValue *value,
                     sqlite3_destructor_type lifetime) {
  switch (value->type) {
  case SQLITE_INTEGER:
    sqlite3_result_int64(result, value->integer);
    break;
  case SQLITE_FLOAT:
    sqlite3_result_double(result, value->real);
    break;
  case SQLITE_TEXT:
    sqlite3_result_text(result, value->bytes, value->size, lifetime);
    break;
  case SQLITE_BLOB:
    sqlite3_result_blob(result, value->bytes, value->size, lifetime);
    break;
  default:
    sqlite3_result_null(result);
  }
}

static const char *short_literal(MvCtx *ctx, const MvValue *value) {
  enum { LONGEST = 80 };
  switch (value->type) {
  case SQLITE_INTEGER:
    return mv_format(ctx, "%lld", (sqlite3_int64)value->integer);
  case SQLITE_FLOAT:
    return mv_format(ctx, "%!.15g", value->real);
  case SQLITE_TEXT: {
    int size = value->size > LONGEST ? LONGEST : value->size;
    while (size > 0 && size < value->size && (value->bytes[size] & 0xc0) == 0x80) size--;
    return mv_format(ctx, "'%.*q%s'", size, value->bytes, size < value->size ? "..." : "");
  }
  case SQLITE_BLOB:
    return mv_format(ctx, "a blob of %d bytes", value->size);
  default:
    return "NULL";
  }
}

const char *mv_value_describe(MvCtx *ctx, const MvValue *value) {
  const char *literal = short_literal(ctx, value);
  return value->type == SQLITE_NULL ? literal : mv_private(ctx, literal);
}
