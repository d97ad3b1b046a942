#include "rows/row.h"

#include "base/sql.h"
#include "base/text.h"

/* Each value is a tag and a payload. Tags from TAG_SHORT_TEXT up hold the length of short text. */
enum { TAG_NULL, TAG_INT32, TAG_INT64, TAG_REAL, TAG_TEXT, TAG_BLOB, TAG_SHORT_TEXT };

typedef struct StatementRows {
  MvRows rows;
  sqlite3_stmt *stmt;
  int columns; /* known only after a step, which may compile a cached statement again */
} StatementRows;

void *mv_rows_new(MvCtx *ctx, size_t size, int width, bool (*next)(MvRows *)) {
  MvRows *rows = mv_alloc(ctx, size);
  MvValue *row = mv_alloc(ctx, sizeof *row * (size_t)width);
  if (!rows || !row) return NULL;
  *rows = (MvRows){.next = next, .ctx = ctx, .width = width, .row = row};
  return rows;
}

void mv_visit(MvRows *rows, MvVisitor *visitor, void *data) {
  if (rows && rows->visit)
    rows->visit(rows, visitor, data);
  else
    while (mv_next(rows) && visitor(data, rows)) {
    }
}

static bool next_statement_row(MvRows *rows) {
  StatementRows *source = (StatementRows *)rows;
  if (!mv_step(rows->ctx, source->stmt)) return false;
  for (int i = 0; i < rows->width; i++) {
    if (mv_value_read(sqlite3_column_value(source->stmt, i), &rows->row[i])) continue;
    mv_fail_memory(rows->ctx);
    return false;
  }
  if (!source->columns) source->columns = sqlite3_column_count(source->stmt);
  if (source->columns == rows->width + 1)
    rows->id = sqlite3_column_int64(source->stmt, rows->width);
  return true;
}

static void rewind_statement_rows(MvRows *rows) {
  sqlite3_reset(((StatementRows *)rows)->stmt);
}

MvRows *mv_statement_rows(MvCtx *ctx, sqlite3_stmt *stmt, int width) {
  StatementRows *source = mv_rows_new(ctx, sizeof *source, width, next_statement_row);
  if (!source) return NULL;
  source->stmt = stmt;
  source->rows.rewind = rewind_statement_rows;
  return &source->rows;
}

static inline uint8_t *put_tagged(uint8_t *out, int tag, const void *payload, size_t size) {
  *out++ = (uint8_t)tag;
  memcpy(out, payload, size);
  return out + size;
}

static inline uint8_t *put_integer(uint8_t *out, int64_t integer) {
  if (integer < INT32_MIN || integer > INT32_MAX) return put_tagged(out, TAG_INT64, &integer, 8);
  int32_t narrow = (int32_t)integer;
  return put_tagged(out, TAG_INT32, &narrow, 4);
}

static inline uint8_t *put_value(uint8_t *out, const MvValue *value) {
  if (value->type == SQLITE_INTEGER) return put_integer(out, value->integer);
  if (value->type == SQLITE_NULL) {
    *out = TAG_NULL;
    return out + 1;
  }
  if (value->type == SQLITE_FLOAT) {
    double real = value->real + 0.0; /* -0.0 becomes 0.0, as it does in a REAL column */
    return put_tagged(out, TAG_REAL, &real, 8);
  }
  if (value->type == SQLITE_TEXT && value->size <= UINT8_MAX - TAG_SHORT_TEXT)
    return put_tagged(out, TAG_SHORT_TEXT + value->size, value->bytes, (size_t)value->size);
  int32_t size = value->size;
  out = put_tagged(out, value->type == SQLITE_TEXT ? TAG_TEXT : TAG_BLOB, &size, 4);
  memcpy(out, value->bytes, (size_t)size);
  return out + size;
}

uint8_t *mv_row_encode(uint8_t *out, const MvValue *row, int width) {
  for (int i = 0; i < width; i++) out = put_value(out, &row[i]);
  return out;
}

static inline const uint8_t *get_value(const uint8_t *in, MvValue *value) {
  int tag = *in++;
  int32_t narrow = tag - TAG_SHORT_TEXT;
  if (tag == TAG_NULL) {
    value->type = SQLITE_NULL;
    return in;
  }
  if (tag == TAG_INT64 || tag == TAG_REAL) {
    value->type = tag == TAG_REAL ? SQLITE_FLOAT : SQLITE_INTEGER;
    memcpy(&value->integer, in, 8);
    return in + 8;
  }
  if (tag < TAG_SHORT_TEXT) {
    memcpy(&narrow, in, 4);
    in += 4;
  }
  if (tag == TAG_INT32) {
    *value = mv_int(narrow);
    return in;
  }
  *value =
      (MvValue){tag == TAG_BLOB ? SQLITE_BLOB : SQLITE_TEXT, narrow, .bytes = (const char *)in};
  return in + narrow;
}

const uint8_t *mv_row_decode(const uint8_t *in, MvValue *row, int width) {
  for (int i = 0; i < width; i++) in = get_value(in, &row[i]);
  return in;
}

MvCollation mv_collation_of(const char *name) {
  if (mv_same_name(name, "BINARY")) return MV_COLLATE_BINARY;
  if (mv_same_name(name, "NOCASE")) return MV_COLLATE_NOCASE;
  return mv_same_name(name, "RTRIM") ? MV_COLLATE_RTRIM : MV_COLLATE_CUSTOM;
}

/* NOCASE folds ASCII only, and stops looking at a NUL. */
static void fold_case(uint8_t *text, const uint8_t *end) {
  for (; text < end && *text; text++)
    if (*text >= 'A' && *text <= 'Z') *text += 'a' - 'A';
  memset(text, 0, (size_t)(end - text));
}

uint8_t *mv_key_encode(uint8_t *out, const MvValue *value, MvCollation collation) {
  MvValue key = mv_key_value(*value, collation);
  out = put_value(out, &key);
  if (collation == MV_COLLATE_NOCASE && key.type == SQLITE_TEXT) fold_case(out - key.size, out);
  return out;
}
