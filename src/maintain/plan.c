#include "maintain/plan.h"

#include "base/memo.h"
#include "bind/term.h"
#include "capture/source.h"
#include "lower/lower.h"
#include "lower/route.h"
#include "maintain/clock.h"
#include "maintain/describe.h"
#include "maintain/functions.h"
#include "maintain/hazards.h"
#include "maintain/reads.h"
#include "schema/inputs.h"
#include "trust/pin.h"
#include "trust/volatility.h"

/* Returns the first virtual table among the inputs, or NULL. */
static const char *read_inputs(MvCtx *ctx, MvTrackingPlan *plan, const char *sql) {
  const char *virtual_table = NULL;
  plan->signature = "";
  MvObjects inputs = mv_all_inputs(ctx, sql);
  for (int i = 0; i < inputs.count && !plan->untrackable; i++) {
    const MvObject *input = &inputs.items[i];
    const MvTrackedTable *table = NULL;
    if (!mv_same_name(input->schema, "main"))
      plan->untrackable =
          mv_format(ctx, "it reads '%s' in an attached database, where triggers cannot reach",
                    mv_object_label(ctx, input));
    else if (input->kind == MV_OBJECT_VIEW)
      plan->signature = mv_format(ctx, "%s%s;", plan->signature, input->sql);
    else if (input->kind == MV_OBJECT_TABLE && (table = mv_tracked_table(ctx, input->name)))
      plan->untrackable = table->obstacle;
    else if (input->kind != MV_OBJECT_NONE && !mv_is_pure_function_table(input) && !virtual_table)
      virtual_table = input->name;
    if (table) MV_APPEND(ctx, plan->tables, plan->table_count, table);
  }
  return virtual_table;
}

/* The memo's result, or NULL with the reason as the plan's obstacle. */
static const void *try_to_make(MvCtx *ctx, MvTrackingPlan *plan, MvMemoBuilder *build,
                               const char *sql) {
  MvCtx trial = mv_child(ctx);
  mv_memo(&trial, build, sql, NULL);
  if (!mv_ok(&trial)) plan->obstacle = mv_copy(ctx, mv_error(&trial));
  return mv_tried(ctx, &trial) ? mv_memo(ctx, build, sql, NULL) : NULL;
}

static const void *read_tree(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  return mv_any_tree(ctx, sql);
}

static const void *make_graph(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  const MvTree *tree = mv_memo(ctx, read_tree, sql, NULL);
  const char *hazard = tree ? mv_find_hazard(ctx, tree) : NULL;
  if (hazard) mv_fail_code(ctx, MV_UNSUPPORTED, "%s", hazard);
  if (!mv_graph_functions_work(ctx))
    mv_fail_code(ctx, MV_UNSUPPORTED, "the authorizer hides a function that it needs");
  return mv_ok(ctx) ? mv_lower(ctx, tree) : NULL;
}

static void adopt_tree(MvCtx *ctx, MvTrackingPlan *plan, const MvTree *tree) {
  MvClockUse clock = mv_clock_use(ctx, tree);
  plan->untrackable = clock.doubt;
  plan->clock_tests = clock.tests;
  plan->table_count = 0;
  plan->tables = NULL;
  for (int i = 0; i < tree->table_count; i++)
    MV_APPEND(ctx, plan->tables, plan->table_count,
              mv_tracked_table(ctx, tree->tables[i].object.name));
}

/* A column that is declared BLOB is made for streaming. An untyped one is watched for blobs. */
static void judge_streamable(MvCtx *ctx, MvTrackingPlan *plan, int table, const MvNames *columns) {
  const MvBaseTable *base = &plan->tables[table]->base;
  MvNames untyped = {0};
  for (int i = 0; i < columns->count; i++) {
    const MvColumn *column = &base->shape.columns[mv_shape_find(&base->shape, columns->items[i])];
    if (column->affinity != MV_AFFINITY_NONE) continue;
    mv_names_add(ctx, &untyped, column->name);
    if (mv_is_declared_blob(column))
      plan->untrackable = mv_format(
          ctx,
          "it reads the BLOB column '%s' of '%s', which a blob handle can write without a trigger; an index on the column rules that out",
          column->name, base->object.name);
  }
  /* Blobs sort after all other values. */
  if (untyped.count > 0)
    plan->blob_tests[table] = mv_names_join(ctx, &untyped, "t.\"%w\" COLLATE BINARY > x''", " OR ");
}

static void note_reads(MvCtx *ctx, MvTrackingPlan *plan, const MvTree *tree) {
  plan->columns = mv_alloc(ctx, sizeof *plan->columns * (size_t)plan->table_count);
  plan->blob_tests = mv_alloc(ctx, sizeof *plan->blob_tests * (size_t)plan->table_count);
  for (int i = 0; i < plan->table_count && mv_ok(ctx); i++) {
    MvReads reads = mv_reads_of(ctx, tree, i, plan->tables[i]);
    plan->columns[i] = reads.columns;
    judge_streamable(ctx, plan, i, &reads.streamable);
  }
}

/* A Table node needs the old values of its live columns. A Whole node needs only to know that one
 * of those that it may read has changed. */
static void note_logged_columns(MvTrackingPlan *plan) {
  const MvGraph *graph = plan->graph;
  MvTableSet read_whole = 0;
  for (int i = 0; i < graph->count; i++)
    if (graph->nodes[i]->kind == MV_NODE_WHOLE) read_whole |= graph->nodes[i]->tables;
  for (int i = 0; i < plan->table_count; i++)
    if (!(read_whole >> i & 1))
      memset(plan->columns[i], MV_COLUMN_UNREAD, (size_t)plan->tables[i]->base.shape.count);
  for (int i = 0; i < graph->count; i++) {
    const MvNode *node = graph->nodes[i];
    for (int j = 0; node->kind == MV_NODE_TABLE && j < node->table->shape.count; j++)
      if (node->columns[j].is_live) plan->columns[node->table_position][j] = MV_COLUMN_LOGGED;
  }
}

/* If no key of the result shows in the view, only all its columns tell its rows apart. */
static MvColumnList key_of_view(MvCtx *ctx, const MvGraph *graph) {
  MvColumnList key = {0};
  bool shows = mv_likely_key(ctx, graph->root, &key);
  for (int i = 0; i < key.count; i++) shows &= mv_column_list_has(&graph->outputs, key.items[i]);
  MvColumnList taken = {0};
  MvColumnList columns = {0};
  for (int i = 0; i < graph->outputs.count; i++) {
    int output = graph->outputs.items[i];
    if ((shows && !mv_column_list_has(&key, output)) || mv_column_list_has(&taken, output))
      continue;
    MV_APPEND(ctx, taken.items, taken.count, output);
    MV_APPEND(ctx, columns.items, columns.count, i);
  }
  return columns;
}

/* Without a graph, a run can at best be skipped, and only if nothing but its tables can change it.
 */
static const char *changes_by_itself(MvCtx *ctx, const char *sql, const char *virtual_table) {
  const char *volatile_part = mv_volatile_part(ctx, sql);
  if (volatile_part)
    return mv_format(ctx, "the query uses %s, so its result can change by itself", volatile_part);
  return virtual_table
             ? mv_format(ctx, "it reads the virtual table '%s', which cannot have triggers",
                         virtual_table)
             : NULL;
}

static const void *make_tracking_plan(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvTrackingPlan *plan = mv_alloc(ctx, sizeof *plan);
  const char *virtual_table = plan ? read_inputs(ctx, plan, sql) : NULL;
  if (!plan || plan->untrackable) return plan;
  const char *pinned = mv_pinned(ctx, sql);
  const MvTree *tree = try_to_make(ctx, plan, read_tree, pinned);
  if (tree) plan->graph = try_to_make(ctx, plan, make_graph, pinned);
  if (!plan->graph) plan->untrackable = changes_by_itself(ctx, sql, virtual_table);
  if (!plan->untrackable && tree) adopt_tree(ctx, plan, tree);
  if (!plan->untrackable && !tree && mv_calls_date_function(ctx, sql))
    plan->untrackable = mv_format(
        ctx,
        "a date function could be handed a word such as 'now', which cannot be ruled out because %s",
        plan->obstacle);
  if (!plan->untrackable) note_reads(ctx, plan, tree);
  if (plan->untrackable) plan->graph = NULL;
  if (plan->untrackable || !mv_ok(ctx)) return plan;
  if (plan->graph) {
    note_logged_columns(plan);
    plan->identity = mv_graph_identity(ctx, plan->graph);
    plan->key = key_of_view(ctx, plan->graph);
  }
  for (int i = 0; i < plan->table_count; i++)
    for (int j = 0; j < plan->tables[i]->base.shape.count; j++)
      if (mv_key_position(plan->tables[i], j) >= 0) plan->columns[i][j] = MV_COLUMN_UNREAD;
  return plan;
}

const MvTrackingPlan *mv_tracking_plan(MvCtx *ctx, const char *sql) {
  return mv_memo(ctx, make_tracking_plan, sql, NULL);
}
