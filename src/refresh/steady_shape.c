#include "refresh/steady_shape.h"

#include "bind/type_versions.h"
#include "publish/target.h"
#include "schema/columns.h"
#include "syntax/token.h"

/* MvView.probed_types has the SQLite version on its first line, and then one such for each column.
 */
static const char *probed_line(MvCtx *ctx, const MvColumn *column) {
  return mv_format(ctx, "(%Q %d %Q)\n", column->name, column->affinity, column->collation);
}

static const char *describe_probed_types(MvCtx *ctx, const MvShape *shape) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendf(text, "%s\n", sqlite3_libversion());
  for (int i = 0; i < shape->count; i++)
    sqlite3_str_appendall(text, probed_line(ctx, &shape->columns[i]));
  return mv_finish(ctx, text);
}

/* If this very version gave the column another type at the last publish, a source has changed. */
static bool has_changed_under_this_version(MvCtx *ctx, const char *last, const MvColumn *probed) {
  return last && mv_has_prefix(last, mv_format(ctx, "%s\n", sqlite3_libversion())) &&
         !strstr(last, probed_line(ctx, probed));
}

/* If the query itself had a column of this name at the last publish, a source has renamed it. */
static bool was_called(MvCtx *ctx, const char *last, const char *name) {
  return last && strstr(last, mv_format(ctx, "(%Q ", name));
}

/* Whether `stored` is how PRAGMA short_column_names = OFF, or full_column_names, would call the
 * column `name`: t.name, main.t."name". Catalog format 1 took such names over. */
static bool is_long_name(MvCtx *ctx, const char *stored, const char *name) {
  if (mv_same_name(stored, name)) return false;
  size_t size = strlen(stored);
  size_t tail = strlen(name) + 1;
  if (size > tail && stored[size - tail] == '.' && mv_same_name(stored + size - tail + 1, name))
    return true;
  MvTokens tokens = mv_tokenize(ctx, stored);
  if (tokens.count == 0) return false;
  const MvToken *last = &tokens.items[tokens.count - 1];
  return last->kind == MV_TOKEN_QUOTED && (tokens.count == 1 || mv_token_is(last - 1, ".")) &&
         mv_same_name(mv_token_name(ctx, last), name);
}

static void keep_long_names(MvCtx *ctx, MvShape *shape, const MvShape *stored, const MvView *view) {
  for (int i = 0; i < shape->count && shape->count == stored->count; i++) {
    const char *name = shape->columns[i].name;
    const char *old = stored->columns[i].name;
    /* Two columns `id` were a.id and b.id, and would now be id and id:1. */
    const char *colon = strrchr(name, ':');
    const char *plain = colon ? mv_copy_bytes(ctx, name, (size_t)(colon - name)) : name;
    bool is_long = is_long_name(ctx, old, name) || (colon && is_long_name(ctx, old, plain));
    if (is_long && mv_shape_find(shape, old) < 0 && !was_called(ctx, view->probed_types, old))
      shape->columns[i].name = old;
  }
}

static void keep_types(MvCtx *ctx, MvShape *shape, const MvShape *probed, const MvShape *stored,
                       const MvView *view, const char *query) {
  for (int i = 0; i < shape->count; i++) {
    MvColumn *column = &shape->columns[i];
    int at = mv_shape_find(stored, column->name);
    if (at < 0) continue;
    const MvColumn *old = &stored->columns[at];
    bool differs =
        old->affinity != column->affinity || !mv_same_name(old->collation, column->collation);
    if (!differs || has_changed_under_this_version(ctx, view->probed_types, &probed->columns[i]) ||
        !mv_type_may_differ_by_version(ctx, query, i, column, old))
      continue;
    if (old->affinity != column->affinity) column->type = mv_affinity_type(old->affinity);
    column->affinity = old->affinity;
    column->collation = old->collation;
  }
}

MvShape mv_steady_shape(MvCtx *ctx, MvView *view, const char *query) {
  MvShape probed = mv_query_shape(ctx, query);
  MvShape shape = {0};
  for (int i = 0; i < probed.count; i++)
    MV_APPEND(ctx, shape.columns, shape.count, probed.columns[i]);
  if (!mv_view_query_changed(ctx, view) && !mv_view_inputs_changed(view)) {
    const MvShape *stored = &mv_target(ctx, view->name)->shape;
    keep_long_names(ctx, &shape, stored, view);
    keep_types(ctx, &shape, &probed, stored, view, query);
  }
  view->probed_types = describe_probed_types(ctx, &probed);
  return shape;
}
