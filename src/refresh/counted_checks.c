#include "refresh/counted_checks.h"

#include "maintain/reads.h"
#include "schema/generated.h"
#include "trust/vet.h"
#include "trust/volatility.h"

static bool is_steady_row_test(MvCtx *ctx, const char *expression) {
  return !expression || (mv_vet_row_expression(ctx, expression) &&
                         !mv_volatile_part(ctx, mv_format(ctx, "SELECT %s", expression)));
}

static bool judges_rows_steadily(MvCtx *ctx, const MvCheckForm *form) {
  return form->kind != MV_CUSTOM_SQL && !form->options->recent && !form->options->to_recent &&
         is_steady_row_test(ctx, form->check->settled_where) &&
         is_steady_row_test(ctx, form->check->settled_query);
}

/* Old rows have their declared columns only, and so no rowid. */
static bool declares_all(const MvShape *shape, const MvNames *columns) {
  for (int i = 0; i < columns->count; i++)
    if (mv_shape_find(shape, columns->items[i]) < 0) return false;
  return true;
}

/* A trigger that computed a virtual column could fail the user's write, and a column that is
 * declared BLOB is made for blob handles, which no trigger sees. */
static bool can_be_logged(MvCtx *ctx, const MvTrackedTable *table, int position) {
  const MvColumn *column = &table->base.shape.columns[position];
  if (mv_is_declared_blob(column) && mv_is_streamable(table, position)) return false;
  return mv_names_find(&table->generated, column->name) < 0 ||
         !mv_is_virtual_column(ctx, &table->base.object, column->name);
}

/* The columns that are among `words`, which include `tested`. It has no table unless triggers can
 * follow them all. */
static MvCheckedTable checked_table(MvCtx *ctx, MvObject object, const MvNames *tested,
                                    const MvNames *words) {
  bool is_main_table = object.kind == MV_OBJECT_TABLE && mv_same_name(object.schema, "main");
  const MvTrackedTable *table = is_main_table ? mv_tracked_table(ctx, object.name) : NULL;
  if (!table || table->obstacle || !declares_all(&table->base.shape, tested))
    return (MvCheckedTable){0};
  MvCheckedTable checked = {.table = table};
  MvNames untyped = {0};
  for (int i = 0; i < table->base.shape.count; i++) {
    const MvColumn *column = &table->base.shape.columns[i];
    if (mv_names_find(words, column->name) < 0) continue;
    if (!can_be_logged(ctx, table, i)) return (MvCheckedTable){0};
    mv_names_add(ctx, &checked.columns, column->name);
    if (column->affinity == MV_AFFINITY_NONE && mv_is_streamable(table, i))
      mv_names_add(ctx, &untyped, column->name);
  }
  if (untyped.count > 0)
    checked.blob_test = mv_names_join(ctx, &untyped, "typeof(t.\"%w\") = 'blob'", " OR ");
  return checked;
}

/* Returns whether the changes of all that the check reads can be known. */
static bool find_checked_tables(const MvRun *run, MvCountedCheck *counted) {
  MvCtx *ctx = run->ctx;
  const MvCheckForm *form = &counted->audited->form;
  if (counted->audited->held_view) {
    MvNames words = {0};
    mv_add_check_words(ctx, &words, form);
    counted->input =
        checked_table(ctx, mv_object(ctx, "main", form->check->subject), &form->columns, &words);
    if (!counted->input.table) return false;
  } else if (!declares_all(&run->compiled.shape, &form->columns)) {
    return false;
  }
  if (form->kind != MV_RELATIONSHIPS) return true;
  MvObject target = mv_object_named(ctx, form->options->to);
  if (mv_same_name(target.name, run->view->name)) return false;
  MvNames column = {0};
  mv_names_add(ctx, &column, form->options->to_column);
  counted->target = checked_table(ctx, target, &column, &column);
  return counted->target.table != NULL;
}

void mv_list_counted_checks(MvRun *run) {
  for (int i = 0; i < run->audit.count; i++) {
    MvCountedCheck counted = {.audited = run->audit.items[i]};
    if (!mv_ok(&counted.audited->ctx)) continue;
    MvCtx trial = mv_child(run->ctx);
    bool is_steady = judges_rows_steadily(&trial, &counted.audited->form);
    if (mv_tried(run->ctx, &trial) && is_steady && find_checked_tables(run, &counted))
      MV_APPEND(run->ctx, run->counted, run->counted_count, counted);
  }
}

MvFollowed *mv_followed_for(const MvRun *run, const MvCheckedTable *checked) {
  for (int i = 0; checked->table && i < run->followed_count; i++)
    if (mv_same_name(run->followed[i].table->base.object.name, checked->table->base.object.name))
      return &run->followed[i];
  return NULL;
}

static void follow_checked_table(MvRun *run, const MvCheckedTable *checked) {
  const MvTrackedTable *table = checked->table;
  if (!table) return;
  const MvShape *shape = &table->base.shape;
  char *columns = mv_column_set(run->ctx, shape->count, MV_COLUMN_UNREAD);
  if (!mv_followed_for(run, checked))
    MV_APPEND(run->ctx, run->followed, run->followed_count,
              (MvFollowed){.table = table, .columns = columns});
  if (!mv_ok(run->ctx)) return;
  MvFollowed *followed = mv_followed_for(run, checked);
  memmove(columns, followed->columns, (size_t)shape->count);
  for (int i = 0; i < checked->columns.count; i++) {
    int column = mv_shape_find(shape, checked->columns.items[i]);
    if (mv_key_position(table, column) < 0) columns[column] = MV_COLUMN_LOGGED;
  }
  followed->columns = columns;
}

void mv_follow_checked_tables(MvRun *run) {
  for (int i = 0; i < run->counted_count; i++) {
    follow_checked_table(run, &run->counted[i].input);
    follow_checked_table(run, &run->counted[i].target);
  }
}
