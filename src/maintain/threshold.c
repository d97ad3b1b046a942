/* The rows that a threshold has passed, and the Band node, which has them ready where no index
 * does.
 *
 * A band holds every row of its input whose compared value lies between two fences, and follows the
 * changes to those. A fence is inclusive, and NULL if nothing lies beyond it:
 *
 *   ... | low fence | ... old bound ... new bound ... | high fence | ...
 *
 * It is only a cache, and so starts empty and without fences. When a bound has left it, a scan
 * finds the rows. If those were few, further scans fill the band with the ones that come next. */
#include "aggregate/collator.h"
#include "base/sql.h"
#include "maintain/nodes.h"
#include "maintain/ordering.h"
#include "maintain/reader.h"
#include "maintain/state_table.h"
#include "maintain/statement.h"

typedef enum BandZone { BAND_ROW, BAND_LOW_FENCE, BAND_HIGH_FENCE } BandZone;

/* Both ends belong to it. */
typedef struct Range {
  MvValue low;
  MvValue high;
} Range;

typedef struct Band {
  MvStep *step;
  const MvNode *node;
  int value_slot; /* the input's columns come before it, and the zone after */
  MvCollator collator;
  MvValue *row; /* room for one */
  bool has_fences;
  Range fences;
} Band;

static Band open_band(MvStep *step, const MvNode *node) {
  MvCtx *ctx = step->ctx;
  Band band = {.step = step,
               .node = node,
               .value_slot = node->shape.count - 2,
               .collator = mv_collator(ctx, node->sequence.items->collation, step->graph->is_utf8),
               .row = mv_alloc(ctx, sizeof(MvValue) * (size_t)node->shape.count)};
  sqlite3_stmt *stmt = mv_select_stored(step, node, "");
  MvValue *ends[] = {&band.fences.low, &band.fences.high};
  int found = 0;
  for (; found < MV_COUNT(ends); found++) {
    mv_seek_keys(step, node, stmt, (MvValue[]){mv_int(BAND_LOW_FENCE + found)});
    if (!mv_step(ctx, stmt)) break;
    *ends[found] = mv_value_copy(ctx, mv_column_value(ctx, stmt, band.value_slot));
  }
  mv_release(ctx, stmt);
  band.has_fences = found == MV_COUNT(ends);
  return band;
}

static bool band_covers(Band *band, const MvValue *low, const MvValue *high) {
  const Range *fences = &band->fences;
  return band->has_fences && low->type != SQLITE_NULL &&
         (fences->low.type == SQLITE_NULL || mv_collate(&band->collator, &fences->low, low) <= 0) &&
         (fences->high.type == SQLITE_NULL ||
          mv_collate(&band->collator, high, &fences->high) <= 0);
}

/* A stream of stored rows, to be aimed by seek_band(). */
static MvRows *open_band_rows(const Band *band, sqlite3_stmt **stmt) {
  const MvNode *node = band->node;
  MvCtx *ctx = band->step->ctx;
  *stmt = mv_select_stored(band->step, node,
                           mv_format(ctx, " AND %s COLLATE \"%w\" BETWEEN ?2 AND ?3",
                                     node->columns[band->value_slot].name, band->collator.name));
  return mv_statement_rows(ctx, *stmt, node->shape.count);
}

static void seek_band(const Band *band, sqlite3_stmt *stmt, Range range) {
  mv_rebind(band->step->ctx, stmt, MV_BIND(mv_int(BAND_ROW), range.low, range.high));
}

/* How many rows a band takes on one side of its bound. */
static int64_t band_depth(MvStep *step, const MvNode *band) {
  enum { FEWEST_ROWS = 4, INPUT_ROWS_FOR_EACH = 256 };
  return FEWEST_ROWS + mv_node_size(step, band->inputs[0].node) / INPUT_ROWS_FOR_EACH;
}

/* `row` is NULL for a fence. */
static void spool_band_row(const Band *band, MvSpool *spool, const MvValue *row, MvValue value,
                           BandZone zone) {
  if (!mv_ok(band->step->ctx)) return;
  for (int i = 0; i < band->value_slot; i++) band->row[i] = row ? row[i] : mv_null();
  band->row[band->value_slot] = value;
  band->row[band->value_slot + 1] = mv_int(zone);
  mv_spool_add_row(spool, band->row, band->node->shape.count, 0);
}

static void find_in_band(const Band *band, MvRows *peers, const MvValue *row, int64_t count,
                         MvSpool *removed) {
  while (count > 0 && mv_ok(band->step->ctx) && mv_next(peers)) {
    mv_spend(band->step, MV_COST_IN_SEQUENCE);
    if (!mv_rows_identical(peers->row, row, band->value_slot)) continue;
    mv_spool_add_row(removed, NULL, 0, peers->id);
    count--;
  }
  if (count > 0) mv_fail_inconsistent(band->step);
}

const MvSpool *mv_build_band(MvStep *step, const MvNode *node) {
  (void)node;
  return mv_step_spool(step);
}

void mv_step_band(MvStep *step, const MvNode *node) {
  /* Rows go on arriving beyond an open fence, so a band that has grown is begun again. */
  enum { MOST_DEPTHS = 4, SLACK = 100 };
  Band band = open_band(step, node);
  MvStateChange *change = &mv_result_of(step, node)->change;
  change->replaces_all = mv_node_size(step, node) > MOST_DEPTHS * band_depth(step, node) + SLACK;
  if (!band.has_fences || change->replaces_all) return;
  const MvNode *input = node->inputs[0].node;
  const MvDelta *delta = mv_result_of(step, input)->delta;
  MvSpool *removed = mv_step_spool(step);
  MvSpool *added = mv_step_spool(step);
  sqlite3_stmt *lookup = NULL;
  MvRows *peers = open_band_rows(&band, &lookup);
  MvRows *values =
      mv_evaluated_rows(step, input, &(MvScalars){&node->columns[band.value_slot].value, 1}, delta);
  while (mv_ok(step->ctx) && mv_next(values)) {
    if (!band_covers(&band, values->row, values->row)) continue;
    const MvValue *row = mv_delta_row(delta, (uint32_t)values->id);
    int64_t weight = mv_delta_weight(delta, (uint32_t)values->id);
    for (int64_t i = 0; i < weight && mv_ok(step->ctx); i++) {
      mv_spend(step, MV_COST_IN_SEQUENCE);
      spool_band_row(&band, added, row, values->row[0], BAND_ROW);
    }
    if (weight > 0) continue;
    seek_band(&band, lookup, (Range){values->row[0], values->row[0]});
    find_in_band(&band, peers, row, -weight, removed);
  }
  *change = (MvStateChange){.removed = removed, .added = added};
}

/* Adds the rows from `start` upwards, or those below it, and the fence on that side. The last of
 * them may have peers that were cut off, so rows with its value are left out:
 *
 *   SELECT i0."a", i0."ts", i0."ts" FROM main."t" AS i0 WHERE i0."ts" COLLATE "BINARY" >= ?1
 *   ORDER BY i0."ts" COLLATE "BINARY" LIMIT ?2
 *
 * Returns false if that leaves none. */
static bool fill_side(Band *band, MvValue start, BandZone side, MvSpool *content) {
  MvStep *step = band->step;
  MvCtx *ctx = step->ctx;
  const MvNode *input = band->node->inputs[0].node;
  int slot = band->value_slot;
  int64_t depth = band_depth(step, band->node);
  bool is_up = side == BAND_HIGH_FENCE;
  MvStatement statement = {.step = step, .reads_all = true};
  const char *from = mv_whole_sql(&statement, input, false);
  const char *value =
      mv_format(ctx, "%s COLLATE \"%w\"", mv_key_sql(ctx, input, band->node->columns[slot].value),
                band->collator.name);
  sqlite3_stmt *stmt = mv_statement_prepare(
      &statement,
      mv_format(ctx, "SELECT %s, %s FROM %s AS i0 WHERE %s %s ?%d ORDER BY %s%s LIMIT ?%d",
                mv_columns_sql(ctx, input), value, from, value, is_up ? ">=" : "<",
                statement.count + 1, value, is_up ? "" : " DESC", statement.count + 2));
  if (mv_ok(ctx)) mv_check_rc(ctx, mv_value_bind(stmt, statement.count + 1, &start));
  if (mv_ok(ctx)) mv_check_rc(ctx, sqlite3_bind_int64(stmt, statement.count + 2, depth));
  const MvValue **rows = NULL;
  int count = 0;
  for (MvRows *found = mv_statement_rows(ctx, stmt, slot + 1); mv_next(found);) {
    const MvValue *row = mv_keep_row(step, found->row, slot + 1);
    if (row) MV_APPEND(ctx, rows, count, row);
  }
  mv_release(ctx, stmt);
  int kept = count;
  while (count == depth && kept > 0 &&
         mv_collate(&band->collator, &rows[kept - 1][slot], &rows[count - 1][slot]) == 0)
    kept--;
  if (kept == 0 && count > 0) return false;
  for (int i = 0; i < kept; i++) spool_band_row(band, content, rows[i], rows[i][slot], BAND_ROW);
  spool_band_row(band, content, NULL, kept < count ? rows[kept - 1][slot] : mv_null(), side);
  return true;
}

/* The scans are paid for by the runs that they spare one. A band that does not fit is done without.
 */
static void fill_band(MvStep *step, const MvNode *node, MvValue start, bool only_upwards) {
  MvCtx ctx = mv_child(step->ctx);
  MvStep within = mv_step_within(step, &ctx);
  mv_set_budget(&within, NULL);
  Band band = open_band(&within, node);
  MvSpool *content = mv_step_spool(&within);
  if (only_upwards) spool_band_row(&band, content, NULL, start, BAND_LOW_FENCE);
  if (fill_side(&band, start, BAND_HIGH_FENCE, content) &&
      (only_upwards || fill_side(&band, start, BAND_LOW_FENCE, content)) && mv_ok(&ctx))
    mv_result_of(step, node)->change = (MvStateChange){.replaces_all = true, .added = content};
  if (ctx.rc == MV_TOO_COSTLY) mv_clear_error(&ctx);
  mv_join(step->ctx, &ctx);
}

/* As its comparison converts it. */
static MvValue read_bound(MvStep *step, const MvNode *node, const MvThreshold *threshold,
                          MvVersion version) {
  MvCtx *ctx = step->ctx;
  MvStatement statement = {
      .step = step, .was = version == MV_AS_IT_WAS ? ~(MvInputSet)0 : 0, .reads_all = true};
  sqlite3_stmt *stmt = mv_statement_prepare(
      &statement,
      mv_format(ctx, "SELECT %s", mv_scalar_sql(&statement, node, threshold->link.far)));
  MvValue bound =
      mv_step(ctx, stmt) ? mv_value_copy(ctx, mv_column_value(ctx, stmt, 0)) : mv_null();
  mv_release(ctx, stmt);
  return mv_converted_key(step, threshold->access->keys.items, bound);
}

/* A solved bound is moved a little in the direction of `sign`, by far more than rounding can. */
static MvValue bound_in_row_terms(const MvThreshold *threshold, MvValue bound, int sign) {
  const double leeway = 1e-12;
  if (!threshold->is_solved) return bound;
  double far = bound.type == SQLITE_INTEGER ? (double)bound.integer : bound.real;
  double size =
      (far < 0 ? -far : far) + (threshold->offset < 0 ? -threshold->offset : threshold->offset);
  double moved = far + threshold->offset + sign * size * leeway;
  return moved == moved ? mv_real(moved) : mv_null();
}

/* Returns false if the band does not have them all. */
static bool add_rows_from_band(MvStep *step, const MvNode *node, Range range, MvDelta *affected) {
  Band band = open_band(step, node);
  if (!band_covers(&band, &range.low, &range.high)) return false;
  sqlite3_stmt *stmt = NULL;
  MvRows *rows = open_band_rows(&band, &stmt);
  MvDelta *found = mv_delta_new(&step->scratch, band.value_slot);
  for (seek_band(&band, stmt, range); mv_ok(step->ctx) && mv_next(rows);) {
    mv_spend(step, MV_COST_IN_SEQUENCE);
    mv_delta_add(found, rows->row, 1);
  }
  mv_delta_unite(affected, found);
  return true;
}

/* Returns false if a bound is NULL, which compares with no value. */
static bool add_rows_between_bounds(MvStep *step, const MvNode *node, const MvInput *probe,
                                    const MvThreshold *threshold, MvDelta *affected) {
  enum { FEWEST_RUNS_SPARED = 8 };
  MvValue old = read_bound(step, node, threshold, MV_AS_IT_WAS);
  MvValue now = read_bound(step, node, threshold, MV_AS_IT_IS);
  if (old.type == SQLITE_NULL || now.type == SQLITE_NULL) return false;
  if (mv_values_identical(&old, &now)) return true;
  MvCollator collator =
      mv_collator(step->ctx, threshold->link.comparison.collation, step->graph->is_utf8);
  bool rises = mv_collate(&collator, &old, &now) < 0;
  Range range = {bound_in_row_terms(threshold, rises ? old : now, -1),
                 bound_in_row_terms(threshold, rises ? now : old, 1)};
  if (range.low.type == SQLITE_NULL || range.high.type == SQLITE_NULL) return false;
  if (threshold->band && add_rows_from_band(step, threshold->band, range, affected)) return true;
  MvDelta *wanted = mv_delta_new(&step->scratch, 2);
  if (wanted) mv_delta_add(wanted, (MvValue[]){range.low, range.high}, 1);
  int64_t before = affected->changed;
  mv_add_found(step, mv_reader(step, threshold->access, MV_AS_IT_WAS, false), wanted, affected);
  if (!threshold->band || !mv_ok(step->ctx)) return true;
  /* The reader also gives every row that was lost. */
  int64_t crossed =
      affected->changed - before - mv_result_of(step, node->inputs[0].node)->delta->changed;
  if (step->whatever_it_costs || crossed * FEWEST_RUNS_SPARED <= band_depth(step, threshold->band))
    fill_band(step, threshold->band, bound_in_row_terms(threshold, now, -1),
              rises && probe->node->is_clock);
  return true;
}

bool mv_add_crossed_rows(MvStep *step, const MvNode *node, const MvInput *probe,
                         MvDelta *affected) {
  for (int i = 0; i < probe->threshold_count && mv_ok(step->ctx); i++)
    if (!add_rows_between_bounds(step, node, probe, &probe->thresholds[i], affected)) return false;
  return probe->threshold_count > 0;
}
