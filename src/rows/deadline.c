#include "rows/deadline.h"

#include "base/connection.h"
#include "base/sql.h"
#include "base/time.h"

enum { OPS_BETWEEN_CLOCK_READS = 2000, ROWS_BETWEEN_CLOCK_READS = 64 };

typedef struct TimedRows {
  MvRows rows;
  MvRows *source;
  MvDeadline *deadline;
  int64_t count;
} TimedRows;

/* SQLite can be built without one, as it is in better-sqlite3. */
static bool has_progress_handler(void) {
#if defined(SQLITE_OMIT_PROGRESS_CALLBACK)
  return false;
#else
  return MV_HAS_ROUTINE(progress_handler);
#endif
}

void mv_set_progress_handler(sqlite3 *db, int ops, int (*handler)(void *), void *data) {
#ifdef SQLITE_OMIT_PROGRESS_CALLBACK
  (void)db, (void)ops, (void)handler, (void)data;
#else
  if (has_progress_handler()) sqlite3_progress_handler(db, ops, handler, data);
#endif
}

/* Whoever can only read must not be able to remove the host's limit on queries. */
static bool may_take_handler(MvCtx *ctx, bool is_set) {
  const MvConnection *connection = ctx->connection;
  if (!has_progress_handler()) return false;
  if (connection->lends_progress_handler) return true;
  return is_set && connection->action_writes && !mv_is_read_only(ctx);
}

MvDeadline mv_deadline(MvCtx *ctx, int64_t timeout, bool is_set) {
  return (MvDeadline){.connection = ctx->connection,
                      .timeout = timeout,
                      .ends_at = mv_wall_clock() + timeout,
                      .takes_handler = timeout && may_take_handler(ctx, is_set)};
}

static int ops_between_watches(const MvConnection *connection) {
  return connection->host_progress ? connection->host_progress_ops : OPS_BETWEEN_CLOCK_READS;
}

static bool has_passed(MvDeadline *deadline) {
  deadline->passed = deadline->timeout && mv_wall_clock() > deadline->ends_at;
  return deadline->passed;
}

static int watch_deadline(void *object) {
  MvDeadline *deadline = object;
  MvConnection *connection = deadline->connection;
  if (connection->host_progress && connection->host_progress(connection->host_progress_data))
    return 1;
  if (mv_progress_ops(deadline->progress, ops_between_watches(connection))) return 1;
  return has_passed(deadline);
}

/* Rows that are few may each be slow, so the first ones all read the clock. */
static bool next_timed_row(MvRows *rows) {
  TimedRows *timed = (TimedRows *)rows;
  if (!mv_ok(rows->ctx) || !mv_next(timed->source)) return false;
  rows->row = timed->source->row;
  rows->id = timed->source->id;
  bool reads_clock =
      ++timed->count % ROWS_BETWEEN_CLOCK_READS == 0 || timed->count < ROWS_BETWEEN_CLOCK_READS;
  if (!reads_clock || !has_passed(timed->deadline)) return true;
  mv_fail(rows->ctx, "timed out");
  return false;
}

MvRows *mv_deadline_rows(MvCtx *ctx, MvDeadline *deadline, MvRows *source) {
  if (!deadline->timeout || !source || deadline->takes_handler) return source;
  TimedRows *timed = mv_rows_new(ctx, sizeof *timed, source->width, next_timed_row);
  if (!timed) return NULL;
  *timed = (TimedRows){timed->rows, source, deadline};
  return &timed->rows;
}

void mv_deadline_arm(MvDeadline *deadline) {
  MvConnection *connection = deadline->connection;
  if (deadline->takes_handler || deadline->progress)
    mv_set_progress_handler(connection->db, ops_between_watches(connection), watch_deadline,
                            deadline);
}

void mv_deadline_disarm(MvCtx *ctx, MvDeadline *deadline) {
  MvConnection *connection = deadline->connection;
  if (deadline->takes_handler || deadline->progress)
    mv_set_progress_handler(connection->db, connection->host_progress_ops,
                            connection->host_progress, connection->host_progress_data);
  mv_progress_flush(ctx, deadline->progress);
  if (!deadline->passed) return;
  mv_clear_error(ctx);
  mv_fail(ctx,
          "timed out after %s; make the query and its checks faster, or raise the view's timeout",
          mv_duration_text(ctx, deadline->timeout));
}
