/* The columns of a table or a query: names, types and collations. */
#ifndef MV_ROWS_SHAPE_H
#define MV_ROWS_SHAPE_H

#include "base/value.h"

typedef struct MvColumn {
  const char *name;
  const char *type; /* as declared; "" for none */
  MvAffinity affinity;
  const char *collation; /* "BINARY" by default */
} MvColumn;

typedef struct MvShape {
  MvColumn *columns;
  int count;
} MvShape;

/* The position of a column, or -1. */
MV_PRIVATE int mv_shape_find(const MvShape *shape, const char *name);

/* Each column's name through `format`, such as "t.\"%w\"", with commas between. */
MV_PRIVATE const char *mv_shape_list(MvCtx *ctx, const MvShape *shape, const char *format);

/* The column definitions, as they stand between the parentheses of CREATE TABLE. */
MV_PRIVATE const char *mv_shape_definition(MvCtx *ctx, const MvShape *shape);

/* `count` columns c0, c1, ... without types. */
MV_PRIVATE MvShape mv_shape_numbered(MvCtx *ctx, int count);

/* The name for the rowid that no column hides, or NULL. */
MV_PRIVATE const char *mv_shape_rowid(const MvShape *shape);

/* SQLite's rule for the affinity of a declared type, and the usual type for an affinity. */
MV_PRIVATE MvAffinity mv_affinity_of(const char *type);
MV_PRIVATE const char *mv_affinity_type(MvAffinity affinity);

/* Whether a column with this affinity would store the value unchanged. */
MV_PRIVATE bool mv_affinity_keeps(MvCtx *ctx, MvAffinity affinity, const MvValue *value);

#endif
