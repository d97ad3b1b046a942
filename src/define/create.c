#include "define/create.h"

#include "base/json.h"
#include "base/sql.h"
#include "define/definition.h"
#include "modes/all.h"
#include "refresh/dependents.h"
#include "refresh/refresh.h"
#include "schema/columns.h"

typedef struct Creation {
  const char *name;
  MvOptions options;
  bool build;
  bool replace;
  bool force;
  MvStrings warnings;
} Creation;

static Creation begin_creation(MvCtx *ctx, const char *name, const MvOptions *options) {
  Creation creation = {name, .build = mv_option_flag(ctx, options, "build", true),
                       .replace = mv_option_flag(ctx, options, "replace", false),
                       .force = mv_option_flag(ctx, options, "force", false)};
  for (int i = 0; i < options->count; i++)
    MV_APPEND(ctx, creation.options.items, creation.options.count, options->items[i]);
  return creation;
}

static void set_query_option(MvCtx *ctx, Creation *creation, const char *query) {
  MV_APPEND(ctx, creation->options.items, creation->options.count, (MvOption){"query", query});
}

/* `unsaved` is NULL for a view that is in the catalog. */
static MvResult build_view(MvCtx *ctx, const Creation *creation, const MvView *unsaved) {
  return mv_refresh(ctx, mv_mode_hooks,
                    &(MvRequest){.name = creation->name,
                                 .unsaved = unsaved,
                                 .by_name = true,
                                 .force = creation->force,
                                 .warnings = creation->warnings});
}

/* The run's JSON if there was one, with what became of the definition. */
static const char *creation_json(MvCtx *ctx, Creation *creation, const char *definition,
                                 const MvResult *run) {
  for (int i = 0; run && i < run->warnings.count; i++)
    mv_strings_add(ctx, &creation->warnings, run->warnings.items[i]);
  const char *json =
      run ? run->json
          : mv_json_object(ctx, NULL, MV_FIELDS({"view_name", mv_text(creation->name)}));
  return mv_json_object(
      ctx, json,
      MV_FIELDS({"definition", mv_text(definition)},
                {"warnings", mv_text(mv_json_strings(ctx, &creation->warnings)), true}));
}

static const char *replace_view(MvCtx *ctx, Creation *creation) {
  MvLock lock = {0};
  mv_lock(ctx, &lock);
  MvView *view = mv_view_require(ctx, creation->name);
  bool changed = view && mv_view_redefine(ctx, view, &creation->options, &creation->warnings);
  if (view) mv_view_require_inputs(ctx, view);
  mv_unlock(ctx, &lock);
  mv_reword(ctx, "cannot redefine '%s': %s", creation->name, mv_error(ctx));
  const char *definition = changed ? "replaced" : "unchanged";
  /* The same call may have saved this definition before, and then failed to publish it. */
  bool needs_run = changed || (view && !mv_view_is_published(ctx, view));
  if (!needs_run || !creation->build || !mv_ok(ctx))
    return creation_json(ctx, creation, definition, NULL);
  MvResult run = build_view(ctx, creation, NULL);
  if (run.error)
    mv_fail_code(ctx, run.rc, "%s (the new definition is saved, and the old rows still serve)",
                 run.error);
  return creation_json(ctx, creation, definition, &run);
}

static const char *add_view(MvCtx *ctx, Creation *creation, const char *replaces_view) {
  MvLock lock = {0};
  if (!creation->build) mv_lock(ctx, &lock);
  MvView view = mv_view_default(creation->name);
  view.replaces_view = replaces_view;
  if (!replaces_view) mv_require_free_name(ctx, view.name);
  if (mv_ok(ctx)) mv_view_configure(ctx, &view, &creation->options, &creation->warnings);
  if (!creation->build) mv_view_save_definition(ctx, &view);
  mv_unlock(ctx, &lock);
  MvResult run = {0};
  if (creation->build && mv_ok(ctx)) run = build_view(ctx, creation, &view);
  if (run.cause) mv_fail_code(ctx, run.rc, "%s", run.cause);
  mv_reword(ctx, "cannot create '%s': %s", view.name, mv_error(ctx));
  return creation_json(ctx, creation, "created", creation->build ? &run : NULL);
}

const char *mv_create(MvCtx *ctx, const char *name, const char *query, const MvOptions *options) {
  Creation creation = begin_creation(ctx, name, options);
  set_query_option(ctx, &creation, query);
  if (creation.replace && mv_view_find(ctx, name)) return replace_view(ctx, &creation);
  return add_view(ctx, &creation, NULL);
}

/* A view names some columns differently from its query, and its readers rely on those names. */
static const char *query_with_view_names(MvCtx *ctx, const MvObject *view) {
  const char *query = mv_view_query(ctx, view);
  MvNames wanted =
      mv_query_names(ctx, mv_format(ctx, "SELECT * FROM %s", mv_object_sql(ctx, view)));
  MvNames plain = mv_query_names(ctx, query);
  for (int i = 0; i < wanted.count && i < plain.count; i++)
    if (strcmp(wanted.items[i], plain.items[i]) != 0)
      return mv_format(ctx, "SELECT * FROM (%s)", query);
  return query;
}

const char *mv_materialize(MvCtx *ctx, const char *name, const MvOptions *options) {
  Creation creation = begin_creation(ctx, name, options);
  bool is_materialized = mv_view_find(ctx, name) != NULL;
  if (is_materialized && creation.replace) return replace_view(ctx, &creation);
  MvObject view = mv_object(ctx, "main", name);
  if (is_materialized)
    mv_fail(ctx, "it is a materialized view already; pass 'replace', 1 to change its options");
  else if (view.kind == MV_OBJECT_NONE)
    mv_fail(ctx, "no such view in main; make it with CREATE VIEW, or use mv_create");
  else if (view.kind != MV_OBJECT_VIEW)
    mv_fail(ctx, "it is a table, not a plain view; use mv_create with another name");
  else if (mv_target(ctx, name)->has_user_triggers)
    mv_fail(ctx, "it has INSTEAD OF triggers, which a table cannot keep; drop them first");
  const char *objection = creation.build || creation.force ? NULL : mv_trigger_objection(ctx, name);
  if (objection) mv_fail(ctx, "%s, or add the option 'force', 1", objection);
  if (mv_ok(ctx)) set_query_option(ctx, &creation, query_with_view_names(ctx, &view));
  mv_reword(ctx, "cannot materialize '%s': %s", name, mv_error(ctx));
  creation.name = view.name;
  return mv_ok(ctx) ? add_view(ctx, &creation, view.sql) : "";
}
