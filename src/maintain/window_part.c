#include "maintain/window_part.h"

#include "aggregate/exact_sum.h"
#include "base/sql.h"
#include "maintain/ordering.h"
#include "maintain/state_table.h"

/* With fewer rows before the first change, the partition is computed whole. */
enum { FEWEST_ROWS_TO_SKIP = 32 };

/* The stored rows of a partition that are asked for, by the first ORDER BY key. */
typedef enum StoredRange {
  RANGE_ALL,
  RANGE_BEFORE,
  RANGE_FROM,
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

void mv_note_window_change(MvPartReader *reader, MvWindowPart *part, const MvValue *row) {
  if (part &&
      (!part->first_change || mv_order_rows(&reader->ordering, row, part->first_change) < 0))
    part->first_change = row;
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
  if (range == RANGE_FROM)
    return mv_format(ctx, " AND %s %s ?%d", value, key->descending ? "<=" : ">=", parameter);
  return mv_format(ctx, " AND %s %s ?%d ORDER BY %s%s", value, key->descending ? ">" : "<",
                   parameter, value, key->descending ? "" : " DESC");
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

/* The row that is `count` places before all with the key of `from`; NULL if there are too few. */
static const MvValue *row_before(MvPartReader *reader, const MvValue *keys, const MvValue *from,
                                 int count) {
  MvRows *rows = from && count > 0 ? read_range(reader, RANGE_BEFORE, keys, from) : NULL;
  if (!rows) return mv_ok(reader->step->ctx) ? from : NULL;
  for (int i = 0; i < count; i++)
    if (!next_paid_row(reader, rows)) return NULL;
  return mv_keep_row(reader->step, rows->row, rows->width);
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

/* Peers can differ under a ROWS frame, and then the last of them has come the furthest. */
static void carry_from_peer(MvPartReader *reader, MvValue *carried, const MvValue *peer,
                            int64_t peers) {
  const MvNode *node = reader->node;
  for (int i = 0; i < node->shape.count; i++) {
    MvCarry carry = node->columns[node->live.items[i]].carry;
    bool is_further = carry == MV_CARRY_COUNT && peer[i].integer > carried[i].integer;
    if (carry == MV_CARRY_RUNNING_SUM)
      is_further = values_in_sum(&peer[i]) > values_in_sum(&carried[i]);
    if (carry == MV_CARRY_MIN || carry == MV_CARRY_MAX)
      is_further = is_better_extreme(reader, i, &peer[i], &carried[i]);
    if (carry == MV_CARRY_TYPE)
      is_further = peer[i].type == SQLITE_FLOAT || carried[i].type == SQLITE_NULL;
    if (is_further) carried[i] = peer[i];
    if (carry == MV_CARRY_RANK) carried[i] = mv_int(peer[i].integer - 1 + peers);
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
    carry_from_peer(reader, carried, peer, ++peers);
  }
  const MvNode *node = reader->node;
  for (int i = 0; carried && i < node->shape.count; i++)
    if (node->columns[node->live.items[i]].carry == MV_CARRY_TYPE && carried[i].type == SQLITE_NULL)
      return NULL;
  return carried;
}

void mv_read_window_part(MvPartReader *reader, const MvValue *keys, MvWindowPart *part,
                         MvPartVisitor *visitor, void *data) {
  const MvNode *node = reader->node;
  const MvValue *start = NULL;
  const MvValue *context = NULL;
  if (node->sequence.count > 0 &&
      row_before(reader, keys, part->first_change, FEWEST_ROWS_TO_SKIP)) {
    start = row_before(reader, keys, part->first_change, node->lookahead);
    context = row_before(reader, keys, start, node->lookback);
    part->carried = read_carried(reader, keys, context);
  }
  MvRows *rows = part->carried ? read_range(reader, RANGE_FROM, keys, context)
                               : read_range(reader, RANGE_ALL, keys, NULL);
  while (next_paid_row(reader, rows))
    visitor(data, part, rows,
            part->carried && mv_order_rows(&reader->ordering, rows->row, start) < 0);
  if (!part->carried || node->sequence.items[0].nulls_first) return;
  for (rows = read_range(reader, RANGE_NULLS, keys, NULL); next_paid_row(reader, rows);)
    visitor(data, part, rows, false);
}

void mv_read_window_start(MvPartReader *reader, const MvValue *keys, MvWindowPart *part,
                          MvDelta *changes, MvPartVisitor *visitor, void *data) {
  const MvNode *node = reader->node;
  bool is_dense = node->columns[node->limited_rank].counts_peers_once;
  const MvValue *last = NULL; /* that stays */
  int64_t ranks = 0;
  for (MvRows *rows = read_range(reader, RANGE_IN_ORDER, keys, NULL);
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
    MvCarry carry = node->columns[node->live.items[i]].carry;
    if (carry == MV_CARRY_COUNT || carry == MV_CARRY_RANK)
      row[i].integer += carried[i].integer & MV_MOST_VALUES;
    if (carry == MV_CARRY_RUNNING_SUM) carry_sum(reader, carried, row, i);
    if (carry == MV_CARRY_TYPE && carried[i].type == SQLITE_FLOAT && row[i].type == SQLITE_INTEGER)
      row[i] = mv_real((double)row[i].integer);
    if ((carry == MV_CARRY_MIN || carry == MV_CARRY_MAX) &&
        !is_better_extreme(reader, i, &row[i], &carried[i]))
      row[i] = carried[i];
  }
}
