#include "trust/call_edits.h"

#include "schema/columns.h"
#include "schema/object.h"
#include "syntax/expr.h"
#include "syntax/rewrite.h"
#include "trust/vet.h"

/* Each use of a view is written out, so the text can double with each level of them. */
enum { MOST_VIEW_DEPTH = 40, MOST_EDITED_BYTES = 16 * 1024 * 1024 };

bool mv_is_builtin(MvCtx *ctx, const char *function) {
  MvFunctions functions = mv_functions_called(ctx, mv_format(ctx, "\"%w\"()", function));
  return functions.count == 1 && functions.items[0].builtin;
}

static void edit_calls_in(MvEditedText *text, const MvExpr *expr, MvCallEditor *editor) {
  for (const MvExpr *at = expr; at; at = mv_expr_next(expr, at))
    if (at->kind == MV_EXPR_CALL) editor(text, at);
}

static void edit_calls_of_select(MvEditedText *text, const MvSelect *select, MvCallEditor *editor) {
  for (int i = 0; i < select->core_count; i++)
    for (int j = 0; j < select->cores[i]->calls.count; j++)
      editor(text, select->cores[i]->calls.items[j]);
  for (int i = 0; i < select->order_count && select->core_count > 1; i++)
    edit_calls_in(text, select->order[i].expr, editor);
  edit_calls_in(text, select->limit, editor);
  edit_calls_in(text, select->offset, editor);
}

/* SQLite names the columns of a view, a subquery and a statement by slightly different rules. */
static const char *named_like(MvCtx *ctx, const char *sql, const char *use, const char *model) {
  MvNames wanted = mv_query_names(ctx, model);
  MvNames given = mv_query_names(ctx, mv_format(ctx, use, sql));
  const char *list = mv_names_join(ctx, &wanted, "\"%w\"", ", ");
  if (mv_same_text(list, mv_names_join(ctx, &given, "\"%w\"", ", "))) return sql;
  return mv_format(ctx, "WITH _mv_edited(%s) AS (%s) SELECT * FROM _mv_edited", list, sql);
}

/* A subquery has no database, so `main.v.x` must become `v.x`. */
static void unqualify_columns(MvEditedText *text, const char *alias) {
  const MvToken *tokens = text->tokens->items;
  for (int i = 0; i + 3 < text->tokens->count; i++)
    if (mv_token_is(&tokens[i + 1], ".") && mv_token_is(&tokens[i + 3], ".") &&
        mv_same_name(mv_token_name(text->ctx, &tokens[i + 2]), alias))
      mv_edit(text->ctx, &text->edits, i, i + 2, "");
}

static void write_view_out(MvEditedText *text, const MvTableRef *name, const char *query) {
  MvCtx *ctx = text->ctx;
  const MvSource *source = name->source;
  if (!source) {
    mv_edit(ctx, &text->edits, name->first, name->end, mv_format(ctx, "(%s)", query));
    return;
  }
  mv_edit(ctx, &text->edits, source->first, source->end,
          mv_format(ctx, "(%s) AS \"%w\"", query, source->alias ? source->alias : name->name));
}

/* `home` is the database of a view's text, or NULL for the query's own. A view's tables are
 * qualified, because a CTE around the place where it is written out could hide them. */
static const char *edited_query(MvCtx *ctx, const char *sql, const char *home, MvCallEditor *editor,
                                int depth) {
  if (depth > MOST_VIEW_DEPTH) mv_fail(ctx, "its views are nested too deeply");
  const MvParsed *parsed = mv_ok(ctx) ? mv_parse(ctx, sql) : NULL;
  if (!parsed) return NULL;
  MvEditedText text = {.ctx = ctx, .tokens = &parsed->tokens};
  for (int i = 0; i < parsed->select_count; i++)
    edit_calls_of_select(&text, parsed->selects[i], editor);

  MvNames written_out = {0};
  int qualified = 0;
  size_t size = 0;
  for (int i = 0; i < parsed->table_count && mv_ok(ctx); i++) {
    const MvTableRef *name = parsed->tables[i];
    if (name->cte) continue;
    const char *schema = name->schema ? name->schema : home;
    MvObject object = mv_object(ctx, schema ? schema : "main", name->name);
    const char *query =
        object.kind == MV_OBJECT_VIEW
            ? edited_query(ctx, mv_view_query(ctx, &object), object.schema, editor, depth + 1)
            : NULL;
    if (query) {
      const char *model = mv_format(ctx, "SELECT * FROM %s", mv_object_sql(ctx, &object));
      write_view_out(&text, name, named_like(ctx, query, "SELECT * FROM (%s)", model));
      if (name->source)
        mv_names_add(ctx, &written_out, name->source->alias ? name->source->alias : name->name);
      size += strlen(query);
      if (size > MOST_EDITED_BYTES) mv_fail(ctx, "it is too long once its views are written out");
    } else if (home && !name->schema) {
      mv_edit(ctx, &text.edits, name->first, name->first, mv_format(ctx, "\"%w\".", home));
      qualified++;
    }
  }
  if (text.edits.count == qualified || !mv_ok(ctx)) return NULL;
  for (int i = 0; i < written_out.count; i++) unqualify_columns(&text, written_out.items[i]);
  return mv_edit_keeping_names(ctx, &parsed->tokens, parsed, &text.edits);
}

const char *mv_edit_calls(MvCtx *ctx, const char *sql, MvCallEditor *editor) {
  if (!mv_ok(ctx)) return NULL;
  MvCtx trial = mv_child(ctx);
  const char *edited = edited_query(&trial, sql, NULL, editor, 0);
  if (edited) edited = mv_copy(ctx, named_like(&trial, edited, "%s", sql));
  if (trial.rc == SQLITE_AUTH) mv_join(ctx, &trial);
  return mv_tried(ctx, &trial) && mv_ok(ctx) ? edited : NULL;
}
