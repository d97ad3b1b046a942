#include "bind/lineage.h"

#include "schema/columns.h"
#include "trust/vet.h"

typedef struct Resolver {
  MvCtx *ctx;
  MvAssumedColumns *assumed;
  MvLineages all;
  int depth;
} Resolver;

static const MvLineage *resolve_select(Resolver *resolver, const MvStatementText *text,
                                       const MvSelect *select, const char *place);

static const MvLineage *resolve_text(Resolver *resolver, const char *sql, const char *place) {
  MvCtx *ctx = resolver->ctx;
  MvStatementText *text = mv_alloc(ctx, sizeof *text);
  const MvParsed *parsed = mv_ok(ctx) ? mv_parse(ctx, sql) : NULL;
  if (!text || !parsed) return NULL;
  text->parsed = parsed;
  text->resolved = mv_alloc(ctx, sizeof *text->resolved * (size_t)parsed->select_count);
  mv_note_functions(ctx, sql, &text->aggregates, &text->overridden);
  return resolve_select(resolver, text, parsed->select, place);
}

static const char *qualified_view_query(MvCtx *ctx, const MvObject *view) {
  const MvParsed *parsed = mv_parse(ctx, mv_view_query(ctx, view));
  if (!parsed) return "";
  MvEdits edits = {0};
  for (int i = 0; i < parsed->table_count; i++) {
    const MvTableRef *table = parsed->tables[i];
    if (!table->cte && !table->schema)
      mv_edit(ctx, &edits, table->first, table->first, mv_format(ctx, "\"%w\".", view->schema));
  }
  return mv_tokens_edited(ctx, &parsed->tokens, 0, parsed->tokens.count, &edits);
}

static const MvLineage *resolve_view(Resolver *resolver, const MvObject *view) {
  MvCtx *ctx = resolver->ctx;
  const char *place = mv_format(ctx, "the view '%s'", mv_object_label(ctx, view));
  for (int i = 0; i < resolver->all.count; i++)
    if (mv_same_text(resolver->all.items[i]->place, place)) return resolver->all.items[i];
  return resolve_text(resolver, qualified_view_query(ctx, view), place);
}

static void resolve_named_item(Resolver *resolver, MvFromItem *item) {
  MvCtx *ctx = resolver->ctx;
  const MvTableRef *table = item->source->table;
  const char *schema = table->schema ? table->schema : "main";
  if (resolver->assumed && mv_same_name(schema, "main"))
    item->columns = resolver->assumed(ctx, table->name);
  if (item->columns.count > 0) return;
  item->object = mv_object(ctx, schema, table->name);
  if (item->object.kind == MV_OBJECT_VIEW) {
    item->inner = resolve_view(resolver, &item->object);
    return;
  }
  /* Asking SQLite leaves out the hidden columns of a virtual table, as a star does. */
  const char *name = mv_object_sql(ctx, &item->object);
  if (item->object.kind == MV_OBJECT_TABLE) {
    item->has_rowid = true;
    item->columns = mv_query_names(ctx, mv_format(ctx, "SELECT * FROM %s", name));
    return;
  }
  MvCtx trial = mv_child(ctx);
  MvNames columns = mv_query_names(
      &trial, mv_format(ctx, "SELECT * FROM %s%s", name, table->arguments.count ? "(NULL)" : ""));
  for (int i = 0; i < columns.count; i++)
    mv_names_add(ctx, &item->columns, mv_copy(ctx, columns.items[i]));
  mv_tried(ctx, &trial);
}

static MvFromItem resolve_item(Resolver *resolver, const MvLineage *owner, const MvSource *source) {
  MvCtx *ctx = resolver->ctx;
  const MvCte *cte = source->table ? source->table->cte : NULL;
  MvFromItem item = {source, source->alias || !source->table ? source->alias : source->table->name};
  bool in_query = owner->text == resolver->all.items[0]->text;
  const char *home = owner->text->resolved[0]->place;
  if (source->select || cte) {
    const char *what = cte ? mv_format(ctx, "the CTE '%s'", cte->name) : "a subquery";
    item.inner = resolve_select(resolver, owner->text, cte ? cte->select : source->select,
                                in_query ? what : mv_format(ctx, "%s of %s", what, home));
  } else if (source->table) {
    resolve_named_item(resolver, &item);
  }
  if (item.inner) item.columns = cte && cte->columns.count ? cte->columns : item.inner->names;
  if (item.inner && !item.inner->complete) item.inner = NULL;
  return item;
}

static void add_items(Resolver *resolver, const MvLineage *owner, MvBranch *branch,
                      const MvSources *sources) {
  for (int i = 0; i < sources->count; i++) {
    const MvSource *source = sources->items[i];
    branch->merges_columns |= source->join == MV_JOIN_RIGHT || source->join == MV_JOIN_FULL;
    if (source->nested.count > 0) {
      branch->has_unknown_columns |=
          source->alias || source->natural || source->using_columns.count;
      add_items(resolver, owner, branch, &source->nested);
      continue;
    }
    MvFromItem item = resolve_item(resolver, owner, source);
    branch->has_unknown_columns |=
        item.columns.count == 0 || (item.inner && item.inner->branches[0].has_unknown_columns);
    MV_APPEND(resolver->ctx, branch->scope.items, branch->scope.count, item);
  }
}

MvOrigin mv_origin(const MvBranch *branch, const MvExpr *expr) {
  if (expr->kind != MV_EXPR_COLUMN) return (MvOrigin){expr};
  MvScopeColumn found = mv_scope_find(&branch->scope, expr);
  return found.item < 0 ? (MvOrigin){expr}
                        : (MvOrigin){expr, &branch->scope.items[found.item], found.column};
}

static void add_output(MvCtx *ctx, MvBranch *branch, MvOrigin origin, const char *name) {
  MV_APPEND(ctx, branch->outputs, branch->output_count, origin);
  MV_APPEND(ctx, branch->names.items, branch->names.count, name);
}

static void resolve_branch(Resolver *resolver, const MvLineage *owner, MvBranch *branch) {
  MvCtx *ctx = resolver->ctx;
  const MvCore *core = branch->core;
  add_items(resolver, owner, branch, &core->sources);
  for (int i = 0; i < core->column_count; i++) {
    const MvResultColumn *column = &core->columns[i];
    if (column->expr)
      add_output(ctx, branch, mv_origin(branch, column->expr),
                 mv_result_name(ctx, &owner->text->parsed->tokens, column));
    for (MvScopeColumn at = {0, -1}; !column->expr && branch->scope.items &&
                                     mv_scope_next(&branch->scope, column->star_table, &at);) {
      const MvFromItem *item = &branch->scope.items[at.item];
      add_output(ctx, branch, (MvOrigin){NULL, item, at.column}, item->columns.items[at.column]);
    }
  }
  for (int i = 0; core->rows.count > 0 && i < core->rows.items[0]->operands.count; i++)
    MV_APPEND(ctx, branch->names.items, branch->names.count, mv_format(ctx, "column%d", i + 1));
  for (int i = 0; i < core->calls.count; i++)
    branch->has_aggregate |= mv_expr_is_aggregate(core->calls.items[i], &owner->text->aggregates);
}

static const MvLineage *resolve_select(Resolver *resolver, const MvStatementText *text,
                                       const MvSelect *select, const char *place) {
  MvCtx *ctx = resolver->ctx;
  if (resolver->depth > MV_MAX_NESTING)
    mv_fail(
        ctx,
        "the query reads through more than %d levels of views, CTEs and subqueries, which is the limit; materialize an inner one",
        MV_MAX_NESTING);
  if (!mv_ok(ctx)) return NULL;
  if (text->resolved[select->index]) return text->resolved[select->index];
  MvLineage *lineage = mv_alloc(ctx, sizeof *lineage);
  MvBranch *branches = mv_alloc(ctx, sizeof *branches * (size_t)select->core_count);
  if (!lineage || !branches) return NULL;
  *lineage = (MvLineage){text, select, place, .branches = branches, .index = resolver->all.count};
  text->resolved[select->index] = lineage;
  MV_APPEND(ctx, resolver->all.items, resolver->all.count, lineage);
  resolver->depth++;
  for (int i = 0; i < select->core_count && mv_ok(ctx); i++) {
    branches[i] = (MvBranch){text, select->cores[i]};
    resolve_branch(resolver, lineage, &branches[i]);
    if (i == 0) lineage->names = branches->names;
  }
  resolver->depth--;
  lineage->complete = true;
  return lineage;
}

MvLineages mv_lineages(MvCtx *ctx, const char *sql, MvAssumedColumns *assumed) {
  Resolver resolver = {ctx, assumed};
  resolve_text(&resolver, sql, "the query");
  return mv_ok(ctx) ? resolver.all : (MvLineages){0};
}

static bool same_item_column(MvOrigin a, MvOrigin b) {
  return a.item && a.item == b.item && a.column == b.column;
}

static bool resolve_alike(void *branch, const MvExpr *a, const MvExpr *b) {
  MvOrigin left = mv_origin(branch, a);
  MvOrigin right = mv_origin(branch, b);
  if (left.item || right.item) return same_item_column(left, right);
  return mv_expr_equal(&((const MvBranch *)branch)->text->parsed->tokens, a, b, NULL, NULL);
}

bool mv_same_expression(const MvBranch *branch, const MvExpr *a, const MvExpr *b) {
  return mv_expr_equal(&branch->text->parsed->tokens, a, b, resolve_alike, (void *)branch);
}

static bool branch_has_column(void *branch, const MvCore *core, const char *name) {
  (void)core;
  return mv_origin(branch, &(MvExpr){MV_EXPR_COLUMN, .name = name}).item != NULL;
}

static MvOrigin group_origin(const MvBranch *branch, int term) {
  const MvTokens *tokens = &branch->text->parsed->tokens;
  MvGroupTerm written =
      mv_group_term(tokens, branch->core, term, branch_has_column, (void *)branch);
  if (written.expr) return mv_origin(branch, mv_without_collate(written.expr));
  return written.position >= 1 && written.position <= branch->output_count
             ? branch->outputs[written.position - 1]
             : (MvOrigin){0};
}

bool mv_is_group_term(const MvBranch *branch, int output, int term) {
  if (output >= branch->output_count) return false;
  MvOrigin grouped = group_origin(branch, term);
  MvOrigin selected = branch->outputs[output];
  if (selected.expr) selected = mv_origin(branch, mv_without_collate(selected.expr));
  return same_item_column(grouped, selected) ||
         (grouped.expr && selected.expr &&
          mv_same_expression(branch, mv_without_collate(grouped.expr), selected.expr));
}

bool mv_is_grouped_by(const MvBranch *branch, int output) {
  for (int i = 0; i < branch->core->group.count; i++)
    if (mv_is_group_term(branch, output, i)) return true;
  return false;
}
