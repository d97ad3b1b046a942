/* Refreshes one view: stage, audit, publish. */
#ifndef MV_REFRESH_REFRESH_H
#define MV_REFRESH_REFRESH_H

#include "refresh/run.h"

typedef struct MvResult {
  MvOutcome outcome;
  int rc;            /* the code to raise, if it did not complete */
  const char *error; /* names the view; NULL if it completed */
  const char *cause; /* the same without the name */
  const char *json;  /* its mv_runs row, with its check results and warnings */
  MvStrings warnings;
  bool made_no_run; /* since nothing was pending */
} MvResult;

/* A run that fails or is blocked is recorded and returned. The context gets an error only if no
 * run could be made, or the caller's transaction was lost. */
MV_PRIVATE MvResult mv_refresh(MvCtx *ctx, MvModeFinder *hooks_of, const MvRequest *request);

/* Takes no write lock. What would make a run fail only leaves the answer open. Sets `row_count` to
 * that of the view's table. */
MV_PRIVATE MvPending mv_pending(MvCtx *ctx, MvModeFinder *hooks_of, const char *name,
                                int64_t *row_count);

/* Fails with the result's error, if it has one. */
MV_PRIVATE void mv_raise(MvCtx *ctx, const MvResult *result);

#endif
