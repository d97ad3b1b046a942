#include "check/adjust.h"

#include "base/sql.h"
#include "bind/type.h"
#include "rows/feed.h"
#include "sql/checks.h"

/* Where rows come from. The first four are also the numbers of their parameters. */
typedef enum RowSource {
  ADDED_ROWS = 1,
  REMOVED_ROWS,
  ADDED_TARGETS,
  REMOVED_TARGETS,
  STORED_ROWS
} RowSource;

static const MvRowChange *change_behind(const MvAdjustment *adjustment, RowSource source) {
  return source <= REMOVED_ROWS ? &adjustment->subject : &adjustment->target;
}

static const MvSpool *spool_of(const MvAdjustment *adjustment, RowSource source) {
  const MvRowChange *change = change_behind(adjustment, source);
  return source == ADDED_ROWS || source == ADDED_TARGETS ? change->added : change->removed;
}

static bool is_empty_source(const MvAdjustment *adjustment, RowSource source) {
  if (source == STORED_ROWS) return false;
  const MvSpool *spool = spool_of(adjustment, source);
  return !spool || spool->count == 0;
}

static const char *fed_rows_sql(const MvAdjustment *adjustment, RowSource source) {
  MvCtx *ctx = adjustment->form.ctx;
  return mv_format(ctx, "%s(?%d)", mv_feed(ctx, change_behind(adjustment, source)->shape),
                   (int)source);
}

/* The check's form, with those rows as its subject. */
static MvCheckForm form_over(const MvAdjustment *adjustment, RowSource source) {
  MvCheckForm form = adjustment->form;
  if (source != STORED_ROWS)
    form.from =
        mv_format(form.ctx, "%s AS \"%w\"", fed_rows_sql(adjustment, source), form.check->subject);
  return form;
}

/* The integer that the query gives, or NULL. */
static MvValue select_on_changes(const MvAdjustment *adjustment, const char *sql) {
  MvCtx *ctx = adjustment->form.ctx;
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, NULL);
  for (int i = ADDED_ROWS; i <= sqlite3_bind_parameter_count(stmt) && i <= REMOVED_TARGETS; i++) {
    const MvRowChange *change = change_behind(adjustment, (RowSource)i);
    const MvSpool *spool = spool_of(adjustment, (RowSource)i);
    if (spool)
      mv_feed_bind(ctx, stmt, i, mv_spool_rows(ctx, spool, change->shape->count, change->skip));
  }
  bool found = mv_step(ctx, stmt) && sqlite3_column_type(stmt, 0) != SQLITE_NULL;
  MvValue result = found ? mv_int(sqlite3_column_int64(stmt, 0)) : mv_null();
  mv_release(ctx, stmt);
  return result;
}

static bool gives_any_row(const MvAdjustment *adjustment, const char *sql) {
  return select_on_changes(adjustment, mv_format(adjustment->form.ctx, "SELECT EXISTS (%s)", sql))
      .integer;
}

/* How many of those rows pass the check's filters and the condition, which may be NULL. */
static int64_t count_meeting(const MvAdjustment *adjustment, RowSource source,
                             const char *condition) {
  if (is_empty_source(adjustment, source)) return 0;
  MvCheckForm form = form_over(adjustment, source);
  return select_on_changes(adjustment, mv_select_sql(&form, "count(*)", condition)).integer;
}

static int64_t net_count_meeting(const MvAdjustment *adjustment, const char *condition) {
  return count_meeting(adjustment, ADDED_ROWS, condition) -
         count_meeting(adjustment, REMOVED_ROWS, condition);
}

/* Row-local checks, and relationships once the old rows have been judged by the new target. */
static void adjust_failing_rows(MvAdjustment *adjustment) {
  const char *violation = mv_violation_sql(&adjustment->form);
  MvMeasure *measure = &adjustment->measure;
  if (measure->failures > 0)
    measure->failures -= count_meeting(adjustment, REMOVED_ROWS, violation);
  measure->failures += count_meeting(adjustment, ADDED_ROWS, violation);
}

/* Freshness. */

static MvValue newest_among(const MvAdjustment *adjustment, RowSource source) {
  if (is_empty_source(adjustment, source)) return mv_null();
  MvCheckForm form = form_over(adjustment, source);
  return select_on_changes(adjustment, mv_newest_sql(&form));
}

/* No runner-up is kept, so it fails if the newest value may have left with none to succeed it. */
static bool adjust_newest(MvAdjustment *adjustment) {
  MvMeasure *measure = &adjustment->measure;
  MvValue added = newest_among(adjustment, ADDED_ROWS);
  if (added.type == SQLITE_INTEGER && (!measure->has_newest || added.integer >= measure->newest)) {
    measure->has_newest = true;
    measure->newest = added.integer;
  } else {
    MvValue removed = newest_among(adjustment, REMOVED_ROWS);
    if (removed.type == SQLITE_INTEGER && removed.integer >= measure->newest) return false;
  }
  return !measure->has_newest || measure->newest <= mv_horizon(&adjustment->form);
}

/* Unique. */

/* The keys c0, c1, ... whose number of rows changes by d, where that can matter, such as
 *   SELECT c0, sum(d) AS d FROM (SELECT ref AS c0, 1 AS d FROM added WHERE ref IS NOT NULL
 *     UNION ALL SELECT ref, -1 FROM removed WHERE ref IS NOT NULL) GROUP BY c0 HAVING sum(d) > 0 */
static const char *changed_keys_sql(const MvAdjustment *adjustment, const char *keys) {
  MvCtx *ctx = adjustment->form.ctx;
  MvCheckForm added = form_over(adjustment, ADDED_ROWS);
  MvCheckForm removed = form_over(adjustment, REMOVED_ROWS);
  MvShape numbered = mv_shape_numbered(ctx, added.columns.count);
  const char *names = mv_shape_list(ctx, &numbered, "%s");
  const char *present = mv_key_is_present_sql(&added);
  /* Where no key is repeated, one that loses a row is not repeated afterwards either. */
  return mv_format(ctx, MV_SQL_CHANGED_KEYS, names,
                   mv_select_sql(&added, mv_format(ctx, "%s, 1 AS d", keys), present),
                   mv_select_sql(&removed, mv_format(ctx, "%s, -1", keys), present), names,
                   adjustment->measure.failures > 0 ? "<>" : ">");
}

static bool adjust_repeats(MvAdjustment *adjustment) {
  if (adjustment->lookup == MV_KEYS_DISTINCT || !adjustment->subject.added) return true;
  MvCheckForm stored = adjustment->form;
  MvCtx *ctx = stored.ctx;
  MvStrings renamed = {0};
  MvStrings equalities = {0};
  for (int i = 0; i < stored.columns.count; i++) {
    const char *column = mv_subject_column(&stored, stored.columns.items[i]);
    mv_strings_add(ctx, &renamed, mv_format(ctx, "%s AS c%d", column, i));
    mv_strings_add(ctx, &equalities, mv_format(ctx, "s.c%d = k.c%d", i, i));
  }
  const char *keys = mv_strings_join(ctx, &renamed, "%s", ", ");
  const char *changed = changed_keys_sql(adjustment, keys);
  if (adjustment->lookup == MV_KEYS_UNINDEXED) return !gives_any_row(adjustment, changed);
  if (adjustment->index)
    stored.from = mv_format(ctx, "%s INDEXED BY \"%w\"", stored.from, adjustment->index);
  const char *sql = mv_format(ctx, MV_SQL_CHANGE_IN_REPEATS, mv_considered_sql(&stored, keys),
                              mv_strings_join(ctx, &equalities, "%s", " AND "),
                              adjustment->subject.is_applied ? " - d" : "", changed);
  adjustment->measure.failures += select_on_changes(adjustment, sql).integer;
  return true;
}

/* Relationships. A row's verdict turns only if it refers to a value that the target gained or
 * lost. Each test is an IN, which SQLite answers from an index, or else in one pass. */

static const char *target_values_sql(const MvAdjustment *adjustment, RowSource source) {
  return mv_format(adjustment->form.ctx, "SELECT t.\"%w\" AS v FROM %s AS t",
                   adjustment->form.options->to_column, fed_rows_sql(adjustment, source));
}

static const MvColumn *column_called(const MvRowChange *change, const char *name) {
  return &change->shape->columns[mv_shape_find(change->shape, name)];
}

bool mv_is_converted_for(const MvColumn *column, const MvColumn *other) {
  MvType type = mv_column_type(column->affinity, column->collation);
  MvType other_type = mv_column_type(other->affinity, other->collation);
  return !mv_is_unconverted(type, mv_comparison_affinity(type, other_type));
}

/* The values that the target had: at least all that a row can take for one of the added ones. */
static const char *former_targets_sql(const MvAdjustment *adjustment) {
  const MvCheckForm *form = &adjustment->form;
  const MvColumn *referring = column_called(&adjustment->subject, form->check->column_name);
  const MvColumn *referred = column_called(&adjustment->target, form->options->to_column);
  const char *added = target_values_sql(adjustment, ADDED_TARGETS);
  const char *present = mv_target_sql(form);
  if (!mv_is_converted_for(referred, referring))
    present = mv_format(form->ctx, "%s WHERE \"%w\" COLLATE \"%w\" IN (%s)", present,
                        referred->name, referring->collation, added);
  return mv_format(form->ctx, MV_SQL_FORMER_VALUES, added,
                   target_values_sql(adjustment, REMOVED_TARGETS), present);
}

/* How many of the subject's old rows refer to a value that is on only that side of the target's
 * change, and to none of `others`. For lost values, that is those with
 *   customer IN (removed ids that were not added) AND (customer IN (all ids)) IS NOT 1 */
static int64_t count_turned_rows(const MvAdjustment *adjustment, RowSource side,
                                 const char *others) {
  const MvCheckForm *form = &adjustment->form;
  RowSource opposite = side == ADDED_TARGETS ? REMOVED_TARGETS : ADDED_TARGETS;
  const char *values =
      mv_format(form->ctx, MV_SQL_UNMATCHED_VALUES, target_values_sql(adjustment, side),
                target_values_sql(adjustment, opposite));
  if (!gives_any_row(adjustment, values)) return 0;
  const char *column = mv_subject_column(form, form->check->column_name);
  const char *turned =
      mv_format(form->ctx, "%s IN (%s) AND (%s IN (%s)) IS NOT 1", column, values, column, others);
  int64_t stored = count_meeting(adjustment, STORED_ROWS, turned);
  return adjustment->subject.is_applied ? stored - net_count_meeting(adjustment, turned) : stored;
}

/* Makes the failures those of the old rows against the new target. */
static void adjust_to_target(MvAdjustment *adjustment) {
  MvMeasure *measure = &adjustment->measure;
  if (measure->failures > 0 && !is_empty_source(adjustment, ADDED_TARGETS))
    measure->failures -=
        count_turned_rows(adjustment, ADDED_TARGETS, former_targets_sql(adjustment));
  if (!is_empty_source(adjustment, REMOVED_TARGETS))
    measure->failures +=
        count_turned_rows(adjustment, REMOVED_TARGETS, mv_target_sql(&adjustment->form));
}

bool mv_adjust_measure(MvAdjustment *adjustment) {
  MvCheckKind kind = adjustment->form.kind;
  if (kind == MV_FRESHNESS) return adjust_newest(adjustment);
  if (mv_check_weighs_rows(&adjustment->form))
    adjustment->measure.rows += net_count_meeting(adjustment, NULL);
  if (kind == MV_UNIQUE) return adjust_repeats(adjustment);
  if (kind == MV_RELATIONSHIPS) adjust_to_target(adjustment);
  if (kind != MV_ROW_COUNT) adjust_failing_rows(adjustment);
  return true;
}
