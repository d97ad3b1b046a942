/* Tells a purge from the stored rows alone, where the tallies cannot: for a view that was built
 * under catalog format 1 or in another mode, or whose source was renamed, is no ordinary table, or
 * is only joined. New rows can hide what it looks for. */
#ifndef MV_WATERMARK_SHRINK_H
#define MV_WATERMARK_SHRINK_H

#include "refresh/run.h"
#include "watermark/dating.h"

/* The query that the stored rows came from. */
typedef struct MvStoredQuery {
  MvWindowQuery query;
  MvShape shape;
  int column; /* the incremental one */
  const MvNames *key;
  MvGroupSize size;
  const MvSpool *computed; /* its rows in the window if the run has them, or NULL */
} MvStoredQuery;

/* This and the next need a count or a sum among the columns.
 * Whether `bucket`, the oldest that the query returns in the window, has shrunk together with what
 * came before it. */
MV_PRIVATE bool mv_bucket_looks_cut(MvRun *run, const MvStoredQuery *stored,
                                    const MvRunWindow *window, const MvPoint *bucket);

/* Whether the buckets before the window have shrunk in all. */
MV_PRIVATE bool mv_history_has_shrunk(MvRun *run, const MvStoredQuery *stored,
                                      const MvRunWindow *window);

/* The tables that may have lost rows. */
typedef struct MvSuspects {
  bool dated_sources;
  bool joined_tables;
  bool has_joins; /* suspect or not */
} MvSuspects;

typedef struct MvLosses {
  MvRanks buckets;   /* sorted; those with a row that has changed as a loss of source rows could
                        change it */
  bool spares_a_row; /* some row is just as it is stored */
} MvLosses;

/* Compares each stored row before the window with the row that has its key now. */
MV_PRIVATE MvLosses mv_compare_history(MvRun *run, const MvStoredQuery *stored, MvSuspects suspects,
                                       const MvRunWindow *window);

#endif
