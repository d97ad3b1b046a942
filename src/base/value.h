/* One SQL value, borrowed from whatever holds its bytes. */
#ifndef MV_BASE_VALUE_H
#define MV_BASE_VALUE_H

#include "base/context.h"

typedef struct MvValue {
  int type; /* SQLITE_INTEGER, SQLITE_FLOAT, SQLITE_TEXT, SQLITE_BLOB or SQLITE_NULL */
  int size; /* of text (UTF-8, not terminated) or a blob */
  union {
    int64_t integer;
    double real;
    const char *bytes;
  };
} MvValue;

typedef enum MvAffinity {
  MV_AFFINITY_NONE,
  MV_AFFINITY_TEXT,
  MV_AFFINITY_NUMERIC,
  MV_AFFINITY_INTEGER,
  MV_AFFINITY_REAL
} MvAffinity;

static inline MvValue mv_null(void) {
  return (MvValue){.type = SQLITE_NULL};
}

static inline MvValue mv_int(int64_t integer) {
  return (MvValue){.type = SQLITE_INTEGER, .integer = integer};
}

static inline MvValue mv_real(double real) {
  return (MvValue){.type = SQLITE_FLOAT, .real = real};
}

/* NULL gives SQL's NULL. */
static inline MvValue mv_text(const char *text) {
  if (!text) return mv_null();
  return (MvValue){.type = SQLITE_TEXT, .size = (int)strlen(text), .bytes = text};
}

/* Returns false when out of memory. */
static inline bool mv_value_read(sqlite3_value *source, MvValue *value) {
  switch (value->type = sqlite3_value_type(source)) {
  case SQLITE_INTEGER:
    value->integer = sqlite3_value_int64(source);
    return true;
  case SQLITE_FLOAT:
    value->real = sqlite3_value_double(source);
    return true;
  case SQLITE_TEXT:
    value->bytes = (const char *)sqlite3_value_text(source);
    value->size = value->bytes ? sqlite3_value_bytes(source) : 0;
    return value->bytes != NULL;
  case SQLITE_BLOB:
    value->size = sqlite3_value_bytes(source);
    value->bytes = value->size ? sqlite3_value_blob(source) : "";
    return value->bytes != NULL;
  default:
    return true;
  }
}

/* Whether `real` equals an integer, as SQL compares them. */
static inline bool mv_real_is_integer(double real) {
  return real >= -9223372036854775808.0 && real < 9223372036854775808.0 &&
         (double)(int64_t)real == real;
}

/* The value with its own copy of the bytes, terminated. */
MV_PRIVATE MvValue mv_value_copy(MvCtx *ctx, MvValue value);

/* Binds without copying: the bytes must outlive the statement's use of them. */
MV_PRIVATE int mv_value_bind(sqlite3_stmt *stmt, int index, const MvValue *value);

MV_PRIVATE int mv_value_bind_copy(sqlite3_stmt *stmt, int index, const MvValue *value);

/* `lifetime` is SQLITE_STATIC or SQLITE_TRANSIENT. */
MV_PRIVATE void mv_value_result(sqlite3_context *result, const MvValue *value,
                                sqlite3_destructor_type lifetime);

/* The value as a SQL literal for a message, cut short if it is long. Only the caller will see it;
 * see base/privacy.h. */
MV_PRIVATE const char *mv_value_describe(MvCtx *ctx, const MvValue *value);

#endif
