/* What tracking needs to know about one table. */
#ifndef MV_CAPTURE_SOURCE_H
#define MV_CAPTURE_SOURCE_H

#include "bind/relation.h"

typedef struct MvSourceIndex {
  const char *name;
  MvIndex parts;
  bool unique;
  bool primary;
} MvSourceIndex;

typedef struct MvTrackedTable {
  MvBaseTable base;
  const char *obstacle; /* why triggers cannot follow it, or NULL */
  const char *rowid;    /* its name; NULL for a WITHOUT ROWID table */
  MvIndex key;          /* what identifies a row: the rowid, or else the primary key */
  MvSourceIndex *indexes;
  int index_count;
  const char **defaults; /* for each NOT NULL column, what REPLACE puts in place of NULL; or NULL */
  MvNames generated;     /* its generated columns */
  MvNames generating;    /* and those that they are computed from */
  MvNames computed_by_host; /* the virtual ones that may need a host's function or collation */
} MvTrackedTable;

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
