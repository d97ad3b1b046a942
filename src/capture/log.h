/* One view's place in one table's log: whether it can be trusted, and what has changed since. */
#ifndef MV_CAPTURE_LOG_H
#define MV_CAPTURE_LOG_H

#include "capture/source.h"
#include "rows/spool.h"

/* A moment in a table's history. */
typedef struct MvPosition {
  int64_t last_entry;
  int64_t next_rowid; /* one past the largest, or the least possible if there are no rows */
  bool has_minus_one; /* an insert at that rowid cannot be told from an append */
  int64_t row_count;
} MvPosition;

typedef struct MvFollowed {
  const MvTrackedTable *table;
  const char *columns;     /* those that the view reads; see capture/source.h */
  int64_t log_id;          /* 0 unless a log is in place, with those columns */
  const char *doubt;       /* why the changes since `then` are not known, or NULL */
  bool overflowed;         /* that is why, so the table may have outgrown its log */
  int64_t entries;         /* since `then` */
  bool may_have_lost_rows; /* REPLACE may have displaced some unseen, which only a count can tell */
  MvPosition then;
  MvPosition now; /* its row_count is set by mv_read_changes() or mv_count_rows() */
  /* The rows that may have changed, as they were and as they are, in the table's shape with NULL
   * for other columns. Ids are rowids. NULL until they are read. */
  MvSpool *before;
  MvSpool *after;
  /* Its rows hand the query 'now', or hold a blob that can be written unseen. The result can then
   * change by itself, so no position in it can be trusted. */
  bool is_unsteady;
} MvFollowed;

/* Fills in the rest from `table` and `columns`, but for the changes. */
MV_PRIVATE void mv_follow(MvCtx *ctx, MvFollowed *followed, int64_t view_id);

/* The same without looking at the entries, for a caller that made them itself. */
MV_PRIVATE void mv_locate(MvCtx *ctx, MvFollowed *followed, int64_t view_id);

/* Reads the table's position again, keeping the row count. */
MV_PRIVATE MvPosition mv_present_position(MvCtx *ctx, const MvFollowed *followed);

static inline bool mv_same_position(const MvPosition *a, const MvPosition *b) {
  return a->last_entry == b->last_entry && a->next_rowid == b->next_rowid &&
         a->has_minus_one == b->has_minus_one;
}

static inline bool mv_has_changed(const MvFollowed *followed) {
  return followed->doubt || !mv_same_position(&followed->then, &followed->now);
}

/* About how many rows were written, counting no further than `most`. */
MV_PRIVATE int64_t mv_count_writes(MvCtx *ctx, const MvFollowed *followed, int64_t most);

/* May find that the changes are not known, and then sets `doubt`. */
MV_PRIVATE void mv_read_changes(MvCtx *ctx, MvFollowed *followed, MvWorkspace *workspace);

/* Whether the condition holds for a row `t` that changed. If the changes are not known, or are many
 * and were not read, every row is tried. */
MV_PRIVATE bool mv_any_written_row(MvCtx *ctx, const MvFollowed *followed, const char *condition);

MV_PRIVATE int64_t mv_count_rows(MvCtx *ctx, const MvFollowed *followed);

/* What the schema says of a table and its log now. A log holds while this stays the same. */
MV_PRIVATE const char *mv_fingerprint(MvCtx *ctx, const char *table, int64_t log_id);

/* Whether VACUUM or a restore may have renumbered rowids since the positions were saved. */
MV_PRIVATE bool mv_rowids_were_renumbered(MvCtx *ctx);

#endif
