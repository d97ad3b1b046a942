#include "maintain/describe.h"

#include "base/hash.h"
#include "base/json.h"
#include "maintain/state_table.h"

/* Raise it when the same graph would store other rows, or store them otherwise. */
enum { STATE_VERSION = 1 };

typedef struct Description {
  const char *noun;
  const char *does;
  const char *stores;
  const char *cost;
} Description;

static Description describe_join(const MvNode *node) {
  if (node->input_count > 1)
    return (Description){"a join", "joins its inputs",
                         .cost = "the rows that each changed row joins with"};
  if (node->conditions.count > 0)
    return (Description){"a filter", "filters rows", .cost = "the changed rows"};
  return (Description){"a select list", "computes columns", .cost = "the changed rows"};
}

static Description describe_aggregate(const MvNode *node) {
  if (node->live.count == 0 || node->live.items[node->live.count - 1] < node->passed)
    return (Description){"a count of distinct rows", "keeps distinct rows",
                         "each distinct row, with its count", "the changed rows"};
  return (Description){
      "an aggregate", "adjusts counts, exact sums and extremes",
      node->keys.count > 0 ? "a row for each group" : "one row",
      node->last_extreme
          ? "the changed rows; a group that loses all its spare extremes is read again"
          : "the changed rows"};
}

static Description describe_partition(const MvNode *node) {
  const char *cost = node->aggregates ? "all the rows of each affected group"
                                      : "its subqueries, for each row with an affected key";
  if (node->keys.count == 0 || node->is_volatile) cost = "all of its input";
  if (node->aggregates)
    return (Description){"a grouping", "has SQLite compute the affected groups again",
                         "a row for each group", cost};
  return (Description){"a subquery for each row",
                       "runs correlated subqueries again for the affected rows", "its result",
                       cost};
}

static Description describe_window(const MvNode *node) {
  const char *cost = "all the rows of each affected partition";
  if (node->sequence.count > 0) cost = "the rows whose frames or ranks a changed row bears on";
  if (node->limited_rank) cost = "the changed rows, and the first rows of their partitions";
  return (Description){"a window", "computes window functions",
                       "its input's rows, with their window values", cost};
}

static Description describe_node(MvCtx *ctx, const MvGraph *graph, const MvNode *node) {
  switch (node->kind) {
  case MV_NODE_TABLE:
    return (Description){mv_format(ctx, "the table '%s'", node->table->object.name),
                         mv_format(ctx, "reads the changes to '%s'", node->table->object.name),
                         .cost = "the rows that changed in a column that is used"};
  case MV_NODE_OUTER:
    return (Description){"an outer join", "joins its inputs, keeping rows without a match",
                         .cost = "the rows that each changed row joins with"};
  case MV_NODE_SUBQUERY:
    return (Description){
        "a subquery", "tests the rows of its first input against the others",
        .cost = "the changed rows, and those on which a change to another input bears"};
  case MV_NODE_UNION:
    return (Description){"a union", "puts its inputs together", .cost = "the changed rows"};
  case MV_NODE_AGGREGATE:
    return describe_aggregate(node);
  case MV_NODE_PARTITION:
    return describe_partition(node);
  case MV_NODE_WINDOW:
    return describe_window(node);
  case MV_NODE_TOP:
    return (Description){"a LIMIT", "keeps the first rows",
                         "the rows up to the limit, and spare ones",
                         "the stored rows; all of its input when the spare ones run out"};
  case MV_NODE_WHOLE:
    if (node->is_clock)
      return (Description){"the clock",
                           mv_format(ctx, "evaluates %s", node->sql + strlen("SELECT ")),
                           "its last value", "nothing while that stays the same"};
    return (Description){"a part that cannot be followed",
                         mv_format(ctx, "runs a part of the query whole, because %s", node->why),
                         "its result",
                         node->is_volatile ? "all of that part, in every run"
                                           : "all of that part, if what it reads has changed"};
  case MV_NODE_BAND:
    return (Description){"the rows near a bound",
                         "keeps the rows that a moving bound will reach next",
                         "at most about 1/64 of its input",
                         "the changed rows; scans of its input when the bound leaves them"};
  case MV_NODE_SORT:
    return (Description){
        "the order of the rows", "keeps the rowids in order",
        mv_needs_state_table(graph, node) ? "the sort keys that the view leaves out" : NULL,
        "a search for each changed row"};
  default:
    return describe_join(node);
  }
}

static bool takes_a_scan(const MvAccess *access) {
  return access && access->cost == MV_BY_SCAN;
}

static bool has_lookup_by_scan(const MvNode *node) {
  bool scans =
      node->kind == MV_NODE_PARTITION && node->keys.count > 0 && takes_a_scan(node->by_keys);
  for (int i = 0; i < node->input_count; i++) {
    const MvInput *input = &node->inputs[i];
    for (int j = 0; input->route && j < input->route->count; j++)
      scans |= takes_a_scan(input->route->hops[j].access);
    scans |= input->back && input->threshold_count == 0 && takes_a_scan(input->back->access);
    scans |= input->forward && input->links.count > 0 && takes_a_scan(input->forward->access);
  }
  return scans;
}

static const char *step_json(MvCtx *ctx, const MvGraph *graph, const MvNode *node) {
  Description description = describe_node(ctx, graph, node);
  MvStrings inputs = {0};
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i].is_live && node->inputs[i].node->kind != MV_NODE_FUNCTION)
      MV_APPEND(ctx, inputs.items, inputs.count,
                mv_format(ctx, "%d", node->inputs[i].node->number + 1));
  if (has_lookup_by_scan(node))
    description.cost = mv_format(ctx, "%s; some changes take a scan of an input", description.cost);
  return mv_json_object(
      ctx, NULL,
      MV_FIELDS({"step", mv_int(node->number + 1)}, {"does", mv_text(description.does)},
                {"inputs", mv_text(mv_json_array(ctx, &inputs)), true},
                {"stores", mv_text(description.stores)}, {"cost", mv_text(description.cost)}));
}

const char *mv_steps_json(MvCtx *ctx, const MvGraph *graph) {
  MvStrings steps = {0};
  for (int i = 0; i < graph->count; i++)
    MV_APPEND(ctx, steps.items, steps.count, step_json(ctx, graph, graph->nodes[i]));
  return mv_json_array(ctx, &steps);
}

const char *mv_graph_summary(MvCtx *ctx, const MvGraph *graph) {
  MvStrings nouns = {0};
  for (int i = 0; i < graph->count; i++)
    mv_strings_add(ctx, &nouns, describe_node(ctx, graph, graph->nodes[i]).noun);
  return mv_format(ctx, "follows the changes through %s", mv_strings_join(ctx, &nouns, "%s", ", "));
}

static MvTableSet tables_without_state_between(const MvNode *node) {
  MvTableSet tables = node->kind == MV_NODE_TABLE ? node->tables : 0;
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i].is_live && !mv_has_state(node->inputs[i].node))
      tables |= tables_without_state_between(node->inputs[i].node);
  return tables;
}

MvTableSet mv_tables_read_whole(const MvGraph *graph) {
  MvTableSet tables = 0;
  for (int i = 0; i < graph->count; i++) {
    const MvNode *node = graph->nodes[i];
    if (node->kind == MV_NODE_WHOLE) tables |= node->tables;
    if (node->kind == MV_NODE_PARTITION && (node->keys.count == 0 || node->is_volatile))
      tables |= tables_without_state_between(node);
  }
  return tables;
}

const char *mv_whole_parts(MvCtx *ctx, const MvStep *step) {
  MvStrings parts = {0};
  for (int i = 0; i < step->graph->count; i++)
    if (step->results[i].why_whole)
      mv_strings_add(ctx, &parts,
                     mv_format(ctx, "step %d (%s) was computed whole: %s", i + 1,
                               describe_node(ctx, step->graph, step->graph->nodes[i]).noun,
                               step->results[i].why_whole));
  return mv_strings_join(ctx, &parts, "%s", "; ");
}

static void append_identity(sqlite3_str *text, MvScalar scalar) {
  for (int i = 0; i < scalar.count; i++)
    sqlite3_str_appendf(text, "%s<%d.%d>", scalar.pieces[i].text, scalar.pieces[i].input,
                        scalar.pieces[i].column);
  sqlite3_str_appendall(text, ";");
}

static void append_node_identity(sqlite3_str *text, const MvNode *node) {
  sqlite3_str_appendf(text, "\n%d %d %lld %lld %s %s", node->kind, node->aggregates,
                      (sqlite3_int64)node->limit, (sqlite3_int64)node->offset, node->sql,
                      node->table ? node->table->object.name : "");
  sqlite3_str_appendf(text, " %d %d", node->limited_rank, node->sequence.count);
  for (int i = 0; i < node->input_count; i++) {
    const MvInput *input = &node->inputs[i];
    sqlite3_str_appendf(text, " input %d %d", input->is_live ? input->node->number : -1,
                        input->is_preserved);
    append_identity(text, input->call);
    append_identity(text, input->left_on);
    for (int j = 0; j < input->arm.count; j++)
      sqlite3_str_appendf(text, " %d", input->arm.items[j]);
  }
  for (int i = 0; i < node->live.count; i++) {
    const MvNodeColumn *column = &node->columns[node->live.items[i]];
    sqlite3_str_appendf(text, " %s %d %s %d", column->name, column->type.affinity,
                        column->type.collation,
                        mv_column_list_has(&node->groups, node->live.items[i]) +
                            2 * mv_column_list_has(&node->keys, node->live.items[i]));
    if (column->call)
      sqlite3_str_appendf(text, " call %d %d %d", column->call->kind, column->call->input,
                          column->call->argument);
    append_identity(text, column->value);
  }
  for (int i = 0; i < node->conditions.count; i++) append_identity(text, node->conditions.items[i]);
  for (int i = 0; i < node->order.count; i++) {
    const MvSortKey *key = &node->order.items[i];
    sqlite3_str_appendf(text, " order %d %d %d %s", key->column, key->descending, key->nulls_first,
                        key->collation);
  }
}

const char *mv_graph_identity(MvCtx *ctx, const MvGraph *graph) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (int i = 0; i < graph->count; i++) {
    append_node_identity(text, graph->nodes[i]);
    sqlite3_str_appendall(text, mv_state_indexes(ctx, graph->nodes[i]));
  }
  return mv_format(ctx, "graph %d %016llx", STATE_VERSION,
                   (sqlite3_uint64)mv_digest(MV_EMPTY_DIGEST, mv_finish(ctx, text)));
}
