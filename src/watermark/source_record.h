/* What each publish records of a source, so that the next run can tell what has been purged.
 *
 * It is a row of _mv_source_records and, for a source of groups, a row of _mv_tallies for each
 * bucket of the next window and for the last few before it. All older rows are counted as one
 * number. */
#ifndef MV_WATERMARK_SOURCE_RECORD_H
#define MV_WATERMARK_SOURCE_RECORD_H

#include "watermark/source_tally.h"

enum { MV_BUCKETS_BEFORE_WINDOW = 2 };

typedef struct MvSourceRecord {
  bool exists;
  int64_t rowid;      /* the largest of a dated source, and the smallest of a joined table */
  MvTallies tallies;  /* not complete if none were recorded */
  int64_t older_rows; /* those before the first tally */
  bool since_rebuild; /* if not, rows may have been purged before any were counted */
} MvSourceRecord;

/* `source` is any text that tells it from the view's others. */
MV_PRIVATE MvSourceRecord mv_source_record_load(MvCtx *ctx, const MvView *view, const char *source);

/* Saves `record` in place of `old`, which is what mv_source_record_load() gave. */
MV_PRIVATE void mv_source_record_save(MvCtx *ctx, const MvView *view, const char *source,
                                      const MvSourceRecord *record, const MvSourceRecord *old);

#endif
