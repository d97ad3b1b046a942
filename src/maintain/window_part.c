#include "maintain/window_part.h"

#include "aggregate/exact_sum.h"
#include "base/sql.h"
#include "maintain/state_table.h"

/* A partition with fewer rows is computed whole. */
enum { FEWEST_ROWS_TO_DIVIDE = 40 };

/* The stored rows of a partition that are asked for, by the first ORDER BY key. */
typedef enum StoredRange {
  RANGE_ALL,
  RANGE_BEFORE,
  RANGE_FROM,
  RANGE_AFTER,
  RANGE_NULLS,
  RANGE_IN_ORDER,
  RANGE_PEERS,
  RANGE_COUNT
} StoredRange;

struct MvPartReader {
  MvStep *step;
  const MvNode *node;
  MvOrdering ordering; /* by that key */
  int slot;
  sqlite3_stmt *statements[RANGE_COUNT];
  MvRows *rows[RANGE_COUNT];
  sqlite3_str **sums; /* by slot, the bytes of a running sum */
};

static void free_running_sums(void *object) {
  MvPartReader *reader = object;
  for (int i = 0; i < reader->node->shape.count; i++)
    sqlite3_free(sqlite3_str_finish(reader->sums[i]));
}

MvPartReader *mv_part_reader(MvStep *step, const MvNode *node) {
  MvPartReader *reader = mv_alloc(step->ctx, sizeof *reader);
  sqlite3_str **sums = mv_alloc(step->ctx, sizeof(sqlite3_str *) * (size_t)node->shape.count);
  if (!reader || !sums) return NULL;
  MvSortKeys first = {node->sequence.items, node->sequence.count > 0};
  *reader = (MvPartReader){
      .step = step, .node = node, .ordering = mv_ordering(step, node, first), .sums = sums};
  if (first.count > 0) reader->slot = mv_slot(node, first.items[0].column);
  return mv_defer(step->ctx, free_running_sums, reader) && mv_ok(step->ctx) ? reader : NULL;
}

static const char *stored_range_sql(const MvPartReader *reader, StoredRange range) {
  MvCtx *ctx = reader->step->ctx;
  const MvNode *node = reader->node;
  if (range == RANGE_ALL) return "";
  const MvSortKey *key = node->sequence.items;
  const char *value =
      mv_format(ctx, "%s COLLATE \"%w\"", node->columns[key->column].name, key->collation);
  int parameter = node->keys.count + 1;
  if (range == RANGE_NULLS) return mv_format(ctx, " AND %s IS NULL", value);
  if (range == RANGE_IN_ORDER)
    return mv_format(ctx, " ORDER BY %s%s", value, mv_direction_sql(*key));
  if (range == RANGE_PEERS) return mv_format(ctx, " AND %s IS ?%d", value, parameter);
  bool goes_up = key->descending == (range == RANGE_BEFORE);
  return mv_format(ctx, " AND %s %s%s ?%d ORDER BY %s%s", value, goes_up ? ">" : "<",
                   range == RANGE_FROM ? "=" : "", parameter, value, goes_up ? "" : " DESC");
}

/* `from` is the row that bounds the part, if one does. NULL on error. */
static MvRows *read_range(MvPartReader *reader, StoredRange range, const MvValue *keys,
                          const MvValue *from) {
  MvStep *step = reader->step;
  if (!reader->statements[range]) {
    reader->statements[range] =
        mv_select_stored(step, reader->node, stored_range_sql(reader, range));
    reader->rows[range] =
        mv_statement_rows(step->ctx, reader->statements[range], reader->node->shape.count);
  }
  mv_seek_keys(step, reader->node, reader->statements[range], keys);
  if (from && mv_ok(step->ctx))
    mv_check_rc(step->ctx, mv_value_bind(reader->statements[range], reader->node->keys.count + 1,
                                         &from[reader->slot]));
  return mv_ok(step->ctx) ? reader->rows[range] : NULL;
}

static bool next_paid_row(const MvPartReader *reader, MvRows *rows) {
  mv_spend(reader->step, MV_COST_IN_SEQUENCE);
  return mv_ok(reader->step->ctx) && mv_next(rows);
}

/* The row that is `count` places before or after all with the key of `from`. NULL if there are too
 * few, or if `from` or its key is. */
static const MvValue *row_at_distance(MvPartReader *reader, StoredRange side, const MvValue *keys,
                                      const MvValue *from, int count) {
  if (!from || from[reader->slot].type == SQLITE_NULL) return NULL;
  if (count == 0) return from;
  MvRows *rows = read_range(reader, side, keys, from);
  for (int i = 0; i < count; i++)
    if (!rows || !next_paid_row(reader, rows)) return NULL;
  return rows ? mv_keep_row(reader->step, rows->row, rows->width) : NULL;
}

static MvCarry carry_in_slot(const MvNode *node, int slot) {
  return node->columns[node->live.items[slot]].carry;
}

static int64_t values_in_sum(const MvValue *sum) {
  return sum->type == SQLITE_BLOB ? mv_get_number(&(MvDecoder){sum->bytes, sum->bytes + sum->size})
                                  : -1;
}

static bool is_better_extreme(const MvPartReader *reader, int slot, const MvValue *a,
                              const MvValue *b) {
  const MvNodeColumn *column = &reader->node->columns[reader->node->live.items[slot]];
  if (a->type == SQLITE_NULL || b->type == SQLITE_NULL) return b->type == SQLITE_NULL;
  int order = mv_values_order(a, b, MV_COLLATE_BINARY);
  return column->carry == MV_CARRY_MIN ? order < 0 : order > 0;
}

/* Peers by the first key can differ, under a ROWS frame or by a later key. The last of them has
 * come the furthest, and the first has the rank from which they can be counted. */
static void carry_from_peer(MvPartReader *reader, MvValue *carried, const MvValue *peer) {
  const MvNode *node = reader->node;
  for (int i = 0; i < node->shape.count; i++) {
    MvCarry carry = carry_in_slot(node, i);
    bool is_further = carry == MV_CARRY_COUNT && peer[i].integer > carried[i].integer;
    if (carry == MV_CARRY_RUNNING_SUM)
      is_further = values_in_sum(&peer[i]) > values_in_sum(&carried[i]);
    if (carry == MV_CARRY_MIN || carry == MV_CARRY_MAX)
      is_further = is_better_extreme(reader, i, &peer[i], &carried[i]);
    if (carry == MV_CARRY_TYPE)
      is_further = peer[i].type == SQLITE_FLOAT || carried[i].type == SQLITE_NULL;
    if (is_further) carried[i] = peer[i];
    if (carry == MV_CARRY_RANK && peer[i].integer < carried[i].integer) carried[i] = peer[i];
  }
}

/* NULL if no row precedes the context, or if those that do leave the type of a sum open. */
static MvValue *read_carried(MvPartReader *reader, const MvValue *keys, const MvValue *context) {
  MvValue *carried = NULL;
  int64_t peers = 0;
  for (MvRows *rows = context ? read_range(reader, RANGE_BEFORE, keys, context) : NULL;
       next_paid_row(reader, rows);) {
    if (carried && mv_order_rows(&reader->ordering, rows->row, carried) != 0) break;
    MvValue *peer = mv_keep_row(reader->step, rows->row, rows->width);
    if (!peer) return NULL;
    if (!carried) carried = peer;
    carry_from_peer(reader, carried, peer);
    peers++;
  }
  const MvNode *node = reader->node;
  for (int i = 0; carried && i < node->shape.count; i++) {
    if (carry_in_slot(node, i) == MV_CARRY_TYPE && carried[i].type == SQLITE_NULL) return NULL;
    if (carry_in_slot(node, i) == MV_CARRY_RANK)
      carried[i] = mv_int((carried[i].integer & MV_MOST_VALUES) - 1 + peers);
  }
  return carried;
}

static bool changes_reach_the_end(const MvNode *node) {
  for (int i = 0; i < node->shape.count; i++)
    if (carry_in_slot(node, i) != MV_CARRY_NOTHING && carry_in_slot(node, i) != MV_CARRY_TYPE)
      return true;
  return false;
}

static bool is_worth_dividing(MvPartReader *reader, const MvValue *keys) {
  if (reader->node->sequence.count == 0 || reader->node->limited_rank) return false;
  int count = 0;
  for (MvRows *rows = read_range(reader, RANGE_ALL, keys, NULL);
       count < FEWEST_ROWS_TO_DIVIDE && mv_next(rows);)
    count++;
  return count == FEWEST_ROWS_TO_DIVIDE;
}

static MvWindowPart part_that_starts_with(MvPartReader *reader, const MvValue *keys,
                                          const MvValue *change) {
  MvWindowPart part = {.keys = keys};
  part.start = row_at_distance(reader, RANGE_BEFORE, keys, change, reader->node->lookahead);
  part.context_start =
      row_at_distance(reader, RANGE_BEFORE, keys, part.start, reader->node->lookback);
  part.carried = read_carried(reader, keys, part.context_start);
  return part.carried ? part : (MvWindowPart){.keys = keys};
}

static void end_part_after(MvPartReader *reader, MvWindowPart *part, const MvValue *change) {
  const MvNode *node = reader->node;
  if (changes_reach_the_end(node)) return;
  part->end = row_at_distance(reader, RANGE_AFTER, part->keys, change, node->lookback);
  part->context_end = row_at_distance(reader, RANGE_AFTER, part->keys, part->end, node->lookahead);
  if (!part->context_end) part->end = NULL;
  if (!part->end || part->had_real) return;
  part->had_real =
      mv_arena_need(&reader->step->scratch, 2 * sizeof(bool) * (size_t)node->shape.count);
  if (part->had_real) part->has_real = part->had_real + node->shape.count;
}

static bool comes_after(const MvPartReader *reader, const MvValue *row, const MvValue *bound) {
  return row && bound && mv_order_rows(&reader->ordering, row, bound) > 0;
}

void mv_divide_partition(MvPartReader *reader, const MvValue *keys, MvSortedRow *changes, int count,
                         MvWindowParts *parts, int *part_of) {
  MvCtx *ctx = reader->step->ctx;
  bool divides = is_worth_dividing(reader, keys);
  for (int i = 0; i < count; i++) changes[i].ordering = &reader->ordering;
  if (divides) mv_sort_rows(changes, (size_t)count);
  MvWindowPart part =
      divides ? part_that_starts_with(reader, keys, changes[0].row) : (MvWindowPart){.keys = keys};
  for (int i = 0; i < count && mv_ok(ctx); i++) {
    const MvValue *change = changes[i].row;
    MvWindowPart next = comes_after(reader, change, part.context_end)
                            ? part_that_starts_with(reader, keys, change)
                            : part;
    if (comes_after(reader, next.context_start, part.context_end)) {
      MV_APPEND(ctx, parts->items, parts->count, part);
      part = next;
    }
    if (divides) end_part_after(reader, &part, change);
    divides = part.end != NULL;
    part_of[changes[i].id] = parts->count;
  }
  MV_APPEND(ctx, parts->items, parts->count, part);
}

static void note_reals(const MvNode *node, const MvValue *row, bool *reals) {
  for (int i = 0; reals && i < node->shape.count; i++)
    reals[i] |= carry_in_slot(node, i) == MV_CARRY_TYPE && row[i].type == SQLITE_FLOAT;
}

void mv_confirm_part_end(MvPartReader *reader, const MvWindowPart *part) {
  const MvNode *node = reader->node;
  if (!part->end || !mv_ok(reader->step->ctx)) return;
  if (part->carried) note_reals(node, part->carried, part->had_real);
  if (part->carried) note_reals(node, part->carried, part->has_real);
  if (memcmp(part->had_real, part->has_real, sizeof(bool) * (size_t)node->shape.count) != 0)
    mv_fail_too_costly(reader->step);
}

void mv_read_window_part(MvPartReader *reader, const MvWindowPart *part, MvPartVisitor *visitor,
                         void *data) {
  StoredRange range = part->end ? RANGE_IN_ORDER : RANGE_ALL;
  if (part->start) range = RANGE_FROM;
  MvRows *rows = read_range(reader, range, part->keys, part->context_start);
  while (next_paid_row(reader, rows) && !comes_after(reader, rows->row, part->context_end)) {
    bool is_context =
        comes_after(reader, part->start, rows->row) || comes_after(reader, rows->row, part->end);
    if (!is_context) note_reals(reader->node, rows->row, part->had_real);
    visitor(data, part, rows, is_context);
  }
  if (!part->start || part->end || reader->node->sequence.items[0].nulls_first) return;
  for (rows = read_range(reader, RANGE_NULLS, part->keys, NULL); next_paid_row(reader, rows);)
    visitor(data, part, rows, false);
}

void mv_read_window_start(MvPartReader *reader, const MvWindowPart *part, MvDelta *changes,
                          MvPartVisitor *visitor, void *data) {
  const MvNode *node = reader->node;
  bool is_dense = node->columns[node->limited_rank].counts_peers_once;
  const MvValue *last = NULL; /* that stays */
  int64_t ranks = 0;
  for (MvRows *rows = read_range(reader, RANGE_IN_ORDER, part->keys, NULL);
       next_paid_row(reader, rows);) {
    bool is_peer = last && mv_order_rows(&reader->ordering, rows->row, last) == 0;
    if (ranks >= node->limit && !is_peer) return;
    const MvDeltaEntry *change = mv_delta_find(changes, rows->row);
    bool stays = !change || change->weight >= 0;
    ranks += stays && !(is_dense && is_peer);
    if (stays && !is_peer) last = mv_keep_row(reader->step, rows->row, rows->width);
    visitor(data, part, rows, false);
  }
}

MvRows *mv_window_peers(MvPartReader *reader, const MvValue *keys, const MvValue *row) {
  return read_range(reader, RANGE_PEERS, keys, row);
}

/* The running sum in `slot` belongs to the column before it. */
static void carry_sum(MvPartReader *reader, const MvValue *carried, MvValue *row, int slot) {
  MvCtx *ctx = reader->step->ctx;
  int64_t digits[MV_SUM_DIGITS] = {0};
  MvExactSum sum = {.size = MV_SUM_DIGITS, .digits = digits};
  const MvValue *parts[] = {&carried[slot], &row[slot]};
  for (int i = 0; i < MV_COUNT(parts); i++) {
    MvDecoder in = {.is_damaged = true};
    if (parts[i]->type == SQLITE_BLOB)
      in = (MvDecoder){parts[i]->bytes, parts[i]->bytes + parts[i]->size};
    mv_exact_decode(&in, NULL, &sum);
    if (in.is_damaged) mv_fail(ctx, "a row of its state is damaged");
  }
  if (!mv_exact_result(&sum, reader->node->columns[reader->node->live.items[slot - 1]].call->kind,
                       &row[slot - 1]))
    mv_fail(ctx, "integer overflow");
  if (!reader->sums[slot]) reader->sums[slot] = sqlite3_str_new(NULL);
  sqlite3_str_reset(reader->sums[slot]);
  mv_exact_encode(reader->sums[slot], &sum);
  mv_check_builder(ctx, reader->sums[slot]);
  if (mv_ok(ctx))
    row[slot] = (MvValue){SQLITE_BLOB, sqlite3_str_length(reader->sums[slot]),
                          .bytes = sqlite3_str_value(reader->sums[slot])};
}

void mv_carry_into_row(MvPartReader *reader, const MvWindowPart *part, MvValue *row) {
  const MvNode *node = reader->node;
  const MvValue *carried = part->carried;
  for (int i = 0; carried && i < node->shape.count; i++) {
    MvCarry carry = carry_in_slot(node, i);
    if (carry == MV_CARRY_COUNT || carry == MV_CARRY_RANK)
      row[i].integer += carried[i].integer & MV_MOST_VALUES;
    if (carry == MV_CARRY_RUNNING_SUM) carry_sum(reader, carried, row, i);
    if (carry == MV_CARRY_TYPE && carried[i].type == SQLITE_FLOAT && row[i].type == SQLITE_INTEGER)
      row[i] = mv_real((double)row[i].integer);
    if ((carry == MV_CARRY_MIN || carry == MV_CARRY_MAX) &&
        !is_better_extreme(reader, i, &row[i], &carried[i]))
      row[i] = carried[i];
  }
  note_reals(node, row, part->has_real);
}
