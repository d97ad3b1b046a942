#include "refresh/verify.h"

#include "aggregate/exact_functions.h"
#include "base/sql.h"
#include "base/time.h"
#include "bind/inexact.h"
#include "refresh/run.h"
#include "refresh/steady_shape.h"
#include "refresh/ties.h"
#include "trust/call_edits.h"
#include "trust/masking.h"
#include "trust/pin.h"
#include "trust/vet.h"

static bool same_columns(const MvShape *a, const MvShape *b) {
  for (int i = 0; i < a->count && i < b->count; i++)
    if (!mv_same_name(a->columns[i].name, b->columns[i].name)) return false;
  return a->count == b->count;
}

typedef struct Verifier {
  MvCtx *ctx;
  MvDeadline *deadline;
  const MvTarget *target;
  MvShape shape;
  int64_t memory;
  const bool *inexact;
} Verifier;

/* Counts the differences between a query and the stored rows. */
typedef int64_t DifferenceCounter(const MvDiffRules *rules, const char *sql, MvRows *stored);

static int64_t differences_as_run(const MvDiffRules *rules, const char *sql, MvRows *stored) {
  MvCtx *ctx = rules->ctx;
  MvRows *wanted = mv_statement_rows(ctx, mv_prepare(ctx, sql, NULL), rules->width);
  MvChanges changes = mv_near_diff(rules, wanted, stored);
  return mv_ok(ctx) ? mv_changes_writes(&changes) : 0;
}

static int64_t compare_with(MvCtx *ctx, const Verifier *verifier, DifferenceCounter *count,
                            const char *sql) {
  MvDiffRules rules = {.ctx = ctx,
                       .workspace = mv_workspace_new(ctx, verifier->memory),
                       .deadline = verifier->deadline,
                       .width = verifier->shape.count,
                       .inexact = verifier->inexact};
  MvRows *stored = mv_target_rows(ctx, verifier->target, &verifier->shape);
  return mv_ok(ctx) ? count(&rules, sql, stored) : 0;
}

/* Tries another result that is as right as the query's own. Its SQL may fail where the query does
 * not, as on a row past the LIMIT; it then excuses nothing. */
static int64_t fewer_differences(const Verifier *verifier, int64_t fewest, DifferenceCounter *count,
                                 const char *sql) {
  if (fewest == 0 || !sql || verifier->deadline->passed || !mv_ok(verifier->ctx)) return fewest;
  MvCtx trial = mv_child(verifier->ctx);
  mv_refuse_masking(&trial, sql);
  int64_t found = compare_with(&trial, verifier, count, sql);
  return mv_tried(verifier->ctx, &trial) && found < fewest ? found : fewest;
}

static void add_exactly(MvEditedText *text, const MvExpr *call) {
  const char *exact = mv_exact_function(call->name);
  if (exact && mv_is_builtin(text->ctx, call->name))
    mv_edit(text->ctx, &text->edits, call->first, call->first + 1, exact);
}

/* NULL if there are none, or they are not known. */
static const bool *find_inexact_columns(MvCtx *ctx, const char *sql, int width) {
  bool *inexact = mv_alloc(ctx, sizeof *inexact * (size_t)width);
  if (!mv_ok(ctx)) return NULL;
  MvCtx trial = mv_child(ctx);
  const MvTree *tree = mv_any_tree(&trial, sql);
  const bool *found =
      tree && tree->root->columns.count == width ? mv_inexact_columns(&trial, tree->root) : NULL;
  bool any = false;
  for (int i = 0; found && i < width; i++) any |= inexact[i] = found[i];
  return mv_tried(ctx, &trial) && any ? inexact : NULL;
}

/* A table may hold SQLite's sums or exact ones, and any of the rows that tie at a LIMIT. */
static int64_t differences_from_nearest_result(Verifier *verifier, const char *sql) {
  MvCtx *ctx = verifier->ctx;
  verifier->inexact = find_inexact_columns(ctx, sql, verifier->shape.count);
  if (!mv_ok(ctx)) return 0;
  MvCtx plain = mv_child(ctx);
  int64_t fewest = compare_with(&plain, verifier, differences_as_run, sql);
  mv_join(ctx, &plain);
  const char *exact = fewest > 0 ? mv_edit_calls(ctx, sql, add_exactly) : NULL;
  fewest = fewer_differences(verifier, fewest, differences_as_run, exact);
  fewest = fewer_differences(verifier, fewest, mv_differences_beyond_ties, sql);
  return fewer_differences(verifier, fewest, mv_differences_beyond_ties, exact);
}

static int64_t count_differences(MvCtx *ctx, MvView *view, MvDeadline *deadline) {
  const char *query = mv_vet(ctx, view->settled_query);
  const char *pinned = mv_pinned(ctx, query);
  mv_view_read_inputs(ctx, view);
  MvShape shape = mv_steady_shape(ctx, view, query);
  const MvTarget *target = mv_target(ctx, view->name);
  bool has_table = view->published.query && target->object.kind == MV_OBJECT_TABLE;
  if (has_table && same_columns(&shape, &target->shape)) {
    Verifier verifier = {.ctx = ctx,
                         .deadline = deadline,
                         .target = target,
                         .shape = shape,
                         .memory = mv_settings(ctx).memory};
    return differences_from_nearest_result(&verifier, pinned);
  }
  const char *table = mv_object_sql(ctx, &target->object);
  int64_t count = 0;
  if (has_table) count = mv_select_int(ctx, mv_format(ctx, "SELECT count(*) FROM %s", table), NULL);
  MvRows *wanted = mv_statement_rows(ctx, mv_prepare(ctx, pinned, NULL), shape.count);
  wanted = mv_deadline_rows(ctx, deadline, wanted);
  while (mv_next(wanted)) count++;
  return count;
}

int64_t mv_verify(MvCtx *ctx, const char *name) {
  mv_snapshot(ctx);
  MvView *view = mv_view_require(ctx, name);
  if (!view) return 0;
  mv_fix_instant(ctx);
  MvDeadline deadline = mv_deadline(ctx, view->timeout, view->timeout_is_set);
  mv_deadline_arm(&deadline);
  int64_t differences = count_differences(ctx, view, &deadline);
  mv_deadline_disarm(ctx, &deadline);
  mv_reword(ctx, "cannot verify '%s': %s", view->name, mv_error(ctx));
  return differences;
}
