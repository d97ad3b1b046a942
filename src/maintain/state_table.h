/* A view's side table, which holds the rows that its strategy needs beside the published ones. */
#ifndef MV_MAINTAIN_STATE_TABLE_H
#define MV_MAINTAIN_STATE_TABLE_H

#include "maintain/strategy.h"

typedef struct MvSideChange {
  const MvSpool *removed; /* with rowids as ids; NULL to remove every row */
  const MvSpool *added;   /* NULL if nothing changes at all */
} MvSideChange;

/* Whether the table exists, in the strategy's shape. */
MV_PRIVATE bool mv_side_table_fits(MvCtx *ctx, const char *name, const MvStrategy *strategy);

/* A name that nothing has. The old table cannot always be dropped at once. */
MV_PRIVATE const char *mv_side_table_name(MvCtx *ctx, int64_t view_id);

/* Makes the table if it does not exist. Needs the write lock. */
MV_PRIVATE void mv_side_table_write(MvCtx *ctx, const char *name, const MvStrategy *strategy,
                                    MvSideChange change);

#endif
