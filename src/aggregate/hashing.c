#include "aggregate/hashing.h"

#include "base/sql.h"

#include <math.h>

/* If nearly all of this many rows start a group, there are too many groups to gain anything. */
enum { GROUP_SAMPLE_ROWS = 16384, MOST_SAMPLE_GROUPS = GROUP_SAMPLE_ROWS - GROUP_SAMPLE_ROWS / 64 };

static const char sink_pointer[] = "mvmod sink";

typedef struct HeldExtreme {
  MvValue value; /* of type 0 until there is one */
  char *buffer;
  size_t capacity;
} HeldExtreme;

typedef union SinkCell {
  MvRunningSum sum;
  HeldExtreme extreme;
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

static bool hold_extreme(Sink *sink, HeldExtreme *held, const MvValue *value) {
  held->value = *value;
  if (!mv_value_has_bytes(value)) return true;
  size_t size = (size_t)value->size;
  if (size >= held->capacity) {
    held->capacity = size + size / 2 + 1;
    held->buffer = mv_arena_take(&sink->arena, held->capacity);
    if (!held->buffer) return false;
  }
  held->value.bytes = memcpy(held->buffer, value->bytes, size);
  return true;
}

/* Of equal values SQLite keeps the first. */
static bool sink_extreme(Sink *sink, HeldExtreme *held, MvAggregateKind kind, int column) {
  const MvValue *value = &sink->row[column];
  if (!held->value.type) return hold_extreme(sink, held, value);
  int order = mv_values_order(value, &held->value, sink->plan.order[column].collation);
  if (order == 0) return sink->plan.same_order || mv_same_spelling(value, &held->value);
  return (order < 0) != (kind == MV_MIN_OF) || hold_extreme(sink, held, value);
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

/* Text is read as a blob, which spares a copy to terminate it. A feed cannot mark it as JSON. */
static bool read_sink_value(sqlite3_value *source, MvValue *value) {
  value->type = sqlite3_value_type(source);
  if (value->type == SQLITE_INTEGER) value->integer = sqlite3_value_int64(source);
  if (value->type == SQLITE_FLOAT) value->real = sqlite3_value_double(source);
  if (!mv_value_has_bytes(value)) return true;
  value->size = sqlite3_value_bytes(source);
  value->bytes = value->size ? sqlite3_value_blob(source) : "";
  return value->bytes && !sqlite3_value_subtype(source);
}

static bool sink_row(Sink *sink, int count, sqlite3_value **values) {
  for (int i = 0; i < count; i++)
    if (!read_sink_value(values[i], &sink->row[i])) return false;
  MvHashGroup *group = mv_hash_group(&sink->table, sink->row);
  if (!group || (sink->table.respelled && !sink->plan.first_spelling)) return false;
  SinkCell *cells = mv_hash_group_state(group);
  for (int i = 0, end = sink->plan.grouping->aggregate_count; i < end; i++)
    if (!sink_argument(sink, i, &cells[i], values)) return false;
  return ++sink->scanned != GROUP_SAMPLE_ROWS || sink->table.count <= MOST_SAMPLE_GROUPS;
}

/* SQLite hands a row to an aggregate function for much less than it takes to return it. */
static void sink_step(sqlite3_context *call, int argc, sqlite3_value **argv) {
  Sink **sink = (Sink **)sqlite3_aggregate_context(call, sizeof(Sink *));
  if (sink && !*sink && argc > 0) *sink = sqlite3_value_pointer(argv[0], sink_pointer);
  if (!sink)
    sqlite3_result_error_nomem(call);
  else if (!*sink || !sink_row(*sink, argc - 1, argv + 1))
    sqlite3_result_error(call, "hash aggregation does not apply", -1);
}

static void sink_final(sqlite3_context *call) {
  sqlite3_result_int(call, 1);
}

int mv_aggregate_register(sqlite3 *db) {
  return sqlite3_create_function(db, "_mv_sink", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, NULL,
                                 sink_step, sink_final);
}

const char *mv_aggregation_scan_sql(MvCtx *ctx, const MvGrouping *grouping) {
  return mv_format(ctx, "SELECT _mv_sink(?1, %s) %s", mv_grouping_columns_sql(ctx, grouping),
                   mv_block_rows_sql(ctx, grouping->block, (MvRewrite){0}));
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
  sqlite3_stmt *stmt = mv_prepare(&trial, aggregation->scan, NULL);
  if (stmt) mv_check_rc(&trial, sqlite3_bind_pointer(stmt, 1, &sink, sink_pointer, NULL));
  /* An authorizer can make the call NULL. */
  bool called = mv_step(&trial, stmt) && sqlite3_column_int(stmt, 0);
  MvSpool *groups = called ? spool_groups(&sink, workspace) : NULL;
  *scanned += sink.scanned;
  return mv_tried(ctx, &trial) ? groups : NULL;
}
