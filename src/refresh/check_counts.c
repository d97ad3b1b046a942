#include "refresh/check_counts.h"

#include "base/sql.h"
#include "maintain/strategy.h"
#include "refresh/indexes.h"
#include "refresh/mode.h"
#include "rows/feed.h"
#include "sql/tracking.h"
#include "trust/environment.h"
#include "trust/vet.h"
#include "trust/volatility.h"

/* One check on its way from the old counts to the new. */
typedef struct CountUpdate {
  MvCtx *ctx;
  MvRun *run;
  MvCheckForm added; /* the check's form over the rows that come, as ?1, and those that go, as ?2 */
  MvCheckForm removed;
  MvCheckForm stored;
  MvValueIndex index; /* for a unique check */
  MvMeasure measure;
} CountUpdate;

static bool keeps_counts(const MvRun *run) {
  return run->mode->keeps_check_counts && run->mode->keeps_check_counts(run);
}

static bool is_steady_row_test(MvCtx *ctx, const char *expression) {
  return !expression || (mv_vet_row_expression(ctx, expression) &&
                         !mv_volatile_part(ctx, mv_format(ctx, "SELECT %s", expression)));
}

/* Whether the check's counts depend on the subject's rows alone, a relationship's target aside. */
static bool has_updatable_counts(const MvRun *run, const MvAudited *audited) {
  const MvCheckForm *form = &audited->form;
  if (!mv_ok(&audited->ctx) || !mv_same_name(form->check->subject, run->view->name) ||
      form->kind == MV_CUSTOM_SQL || form->options->recent || form->options->to_recent)
    return false;
  MvCtx trial = mv_child(run->ctx);
  bool steady = is_steady_row_test(&trial, form->check->settled_where) &&
                is_steady_row_test(&trial, form->check->settled_query);
  return mv_tried(run->ctx, &trial) && steady;
}

const char *mv_counted_target(const MvRun *run, const MvAudited *audited) {
  if (audited->form.kind != MV_RELATIONSHIPS || !has_updatable_counts(run, audited)) return NULL;
  MvObject target = mv_object_named(run->ctx, audited->form.options->to);
  if (target.kind != MV_OBJECT_TABLE || !mv_same_name(target.schema, "main") ||
      mv_same_name(target.name, run->view->name))
    return NULL;
  /* Old rows have their declared columns only, and so no rowid to compare. */
  MvShape shape = mv_table_shape(run->ctx, &target);
  return mv_shape_find(&shape, audited->form.options->to_column) >= 0 ? target.name : NULL;
}

static const MvFollowed *followed_target(const MvRun *run, const MvAudited *audited) {
  const char *name = mv_counted_target(run, audited);
  for (int i = 0; name && i < run->followed_count; i++)
    if (mv_same_name(run->followed[i].table->base.object.name, name)) return &run->followed[i];
  return NULL;
}

static MvValue select_on_changes(const CountUpdate *update, const char *sql) {
  MvCtx *ctx = update->ctx;
  const MvChanges *changes = &update->run->changes;
  const MvSpool *spools[] = {changes->fresh, changes->stale};
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, NULL);
  for (int i = 0; i < sqlite3_bind_parameter_count(stmt) && i < MV_COUNT(spools); i++)
    mv_feed_bind(ctx, stmt, i + 1, mv_spool_rows(ctx, spools[i], changes->width, MV_MARK_SAME));
  MvValue result = mv_step(ctx, stmt) && sqlite3_column_type(stmt, 0) != SQLITE_NULL
                       ? mv_int(sqlite3_column_int64(stmt, 0))
                       : mv_null();
  mv_release(ctx, stmt);
  return result;
}

typedef const char *RowsOfForm(const MvCheckForm *form);

static const char *weighed_rows(const MvCheckForm *form) {
  return mv_considered_sql(form, "1");
}

/* How many of those rows come, less how many go unless it is known that none does. */
static int64_t count_change(const CountUpdate *update, RowsOfForm *rows, bool some_may_go) {
  MvCtx *ctx = update->ctx;
  const char *less = some_may_go && mv_changes_removed(&update->run->changes) > 0
                         ? mv_format(ctx, " - (SELECT count(*) FROM (%s))", rows(&update->removed))
                         : "";
  return select_on_changes(
             update, mv_format(ctx, "SELECT count(*)%s FROM (%s)", less, rows(&update->added)))
      .integer;
}

/* How many more values are repeated, from the number of stored rows with each value that changed.
 */
static int64_t change_in_repeats(const CountUpdate *update) {
  MvCtx *ctx = update->ctx;
  const MvNames *columns = &update->stored.columns;
  MvStrings renamed = {0};
  MvStrings equalities = {0};
  MvStrings present = {0};
  for (int i = 0; i < columns->count; i++) {
    mv_strings_add(ctx, &renamed,
                   mv_format(ctx, "\"%w\".\"%w\" AS c%d", update->stored.check->subject,
                             columns->items[i], i));
    mv_strings_add(ctx, &equalities, mv_format(ctx, "s.c%d = k.c%d", i, i));
    mv_strings_add(ctx, &present, mv_format(ctx, "k.c%d NOT NULL", i));
  }
  if (update->index == MV_INDEXED_ABRIDGED)
    mv_strings_add(
        ctx, &equalities,
        mv_format(ctx, "%s = %s", mv_abridged_sql(ctx, "s.c0"), mv_abridged_sql(ctx, "k.c0")));
  MvShape numbered = mv_shape_numbered(ctx, columns->count);
  const char *keys = mv_strings_join(ctx, &renamed, "%s", ", ");
  const char *names = mv_shape_list(ctx, &numbered, "%s");
  return select_on_changes(
             update,
             mv_format(ctx, MV_SQL_CHANGE_IN_REPEATS, mv_considered_sql(&update->stored, keys),
                       mv_strings_join(ctx, &equalities, "%s", " AND "), names,
                       mv_considered_sql(&update->added, mv_format(ctx, "%s, 1 AS d", keys)),
                       mv_considered_sql(&update->removed, mv_format(ctx, "%s, -1", keys)), names,
                       mv_strings_join(ctx, &present, "%s", " AND ")))
      .integer;
}

static bool update_newest(CountUpdate *update) {
  MvValue added = select_on_changes(update, mv_newest_sql(&update->added));
  MvValue removed = select_on_changes(update, mv_newest_sql(&update->removed));
  MvMeasure *measure = &update->measure;
  if (added.type == SQLITE_INTEGER && added.integer > mv_horizon(&update->stored)) return false;
  if (added.type == SQLITE_INTEGER && (!measure->has_newest || added.integer >= measure->newest)) {
    measure->has_newest = true;
    measure->newest = added.integer;
    return true;
  }
  return removed.type != SQLITE_INTEGER || removed.integer < measure->newest;
}

/* Whether the rows that stay pass or fail a relationships check as they did. */
static bool target_allows_update(const CountUpdate *update, const MvFollowed *target) {
  MvCtx *ctx = update->ctx;
  if (!target || !mv_has_changed(target)) return target != NULL;
  if (target->doubt || !target->before || update->measure.failures > 0) return false;
  if (target->before->count == 0) return true;
  const MvShape *shape = &target->table->base.shape;
  const char *column = mv_format(ctx, "t.\"%w\"", update->stored.options->to_column);
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      mv_format(
          ctx,
          "SELECT 1 FROM %s(?1) AS t WHERE %s NOT NULL AND (%s COLLATE BINARY IN (%s)) IS NOT 1",
          mv_feed(ctx, shape), column, column, mv_target_sql(&update->stored)),
      NULL);
  mv_feed_bind(ctx, stmt, 1, mv_spool_rows(ctx, target->before, shape->count, 0));
  bool lost_a_value = mv_step(ctx, stmt);
  mv_release(ctx, stmt);
  return !lost_a_value;
}

/* Rows that are upserted by key cannot repeat a set of columns that holds the key. */
static bool cannot_repeat(const CountUpdate *update) {
  const MvNames *key = &update->run->compiled.key.columns;
  for (int i = 0; i < key->count; i++)
    if (mv_names_find(&update->stored.columns, key->items[i]) < 0) return false;
  return update->run->mode->upserts;
}

static bool count_in_changes(CountUpdate *update) {
  MvCtx *ctx = update->ctx;
  const MvCheckForm *form = &update->stored;
  const char *feed = mv_feed(ctx, &update->run->compiled.shape);
  update->added.from = mv_format(ctx, "%s(?1) AS \"%w\"", feed, form->check->subject);
  update->removed.from = mv_format(ctx, "%s(?2) AS \"%w\"", feed, form->check->subject);
  if (form->kind == MV_FRESHNESS) return update_newest(update);
  if (mv_check_weighs_rows(form)) update->measure.rows += count_change(update, weighed_rows, true);
  if (form->kind == MV_UNIQUE)
    update->measure.failures += cannot_repeat(update) ? 0 : change_in_repeats(update);
  else if (form->kind != MV_ROW_COUNT)
    update->measure.failures += count_change(update, mv_failing_sql, update->measure.failures > 0);
  return true;
}

/* Counts hold only in the environment that made them. */
static const char *check_environment(MvCtx *ctx, const MvRun *run, const MvCheckForm *form) {
  const MvCheck *check = form->check;
  const char *sql = mv_format(ctx, "SELECT * FROM main.\"%w\" WHERE 1", run->view->name);
  if (check->settled_where) sql = mv_format(ctx, "%s AND (%s)", sql, check->settled_where);
  if (check->settled_query) sql = mv_format(ctx, "%s AND (%s)", sql, check->settled_query);
  if (form->kind == MV_RELATIONSHIPS)
    sql = mv_format(ctx, "%s AND EXISTS (%s)", sql, mv_target_sql(form));
  return mv_environment(ctx, sql);
}

/* Before the catalog is upgraded this fails, and the check is counted in full. */
static bool load_counts(CountUpdate *update) {
  MvCtx *ctx = update->ctx;
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      "SELECT rows, failures, newest FROM main._mv_check_counts WHERE check_id = ?1 AND generation = ?2 AND environment = ?3",
      MV_BIND(mv_int(update->stored.check->id), mv_int(update->run->view->generation),
              mv_text(check_environment(ctx, update->run, &update->stored))));
  bool found = mv_step(update->ctx, stmt);
  if (found)
    update->measure =
        (MvMeasure){sqlite3_column_int64(stmt, 0) & (INT64_MAX / 2),
                    sqlite3_column_int64(stmt, 1) & (INT64_MAX / 2),
                    sqlite3_column_type(stmt, 2) != SQLITE_NULL, sqlite3_column_int64(stmt, 2)};
  mv_release(update->ctx, stmt);
  return found;
}

static MvValueIndex want_unique_index(MvRun *run, const MvCheckForm *form) {
  MvShape columns = {0};
  for (int i = 0; i < form->columns.count; i++) {
    int column = mv_shape_find(&run->compiled.shape, form->columns.items[i]);
    if (column < 0) return MV_NOT_INDEXED;
    MV_APPEND(run->ctx, columns.columns, columns.count, run->compiled.shape.columns[column]);
  }
  const char *role = mv_format(run->ctx, "check%lld", (sqlite3_int64)form->check->id);
  return mv_ok(run->ctx) ? mv_want_value_index(run, role, &columns) : MV_NOT_INDEXED;
}

/* If anything stands in the way, the check stays pending, and runs on the whole table. */
static void update_check(MvRun *run, MvAudited *audited, MvValueIndex index) {
  MvCtx trial = mv_child(run->ctx);
  MvCheckForm form = audited->form;
  form.ctx = &trial;
  CountUpdate update = {&trial, run, form, form, form, index};
  bool is_updated = load_counts(&update) &&
                    !(update.measure.has_newest && update.measure.newest > mv_horizon(&form)) &&
                    (form.kind != MV_RELATIONSHIPS ||
                     target_allows_update(&update, followed_target(run, audited)));
  if (is_updated && mv_changes_writes(&run->changes) > 0)
    is_updated = index != MV_NOT_INDEXED && count_in_changes(&update);
  if (!mv_tried(run->ctx, &trial) || !is_updated) return;
  audited->measure = update.measure;
  mv_audit_judge(&run->audit, audited);
}

void mv_update_check_counts(MvRun *run) {
  for (int i = 0; i < run->audit.count && keeps_counts(run); i++) {
    MvAudited *audited = run->audit.items[i];
    if (!has_updatable_counts(run, audited)) continue;
    MvValueIndex index =
        audited->form.kind == MV_UNIQUE ? want_unique_index(run, &audited->form) : MV_INDEXED;
    if (!run->slice.whole && run->table_is_unedited && mv_audited_is_pending(audited))
      update_check(run, audited, index);
  }
}

/* Under the lock a check may have seen a later target than the one whose position is saved. */
static bool saw_followed_target(const MvRun *run, const MvAudited *audited) {
  const MvFollowed *target = followed_target(run, audited);
  if (!target || !audited->ran_in_place) return target != NULL;
  MvPosition present = mv_present_position(run->ctx, target);
  return mv_same_position(&present, &target->now);
}

static bool any_row_meets(MvCtx *ctx, const MvRun *run, const char *condition, bool only_fresh) {
  const char *rows = only_fresh ? mv_format(ctx, "%s(?1)", mv_feed(ctx, &run->compiled.shape))
                                : mv_format(ctx, "main.\"%w\"", run->view->name);
  sqlite3_stmt *stmt =
      mv_prepare(ctx, mv_format(ctx, "SELECT 1 FROM %s AS t WHERE %s", rows, condition), NULL);
  if (only_fresh)
    mv_feed_bind(ctx, stmt, 1,
                 mv_spool_rows(ctx, run->changes.fresh, run->compiled.shape.count, MV_MARK_SAME));
  return mv_step(ctx, stmt);
}

/* Whether a published row could hand 'now' to a date function in the check's expression. None did
 * when the counts were last saved. */
static bool may_read_clock(MvRun *run, const MvAudited *audited, const char *expression) {
  if (!expression) return false;
  MvCtx trial = mv_child(run->ctx);
  const char *sql = mv_format(&trial, "SELECT (%s) FROM main.\"%w\"", expression, run->view->name);
  const MvTrackingPlan *plan =
      mv_calls_date_function(&trial, sql) ? mv_tracking_plan(&trial, sql) : NULL;
  bool reads = plan && (plan->untrackable || !plan->clock_tests);
  if (plan && !reads && plan->clock_tests[0]) {
    CountUpdate last = {&trial, run, .stored = audited->form};
    reads =
        any_row_meets(&trial, run, plan->clock_tests[0], !run->slice.whole && load_counts(&last));
  }
  return !mv_tried(run->ctx, &trial) || reads;
}

void mv_save_check_counts(MvRun *run) {
  for (int i = 0; i < run->audit.count && keeps_counts(run) && run->table_is_unedited; i++) {
    const MvAudited *audited = run->audit.items[i];
    const MvMeasure *measure = &audited->measure;
    if (mv_audited_is_pending(audited) || audited->result.error || measure->has_future ||
        !has_updatable_counts(run, audited) ||
        (audited->form.kind == MV_RELATIONSHIPS && !saw_followed_target(run, audited)) ||
        may_read_clock(run, audited, audited->form.check->settled_where) ||
        may_read_clock(run, audited, audited->form.check->settled_query))
      continue;
    mv_exec(
        run->ctx,
        "REPLACE INTO main._mv_check_counts(check_id, generation, rows, failures, newest, environment) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
        MV_BIND(mv_int(audited->result.check_id), mv_int(run->view->generation + 1),
                mv_int(measure->rows), mv_int(measure->failures),
                measure->has_newest ? mv_int(measure->newest) : mv_null(),
                mv_text(check_environment(run->ctx, run, &audited->form))));
  }
}
