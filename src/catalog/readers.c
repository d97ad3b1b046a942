#include "catalog/readers.h"

#include "base/sql.h"
#include "catalog/catalog.h"
#include "schema/inputs.h"
#include "sql/views.h"

void mv_inputs_save(MvCtx *ctx, const char *reader_kind, int64_t id, const char *sql) {
  mv_exec(ctx, "DELETE FROM main._mv_inputs WHERE reader_kind = ?1 AND reader_id = ?2",
          MV_BIND(mv_text(reader_kind), mv_int(id)));
  MvObjects inputs = sql ? mv_direct_inputs(ctx, sql, "main") : (MvObjects){0};
  for (int i = 0; i < inputs.count; i++)
    if (inputs.items[i].kind != MV_OBJECT_MODULE)
      mv_exec(ctx, "INSERT INTO main._mv_inputs VALUES (?1, ?2, ?3, ?4)",
              MV_BIND(mv_text(reader_kind), mv_int(id), mv_text(inputs.items[i].schema),
                      mv_text(inputs.items[i].name)));
}

static MvObjects plain_views(MvCtx *ctx) {
  MvObjects views = {0};
  sqlite3_stmt *stmt =
      mv_prepare(ctx, "SELECT name, sql FROM main.sqlite_master WHERE type = 'view'", NULL);
  while (mv_step(ctx, stmt))
    MV_APPEND(ctx, views.items, views.count,
              (MvObject){MV_OBJECT_VIEW, "main", mv_column_word(ctx, stmt, 0),
                         mv_column_word(ctx, stmt, 1)});
  mv_release(ctx, stmt);
  return views;
}

static bool view_names_input(MvCtx *ctx, const MvObject *view, const char *name) {
  /* Saves parsing most views. A quote in the name could be spelled in several ways. */
  if (!strpbrk(name, "\"'`") && sqlite3_strlike(mv_format(ctx, "%%%s%%", name), view->sql, 0) != 0)
    return false;
  MvCtx trial = mv_child(ctx);
  MvObjects inputs = mv_direct_inputs(&trial, mv_view_query(&trial, view), "main");
  bool found = false;
  for (int i = 0; i < inputs.count; i++) found |= mv_same_name(inputs.items[i].name, name);
  return mv_tried(ctx, &trial) && found;
}

/* `name`, and the plain views over it. */
static MvNames names_for(MvCtx *ctx, const MvObjects *views, const char *name) {
  MvNames names = {0};
  mv_names_add(ctx, &names, name);
  for (int i = 0; i < names.count; i++)
    for (int j = 0; j < views->count; j++)
      if (view_names_input(ctx, &views->items[j], names.items[i]))
        mv_names_add(ctx, &names, views->items[j].name);
  return names;
}

MvNames mv_names_over(MvCtx *ctx, const char *name) {
  MvObjects views = plain_views(ctx);
  return names_for(ctx, &views, name);
}

static bool is_listed(const MvReaders *readers, const MvReaderOf *reader) {
  for (int i = readers->count - 1; i >= 0; i--)
    if (readers->items[i].id == reader->id && !readers->items[i].subject == !reader->subject)
      return true;
  return false;
}

static void add_readers(MvCtx *ctx, MvReaders *readers, const MvObjects *views, const char *input) {
  MvNames names = names_for(ctx, views, input);
  for (int i = 0; i < names.count; i++) {
    sqlite3_stmt *stmt = mv_prepare(ctx, MV_SQL_READERS_OF, MV_BIND(mv_text(names.items[i])));
    while (mv_step(ctx, stmt)) {
      MvReaderOf reader = {sqlite3_column_int64(stmt, 0), mv_column_word(ctx, stmt, 1),
                           mv_column_text(ctx, stmt, 2), input};
      if (!is_listed(readers, &reader)) MV_APPEND(ctx, readers->items, readers->count, reader);
    }
    mv_release(ctx, stmt);
  }
}

MvReaders mv_readers(MvCtx *ctx, const char *name, bool transitive) {
  MvReaders readers = {0};
  if (!mv_catalog_exists(ctx)) return readers;
  MvObjects views = plain_views(ctx);
  add_readers(ctx, &readers, &views, name);
  for (int i = 0; transitive && i < readers.count; i++)
    if (!readers.items[i].subject) add_readers(ctx, &readers, &views, readers.items[i].name);
  return readers;
}
