/* The sources of a run: what the last publish recorded of each, beside what it has now.
 *
 * For a source of groups, with buckets as letters and the window starting at e:
 *
 *   recorded   older_rows (a, b) | c d | e f        tallies, saved by the last publish
 *   present                            | e f g      tallies, counted in this snapshot
 *   next       older_rows (a, b, c) | d e | f g     if the next window starts at f
 *
 * Tallies are in the order of their ranks. A recorded one stands for the rows that its stored
 * bucket was computed from, so it is replaced only when that bucket is. */
#ifndef MV_WATERMARK_CENSUS_H
#define MV_WATERMARK_CENSUS_H

#include "refresh/run.h"
#include "watermark/source_record.h"

typedef struct MvCensusSource {
  const MvDatedSource *source;
  MvSourceRecord recorded;
  MvTallies present; /* in the census's window; counted only where `recorded` has tallies */
  MvSourceRecord next;
} MvCensusSource;

/* Its rows have no time to go by, but a purge takes its first row. */
typedef struct MvJoinedTable {
  const char *id;
  int64_t first_rowid;
  bool lost_first_row;
} MvJoinedTable;

typedef struct MvCensus {
  const MvDating *dating;
  MvCensusSource *sources; /* one for each of the dating's */
  int count;
  MvJoinedTable *joined;
  int joined_count;
  MvRunWindow window;
  MvPoint
      purged_through; /* the last bucket that an input knows a purge to have reached, if dated */
} MvCensus;

/* Loads the records, and counts the rows that each grouped source has in the window. */
MV_PRIVATE MvCensus mv_census_take(MvRun *run, const MvDating *dating, MvRunWindow window);

/* A census for a rebuild, which starts its records afresh. */
MV_PRIVATE MvCensus mv_census_blank(MvRun *run, const MvDating *dating);

/* How many of the source's rows have a position, in any bucket or none. This reads them all. */
MV_PRIVATE int64_t mv_count_source_rows(MvCtx *ctx, const MvDatedSource *source);

/* Whether its INTEGER PRIMARY KEY runs from 1 without a gap, which a delete would have left. This
 * may count its rows. */
MV_PRIVATE bool mv_table_looks_whole(MvCtx *ctx, const MvObject *table);
MV_PRIVATE bool mv_joined_tables_look_whole(MvCtx *ctx, const MvDating *dating);

/* In the snapshot, with the view's watermark advanced: works out the next records. Those of the
 * buckets in `cut` stay as they were. */
MV_PRIVATE void mv_census_advance(MvRun *run, MvCensus *census, const MvRanks *cut);

/* Under the lock. */
MV_PRIVATE void mv_census_save(MvRun *run, const MvCensus *census);

#endif
