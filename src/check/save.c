#include "check/save.h"

#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/quoted_names.h"
#include "catalog/readers.h"
#include "check/form.h"
#include "sql/checks.h"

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
  mv_exec(ctx, "DELETE FROM main._mv_counts WHERE check_id = ?1", MV_BIND(mv_int(check->id)));
  mv_inputs_save(ctx, "check", check->id, sql);
  if (sql) mv_quoted_names_save(ctx, "_mv_checks", check->id, sql);
  mv_revise(ctx);
}
