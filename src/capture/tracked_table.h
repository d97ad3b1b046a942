/* What tracking needs to know about one table. capture/source.h reads it from the schema. */
#ifndef MV_CAPTURE_TRACKED_TABLE_H
#define MV_CAPTURE_TRACKED_TABLE_H

#include "bind/relation.h"
#include "schema/index.h"

typedef struct MvTrackedTable {
  MvBaseTable base;
  const char *obstacle; /* why triggers cannot follow it, or NULL */
  const char *rowid;    /* its name; NULL for a WITHOUT ROWID table */
  MvIndex key;          /* what identifies a row: the rowid, or else the primary key */
  MvTableIndex *indexes;
  int index_count;
  const char **defaults; /* for each NOT NULL column, what REPLACE puts in place of NULL; or NULL */
  MvNames generated;     /* its generated columns */
  MvNames generating;    /* and those that they are computed from */
  MvNames computed_by_host; /* the virtual ones that may need a host's function or collation */
} MvTrackedTable;

#endif
