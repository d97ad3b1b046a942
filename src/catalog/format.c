#include "catalog/format.h"

#include "base/memo.h"
#include "base/sql.h"
#include "base/text.h"
#include "schema/inputs.h"
#include "schema/object.h"

typedef struct AddedColumn {
  const char *table;
  const char *name;
  const char *declaration;
  const char *value; /* in a row from before it was added, as SQL over that row */
} AddedColumn;

/* What format 2 adds to format 1. schema.sql says what each holds. */
static const AddedColumn added_columns[] = {
    {"_mv_runs", "warnings", "TEXT", "NULL"},
    /* Format 1 stored the default time-out of an hour as if the user had set it. */
    {"_mv_views", "timeout_is_set", "INTEGER NOT NULL DEFAULT 0", "timeout <> 3600000000"},
    {"_mv_views", "quoted_names", "TEXT", "NULL"},
    {"_mv_checks", "quoted_names", "TEXT", "NULL"},
    {"_mv_views", "published_inputs", "INTEGER", "NULL"},
    {"_mv_views", "meaning", "INTEGER", "NULL"},
    {"_mv_views", "probed_types", "TEXT", "NULL"},
    {"_mv_views", "refused_watermark", "", "NULL"},
    {"_mv_views", "announced", "INTEGER NOT NULL DEFAULT 0",
     "4 * suspended + 8 * broken + coalesce((SELECT iif(setback = 'blocked', 2, setback = 'failed' AND NOT (unannounced OR broken)) FROM main._mv_runs r WHERE r.id = last_failure_id AND r.origin = 'schedule'), 0)"},
    {"_mv_checks", "announced", "INTEGER NOT NULL DEFAULT 0",
     "severity = 'error' AND coalesce(last_failure_id, 0) > coalesce(last_success_id, 0)"},
    {"_mv_views", "manual_at", "INTEGER", "NULL"},
    {"_mv_views", "slot_run_id", "INTEGER", "NULL"},
    {"_mv_views", "watched_schema", "TEXT", "NULL"},
    {"_mv_views", "watched_empty", "TEXT", "NULL"},
    {"_mv_views", "defined_at", "INTEGER", "_mv_clock()"},
    {"_mv_meta", "damage", "TEXT", "NULL"},
    {"_mv_meta", "own_ddl", "INTEGER", "NULL"},
    {"_mv_plans", "environment", "TEXT", "NULL"},
    {"_mv_plans", "foreign_ddl", "INTEGER", "NULL"},
    {"_mv_plans", "user_objects", "INTEGER", "NULL"},
    {"_mv_views", "plain_inputs", "TEXT", "NULL"},
    {"_mv_plans", "overrun", "INTEGER", "NULL"},
    {"_mv_plans", "heavy_runs", "INTEGER", "NULL"},
};

/* mvmod's own SQL has more rights than a view, so no table that it names may be a virtual one. */
static const void *refuse_virtual_catalog(MvCtx *ctx, const char *sql, const void *unused) {
  (void)unused;
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, NULL);
  while (mv_step(ctx, stmt))
    if (mv_creates_virtual_table(ctx, mv_column_word(ctx, stmt, 1)))
      mv_fail(ctx, "the virtual table '%s' has a name that mvmod relies on; rename or drop it",
              mv_column_word(ctx, stmt, 0));
  mv_release(ctx, stmt);
  return sql;
}

int mv_catalog_format(MvCtx *ctx) {
  mv_memo(
      ctx, refuse_virtual_catalog,
      "SELECT name, sql FROM main.sqlite_master WHERE (lower(substr(name, 1, 4)) = '_mv_' OR lower(substr(name, 1, 7)) IN ('json_ea', 'pragma_')) AND instr(upper(sql), 'VIRTUAL')",
      NULL);
  bool exists = mv_ok(ctx) && mv_main_has(ctx, "_mv_meta", NULL);
  if (!exists || !mv_ok(ctx)) return 0;
  sqlite3_int64 format = mv_select_int(ctx, "SELECT format FROM main._mv_meta", NULL);
  if (format > MV_CATALOG_FORMAT)
    mv_fail(
        ctx,
        "this database's mvmod catalog has format %lld, which is newer than this mvmod reads (format %d); upgrade mvmod",
        format, MV_CATALOG_FORMAT);
  else if (format < 1)
    mv_fail(
        ctx,
        "mvmod's catalog is damaged, or the authorizer hides it: _mv_meta has no format; restore it from a backup");
  /* Removing an authorizer does not recompile what was compiled under it. */
  if (format < 1) mv_statements_forget(ctx->connection);
  return mv_ok(ctx) ? (int)format : 0;
}

bool mv_catalog_is_old(MvCtx *ctx) {
  int format = mv_catalog_format(ctx);
  return format > 0 && format < MV_CATALOG_FORMAT;
}

static bool is_missing_column(MvCtx *ctx, const AddedColumn *column) {
  return !mv_main_has(ctx, column->table, column->name);
}

void mv_catalog_add_columns(MvCtx *ctx) {
  for (int i = 0; i < MV_COUNT(added_columns); i++) {
    const AddedColumn *column = &added_columns[i];
    if (is_missing_column(ctx, column))
      mv_script(ctx, mv_format(ctx, "ALTER TABLE main.%s ADD %s %s", column->table, column->name,
                               column->declaration));
    if (!mv_same_text(column->value, "NULL"))
      mv_script(ctx, mv_format(ctx, "UPDATE main.%s SET %s = %s", column->table, column->name,
                               column->value));
  }
}

/* Adds the column to the query that stands in for its table, such as
 *   _mv_runs(id, ..., warnings) AS (SELECT *, NULL FROM (SELECT * FROM main._mv_runs)) */
static void widen_stand_in(MvCtx *ctx, MvStandIn *stand_in, const AddedColumn *column) {
  if (!stand_in->name) {
    MvObject table = mv_object(ctx, "main", column->table);
    MvNames stored = mv_column_names(ctx, &table);
    *stand_in = (MvStandIn){.name = column->table,
                            .columns = mv_names_join(ctx, &stored, "\"%w\"", ", "),
                            .query = mv_format(ctx, "SELECT * FROM main.%s", column->table)};
  }
  stand_in->columns = mv_format(ctx, "%s, %s", stand_in->columns, column->name);
  stand_in->query = mv_format(ctx, "SELECT *, %s FROM (%s)", column->value, stand_in->query);
}

sqlite3_stmt *mv_catalog_prepare(MvCtx *ctx, const char *sql, const MvValue *parameters) {
  /* The columns are added in order, so a catalog that has the last has them all. */
  if (!is_missing_column(ctx, &added_columns[MV_COUNT(added_columns) - 1]))
    return mv_prepare(ctx, sql, parameters);
  MvStandIn stand_ins[MV_COUNT(added_columns)] = {{0}};
  int count = 0;
  for (int i = 0; i < MV_COUNT(added_columns) && mv_ok(ctx); i++) {
    const AddedColumn *column = &added_columns[i];
    if (!is_missing_column(ctx, column)) continue;
    int at = 0;
    while (at < count && !mv_same_name(stand_ins[at].name, column->table)) at++;
    if (at == count) count++;
    widen_stand_in(ctx, &stand_ins[at], column);
  }
  return mv_prepare(ctx, mv_shadow(ctx, sql, stand_ins, count), parameters);
}
