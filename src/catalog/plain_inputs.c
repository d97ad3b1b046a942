/* _mv_views.plain_inputs is a JSON array with an entry `"p" reads "t"` for each input of each plain
 * view. Once t counts as renamed, the entry is `"p" lost "t"`, and stays while t has checks. */
#include "catalog/plain_inputs.h"

#include "base/json.h"
#include "base/memo.h"
#include "base/sql.h"
#include "catalog/format.h"

typedef struct PlainInputs {
  MvNames entries;
  MvNames views; /* the plain view of each entry */
} PlainInputs;

typedef struct InputRecord {
  MvNames entries; /* as they should be saved now; none if they are */
  MvObjects renamed;
} InputRecord;

static const char *input_entry(MvCtx *ctx, const char *view, const char *verb, const char *input) {
  return mv_format(ctx, "\"%w\" %s \"%w\"", view, verb, input);
}

static const void *find_plain_inputs(MvCtx *ctx, const char *query, const void *unused) {
  (void)unused;
  PlainInputs *found = mv_alloc(ctx, sizeof *found);
  MvObjects inputs = mv_all_inputs(ctx, query);
  for (int i = 0; found && i < inputs.count; i++) {
    const MvObject *view = &inputs.items[i];
    if (view->kind != MV_OBJECT_VIEW || !mv_same_name(view->schema, "main")) continue;
    MvObjects read = mv_direct_inputs(ctx, mv_view_query(ctx, view), "main");
    for (int j = 0; j < read.count; j++) {
      MV_APPEND(ctx, found->entries.items, found->entries.count,
                input_entry(ctx, view->name, "reads", read.items[j].name));
      MV_APPEND(ctx, found->views.items, found->views.count, view->name);
    }
  }
  return found;
}

static MvObjects gone_subjects(MvCtx *ctx) {
  MvObjects gone = {0};
  sqlite3_stmt *row = mv_prepare(
      ctx,
      "SELECT DISTINCT subject FROM main._mv_checks WHERE subject NOT IN (SELECT name FROM main.sqlite_master WHERE type IN ('table', 'view'))",
      NULL);
  while (mv_step(ctx, row))
    MV_APPEND(ctx, gone.items, gone.count,
              (MvObject){.kind = MV_OBJECT_NONE,
                         .schema = "main",
                         .name = mv_column_word(ctx, row, 0),
                         .sql = ""});
  mv_release(ctx, row);
  return gone;
}

static void note_if_renamed(MvCtx *ctx, InputRecord *record, const PlainInputs *now,
                            const MvNames *saved, const MvObject *subject) {
  bool is_renamed = false;
  for (int i = 0; i < now->views.count; i++) {
    const char *lost = input_entry(ctx, now->views.items[i], "lost", subject->name);
    const char *read = input_entry(ctx, now->views.items[i], "reads", subject->name);
    bool is_replaced =
        mv_names_find(saved, read) >= 0 && mv_names_find(saved, now->entries.items[i]) < 0;
    if (!is_replaced && mv_names_find(saved, lost) < 0) continue;
    mv_names_add(ctx, &record->entries, lost);
    is_renamed = true;
  }
  if (is_renamed) MV_APPEND(ctx, record->renamed.items, record->renamed.count, *subject);
}

static InputRecord compare_with_record(MvCtx *ctx, int64_t view_id, const char *query) {
  InputRecord record = {0};
  const PlainInputs *now = mv_memo(ctx, find_plain_inputs, query, NULL);
  if (!now || now->entries.count == 0 || !view_id || !mv_ok(ctx)) return record;
  sqlite3_stmt *row = mv_catalog_prepare(
      ctx, "SELECT plain_inputs FROM main._mv_views WHERE id = ?1", MV_BIND(mv_int(view_id)));
  const char *json = mv_step(ctx, row) ? mv_column_text(ctx, row, 0) : NULL;
  mv_release(ctx, row);
  if (mv_same_text(json, mv_json_names(ctx, &now->entries))) return record;
  for (int i = 0; i < now->entries.count; i++)
    MV_APPEND(ctx, record.entries.items, record.entries.count, now->entries.items[i]);
  MvNames saved = mv_json_read_names(ctx, json);
  MvObjects gone = saved.count ? gone_subjects(ctx) : (MvObjects){0};
  for (int i = 0; i < gone.count; i++) note_if_renamed(ctx, &record, now, &saved, &gone.items[i]);
  return record;
}

void mv_plain_inputs_save(MvCtx *ctx, int64_t view_id, const char *query) {
  InputRecord record = compare_with_record(ctx, view_id, query);
  if (record.entries.count > 0)
    mv_exec(ctx, "UPDATE main._mv_views SET plain_inputs = ?2 WHERE id = ?1",
            MV_BIND(mv_int(view_id), mv_text(mv_json_names(ctx, &record.entries))));
}

MvObjects mv_renamed_subjects(MvCtx *ctx, int64_t view_id, const char *query) {
  return compare_with_record(ctx, view_id, query).renamed;
}

void mv_plain_inputs_adopt(MvCtx *ctx) {
  sqlite3_stmt *view = mv_prepare(ctx, "SELECT id, settled_query FROM main._mv_views", NULL);
  while (mv_step(ctx, view)) {
    MvCtx trial = mv_child(ctx);
    mv_plain_inputs_save(&trial, sqlite3_column_int64(view, 0), mv_column_word(&trial, view, 1));
    mv_tried(ctx, &trial);
  }
  mv_release(ctx, view);
}
