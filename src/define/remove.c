#include "define/remove.h"

#include "base/json.h"
#include "base/sql.h"
#include "catalog/agenda.h"
#include "catalog/catalog.h"
#include "catalog/lease.h"
#include "catalog/outbox.h"
#include "catalog/readers.h"
#include "define/check_definition.h"
#include "define/definition.h"
#include "modes/all.h"
#include "publish/reload.h"
#include "trust/normalize.h"

static void refuse_while_read(MvCtx *ctx, const MvView *view, const char *fix) {
  enum { MOST_LISTED = 20 };
  MvReaders readers = mv_readers(ctx, view->name, false);
  MvStrings listed = {0};
  for (int i = 0; i < readers.count && listed.count < MOST_LISTED; i++) {
    const MvReaderOf *reader = &readers.items[i];
    if (!reader->subject)
      mv_strings_add(ctx, &listed, mv_format(ctx, "view '%s'", reader->name));
    else if (!mv_same_name(reader->subject, view->name))
      mv_strings_add(ctx, &listed,
                     mv_format(ctx, "check '%s' of '%s'", reader->name, reader->subject));
  }
  if (listed.count > 0)
    mv_fail(ctx, "it is read by %s; %s", mv_strings_join(ctx, &listed, "%s", ", "), fix);
}

/* DROP TABLE would delete the children's rows, or fail on them. */
static void refuse_while_referenced(MvCtx *ctx, const MvView *view, const char *fix) {
  const MvNames *children = &mv_target(ctx, view->name)->children;
  if (children->count > 0 && mv_foreign_keys_on(ctx))
    mv_fail(ctx, "a foreign key of '%s' refers to it; %s", children->items[0], fix);
}

/* Before its first publish, a table of the view's name is somebody else's. */
static bool owns_table(MvCtx *ctx, const MvView *view) {
  return view->published.query && mv_object(ctx, "main", view->name).kind == MV_OBJECT_TABLE;
}

static void remove_view(MvCtx *ctx, const MvView *view) {
  const MvModeHooks *mode = mv_mode_hooks(view->mode);
  if (mode->retire) mode->retire(ctx, view);
  if (owns_table(ctx, view)) mv_script(ctx, mv_format(ctx, "DROP TABLE main.\"%w\"", view->name));
  mv_explain_locked(ctx);
  mv_view_delete(ctx, view);
}

static void list_endpoints(MvCtx *ctx, const MvView *view, MvNames *names) {
  sqlite3_stmt *stmt = mv_prepare(ctx, "SELECT name FROM main._mv_endpoints WHERE view_id = ?1",
                                  MV_BIND(mv_int(view->id)));
  while (mv_step(ctx, stmt))
    MV_APPEND(ctx, names->items, names->count, mv_column_word(ctx, stmt, 0));
  mv_release(ctx, stmt);
}

/* What was declared for a source of the same name, such as the plain view that it once was. */
static void forget_source(MvCtx *ctx, const char *name) {
  mv_exec(ctx, "DELETE FROM main._mv_sources WHERE name = ?1", MV_BIND(mv_text(name)));
}

typedef struct Dropped {
  MvNames views;
  MvNames checks;
  MvNames endpoints;
} Dropped;

static void drop_one(MvCtx *parent, const char *name, Dropped *dropped) {
  if (!mv_ok(parent)) return;
  MvCtx ctx = mv_child(parent);
  const MvView *view = mv_view_require(&ctx, name);
  MV_APPEND(parent, dropped->views.items, dropped->views.count, name);
  if (view) list_endpoints(parent, view, &dropped->endpoints);
  if (view && !view->replaces_view) forget_source(&ctx, name);
  if (view) remove_view(&ctx, view);
  /* The checks of a SQL view that was never replaced stay with it. */
  if (view && !view->replaces_view) mv_checks_remove(&ctx, view->name);
  mv_join(parent, &ctx);
}

/* Each view goes before those that it reads. */
static void drop_readers(MvCtx *ctx, const MvView *view, Dropped *dropped) {
  const MvAgenda *agenda = mv_agenda_load(ctx);
  if (!agenda) return;
  MvReaders readers = mv_readers(ctx, view->name, true);
  for (int i = readers.count - 1; i >= 0; i--) {
    if (!readers.items[i].subject) continue;
    mv_check_delete(ctx, readers.items[i].id);
    mv_names_add(ctx, &dropped->checks, readers.items[i].name);
  }
  int root = mv_graph_find(&agenda->graph, view->name);
  MvNodeList views = mv_graph_closure(ctx, &agenda->graph, root, MV_DOWNSTREAM);
  for (int i = views.count - 1; i >= 0; i--)
    if (views.items[i] != root) drop_one(ctx, agenda->graph.nodes[views.items[i]].name, dropped);
}

const char *mv_drop(MvCtx *ctx, const char *name, bool cascade, bool if_exists) {
  Dropped dropped = {0};
  bool is_absent =
      if_exists && !mv_view_find(ctx, name) && mv_object(ctx, "main", name).kind == MV_OBJECT_NONE;
  const MvView *view = is_absent ? NULL : mv_view_require(ctx, name);
  if (view && !cascade) {
    refuse_while_read(ctx, view, "drop or change those first, or pass 'cascade', 1");
    refuse_while_referenced(ctx, view, "drop that table first, or pass 'cascade', 1");
  }
  if (view && cascade) drop_readers(ctx, view, &dropped);
  if (view) drop_one(ctx, view->name, &dropped);
  if (view) mv_reword(ctx, "cannot drop '%s': %s", name, mv_error(ctx));
  return mv_json_object(
      ctx, NULL,
      MV_FIELDS({"dropped", mv_text(mv_json_names(ctx, &dropped.views)), true},
                {"dropped_checks", mv_text(mv_json_names(ctx, &dropped.checks)), true},
                {"dropped_endpoints", mv_text(mv_json_names(ctx, &dropped.endpoints)), true}));
}

static void warn_of_loss(MvCtx *ctx, MvStrings *warnings, const MvAttached *attached, int count) {
  for (int i = 0; i < count; i++)
    if (!attached[i].ours)
      mv_strings_add(ctx, warnings, mv_format(ctx, "dropped with the table: %s", attached[i].sql));
}

const char *mv_unmaterialize(MvCtx *ctx, const char *name) {
  const MvView *view = mv_view_require(ctx, name);
  if (!view) return "";
  MvStrings warnings = {0};
  const MvTarget *target = mv_target(ctx, view->name);
  warn_of_loss(ctx, &warnings, target->indexes, target->index_count);
  warn_of_loss(ctx, &warnings, target->triggers, target->trigger_count);
  if (view->published.query && mv_mode_hooks(view->published.mode)->upserts)
    mv_strings_add(ctx, &warnings,
                   "its stored rows are dropped, with any history that its sources no longer have");
  MvNames endpoints = {0};
  list_endpoints(ctx, view, &endpoints);
  if (endpoints.count > 0)
    mv_strings_add(ctx, &warnings,
                   mv_format(ctx, "its endpoints are removed: %s",
                             mv_names_join(ctx, &endpoints, "%s", ", ")));
  refuse_while_referenced(ctx, view, "a plain view cannot be a parent, so drop that table first");
  const char *query = mv_sql_query(ctx, view->settled_query);
  remove_view(ctx, view);
  if (mv_same_text(target->object.sql, view->replaces_view))
    mv_script(ctx, mv_format(ctx, "DROP VIEW main.\"%w\"", view->name));
  mv_script(ctx, mv_format(ctx, "CREATE VIEW main.\"%w\" AS %s", view->name, query));
  mv_reword(ctx, "cannot unmaterialize '%s': %s", view->name, mv_error(ctx));
  return mv_json_object(ctx, NULL,
                        MV_FIELDS({"unmaterialized", mv_text(view->name)},
                                  {"warnings", mv_text(mv_json_strings(ctx, &warnings)), true}));
}

static void rename_table(MvCtx *ctx, const char *from, const char *to) {
  /* SQLite refuses a change of case alone. */
  if (mv_same_name(from, to)) {
    rename_table(ctx, from, "_mv_renaming");
    from = "_mv_renaming";
  }
  mv_script(ctx, mv_format(ctx, "ALTER TABLE main.\"%w\" RENAME TO \"%w\"", from, to));
}

const char *mv_rename(MvCtx *ctx, const char *name, const char *new_name) {
  MvView *view = mv_view_require(ctx, name);
  if (!view) return "";
  const char *old_name = view->name;
  if (!mv_same_name(old_name, new_name)) {
    mv_require_free_name(ctx, new_name);
    refuse_while_read(ctx, view, "drop or change those first");
    if (mv_reads(ctx, view->settled_query, new_name))
      mv_fail(ctx, "its query reads '%s', so that name would make a cycle", new_name);
  }
  if (view->replaces_view) mv_fail(ctx, "it is still a plain view; refresh it first");
  if (owns_table(ctx, view)) rename_table(ctx, old_name, new_name);
  view->name = new_name;
  mv_view_save_definition(ctx, view);
  mv_checks_rename(ctx, old_name, new_name);
  mv_outbox_rename(ctx, old_name, new_name);
  forget_source(ctx, old_name);
  mv_reword(ctx, "cannot rename '%s': %s", old_name, mv_error(ctx));
  return mv_json_object(ctx, NULL,
                        MV_FIELDS({"renamed", mv_text(old_name)}, {"to", mv_text(new_name)}));
}

static void hand_over_parent_keys(MvCtx *ctx, const MvNames *tables) {
  for (int i = 0; i < tables->count; i++) {
    MvCtx step = mv_child(ctx);
    const MvTarget *target = mv_target(&step, tables->items[i]);
    if (target->parent_key.index) mv_hand_over_parent_key(&step, target);
    mv_join(ctx, &step);
  }
}

const char *mv_uninstall(MvCtx *ctx) {
  const char *kept = mv_select_text(
      ctx, "SELECT json_group_array(name) FROM main._mv_views WHERE published_query NOT NULL",
      NULL);
  sqlite3_stmt *views = mv_prepare(ctx, "SELECT id FROM main._mv_views", NULL);
  while (mv_step(ctx, views)) mv_lease_remove(ctx, sqlite3_column_int64(views, 0));
  MvNames tables = mv_json_read_names(ctx, kept);
  hand_over_parent_keys(ctx, &tables);
  mv_catalog_remove(ctx);
  mv_explain_locked(ctx);
  mv_reword(ctx, "cannot uninstall mvmod: %s", mv_error(ctx));
  return mv_json_object(
      ctx, NULL,
      MV_FIELDS({"uninstalled", mv_text("true"), true}, {"tables_kept", mv_text(kept), true}));
}
