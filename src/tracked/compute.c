/* What a tracked run computes, once it is known what the logs can tell.
 *
 *   a step     the graph follows the changes
 *   a build    the graph computes everything, and its state with it
 *   the query  SQLite computes everything, and any state is dropped
 *
 * A build can cost twice what the query does. So after a heavy change a large state is dropped, and
 * is built again only by a run with few changes. _mv_plans.overrun keeps the two from taking turns:
 * it is the number of writes at which a step last gave up, or else an Overrun. */
#include "base/cause.h"
#include "base/sql.h"
#include "maintain/describe.h"
#include "maintain/engine.h"
#include "maintain/slice.h"
#include "maintain/state_table.h"
#include "publish/cache.h"
#include "refresh/indexes.h"
#include "tracked/tracked.h"

/* Each changed row costs a step many times what a row costs a full run. */
enum { ROWS_FOR_EACH_WRITE = 40 };
/* If fewer writes make a step give up, that is the fault of one of them, and unlikely to recur. */
enum { WRITES_THAT_ARE_A_HABIT = 1000 };
enum { RUNS_BETWEEN_BUILDS = 16 };

typedef enum Overrun {
  NO_OVERRUN,
  BUILD_FAILED,
  QUERY_STOPS_EARLY, /* so that it costs less than a step could */
  STEP_WAS_A_BUILD,  /* the last one computed most of the state again, which costs more than the
                        query */
  STEPS_DO_NOT_PAY   /* and the next was about to */
} Overrun;

/* Fewer stored rows than this are found by a scan. */
enum { ROWS_WORTH_AN_INDEX = 200 };

int64_t mv_most_writes(const MvRun *run, int64_t rows) {
  return run->publication->settings.always_incremental ? INT64_MAX / 2 : rows / ROWS_FOR_EACH_WRITE;
}

int64_t mv_largest_table(const MvRun *run, const MvTracking *tracking) {
  int64_t largest = 0;
  for (int i = 0; i < tracking->plan->table_count; i++)
    if (run->followed[i].now.row_count > largest) largest = run->followed[i].now.row_count;
  return largest;
}

const char *mv_tracked_cost_rule(MvCtx *ctx) {
  return mv_format(
      ctx,
      "a run is full if the writes exceed 1/%d of the rows in the largest table, and a step is computed whole once following the changes has cost a third of that, unless tracked_plan is 'incremental'",
      ROWS_FOR_EACH_WRITE);
}

bool mv_has_saved_state(MvRun *run, const MvTracking *tracking) {
  const MvTrackingPlan *plan = tracking->plan;
  if (!plan->graph || !mv_graph_keeps_state(plan->graph)) return plan->graph != NULL;
  return tracking->saved.state && mv_same_text(tracking->saved.identity, plan->identity) &&
         (!tracking->schema_changed ||
          mv_state_is_intact(run->ctx, plan->graph, tracking->saved.state));
}

/* The user's key, if the view has one, costs no index of ours. */
static MvShape slice_columns(const MvRun *run, const MvTracking *tracking) {
  const MvGraph *graph = tracking->plan->graph;
  const MvShape *shape = &run->compiled.shape;
  const MvUniqueKey *key = &run->compiled.key;
  MvShape columns = {0};
  if (!graph || graph->root->kind == MV_NODE_SORT || graph->order.count > 0) return columns;
  for (int i = 0; i < key->columns.count && !key->index; i++)
    MV_APPEND(run->ctx, columns.columns, columns.count,
              shape->columns[mv_shape_find(shape, key->columns.items[i])]);
  for (int i = 0, none = columns.count == 0; none && i < tracking->plan->key.count; i++)
    MV_APPEND(run->ctx, columns.columns, columns.count,
              shape->columns[tracking->plan->key.items[i]]);
  return columns;
}

void mv_want_slice_index(MvRun *run, const MvTracking *tracking) {
  MvShape columns = slice_columns(run, tracking);
  if (columns.count > 0 &&
      (run->record.rows.total > ROWS_WORTH_AN_INDEX || mv_has_index(run, &columns)))
    mv_want_index(run, "slice", &columns);
}

static MvPassRequest pass_request(const MvRun *run, const MvTracking *tracking, MvPassKind kind) {
  return (MvPassRequest){.kind = kind,
                         .graph = tracking->plan->graph,
                         .tables = run->followed,
                         .table_count = tracking->plan->table_count,
                         .state = tracking->saved.state,
                         .memory = run->publication->settings.memory,
                         .whatever_it_costs = run->publication->settings.always_incremental};
}

static void close_trial(void *trial) {
  mv_close(trial);
}

/* Gives the run its slice, and the tracking its step. Otherwise returns the error's code, with its
 * message in `why`. */
static int try_pass(MvRun *run, MvTracking *tracking, MvPassKind kind, const char **why) {
  MvCtx *trial = mv_alloc(run->ctx, sizeof *trial);
  *why = "";
  if (!trial || !mv_defer(run->ctx, close_trial, trial)) return SQLITE_NOMEM;
  *trial = mv_child(run->ctx);
  MvPassRequest request = pass_request(run, tracking, kind);
  if (kind == MV_PASS_BUILD) request.state = NULL;
  MvPublishedTable table = {run->view->name, &run->compiled.shape, run->view->row_count,
                            slice_columns(run, tracking)};
  if (!mv_has_index(run, &table.index)) table.index.count = 0;
  MvStep *step = mv_run_graph(trial, &request);
  MvGraphSlice slice =
      step ? mv_graph_slice(step, &table, !mv_graph_keeps_state(request.graph)) : (MvGraphSlice){0};
  /* A pass may give up, or meet a value that its SQL fails on. But SQL that does not compile is a
   * mistake of ours, which a full run would hide from the tests. */
  MV_ASSERT(mv_cause(trial) == MV_CAUSE_OTHER || mv_cause(trial) == MV_CAUSE_AUTHORIZER);
  int rc = trial->rc;
  if (rc != SQLITE_OK) {
    *why = mv_copy(run->ctx, mv_error(trial));
    mv_tried(run->ctx, trial);
    return rc;
  }
  run->slice.wanted = slice.wanted;
  run->slice.stored = slice.stored;
  run->slice.whole = slice.is_whole;
  run->slice.is_placed = slice.is_placed;
  run->slice.errors = trial;
  tracking->step = step;
  tracking->has_state = true;
  return SQLITE_OK;
}

static bool is_due_for_a_build(const MvRun *run, const MvTracking *tracking) {
  int64_t overrun = tracking->overrun;
  if (run->rebuild_reason || run->publication->settings.always_incremental) return true;
  if (overrun == BUILD_FAILED || overrun == QUERY_STOPS_EARLY || overrun == STEPS_DO_NOT_PAY)
    return run->view->generation % RUNS_BETWEEN_BUILDS == 0;
  return overrun < WRITES_THAT_ARE_A_HABIT || tracking->writes < overrun / 2;
}

static const char *why_there_is_no_state(const MvRun *run, const MvTracking *tracking) {
  if (is_due_for_a_build(run, tracking)) return "the state for incremental runs is being built";
  if (tracking->overrun == BUILD_FAILED)
    return "the state for incremental runs could not be built; a rebuild says why";
  if (tracking->overrun == QUERY_STOPS_EARLY)
    return "the query stops at its LIMIT so early that a full run is cheaper";
  if (tracking->overrun == STEPS_DO_NOT_PAY)
    return "even small changes affect so much of it that a full run is cheaper";
  return "so many rows changed that a full run is cheaper";
}

static void describe_step(MvRun *run, const MvStep *step, int64_t writes) {
  MvCtx *ctx = run->ctx;
  MvSlice *slice = &run->slice;
  if (slice->kind == MV_RUN_INCREMENTAL)
    slice->reason =
        mv_format(ctx, "%lld write%s to its tables", (sqlite3_int64)writes, writes == 1 ? "" : "s");
  if (!step) return;
  const MvNode *root = step->graph->root;
  if (slice->kind == MV_RUN_UNCHANGED && mv_node_has_changed(step, root))
    slice->kind = MV_RUN_INCREMENTAL;
  if (step->is_full) slice->kind = MV_RUN_FULL;
  const char *whole = mv_whole_parts(ctx, step);
  if (*whole) slice->reason = mv_format(ctx, "%s; %s", slice->reason, whole);
}

const char *mv_compute_changes(MvRun *run, MvTracking *tracking, int64_t writes) {
  const MvGraph *graph = tracking->plan->graph;
  tracking->has_state = mv_has_saved_state(run, tracking);
  tracking->writes = writes;
  run->slice.reason = "its tables have not changed";
  if (run->slice.kind == MV_RUN_UNCHANGED && !(graph && mv_graph_is_volatile(graph))) {
    run->slice.whole = false;
    return NULL;
  }
  if (!tracking->has_state) return why_there_is_no_state(run, tracking);
  const char *why = NULL;
  bool is_heavy = writes >= WRITES_THAT_ARE_A_HABIT;
  bool is_frugal = (is_heavy || tracking->overrun == STEP_WAS_A_BUILD) &&
                   !run->publication->settings.always_incremental;
  int rc = try_pass(run, tracking, is_frugal ? MV_PASS_FRUGAL : MV_PASS_STEP, &why);
  if (rc == MV_TOO_COSTLY && is_frugal) tracking->overrun = is_heavy ? writes : STEPS_DO_NOT_PAY;
  if (rc != SQLITE_OK) return why;
  if (tracking->overrun < WRITES_THAT_ARE_A_HABIT && writes > 0)
    tracking->overrun = mv_step_was_a_build(tracking->step) ? STEP_WAS_A_BUILD : NO_OVERRUN;
  describe_step(run, tracking->step, writes);
  return NULL;
}

/* Whether SQLite would sort rows, and so read them all before it gave one. */
static bool sorts_rows(MvCtx *ctx, const char *sql) {
  sqlite3_stmt *plan = mv_compile(ctx, mv_format(ctx, "EXPLAIN QUERY PLAN %s", sql));
  bool sorts = false;
  while (!sorts && mv_step(ctx, plan)) sorts = strstr(mv_column_word(ctx, plan, 3), "TEMP B-TREE");
  mv_release(ctx, plan);
  return sorts;
}

/* `ORDER BY id DESC LIMIT 20` reads twenty rows, whatever the size of its tables. Only running a
 * query tells how far it reads, so that is tried where the plan gives hope. */
static bool query_stops_early(MvRun *run, const MvTracking *tracking) {
  enum { FEWEST_ROWS = 50000, MOST_VM_STEPS = 50000 };
  if (!tracking->plan->graph->is_limited || run->publication->settings.always_incremental ||
      mv_largest_table(run, tracking) < FEWEST_ROWS)
    return false;
  MvCtx trial = mv_child(run->ctx);
  const char *sql = run->compiled.pinned;
  sqlite3_stmt *stmt = sorts_rows(&trial, sql) ? NULL : mv_compile(&trial, sql);
  bool is_cheap = stmt != NULL;
  for (bool has_row = true; has_row && is_cheap;) {
    has_row = mv_step(&trial, stmt);
    is_cheap =
        (unsigned)sqlite3_stmt_status(stmt, SQLITE_STMTSTATUS_VM_STEP, false) <= MOST_VM_STEPS;
  }
  return mv_tried(run->ctx, &trial) && is_cheap;
}

void mv_compute_all(MvRun *run, MvTracking *tracking, bool is_heavy) {
  const MvGraph *graph = tracking->plan->graph;
  tracking->has_state = false;
  if (tracking->is_bare || !graph || !mv_graph_keeps_state(graph) || !mv_ok(run->ctx)) return;
  MvPassRequest request = pass_request(run, tracking, MV_PASS_BUILD);
  /* Large tables are quicker to make anew, with their indexes last, than to fill again. */
  tracking->makes_state_tables =
      !mv_has_saved_state(run, tracking) || mv_state_is_large(run->ctx, &request);
  if (is_heavy ? tracking->makes_state_tables : !is_due_for_a_build(run, tracking)) return;
  if (query_stops_early(run, tracking)) {
    tracking->overrun = QUERY_STOPS_EARLY;
    run->slice.reason =
        mv_format(run->ctx, "%s; no state is kept, since the query stops early at its LIMIT",
                  run->slice.reason);
    return;
  }
  mv_enlarge_cache(run->ctx, run->publication->settings.memory);
  const char *why = NULL;
  if (try_pass(run, tracking, MV_PASS_BUILD, &why) == SQLITE_OK) {
    if (!is_heavy) tracking->overrun = NO_OVERRUN;
    return;
  }
  tracking->overrun = BUILD_FAILED;
  run->slice.reason =
      mv_format(run->ctx, "%s; no state could be built: %s", run->slice.reason, why);
}
