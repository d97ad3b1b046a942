#include "maintain/reader.h"

#include "base/sql.h"
#include "maintain/batched_scan.h"
#include "maintain/statement.h"

/* The rows of the delta that a version has beyond its source, by key. */
typedef struct Addition {
  const MvValue *row;
  int64_t count;
  struct Addition *next;
} Addition;

/* How many copies of a delta's row one lookup has passed over. */
typedef struct Passed {
  uint64_t lookup;
  int64_t count;
} Passed;

typedef struct Reader {
  MvRows rows;
  MvStep *step;
  const MvAccess *access;
  MvVersion version;
  bool reads_all;

  MvValue *values; /* as asked for, converted */
  MvValue *keys;   /* the same in the order of the access's keys */
  MvRows **sources;
  int source_count;
  MvRows *padded; /* the scan for MvAccess.pads */
  int cost;       /* of a row */

  MvDelta *patch; /* NULL if the sources have the version that is wanted */
  int sign;       /* of the weights of the rows to add */
  MvHashTable additions;
  Passed *passed;

  /* The present lookup. */
  uint64_t lookup;
  MvRows **source;
  int sources_left;
  const Addition *addition;
  int64_t repeats;
} Reader;

MvValue mv_converted_key(MvStep *step, const MvLookupKey *key, MvValue value) {
  MvCtx *ctx = step->ctx;
  if (key->comparison.affinity == MV_AFFINITY_NUMERIC) return mv_value_numeric(ctx, value);
  if (key->comparison.affinity != MV_AFFINITY_TEXT || value.type == SQLITE_NULL ||
      mv_value_has_bytes(&value))
    return value;
  sqlite3_stmt *stmt = mv_prepare(ctx, "SELECT CAST(?1 AS TEXT)", MV_BIND(value));
  MvValue text = mv_step(ctx, stmt) ? mv_column_value(ctx, stmt, 0) : mv_null();
  MvHeldValue held = {0};
  if (!mv_hold_value(&step->scratch, &held, &text)) mv_fail_arena(&step->scratch);
  mv_release(ctx, stmt);
  return mv_ok(ctx) ? held.value : mv_null();
}

MvHashTable mv_key_table(MvStep *step, const MvLookupKeys *keys, size_t state_size) {
  MvKeyOrder *order = mv_alloc(step->ctx, sizeof *order * (size_t)keys->count);
  for (int i = 0; order && i < keys->count; i++)
    order[i].collation = mv_collation_of(keys->items[i].comparison.collation);
  return (MvHashTable){
      .arena = &step->scratch, .order = order, .width = keys->count, .state_size = state_size};
}

/* A statement whose last parameters are the values of some keys. */
typedef struct Lookup {
  MvRows rows;
  sqlite3_stmt *stmt;
  MvRows *found;
  MvLookupKeys keys;
  int first_parameter;
  bool is_range;
} Lookup;

static void seek_lookup(MvRows *rows, const MvValue *values) {
  Lookup *lookup = (Lookup *)rows;
  sqlite3_reset(lookup->stmt);
  for (int i = 0; i < lookup->keys.count + lookup->is_range; i++) {
    const MvValue *value = &values[lookup->is_range ? i : lookup->keys.items[i].position];
    mv_check_rc(rows->ctx, mv_value_bind_copy(lookup->stmt, lookup->first_parameter + i, value));
  }
}

static bool next_looked_up(MvRows *rows) {
  Lookup *lookup = (Lookup *)rows;
  rows->row = lookup->found->row;
  return mv_next(lookup->found);
}

/* SELECT i0."a", i0."b" FROM main."t" AS i0 WHERE i0."b" COLLATE "BINARY" IS ?1 */
static MvRows *open_lookup(MvStatement *statement, const MvAccess *access, const char *from,
                           MvLookupKeys keys) {
  MvCtx *ctx = statement->step->ctx;
  int first = statement->count + 1;
  MvStrings conditions = {0};
  for (int i = 0; i < keys.count; i++) {
    const char *collation = keys.items[i].comparison.collation;
    const char *test =
        access->is_range
            ? mv_format(ctx,
                        "BETWEEN min(?%d COLLATE \"%w\", ?%d) AND max(?%d COLLATE \"%w\", ?%d)",
                        first, collation, first + 1, first, collation, first + 1)
            : mv_format(ctx, "IS ?%d", first + i);
    MV_APPEND(ctx, conditions.items, conditions.count,
              mv_format(ctx, "%s COLLATE \"%w\" %s",
                        mv_key_sql(ctx, access->node, keys.items[i].value), collation, test));
  }
  const char *sql =
      mv_format(ctx, "SELECT %s FROM %s AS i0%s%s", mv_columns_sql(ctx, access->node), from,
                keys.count ? " WHERE " : "", mv_strings_join(ctx, &conditions, "%s", " AND "));
  sqlite3_stmt *stmt = mv_statement_prepare(statement, sql);
  Lookup *lookup = mv_rows_new(ctx, sizeof *lookup, access->node->shape.count, next_looked_up);
  MvRows *found = mv_statement_rows(ctx, stmt, access->node->shape.count);
  if (!mv_ok(ctx)) return NULL;
  lookup->rows.seek = seek_lookup;
  *lookup = (Lookup){lookup->rows, stmt, found, keys, first, access->is_range};
  return &lookup->rows;
}

static bool index_holds_text(MvStep *step, const MvAccess *access, const char *table) {
  MvCtx *ctx = step->ctx;
  const MvLookupKey *key = access->indexed.items;
  const char *value = mv_format(ctx, "%s COLLATE \"%w\"", mv_key_sql(ctx, access->node, key->value),
                                key->comparison.collation);
  return mv_select_int(
      ctx,
      mv_format(ctx, "SELECT 1 FROM %s AS i0 WHERE %s >= '' AND %s < x''", table, value, value),
      NULL);
}

static void add_source(Reader *reader, MvRows *source) {
  MV_APPEND(reader->step->ctx, reader->sources, reader->source_count, source);
}

/* Returns false if the node's table cannot serve. */
static bool open_table(Reader *reader) {
  MvStep *step = reader->step;
  MvCtx *ctx = step->ctx;
  const MvAccess *access = reader->access;
  const MvNode *node = access->node;
  bool is_table = node->kind == MV_NODE_TABLE;
  if (!is_table && !(mv_has_state(node) && mv_result_of(step, node)->delta)) return false;
  if (access->keys.count > 0 && access->indexed.count == 0) return false;
  const char *table = is_table ? mv_object_sql(ctx, &node->table->object)
                               : mv_state_table_sql(ctx, step->state, node);
  if (access->must_hold_no_text && index_holds_text(step, access, table)) return false;
  add_source(reader, open_lookup(&(MvStatement){.step = step}, access, table, access->indexed));
  if (is_table && access->indexed.count > 0) reader->cost = MV_COST_AT_RANDOM;
  return true;
}

/* Returns the version that the sources have. */
static MvVersion open_sources(Reader *reader) {
  MvStep *step = reader->step;
  const MvAccess *access = reader->access;
  const MvNode *node = access->node;
  const MvSpool *content = mv_result_of(step, node)->content;
  if (content && access->keys.count == 0) {
    add_source(reader, mv_spool_rows(step->ctx, content, node->shape.count, 0));
  } else if (open_table(reader)) {
    return mv_has_state(node) ? MV_AS_IT_WAS : MV_AS_IT_IS;
  } else if (access->through) {
    MvStatement below = {.step = step, .was = 0, .reads_all = reader->reads_all};
    for (int i = 0; i < node->input_count; i++)
      if (access->through[i])
        add_source(reader, mv_forward_rows(below, node, i,
                                           mv_reader(step, access->through[i], MV_AS_IT_IS,
                                                     reader->reads_all)));
  } else if (access->keys.count == 0 || access->is_range) {
    MvStatement statement = {.step = step, .reads_all = true};
    add_source(reader, open_lookup(&statement, access, mv_whole_sql(&statement, node, false),
                                   access->keys));
  } else {
    add_source(reader, mv_scanned_rows(step, access, reader->reads_all));
  }
  return MV_AS_IT_IS;
}

/* The values of the keys in each row of the delta. A range takes every row, and so needs none. */
static MvRows *keys_of_delta(Reader *reader, const MvLookupKeys *keys) {
  MvScalars values = {0};
  for (int i = 0; i < keys->count; i++)
    MV_APPEND(reader->step->ctx, values.items, values.count, keys->items[i].value);
  return mv_evaluated_rows(reader->step, reader->access->node, &values, reader->patch);
}

static void index_additions(Reader *reader) {
  MvStep *step = reader->step;
  MvLookupKeys keys = reader->access->is_range ? (MvLookupKeys){0} : reader->access->keys;
  reader->additions = mv_key_table(step, &keys, sizeof(Addition *));
  reader->passed = mv_arena_need(&step->scratch, sizeof(Passed) * reader->patch->table.count);
  for (MvRows *rows = keys_of_delta(reader, &keys); mv_ok(step->ctx) && mv_next(rows);) {
    int64_t count = reader->sign * mv_delta_weight(reader->patch, (uint32_t)rows->id);
    if (count < 0) continue;
    for (int i = 0; i < keys.count; i++)
      rows->row[i] = mv_converted_key(step, &keys.items[i], rows->row[i]);
    Addition **first = mv_hash_state(&reader->additions, rows->row);
    Addition *addition = mv_arena_need(&step->scratch, sizeof *addition);
    if (!first || !addition) return;
    *addition = (Addition){mv_delta_row(reader->patch, (uint32_t)rows->id), count, *first};
    *first = addition;
  }
}

static void open_reader(Reader *reader) {
  MvStep *step = reader->step;
  const MvLookupKeys *keys = &reader->access->keys;
  int width = 2;
  for (int i = 0; i < keys->count; i++)
    if (keys->items[i].position >= width) width = keys->items[i].position + 1;
  reader->values = mv_alloc(step->ctx, sizeof(MvValue) * (size_t)width);
  reader->keys = mv_alloc(step->ctx, sizeof(MvValue) * (size_t)keys->count);
  if (open_sources(reader) == reader->version || !mv_node_has_changed(step, reader->access->node))
    return;
  reader->patch = mv_result_of(step, reader->access->node)->delta;
  reader->sign = reader->version == MV_AS_IT_IS ? 1 : -1;
  MV_ASSERT(reader->patch);
  index_additions(reader);
}

/* Returns false if no row can match. Sets `has_null` if one of the values is NULL. */
static bool take_values(Reader *reader, const MvValue *values, bool *has_null) {
  const MvAccess *access = reader->access;
  for (int i = 0; i < access->keys.count; i++) {
    const MvLookupKey *key = &access->keys.items[i];
    MvValue value = mv_converted_key(reader->step, key, values[key->position]);
    reader->keys[i] = reader->values[key->position] = value;
    if (value.type == SQLITE_NULL && !key->comparison.null_safe) return false;
    *has_null |= value.type == SQLITE_NULL;
  }
  if (access->is_range)
    reader->values[1] = mv_converted_key(reader->step, access->keys.items, values[1]);
  return true;
}

static void seek_reader(MvRows *rows, const MvValue *values) {
  Reader *reader = (Reader *)rows;
  MvStep *step = reader->step;
  if (reader->lookup++ == 0) open_reader(reader);
  reader->sources_left = 0;
  reader->addition = NULL;
  reader->repeats = 0;
  bool has_null = false;
  if (!mv_ok(step->ctx) || !take_values(reader, values, &has_null)) return;
  mv_spend(step, reader->cost);
  bool is_padded = has_null && reader->access->pads;
  if (is_padded && !reader->padded)
    reader->padded = mv_scanned_rows(step, reader->access, reader->reads_all);
  if (!mv_ok(step->ctx)) return;
  reader->source = is_padded ? &reader->padded : reader->sources;
  reader->sources_left = is_padded ? 1 : reader->source_count;
  for (int i = 0; i < reader->sources_left; i++) mv_restart(reader->source[i], reader->values);
  MvHashGroup *added = reader->patch ? mv_hash_find(&reader->additions, reader->keys) : NULL;
  if (added) reader->addition = *(Addition **)mv_hash_group_state(added);
}

static bool is_patched_out(Reader *reader, const MvValue *row) {
  const MvDeltaEntry *entry = mv_delta_find(reader->patch, row);
  if (!entry) return false;
  Passed *passed = &reader->passed[entry->ordinal];
  if (passed->lookup != reader->lookup) *passed = (Passed){.lookup = reader->lookup};
  return ++passed->count <= -reader->sign * entry->weight;
}

static bool next_read_row(MvRows *rows) {
  Reader *reader = (Reader *)rows;
  for (; reader->sources_left > 0; reader->sources_left--, reader->source++) {
    while (mv_ok(rows->ctx) && mv_next(*reader->source)) {
      mv_spend(reader->step, reader->cost);
      rows->row = (*reader->source)->row;
      if (!reader->patch || !is_patched_out(reader, rows->row)) return true;
    }
  }
  if (reader->addition && reader->repeats == reader->addition->count) {
    reader->addition = reader->addition->next;
    reader->repeats = 0;
  }
  if (!reader->addition || !mv_ok(rows->ctx)) return false;
  mv_spend(reader->step, MV_COST_IN_SEQUENCE);
  reader->repeats++;
  rows->row = (MvValue *)reader->addition->row;
  return true;
}

MvRows *mv_reader(MvStep *step, const MvAccess *access, MvVersion version, bool reads_all) {
  if (!mv_ok(step->ctx)) return NULL;
  MV_ASSERT(access);
  Reader *reader = mv_rows_new(step->ctx, sizeof *reader, access->node->shape.count, next_read_row);
  if (!reader) return NULL;
  reader->rows.seek = seek_reader;
  *reader = (Reader){reader->rows, step, access, version, reads_all, .cost = MV_COST_IN_SEQUENCE};
  return &reader->rows;
}

MvRows *mv_whole_reader(MvStep *step, const MvNode *node, MvVersion version) {
  MvAccess *all = mv_alloc(step->ctx, sizeof *all);
  if (all) all->node = (MvNode *)node;
  return mv_reader(step, all, version, true);
}

/* Identical rows are found together, so the most that one lookup finds is how many there are. */
static MvDelta *find_rows(MvStep *step, MvRows *reader, const MvDelta *wanted) {
  MvDelta *found = mv_delta_new(&step->scratch, reader->width);
  MvHashTable seen = {
      .arena = &step->scratch, .width = reader->width, .state_size = sizeof(Passed)};
  for (uint32_t i = 0; i < wanted->table.count && mv_ok(step->ctx); i++) {
    for (reader->seek(reader, mv_delta_row(wanted, i)); mv_next(reader);) {
      Passed *copies = mv_hash_state(&seen, reader->row);
      if (!copies) return NULL;
      if (copies->lookup != i) *copies = (Passed){.lookup = i};
      mv_delta_raise(found, reader->row, ++copies->count);
      mv_spend(step, MV_COST_IN_SEQUENCE);
    }
  }
  return found;
}

void mv_add_found(MvStep *step, MvRows *reader, const MvDelta *wanted, MvDelta *affected) {
  const MvDelta *found = NULL;
  do {
    found = mv_ok(step->ctx) ? find_rows(step, reader, wanted) : NULL;
  } while (mv_run_pending_scans(step));
  mv_delta_unite(affected, found);
}

void mv_add_affected(MvStep *step, const MvNode *node, int from, const MvHop *hop,
                     MvVersion version, MvDelta *affected) {
  const MvNode *changed = node->inputs[from].node;
  const MvNode *target = hop->access->node;
  MvDelta *wanted = mv_delta_new(&step->scratch, hop->arguments.count);
  if (!wanted) return;
  if (hop->arguments.count == 0) {
    /* Better to give up now than halfway. */
    mv_spend(step, mv_node_size(step, target));
    mv_delta_add(wanted, NULL, 1);
    mv_add_found(step, mv_whole_reader(step, target, version), wanted, affected);
    return;
  }
  MvRows *values =
      mv_evaluated_rows(step, changed, &hop->arguments, mv_result_of(step, changed)->delta);
  while (mv_next(values)) mv_delta_add(wanted, values->row, 1);
  mv_add_found(step, mv_reader(step, hop->access, version, false), wanted, affected);
}
