#include "api/table.h"

#include "api/function.h"
#include "base/anchor.h"
#include "base/privacy.h"
#include "base/sql.h"
#include "base/vtab.h"
#include "catalog/catalog.h"
#include "catalog/format.h"
#include "catalog/orphans.h"
#include "catalog/upgrade.h"
#include "schema/naming.h"

typedef struct TableModule {
  MvConnection *connection;
  const MvTable *table;
  int width; /* without the argument */

  /* The statement that last inserted here; see insert_row(). */
  MvInsert insert;
  MvCtx insert_memory;
  int64_t changes_after_insert;
} TableModule;

typedef struct TableCursor {
  sqlite3_vtab_cursor base;
  MvCtx ctx;
  MvRows *rows;
  MvValue argument;
  bool at_end;
} TableCursor;

static const TableModule *module_of(const sqlite3_vtab *vtab) {
  return ((const MvVtab *)vtab)->data;
}

static bool takes_argument(const TableModule *module) {
  return module->table->columns[module->width].name != NULL;
}

MvSpool *mv_table_spool(MvCtx *ctx) {
  return mv_spool_new(mv_workspace_new(ctx, INT64_MAX), true);
}

static int table_connect(sqlite3 *db, void *data, int argc, const char *const *argv,
                         sqlite3_vtab **vtab, char **error) {
  (void)argc, (void)argv, (void)error;
  const MvTable *table = ((TableModule *)data)->table;
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (const MvTableColumn *column = table->columns; column->name; column++)
    sqlite3_str_appendf(sql, "%s\"%s\" %s%s%s", column == table->columns ? "CREATE TABLE x(" : ", ",
                        column->name, column->type, column->flags & MV_ARGUMENT ? " HIDDEN" : "",
                        column->flags & MV_NAME ? " COLLATE NOCASE" : "");
  sqlite3_str_appendall(sql, ")");
  char *declaration = sqlite3_str_finish(sql);
  sqlite3_vtab_config(db, SQLITE_VTAB_CONSTRAINT_SUPPORT, 1);
  if (table->direct_only) sqlite3_vtab_config(db, SQLITE_VTAB_DIRECTONLY);
  int rc = declaration ? mv_vtab_connect(db, declaration, data, vtab) : SQLITE_NOMEM;
  sqlite3_free(declaration);
  return rc;
}

static int plan_argument(sqlite3_vtab *vtab, sqlite3_index_info *info) {
  const TableModule *module = module_of(vtab);
  int rc = SQLITE_ERROR;
  for (int i = 0; i < info->nConstraint; i++) {
    if (info->aConstraint[i].iColumn != module->width ||
        info->aConstraint[i].op != SQLITE_INDEX_CONSTRAINT_EQ)
      continue;
    rc = SQLITE_CONSTRAINT;
    if (!info->aConstraint[i].usable) continue;
    info->aConstraintUsage[i].argvIndex = 1;
    info->aConstraintUsage[i].omit = 1;
    info->estimatedCost = 100;
    return SQLITE_OK;
  }
  const char *name = module->table->name;
  if (rc == SQLITE_ERROR)
    vtab->zErrMsg = sqlite3_mprintf("%s needs an argument: SELECT * FROM %s(%s)", name, name,
                                    module->table->columns[module->width].name);
  return rc;
}

/* The operator for a constraint that the table's SQL can take, or NULL. SQLite tests each again, so
 * it is enough that no row is lost. */
static const char *passed_operator(const TableModule *module, sqlite3_index_info *info, int i) {
  const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
  if (!constraint->usable || constraint->iColumn < 0) return NULL;
  const MvTableColumn *column = &module->table->columns[constraint->iColumn];
  MvCollation loosest = column->flags & MV_FILTERED ? MV_COLLATE_BINARY : MV_COLLATE_NOCASE;
  if (!(column->flags & (MV_SEARCHABLE | MV_FILTERED)) ||
      mv_collation_of(sqlite3_vtab_collation(info, i)) > loosest)
    return NULL;
  if (constraint->op == SQLITE_INDEX_CONSTRAINT_EQ) return "=";
  if (column->flags & MV_NAME) return NULL;
  if (constraint->op == SQLITE_INDEX_CONSTRAINT_GT || constraint->op == SQLITE_INDEX_CONSTRAINT_GE)
    return ">=";
  return constraint->op == SQLITE_INDEX_CONSTRAINT_LT ||
                 constraint->op == SQLITE_INDEX_CONSTRAINT_LE
             ? "<="
             : NULL;
}

/* Starts a query for the columns in the mask `used`, and the rowid after them. */
static sqlite3_str *begin_select(const TableModule *module, sqlite3_uint64 used) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendall(sql, "WITH t(r");
  for (int i = 0; i < module->width; i++) sqlite3_str_appendf(sql, ", c%d", i);
  sqlite3_str_appendf(sql, ") AS (%s) SELECT ", module->table->sql);
  for (int i = 0; i < module->width; i++)
    sqlite3_str_appendf(sql, used >> i & 1 ? "c%d, " : "NULL, ", i);
  sqlite3_str_appendall(sql, "r FROM t WHERE 1");
  return sql;
}

/* The plan is the SQL to run. */
static int table_best_index(sqlite3_vtab *vtab, sqlite3_index_info *info) {
  const TableModule *module = module_of(vtab);
  if (takes_argument(module)) return plan_argument(vtab, info);
  info->estimatedCost = 10000;
  if (!module->table->sql) return SQLITE_OK;
  sqlite3_str *sql = begin_select(module, info->colUsed);
  for (int i = 0, passed = 0; i < info->nConstraint; i++) {
    const char *comparison = passed_operator(module, info, i);
    if (!comparison) continue;
    int at = info->aConstraint[i].iColumn;
    const MvTableColumn *column = &module->table->columns[at];
    info->aConstraintUsage[i].argvIndex = ++passed;
    sqlite3_str_appendf(sql, " AND (c%d %s ?%d", at, comparison, passed);
    /* How a value of another type compares depends on where it came from. */
    if (column->flags & MV_FILTERED)
      sqlite3_str_appendf(sql, " OR typeof(?%d) <> %Q COLLATE NOCASE", passed, column->type);
    else
      info->estimatedCost /= *comparison == '=' ? 100 : 2;
    sqlite3_str_appendall(sql, ")");
  }
  int order = info->nOrderBy == 1 ? info->aOrderBy[0].iColumn : -1;
  info->orderByConsumed = order >= 0 && mv_same_text(module->table->columns[order].name, "id");
  /* An UPDATE, which claims every column, goes newest first, so that readers slow down before the
   * views that they would hold to a faster cadence. */
  bool descending =
      info->orderByConsumed ? info->aOrderBy[0].desc : info->colUsed == ~(sqlite3_uint64)0;
  sqlite3_str_appendf(sql, " ORDER BY r%s", descending ? " DESC" : "");
  info->estimatedRows = (sqlite3_int64)info->estimatedCost + 1;
  info->idxStr = sqlite3_str_finish(sql);
  info->needToFreeIdxStr = 1;
  return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static MvRows *open_rows(MvCtx *ctx, const TableModule *module, const char *sql, MvValue argument,
                         int argc, sqlite3_value **argv) {
  bool has_catalog = mv_catalog_exists(ctx);
  if (module->table->rows) return mv_ok(ctx) ? module->table->rows(ctx, argument) : NULL;
  sqlite3_stmt *stmt = has_catalog ? mv_catalog_prepare(ctx, sql, NULL) : NULL;
  for (int i = 0; stmt && i < argc; i++) mv_check_rc(ctx, sqlite3_bind_value(stmt, i + 1, argv[i]));
  return stmt ? mv_statement_rows(ctx, stmt, module->width) : NULL;
}

static int report_to_caller(sqlite3_vtab *vtab, const MvCtx *ctx) {
  mv_show_values(ctx->error);
  return mv_vtab_report(vtab, ctx);
}

static int table_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **cursor) {
  (void)vtab;
  return mv_vtab_open(sizeof(TableCursor), cursor);
}

static int table_close(sqlite3_vtab_cursor *cursor) {
  mv_close(&((TableCursor *)cursor)->ctx);
  sqlite3_free(cursor);
  return SQLITE_OK;
}

static int table_next(sqlite3_vtab_cursor *base) {
  TableCursor *cursor = (TableCursor *)base;
  cursor->at_end = !mv_ok(&cursor->ctx) || !mv_next(cursor->rows);
  return report_to_caller(base->pVtab, &cursor->ctx);
}

static int table_filter(sqlite3_vtab_cursor *base, int plan, const char *sql, int argc,
                        sqlite3_value **argv) {
  (void)plan;
  TableCursor *cursor = (TableCursor *)base;
  const TableModule *module = module_of(base->pVtab);
  mv_close(&cursor->ctx);
  cursor->ctx = mv_open(module->connection);
  cursor->argument = mv_null();
  if (takes_argument(module) && !mv_value_read(argv[0], &cursor->argument))
    mv_fail_memory(&cursor->ctx);
  if (mv_ok(&cursor->ctx)) cursor->argument = mv_value_copy(&cursor->ctx, cursor->argument);
  /* The host's own statements run while the cursor is open, and get the host's settings. */
  MvCtx opening = mv_child(&cursor->ctx);
  mv_use_default_naming(&opening);
  if (!mv_ok(&opening)) mv_join(&cursor->ctx, &opening);
  cursor->rows = open_rows(&cursor->ctx, module, sql, cursor->argument, argc, argv);
  int rc = table_next(base);
  mv_close(&opening);
  return rc;
}

static int table_eof(sqlite3_vtab_cursor *cursor) {
  return ((TableCursor *)cursor)->at_end;
}

static int table_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column) {
  const TableCursor *cursor = (TableCursor *)base;
  if (sqlite3_vtab_nochange(result)) return SQLITE_OK;
  mv_value_result(result,
                  column < cursor->rows->width ? &cursor->rows->row[column] : &cursor->argument,
                  SQLITE_TRANSIENT);
  return SQLITE_OK;
}

static int table_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
  *rowid = ((TableCursor *)cursor)->rows->id;
  return SQLITE_OK;
}

/* UPDATE ... FROM passes every column, set or not. */
static bool is_present_value(MvCtx *parent, const TableModule *module, sqlite3_value *rowid,
                             int column, sqlite3_value *given) {
  MvCtx ctx = mv_child(parent);
  const char *sql =
      module->table->sql
          ? mv_format(&ctx, "%s AND r = ?1",
                      mv_finish(&ctx, begin_select(module, (sqlite3_uint64)1 << column)))
          : NULL;
  MvRows *rows = open_rows(&ctx, module, sql, mv_null(), 1, &rowid);
  MvValue value = {0};
  bool found = false;
  while (!found && mv_ok(&ctx) && mv_next(rows)) found = rows->id == sqlite3_value_int64(rowid);
  bool same =
      found && mv_value_read(given, &value) && mv_values_identical(&value, &rows->row[column]);
  mv_join(parent, &ctx);
  return same;
}

static void fail_read_only(MvCtx *ctx, const MvTable *table, const char *name) {
  MvNames writable = {0};
  for (const MvTableColumn *column = table->columns; column->name; column++)
    if (column->flags & MV_WRITABLE) mv_names_add(ctx, &writable, column->name);
  mv_fail(ctx, "%s.%s is read-only; the writable columns are: %s", table->name, name,
          mv_names_join(ctx, &writable, "%s", ", "));
}

/* `rowid` is NULL for an insert. */
static MvOptions written_columns(MvCtx *ctx, const TableModule *module, sqlite3_value *rowid,
                                 sqlite3_value **values) {
  MvOptions columns = {0};
  for (int i = 0; i < module->width && mv_ok(ctx); i++) {
    const MvTableColumn *column = &module->table->columns[i];
    if (rowid ? sqlite3_value_nochange(values[i]) : sqlite3_value_type(values[i]) == SQLITE_NULL)
      continue;
    if (column->flags & MV_WRITABLE)
      MV_APPEND(ctx, columns.items, columns.count,
                (MvOption){column->name, mv_user_text(ctx, column->name, values[i])});
    else if (!rowid || !is_present_value(ctx, module, rowid, i, values[i]))
      fail_read_only(ctx, module->table, column->name);
  }
  return columns;
}

static void forget_insert(TableModule *module) {
  mv_close(&module->insert_memory);
  module->insert = (MvInsert){0};
}

/* SQLite does not tell a virtual table where a statement starts. But it counts a statement's rows
 * in total_changes only when that ends, so the count stands still from one row to the next. */
static int64_t insert_row(MvCtx *ctx, TableModule *module, const MvOptions *columns) {
  MvInsert *insert = &module->insert;
  if (module->changes_after_insert != sqlite3_total_changes64(ctx->db)) forget_insert(module);
  insert->replaces = sqlite3_vtab_on_conflict(ctx->db) == SQLITE_REPLACE;
  int64_t rowid = module->table->insert(ctx, columns, insert);
  if (mv_ok(ctx)) MV_APPEND(&module->insert_memory, insert->rowids, insert->count, rowid);
  if (!mv_ok(&module->insert_memory)) mv_fail_memory(ctx);
  module->changes_after_insert = sqlite3_total_changes64(ctx->db);
  return rowid;
}

static void write_row(MvCtx *ctx, TableModule *module, int argc, sqlite3_value **argv,
                      sqlite3_int64 *new_rowid) {
  const MvTable *table = module->table;
  bool deletes = argc == 1;
  bool inserts = !deletes && sqlite3_value_type(argv[0]) == SQLITE_NULL;
  int64_t rowid = sqlite3_value_int64(argv[0]);
  const char *refused = NULL;
  if (deletes && !table->remove) refused = "DELETE";
  if (inserts && !table->insert) refused = "INSERT";
  if (!deletes && !inserts && !table->update) refused = "UPDATE";
  if (refused) {
    mv_fail(ctx, "%s does not allow %s; %s", table->name, refused,
            table->instead ? table->instead : "it is read-only");
    return;
  }

  MvOptions columns =
      deletes ? (MvOptions){0} : written_columns(ctx, module, inserts ? NULL : argv[0], argv + 2);
  if (!deletes && sqlite3_value_int64(argv[1]) != rowid) fail_read_only(ctx, table, "rowid");
  if (!mv_ok(ctx)) return;
  if (deletes)
    table->remove(ctx, rowid);
  else if (inserts)
    *new_rowid = insert_row(ctx, module, &columns);
  else
    table->update(ctx, rowid, &columns);
}

static int table_update(sqlite3_vtab *vtab, int argc, sqlite3_value **argv,
                        sqlite3_int64 *new_rowid) {
  TableModule *module = ((MvVtab *)vtab)->data;
  MvCtx ctx = mv_open(module->connection);
  sqlite3_int64 last_rowid = sqlite3_last_insert_rowid(ctx.db);
  mv_use_default_naming(&ctx);
  mv_remove_orphans_in_write(&ctx);
  mv_catalog_upgrade(&ctx);
  write_row(&ctx, module, argc, argv, new_rowid);
  int rc = report_to_caller(vtab, &ctx);
  bool is_ignored = rc == SQLITE_CONSTRAINT && sqlite3_vtab_on_conflict(ctx.db) == SQLITE_IGNORE;
  if (rc != SQLITE_OK && !is_ignored) forget_insert(module); /* the statement ends here */
  mv_close(&ctx);
  sqlite3_set_last_insert_rowid(ctx.db, last_rowid);
  return rc;
}

static void free_table_module(void *module) {
  forget_insert(module);
  mv_connection_release(((TableModule *)module)->connection);
  sqlite3_free(module);
}

int mv_table_register(MvConnection *connection, const MvTable *table) {
  static const sqlite3_module methods = {.xConnect = table_connect,
                                         .xBestIndex = table_best_index,
                                         .xDisconnect = mv_vtab_disconnect,
                                         .xOpen = table_open,
                                         .xClose = table_close,
                                         .xFilter = table_filter,
                                         .xNext = table_next,
                                         .xEof = table_eof,
                                         .xColumn = table_column,
                                         .xRowid = table_rowid,
                                         .xUpdate = table_update};
  TableModule *module = sqlite3_malloc(sizeof *module);
  if (!module) return SQLITE_NOMEM;
  *module = (TableModule){mv_connection_retain(connection), table};
  while (table->columns[module->width].name && !(table->columns[module->width].flags & MV_ARGUMENT))
    module->width++;
  return sqlite3_create_module_v2(connection->db, table->name, &methods, module, free_table_module);
}
