/* The Window node. Its state has the rows of its input beside their window values, so the new input
 * of a partition is its stored rows with the changes made, and no index on a table is needed.
 * SQLite computes the affected partitions from those. Of a long one it may get only parts; see
 * maintain/window_part.h. */
#include "base/sql.h"
#include "maintain/nodes.h"
#include "maintain/state_table.h"
#include "maintain/statement.h"
#include "maintain/window_part.h"
#include "rows/feed.h"

/* SELECT i0."k" AS c0, rank() OVER (PARTITION BY i0."k" ORDER BY i0."v") AS c2, <id> FROM <rows> */
static MvRows *compute_windows(MvStatement *statement, const MvNode *node, const char *from,
                               const char *id, int sort_keys) {
  MvCtx *ctx = statement->step->ctx;
  const MvNode *input = node->inputs[0].node;
  if (sort_keys > 0)
    from = mv_format(ctx, "(SELECT *, %s AS _mv_id FROM %s AS i0%s LIMIT -1 OFFSET 0)", id, from,
                     mv_order_sql(ctx, input, node->order.items, sort_keys));
  const char *sql =
      mv_format(ctx, "SELECT %s, %s FROM %s AS i0", mv_outputs_sql(statement, node), id, from);
  return mv_statement_rows(ctx, mv_statement_prepare(statement, sql), node->shape.count);
}

static void spool_window_row(const MvNode *node, MvValue *row, MvSpool *spool) {
  if (node->limited_rank && row[mv_slot(node, node->limited_rank)].integer > node->limit)
    for (int i = 0; i < node->live.count; i++)
      if (node->live.items[i] >= node->passed) row[i] = mv_null();
  mv_spool_add_row(spool, row, node->shape.count, 0);
}

const MvSpool *mv_build_window(MvStep *step, const MvNode *node) {
  MvStatement statement = {.step = step, .reads_all = true};
  const char *from = mv_whole_sql(&statement, node->inputs[0].node, false);
  MvRows *rows = compute_windows(&statement, node, from, "0", node->written_order);
  MvSpool *content = mv_step_spool(step);
  while (mv_ok(step->ctx) && mv_ok(step->workspace->ctx) && mv_next(rows))
    spool_window_row(node, rows->row, content);
  return content;
}

typedef struct WindowStep {
  MvStep *step;
  const MvNode *node;
  MvDelta *changes;
  MvWindowParts parts;
  int *part_of; /* for each change, by its ordinal */
  MvSpool *old; /* the stored rows that are computed again */
  MvSpool *
      input; /* an id is twice the position of the row's part, and one more if it is only context */
} WindowStep;

typedef struct ChangedRows {
  MvSortedRow *items;
  int count;
} ChangedRows;

static void divide_into_parts(WindowStep *job, MvPartReader *reader) {
  MvCtx *ctx = job->step->ctx;
  MvHashTable partitions = mv_node_key_table(job->step, job->node, sizeof(ChangedRows));
  MvValue *key = mv_alloc(ctx, sizeof *key * (size_t)job->node->keys.count);
  job->part_of = mv_arena_need(&job->step->scratch, sizeof(int) * job->changes->table.count);
  for (MvRows *rows = mv_delta_rows(ctx, job->changes); mv_next(rows);) {
    mv_node_keys(job->node, job->node, rows->row, key);
    ChangedRows *changed = mv_hash_state(&partitions, key);
    if (changed)
      MV_APPEND(ctx, changed->items, changed->count,
                (MvSortedRow){.row = rows->row, .id = rows->ordinal});
  }
  for (uint32_t i = 0; i < partitions.count && mv_ok(ctx); i++) {
    const ChangedRows *changed = mv_hash_group_state(partitions.groups[i]);
    mv_divide_partition(reader, partitions.groups[i]->keys, changed->items, changed->count,
                        &job->parts, job->part_of);
  }
}

static void add_input_row(void *data, const MvWindowPart *part, const MvRows *stored,
                          bool is_context) {
  WindowStep *job = data;
  const MvDeltaEntry *change = is_context ? NULL : mv_delta_find(job->changes, stored->row);
  if (!is_context) mv_spool_add_row(job->old, stored->row, stored->width, stored->id);
  if (change && change->weight < 0)
    mv_delta_add(job->changes, stored->row, 1);
  else
    mv_spool_add_row(job->input, stored->row, job->changes->table.width,
                     2 * (part - job->parts.items) + is_context);
}

/* Rows that go from beyond the ranks that are read need only be found. */
static void find_unranked_rows(WindowStep *job, MvPartReader *reader, const MvValue *keys,
                               const MvValue *row, int64_t count) {
  int rank = mv_slot(job->node, job->node->limited_rank);
  MvRows *peers = mv_window_peers(reader, keys, row);
  while (count > 0 && mv_ok(job->step->ctx) && mv_next(peers)) {
    mv_spend(job->step, MV_COST_IN_SEQUENCE);
    if (peers->row[rank].type != SQLITE_NULL ||
        !mv_rows_identical(peers->row, row, job->changes->table.width))
      continue;
    mv_spool_add_row(job->old, peers->row, peers->width, peers->id);
    count--;
  }
  if (count > 0) mv_fail_inconsistent(job->step);
}

static void gather_input(WindowStep *job, MvPartReader *reader) {
  MvStep *step = job->step;
  divide_into_parts(job, reader);
  for (int i = 0; i < job->parts.count && mv_ok(step->ctx); i++) {
    if (job->node->limited_rank)
      mv_read_window_start(reader, &job->parts.items[i], job->changes, add_input_row, job);
    else
      mv_read_window_part(reader, &job->parts.items[i], add_input_row, job);
  }
  for (MvRows *rows = mv_delta_rows(step->ctx, job->changes); mv_next(rows);) {
    int64_t part = job->part_of[rows->ordinal];
    MV_ASSERT(part >= 0 && part < job->parts.count);
    if (rows->id < 0 && job->node->limited_rank)
      find_unranked_rows(job, reader, job->parts.items[part].keys, rows->row, -rows->id);
    else if (rows->id < 0)
      mv_fail_inconsistent(step);
    for (int64_t i = 0; i < rows->id && mv_ok(step->ctx); i++) {
      mv_spend(step, MV_COST_IN_SEQUENCE);
      mv_spool_add_row(job->input, rows->row, rows->width, 2 * part);
    }
  }
}

/* The columns that the node passes on, under the names that its input has for them. */
static const char *input_feed(MvCtx *ctx, const MvNode *node, int width) {
  MvShape shape = {0};
  for (int i = 0; i < width; i++) {
    MvColumn column = node->shape.columns[i];
    column.name = node->inputs[0].node->columns[node->live.items[i]].name;
    MV_APPEND(ctx, shape.columns, shape.count, column);
  }
  return mv_format(ctx, "%s(?1)", mv_feed(ctx, &shape));
}

void mv_step_window(MvStep *step, const MvNode *node) {
  MvCtx *ctx = step->ctx;
  WindowStep job = {.step = step,
                    .node = node,
                    .changes = mv_passed_changes(step, node),
                    .old = mv_step_spool(step),
                    .input = mv_step_spool(step)};
  if (!mv_ok(ctx) || job.changes->changed == 0) return;
  MvPartReader *reader = mv_part_reader(step, node);
  if (reader) gather_input(&job, reader);
  int width = job.changes->table.width;
  MvStatement statement = {
      .step = step, .streams = (MvRows *[]){mv_spool_rows(ctx, job.input, width, 0)}, .count = 1};
  MvRows *rows = compute_windows(&statement, node, input_feed(ctx, node, width), "i0._mv_id",
                                 node->order.count);
  MvSpool *now = mv_step_spool(step);
  while (mv_ok(ctx) && mv_next(rows)) {
    if (rows->id % 2) continue;
    mv_carry_into_row(reader, &job.parts.items[rows->id / 2], rows->row);
    spool_window_row(node, rows->row, now);
  }
  for (int i = 0; i < job.parts.count; i++) mv_confirm_part_end(reader, &job.parts.items[i]);
  if (mv_ok(ctx))
    mv_replace_rows(step, node, mv_spool_rows(ctx, job.old, node->shape.count, 0), now);
}
