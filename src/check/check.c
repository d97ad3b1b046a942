#include "check/check.h"

#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/history.h"
#include "catalog/quoted_names.h"
#include "catalog/readers.h"
#include "catalog/settings.h"
#include "check/form.h"
#include "sql/checks.h"

static MvCheck read_check(MvCtx *ctx, sqlite3_stmt *row) {
  return (MvCheck){
      .id = sqlite3_column_int64(row, 0),
      .subject = mv_column_word(ctx, row, 1),
      .name = mv_column_word(ctx, row, 2),
      .type = mv_column_word(ctx, row, 3),
      .column_name = mv_column_text(ctx, row, 4),
      .options = mv_column_text(ctx, row, 5),
      .query = mv_column_text(ctx, row, 6),
      .settled_query = mv_column_text(ctx, row, 7),
      .settled_where = mv_column_text(ctx, row, 8),
      .is_warning = sqlite3_column_int(row, 9),
      .enabled = sqlite3_column_int(row, 10),
      .description = mv_column_text(ctx, row, 11),
      .tags = mv_column_text(ctx, row, 12),
      .baseline = sqlite3_column_type(row, 13) == SQLITE_INTEGER ? sqlite3_column_int64(row, 13)
                                                                 : MV_NO_COUNT,
  };
}

static MvChecks load_checks(MvCtx *ctx, const char *sql, MvValue key) {
  MvChecks checks = {0};
  sqlite3_stmt *stmt = mv_catalog_exists(ctx) ? mv_prepare(ctx, sql, MV_BIND(key)) : NULL;
  while (mv_step(ctx, stmt)) MV_APPEND(ctx, checks.items, checks.count, read_check(ctx, stmt));
  mv_release(ctx, stmt);
  return mv_ok(ctx) ? checks : (MvChecks){0};
}

MvChecks mv_checks_of(MvCtx *ctx, const char *subject) {
  return load_checks(ctx, MV_SQL_LOAD_CHECKS "subject = ?1 ORDER BY id", mv_text(subject));
}

MvCheck *mv_check_named(MvCtx *ctx, const char *name) {
  return load_checks(ctx, MV_SQL_LOAD_CHECKS "name = ?1", mv_text(name)).items;
}

MvCheck *mv_check_with_id(MvCtx *ctx, int64_t id) {
  return load_checks(ctx, MV_SQL_LOAD_CHECKS "id = ?1", mv_int(id)).items;
}

/* A baseline outlasts an edit of the limits, but says nothing about rows that other filters let by.
 */
static bool counts_same_rows_as_saved(MvCtx *ctx, const MvCheckForm *form) {
  const MvCheck *check = form->check;
  const MvCheck *saved = check->id ? mv_check_with_id(ctx, check->id) : NULL;
  if (!saved) return false;
  MvCtx trial = mv_child(ctx);
  const MvCheckOptions *before = mv_check_form(&trial, saved).options;
  bool same = mv_same_text(saved->type, check->type) &&
              mv_same_text(saved->settled_where, check->settled_where) &&
              mv_same_name(before->time_column, form->options->time_column) &&
              before->recent == form->options->recent;
  return mv_tried(ctx, &trial) && same;
}

void mv_check_set_baseline(MvCtx *ctx, int64_t id, int64_t count) {
  mv_exec(ctx, "UPDATE main._mv_checks SET baseline = ?2 WHERE id = ?1",
          MV_BIND(mv_int(id), mv_int(count)));
}

void mv_check_save(MvCtx *ctx, MvCheck *check) {
  MvCheckForm form = mv_check_form(ctx, check);
  const char *sql = mv_ok(ctx) ? mv_failing_sql(&form) : NULL;
  mv_catalog_create(ctx);
  bool keeps_baseline = counts_same_rows_as_saved(ctx, &form);
  if (!check->id) check->id = mv_next_ids(ctx, "check", 1);
  mv_exec(ctx, MV_SQL_SAVE_CHECK,
          MV_BIND(mv_int(check->id), mv_text(check->subject), mv_text(check->name),
                  mv_text(check->type), mv_text(check->column_name), mv_text(check->options),
                  mv_text(check->query), mv_text(check->settled_query),
                  mv_text(check->settled_where), mv_text(check->is_warning ? "warning" : "error"),
                  mv_int(check->enabled), mv_text(check->description), mv_text(check->tags),
                  mv_int(keeps_baseline)));
  mv_exec(ctx, "DELETE FROM main._mv_check_counts WHERE check_id = ?1", MV_BIND(mv_int(check->id)));
  mv_inputs_save(ctx, "check", check->id, sql);
  if (sql) mv_quoted_names_save(ctx, "_mv_checks", check->id, sql);
  mv_revise(ctx);
}

void mv_check_delete(MvCtx *ctx, int64_t id) {
  mv_exec(ctx, MV_SQL_PRUNE_FORMER_NAMESAKES,
          MV_BIND(mv_int(id), mv_int(mv_settings(ctx).history)));
  mv_exec(ctx, "DELETE FROM main._mv_checks WHERE id = ?1", MV_BIND(mv_int(id)));
  mv_exec(ctx, "DELETE FROM main._mv_check_counts WHERE check_id = ?1", MV_BIND(mv_int(id)));
  mv_inputs_save(ctx, "check", id, NULL);
  mv_revise(ctx);
}
