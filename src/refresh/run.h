/* One attempt at refreshing one view, within a publication. Its steps (refresh/steps.h) are:
 *
 *   stage    in the snapshot: compile the view, let the mode choose a slice, compute that, show it
 *            to the checks, and diff it against the same slice of the table
 *   confirm  under the lock: make sure that what was staged still applies
 *   apply    write the changes, and run the checks that need them in place
 *   keep     save the view's state and history, for the publication to commit
 *
 * Until `keep`, rolling back leaves no trace of the run. */
#ifndef MV_REFRESH_RUN_H
#define MV_REFRESH_RUN_H

#include "capture/log.h"
#include "check/audit.h"
#include "publish/writer.h"
#include "refresh/compile.h"
#include "refresh/publication.h"
#include "refresh/request.h"
#include "rows/deadline.h"

typedef enum MvRunKind { MV_RUN_FULL, MV_RUN_INCREMENTAL, MV_RUN_UNCHANGED } MvRunKind;

/* Whether a view has changes to publish. */
typedef enum MvPending { MV_NOT_PENDING, MV_PENDING, MV_MAY_BE_PENDING } MvPending;

/* The part of the view that a run recomputes. Rows outside it stay as they are. */
typedef struct MvSlice {
  MvRunKind kind;
  const char *reason;
  /* For an incremental run, both. In a full one a NULL stream means the whole query or table. Take
   * their statements from MvRun.reading. */
  MvRows *wanted;
  MvRows *stored;       /* ids are rowids; no row may come twice */
  const char *would_be; /* plain SQL for the table after the run, if that is not the query */
  bool whole;           /* `wanted` is every row of the view; always so in a full run */
  bool is_placed;       /* the ids of the wanted rows are the rowids that they must get */
  bool counts_reread;   /* rows_written counts every wanted row, as an upsert would */
  MvCtx *errors;        /* where the streams report, if that is not MvRun.reading */
} MvSlice;

/* The state of the database that a change set was staged against. */
typedef struct MvVersions {
  int64_t schema;
  int64_t definitions;
  int64_t generation;
  int64_t data;
} MvVersions;

typedef struct MvCountedCheck MvCountedCheck;

typedef struct MvRun {
  MvCtx *ctx;
  MvCtx *reading; /* closed when staging ends, so that no cursor outlives the snapshot */
  MvPublication *publication;
  const MvRequest *request;
  MvDeadline deadline;
  MvProgress *progress;
  MvWorkspace *workspace;

  MvView *view;
  MvCompiledView compiled;
  const char *rebuild_reason; /* why no mode can rely on the stored rows, or NULL */

  /* What the mode makes of it. */
  const MvModeHooks *mode;
  void *mode_state;
  MvSlice slice;
  MvFollowed *followed; /* the tables whose changes are known */
  int followed_count;
  bool table_is_unedited; /* nobody has written to the table since its last publish */

  /* What is to be written. */
  MvChanges changes;
  MvOwnIndexes indexes; /* those that the table is to have */
  MvVersions staged_at;
  int64_t total_changes;    /* of the connection, as staging began */
  bool wrote_while_staging; /* as a function of the host's can */

  /* What came of it. */
  MvAudit audit;
  MvCountedCheck *counted; /* see refresh/counted_checks.h */
  int counted_count;
  MvRunRecord record;
  MvStrings warnings;
  bool must_retry; /* what was staged does not apply, so the attempt must be made again */
  bool published;
} MvRun;

/* Whether a check forbids publishing, going by the results so far. */
static inline bool mv_run_is_blocked(const MvRun *run) {
  return !run->request->force && mv_audit_blocks(&run->audit, run->publication->settings.gate);
}

/* Whether this connection has written a row since staging began. */
static inline bool mv_run_has_written(const MvRun *run) {
  return sqlite3_total_changes64(run->ctx->db) != run->total_changes;
}

/* For the files that write the changes. It is good until the run's view or row count changes. */
static inline MvWriter mv_run_writer(MvRun *run) {
  return (MvWriter){.ctx = run->ctx,
                    .name = run->view->name,
                    .view_id = run->view->id,
                    .target = run->compiled.target,
                    .shape = &run->compiled.shape,
                    .reshapes = run->compiled.reshapes,
                    .key = &run->compiled.key,
                    .indexes = &run->indexes,
                    .row_count = run->record.rows.total,
                    .changes = &run->changes,
                    .workspace = run->workspace,
                    .progress = run->progress,
                    .warnings = &run->warnings};
}

#endif
