/* Running several views in dependency order, each in a transaction of its own. */
#ifndef MV_SCHEDULE_BATCH_H
#define MV_SCHEDULE_BATCH_H

#include "catalog/agenda.h"
#include "refresh/refresh.h"

/* Refreshes one view, whatever the state of those upstream. */
MV_PRIVATE MvResult mv_refresh_alone(MvCtx *ctx, MvRequest request);

/* The result's JSON is the named view's run, with the others in `upstream` and `downstream`. Its
 * error tells of every run that went wrong. */
MV_PRIVATE MvResult mv_refresh_related(MvCtx *ctx, const MvRequest *request, bool upstream,
                                       bool downstream);

/* The result's JSON is that of mv_batch_json(). */
MV_PRIVATE MvResult mv_refresh_all(MvCtx *ctx, MvRequest request);

/* The runs so far. */
typedef struct MvBatch {
  MvCtx *ctx;
  int counts[MV_OUTCOME_RUNNING];
  MvStrings runs; /* as JSON */
  MvStrings errors;
  int rc; /* of the first error */
} MvBatch;

MV_PRIVATE void mv_batch_add(MvBatch *batch, const MvResult *result);

/* The counts by status, and `runs`. */
MV_PRIVATE const char *mv_batch_json(const MvBatch *batch);

/* Runs a view of the agenda and brings its node up to date. The context gets an error only if the
 * batch cannot go on: it was cancelled, or the caller's transaction was lost. */
MV_PRIVATE MvResult mv_batch_run(MvCtx *ctx, MvAgenda *agenda, int view, MvRequest request);

/* Records that a view is skipped because of one upstream. Needs the write lock. */
MV_PRIVATE MvResult mv_batch_skip(MvCtx *ctx, MvAgenda *agenda, int view, const char *origin);

/* The result for a run that computed nothing. */
MV_PRIVATE MvResult mv_unstaged_result(MvCtx *ctx, const MvRunRecord *run);

#endif
