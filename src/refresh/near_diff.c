/* Rows are paired by hash, so near values must be made equal: each is cut down to the start of its
 * cell in a grid. Two near values can still lie on either side of a line, so the rows that are left
 * are tried again with the grid shifted. Values less than one shift apart are split by at most one
 * of the grids, and so a row is missed only if each grid splits another of its columns. */
#include "refresh/near_diff.h"

#include "rows/multiset.h"

enum { CELL_DOUBLES = 1024, GRID_SHIFTS = 8 };

/* Neighbouring doubles have neighbouring bit patterns. */
static double cell_start(double value, int shift) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits += (uint64_t)shift * (CELL_DOUBLES / GRID_SHIFTS);
  bits -= bits % CELL_DOUBLES;
  memcpy(&value, &bits, sizeof bits);
  return value;
}

static MvSpool *unpaired_cells(const MvDiffRules *rules, const MvSpool *side, int shift) {
  MvCtx *ctx = rules->ctx;
  MvSpool *cells = mv_spool_new(rules->workspace, false);
  MvRows *rows = mv_spool_rows(ctx, side, rules->width, MV_MARK_SAME);
  rows = mv_deadline_rows(ctx, rules->deadline, rows);
  while (mv_ok(ctx) && mv_next(rows)) {
    for (int i = 0; i < rules->width; i++)
      if (rules->inexact[i] && rows->row[i].type == SQLITE_FLOAT)
        rows->row[i].real = cell_start(rows->row[i].real, shift);
    mv_spool_add_row(cells, rows->row, rules->width, 0);
  }
  if (mv_ok(ctx)) mv_spool_add_marks(cells);
  return cells;
}

/* `cells` has a record for each of the side's that has no mark yet, in the same order. */
static void take_marks(MvSpool *side, MvSpool *cells) {
  for (int64_t i = 0, next = 0; i < side->count; i++)
    if (!side->marks[i]) side->marks[i] = cells->marks[next++];
  mv_spool_clear(cells);
}

MvChanges mv_near_diff(const MvDiffRules *rules, MvRows *wanted, MvRows *stored) {
  MvCtx *ctx = rules->ctx;
  wanted = mv_deadline_rows(ctx, rules->deadline, wanted);
  if (!mv_ok(ctx)) return (MvChanges){0};
  MvChanges changes =
      mv_diff(rules->workspace, rules->width, wanted, stored, false, MV_RELOADS_NEVER);
  for (int shift = 0; rules->inexact && shift < GRID_SHIFTS && mv_ok(ctx); shift++) {
    if (mv_changes_added(&changes) == 0 || mv_changes_removed(&changes) == 0) break;
    MvSpool *fresh = unpaired_cells(rules, changes.fresh, shift);
    MvSpool *stale = unpaired_cells(rules, changes.stale, shift);
    if (mv_ok(ctx)) changes.identical += mv_mark_pairs(stale, fresh, MV_MARK_SAME);
    if (!mv_ok(ctx)) break;
    take_marks(changes.fresh, fresh);
    take_marks(changes.stale, stale);
  }
  return mv_ok(ctx) ? changes : (MvChanges){0};
}
