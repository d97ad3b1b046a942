#include "report/explain.h"

#include "base/json.h"
#include "catalog/transaction.h"
#include "define/definition.h"
#include "modes/all.h"
#include "schema/columns.h"
#include "schema/inputs.h"
#include "syntax/lookalike.h"
#include "syntax/token.h"
#include "trust/normalize.h"
#include "trust/vet.h"

static bool starts_like_query(MvCtx *ctx, const char *text) {
  MvTokens tokens = mv_tokenize(ctx, text);
  return tokens.count > 1 &&
         (mv_token_is(tokens.items, "SELECT") || mv_token_is(tokens.items, "WITH") ||
          mv_token_is(tokens.items, "VALUES"));
}

static MvView explained_view(MvCtx *ctx, const char *subject, MvStrings *warnings) {
  const MvView *saved = mv_view_find(ctx, subject);
  if (saved) return *saved;
  MvView view = mv_view_default("");
  MvObject object = mv_object(ctx, "main", subject);
  if (object.kind != MV_OBJECT_VIEW && !starts_like_query(ctx, subject))
    mv_fail(ctx, "it is neither a view nor a query; give a view's name, or one SELECT");
  const char *typed =
      mv_sql_query(ctx, object.kind == MV_OBJECT_VIEW ? mv_view_query(ctx, &object) : subject);
  view.settled_query = mv_normalize_query(
      ctx, typed, mv_normalize_quotes(ctx, typed, mv_embed_query, NULL, warnings));
  return view;
}

static bool names_virtual_table(MvCtx *ctx, const char *sql) {
  MvObjects inputs = mv_direct_inputs(ctx, sql, "main");
  for (int i = 0; i < inputs.count; i++)
    if (inputs.items[i].kind == MV_OBJECT_VIRTUAL || inputs.items[i].kind == MV_OBJECT_MODULE)
      return true;
  return false;
}

static const char *explain_inputs(MvCtx *ctx, const char *sql) {
  static const char *const kinds[] = {"missing",       "table",         "view",
                                      "virtual_table", "virtual_table", "missing"};
  MvObjects inputs = mv_all_inputs(ctx, sql);
  MvStrings items = {0};
  for (int i = 0; i < inputs.count; i++) {
    const MvObject *input = &inputs.items[i];
    bool materialized = mv_same_name(input->schema, "main") && mv_view_find(ctx, input->name);
    const char *kind = materialized ? "materialized_view" : kinds[input->kind];
    MV_APPEND(ctx, items.items, items.count,
              mv_json_object(ctx, NULL,
                             MV_FIELDS({"name", mv_text(mv_object_label(ctx, input))},
                                       {"kind", mv_text(kind)})));
  }
  return mv_json_array(ctx, &items);
}

/* A tracked view has no window, unless the caller is trying one out. */
static bool is_advised(const MvExplanation *explanation, MvMode mode) {
  return mode != MV_MODE_INCREMENTAL || explanation->view->mode != MV_MODE_TRACKED ||
         explanation->tries_window;
}

static const char *explain_modes(MvExplanation *explanation) {
  const char *json = NULL;
  for (int i = 0; i < MV_MODE_COUNT; i++) {
    MvMode mode = (MvMode)i;
    /* The entry of another mode is there to compare with, but its advice would mislead. */
    MvExplanation aside = *explanation;
    aside.warnings = aside.indexes = (MvStrings){0};
    const char *entry =
        mv_mode_hooks(mode)->explain(is_advised(explanation, mode) ? explanation : &aside);
    json = mv_json_object(explanation->ctx, json,
                          MV_FIELDS({mv_mode_name(mode), mv_text(entry), true}));
  }
  return json;
}

static const char *explain_subject(MvCtx *ctx, const char *subject, const MvOptions *options) {
  MvExplanation explanation = {ctx};
  MvView view = explained_view(ctx, subject, &explanation.warnings);
  if (!mv_ok(ctx)) return "";
  const char *sql = mv_as_defined(ctx, view.settled_query);
  explanation.may_run = !names_virtual_table(ctx, sql);
  explanation.columns = mv_query_names(ctx, explanation.may_run ? mv_vet(ctx, sql) : sql);
  view.columns = mv_json_names(ctx, &explanation.columns);
  /* What a mode would refuse is to be reported, so the options are read under one that cannot. */
  MvMode mode = view.mode;
  view.mode = MV_MODE_FULL;
  mv_view_configure(ctx, &view, options, &explanation.warnings);
  view.mode = mode;
  explanation.view = &view;
  explanation.tries_window = mv_option(options, "incremental_column") != NULL;
  if (!mv_ok(ctx)) return "";
  const char *modes = explain_modes(&explanation);
  return mv_json_object(
      ctx, NULL,
      MV_FIELDS({"view_name", mv_text(view.id ? view.name : NULL)},
                {"mode", mv_text(view.id ? mv_mode_name(mode) : NULL)},
                {"columns", mv_text(view.columns), true},
                {"inputs", mv_text(explain_inputs(ctx, view.settled_query)), true},
                {"modes", mv_text(modes), true},
                {"warnings", mv_text(mv_json_strings(ctx, &explanation.warnings)), true},
                {"indexes", mv_text(mv_json_strings(ctx, &explanation.indexes)), true}));
}

const char *mv_explain(MvCtx *ctx, const char *subject, const MvOptions *options) {
  mv_snapshot(ctx);
  const char *json = explain_subject(ctx, subject, options);
  mv_point_out_lookalike(ctx, subject);
  mv_reword(ctx, "cannot explain '%!.60s': %s", subject, mv_error(ctx));
  return json;
}
