/* Which columns of its tables a query may read. Names are matched as words, so the answer errs only
 * towards more. */
#ifndef MV_MAINTAIN_READS_H
#define MV_MAINTAIN_READS_H

#include "capture/source.h"

typedef struct MvReads {
  char *columns; /* a set as in capture/source.h */
  /* Those of which it reads more than the length, the type and whether they are NULL, and that a
   * blob handle can write. No trigger sees such a write. */
  MvNames streamable;
} MvReads;

/* For the table at that position in the tree. Without a tree, it is every column. */
MV_PRIVATE MvReads mv_reads_of(MvCtx *ctx, const MvTree *tree, int position,
                               const MvTrackedTable *table);

/* Whether sqlite3_blob_open() could open the column for writing. */
MV_PRIVATE bool mv_is_streamable(const MvTrackedTable *table, int column);

static inline bool mv_is_declared_blob(const MvColumn *column) {
  return sqlite3_strlike("%BLOB%", column->type, 0) == 0;
}

#endif
