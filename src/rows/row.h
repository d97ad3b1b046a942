/* Rows: streams of them, and a compact encoding in which equal bytes mean equal types and values.
 * The encoding is for memory and temporary files only. */
#ifndef MV_ROWS_ROW_H
#define MV_ROWS_ROW_H

#include "base/value.h"

/* A stream of rows. Errors go to `ctx`, and end the stream. */
typedef struct MvRows MvRows;

/* Is shown a stream at one of its rows. Returns false to see no more. */
typedef bool MvVisitor(void *data, const MvRows *at);
struct MvRows {
  bool (*next)(MvRows *rows);   /* false at the end; not to be called again after that */
  void (*rewind)(MvRows *rows); /* NULL if the stream can be read only once */
  MvCtx *ctx;
  int width;
  MvValue *row;    /* valid until the next call of next() */
  int64_t id;      /* the row's rowid, where it has one */
  int64_t ordinal; /* the row's position in its spool, where it comes from one */
  void (*visit)(MvRows *rows, MvVisitor *visitor, void *data); /* if set, next() is NULL */
  /* If set, it takes the place of rewind(): the stream starts again, with the rows for these
   * values, which need not outlast the call. */
  void (*seek)(MvRows *rows, const MvValue *values);
};

/* Allocates a stream whose struct, of `size` bytes, starts with MvRows. NULL on error. */
MV_PRIVATE void *mv_rows_new(MvCtx *ctx, size_t size, int width, bool (*next)(MvRows *));

/* The first `width` columns of a statement. One more column, if there is one, is the id. */
MV_PRIVATE MvRows *mv_statement_rows(MvCtx *ctx, sqlite3_stmt *stmt, int width);

/* Takes NULL for a stream without rows. */
static inline bool mv_next(MvRows *rows) {
  return rows && rows->next(rows);
}

/* Starts the stream again if it can be. Takes NULL too. */
static inline void mv_restart(MvRows *rows, const MvValue *values) {
  if (rows && rows->seek)
    rows->seek(rows, values);
  else if (rows && rows->rewind)
    rows->rewind(rows);
}

/* Shows each row to the visitor. Takes NULL too. */
MV_PRIVATE void mv_visit(MvRows *rows, MvVisitor *visitor, void *data);

static inline bool mv_values_identical(const MvValue *a, const MvValue *b) {
  if (a->type != b->type) return false;
  if (a->type == SQLITE_INTEGER) return a->integer == b->integer;
  if (a->type == SQLITE_FLOAT) return a->real == b->real;
  return a->type == SQLITE_NULL ||
         (a->size == b->size && memcmp(a->bytes, b->bytes, (size_t)a->size) == 0);
}

static inline bool mv_rows_identical(const MvValue *a, const MvValue *b, int width) {
  for (int i = 0; i < width; i++)
    if (!mv_values_identical(&a[i], &b[i])) return false;
  return true;
}

/* The most bytes that encoding the value can take. */
static inline size_t mv_encoded_limit(const MvValue *value) {
  return 9 + (value->type == SQLITE_TEXT || value->type == SQLITE_BLOB ? (size_t)value->size : 0);
}

/* Each returns the position after what it wrote or read. */
MV_PRIVATE uint8_t *mv_row_encode(uint8_t *out, const MvValue *row, int width);
MV_PRIVATE const uint8_t *mv_row_decode(const uint8_t *in, MvValue *row, int width);

/* SQLite's own collations, whose equality mvmod can work out itself. */
typedef enum MvCollation {
  MV_COLLATE_BINARY,
  MV_COLLATE_NOCASE,
  MV_COLLATE_RTRIM,
  MV_COLLATE_CUSTOM
} MvCollation;

MV_PRIVATE MvCollation mv_collation_of(const char *name);

/* The value as keys are compared: a whole REAL as an integer, text under RTRIM trimmed. */
static inline MvValue mv_key_value(MvValue value, MvCollation collation) {
  if (value.type == SQLITE_FLOAT && mv_real_is_integer(value.real))
    return mv_int((int64_t)value.real);
  if (collation == MV_COLLATE_RTRIM && value.type == SQLITE_TEXT)
    while (value.size > 0 && value.bytes[value.size - 1] == ' ') value.size--;
  return value;
}

/* Encodes a value so that equal bytes mean equal under SQL's `=` and the collation. */
MV_PRIVATE uint8_t *mv_key_encode(uint8_t *out, const MvValue *value, MvCollation collation);

#endif
