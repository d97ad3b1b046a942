#include "aggregate/hashing.h"

#include "base/sql.h"
#include "rows/sink.h"

#include <math.h>

/* If nearly all of this many rows start a group, there are too many groups to gain anything. */
enum { GROUP_SAMPLE_ROWS = 16384, MOST_SAMPLE_GROUPS = GROUP_SAMPLE_ROWS - GROUP_SAMPLE_ROWS / 64 };

typedef union SinkCell {
  MvRunningSum sum;
  MvHeldValue extreme; /* of type 0 until there is one */
  int64_t count;
} SinkCell;

/* The pairs of a group and a value that count(DISTINCT) has met. */
typedef struct SeenValues {
  MvHashTable table;
  MvKeyOrder order[2];
} SeenValues;

typedef struct Sink {
  MvAggregation plan;
  MvArena arena;
  MvHashTable table; /* a group's state is a cell for each aggregate */
  SeenValues *seen;  /* for each aggregate */
  MvValue *row;      /* keys, then arguments or results */
  int64_t scanned;
} Sink;

/* In this file, a function that returns false gives up. */

/* Of equal values SQLite keeps the first. */
static bool sink_extreme(Sink *sink, MvHeldValue *held, MvAggregateKind kind, int column) {
  const MvValue *value = &sink->row[column];
  if (!held->value.type) return mv_hold_value(&sink->arena, held, value);
  int order = mv_values_order(value, &held->value, sink->plan.order[column].collation);
  if (order == 0) return sink->plan.same_order || mv_same_spelling(value, &held->value);
  return (order < 0) != (kind == MV_MIN_OF) || mv_hold_value(&sink->arena, held, value);
}

/* SQLite alone decides what number a text or blob is. */
static bool sink_text_sum(const Sink *sink, MvRunningSum *sum, sqlite3_value *text) {
  MvValue number = sqlite3_value_numeric_type(text) == SQLITE_INTEGER
                       ? mv_int(sqlite3_value_int64(text))
                       : mv_real(sqlite3_value_double(text));
  return mv_running_sum_add(sum, &number, sink->plan.rounding);
}

static bool sink_distinct(SeenValues *seen, SinkCell *cell, const MvValue *value) {
  uint32_t before = seen->table.count;
  if (!mv_hash_group(&seen->table, (MvValue[]){mv_int((intptr_t)cell), *value})) return false;
  cell->count += seen->table.count - before;
  return true;
}

static bool sink_argument(Sink *sink, int index, SinkCell *cell, sqlite3_value **values) {
  const MvAggregate *aggregate = &sink->plan.grouping->aggregates[index];
  int column = sink->table.width + aggregate->argument;
  const MvValue *value = &sink->row[column];
  if (aggregate->argument >= 0 && value->type == SQLITE_NULL) return true;
  if (aggregate->kind == MV_COUNT_OF) {
    if (aggregate->distinct) return sink_distinct(&sink->seen[index], cell, value);
    cell->count++;
    return true;
  }
  if (aggregate->kind >= MV_MIN_OF)
    return sink_extreme(sink, &cell->extreme, aggregate->kind, column);
  return mv_value_has_bytes(value) ? sink_text_sum(sink, &cell->sum, values[column])
                                   : mv_running_sum_add(&cell->sum, value, sink->plan.rounding);
}

static bool sink_row(void *data, int count, sqlite3_value **values) {
  Sink *sink = data;
  /* A feed cannot mark text as JSON. */
  for (int i = 0; i < count; i++)
    if (!mv_value_peek(values[i], &sink->row[i]) ||
        (mv_value_has_bytes(&sink->row[i]) && sqlite3_value_subtype(values[i])))
      return false;
  MvHashGroup *group = mv_hash_group(&sink->table, sink->row);
  if (!group || (sink->table.respelled && !sink->plan.first_spelling)) return false;
  SinkCell *cells = mv_hash_group_state(group);
  for (int i = 0, end = sink->plan.grouping->aggregate_count; i < end; i++)
    if (!sink_argument(sink, i, &cells[i], values)) return false;
  return ++sink->scanned != GROUP_SAMPLE_ROWS || sink->table.count <= MOST_SAMPLE_GROUPS;
}

const char *mv_aggregation_scan_sql(MvCtx *ctx, const MvGrouping *grouping) {
  return mv_format(ctx, "SELECT _mv_sink(?1, %s) %s", mv_grouping_columns_sql(ctx, grouping),
                   mv_block_rows_sql(ctx, grouping->block));
}

static bool read_cell(const Sink *sink, const SinkCell *cell, MvAggregateKind kind,
                      MvValue *result) {
  if (kind == MV_COUNT_OF)
    *result = mv_int(cell->count);
  else if (kind >= MV_MIN_OF)
    *result = cell->extreme.value.type ? cell->extreme.value : mv_null();
  else
    return mv_running_sum_result(&cell->sum, kind, sink->plan.rounding, result);
  return true;
}

static bool spool_group(Sink *sink, MvHashGroup *group, MvSpool *spool) {
  const MvGrouping *grouping = sink->plan.grouping;
  const SinkCell *cells = mv_hash_group_state(group);
  MvValue *row = sink->row;
  int width = 0;
  for (; width < grouping->keys.count; width++) row[width] = group->keys[width];
  for (int i = 0; i < grouping->aggregate_count; i++)
    if (!read_cell(sink, &cells[i], grouping->aggregates[i].kind, &row[width++])) return false;
  /* A spool drops the sign of a zero. */
  for (int i = 0; i < width; i++)
    if (row[i].type == SQLITE_FLOAT && row[i].real == 0 && signbit(row[i].real)) return false;
  mv_spool_add_row(spool, row, width, 0);
  return mv_ok(spool->workspace->ctx);
}

/* GROUP BY gives its groups in key order, and DISTINCT as it meets them. */
static MvSpool *spool_groups(Sink *sink, MvWorkspace *workspace) {
  if (sink->plan.grouping->block->aggregates) mv_hash_table_sort(&sink->table);
  MvSpool *spool = mv_spool_new(workspace, false);
  for (uint32_t i = 0; spool && i < sink->table.count; i++) {
    if (spool_group(sink, sink->table.groups[i], spool)) continue;
    mv_spool_clear(spool);
    return NULL;
  }
  return spool;
}

static void open_sink(MvCtx *ctx, Sink *sink, int64_t allowance) {
  const MvGrouping *grouping = sink->plan.grouping;
  size_t count = (size_t)grouping->aggregate_count;
  sink->arena = (MvArena){ctx, allowance};
  sink->table =
      (MvHashTable){&sink->arena, sink->plan.order, grouping->keys.count, sizeof(SinkCell) * count};
  sink->row = mv_alloc(ctx, sizeof(MvValue) * ((size_t)grouping->keys.count + count));
  sink->seen = mv_alloc(ctx, sizeof(SeenValues) * count);
  for (size_t i = 0; i < count && mv_ok(ctx); i++) {
    if (!grouping->aggregates[i].distinct) continue;
    SeenValues *seen = &sink->seen[i];
    seen->order[1] = sink->plan.order[grouping->keys.count + grouping->aggregates[i].argument];
    seen->table = (MvHashTable){&sink->arena, seen->order, MV_COUNT(seen->order)};
  }
}

MvSpool *mv_aggregate(MvCtx *ctx, const MvAggregation *aggregation, MvWorkspace *workspace,
                      int64_t *scanned) {
  MvCtx trial = mv_child(ctx);
  Sink sink = {*aggregation};
  /* The table is gone before the workspace's other users start, so it can have the spools' half. */
  open_sink(&trial, &sink, workspace->limit / 2 - workspace->used);
  bool called =
      mv_run_sink(&trial, mv_prepare(&trial, aggregation->scan, NULL), 1, sink_row, &sink);
  MvSpool *groups = called ? spool_groups(&sink, workspace) : NULL;
  *scanned += sink.scanned;
  return mv_tried(ctx, &trial) ? groups : NULL;
}
