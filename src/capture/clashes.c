#include "capture/clashes.h"

#include "bind/term.h"
#include "capture/unique.h"
#include "syntax/expr.h"

/* A call, such as random() or a function that some writers lack, has no place in a trigger. */
static bool is_constant_default(const char *text) {
  return *text == '\'' ? text[strlen(text) - 1] == '\'' && !strstr(text, "||")
                       : !strchr(text, '(') && sqlite3_strlike("%CURRENT%", text, 0) != 0;
}

/* REPLACE turns a NULL in a NOT NULL column into the default, but only after the trigger. */
static const char *default_of(const MvTrackedTable *table, const char *name) {
  int column = mv_shape_find(&table->base.shape, name);
  return column < 0 || column == table->base.rowid_column ? NULL : table->defaults[column];
}

static const char *new_value(MvCtx *ctx, const MvTrackedTable *table, const char *name) {
  const char *fallback = default_of(table, name);
  if (fallback && is_constant_default(fallback))
    return mv_format(ctx, "coalesce(NEW.\"%w\", %s)", name, fallback);
  return mv_format(ctx, "NEW.\"%w\"", name);
}

const char *mv_unforeseen_sql(MvCtx *ctx, const MvTrackedTable *table, const MvIndex *index) {
  MvNames inputs = mv_index_inputs(ctx, table, index);
  MvNames columns = {0};
  for (int i = 0; i < inputs.count; i++) {
    const char *fallback = default_of(table, inputs.items[i]);
    /* NEW has a generated column as computed from the NULL. */
    bool generates = mv_names_find(&table->generating, inputs.items[i]) >= 0;
    if (fallback && (generates || !is_constant_default(fallback)))
      mv_names_add(ctx, &columns, inputs.items[i]);
  }
  return columns.count ? mv_names_join(ctx, &columns, "NEW.\"%w\" IS NULL", " OR ") : NULL;
}

/* Whether the expression may use the column's collation. */
static bool compares_column(MvCtx *ctx, const char *sql, const char *column) {
  static const char *const comparing[] = {"min", "max", "nullif"};
  const MvParsed *parsed = mv_ok(ctx) ? mv_parse(ctx, mv_format(ctx, "SELECT %s", sql)) : NULL;
  const MvExpr *root = parsed ? parsed->select->cores[0]->columns[0].expr : NULL;
  for (const MvExpr *at = root; at; at = mv_expr_next(root, at)) {
    if (at->kind != MV_EXPR_COLUMN || !mv_same_name(at->name, column) || !at->parent) continue;
    const MvExpr *user = at->parent;
    bool ignores = user->kind == MV_EXPR_ISNULL || user->kind == MV_EXPR_LIKE ||
                   mv_expr_is_binary(user, "||") ||
                   (user->kind == MV_EXPR_CALL && !MV_IS_ONE_OF(user->name, comparing));
    if (!ignores) return true;
  }
  return false;
}

const char *mv_new_term_sql(MvCtx *ctx, const MvTrackedTable *table, const MvIndex *index,
                            int term) {
  if (index->columns.count == 0) return mv_format(ctx, "NEW.%s", index->terms.items[term]);
  if (index->columns.items[term]) return new_value(ctx, table, index->columns.items[term]);
  MvStrings columns = {0};
  const MvShape *shape = &table->base.shape;
  for (int i = 0; i < index->mentioned.count; i++) {
    int position = mv_shape_find(shape, index->mentioned.items[i]);
    if (position < 0) continue;
    const MvColumn *column = &shape->columns[position];
    /* SQLite looks up the collation of a subquery's column, used or not, and a writer may lack it.
     */
    bool is_compared = compares_column(ctx, index->terms.items[term], column->name) ||
                       (index->where && compares_column(ctx, index->where, column->name));
    MV_APPEND(ctx, columns.items, columns.count,
              mv_format(ctx, "%s COLLATE \"%w\" AS \"%w\"", new_value(ctx, table, column->name),
                        is_compared ? column->collation : "BINARY", column->name));
  }
  /* The expression may fail on a row that the index's condition leaves out. */
  return mv_format(ctx, "(SELECT %s FROM (SELECT %s) AS \"%w\"%s)", index->terms.items[term],
                   columns.count ? mv_strings_join(ctx, &columns, "%s", ", ") : "1",
                   table->base.object.name,
                   index->where ? mv_format(ctx, " WHERE %s", index->where) : "");
}

const char *mv_clash_sql(MvCtx *ctx, const MvTrackedTable *table, const MvIndex *index) {
  MvStrings terms = {0};
  for (int i = 0; i < index->terms.count; i++)
    MV_APPEND(ctx, terms.items, terms.count,
              mv_format(ctx, "(%s) COLLATE \"%w\" = %s", index->terms.items[i],
                        index->collations.items[i], mv_new_term_sql(ctx, table, index, i)));
  if (index->where) MV_APPEND(ctx, terms.items, terms.count, mv_format(ctx, "(%s)", index->where));
  return mv_strings_join(ctx, &terms, "%s", " AND ");
}

const char *mv_droppable_sql(MvCtx *ctx, const MvNames *columns, const char *row,
                             const char *query) {
  if (columns->count == 0) return mv_format(ctx, "(%s)", query);
  return mv_format(ctx, "(SELECT (%s) FROM (SELECT %s) AS %s)", query,
                   mv_names_join(ctx, columns, "NULL AS \"%w\"", ", "), row);
}
