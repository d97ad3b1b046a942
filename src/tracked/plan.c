#include "tracked/tracked.h"

#include "base/cause.h"
#include "base/sql.h"
#include "capture/receipt.h"
#include "catalog/format.h"
#include "publish/cache.h"
#include "refresh/counted_checks.h"
#include "refresh/indexes.h"
#include "trust/environment.h"
#include "trust/masking.h"

enum { WRITES_WORTH_A_CACHE = 1000 };

/* Groups that average no more rows than this are computed again, and need no state. */
enum { SMALL_GROUP = 100, GROUP_SAMPLE = 2000 };

static MvSavedPlan load_saved_plan(MvCtx *ctx, int64_t view_id) {
  MvSavedPlan saved = {0};
  sqlite3_stmt *stmt = mv_catalog_prepare(
      ctx,
      "SELECT signature, strategy, side_table, schema_version, environment, foreign_ddl, user_objects FROM main._mv_plans WHERE view_id = ?1",
      MV_BIND(mv_int(view_id)));
  if (mv_step(ctx, stmt))
    saved = (MvSavedPlan){.signature = mv_column_word(ctx, stmt, 0),
                          .strategy = mv_column_text(ctx, stmt, 1),
                          .side_table = mv_column_text(ctx, stmt, 2),
                          .schema_version = sqlite3_column_int64(stmt, 3),
                          .environment = mv_column_text(ctx, stmt, 4),
                          .schema_age = {sqlite3_column_int(stmt, 5), sqlite3_column_int(stmt, 6)}};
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

static int64_t largest_table(const MvRun *run, const MvTracking *tracking) {
  int64_t largest = 0;
  for (int i = 0; i < tracking->plan->table_count; i++)
    if (run->followed[i].now.row_count > largest) largest = run->followed[i].now.row_count;
  return largest;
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

static int64_t most_writes(const MvRun *run, int64_t rows) {
  return run->publication->settings.always_incremental ? INT64_MAX / 2
                                                       : rows / MV_ROWS_FOR_EACH_WRITE;
}

/* Reads the changes that are worth reading, and counts the rows of the other changed tables. */
static void read_changes(MvRun *run, const MvTracking *tracking, bool of_sources) {
  for (int i = 0; i < run->followed_count; i++) {
    MvFollowed *followed = &run->followed[i];
    if (!mv_has_changed(followed) || followed->before) continue;
    int64_t most = most_writes(run, followed->then.row_count) + SMALL_GROUP;
    if (!followed->doubt &&
        (i < tracking->plan->table_count ? of_sources : count_writes(run, i, i + 1, most) <= most))
      mv_read_changes(run->ctx, followed, run->workspace);
    if (!followed->before || followed->doubt)
      followed->now.row_count = mv_count_rows(run->ctx, followed);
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
  bool schema_changed =
      tracking->saved.schema_version != mv_select_int(run->ctx, "PRAGMA main.schema_version", NULL);
  for (int i = 0; i < run->followed_count; i++)
    confirm_log(run, tracking, &run->followed[i], schema_changed);
  bool others_ran_ddl = tracking->saved.schema_age.statements != tracking->schema_age.statements;
  for (int i = 0; i < tracking->plan->table_count && others_ran_ddl; i++)
    confirm_no_blobs(run->ctx, &run->followed[i], tracking->plan->blob_tests[i]);
  if (!tracking->own.doubt) confirm_log(run, tracking, &tracking->own, schema_changed);
}

/* The strategy whose state the view has, or NULL. */
static const MvStrategy *saved_strategy(MvCtx *ctx, const MvTracking *tracking) {
  const MvStrategy *strategies[] = {tracking->plan->strategy, tracking->plan->for_small_groups};
  for (int i = 0; i < MV_COUNT(strategies); i++) {
    const MvStrategy *strategy = strategies[i];
    if (strategy && mv_same_text(strategy->description, tracking->saved.strategy) &&
        (strategy->side.count == 0 ||
         mv_side_table_fits(ctx, tracking->saved.side_table, strategy)))
      return strategy;
  }
  return NULL;
}

static const MvStrategy *strategy_for_present_data(MvRun *run, const MvTracking *tracking) {
  MvCtx *ctx = run->ctx;
  const MvTrackingPlan *plan = tracking->plan;
  const MvTerm *term = plan->for_small_groups ? plan->for_small_groups->key.lookup.term : NULL;
  if (!term) return plan->strategy;
  int64_t table_rows = run->followed[term->part->table].now.row_count;
  int64_t values = mv_select_int(
      ctx,
      mv_format(ctx, "SELECT count(DISTINCT k) FROM (SELECT %s AS k FROM %s ORDER BY 1 LIMIT %d)",
                term->sql, mv_part_sql(ctx, plan->tree, term->part, NULL), GROUP_SAMPLE),
      NULL);
  double groups =
      (double)values * (table_rows > GROUP_SAMPLE ? (double)table_rows / GROUP_SAMPLE : 1);
  return groups * SMALL_GROUP >= (double)largest_table(run, tracking) ? plan->for_small_groups
                                                                      : plan->strategy;
}

/* Returns whether the table has the index by which the strategy finds stored rows. */
static bool want_slice_index(MvRun *run, const MvStrategy *strategy) {
  if (!strategy || strategy->from_all_groups ||
      (strategy->groups && strategy->groups->grouping->keys.count == 0))
    return true;
  MvShape columns = {0};
  for (int i = 0; i < run->compiled.shape.count; i++) {
    MvColumn column = run->compiled.shape.columns[i];
    column.collation =
        strategy->method == MV_BY_KEY ? strategy->key.terms[0]->type.collation : "BINARY";
    if (strategy->method == MV_BY_KEY ? i == strategy->key.column : i < MV_LOOKUP_COLUMNS)
      MV_APPEND(run->ctx, columns.columns, columns.count, column);
  }
  /* Rows are looked up by key all at once, so for that a scan will do. */
  return mv_want_index(run, "slice", &columns) || strategy->method == MV_BY_KEY;
}

static void close_trial(void *trial) {
  mv_close(trial);
}

/* Returns NULL if the work gave the run its slice, and otherwise why it did not. */
static const char *try_strategy(MvRun *run, MvTracking *tracking, void (*work)(MvRecompute *)) {
  MvCtx *trial = mv_alloc(run->ctx, sizeof *trial);
  if (!trial || !mv_defer(run->ctx, close_trial, trial)) return "";
  *trial = mv_child(run->ctx);
  bool whatever_it_costs = run->publication->settings.always_incremental;
  MvBinder binder = {trial, mv_workspace_new(trial, run->publication->settings.memory / 2),
                     whatever_it_costs
                         ? INT64_MAX / 2
                         : largest_table(run, tracking) / MV_ROWS_FOR_EACH_AFFECTED + SMALL_GROUP};
  MvRecompute job = {{binder, tracking->plan->tree, run->followed},
                     tracking->strategy,
                     run->view->name,
                     &run->compiled.shape,
                     run->view->row_count,
                     tracking->saved.side_table,
                     whatever_it_costs};
  for (int i = 0; i < tracking->plan->table_count; i++)
    job.trace.changed |= (MvTableSet)mv_has_changed(&run->followed[i]) << i;
  if (mv_ok(trial)) work(&job);
  /* A strategy may give up, or meet a value that its SQL fails on. But SQL that does not compile is
   * a mistake of ours, which a full run would hide from the tests. */
  MV_ASSERT(mv_cause(trial) == MV_CAUSE_OTHER || mv_cause(trial) == MV_CAUSE_AUTHORIZER);
  if (!mv_ok(trial)) {
    const char *why = mv_copy(run->ctx, mv_error(trial));
    mv_tried(run->ctx, trial);
    return why;
  }
  run->slice.wanted = job.wanted;
  run->slice.stored = job.stored;
  run->slice.whole = !job.stored;
  run->slice.errors = trial;
  tracking->side = job.side;
  return NULL;
}

/* Returns why the run has to be full, or NULL once it is planned. */
static const char *plan_from_changes(MvRun *run, MvTracking *tracking) {
  const MvTrackingPlan *plan = tracking->plan;
  bool changed = sources_changed(run, tracking);
  tracking->strategy = saved_strategy(run->ctx, tracking);
  if (changed && !tracking->strategy)
    return plan->strategy ? "the incremental plan is being set up"
                          : mv_format(run->ctx, "no incremental plan: %s", plan->obstacle);
  int64_t most = most_writes(run, largest_table(run, tracking));
  int64_t writes = changed ? count_writes(run, 0, plan->table_count, most) : 0;
  if (writes > most) return "so many rows changed that a full run is cheaper";
  if (writes > WRITES_WORTH_A_CACHE) mv_enlarge_cache(run->ctx, run->publication->settings.memory);
  read_changes(run, tracking, true);
  confirm_logs(run, tracking);
  const char *doubt = find_doubt(run, tracking);
  if (doubt || !mv_ok(run->ctx)) return doubt;
  int index_count = run->indexes.count;
  bool has_index = want_slice_index(run, tracking->strategy);
  const char *why = !changed    ? NULL
                    : has_index ? try_strategy(run, tracking, mv_recompute_changes)
                                : "the index for incremental runs is being built";
  if (why) run->indexes.count = index_count;
  if (why) return why;
  run->slice.kind = changed ? MV_RUN_INCREMENTAL : MV_RUN_UNCHANGED;
  run->slice.whole &= changed;
  run->slice.reason = changed ? mv_format(run->ctx, "%lld write%s to its tables",
                                          (sqlite3_int64)writes, writes == 1 ? "" : "s")
                              : "its tables have not changed";
  return NULL;
}

static void plan_full_run(MvRun *run, MvTracking *tracking) {
  read_changes(run, tracking, false);
  /* Counts that were carried forward are no better than the notes that were doubted. */
  for (int i = 0; i < run->followed_count; i++)
    if (!mv_has_changed(&run->followed[i]) || run->followed[i].before)
      run->followed[i].now.row_count = mv_count_rows(run->ctx, &run->followed[i]);
  tracking->strategy = mv_ok(run->ctx) ? strategy_for_present_data(run, tracking) : NULL;
  if (tracking->strategy && tracking->strategy->side.count > 0) {
    mv_enlarge_cache(run->ctx, run->publication->settings.memory);
    /* The state can fail where the query does not, as when only its sums overflow. */
    if (try_strategy(run, tracking, mv_recompute_all)) tracking->strategy = NULL;
  }
  want_slice_index(run, tracking->strategy);
}

void mv_plan_tracked(MvRun *run) {
  MvCtx *ctx = run->ctx;
  mv_refuse_ignored_triggers(ctx, run->compiled.query);
  MvTracking *tracking = run->mode_state = mv_alloc(ctx, sizeof *tracking);
  const MvTrackingPlan *plan = mv_tracking_plan(ctx, run->compiled.query);
  if (!tracking || !plan) return;
  *tracking =
      (MvTracking){plan, .data_version = mv_select_int(ctx, "PRAGMA main.data_version", NULL),
                   .total_changes = sqlite3_total_changes64(ctx->db)};
  if (plan->untrackable) {
    run->slice.reason = run->rebuild_reason ? run->rebuild_reason : plan->untrackable;
    return;
  }
  /* After an edit by hand the run is full, and if one overtakes it, it starts again. */
  run->table_is_unedited = true;
  tracking->environment = mv_environment(ctx, run->compiled.query);
  list_followed_tables(run, plan);
  read_positions(run, tracking);
  if (!mv_ok(ctx)) return;
  const char *why = find_doubt(run, tracking);
  if (!why) why = plan_from_changes(run, tracking);
  if (!why || !mv_ok(ctx)) return;
  run->slice.reason = why;
  plan_full_run(run, tracking);
}

const char *mv_tracked_cost_rule(MvCtx *ctx) {
  return mv_format(
      ctx,
      "a run is full if the writes exceed 1/%d of the rows in the largest table, or affect more than 1/%d of them, unless tracked_plan is 'incremental'",
      MV_ROWS_FOR_EACH_WRITE, MV_ROWS_FOR_EACH_AFFECTED);
}
