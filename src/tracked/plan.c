/* Whether the logs can be trusted, and whether the changes are few enough to follow.
 *
 * Even a full run does work for the incremental run that may come next: it counts the rows, looks
 * through them for words such as 'now', and builds state. That is wasted on a view that only ever
 * meets heavy changes. So from the second heavy run in a row, runs are bare: they leave it all to
 * the first light one, which is full for that reason. _mv_plans.heavy_runs counts them. */
#include "tracked/tracked.h"

#include "base/sql.h"
#include "capture/receipt.h"
#include "catalog/format.h"
#include "maintain/engine.h"
#include "publish/cache.h"
#include "refresh/counted_checks.h"
#include "refresh/indexes.h"
#include "trust/environment.h"
#include "trust/masking.h"

enum { WRITES_WORTH_A_CACHE = 1000 };
enum { FIRST_BARE_RUN = 2, ROWS_WORTH_A_BARE_RUN = 10000, BARE_RUNS_FOR_EACH_RESIZE = 8 };

/* A check's table is followed through at least so many writes. */
enum { FEWEST_WRITES_TO_READ = 100 };

static MvSavedPlan load_saved_plan(MvCtx *ctx, int64_t view_id) {
  MvSavedPlan saved = {0};
  sqlite3_stmt *stmt = mv_catalog_prepare(
      ctx,
      "SELECT signature, strategy, side_table, schema_version, environment, foreign_ddl, user_objects, overrun, heavy_runs FROM main._mv_plans WHERE view_id = ?1",
      MV_BIND(mv_int(view_id)));
  if (mv_step(ctx, stmt))
    saved = (MvSavedPlan){.signature = mv_column_word(ctx, stmt, 0),
                          .identity = mv_column_text(ctx, stmt, 1),
                          .state = mv_column_text(ctx, stmt, 2),
                          .schema_version = sqlite3_column_int64(stmt, 3),
                          .environment = mv_column_text(ctx, stmt, 4),
                          .schema_age = {sqlite3_column_int(stmt, 5), sqlite3_column_int(stmt, 6)},
                          .overrun = sqlite3_column_int64(stmt, 7),
                          .heavy_runs = sqlite3_column_int64(stmt, 8) & INT32_MAX};
  mv_release(ctx, stmt);
  return saved;
}

static void list_followed_tables(MvRun *run, const MvTrackingPlan *plan) {
  for (int i = 0; i < plan->table_count; i++)
    MV_APPEND(run->ctx, run->followed, run->followed_count,
              (MvFollowed){plan->tables[i], plan->columns[i]});
  mv_follow_checked_tables(run);
}

static void follow(MvRun *run, const MvTracking *tracking, MvFollowed *followed) {
  if (run->view->published.query)
    mv_follow(run->ctx, followed, run->view->id);
  else
    followed->doubt = "first run";
  if (tracking->renumbered) followed->doubt = "VACUUM or a restore may have renumbered the rows";
}

static void read_positions(MvRun *run, MvTracking *tracking) {
  MvCtx *ctx = run->ctx;
  if (run->view->published.query) {
    tracking->saved = load_saved_plan(ctx, run->view->id);
    tracking->renumbered = mv_rowids_were_renumbered(ctx);
  }
  const MvSavedPlan *saved = &tracking->saved;
  tracking->schema_changed =
      saved->schema_version != mv_select_int(ctx, "PRAGMA main.schema_version", NULL);
  tracking->overrun = saved->overrun;
  tracking->heavy_runs = saved->heavy_runs;
  tracking->schema_age = mv_schema_age(ctx, saved->environment ? &saved->schema_age : NULL);
  for (int i = 0; i < run->followed_count; i++) follow(run, tracking, &run->followed[i]);
  MvFollowed *own = &tracking->own;
  *own = mv_own_table(run, !run->compiled.reshapes);
  own->doubt = "the table is new";
  if (own->table && !own->table->obstacle) follow(run, tracking, own);
  if (!own->doubt && !mv_receipt_matches(ctx, own->log_id, run->view->id))
    own->doubt = "its place in the logs was overwritten, as by a changeset";
}

MvFollowed mv_own_table(const MvRun *run, bool exists) {
  const MvTrackedTable *table = exists ? mv_tracked_table(run->ctx, run->view->name) : NULL;
  const char *all = table ? mv_column_set(run->ctx, table->base.shape.count, MV_COLUMN_READ) : NULL;
  return (MvFollowed){.table = all ? table : NULL, .columns = all ? all : ""};
}

/* Why the notes do not tell all that has happened, or NULL. */
static const char *find_doubt(const MvRun *run, const MvTracking *tracking) {
  if (run->rebuild_reason) return run->rebuild_reason;
  for (int i = 0; i < tracking->plan->table_count; i++)
    if (run->followed[i].doubt) return run->followed[i].doubt;
  if (!mv_same_text(tracking->saved.signature, tracking->plan->signature))
    return "a plain view that it reads was redefined";
  if (!mv_same_text(tracking->saved.environment, tracking->environment))
    return "its rows were computed by another build of SQLite, or with other definitions of the host's functions or collations";
  if (tracking->own.doubt) return tracking->own.doubt;
  return mv_has_changed(&tracking->own) ? "its table was edited by hand" : NULL;
}

static bool sources_changed(const MvRun *run, const MvTracking *tracking) {
  for (int i = 0; i < tracking->plan->table_count; i++)
    if (mv_has_changed(&run->followed[i])) return true;
  return false;
}

static int64_t count_writes(const MvRun *run, int first, int end, int64_t most) {
  int64_t writes = 0;
  for (int i = first; i < end && writes <= most; i++)
    writes += mv_count_writes(run->ctx, &run->followed[i], most + 1 - writes);
  return writes;
}

/* For a bare run, as many as there were and as can have been appended, if that is a fair guess. */
static int64_t count_or_guess_rows(MvCtx *ctx, const MvTracking *tracking,
                                   const MvFollowed *followed) {
  uint64_t appended = (uint64_t)followed->now.next_rowid - (uint64_t)followed->then.next_rowid;
  int64_t before = followed->then.row_count;
  if (tracking->is_bare && followed->table->rowid && appended < (uint64_t)before)
    return before + (int64_t)appended;
  return mv_count_rows(ctx, followed);
}

/* Reads the changes that are worth reading, and counts the rows of the other changed tables. */
static void read_changes(MvRun *run, const MvTracking *tracking, bool of_sources) {
  for (int i = 0; i < run->followed_count; i++) {
    MvFollowed *followed = &run->followed[i];
    if (!mv_has_changed(followed) || followed->before) continue;
    int64_t most = mv_most_writes(run, followed->then.row_count) + FEWEST_WRITES_TO_READ;
    if (!followed->doubt &&
        (i < tracking->plan->table_count ? of_sources : count_writes(run, i, i + 1, most) <= most))
      mv_read_changes(run->ctx, followed, run->workspace);
    if (!followed->before || followed->doubt)
      followed->now.row_count = count_or_guess_rows(run->ctx, tracking, followed);
  }
}

static void confirm_row_count(MvCtx *ctx, MvFollowed *followed) {
  int64_t count = followed->doubt ? followed->now.row_count : mv_count_rows(ctx, followed);
  if (count != followed->now.row_count)
    followed->doubt = mv_format(ctx, "rows of '%s' came or went without a note",
                                followed->table->base.object.name);
  followed->now.row_count = count;
}

/* A trigger or a unique index can have come and gone again, leaving no trace but in the rows. */
static void confirm_log(MvRun *run, const MvTracking *tracking, MvFollowed *followed,
                        bool schema_changed) {
  if (schema_changed || followed->may_have_lost_rows) confirm_row_count(run->ctx, followed);
  mv_doubt_hidden_migration(run->ctx, followed, tracking->saved.schema_age, tracking->schema_age);
}

/* An index that kept blob handles off a column can have been dropped. */
static void confirm_no_blobs(MvCtx *ctx, MvFollowed *followed, const char *test) {
  if (!test || followed->doubt) return;
  const MvObject *table = &followed->table->base.object;
  if (mv_select_int(
          ctx, mv_format(ctx, "SELECT 1 FROM %s AS t WHERE %s", mv_object_sql(ctx, table), test),
          NULL))
    followed->doubt = mv_format(ctx, "a blob handle may have written to '%s'", table->name);
}

static void confirm_logs(MvRun *run, MvTracking *tracking) {
  bool schema_changed = tracking->schema_changed;
  for (int i = 0; i < run->followed_count; i++)
    confirm_log(run, tracking, &run->followed[i], schema_changed);
  bool others_ran_ddl = tracking->saved.schema_age.statements != tracking->schema_age.statements;
  for (int i = 0; i < tracking->plan->table_count && others_ran_ddl; i++)
    confirm_no_blobs(run->ctx, &run->followed[i], tracking->plan->blob_tests[i]);
  if (!tracking->own.doubt) confirm_log(run, tracking, &tracking->own, schema_changed);
}

static bool follows_a_bare_run(const MvTracking *tracking) {
  return tracking->saved.heavy_runs >= FIRST_BARE_RUN;
}

/* Whether even a run without changes relies on what a bare run leaves undone. */
static bool always_needs_preparation(const MvTracking *tracking) {
  const MvTrackingPlan *plan = tracking->plan;
  bool needs = tracking->schema_changed;
  for (int i = 0; i < plan->table_count; i++)
    needs |= plan->blob_tests[i] || (plan->clock_tests && plan->clock_tests[i]);
  return needs;
}

/* Returns why the run has to be full, or NULL once it is planned. */
static const char *plan_from_changes(MvRun *run, MvTracking *tracking, bool *is_heavy) {
  const MvTrackingPlan *plan = tracking->plan;
  bool changed = sources_changed(run, tracking);
  if (changed && !plan->graph)
    return mv_format(run->ctx, "no incremental plan: %s", plan->obstacle);
  int64_t most = mv_most_writes(run, mv_largest_table(run, tracking));
  int64_t writes = changed ? count_writes(run, 0, plan->table_count, most) : 0;
  *is_heavy = writes > most;
  if (*is_heavy) return "so many rows changed that a full run is cheaper";
  if (follows_a_bare_run(tracking) && (changed || always_needs_preparation(tracking)))
    return "the state for incremental runs is being built";
  if (writes > WRITES_WORTH_A_CACHE) mv_enlarge_cache(run->ctx, run->publication->settings.memory);
  read_changes(run, tracking, true);
  confirm_logs(run, tracking);
  const char *doubt = find_doubt(run, tracking);
  if (doubt || !mv_ok(run->ctx)) return doubt;
  run->slice.kind = changed ? MV_RUN_INCREMENTAL : MV_RUN_UNCHANGED;
  const char *why = mv_compute_changes(run, tracking, writes);
  if (why) run->slice.kind = MV_RUN_FULL;
  return why;
}

static void count_table_rows(MvRun *run, const MvTracking *tracking) {
  read_changes(run, tracking, false);
  /* Counts that were carried forward are no better than the notes that were doubted. */
  for (int i = 0; i < run->followed_count && !tracking->is_bare; i++)
    if (!mv_has_changed(&run->followed[i]) || run->followed[i].before)
      run->followed[i].now.row_count = mv_count_rows(run->ctx, &run->followed[i]);
}

static void count_heavy_runs(MvRun *run, MvTracking *tracking, bool is_heavy) {
  bool counts = is_heavy && mv_largest_table(run, tracking) >= ROWS_WORTH_A_BARE_RUN;
  tracking->heavy_runs = counts ? tracking->saved.heavy_runs + 1 : 0;
  tracking->is_bare = tracking->heavy_runs >= FIRST_BARE_RUN;
  for (int i = 0; i < run->followed_count; i++) {
    MvFollowed *followed = &run->followed[i];
    if (tracking->is_bare && tracking->heavy_runs % BARE_RUNS_FOR_EACH_RESIZE != 0)
      followed->overflowed = false;
    if (!tracking->is_bare && follows_a_bare_run(tracking) && !followed->doubt)
      followed->doubt = "its rows were not examined";
  }
}

/* Reads where the view stands in each log. NULL on error, or if its tables cannot be tracked. */
static MvTracking *open_tracking(MvRun *run) {
  MvCtx *ctx = run->ctx;
  mv_refuse_ignored_triggers(ctx, run->compiled.query);
  MvTracking *tracking = run->mode_state = mv_alloc(ctx, sizeof *tracking);
  const MvTrackingPlan *plan = mv_tracking_plan(ctx, run->compiled.query);
  if (!tracking || !plan) return NULL;
  *tracking =
      (MvTracking){plan, .data_version = mv_select_int(ctx, "PRAGMA main.data_version", NULL)};
  if (plan->untrackable) {
    run->slice.reason = run->rebuild_reason ? run->rebuild_reason : plan->untrackable;
    return NULL;
  }
  /* After an edit by hand the run is full, and if one overtakes it, it starts again. */
  run->table_is_unedited = true;
  tracking->environment = mv_environment(ctx, run->compiled.query);
  list_followed_tables(run, plan);
  read_positions(run, tracking);
  return mv_ok(ctx) ? tracking : NULL;
}

static bool has_surely_changed(const MvFollowed *followed) {
  return followed->overflowed || (!followed->doubt && mv_has_changed(followed));
}

MvPending mv_tracked_pending(MvRun *run) {
  MvTracking *tracking = open_tracking(run);
  if (!tracking) return MV_MAY_BE_PENDING;
  const MvTrackingPlan *plan = tracking->plan;
  for (int i = 0; i < plan->table_count; i++)
    if (has_surely_changed(&run->followed[i])) return MV_PENDING;
  if (has_surely_changed(&tracking->own) ||
      !mv_same_text(tracking->saved.signature, plan->signature))
    return MV_PENDING;
  if (find_doubt(run, tracking) ||
      (follows_a_bare_run(tracking) && always_needs_preparation(tracking)))
    return MV_MAY_BE_PENDING;
  confirm_logs(run, tracking);
  if (find_doubt(run, tracking)) return MV_MAY_BE_PENDING;
  if (!plan->graph || !mv_graph_is_volatile(plan->graph)) return MV_NOT_PENDING;
  if (!mv_has_saved_state(run, tracking) || !mv_only_the_clock_is_volatile(plan->graph))
    return MV_MAY_BE_PENDING;
  return mv_clock_has_moved(run->ctx, plan->graph, tracking->saved.state) ? MV_PENDING
                                                                          : MV_NOT_PENDING;
}

void mv_plan_tracked(MvRun *run) {
  MvCtx *ctx = run->ctx;
  MvTracking *tracking = open_tracking(run);
  if (!tracking) return;
  const MvTrackingPlan *plan = tracking->plan;
  bool is_heavy = false;
  for (int i = 0; i < plan->table_count; i++) is_heavy |= run->followed[i].overflowed;
  const char *why = find_doubt(run, tracking);
  if (!why) why = plan_from_changes(run, tracking, &is_heavy);
  if (!why || !mv_ok(ctx)) return;
  run->slice.reason = why;
  is_heavy &= !run->rebuild_reason;
  count_heavy_runs(run, tracking, is_heavy);
  count_table_rows(run, tracking);
  mv_compute_all(run, tracking, is_heavy);
}
