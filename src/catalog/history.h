/* The bounded history of runs and check results. */
#ifndef MV_CATALOG_HISTORY_H
#define MV_CATALOG_HISTORY_H

#include "base/text.h"
#include "base/value.h"
#include "policy/failure.h"

/* For a count that does not apply, which reads as NULL. */
#define MV_NO_COUNT INT64_MIN

typedef struct MvRowCounts {
  int64_t total; /* in the table after the run, or that would have been */
  int64_t written;
  int64_t inserted;
  int64_t updated;
  int64_t deleted;
} MvRowCounts;

/* A row of mv_runs. */
typedef struct MvRunRecord {
  int64_t id; /* 0 until it is saved */
  const char *view_name;
  const char *origin;
  const char *kind;
  MvOutcome outcome;
  const char *reason;
  int64_t started_at;
  int64_t duration;
  int64_t lock_time;
  MvRowCounts rows;
  const char *blocking_checks; /* a JSON array of names, or NULL */
  const char *error;
  MvStrings warnings;
} MvRunRecord;

typedef enum MvCheckStatus {
  MV_CHECK_PENDING,
  MV_CHECK_PASSED,
  MV_CHECK_FAILED,
  MV_CHECK_ERRORED,
  MV_CHECK_SKIPPED
} MvCheckStatus;

/* A row of mv_check_runs. */
typedef struct MvCheckRecord {
  int64_t id; /* 0 until it is saved */
  int64_t check_id;
  const char *name;
  const char *subject;
  bool is_warning;
  MvCheckStatus status;
  int64_t failures;
  int64_t observed;
  const char *diagnostic_sql;
  const char *error;
  int64_t checked_at;
} MvCheckRecord;

/* Each saves the record under its id, makes it the latest, and drops those past `keep`. */
MV_PRIVATE void mv_run_save(MvCtx *ctx, const MvRunRecord *run, int64_t view_id, int64_t keep);
MV_PRIVATE void mv_check_run_save(MvCtx *ctx, const MvCheckRecord *result, int64_t run_id,
                                  int64_t keep);

/* Saves a run that has computed nothing, giving it an id if it has none. */
MV_PRIVATE void mv_run_save_unstaged(MvCtx *ctx, MvRunRecord *run, int64_t view_id, int64_t keep);

MV_PRIVATE const char *mv_run_json(MvCtx *ctx, const MvRunRecord *run);
MV_PRIVATE const char *mv_check_run_json(MvCtx *ctx, const MvCheckRecord *result);

#endif
