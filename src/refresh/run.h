/* One attempt at refreshing a view: the state that the stages of the pipeline share.
 *
 *   plan     which slice of the query to compute (refresh/plan.h, and the mode)
 *   stage    compute it, audit the stream, and diff it against that slice of the table
 *   publish  under the write lock: apply the changes, run the SQL checks, keep or undo
 *   record   history and the view's standing */
#ifndef MV_REFRESH_RUN_H
#define MV_REFRESH_RUN_H

#include "base/deadline.h"
#include "catalog/transaction.h"
#include "catalog/view.h"
#include "check/audit.h"
#include "refresh/diff.h"
#include "refresh/request.h"
#include "refresh/target.h"
#include "track/log.h"

typedef enum MvRunKind { MV_RUN_FULL, MV_RUN_INCREMENTAL, MV_RUN_UNCHANGED } MvRunKind;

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
  bool counts_reread;   /* rows_written counts every wanted row, as an upsert would */
} MvSlice;

/* An index that mvmod keeps on the published table. */
typedef struct MvOwnIndex {
  const char *role; /* a word for its name */
  bool unique;
  const char *terms;
} MvOwnIndex;

typedef struct MvRun {
  MvCtx *ctx;
  MvCtx *reading; /* closed when staging ends, so that no cursor outlives the snapshot */
  const MvRequest *request;
  MvSettings settings;
  MvLock lock;      /* held from the start only in the caller's transaction, or on a last attempt */
  int64_t began_at; /* by the wall clock */
  MvDeadline deadline;
  MvProgress *progress;
  MvWorkspace *workspace;
  bool other_cursors;

  MvView *view;
  const char *query; /* vetted */
  bool ordered;
  MvShape shape;
  const MvTarget *target;
  bool reshapes;              /* the table is missing, or its columns are not those of `shape` */
  const char *rebuild_reason; /* why no mode can rely on the stored rows, or NULL */
  MvUniqueKey key;            /* by which a changed row becomes an UPDATE; it may have no terms */
  MvOwnIndex *indexes;        /* those that the table is to have */
  int index_count;
  MvSlice slice;
  MvCtx *slice_errors; /* where the slice's streams report, if that is not `reading` */
  void *mode_state;
  MvFollowed *followed; /* the tables whose changes are known, in a run that is `tracked` */
  int followed_count;
  bool tracked;
  bool sealed; /* in incremental mode; see refresh/watermark_seal.h */

  MvChanges changes;
  bool reloads;
  MvAudit audit;
  MvRunRecord record;
  MvStrings warnings;
  bool stale;      /* what was staged no longer applies, so the attempt must be made again */
  bool needs_lock; /* the next attempt is to take the lock before it stages */
  bool published;
} MvRun;

#endif
