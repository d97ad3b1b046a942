#include "refresh/check_counts.h"

#include "base/sql.h"
#include "check/adjust.h"
#include "maintain/plan.h"
#include "refresh/counted_checks.h"
#include "refresh/indexes.h"
#include "refresh/mode.h"
#include "rows/feed.h"
#include "sql/checks.h"
#include "trust/environment.h"
#include "trust/volatility.h"

/* Whether the mode wants the counts, and follows the other tables that the check reads. */
static bool keeps_counts(const MvRun *run, const MvCountedCheck *counted) {
  return run->mode->keeps_check_counts(run) &&
         (!counted->input.table || mv_followed_for(run, &counted->input)) &&
         (!counted->target.table || mv_followed_for(run, &counted->target));
}

/* What changed since the last publish. Each gives a change without a shape if that is not known. */

static MvRowChange change_to_view(const MvRun *run) {
  if (run->slice.whole || !run->table_is_unedited) return (MvRowChange){0};
  MvRowChange change = {.shape = &run->compiled.shape, .skip = MV_MARK_SAME};
  if (mv_changes_writes(&run->changes) == 0) return change;
  change.added = run->changes.fresh;
  change.removed = run->changes.stale;
  return change;
}

/* A full run need not have confirmed its logs, and is the user's way to have all counted anew. */
static MvRowChange change_to_table(const MvRun *run, const MvCheckedTable *checked) {
  const MvFollowed *followed = mv_followed_for(run, checked);
  if (!followed || followed->doubt || run->slice.kind == MV_RUN_FULL || mv_run_has_written(run) ||
      (mv_has_changed(followed) && !followed->before))
    return (MvRowChange){0};
  return (MvRowChange){.shape = &followed->table->base.shape,
                       .added = followed->after,
                       .removed = followed->before,
                       .is_applied = true};
}

/* Saved counts. */

/* Counts hold only in the environment that made them, and while no more columns are open to blob
 * handles than were searched for blobs. */
static const char *check_environment(MvCtx *ctx, const MvCountedCheck *counted) {
  MvCheckForm form = counted->audited->form;
  form.ctx = ctx;
  const MvCheck *check = form.check;
  const char *sql = mv_format(ctx, "SELECT * FROM %s WHERE 1", form.from);
  if (check->settled_where) sql = mv_format(ctx, "%s AND (%s)", sql, check->settled_where);
  if (check->settled_query) sql = mv_format(ctx, "%s AND (%s)", sql, check->settled_query);
  if (form.kind == MV_RELATIONSHIPS)
    sql = mv_format(ctx, "%s AND EXISTS (%s)", sql, mv_target_sql(&form));
  return mv_format(ctx, "%s;%s;%s", mv_environment(ctx, sql), counted->input.blob_test,
                   counted->target.blob_test);
}

/* Before the catalog is upgraded the query fails, and so there are none. */
static bool load_counts(const MvRun *run, const MvCountedCheck *counted, MvMeasure *measure) {
  MvCtx trial = mv_child(run->ctx);
  sqlite3_stmt *stmt = mv_prepare(
      &trial, MV_SQL_LOAD_COUNTS,
      MV_BIND(mv_int(run->view->id), mv_int(counted->audited->result.check_id),
              mv_int(run->view->generation), mv_text(check_environment(&trial, counted))));
  bool found = mv_step(&trial, stmt);
  if (found)
    *measure = (MvMeasure){.rows = sqlite3_column_int64(stmt, 0) & (INT64_MAX / 2),
                           .failures = sqlite3_column_int64(stmt, 1) & (INT64_MAX / 2),
                           .has_newest = sqlite3_column_type(stmt, 2) != SQLITE_NULL,
                           .newest = sqlite3_column_int64(stmt, 2)};
  return mv_tried(run->ctx, &trial) && found;
}

static void save_counts(const MvRun *run, const MvCountedCheck *counted) {
  const MvMeasure *measure = &counted->audited->measure;
  mv_exec(run->ctx, MV_SQL_SAVE_COUNTS,
          MV_BIND(mv_int(run->view->id), mv_int(counted->audited->result.check_id),
                  mv_int(run->view->generation + 1), mv_text(check_environment(run->ctx, counted)),
                  mv_int(measure->rows), mv_int(measure->failures),
                  measure->has_newest ? mv_int(measure->newest) : mv_null()));
}

int64_t mv_saved_row_count(MvRun *run, const MvAudited *audited) {
  MvMeasure measure = {.rows = MV_NO_COUNT};
  bool table_is_as_counted = run->slice.kind != MV_RUN_FULL && run->table_is_unedited;
  for (int i = 0; i < run->counted_count && table_is_as_counted; i++)
    if (run->counted[i].audited == audited) load_counts(run, &run->counted[i], &measure);
  return measure.rows;
}

/* Indexes. The view gets those that its checks need, and an input has only the user's. */

static MvShape tested_shape(MvCtx *ctx, const MvShape *shape, const MvCheckForm *form) {
  MvShape tested = {0};
  for (int i = 0; i < form->columns.count; i++)
    MV_APPEND(ctx, tested.columns, tested.count,
              shape->columns[mv_shape_find(shape, form->columns.items[i])]);
  return tested;
}

/* Whether rows that differ in the index also differ in these columns, as they collate. */
static bool keeps_distinct(const MvTableIndex *index, const MvShape *columns) {
  const MvIndex *parts = &index->parts;
  for (int i = 0; i < parts->columns.count; i++) {
    int at = parts->columns.items[i] ? mv_shape_find(columns, parts->columns.items[i]) : -1;
    if (at < 0 || !mv_same_name(columns->columns[at].collation, parts->collations.items[i]))
      return false;
  }
  return index->unique && !parts->where;
}

static void find_input_index(const MvTrackedTable *table, MvAdjustment *adjustment) {
  const MvBaseTable *base = &table->base;
  MvShape key = tested_shape(adjustment->form.ctx, &base->shape, &adjustment->form);
  bool is_distinct = table->rowid && base->rowid_column >= 0 &&
                     mv_shape_find(&key, base->shape.columns[base->rowid_column].name) >= 0;
  for (int i = 0; i < table->index_count; i++) {
    is_distinct |= keeps_distinct(&table->indexes[i], &key);
    if (mv_index_starts_with(&table->indexes[i].parts, &key))
      adjustment->index = table->indexes[i].name;
  }
  if (adjustment->index) adjustment->lookup = MV_KEYS_INDEXED;
  if (is_distinct) adjustment->lookup = MV_KEYS_DISTINCT;
}

/* Rows that are upserted by key cannot repeat a set of columns that holds the key. */
static bool holds_upsert_key(const MvRun *run, const MvShape *columns) {
  const MvNames *key = &run->compiled.key.columns;
  for (int i = 0; i < key->count; i++)
    if (mv_shape_find(columns, key->items[i]) < 0) return false;
  return run->mode->upserts;
}

static void want_view_index(MvRun *run, const MvCountedCheck *counted, MvAdjustment *adjustment) {
  MvCtx *ctx = run->ctx;
  const MvCheckForm *form = &adjustment->form;
  if (form->kind != MV_UNIQUE && form->kind != MV_RELATIONSHIPS) return;
  MvShape columns = tested_shape(ctx, &run->compiled.shape, form);
  const char *role = mv_format(ctx, "check%lld", (sqlite3_int64)form->check->id);
  if (!mv_ok(ctx)) return;
  if (form->kind == MV_RELATIONSHIPS) {
    const MvShape *target = &counted->target.table->base.shape;
    const MvColumn *referred = &target->columns[mv_shape_find(target, form->options->to_column)];
    if (!mv_is_converted_for(&columns.columns[0], referred)) mv_want_index(run, role, &columns);
    return;
  }
  if (mv_want_index(run, role, &columns)) adjustment->lookup = MV_KEYS_INDEXED;
  if (holds_upsert_key(run, &columns)) adjustment->lookup = MV_KEYS_DISTINCT;
}

/* If anything stands in the way, the check stays pending, and runs on the whole table. */
static void update_check(MvRun *run, const MvCountedCheck *counted) {
  MvAudited *audited = counted->audited;
  const MvTrackedTable *input = counted->input.table;
  MvCtx trial = mv_child(run->ctx);
  MvAdjustment adjustment = {.form = audited->form,
                             .subject = input ? change_to_table(run, &counted->input)
                                              : change_to_view(run),
                             .target = change_to_table(run, &counted->target)};
  adjustment.form.ctx = &trial;
  if (!input) want_view_index(run, counted, &adjustment);
  if (input && audited->form.kind == MV_UNIQUE) find_input_index(input, &adjustment);
  bool knows_changes =
      adjustment.subject.shape && (adjustment.target.shape || !counted->target.table);
  bool is_updated = mv_audited_is_pending(audited) && knows_changes &&
                    load_counts(run, counted, &adjustment.measure) &&
                    mv_adjust_measure(&adjustment);
  if (!mv_tried(run->ctx, &trial) || !is_updated) return;
  audited->measure = adjustment.measure;
  mv_audit_judge(&run->audit, audited);
}

void mv_update_check_counts(MvRun *run) {
  for (int i = 0; i < run->counted_count && mv_ok(run->ctx); i++)
    if (keeps_counts(run, &run->counted[i])) update_check(run, &run->counted[i]);
}

/* Rows whose verdict can change without a note. No counts are saved while a table has one. */

/* The condition under which a row `t` hands 'now' to a date function in the query, or NULL. */
static const char *clock_test_of(MvCtx *ctx, const char *sql) {
  const MvTrackingPlan *plan = mv_tracking_plan(ctx, sql);
  if (!plan || plan->untrackable || !plan->clock_tests) return "1";
  return plan->clock_tests[0];
}

/* None did when the counts were saved, so with those and the change only new rows are tried. An
 * error counts as a yes. */
static bool any_row_meets(const MvRun *run, const MvCountedCheck *counted, const char *table,
                          MvRowChange change, const char *condition) {
  if (!condition) return false;
  bool only_added = change.shape && load_counts(run, counted, &(MvMeasure){0});
  if (only_added && !change.added) return false;
  MvCtx trial = mv_child(run->ctx);
  const char *rows = only_added ? mv_format(&trial, "%s(?1)", mv_feed(&trial, change.shape))
                                : mv_format(&trial, "main.\"%w\"", table);
  sqlite3_stmt *stmt = mv_prepare(
      &trial, mv_format(&trial, "SELECT 1 FROM %s AS t WHERE %s", rows, condition), NULL);
  if (only_added)
    mv_feed_bind(&trial, stmt, 1,
                 mv_spool_rows(&trial, change.added, change.shape->count, change.skip));
  bool found = mv_step(&trial, stmt);
  return !mv_tried(run->ctx, &trial) || found;
}

static bool may_read_clock(const MvRun *run, const MvCountedCheck *counted, MvRowChange change) {
  const MvCheck *check = counted->audited->form.check;
  const char *expressions[] = {check->settled_where, check->settled_query};
  MvCtx trial = mv_child(run->ctx);
  bool reads = false;
  for (int i = 0; i < MV_COUNT(expressions) && !reads; i++) {
    if (!expressions[i]) continue;
    const char *sql =
        mv_format(&trial, "SELECT (%s) FROM main.\"%w\"", expressions[i], check->subject);
    const char *test = mv_calls_date_function(&trial, sql) ? clock_test_of(&trial, sql) : NULL;
    reads = mv_ok(&trial) && any_row_meets(run, counted, check->subject, change, test);
  }
  return !mv_tried(run->ctx, &trial) || reads;
}

static bool holds_open_blob(const MvRun *run, const MvCountedCheck *counted,
                            const MvCheckedTable *checked) {
  return checked->table && any_row_meets(run, counted, checked->table->base.object.name,
                                         change_to_table(run, checked), checked->blob_test);
}

void mv_review_check_counts(MvRun *run) {
  for (int i = 0; i < run->counted_count; i++) {
    MvCountedCheck *counted = &run->counted[i];
    if (!keeps_counts(run, counted)) continue;
    counted->ran_in_snapshot = !mv_audited_is_pending(counted->audited);
    counted->is_unsteady = holds_open_blob(run, counted, &counted->input) ||
                           holds_open_blob(run, counted, &counted->target) ||
                           (counted->input.table &&
                            may_read_clock(run, counted, change_to_table(run, &counted->input)));
  }
}

/* A check that ran under the lock, or after a function wrote, may have seen a later table than the
 * one whose position is saved. */
static bool saw_saved_position(const MvRun *run, const MvCountedCheck *counted,
                               const MvCheckedTable *checked) {
  const MvFollowed *followed = mv_followed_for(run, checked);
  if (!followed || (counted->ran_in_snapshot && !run->wrote_while_staging)) return true;
  MvPosition present = mv_present_position(run->ctx, followed);
  return mv_same_position(&present, &followed->now);
}

static bool has_lasting_counts(const MvRun *run, const MvCountedCheck *counted) {
  const MvAudited *audited = counted->audited;
  if (mv_audited_is_pending(audited) || audited->result.error || audited->measure.has_future ||
      counted->is_unsteady || !saw_saved_position(run, counted, &counted->input) ||
      !saw_saved_position(run, counted, &counted->target))
    return false;
  return counted->input.table ||
         (run->table_is_unedited && !may_read_clock(run, counted, change_to_view(run)));
}

void mv_save_check_counts(MvRun *run) {
  for (int i = 0; i < run->counted_count; i++)
    if (keeps_counts(run, &run->counted[i]) && has_lasting_counts(run, &run->counted[i]))
      save_counts(run, &run->counted[i]);
}
