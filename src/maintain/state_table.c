#include "maintain/state_table.h"

#include "base/sql.h"
#include "rows/feed.h"

static bool is_stored_column(const MvGraph *graph, const MvNode *node, int column) {
  return node->kind != MV_NODE_SORT || !mv_column_list_has(&graph->outputs, column);
}

bool mv_needs_state_table(const MvGraph *graph, const MvNode *node) {
  for (int i = 0; node->kind == MV_NODE_SORT && i < node->live.count; i++)
    if (is_stored_column(graph, node, node->live.items[i])) return true;
  return mv_has_state(node);
}

static MvNames stored_names(MvCtx *ctx, const MvGraph *graph, const MvNode *node) {
  MvNames names = {0};
  for (int i = 0; i < node->live.count; i++)
    if (is_stored_column(graph, node, node->live.items[i]))
      MV_APPEND(ctx, names.items, names.count, node->shape.columns[i].name);
  if (node->kind == MV_NODE_AGGREGATE) MV_APPEND(ctx, names.items, names.count, "accumulators");
  return names;
}

sqlite3_stmt *mv_select_stored(MvStep *step, const MvNode *node, const char *rest) {
  MvCtx *ctx = step->ctx;
  MvNames names = stored_names(ctx, step->graph, node);
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendf(sql, "SELECT %srowid FROM %s AS i0 WHERE 1",
                      mv_names_join(ctx, &names, "%s, ", ""),
                      mv_state_table_sql(ctx, step->state, node));
  for (int i = 0; rest && i < node->keys.count; i++) {
    const MvNodeColumn *key = &node->columns[node->keys.items[i]];
    sqlite3_str_appendf(sql, " AND %s COLLATE \"%w\" IS ?%d", key->name, key->type.collation,
                        i + 1);
  }
  sqlite3_str_appendf(sql, "%s", rest);
  return mv_prepare(ctx, mv_finish(ctx, sql), NULL);
}

void mv_seek_keys(MvStep *step, const MvNode *node, sqlite3_stmt *stmt, const MvValue *keys) {
  sqlite3_reset(stmt);
  mv_spend(step, MV_COST_AT_RANDOM);
  for (int i = 0; i < node->keys.count && mv_ok(step->ctx); i++)
    mv_check_rc(step->ctx, mv_value_bind(stmt, i + 1, &keys[i]));
}

int64_t mv_spool_stored(MvStep *step, const MvNode *node, MvRows *stored, MvSpool *spool,
                        int64_t most) {
  int64_t count = 0;
  for (; count < most && mv_ok(step->ctx) && mv_next(stored); count++) {
    mv_spend(step, MV_COST_IN_SEQUENCE);
    mv_spool_add_row(spool, stored->row, mv_state_width(node), stored->id);
  }
  return count;
}

MvHashTable mv_node_key_table(MvStep *step, const MvNode *node, size_t state_size) {
  MvKeyOrder *order = mv_alloc(step->ctx, sizeof *order * (size_t)node->keys.count);
  for (int i = 0; order && i < node->keys.count; i++)
    order[i].collation = mv_collation_of(node->columns[node->keys.items[i]].type.collation);
  return (MvHashTable){
      .arena = &step->scratch, .order = order, .width = node->keys.count, .state_size = state_size};
}

void mv_node_keys(const MvNode *node, const MvNode *from, const MvValue *row, MvValue *keys) {
  for (int i = 0; i < node->keys.count; i++) {
    int column = node->keys.items[i];
    keys[i] =
        row[mv_slot(from, from == node ? column : mv_plain_column(node->columns[column].value))];
  }
}

MvDelta *mv_passed_changes(MvStep *step, const MvNode *node) {
  const MvNode *input = node->inputs[0].node;
  int width = 0;
  while (width < node->live.count && node->live.items[width] < node->passed) width++;
  MvDelta *changes = mv_delta_new(&step->scratch, width);
  MvValue *row = mv_alloc(step->ctx, sizeof *row * (size_t)width);
  for (MvRows *rows = mv_delta_rows(step->ctx, mv_result_of(step, input)->delta); mv_next(rows);) {
    for (int i = 0; i < width; i++) row[i] = rows->row[mv_slot(input, node->live.items[i])];
    mv_delta_add(changes, row, rows->id);
  }
  return changes;
}

MvSpool *mv_step_spool(MvStep *step) {
  MvSpool *spool = mv_ok(step->ctx) ? mv_spool_new(step->workspace, true) : NULL;
  if (spool) spool->unhashed = true;
  if (!spool) mv_fail_memory(step->ctx);
  return spool;
}

/* A row that keeps its stable columns is updated in place, which leaves their index alone. */
static bool is_stable(const MvNode *node, int slot) {
  if (slot == node->shape.count) return false;
  int column = node->live.items[slot];
  if (node->kind == MV_NODE_AGGREGATE || node->aggregates)
    return mv_column_list_has(&node->keys, column);
  return node->passed == 0 || column < node->passed;
}

/* A stored row that waits for a new row with its stable columns. They are taken in their order. */
typedef struct OldRow {
  struct OldRow *next;
  int64_t rowid;
  uint8_t bytes[];
} OldRow;

typedef struct OldRows {
  OldRow *first;
  OldRow *last;
} OldRows;

typedef struct Replacement {
  MvStep *step;
  const MvNode *node;
  int width;
  MvColumnList stable; /* slots */
  MvValue *values;     /* room for a row */
  MvHashTable waiting;
  MvSpool *removed;
  MvSpool *updated;
  MvSpool *added;
} Replacement;

static const MvValue *stable_values(const Replacement *job, const MvValue *row) {
  for (int i = 0; i < job->stable.count; i++) job->values[i] = row[job->stable.items[i]];
  return job->values;
}

static void await_new_row(Replacement *job, const MvRows *stored) {
  size_t size = sizeof(OldRow);
  for (int i = 0; i < job->width; i++) size += mv_encoded_limit(&stored->row[i]);
  OldRows *rows = mv_hash_state(&job->waiting, stable_values(job, stored->row));
  OldRow *old = mv_arena_need(&job->step->scratch, size);
  if (!rows || !old) return;
  old->rowid = stored->id;
  mv_row_encode(old->bytes, stored->row, job->width);
  *(rows->last ? &rows->last->next : &rows->first) = old;
  rows->last = old;
}

static void place_new_row(Replacement *job, const MvValue *row) {
  MvDelta *delta = mv_result_of(job->step, job->node)->delta;
  MvHashGroup *group = mv_hash_find(&job->waiting, stable_values(job, row));
  OldRows *rows = group ? mv_hash_group_state(group) : NULL;
  const OldRow *old = rows ? rows->first : NULL;
  if (old) {
    rows->first = old->next;
    mv_row_decode(old->bytes, job->values, job->width);
    if (mv_rows_identical(job->values, row, job->width)) return;
    mv_delta_add(delta, job->values, -1);
  }
  mv_delta_add(delta, row, 1);
  mv_spool_add_row(old ? job->updated : job->added, row, job->width, old ? old->rowid : 0);
}

static void remove_unclaimed_rows(Replacement *job) {
  for (uint32_t i = 0; i < job->waiting.count; i++) {
    const OldRows *rows = mv_hash_group_state(job->waiting.groups[i]);
    for (const OldRow *old = rows->first; old && mv_ok(job->step->ctx); old = old->next) {
      mv_row_decode(old->bytes, job->values, job->width);
      mv_delta_add(mv_result_of(job->step, job->node)->delta, job->values, -1);
      mv_spool_add_row(job->removed, NULL, 0, old->rowid);
    }
  }
}

void mv_replace_rows(MvStep *step, const MvNode *node, MvRows *stored, const MvSpool *now) {
  MvCtx *ctx = step->ctx;
  Replacement job = {.step = step,
                     .node = node,
                     .width = mv_state_width(node),
                     .removed = mv_step_spool(step),
                     .updated = mv_step_spool(step),
                     .added = mv_step_spool(step)};
  job.values = mv_alloc(ctx, sizeof(MvValue) * (size_t)job.width);
  for (int i = 0; i < job.width; i++)
    if (is_stable(node, i)) MV_APPEND(ctx, job.stable.items, job.stable.count, i);
  job.waiting = (MvHashTable){
      .arena = &step->scratch, .width = job.stable.count, .state_size = sizeof(OldRows)};
  while (mv_ok(ctx) && mv_next(stored)) await_new_row(&job, stored);
  for (MvRows *rows = mv_ok(ctx) ? mv_spool_rows(ctx, now, job.width, 0) : NULL;
       mv_ok(ctx) && mv_next(rows);)
    place_new_row(&job, rows->row);
  remove_unclaimed_rows(&job);
  mv_result_of(step, node)->change =
      (MvStateChange){.removed = job.removed, .updated = job.updated, .added = job.added};
}

static const char *columns_definition(MvCtx *ctx, const MvGraph *graph, const MvNode *node) {
  MvNames names = stored_names(ctx, graph, node);
  return mv_format(ctx, "(%s)",
                   names.count > 0 ? mv_names_join(ctx, &names, "%s", ", ") : "unused");
}

static const char *index_definition(MvCtx *ctx, const MvNode *node, int index) {
  MvStrings terms = {0};
  for (int i = 0; i < node->indexes[index].count; i++) {
    const MvSortKey *key = &node->indexes[index].items[i];
    MV_APPEND(ctx, terms.items, terms.count,
              mv_format(ctx, "%s COLLATE \"%w\"", node->columns[key->column].name, key->collation));
  }
  return mv_format(ctx, "(%s)", mv_strings_join(ctx, &terms, "%s", ", "));
}

const char *mv_state_indexes(MvCtx *ctx, const MvNode *node) {
  const char *text = "";
  for (int i = 0; i < node->index_count; i++)
    text = mv_format(ctx, "%s%s", text, index_definition(ctx, node, i));
  return text;
}

static bool is_defined_as(MvCtx *ctx, const char *name, const char *definition) {
  return mv_same_text(strchr(mv_object(ctx, "main", name).sql, '('), definition);
}

bool mv_state_is_intact(MvCtx *ctx, const MvGraph *graph, const char *state) {
  bool is_intact = mv_has_prefix(state, "_mv_state_");
  for (int i = 0; i < graph->count && is_intact; i++) {
    const MvNode *node = graph->nodes[i];
    const char *name = mv_format(ctx, "%s_%d", state, i + 1);
    if (mv_needs_state_table(graph, node))
      is_intact = is_defined_as(ctx, name, columns_definition(ctx, graph, node));
    for (int j = 0; j < node->index_count && is_intact; j++)
      is_intact = is_defined_as(ctx, mv_format(ctx, "%s_index%d", name, j + 1),
                                index_definition(ctx, node, j));
  }
  return is_intact;
}

const char *mv_new_state_name(MvCtx *ctx, int64_t view_id) {
  for (int number = 1;; number++) {
    const char *name = mv_format(ctx, "_mv_state_%lld_%d", (sqlite3_int64)view_id, number);
    if (!mv_select_int(ctx, "SELECT 1 FROM main.sqlite_master WHERE lower(name) GLOB ?1 || '_*'",
                       MV_BIND(mv_text(name))))
      return name;
  }
}

/* Runs the statement for each row, whose id is ?1 and whose values follow. */
static void write_each_row(MvCtx *ctx, const char *sql, const MvSpool *spool, int width) {
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, NULL);
  int count = sqlite3_bind_parameter_count(stmt);
  for (MvRows *rows = mv_spool_rows(ctx, spool, width, 0); mv_ok(ctx) && mv_next(rows);) {
    mv_rebind(ctx, stmt, MV_BIND(mv_int(rows->id)));
    for (int i = 0; i < width && i + 2 <= count; i++)
      mv_check_rc(ctx, mv_value_bind(stmt, i + 2, &rows->row[i]));
    mv_step_all(ctx, stmt);
  }
  mv_release(ctx, stmt);
}

static void update_stored_rows(MvCtx *ctx, const MvNode *node, const char *table,
                               const MvNames *names, const MvSpool *rows) {
  MvStrings assignments = {0};
  for (int i = 0; i < names->count; i++)
    if (!is_stable(node, i))
      MV_APPEND(ctx, assignments.items, assignments.count,
                mv_format(ctx, "%s = ?%d", names->items[i], i + 2));
  write_each_row(ctx,
                 mv_format(ctx, "UPDATE %s SET %s WHERE rowid = ?1", table,
                           mv_strings_join(ctx, &assignments, "%s", ", ")),
                 rows, names->count);
}

/* A Sort's rows have the rowids of the view's. */
static void insert_stored_rows(MvCtx *ctx, const MvNode *node, const char *table,
                               const MvNames *names, const MvSpool *rows) {
  MvShape shape = mv_shape_numbered(ctx, mv_state_width(node));
  MvStrings values = {0};
  for (int i = 0; i < names->count && mv_ok(ctx); i++) {
    int slot = mv_shape_find(&node->shape, names->items[i]);
    MV_APPEND(ctx, values.items, values.count,
              shape.columns[slot < 0 ? node->shape.count : slot].name);
  }
  const char *sql =
      mv_format(ctx, "INSERT INTO %s(%srowid) SELECT %s%s FROM %s(?1)", table,
                mv_names_join(ctx, names, "%s, ", ""), mv_strings_join(ctx, &values, "%s, ", ""),
                node->kind == MV_NODE_SORT ? "_mv_id" : "NULL", mv_feed(ctx, &shape));
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, NULL);
  mv_feed_bind(ctx, stmt, 1, mv_spool_rows(ctx, rows, shape.count, 0));
  mv_step_all(ctx, stmt);
  mv_release(ctx, stmt);
}

static bool has_rows(const MvSpool *spool) {
  return spool && spool->count > 0;
}

static void write_state_table(MvCtx *ctx, const MvGraph *graph, const MvNode *node,
                              const char *state, MvStateChange change) {
  const char *table = mv_state_table_sql(ctx, state, node);
  MvNames names = stored_names(ctx, graph, node);
  if (change.replaces_all) mv_exec(ctx, mv_format(ctx, "DELETE FROM %s", table), NULL);
  if (has_rows(change.removed))
    write_each_row(ctx, mv_format(ctx, "DELETE FROM %s WHERE rowid = ?1", table), change.removed,
                   0);
  if (has_rows(change.updated)) update_stored_rows(ctx, node, table, &names, change.updated);
  if (has_rows(change.added)) insert_stored_rows(ctx, node, table, &names, change.added);
}

void mv_write_state(MvCtx *ctx, const MvGraph *graph, const MvNodeResult *results,
                    const char *state, bool is_new) {
  for (int i = 0; i < graph->count && mv_ok(ctx); i++) {
    const MvNode *node = graph->nodes[i];
    if (!mv_needs_state_table(graph, node)) continue;
    if (is_new)
      mv_script(ctx, mv_format(ctx, "CREATE TABLE %s%s", mv_state_table_sql(ctx, state, node),
                               columns_definition(ctx, graph, node)));
    write_state_table(ctx, graph, node, state, results[i].change);
    for (int j = 0; j < node->index_count && is_new; j++)
      mv_script(ctx, mv_format(ctx, "CREATE INDEX main.\"%w_%d_index%d\" ON \"%w_%d\"%s", state,
                               i + 1, j + 1, state, i + 1, index_definition(ctx, node, j)));
  }
}
