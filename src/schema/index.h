/* A table's indexes, and whether one can serve a lookup. */
#ifndef MV_SCHEMA_INDEX_H
#define MV_SCHEMA_INDEX_H

#include "schema/object.h"

typedef struct MvIndex {
  MvStrings terms; /* as SQL over the table's unqualified columns */
  MvNames collations;
  MvNames columns;   /* for each term its column, or NULL for an expression */
  const char *where; /* or NULL */
  MvNames mentioned; /* every word of the terms and the condition that could be a column */
} MvIndex;

/* `sql` is NULL for the index of a constraint. */
MV_PRIVATE MvIndex mv_index(MvCtx *ctx, const char *schema, const char *name, const char *sql);

typedef struct MvTableIndex {
  const char *name;
  MvIndex parts; /* it has at least one term */
  bool unique;
  bool primary;
} MvTableIndex;

typedef struct MvTableIndexes {
  MvTableIndex *items;
  int count;
} MvTableIndexes;

/* Those of constraints too. A rowid has none. */
MV_PRIVATE MvTableIndexes mv_table_indexes(MvCtx *ctx, const MvObject *table);

/* What rows are looked up by: a column, or else an expression over the unqualified columns. */
typedef struct MvSearchTerm {
  const char *column;
  const char *expression;
  const char *collation;
} MvSearchTerm;

/* Whether the index covers every row, and starts with the term. */
MV_PRIVATE bool mv_index_serves(MvCtx *ctx, const MvIndex *index, MvSearchTerm term);

#endif
