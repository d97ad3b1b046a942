#include "publish/diff.h"

#include "rows/multiset.h"

/* A query mostly returns its rows in last time's order, so both sides are walked together, and only
 * rows that do not match are set aside. When the sides fall out of step, the hashes of rows set
 * aside show which side is behind, and by how much. That is only a guess, for speed: whatever was
 * set aside is compared exactly at the end.
 *
 *   wanted  a b X c d      a and b match. X and c are set aside, and then c and d. The stored side
 *   stored  a b c d        had c one row ago, so the wanted side is one row behind, and catches up.
 *
 * Each wanted row ends up matched or in `fresh`, and each stored row matched or in `stale`. An
 * anchor remembers where a side last set aside a row with some hash. */
enum { ANCHOR_SLOTS = 4096, ROWS_KEPT_ON_TRUST = 256 };

typedef struct Anchor {
  uint32_t hash;
  uint32_t count; /* the spool's, just after the row was added */
} Anchor;

typedef struct Side {
  MvSpool *aside;
  int64_t count_in_step; /* the spool's count when the sides last matched */
  int64_t behind;
  Anchor *anchors;
} Side;

typedef struct Walk {
  MvChanges *changes;
  const MvCtx *ctx;
  MvRows *query;
  bool query_has_row;
  Side wanted;
  Side stored;
  MvReloading reloading;
  int64_t last_rowid; /* of the latest match, or the latest given to a fresh row */
} Walk;

/* One row in 256 goes to slots of its own, where it lasts long enough to measure a long gap. */
static Anchor *anchor_for(const Side *side, uint32_t hash) {
  return &side->anchors[(hash >> 8) % ANCHOR_SLOTS + ((hash & 0xff) == 0 ? ANCHOR_SLOTS : 0)];
}

static uint32_t set_wanted_aside(Walk *walk) {
  const MvChanges *changes = walk->changes;
  walk->last_rowid += changes->ordered;
  int64_t id = changes->placed ? walk->query->id : walk->last_rowid;
  uint32_t hash = mv_spool_add_row(changes->fresh, walk->query->row, changes->width, id);
  walk->query_has_row = mv_ok(walk->ctx) && mv_next(walk->query);
  return hash;
}

static uint32_t set_stored_aside(const Walk *walk, const MvRows *stored) {
  return mv_spool_add_row(walk->changes->stale, stored->row, walk->changes->width, stored->id);
}

/* How many rows ago `side` had a row with this hash, since the last match; 0 if it had none. */
static int64_t rows_since(const Side *side, uint32_t hash) {
  const Anchor *anchor = anchor_for(side, hash);
  int64_t distance = (uint32_t)side->aside->count - anchor->count;
  return anchor->hash == hash && distance < side->aside->count - side->count_in_step ? distance : 0;
}

static void set_both_aside(Walk *walk, const MvRows *stored_row) {
  Side *wanted = &walk->wanted;
  Side *stored = &walk->stored;
  if (!wanted->anchors) {
    wanted->anchors = mv_alloc(wanted->aside->workspace->ctx, sizeof(Anchor) * ANCHOR_SLOTS * 4);
    if (!wanted->anchors) return;
    stored->anchors = wanted->anchors + (size_t)ANCHOR_SLOTS * 2;
  }
  uint32_t wanted_hash = set_wanted_aside(walk);
  uint32_t stored_hash = set_stored_aside(walk, stored_row);
  wanted->behind = rows_since(stored, wanted_hash);
  stored->behind = wanted->behind ? 0 : rows_since(wanted, stored_hash);
  *anchor_for(wanted, wanted_hash) = (Anchor){wanted_hash, (uint32_t)wanted->aside->count};
  *anchor_for(stored, stored_hash) = (Anchor){stored_hash, (uint32_t)stored->aside->count};
}

static inline bool in_step(const Walk *walk, const MvRows *stored) {
  if (walk->changes->placed && stored->id != walk->query->id) return false;
  /* In order, a stored row stays only if the fresh rows before it found room below its rowid. */
  if (walk->changes->ordered && !walk->changes->placed &&
      (stored->id <= walk->last_rowid || stored->id > INT64_MAX / 2))
    return false;
  return mv_rows_identical(walk->query->row, stored->row, walk->changes->width);
}

/* Keeping a row costs a fifth of reading it again, and that would be under the write lock. */
static void keep_match(const Walk *walk, int64_t rowid) {
  MvChanges *changes = walk->changes;
  if (walk->reloading == MV_RELOADS_SURELY ||
      mv_changes_favour_reload(changes, ROWS_KEPT_ON_TRUST)) {
    mv_spool_add_row(changes->kept, walk->query->row, changes->width, rowid);
  } else {
    mv_spool_clear(changes->kept);
    changes->kept = NULL;
  }
}

static inline void pass_match(Walk *walk, int64_t rowid) {
  if (walk->changes->kept) keep_match(walk, rowid);
  walk->changes->matched++;
  walk->last_rowid = rowid;
  walk->wanted.count_in_step = walk->wanted.aside->count;
  walk->stored.count_in_step = walk->stored.aside->count;
  walk->wanted.behind = walk->stored.behind = 0;
  walk->query_has_row = mv_next(walk->query);
}

static bool walk_stored_row(void *data, const MvRows *stored) {
  Walk *walk = data;
  bool matches = false;
  while (walk->query_has_row && !(matches = in_step(walk, stored)) && walk->wanted.behind) {
    walk->wanted.behind--;
    set_wanted_aside(walk);
  }
  if (matches) {
    pass_match(walk, stored->id);
  } else if (walk->query_has_row && !walk->stored.behind) {
    set_both_aside(walk, stored);
  } else {
    walk->stored.behind -= walk->query_has_row;
    set_stored_aside(walk, stored);
  }
  return mv_ok(walk->ctx) && (!walk->query || mv_ok(walk->query->ctx));
}

MvChanges mv_diff(MvWorkspace *workspace, int width, MvRows *wanted, MvRows *stored,
                  MvRowOrder order, MvReloading reloading) {
  bool ordered = order != MV_IN_ANY_ORDER;
  MvChanges changes = {.width = width,
                       .ordered = ordered,
                       .placed = order == MV_AT_WANTED_IDS,
                       .fresh = mv_spool_new(workspace, true),
                       .stale = mv_spool_new(workspace, true)};
  if (!changes.fresh || !changes.stale) return changes;
  if (reloading != MV_RELOADS_NEVER) changes.kept = mv_spool_new(workspace, true);
  if (changes.kept) changes.kept->unhashed = true;
  Walk walk = {.changes = &changes,
               .ctx = workspace->ctx,
               .query = wanted,
               .query_has_row = mv_next(wanted),
               .wanted.aside = changes.fresh,
               .stored.aside = changes.stale,
               .reloading = reloading,
               .last_rowid = ordered ? 0 : INT64_MIN};
  mv_visit(stored, walk_stored_row, &walk);
  /* With no stale row to pair them with, nothing will look the remaining rows up. */
  changes.fresh->unhashed = changes.stale->count == 0;
  while (walk.query_has_row) set_wanted_aside(&walk);
  mv_spool_add_marks(changes.fresh);
  mv_spool_add_marks(changes.stale);
  if ((!wanted || mv_ok(wanted->ctx)) && (!stored || mv_ok(stored->ctx)))
    changes.identical =
        mv_mark_pairs(changes.stale, changes.fresh, ordered ? MV_MARK_MOVED : MV_MARK_SAME);
  MV_ASSERT(!mv_ok(workspace->ctx) ||
            (mv_changes_added(&changes) >= 0 && mv_changes_removed(&changes) >= 0));
  return changes;
}
