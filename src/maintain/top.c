/* The Top node: ORDER BY with LIMIT. It holds the first rows, those of OFFSET and some spare ones
 * included, each with its zone. Unless those are all the rows, one more is the fence: a copy of a
 * row such that every row before it is held. It stays the fence when that row goes.
 *
 * So a row that comes or goes beyond the fence is no change. Only when the spare rows have run out
 * is the input read again. */
#include "base/sql.h"
#include "maintain/nodes.h"
#include "maintain/ordering.h"
#include "maintain/state_table.h"
#include "maintain/statement.h"

static int64_t most_held(const MvNode *node) {
  enum { FEWEST_SPARE = 32 };
  return node->offset + node->limit + FEWEST_SPARE + node->limit / 4;
}

static MvZone zone_at(const MvNode *node, int64_t place) {
  if (place < node->offset) return MV_ZONE_SKIPPED;
  if (place < node->offset + node->limit) return MV_ZONE_SHOWN;
  return place < most_held(node) ? MV_ZONE_SPARE : MV_ZONE_FENCE;
}

const MvSpool *mv_build_top(MvStep *step, const MvNode *node) {
  MvCtx *ctx = step->ctx;
  const MvNode *input = node->inputs[0].node;
  int zone = node->shape.count - 1;
  MvStatement statement = {.step = step, .reads_all = true};
  MvStrings columns = {0};
  for (int i = 0; i < zone; i++)
    MV_APPEND(ctx, columns.items, columns.count,
              mv_scalar_sql(&statement, node, node->columns[node->live.items[i]].value));
  const char *sql =
      mv_format(ctx, "SELECT %s0 FROM %s AS i0%s LIMIT %lld",
                mv_strings_join(ctx, &columns, "%s, ", ""), mv_whole_sql(&statement, input, false),
                mv_order_sql(ctx, input, node->order.items, node->order.count),
                (sqlite3_int64)most_held(node) + 1);
  MvSpool *content = mv_step_spool(step);
  for (MvRows *rows = mv_statement_rows(ctx, mv_statement_prepare(&statement, sql), zone + 1);
       mv_next(rows);) {
    rows->row[zone] = mv_int(zone_at(node, content->count));
    mv_spool_add_row(content, rows->row, zone + 1, 0);
  }
  return mv_ok(ctx) ? content : NULL;
}

typedef struct Held {
  MvSortedRow *rows; /* the id is the zone, so that a tie is decided as it was */
  int count;
  const MvValue *fence; /* or NULL */
} Held;

static Held hold_stored_rows(MvStep *step, const MvOrdering *ordering, const MvSpool *stored,
                             MvDelta *changes) {
  int zone = ordering->node->shape.count - 1;
  Held held = {0};
  for (MvRows *rows = mv_spool_rows(step->ctx, stored, zone + 1, 0);
       mv_ok(step->ctx) && mv_next(rows);) {
    const MvValue *row = mv_keep_row(step, rows->row, zone + 1);
    const MvDeltaEntry *change = mv_delta_find(changes, rows->row);
    if (rows->row[zone].integer == MV_ZONE_FENCE)
      held.fence = row;
    else if (change && change->weight < 0)
      mv_delta_add(changes, rows->row, 1);
    else
      MV_APPEND(step->ctx, held.rows, held.count,
                (MvSortedRow){ordering, row, rows->row[zone].integer});
  }
  return held;
}

static void hold_gained_rows(MvStep *step, const MvOrdering *ordering, const MvDelta *changes,
                             Held *held) {
  for (MvRows *rows = mv_delta_rows(step->ctx, changes); mv_next(rows);) {
    if (held->fence && mv_order_rows(ordering, rows->row, held->fence) > 0) continue;
    for (int64_t i = 0; i < rows->id && i <= most_held(ordering->node) && mv_ok(step->ctx); i++) {
      mv_spend(step, MV_COST_IN_SEQUENCE);
      MV_APPEND(step->ctx, held->rows, held->count,
                (MvSortedRow){ordering, rows->row, MV_ZONE_FENCE});
    }
  }
}

static void spool_in_zone(MvSpool *spool, MvValue *room, const MvValue *row, int zone_slot,
                          MvZone zone) {
  memcpy(room, row, sizeof *row * (size_t)zone_slot);
  room[zone_slot] = mv_int(zone);
  mv_spool_add_row(spool, room, zone_slot + 1, 0);
}

void mv_step_top(MvStep *step, const MvNode *node) {
  MvCtx *ctx = step->ctx;
  int zone = node->shape.count - 1;
  MvOrdering ordering = mv_ordering(step, node, node->order);
  MvDelta *changes = mv_passed_changes(step, node);
  MvSpool *old = mv_step_spool(step);
  MvSpool *now = mv_step_spool(step);
  MvValue *room = mv_alloc(ctx, sizeof *room * (size_t)(zone + 1));
  /* Building it would cost no less. */
  mv_set_budget(step, NULL);
  mv_spool_stored(step, node, mv_statement_rows(ctx, mv_select_stored(step, node, NULL), zone + 1),
                  old, INT64_MAX);
  if (!mv_ok(ctx)) return;
  Held held = hold_stored_rows(step, &ordering, old, changes);
  hold_gained_rows(step, &ordering, changes, &held);
  if (held.fence && held.count < node->offset + node->limit)
    mv_fail_code(ctx, MV_TOO_COSTLY, "its spare rows ran out");
  if (!mv_ok(ctx)) return;
  mv_sort_rows(held.rows, (size_t)held.count);
  for (int i = 0; i < held.count && i <= most_held(node); i++)
    spool_in_zone(now, room, held.rows[i].row, zone, zone_at(node, i));
  if (held.fence && held.count <= most_held(node))
    spool_in_zone(now, room, held.fence, zone, MV_ZONE_FENCE);
  mv_replace_rows(step, node, mv_spool_rows(ctx, old, zone + 1, 0), now);
}
