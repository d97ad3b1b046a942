/* Reading a source table's definition, and sets of its columns. */
#ifndef MV_CAPTURE_SOURCE_H
#define MV_CAPTURE_SOURCE_H

#include "capture/tracked_table.h"

/* For an ordinary table in main. NULL on error. */
MV_PRIVATE const MvTrackedTable *mv_tracked_table(MvCtx *ctx, const char *name);

/* The position of the column in the log's key, or -1. Such a column is not logged again. */
MV_PRIVATE int mv_key_position(const MvTrackedTable *table, int column);

/* A set of a table's columns is text with one of these for each. */
typedef enum MvColumnUse {
  MV_COLUMN_UNREAD = '0',
  MV_COLUMN_READ = 'r',  /* an update of it must be logged */
  MV_COLUMN_LOGGED = '1' /* and each entry must hold its old value */
} MvColumnUse;

/* NULL on error. */
MV_PRIVATE char *mv_column_set(MvCtx *ctx, int width, MvColumnUse use);

static inline bool mv_is_read(const char *columns, int column) {
  return memchr(columns, 0, (size_t)column + 1) == NULL && columns[column] != MV_COLUMN_UNREAD;
}

static inline bool mv_is_logged(const char *columns, int column) {
  return mv_is_read(columns, column) && columns[column] == MV_COLUMN_LOGGED;
}

/* Whether `have` gives a column all that `want` asks for. */
static inline bool mv_column_is_covered(const char *have, const char *want, int column) {
  if (mv_is_logged(want, column)) return mv_is_logged(have, column);
  return !mv_is_read(want, column) || mv_is_read(have, column);
}

#endif
