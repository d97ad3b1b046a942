#include "catalog/watch.h"

#include "base/json.h"
#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/readers.h"
#include "schema/inputs.h"
#include "sql/schedule.h"

typedef struct Watch {
  const char *schema; /* the SQL of the query and of all that it and its checks read; or NULL */
  MvNames empty;      /* those of the query's tables that have no rows, or are not there */
} Watch;

static bool has_no_rows(MvCtx *ctx, const MvObject *input) {
  /* A materialized view is filled in the transaction that makes its table. */
  if (mv_same_name(input->schema, "main") && mv_view_find(ctx, input->name)) return false;
  if (input->kind != MV_OBJECT_TABLE) return input->kind == MV_OBJECT_NONE;
  return !mv_select_int(ctx, mv_format(ctx, "SELECT 1 FROM %s", mv_object_sql(ctx, input)), NULL);
}

static void add_checked_schema(MvCtx *ctx, sqlite3_str *schema, const MvView *view) {
  sqlite3_stmt *row = mv_prepare(ctx, MV_SQL_INPUTS_OF_CHECKS, MV_BIND(mv_text(view->name)));
  while (mv_step(ctx, row))
    sqlite3_str_appendall(
        schema, mv_object(ctx, mv_column_word(ctx, row, 0), mv_column_word(ctx, row, 1)).sql);
  mv_release(ctx, row);
}

/* What cannot be read is left out, since that may be the very fault that is being recorded. */
static Watch present_watch(MvCtx *ctx, const MvView *view) {
  Watch watch = {0};
  MvCtx trial = mv_child(ctx);
  sqlite3_str *schema = sqlite3_str_new(NULL);
  sqlite3_str_appendall(schema, view->settled_query);
  MvObjects inputs = mv_all_inputs(&trial, view->settled_query);
  for (int i = 0; i < inputs.count; i++) {
    const MvObject *input = &inputs.items[i];
    sqlite3_str_appendall(schema, input->sql);
    if (has_no_rows(&trial, input) && mv_ok(&trial))
      mv_names_add(ctx, &watch.empty, mv_copy(ctx, mv_object_label(&trial, input)));
  }
  add_checked_schema(&trial, schema, view);
  watch.schema = mv_finish(ctx, schema);
  mv_tried(ctx, &trial);
  return watch;
}

static Watch stored_watch(MvCtx *ctx, const MvView *view) {
  Watch watch = {0};
  const char *empty = NULL;
  sqlite3_stmt *row =
      mv_prepare(ctx, "SELECT watched_schema, watched_empty FROM main._mv_views WHERE id = ?1",
                 MV_BIND(mv_int(view->id)));
  if (mv_step(ctx, row)) {
    watch.schema = mv_column_text(ctx, row, 0);
    empty = mv_column_text(ctx, row, 1);
  }
  mv_release(ctx, row);
  if (empty && mv_json_is(ctx, empty, "array")) watch.empty = mv_json_read_names(ctx, empty);
  return watch;
}

static void save_watch(MvCtx *ctx, const MvView *view, const Watch *watch) {
  const char *empty = watch->empty.count ? mv_json_names(ctx, &watch->empty) : NULL;
  mv_exec(ctx, "UPDATE main._mv_views SET watched_schema = ?2, watched_empty = ?3 WHERE id = ?1",
          MV_BIND(mv_int(view->id), mv_text(watch->schema), mv_text(empty)));
}

bool mv_watch_sees_change(MvCtx *ctx, const MvView *view) {
  Watch stored = stored_watch(ctx, view);
  Watch present = present_watch(ctx, view);
  bool changed = stored.schema && !mv_same_text(stored.schema, present.schema);
  for (int i = 0; i < stored.empty.count; i++)
    changed |= mv_names_find(&present.empty, stored.empty.items[i]) < 0;
  return changed && mv_ok(ctx);
}

void mv_watch_start(MvCtx *ctx, const MvView *view) {
  Watch stored = stored_watch(ctx, view);
  Watch watch = present_watch(ctx, view);
  /* The run waited for the lock, perhaps for the very transaction that filled one of these. */
  for (int i = 0; i < stored.empty.count; i++)
    mv_names_add(ctx, &watch.empty, stored.empty.items[i]);
  save_watch(ctx, view, &watch);
}

void mv_watch_reset(MvCtx *ctx, const MvView *view) {
  save_watch(ctx, view, &(Watch){.empty = present_watch(ctx, view).empty});
}

void mv_give_slot_back(MvCtx *ctx, const MvView *view) {
  mv_exec(ctx, "UPDATE main._mv_views SET slot_use = NULL, manual_at = NULL WHERE id = ?1",
          MV_BIND(mv_int(view->id)));
  MvReaders readers = mv_readers(ctx, view->name, true);
  for (int i = 0; i < readers.count; i++)
    if (!readers.items[i].subject)
      mv_exec(ctx, MV_SQL_GIVE_READER_SLOT_BACK,
              MV_BIND(mv_int(readers.items[i].id), mv_int(view->id)));
  mv_restamp(ctx);
}
