/* The Partition node, for what only SQLite can compute: it runs the node's SQL on all the rows that
 * have an affected key, and compares the result with what is stored for those keys. A Whole node is
 * the same with no key and no input. */
#include "base/sql.h"
#include "maintain/batched_scan.h"
#include "maintain/nodes.h"
#include "maintain/reader.h"
#include "maintain/state_table.h"
#include "maintain/statement.h"

/* SELECT i0."k" AS c0, group_concat(i0."v") AS c2, count(*) FROM <rows> AS i0 GROUP BY i0."k"
 *
 * The count keeps it an aggregate if nothing uses the others. */
static const MvSpool *compute_partitions(MvStatement *statement, const MvNode *node,
                                         const char *from) {
  MvStep *step = statement->step;
  MvCtx *ctx = step->ctx;
  const MvNode *input = node->inputs[0].node;
  if (node->order.count > 0)
    from =
        mv_format(ctx, "(SELECT %s FROM %s AS i0%s LIMIT -1 OFFSET 0)", mv_columns_sql(ctx, input),
                  from, mv_order_sql(ctx, input, node->order.items, node->order.count));
  MvStrings groups = {0};
  for (int i = 0; i < node->groups.count; i++)
    MV_APPEND(ctx, groups.items, groups.count,
              mv_scalar_sql(statement, node, node->columns[node->groups.items[i]].value));
  const char *outputs = mv_outputs_sql(statement, node);
  const char *sql =
      mv_format(ctx, "SELECT %s%s%s FROM %s AS i0%s%s%s", outputs, *outputs ? ", " : "",
                node->aggregates ? "count(*)" : "0", from, mv_where_sql(statement, node),
                groups.count ? " GROUP BY " : "", mv_strings_join(ctx, &groups, "%s", ", "));
  return mv_settled_rows(
      step, mv_statement_rows(ctx, mv_statement_prepare(statement, sql), node->shape.count),
      node->shape.count);
}

const MvSpool *mv_build_partition(MvStep *step, const MvNode *node) {
  MvStatement statement = {.step = step, .reads_all = true};
  return compute_partitions(&statement, node,
                            mv_whole_sql(&statement, node->inputs[0].node, false));
}

static void add_keys_of(MvStep *step, const MvNode *node, const MvDelta *rows, MvHashTable *keys,
                        MvValue *key) {
  for (MvRows *row = mv_delta_rows(step->ctx, rows); mv_next(row);) {
    mv_node_keys(node, node->inputs[0].node, row->row, key);
    mv_hash_state(keys, key);
  }
}

static const MvSpool *rows_with_keys(MvStep *step, const MvNode *node, MvHashTable *keys,
                                     MvValue *key) {
  const MvNode *input = node->inputs[0].node;
  MvRows *reader = mv_reader(step, node->by_keys, MV_AS_IT_IS, false);
  MvSpool *rows = mv_step_spool(step);
  if (!mv_ok(step->ctx)) return NULL;
  do {
    mv_spool_clear(rows);
    for (uint32_t i = 0; i < keys->count; i++) {
      for (reader->seek(reader, keys->groups[i]->keys); mv_next(reader);) {
        mv_node_keys(node, input, reader->row, key);
        if (mv_hash_find(keys, key) == keys->groups[i])
          mv_spool_add_row(rows, reader->row, input->shape.count, 0);
      }
    }
  } while (mv_run_pending_scans(step));
  return rows;
}

void mv_step_partition(MvStep *step, const MvNode *node) {
  MvCtx *ctx = step->ctx;
  const MvNode *input = node->inputs[0].node;
  if (node->keys.count == 0)
    mv_fail_code(ctx, MV_TOO_COSTLY,
                 node->aggregates ? "its aggregates need all the rows"
                                  : "no equality tells which rows its subquery bears on");
  MvHashTable keys = mv_node_key_table(step, node, 0);
  MvValue *key = mv_alloc(ctx, sizeof *key * (size_t)node->keys.count);
  add_keys_of(step, node, mv_result_of(step, input)->delta, &keys, key);
  add_keys_of(step, node, mv_affected_by_probes(step, node, MV_AS_IT_IS), &keys, key);
  if (keys.count == 0) return;
  const MvSpool *rows = rows_with_keys(step, node, &keys, key);
  if (!mv_ok(ctx)) return;
  MvStatement statement = {.step = step};
  const MvSpool *now = compute_partitions(
      &statement, node,
      mv_stream_sql(&statement, input, mv_spool_rows(ctx, rows, input->shape.count, 0)));
  MvSpool *old = mv_step_spool(step);
  sqlite3_stmt *lookup = mv_select_stored(step, node, "");
  MvRows *stored = mv_statement_rows(ctx, lookup, node->shape.count);
  for (uint32_t i = 0; i < keys.count && mv_ok(ctx); i++) {
    mv_seek_keys(step, node, lookup, keys.groups[i]->keys);
    mv_spool_stored(step, node, stored, old, INT64_MAX);
  }
  if (mv_ok(ctx)) mv_replace_rows(step, node, mv_spool_rows(ctx, old, node->shape.count, 0), now);
}

/* The query around a recursion may be what ends it, as by LIMIT. */
static int64_t most_whole_rows(const MvStep *step) {
  enum { FEWEST_ROWS = 1000000, ROWS_FOR_EACH_SOURCE_ROW = 10 };
  return FEWEST_ROWS + ROWS_FOR_EACH_SOURCE_ROW * step->source_rows;
}

const MvSpool *mv_build_whole(MvStep *step, const MvNode *node) {
  MvCtx *ctx = step->ctx;
  int position = node->column_count - 1;
  MvSpool *content = mv_step_spool(step);
  MvValue *row = mv_alloc(ctx, sizeof *row * (size_t)node->shape.count);
  MvRows *rows = mv_statement_rows(ctx, mv_prepare(ctx, node->sql, NULL), position);
  while (mv_ok(ctx) && mv_ok(step->workspace->ctx) && mv_next(rows)) {
    for (int i = 0; i < node->live.count; i++) {
      int column = node->live.items[i];
      row[i] = column == position ? mv_int(content->count) : rows->row[column];
      if (!node->is_clock && !mv_affinity_keeps(ctx, node->shape.columns[i].affinity, &row[i]))
        mv_fail_code(ctx, MV_UNSUPPORTED,
                     "a subquery has a value that SQLite converts under some plans only");
    }
    mv_spool_add_row(content, row, node->shape.count, 0);
    if (content->count > most_whole_rows(step))
      mv_fail_code(ctx, MV_UNSUPPORTED, "a part of it has too many rows to be stored");
  }
  return mv_ok(ctx) ? content : NULL;
}
