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
} MvResult;

/* A run that fails or is blocked is recorded and returned. The context gets an error only if no
 * run could be made, or the caller's transaction was lost. */
MV_PRIVATE MvResult mv_refresh(MvCtx *ctx, MvModeFinder *hooks_of, const MvRequest *request);

/* Fails with the result's error, if it has one. */
MV_PRIVATE void mv_raise(MvCtx *ctx, const MvResult *result);

#endif
