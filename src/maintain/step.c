#include "maintain/step.h"

#include "base/sql.h"

/* Work that is given up is wasted, so a step gets a third of the cost of a build. So little as the
 * floor is not worth asking about. */
enum { BUDGET_FLOOR = 4000, BUILD_COSTS_FOR_EACH_SPENT = 3 };

const char *mv_state_table_sql(MvCtx *ctx, const char *state, const MvNode *node) {
  return mv_format(ctx, "main.\"%w_%d\"", state, node->number + 1);
}

static int64_t size_of_inputs(MvStep *step, const MvNode *node) {
  int64_t size = 0;
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i].is_live && node->inputs[i].node->kind != MV_NODE_FUNCTION)
      size += mv_node_size(step, node->inputs[i].node);
  return size;
}

int64_t mv_node_size(MvStep *step, const MvNode *node) {
  MvCtx *ctx = step->ctx;
  MvNodeResult *result = mv_result_of(step, node);
  if (result->content) return result->content->count;
  if (result->size == 0 && node->kind != MV_NODE_TABLE && !mv_has_state(node))
    result->size = size_of_inputs(step, node);
  if (result->size == 0 && mv_has_state(node) && step->state)
    result->size = mv_select_int(ctx,
                                 mv_format(ctx, "SELECT max(rowid) FROM %s",
                                           mv_state_table_sql(ctx, step->state, node)),
                                 NULL) &
                   (INT64_MAX >> 16);
  return result->size + (result->change.added ? result->change.added->count : 0);
}

void mv_set_budget(MvStep *step, const MvNode *node) {
  step->node = node;
  step->spent = 0;
  step->budget = node && !step->whatever_it_costs ? BUDGET_FLOOR : INT64_MAX;
}

void mv_fail_too_costly(MvStep *step) {
  mv_fail_code(step->ctx, MV_TOO_COSTLY, "the changes affect so much of it that this is cheaper");
}

void mv_review_budget(MvStep *step) {
  step->budget = BUDGET_FLOOR + size_of_inputs(step, step->node) / BUILD_COSTS_FOR_EACH_SPENT;
  if (step->spent > step->budget) mv_fail_too_costly(step);
}

void mv_fail_inconsistent(MvStep *step) {
  mv_fail(step->ctx, "a row that the changes remove was not there");
}
