/* Tells a purge from the stored rows alone, for a view with no tallies to go by: one last published
 * under catalog format 1 or in another mode, one whose buckets come from no ordinary table, or one
 * whose joined table was purged. It needs a count or a sum among the columns, and new rows can hide
 * what it looks for. */
#ifndef MV_WATERMARK_SHRINK_H
#define MV_WATERMARK_SHRINK_H

#include "refresh/run.h"
#include "watermark/dating.h"

/* The query that the stored rows came from. */
typedef struct MvStoredQuery {
  MvNarrowed query;
  MvShape shape;
  int column; /* the incremental one */
  MvGroupSize size;
  const MvSpool *computed; /* its rows in the window if the run has them, or NULL */
} MvStoredQuery;

/* Whether `bucket`, the oldest that the query returns in the window, has shrunk together with what
 * came before it. */
MV_PRIVATE bool mv_bucket_looks_cut(MvRun *run, const MvStoredQuery *stored,
                                    const MvRunWindow *window, const MvPoint *bucket);

/* Whether the buckets before the window have shrunk in all. */
MV_PRIVATE bool mv_history_has_shrunk(MvRun *run, const MvStoredQuery *stored,
                                      const MvRunWindow *window);

#endif
