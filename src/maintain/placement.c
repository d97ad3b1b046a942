#include "maintain/placement.h"

#include "base/sql.h"
#include "maintain/ordering.h"
#include "maintain/state_table.h"

/* Rowids stay far enough from the ends of their range for sums and differences of two. */
#define FURTHEST_ROWID (INT64_MAX / 8)

typedef struct Placer {
  MvStep *step;
  MvOrdering ordering;
  sqlite3_stmt *from; /* the stored rows from rowid ?1 on */
  MvRows *stored;
  int64_t first; /* the least and the greatest rowid */
  int64_t last;
  MvDelta *gone; /* the rowids of the rows that are removed */
  MvSpool *removed;
  MvSpool *added;
} Placer;

/* SELECT t."name", s.c2, t.rowid FROM main."v" AS t CROSS JOIN <state> AS s ON s.rowid = t.rowid
 * WHERE t.rowid >= ?1 ORDER BY t.rowid */
static sqlite3_stmt *select_in_order(MvStep *step, const char *view, const MvShape *shape) {
  MvCtx *ctx = step->ctx;
  const MvGraph *graph = step->graph;
  const MvNode *root = graph->root;
  const char *rowid = mv_shape_rowid(shape);
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendall(sql, "SELECT ");
  for (int i = 0; i < root->live.count; i++) {
    int output = 0;
    while (output < graph->outputs.count && graph->outputs.items[output] != root->live.items[i])
      output++;
    if (output < graph->outputs.count)
      sqlite3_str_appendf(sql, "t.\"%w\", ", shape->columns[output].name);
    else
      sqlite3_str_appendf(sql, "s.%s, ", root->shape.columns[i].name);
  }
  sqlite3_str_appendf(sql, "t.%s FROM main.\"%w\" AS t", rowid, view);
  if (mv_needs_state_table(graph, root))
    sqlite3_str_appendf(sql, " CROSS JOIN %s AS s ON s.rowid = t.%s",
                        mv_state_table_sql(ctx, step->state, root), rowid);
  sqlite3_str_appendf(sql, " WHERE t.%s >= ?1 ORDER BY t.%s", rowid, rowid);
  return mv_prepare(ctx, mv_finish(ctx, sql), NULL);
}

static bool next_stored(Placer *placer) {
  mv_spend(placer->step, MV_COST_IN_SEQUENCE);
  return mv_ok(placer->step->ctx) && mv_next(placer->stored);
}

static bool read_from(Placer *placer, int64_t rowid) {
  mv_rebind(placer->step->ctx, placer->from, MV_BIND(mv_int(rowid)));
  return next_stored(placer);
}

/* The rowid of the last stored row that comes before `row`, or with `or_equal` not after it. There
 * is one at `known`, or else that is below them all. */
static int64_t last_before(Placer *placer, const MvValue *row, bool or_equal, int64_t known) {
  for (int64_t beyond = placer->last + 1; beyond - known > 1 && read_from(placer, known + 1);) {
    /* The row after `known` often settles it, and once it does not, it is a better bound. */
    if (placer->stored->id >= beyond ||
        mv_order_rows(&placer->ordering, placer->stored->row, row) >= or_equal)
      break;
    known = placer->stored->id;
    while (beyond - known > MV_ROWID_SPACING) {
      int64_t middle = known + (beyond - known) / 2;
      if (read_from(placer, middle) && placer->stored->id < beyond &&
          mv_order_rows(&placer->ordering, placer->stored->row, row) < or_equal)
        known = placer->stored->id;
      else
        beyond = middle;
    }
  }
  return known;
}

static bool is_gone(const Placer *placer) {
  return mv_delta_find(placer->gone, MV_BIND(mv_int(placer->stored->id))) != NULL;
}

static void remove_stored(Placer *placer) {
  mv_delta_add(placer->gone, MV_BIND(mv_int(placer->stored->id)), 1);
  mv_spool_add_row(placer->removed, placer->stored->row, placer->stored->width, placer->stored->id);
}

static void remove_copies(Placer *placer, const MvValue *row, int64_t count, int64_t before) {
  for (bool has_row = read_from(placer, before + 1); count > 0; has_row = next_stored(placer)) {
    if (!has_row || mv_order_rows(&placer->ordering, placer->stored->row, row) != 0) {
      mv_fail_inconsistent(placer->step);
      return;
    }
    if (!mv_rows_identical(placer->stored->row, row, placer->stored->width)) continue;
    remove_stored(placer);
    if (--count == 0) return;
  }
}

typedef struct RowsToPlace {
  MvSortedRow *items;
  int count;
} RowsToPlace;

/* The more rows have had to move, the more room they are to get, so that it lasts. */
static bool has_room(int64_t after, int64_t before, int rows, int moved) {
  enum { ROOM_FOR_EACH_MOVED = 4, ENOUGH_ROOM = MV_ROWID_SPACING / 4 };
  int64_t room = 1 + ROOM_FOR_EACH_MOVED * (int64_t)moved;
  return (before - after) / (rows + 1) >= (room < ENOUGH_ROOM ? room : ENOUGH_ROOM);
}

/* Places the first of the rows in the gap after that rowid, with those that belong in the same gap.
 * Returns the rowid up to which all is then settled. */
static int64_t fill_gap(Placer *placer, RowsToPlace *gained, int64_t after) {
  MvStep *step = placer->step;
  int width = placer->stored->width;
  const MvValue **rows = NULL;
  int count = 0;
  int moved = 0;
  int64_t settled = after;
  bool has_next = read_from(placer, after + 1);
  for (;; has_next = next_stored(placer)) {
    for (; gained->count > 0 && (!has_next || mv_order_rows(&placer->ordering, gained->items->row,
                                                            placer->stored->row) < 0);
         gained->items++, gained->count--)
      MV_APPEND(step->ctx, rows, count, gained->items->row);
    if (!has_next || (!is_gone(placer) && has_room(after, placer->stored->id, count, moved))) break;
    settled = placer->stored->id;
    if (is_gone(placer)) continue;
    remove_stored(placer);
    MV_APPEND(step->ctx, rows, count, mv_keep_row(step, placer->stored->row, width));
    moved++;
  }
  int64_t spacing = has_next ? (placer->stored->id - after) / (count + 1) : MV_ROWID_SPACING;
  if (spacing > MV_ROWID_SPACING && after < placer->first) {
    spacing = MV_ROWID_SPACING;
    after = placer->stored->id - spacing * (count + 1);
  }
  for (int i = 0; i < count && mv_ok(step->ctx); i++)
    mv_spool_add_row(placer->added, rows[i], width, after + spacing * (i + 1));
  return settled;
}

static RowsToPlace sorted_changes(Placer *placer, int sign) {
  MvStep *step = placer->step;
  RowsToPlace sorted = {0};
  for (MvRows *rows = mv_delta_rows(step->ctx, mv_result_of(step, step->graph->root)->delta);
       mv_next(rows);) {
    /* A row that is lost stands for all its copies. */
    for (int64_t copies = sign < 0 ? rows->id < 0 : rows->id; copies > 0 && mv_ok(step->ctx);
         copies--) {
      mv_spend(step, MV_COST_AT_RANDOM);
      MV_APPEND(step->ctx, sorted.items, sorted.count,
                (MvSortedRow){&placer->ordering, rows->row, rows->id});
    }
  }
  mv_sort_rows(sorted.items, (size_t)sorted.count);
  return sorted;
}

static int64_t extreme_rowid(MvCtx *ctx, const char *function, const char *view,
                             const MvShape *shape) {
  return mv_select_int(
      ctx, mv_format(ctx, "SELECT %s(%s) FROM main.\"%w\"", function, mv_shape_rowid(shape), view),
      NULL);
}

MvStateChange mv_place_rows(MvStep *step, const char *view, const MvShape *shape) {
  MvCtx ctx = mv_child(step->ctx);
  MvStep within = mv_step_within(step, &ctx);
  const MvNode *root = step->graph->root;
  mv_set_budget(&within, root);
  Placer placer = {.step = &within,
                   .ordering = mv_ordering(&within, root, root->order),
                   .from = select_in_order(&within, view, shape),
                   .first = extreme_rowid(&ctx, "min", view, shape),
                   .last = extreme_rowid(&ctx, "max", view, shape),
                   .gone = mv_delta_new(&within.scratch, 1),
                   .removed = mv_step_spool(&within),
                   .added = mv_step_spool(&within)};
  placer.stored = mv_statement_rows(&ctx, placer.from, root->shape.count);
  if (placer.first < -FURTHEST_ROWID || placer.last > FURTHEST_ROWID) mv_fail_too_costly(&within);
  RowsToPlace lost = sorted_changes(&placer, -1);
  RowsToPlace gained = sorted_changes(&placer, 1);
  int64_t below_all = mv_ok(&ctx) ? placer.first - 1 : 0;
  int64_t known = below_all;
  for (int i = 0; i < lost.count && mv_ok(&ctx); i++) {
    known = last_before(&placer, lost.items[i].row, false, known);
    remove_copies(&placer, lost.items[i].row, -lost.items[i].id, known);
  }
  for (known = below_all; gained.count > 0 && mv_ok(&ctx);) {
    known = last_before(&placer, gained.items->row, true, known);
    int64_t after =
        known == below_all ? below_all - MV_ROWID_SPACING * (int64_t)(gained.count + 1) : known;
    known = fill_gap(&placer, &gained, after);
    if (known < below_all) known = below_all;
  }
  mv_join(step->ctx, &ctx);
  return (MvStateChange){.removed = placer.removed, .added = placer.added};
}
