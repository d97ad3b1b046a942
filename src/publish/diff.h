/* Compares the rows that a table should hold with those that it holds, exactly, as multisets. */
#ifndef MV_PUBLISH_DIFF_H
#define MV_PUBLISH_DIFF_H

#include "rows/spool.h"

/* Marks on the records of a change set. */
enum {
  MV_MARK_SAME = 1,  /* it has an identical partner on the other side, so it is not written */
  MV_MARK_MOVED = 2, /* it has one too, but is written again to keep the order */
  MV_MARK_PAIRED = 4 /* it is one half of an UPDATE */
};

/* Whether the table may be emptied and filled again, for which the matched rows are needed. */
typedef enum MvReloading { MV_RELOADS_NEVER, MV_RELOADS_PERHAPS, MV_RELOADS_SURELY } MvReloading;

typedef enum MvRowOrder {
  MV_IN_ANY_ORDER,
  MV_IN_WANTED_ORDER, /* rowids must rise as the wanted rows come */
  MV_AT_WANTED_IDS    /* each wanted row must get its id as its rowid */
} MvRowOrder;

typedef struct MvChanges {
  int width;
  bool ordered; /* it is not MV_IN_ANY_ORDER */
  bool placed;  /* it is MV_AT_WANTED_IDS */

  /* The rows that were not matched in step. A stale row's id is its rowid. A fresh row belongs
   * after the matched rows whose rowids are not above its id; if `ordered`, the id is its new
   * rowid. */
  MvSpool *fresh;
  MvSpool *stale;
  int64_t matched;
  MvSpool *kept;     /* the matched rows with their rowids; NULL once a reload looked unlikely */
  int64_t identical; /* pairs among the fresh and stale rows */

  int64_t *updates;    /* for each fresh row marked MV_MARK_PAIRED, the rowid that it updates */
  int64_t updated;     /* of those, the ones that are not merely moved */
  const bool *indexed; /* for overwrites, the columns that they leave alone; else NULL */
  bool reloads;        /* the table is to be emptied and filled again, not changed row by row */
} MvChanges;

/* Reads both streams to their end. `stored` gives rowids as ids, rising for MV_IN_WANTED_ORDER.
 * Either may be NULL for no rows. Check the contexts of the workspace and the streams before using
 * the result. */
MV_PRIVATE MvChanges mv_diff(MvWorkspace *workspace, int width, MvRows *wanted, MvRows *stored,
                             MvRowOrder order, MvReloading reloading);

/* Rows that only one side has. */
static inline int64_t mv_changes_added(const MvChanges *changes) {
  return changes->fresh->count - changes->identical;
}

static inline int64_t mv_changes_removed(const MvChanges *changes) {
  return changes->stale->count - changes->identical;
}

/* Those rows themselves. `side` is the change set's `fresh` or `stale`. */
static inline MvRows *mv_changed_rows(MvCtx *ctx, const MvChanges *changes, const MvSpool *side) {
  return mv_spool_rows(ctx, side, changes->width, MV_MARK_SAME | MV_MARK_MOVED);
}

/* Rows that are written again only to keep the order. */
static inline int64_t mv_changes_moved(const MvChanges *changes) {
  return changes->ordered ? changes->identical : 0;
}

static inline int64_t mv_changes_writes(const MvChanges *changes) {
  return mv_changes_added(changes) + mv_changes_removed(changes) + 2 * mv_changes_moved(changes);
}

/* Emptying and refilling the table, and building its indexes afterwards, beats changing most of
 * its rows one by one. */
static inline bool mv_changes_favour_reload(const MvChanges *changes, int64_t spare_rows) {
  return mv_changes_writes(changes) > (changes->matched + changes->fresh->count - spare_rows) / 2;
}

#endif
