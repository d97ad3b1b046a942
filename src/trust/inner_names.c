#include "trust/inner_names.h"

#include "base/memo.h"
#include "schema/inputs.h"
#include "syntax/expr.h"

typedef struct InnerSearch {
  MvCtx *ctx; /* owns `found` */
  MvInnerNames *found;
  MvCtx *scratch;
  const char *home;
} InnerSearch;

/* The core whose columns this select can name, or NULL. */
static const MvCore *enclosing_core(const MvSelect *select) {
  while (select && !select->expr) select = select->parent;
  return select ? select->outer : NULL;
}

static void add_inner_name(const InnerSearch *search, const char *table, const char *column,
                           bool is_missing) {
  MvInnerNames *found = search->found;
  for (int i = 0; i < found->count; i++)
    if (mv_same_name(found->items[i].table, table) &&
        mv_same_name(found->items[i].column, column) && found->items[i].is_missing == is_missing)
      return;
  MV_APPEND(search->ctx, found->items, found->count,
            (MvInnerName){.table = mv_copy(search->ctx, table),
                          .column = mv_copy(search->ctx, column),
                          .is_missing = is_missing});
}

/* Notes the names that the core's tables have. Returns those that it certainly cannot supply. */
static MvNames look_up_in_core(const InnerSearch *search, const MvCore *core,
                               const MvNames *names) {
  MvCtx *ctx = search->scratch;
  MvNames tables = {0};
  MvNames supplied = {0};
  bool knows_all = true;
  for (int i = 0; i < core->column_count; i++)
    if (core->columns[i].alias &&
        !(core->columns[i].expr->kind == MV_EXPR_COLUMN &&
          mv_same_name(core->columns[i].expr->name, core->columns[i].alias)))
      mv_names_add(ctx, &supplied, core->columns[i].alias);
  for (int i = 0; i < core->sources.count; i++) {
    const MvTableRef *ref = core->sources.items[i]->table;
    MvObject table = {.kind = MV_OBJECT_NONE};
    if (ref && !ref->cte)
      table = mv_object(ctx, ref->schema ? ref->schema : search->home, ref->name);
    knows_all &= table.kind != MV_OBJECT_NONE;
    if (table.kind == MV_OBJECT_NONE) continue;
    const char *label = mv_object_label(ctx, &table);
    mv_names_add(ctx, &tables, label);
    MvNames columns = mv_column_names(ctx, &table);
    for (int j = 0; j < names->count; j++) {
      if (mv_names_find(&columns, names->items[j]) < 0) continue;
      add_inner_name(search, label, names->items[j], false);
      mv_names_add(ctx, &supplied, names->items[j]);
    }
  }
  MvNames missing = {0};
  for (int i = 0; i < names->count && knows_all && mv_ok(ctx); i++) {
    if (mv_names_find(&supplied, names->items[i]) >= 0) continue;
    mv_names_add(ctx, &missing, names->items[i]);
    for (int j = 0; j < tables.count; j++)
      add_inner_name(search, tables.items[j], names->items[i], true);
  }
  return missing;
}

static void search_core(const InnerSearch *search, const MvCore *core) {
  MvNames names = {0};
  for (int i = 0; i < core->expressions.count; i++) {
    const MvExpr *root = core->expressions.items[i];
    for (const MvExpr *at = root; at; at = mv_expr_next(root, at))
      if (at->kind == MV_EXPR_COLUMN && !at->qualifier)
        mv_names_add(search->scratch, &names, at->name);
  }
  /* A name that the outermost core loses is an error, and needs no record. */
  for (; names.count > 0 && enclosing_core(core->select); core = enclosing_core(core->select))
    names = look_up_in_core(search, core, &names);
}

/* SQL that does not compile has its own error to give. */
static void search_query(MvCtx *ctx, MvInnerNames *found, const char *sql, const char *home) {
  MvCtx trial = mv_child(ctx);
  InnerSearch search = {.ctx = ctx, .found = found, .scratch = &trial, .home = home};
  const MvParsed *parsed = mv_parse(&trial, sql);
  for (int i = 0; parsed && i < parsed->select_count; i++)
    for (int j = 0; enclosing_core(parsed->selects[i]) && j < parsed->selects[i]->core_count; j++)
      search_core(&search, parsed->selects[i]->cores[j]);
  mv_tried(ctx, &trial);
}

static const void *find_inner_names(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  MvInnerNames *found = mv_alloc(ctx, sizeof *found);
  MvObjects inputs = mv_all_inputs(ctx, sql);
  if (found) search_query(ctx, found, sql, "main");
  for (int i = 0; found && i < inputs.count; i++)
    if (inputs.items[i].kind == MV_OBJECT_VIEW)
      search_query(ctx, found, mv_view_query(ctx, &inputs.items[i]), inputs.items[i].schema);
  return found;
}

MvInnerNames mv_inner_names(MvCtx *ctx, const char *sql) {
  const MvInnerNames *found = mv_memo(ctx, find_inner_names, sql, NULL);
  return found ? *found : (MvInnerNames){0};
}
