#include "schema/scope.h"

bool mv_is_rowid_name(const char *name) {
  return mv_same_name(name, "rowid") || mv_same_name(name, "_rowid_") || mv_same_name(name, "oid");
}

MvScopeColumn mv_scope_find(const MvScope *scope, const MvExpr *expr) {
  int by_rowid = -1;
  for (int i = 0; i < scope->count; i++) {
    const MvFromItem *item = &scope->items[i];
    if (expr->qualifier && !mv_same_name(expr->qualifier, item->name)) continue;
    if (expr->schema && !mv_same_name(expr->schema, item->schema)) continue;
    int column = mv_names_find(&item->columns, expr->name);
    if (column >= 0) return (MvScopeColumn){i, column};
    if (item->has_rowid && mv_is_rowid_name(expr->name) && (expr->qualifier || scope->count == 1))
      by_rowid = i;
  }
  return (MvScopeColumn){by_rowid, -1};
}

int mv_scope_joined(const MvScope *scope, int item, const char *name) {
  const MvSource *source = scope->items[item].source;
  bool listed = mv_names_find(&source->using_columns, name) >= 0;
  for (int i = 0; i < item && (listed || source->natural); i++)
    if (mv_names_find(&scope->items[i].columns, name) >= 0 ||
        (listed && scope->items[i].columns.count == 0))
      return i;
  return -1;
}

bool mv_scope_next(const MvScope *scope, const char *table, MvScopeColumn *at) {
  for (; at->item < scope->count; at->item++, at->column = -1) {
    const MvFromItem *item = &scope->items[at->item];
    while (++at->column < item->columns.count)
      if (table ? mv_same_name(table, item->name)
                : mv_scope_joined(scope, at->item, item->columns.items[at->column]) < 0)
        return true;
  }
  return false;
}
