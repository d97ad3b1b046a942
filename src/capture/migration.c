#include "capture/migration.h"

#include "base/sql.h"
#include "capture/log_table.h"
#include "catalog/catalog.h"
#include "catalog/ddl.h"
#include "sql/tracking.h"

MvSchemaAge mv_schema_age(MvCtx *ctx, const MvSchemaAge *then) {
  int64_t statements = mv_count_foreign_ddl(ctx);
  if (then && then->statements == statements) return *then;
  const char *views = mv_catalog_exists(ctx) ? "SELECT name FROM main._mv_views" : "";
  return (MvSchemaAge){statements,
                       mv_select_int(ctx, mv_format(ctx, MV_SQL_COUNT_USER_OBJECTS, views), NULL)};
}

/* FROM and WHERE for the rows that were there at the view's position and have no entry since. */
static const char *untouched_rows(MvCtx *ctx, const MvFollowed *followed) {
  const MvTrackedTable *table = followed->table;
  MvLogLayout log = mv_log_layout(ctx, table, followed->log_id, "");
  const char *not_appended = table->rowid ? mv_format(ctx, " AND %s < ?2", table->rowid) : "";
  return mv_format(
      ctx,
      "FROM %s WHERE (%s) NOT IN (SELECT %s FROM main.%s WHERE rowid > ?1 AND kind NOT NULL)%s",
      mv_object_sql(ctx, &table->base.object), mv_strings_join(ctx, &table->key.terms, "%s", ", "),
      mv_names_join(ctx, &log.keys, "%s", ", "), log.name, not_appended);
}

/* Two different values cannot both be the default. */
static bool last_column_was_kept(MvCtx *ctx, const MvFollowed *followed) {
  const MvBaseTable *base = &followed->table->base;
  int last = base->shape.count - 1;
  if (last < 1 || !mv_is_read(followed->columns, last) || followed->then.row_count == 0)
    return true;
  const char *name = base->shape.columns[last].name;
  const char *rows = untouched_rows(ctx, followed);
  bool may_have_default = sqlite3_strlike("%DEFAULT%", base->object.sql, 0) == 0;
  const char *usual = may_have_default ? mv_format(ctx, "(SELECT \"%w\" %s)", name, rows) : "NULL";
  MvCtx trial = mv_child(ctx);
  bool kept = mv_select_int(
      &trial, mv_format(ctx, "SELECT 1 %s AND \"%w\" COLLATE BINARY IS NOT %s", rows, name, usual),
      MV_BIND(mv_int(followed->then.last_entry), mv_int(followed->then.next_rowid)));
  return mv_tried(ctx, &trial) && kept;
}

void mv_doubt_hidden_migration(MvCtx *ctx, MvFollowed *followed, MvSchemaAge then,
                               MvSchemaAge now) {
  enum { ENOUGH_FOR_LAST_COLUMN = 2 };
  int64_t unexplained = now.statements - then.statements;
  /* The backup API gives its copy a schema version of its own, which is usually lower. */
  if (unexplained < 0)
    unexplained = ENOUGH_FOR_LAST_COLUMN;
  else if (now.objects > then.objects)
    unexplained -= now.objects - then.objects;
  if (followed->doubt || unexplained < ENOUGH_FOR_LAST_COLUMN) return;
  if (unexplained > ENOUGH_FOR_LAST_COLUMN || !last_column_was_kept(ctx, followed))
    followed->doubt = mv_format(ctx, "changes to the schema may have replaced a column of '%s'",
                                followed->table->base.object.name);
}
