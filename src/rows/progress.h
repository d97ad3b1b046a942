/* Tells the host's callback how far a run has come, and lets it cancel the run. Every call takes a
 * NULL MvProgress, which is what a run has when there is no callback. */
#ifndef MV_ROWS_PROGRESS_H
#define MV_ROWS_PROGRESS_H

#include "rows/row.h"

typedef struct MvProgress MvProgress;

/* The host's callback, as mvmod.h describes it. */
typedef int MvObserver(void *data, const char *view, const char *stage, sqlite3_int64 rows);

MV_PRIVATE void mv_progress_set_observer(MvCtx *ctx, MvObserver *observer, void *data);

MV_PRIVATE MvProgress *mv_progress_new(MvCtx *ctx, const char *view);

/* These fail the context if the host cancels. A stage starts from no rows. */
MV_PRIVATE void mv_progress_stage(MvCtx *ctx, MvProgress *progress, const char *stage);
MV_PRIVATE void mv_progress_row(MvCtx *ctx, MvProgress *progress);

/* Counts the rows of `source`. On a cancel the stream ends with no error, because SQLite answers an
 * interrupted INSERT by rolling back the caller's transaction. Follow with mv_progress_flush(). */
MV_PRIVATE MvRows *mv_progress_rows(MvCtx *ctx, MvProgress *progress, MvRows *source);

/* For SQLite's progress handler, so that a query that yields no rows yet is heard from. Returns
 * whether to interrupt it. Follow with mv_progress_flush(). */
MV_PRIVATE bool mv_progress_ops(MvProgress *progress, int ops);

/* If the host has cancelled, makes that the context's error, in place of any that it caused. */
MV_PRIVATE void mv_progress_flush(MvCtx *ctx, const MvProgress *progress);

#endif
