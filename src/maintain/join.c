/* The nodes without state. They rest on one identity: a node changes by the sum of what each
 * input's change does to it, with the inputs before that one as they are, and those after it as
 * they were.
 *
 * A Join is linear in each input, so that share is the join with the delta in the input's place. An
 * outer join and a subquery are not. There the rows that the change bears on are found, and
 * computed as they were and as they are. */
#include "base/sql.h"
#include "maintain/nodes.h"
#include "maintain/reader.h"
#include "maintain/statement.h"

static void add_weighted_rows(MvStep *step, const MvNode *node, MvRows *rows, int sign) {
  MvSpool *spool = mv_settled_rows(step, rows, node->shape.count);
  if (!spool) return;
  MvDelta *delta = mv_result_of(step, node)->delta;
  for (rows = mv_spool_rows(step->ctx, spool, node->shape.count, 0);
       mv_ok(step->ctx) && mv_next(rows);)
    mv_delta_add(delta, rows->row, sign * rows->id);
  mv_spool_clear(spool);
}

static void add_forward(MvStep *step, const MvNode *node, int input, const MvDelta *rows,
                        MvInputSet was, int sign) {
  if (!rows || rows->changed == 0) return;
  MvStatement statement = {.step = step, .was = was};
  add_weighted_rows(step, node,
                    mv_forward_rows(statement, node, input, mv_delta_rows(step->ctx, rows)), sign);
}

static const MvDelta *delta_of_input(const MvStep *step, const MvNode *node, int input) {
  const MvNode *below = node->inputs[input].node;
  return below->kind == MV_NODE_FUNCTION ? NULL : mv_result_of(step, below)->delta;
}

static bool is_larger(const MvStep *step, const MvNode *node, int a, int b) {
  const MvNode *nodes[] = {node->inputs[a].node, node->inputs[b].node};
  int64_t sizes[2];
  for (int i = 0; i < 2; i++)
    sizes[i] = nodes[i]->kind == MV_NODE_TABLE ? mv_result_of(step, nodes[i])->size
                                               : -(int64_t)mv_has_state(nodes[i]);
  return sizes[0] > sizes[1] || (sizes[0] == sizes[1] && a < b);
}

static bool has_cross_product(const MvNode *node) {
  for (int i = 0; i < node->input_count; i++)
    for (int j = 0; node->inputs[i].route && j < node->inputs[i].route->count; j++) {
      const MvAccess *access = node->inputs[i].route->hops[j].access;
      if (access && access->keys.count == 0) return true;
    }
  return false;
}

/* SQLite reads a table as it is for less than a reader does as it was. The largest input usually
 * has the most changes, so it goes last. But where a join has no equality, only SQLite can find an
 * index for it, and the largest goes first. */
void mv_step_join(MvStep *step, const MvNode *node) {
  bool large_first = node->kind == MV_NODE_JOIN && has_cross_product(node);
  for (int i = 0; i < node->input_count; i++) {
    MvInputSet was = 0;
    for (int j = 0; j < node->input_count && node->kind == MV_NODE_JOIN; j++)
      if (j != i && is_larger(step, node, i, j) == large_first) was |= mv_input_bit(j);
    add_forward(step, node, i, delta_of_input(step, node, i), was, 1);
  }
}

static const char *has_match_sql(MvStatement *statement, const MvNode *node, int side,
                                 MvVersion version) {
  statement->was = version == MV_AS_IT_WAS ? mv_input_bit(!side) : 0;
  const char *other = mv_hop_sql(statement, node, node->inputs[side].route->hops);
  return mv_format(statement->step->ctx, "EXISTS (SELECT 1 FROM %s%s)", other,
                   mv_where_sql(statement, node));
}

/* With no equality to go by, every row counts as affected, and each test for a match is a scan. But
 * a row that matches both a lost and a gained row, or neither, keeps its standing. */
static const char *may_change_sql(MvStatement *statement, const MvNode *node, int side) {
  MvCtx *ctx = statement->step->ctx;
  if (node->inputs[side].route->hops[0].arguments.count > 0) return "";
  const MvNode *other = node->inputs[!side].node;
  MvRows *changes = mv_delta_rows(ctx, mv_result_of(statement->step, other)->delta);
  return mv_format(
      ctx, " WHERE (SELECT max(i%d._mv_id > 0) <> max(i%d._mv_id < 0) FROM %s AS i%d%s)", !side,
      !side, mv_stream_sql(statement, other, changes), !side, mv_where_sql(statement, node));
}

/* A row of a preserved side is padded with NULLs while it has no match:
 *
 *   SELECT i0."a", NULL, i0._mv_id * (EXISTS (<a match as it was>) - EXISTS (<a match as it is>))
 *   FROM <the affected rows> AS i0 */
static void add_padded_rows(MvStep *step, const MvNode *node, int side, MvVersion version) {
  MvCtx *ctx = step->ctx;
  const MvNode *preserved = node->inputs[side].node;
  if (!node->inputs[side].is_preserved || !mv_node_has_changed(step, node->inputs[!side].node))
    return;
  MvDelta *affected = mv_delta_new(&step->scratch, preserved->shape.count);
  if (!affected) return;
  mv_add_affected(step, node, !side, node->inputs[!side].route->hops, version, affected);
  if (!mv_ok(ctx) || affected->changed == 0) return;
  MvStatement statement = {.step = step};
  MvStrings outputs = {0};
  for (int i = 0; i < node->live.count; i++) {
    MvScalar value = node->columns[node->live.items[i]].value;
    MV_APPEND(ctx, outputs.items, outputs.count,
              mv_inputs_of(value) == mv_input_bit(side) ? mv_scalar_sql(&statement, node, value)
                                                        : "NULL");
  }
  const char *had = has_match_sql(&statement, node, side, MV_AS_IT_WAS);
  const char *has = has_match_sql(&statement, node, side, MV_AS_IT_IS);
  const char *sql = mv_format(ctx, "SELECT %si%d._mv_id * (%s - %s) FROM %s AS i%d%s",
                              mv_strings_join(ctx, &outputs, "%s, ", ""), side, had, has,
                              mv_stream_sql(&statement, preserved, mv_delta_rows(ctx, affected)),
                              side, may_change_sql(&statement, node, side));
  add_weighted_rows(
      step, node, mv_statement_rows(ctx, mv_statement_prepare(&statement, sql), node->shape.count),
      1);
}

void mv_step_outer(MvStep *step, const MvNode *node) {
  add_forward(step, node, 0, delta_of_input(step, node, 0), 0, 1);
  add_padded_rows(step, node, 1, MV_AS_IT_IS);
  add_forward(step, node, 1, delta_of_input(step, node, 1), mv_input_bit(0), 1);
  add_padded_rows(step, node, 0, MV_AS_IT_WAS);
}

MvDelta *mv_affected_by_probes(MvStep *step, const MvNode *node, MvVersion version) {
  MvDelta *affected = mv_delta_new(&step->scratch, node->inputs[0].node->shape.count);
  for (int i = 1; i < node->input_count && mv_ok(step->ctx); i++) {
    const MvInput *probe = &node->inputs[i];
    if (!probe->is_live || !mv_node_has_changed(step, probe->node)) continue;
    if (!mv_add_crossed_rows(step, node, probe, affected))
      mv_add_affected(step, node, i, probe->back, version, affected);
  }
  return mv_ok(step->ctx) ? affected : NULL;
}

void mv_step_subquery(MvStep *step, const MvNode *node) {
  const MvDelta *affected = mv_affected_by_probes(step, node, MV_AS_IT_WAS);
  add_forward(step, node, 0, affected, ~(MvInputSet)0, -1);
  add_forward(step, node, 0, affected, 0, 1);
  add_forward(step, node, 0, delta_of_input(step, node, 0), 0, 1);
}
