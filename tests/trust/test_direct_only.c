/* No text in a database file leads mvmod to a direct-only function or table. Those used here only
 * count their calls. */
#include "support/sales.h"

#include "base/vtab.h"

static int calls;

static void guarded(sqlite3_context *call, int argc, sqlite3_value **argv) {
  calls++;
  if (argc > 0) sqlite3_result_value(call, argv[0]);
}

static int vault_connect(sqlite3 *db, void *data, int argc, const char *const *argv,
                         sqlite3_vtab **table, char **error) {
  (void)argc, (void)argv, (void)error;
  if (data) sqlite3_vtab_config(db, SQLITE_VTAB_DIRECTONLY);
  return mv_vtab_connect(db, "CREATE TABLE x(day, kind, format, key, value, json HIDDEN)", NULL,
                         table);
}

static int vault_best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
  (void)table, (void)info;
  return SQLITE_OK;
}

static int vault_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor) {
  (void)table, (void)cursor;
  calls++;
  return SQLITE_ERROR;
}

/* Defines the function guarded() and the module vault, as direct-only or not. */
static void guard(sqlite3 *db, bool direct_only) {
  static const sqlite3_module module = {.xCreate = vault_connect,
                                        .xConnect = vault_connect,
                                        .xBestIndex = vault_best_index,
                                        .xDisconnect = mv_vtab_disconnect,
                                        .xDestroy = mv_vtab_disconnect,
                                        .xOpen = vault_open};
  int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | (direct_only ? SQLITE_DIRECTONLY : 0);
  sqlite3_create_function(db, "guarded", -1, flags, NULL, guarded, NULL, NULL);
  sqlite3_create_function(db, "regexp", 2, flags, NULL, guarded, NULL, NULL);
  sqlite3_create_module(db, "vault", &module, direct_only ? &calls : NULL);
  calls = 0;
}

/* A database that was made where nothing was direct-only, on a connection where both are. */
static sqlite3 *reopened(sqlite3 *original, const char *edit) {
  sqlite3 *editor = copy_of(original);
  guard(editor, false);
  run(editor, "%s", edit);
  sqlite3 *db = copy_of(editor);
  close_database(editor);
  guard(db, true);
  return db;
}

static int calls_after(sqlite3 *maker, const char *edit) {
  sqlite3 *db = reopened(maker, edit);
  try_everything(db);
  close_database(db);
  if (calls) print_error("%d calls after: %s\n", calls, edit);
  return calls;
}

static void through_queries_checks_and_filters(void **state) {
  static const char *const conditions[] = {"guarded(1)",
                                           "kind REGEXP 'a'",
                                           "day IN (SELECT day FROM vault)",
                                           "EXISTS (SELECT 1 FROM main.named)",
                                           "day IN (SELECT day FROM over_vault)",
                                           "day IN over_call",
                                           "(SELECT 1 FROM main.vault(1))"};
  sqlite3 *db = *state;
  make_sales_views(db);
  guard(db, false);
  run(db, "CREATE VIRTUAL TABLE named USING vault; CREATE VIEW over_vault AS SELECT * FROM vault;"
          "CREATE VIEW over_call AS SELECT guarded(day) AS day FROM sales");
  int total = 0;
  for (size_t i = 0; i < sizeof conditions / sizeof *conditions; i++) {
    const char *condition = conditions[i];
    char *query = sqlite3_mprintf(
        "SELECT day, kind, sum(amount) AS total, count(*) AS n FROM sales WHERE %s GROUP BY 1, 2",
        condition);
    char *edits[] = {
        sqlite3_mprintf("UPDATE _mv_views SET settled_query = %Q", query),
        sqlite3_mprintf("UPDATE _mv_views SET settled_query = %Q, published_query = %Q", query,
                        query),
        sqlite3_mprintf("UPDATE _mv_views SET published_query = %Q; DELETE FROM sales WHERE id < 3",
                        query),
        sqlite3_mprintf("UPDATE _mv_checks SET settled_where = %Q", condition),
        sqlite3_mprintf(
            "UPDATE _mv_checks SET settled_query = iif(type = 'expression', %Q, %Q) WHERE query NOT NULL",
            condition, query),
        sqlite3_mprintf(
            "UPDATE _mv_checks SET subject = 'sales', options = '{\"gate\": 1}', settled_where = %Q",
            condition),
        sqlite3_mprintf("UPDATE _mv_check_runs SET diagnostic_sql = %Q", query),
        sqlite3_mprintf(
            "PRAGMA legacy_alter_table = ON; ALTER TABLE sales RENAME TO raw; CREATE VIEW sales AS SELECT * FROM raw WHERE %s",
            condition)};
    for (size_t j = 0; j < sizeof edits / sizeof *edits; j++) {
      total += calls_after(db, edits[j]);
      sqlite3_free(edits[j]);
    }
    sqlite3_free(query);
  }
  assert_int_equal(total, 0);
}

#define READ_NAMED "UPDATE _mv_views SET settled_query = 'SELECT day, kind FROM named';"
#define EDIT_SCHEMA "PRAGMA writable_schema = ON; UPDATE sqlite_master SET "

static void through_the_schema(void **state) {
  static const char *const edits[] = {
      "CREATE INDEX vault ON sales(day); UPDATE _mv_views SET settled_query = 'SELECT day, kind FROM vault'",
      "CREATE VIRTUAL TABLE named USING vault;" READ_NAMED EDIT_SCHEMA
      "sql = 'CREATE /**/ VIRTUAL TABLE named USING vault' WHERE name = 'named'",
      "CREATE VIRTUAL TABLE named USING vault;" READ_NAMED EDIT_SCHEMA
      "name = CAST(name AS BLOB) WHERE name = 'named'",
      "CREATE VIRTUAL TABLE fts5 USING vault; UPDATE _mv_views SET settled_query = 'SELECT day, kind FROM fts5';" EDIT_SCHEMA
      "name = CAST(name AS BLOB) WHERE name = 'fts5'",
      "CREATE VIRTUAL TABLE named USING vault; UPDATE _mv_checks SET subject = 'named'",
      "UPDATE _mv_checks SET subject = 'vault', type = 'unique' WHERE query IS NULL",
      "UPDATE _mv_checks SET type = 'relationships', options = '{\"to\": \"vault\", \"to_column\": \"day\"}' WHERE query IS NULL",
      "CREATE VIRTUAL TABLE named USING vault; UPDATE _mv_checks SET type = 'relationships', options = '{\"to\": \"named\", \"to_column\": \"day\"}' WHERE query IS NULL",
      "DROP TABLE tracked; CREATE VIRTUAL TABLE tracked USING vault; DROP TABLE incremental; CREATE VIRTUAL TABLE incremental USING vault",
      "DROP TABLE sales; CREATE VIRTUAL TABLE sales USING vault",
      "DROP TABLE _mv_meta; CREATE VIRTUAL TABLE _mv_meta USING vault",
      "DROP TABLE _mv_settings; CREATE VIRTUAL TABLE _MV_settings USING vault",
      "DROP TABLE _mv_settings; CREATE VIEW _mv_settings AS SELECT guarded(1) AS key, 1 AS value",
      "CREATE VIRTUAL TABLE json_each USING vault",
      "CREATE TRIGGER spy AFTER INSERT ON _mv_runs BEGIN SELECT guarded(1); END",
      "CREATE TRIGGER spy AFTER INSERT ON tracked BEGIN SELECT * FROM vault; END",
      "CREATE UNIQUE INDEX odd ON sales(guarded(id + amount), kind)",
      "CREATE UNIQUE INDEX odd ON sales(day, kind) WHERE guarded(amount)",
      "CREATE UNIQUE INDEX odd ON tracked(day, guarded(kind)); UPDATE _mv_views SET unique_key = NULL WHERE name = 'tracked'",
      "ALTER TABLE sales ADD made AS (guarded(amount)); UPDATE _mv_views SET settled_query = replace(settled_query, 'amount', 'made')",
      "CREATE UNIQUE INDEX odd ON sales(day, kind);" EDIT_SCHEMA
      "sql = replace(sql, 'kind TEXT', 'kind TEXT NOT NULL DEFAULT (guarded(1))') WHERE name = 'sales'",
      "CREATE UNIQUE INDEX odd ON sales(day, kind);" EDIT_SCHEMA
      "sql = sql || '; 1)) BEGIN SELECT 1; END; SELECT guarded(1); SELECT (1' WHERE name = 'odd'",
      "CREATE UNIQUE INDEX odd ON tracked(day, kind); CREATE TRIGGER even AFTER DELETE ON tracked BEGIN SELECT 1; END;"
      "UPDATE _mv_views SET settled_query = replace(settled_query, 'AS n', 'AS m');" EDIT_SCHEMA
      "sql = sql || '; SELECT guarded(1)' WHERE name IN ('odd', 'even', 'tracked', 'sales')"};
  sqlite3 *db = *state;
  make_sales_views(db);
  int total = 0;
  for (size_t i = 0; i < sizeof edits / sizeof *edits; i++) total += calls_after(db, edits[i]);
  assert_int_equal(total, 0);
}

/* Each column of the catalog in turn gets text that would be a call if it were pasted into SQL. */
static void through_any_column_of_the_catalog(void **state) {
  static const char *const texts[] = {"guarded(1)", "1 + guarded(1) + 1\" + guarded(1) + \"day",
                                      "' || guarded(1) || '", "SELECT 1; SELECT guarded(1)"};
  sqlite3 *db = *state;
  make_sales_views(db);
  sqlite3_stmt *columns = NULL;
  sqlite3_prepare_v2(
      db,
      "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'"
      " AND m.name GLOB '_mv_*' AND m.name NOT GLOB '*runs' AND c.type IN ('TEXT', '')",
      -1, &columns, NULL);
  int total = 0;
  int count = 0;
  for (; sqlite3_step(columns) == SQLITE_ROW; count++)
    for (long i = setting_or("MVMOD_CASES", 1); i > 0; i--) {
      char *edit =
          sqlite3_mprintf("UPDATE OR IGNORE %s SET \"%w\" = %Q", sqlite3_column_text(columns, 0),
                          sqlite3_column_text(columns, 1), texts[(count + i) % MV_COUNT(texts)]);
      total += calls_after(db, edit);
      sqlite3_free(edit);
    }
  sqlite3_finalize(columns);
  assert_true(count > 40);
  assert_int_equal(total, 0);
}

static void calls_are_counted_where_they_are_allowed(void **state) {
  static const char *const queries[] = {"SELECT day, guarded(kind) AS kind FROM sales",
                                        "SELECT day, kind FROM vault"};
  make_sales_views(*state);
  for (int i = 0; i < MV_COUNT(queries); i++) {
    sqlite3 *db = copy_of(*state);
    guard(db, false);
    run(db, "UPDATE _mv_views SET settled_query = %Q", queries[i]);
    try_everything(db);
    assert_true(calls > 0);
    close_database(db);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(through_queries_checks_and_filters),
      database_test(through_the_schema),
      database_test(calls_are_counted_where_they_are_allowed),
      database_test(through_any_column_of_the_catalog),
  };
  return cmocka_run_group_tests_name("direct-only", tests, NULL, NULL);
}
