/* The functions and tables that define views. */
#include "api/registry.h"

#include "base/sql.h"
#include "base/time.h"
#include "catalog/catalog.h"
#include "define/cadences.h"
#include "define/create.h"
#include "define/definition.h"
#include "define/remove.h"
#include "schema/inputs.h"
#include "sql/tables.h"

static MvValue call_create(MvCtx *ctx, const MvArguments *arguments) {
  return mv_text(mv_create(ctx, arguments->texts[0], arguments->texts[1], &arguments->options));
}

static MvValue call_materialize(MvCtx *ctx, const MvArguments *arguments) {
  return mv_text(mv_materialize(ctx, arguments->texts[0], &arguments->options));
}

static MvValue call_unmaterialize(MvCtx *ctx, const MvArguments *arguments) {
  return mv_text(mv_unmaterialize(ctx, arguments->texts[0]));
}

static MvValue call_rename(MvCtx *ctx, const MvArguments *arguments) {
  return mv_text(mv_rename(ctx, arguments->texts[0], arguments->texts[1]));
}

static MvValue call_drop(MvCtx *ctx, const MvArguments *arguments) {
  bool cascade = mv_option_flag(ctx, &arguments->options, "cascade", false);
  bool if_exists = mv_option_flag(ctx, &arguments->options, "if_exists", false);
  return mv_text(mv_drop(ctx, arguments->texts[0], cascade, if_exists));
}

/* Setting a cadence or a time-out to the value that it has is still setting it. But UPDATE ... FROM
 * passes every column, so there only another value counts. */
static MvOptions assigned_columns(MvCtx *ctx, const MvView *view, const MvOptions *columns) {
  if (columns->count < MV_COUNT(((const char *[]){"query", MV_VIEW_OPTIONS}))) return *columns;
  const char *cadence = view->cadence ? mv_duration_text(ctx, view->cadence) : NULL;
  const char *timeout = mv_duration_text(ctx, view->timeout);
  MvOptions assigned = {0};
  for (int i = 0; i < columns->count; i++) {
    MvOption column = columns->items[i];
    if (mv_same_name(column.key, "cadence") && mv_same_text(column.text, cadence)) continue;
    if (mv_same_name(column.key, "timeout") && mv_same_text(column.text, timeout)) continue;
    MV_APPEND(ctx, assigned.items, assigned.count, column);
  }
  return assigned;
}

static void update_view(MvCtx *ctx, int64_t id, const MvOptions *columns) {
  const char *name =
      mv_select_text(ctx, "SELECT name FROM main._mv_views WHERE id = ?1", MV_BIND(mv_int(id)));
  MvView *view = name ? mv_view_find(ctx, name) : NULL;
  if (!view) return;
  int64_t cadence = view->cadence;
  MvOptions assigned = assigned_columns(ctx, view, columns);
  mv_view_redefine(ctx, view, &assigned, &(MvStrings){0});
  if (mv_option(&assigned, "cadence") && view->cadence == cadence)
    mv_view_check_bounds(ctx, view, false);
  mv_reword(ctx, "cannot change '%s': %s", name, mv_error(ctx));
}

static const char *input_kind(MvCtx *ctx, const MvObject *input) {
  static const char *const kinds[] = {"missing", "table", "view", "virtual_table", NULL, "missing"};
  return mv_same_name(input->schema, "main") && mv_view_find(ctx, input->name) ? "materialized_view"
                                                                               : kinds[input->kind];
}

static void add_dependencies(MvSpool *spool, MvCtx *ctx, const char *name, const char *query) {
  MvObjects inputs = mv_all_inputs(ctx, query);
  for (int i = 0; i < inputs.count; i++) {
    const char *kind = input_kind(ctx, &inputs.items[i]);
    if (kind)
      mv_spool_add_row(
          spool,
          MV_BIND(mv_text(name), mv_text(mv_object_label(ctx, &inputs.items[i])), mv_text(kind)), 3,
          spool->count + 1);
  }
}

static MvRows *dependency_rows(MvCtx *ctx, MvValue unused) {
  (void)unused;
  MvSpool *spool = mv_table_spool(ctx);
  sqlite3_stmt *views =
      mv_catalog_exists(ctx)
          ? mv_prepare(ctx, "SELECT name, settled_query FROM main._mv_views", NULL)
          : NULL;
  while (mv_step(ctx, views)) {
    MvCtx scratch = mv_child(ctx);
    add_dependencies(spool, &scratch, mv_column_word(&scratch, views, 0),
                     mv_column_word(&scratch, views, 1));
    mv_tried(ctx, &scratch);
  }
  return mv_spool_rows(ctx, spool, 3, 0);
}

static const MvSqlFunction view_functions[] = {
    {"mv_create",
     MV_ACCESS_WRITE,
     call_create,
     {"name", "query"},
     MV_WORDS(MV_VIEW_OPTIONS, "build", "replace", "force"),
     "Defines a materialized view and builds it."},
    {"mv_materialize",
     MV_ACCESS_WRITE,
     call_materialize,
     {"view"},
     MV_WORDS(MV_VIEW_OPTIONS, "build", "replace", "force"),
     "Turns a plain view into a materialized one of the same name."},
    {"mv_unmaterialize",
     MV_ACCESS_LOCKED,
     call_unmaterialize,
     {"name"},
     NULL,
     "Turns a materialized view back into a plain one."},
    {"mv_rename",
     MV_ACCESS_LOCKED,
     call_rename,
     {"old", "new"},
     NULL,
     "Renames a view that nothing else reads."},
    {"mv_drop",
     MV_ACCESS_LOCKED,
     call_drop,
     {"name"},
     MV_WORDS("cascade", "if_exists"),
     "Drops a view with its table, checks and history."},
};

static const MvTable view_tables[] = {
    {"mv_views", "Each view's definition and state.",
     MV_COLUMNS({"name", "TEXT", MV_NAME | MV_SEARCHABLE}, {"query", "TEXT", MV_WRITABLE},
                {"mode", "TEXT", MV_WRITABLE}, {"cadence", "TEXT", MV_WRITABLE},
                {"pinned", "INTEGER", MV_WRITABLE}, {"incremental_column", "TEXT", MV_WRITABLE},
                {"unique_key", "TEXT", MV_WRITABLE}, {"lookback", "TEXT", MV_WRITABLE},
                {"timeout", "TEXT", MV_WRITABLE}, {"description", "TEXT", MV_WRITABLE},
                {"state", "TEXT"}, {"status", "TEXT"}, {"health", "TEXT"},
                {"effective_cadence", "TEXT"}, {"cadence_reason", "TEXT"}, {"row_count", "INTEGER"},
                {"failures", "INTEGER"}, {"watermark", ""}, {"last_success_at", "TEXT"},
                {"next_due_at", "TEXT"}, {"last_error", "TEXT"}, {"pending", "INTEGER"}),
     MV_SQL_VIEWS_TABLE, .update = update_view, .instead = "use mv_create or mv_drop"},
    {"mv_dependencies", "What each view reads, also through plain views.",
     MV_COLUMNS({"view_name", "TEXT", MV_NAME}, {"input", "TEXT", MV_NAME}, {"input_kind", "TEXT"}),
     .rows = dependency_rows},
};

MvApiGroup mv_view_api(void) {
  return (MvApiGroup){view_functions, MV_COUNT(view_functions), view_tables, MV_COUNT(view_tables)};
}
