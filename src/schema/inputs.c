#include "schema/inputs.h"

#include "base/memo.h"
#include "base/text.h"
#include "syntax/parse.h"

static void add_object(MvCtx *ctx, MvObjects *objects, MvObject object) {
  for (int i = 0; i < objects->count; i++)
    if (mv_same_name(objects->items[i].name, object.name) &&
        mv_same_name(objects->items[i].schema, object.schema))
      return;
  MV_APPEND(ctx, objects->items, objects->count, object);
}

static void add_direct_inputs(MvCtx *ctx, MvObjects *objects, const char *sql, const char *home) {
  const MvParsed *parsed = mv_ok(ctx) ? mv_parse(ctx, sql) : NULL;
  for (int i = 0; parsed && i < parsed->table_count; i++) {
    const MvTableRef *table = parsed->tables[i];
    if (table->cte) continue;
    MvObject object = mv_object(ctx, table->schema ? table->schema : home, table->name);
    /* A module answers under the name of any database. */
    if (object.kind == MV_OBJECT_NONE && !mv_same_name(object.schema, "main")) {
      MvObject module = mv_object(ctx, "main", table->name);
      if (module.kind == MV_OBJECT_MODULE) object = module;
    }
    add_object(ctx, objects, object);
  }
}

MvObjects mv_direct_inputs(MvCtx *ctx, const char *sql, const char *home) {
  MvObjects objects = {0};
  add_direct_inputs(ctx, &objects, sql, home);
  return objects;
}

static const void *find_all_inputs(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvObjects *objects = mv_alloc(ctx, sizeof *objects);
  if (!objects) return NULL;
  add_direct_inputs(ctx, objects, sql, "main");
  for (int i = 0; i < objects->count; i++) {
    MvObject object = objects->items[i];
    if (object.kind == MV_OBJECT_VIEW)
      add_direct_inputs(ctx, objects, mv_view_query(ctx, &object), object.schema);
  }
  return objects;
}

MvObjects mv_all_inputs(MvCtx *ctx, const char *sql) {
  const MvObjects *objects = mv_memo(ctx, find_all_inputs, sql, NULL);
  return objects ? *objects : (MvObjects){0};
}

bool mv_reads(MvCtx *ctx, const char *sql, const char *name) {
  MvObjects inputs = mv_all_inputs(ctx, sql);
  for (int i = 0; i < inputs.count; i++)
    if (mv_same_name(inputs.items[i].name, name) && mv_same_name(inputs.items[i].schema, "main"))
      return true;
  return false;
}

static bool reads_any(MvCtx *ctx, const char *sql, const MvStandIn *stand_ins, int count) {
  for (int i = 0; i < count; i++)
    if (mv_reads(ctx, sql, stand_ins[i].name)) return true;
  return false;
}

/* The CTEs that take the place of tables and plain views. */
typedef struct Shadows {
  MvNames names;
  MvStrings ctes;
} Shadows;

static bool defines_cte(const MvParsed *parsed, const char *name) {
  for (int i = 0; i < parsed->select_count; i++)
    for (int j = 0; j < parsed->selects[i]->cte_count; j++)
      if (mv_same_name(parsed->selects[i]->ctes[j]->name, name)) return true;
  return false;
}

/* Where the text has a CTE of the same name, the shadow is reached under a second one. */
static bool bridge_table(MvCtx *ctx, const MvParsed *parsed, int at, Shadows *shadows,
                         MvEdits *edits) {
  for (int i = 0; i < parsed->table_count; i++) {
    const MvTableRef *table = parsed->tables[i];
    if (table->first != at || !defines_cte(parsed, table->name)) continue;
    const char *name = table->name;
    const char *format =
        table->source && !table->source->alias ? "\"main.%w\" AS \"%w\"" : "\"main.%w\"";
    mv_edit(ctx, edits, table->first, table->end, mv_format(ctx, format, name, name));
    mv_strings_add(ctx, &shadows->ctes,
                   mv_format(ctx, "\"main.%w\" AS (SELECT * FROM \"%w\")", name, name));
    return true;
  }
  return false;
}

/* `main.name` would pass a CTE by. */
static const char *unqualify(MvCtx *ctx, const char *sql, Shadows *shadows) {
  const MvParsed *parsed = mv_ok(ctx) ? mv_parse(ctx, sql) : NULL;
  if (!parsed) return sql;
  const MvTokens *tokens = &parsed->tokens;
  MvEdits edits = {0};
  for (int i = 0; i + 2 < tokens->count; i++)
    if (mv_token_is(&tokens->items[i + 1], ".") &&
        mv_same_name(mv_token_name(ctx, &tokens->items[i]), "main") &&
        mv_names_find(&shadows->names, mv_token_name(ctx, &tokens->items[i + 2])) >= 0 &&
        !bridge_table(ctx, parsed, i, shadows, &edits))
      mv_edit(ctx, &edits, i, i + 2, "");
  return mv_tokens_edited(ctx, tokens, 0, tokens->count, &edits);
}

static void shadow_plain_views(MvCtx *ctx, const char *sql, const MvStandIn *stand_ins, int count,
                               Shadows *shadows) {
  MvObjects inputs = mv_all_inputs(ctx, sql);
  MvObjects views = {0};
  for (int i = 0; i < inputs.count; i++) {
    const MvObject *view = &inputs.items[i];
    if (view->kind != MV_OBJECT_VIEW || !mv_same_name(view->schema, "main") ||
        mv_names_find(&shadows->names, view->name) >= 0 ||
        !reads_any(ctx, mv_view_query(ctx, view), stand_ins, count))
      continue;
    mv_names_add(ctx, &shadows->names, view->name);
    MV_APPEND(ctx, views.items, views.count, *view);
  }
  for (int i = 0; i < views.count; i++) {
    const char *query = unqualify(ctx, mv_view_query(ctx, &views.items[i]), shadows);
    mv_strings_add(ctx, &shadows->ctes,
                   mv_format(ctx, "\"%w\" AS (%s)", views.items[i].name, query));
  }
}

const char *mv_shadow(MvCtx *ctx, const char *sql, const MvStandIn *stand_ins, int count) {
  if (!reads_any(ctx, sql, stand_ins, count)) return sql;
  Shadows shadows = {0};
  for (int i = 0; i < count; i++) {
    const MvStandIn *stand_in = &stand_ins[i];
    mv_names_add(ctx, &shadows.names, stand_in->name);
    mv_strings_add(
        ctx, &shadows.ctes,
        mv_format(ctx, "\"%w\"(%s) AS (%s)", stand_in->name, stand_in->columns, stand_in->query));
  }
  shadow_plain_views(ctx, sql, stand_ins, count, &shadows);
  const char *body = unqualify(ctx, sql, &shadows);
  const char *form = mv_has_prefix(sql, "WITH") ? "WITH %s SELECT * FROM (%s)" : "WITH %s %s";
  return mv_format(ctx, form, mv_strings_join(ctx, &shadows.ctes, "%s", ", "), body);
}
