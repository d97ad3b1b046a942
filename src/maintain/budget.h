/* Runs generated SQL that reads spools, and stops it when it grows past what is worth doing. */
#ifndef MV_MAINTAIN_BUDGET_H
#define MV_MAINTAIN_BUDGET_H

#include "rows/shape.h"
#include "rows/spool.h"

typedef struct MvBinding {
  const MvSpool *spool;
  int width;
  unsigned skip;
} MvBinding;

typedef struct MvBinder {
  MvCtx *ctx;
  MvWorkspace *workspace;
  int64_t most_rows; /* from one statement */
  MvBinding *bindings;
  int binding_count;
} MvBinder;

/* An item of FROM for the spool's rows, but for those with a mark in `skip`. It may stand once in
 * each statement. */
MV_PRIVATE const char *mv_bound(MvBinder *binder, const MvSpool *spool, const MvShape *shape,
                                unsigned skip);

/* The statement's rows; one more column than `width` is their id. mv_release() takes `*stmt`. */
MV_PRIVATE MvRows *mv_bound_rows(MvBinder *binder, const char *sql, int width, sqlite3_stmt **stmt);

/* Adds those rows to the spool. Fails if there are more than `most_rows`. */
MV_PRIVATE void mv_fill(MvBinder *binder, MvSpool *spool, const char *sql, int width);

/* The same into a new spool, which is NULL on error. */
MV_PRIVATE MvSpool *mv_filled(MvBinder *binder, const char *sql, int width);

/* Fails, saying that a full run is cheaper. */
MV_PRIVATE void mv_fail_too_costly(MvCtx *ctx);

#endif
