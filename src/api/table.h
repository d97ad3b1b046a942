/* One virtual-table module that serves each of mvmod's tables from its description. */
#ifndef MV_API_TABLE_H
#define MV_API_TABLE_H

#include "base/option.h"
#include "rows/spool.h"

/* Flags of a column. */
enum {
  MV_WRITABLE = 1,
  MV_SEARCHABLE = 2, /* a filter on it is passed to `sql`, where it must be a plain column */
  MV_FILTERED = 4,   /* the same with no index to use; for an INTEGER, or TEXT that is no number */
  MV_NAME = 8,       /* it ignores case */
  MV_ARGUMENT = 16 /* hidden, and required: the argument of a table-valued function. It is last. */
};

typedef struct MvTableColumn {
  const char *name;
  const char *type;
  unsigned flags;
} MvTableColumn;

#define MV_COLUMNS(...) ((const MvTableColumn[]){__VA_ARGS__, {0}})

typedef struct MvTable {
  const char *name;
  const char *summary;
  const MvTableColumn *columns;

  /* The rows come from one of these. `sql` selects a rowid and then the columns, and is not run
   * without a catalog. A column named `id` must equal the rowid. `rows` gives rowids as ids. */
  const char *sql;
  MvRows *(*rows)(MvCtx *ctx, MvValue argument);
  bool direct_only;

  /* NULL where not allowed. They run inside the caller's statement, which undoes them if it fails,
   * so they take no lock. `columns` has those that the statement sets; for an insert, not to NULL.
   */
  int64_t (*insert)(MvCtx *ctx, const MvOptions *columns, const MvInsert *insert);
  void (*update)(MvCtx *ctx, int64_t rowid, const MvOptions *columns);
  void (*remove)(MvCtx *ctx, int64_t rowid);
  const char *instead; /* what to do in place of a write that is not allowed */
} MvTable;

MV_PRIVATE int mv_table_register(MvConnection *connection, const MvTable *table);

/* For `rows`: a spool to fill with mv_spool_add_row() and return as mv_spool_rows(). */
MV_PRIVATE MvSpool *mv_table_spool(MvCtx *ctx);

#endif
