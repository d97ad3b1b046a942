/* Time-outs. Only the progress handler can stop a statement that returns no rows. But SQLite cannot
 * give a handler back, and a host may rely on its own to limit queries. So a deadline takes the
 * handler only with someone's leave, and otherwise acts between rows.
 *
 * Arm one only around statements that read: SQLite answers a cancelled write by rolling back the
 * whole transaction, the caller's work included. */
#ifndef MV_ROWS_DEADLINE_H
#define MV_ROWS_DEADLINE_H

#include "rows/progress.h"

typedef struct MvDeadline {
  MvConnection *connection;
  int64_t timeout; /* 0 for none */
  int64_t ends_at;
  bool takes_handler;
  bool passed;
  MvProgress *progress; /* told of the work done while it is armed, and may cancel it */
} MvDeadline;

/* sqlite3_progress_handler(), or nothing if SQLite was built without it. */
MV_PRIVATE void mv_set_progress_handler(sqlite3 *db, int ops, int (*handler)(void *), void *data);

/* Starts the time. `is_set` says that the user chose this time-out, which gives that leave. */
MV_PRIVATE MvDeadline mv_deadline(MvCtx *ctx, int64_t timeout, bool is_set);

MV_PRIVATE void mv_deadline_arm(MvDeadline *deadline);

/* The values of `source`. Without the progress handler, they fail once time has run out. */
MV_PRIVATE MvRows *mv_deadline_rows(MvCtx *ctx, MvDeadline *deadline, MvRows *source);

/* Gives the handler back to the host. The error says if time ran out or it was cancelled. */
MV_PRIVATE void mv_deadline_disarm(MvCtx *ctx, MvDeadline *deadline);

#endif
