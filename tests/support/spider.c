#include "support/spider.h"

#include "support/steps.h"

#include <stdio.h>
#include <stdlib.h>

/* One database on its way through the plan. */
typedef struct SpiderDatabase {
  const SpiderPlan *plan;
  sqlite3 *queries;
  const char *name;
  sqlite3 *db;
  int mismatches;
} SpiderDatabase;

const char *data_path(const char *name) {
  static char path[1024];
  const char *folder = getenv("MVMOD_DATA");
  if (!folder || !*folder) skip();
  return sqlite3_snprintf(sizeof path, path, "%s/%s", folder, name);
}

const char *copy_of_data(const char *name) {
  FILE *from = fopen(data_path(name), "rb");
  if (!from) fail_msg("cannot read %s", data_path(name));
  const char *path = scratch_path();
  FILE *to = fopen(path, "wb");
  assert_non_null(to);
  char buffer[16384];
  for (size_t size; (size = fread(buffer, 1, sizeof buffer, from)) > 0;)
    assert_int_equal(fwrite(buffer, 1, size, to), size);
  assert_int_equal(fclose(from) | fclose(to), 0);
  return path;
}

static char *copy_text(const char *text) {
  return sqlite3_mprintf("%s", text);
}

static char *random_column(sqlite3 *db, const char *table, uint64_t *seed) {
  unsigned count = (unsigned)select_int(db, "SELECT count(*) FROM pragma_table_info(%Q)", table);
  return copy_text(select_text(db, "SELECT name FROM pragma_table_info(%Q) WHERE cid = %u", table,
                               random_below(seed, count)));
}

static void append_random_value(sqlite3_str *sql, const char *table, const char *column,
                                unsigned rows, uint64_t *seed) {
  unsigned kind = random_below(seed, 16);
  if (kind == 0)
    sqlite3_str_appendall(sql, "NULL");
  else if (kind <= 2 || rows == 0)
    sqlite3_str_appendf(sql, "%u", random_below(seed, 1000));
  else
    sqlite3_str_appendf(sql, "(SELECT \"%w\" FROM \"%w\" LIMIT 1 OFFSET %u)", column, table,
                        random_below(seed, rows));
}

static void append_random_row(sqlite3_str *sql, sqlite3 *db, const char *table, unsigned rows,
                              uint64_t *seed) {
  for (int i = 0;; i++) {
    const char *column =
        select_text(db, "SELECT name FROM pragma_table_info(%Q) WHERE cid = %d", table, i);
    if (!*column) break;
    sqlite3_str_appendall(sql, i ? ", " : " VALUES (");
    append_random_value(sql, table, column, rows, seed);
  }
  sqlite3_str_appendall(sql, ")");
}

static char *random_write_sql(sqlite3 *db, const char *table, uint64_t *seed) {
  unsigned rows = (unsigned)select_int(db, "SELECT count(*) FROM \"%w\"", table);
  unsigned kind = rows < 3 ? 0 : random_below(seed, 5);
  const char *conflict = random_below(seed, 2) ? "REPLACE" : "IGNORE";
  sqlite3_str *sql = sqlite3_str_new(NULL);
  if (kind < 2) {
    sqlite3_str_appendf(sql, "INSERT OR %s INTO \"%w\"", conflict, table);
    append_random_row(sql, db, table, rows, seed);
    return sqlite3_str_finish(sql);
  }
  if (kind < 4) {
    char *column = random_column(db, table, seed);
    sqlite3_str_appendf(sql, "UPDATE OR %s \"%w\" SET \"%w\" = ", conflict, table, column);
    append_random_value(sql, table, column, rows, seed);
    sqlite3_free(column);
  } else {
    sqlite3_str_appendf(sql, "DELETE FROM \"%w\"", table);
  }
  sqlite3_str_appendf(sql, " WHERE rowid IN (SELECT rowid FROM \"%w\" LIMIT %u", table,
                      1 + random_below(seed, 2));
  sqlite3_str_appendf(sql, " OFFSET %u)", random_below(seed, rows));
  return sqlite3_str_finish(sql);
}

void write_randomly(sqlite3 *db, const char *tables, uint64_t *seed) {
  unsigned count = (unsigned)select_int(db, "SELECT json_array_length(%Q)", tables);
  char *table = copy_text(
      select_text(db, "SELECT json_extract(%Q, '$[%u]')", tables, random_below(seed, count)));
  char *sql = random_write_sql(db, table, seed);
  /* The table's own rules may refuse a random value. */
  int rc = sqlite3_exec(db, sql, NULL, NULL, NULL);
  if (rc != SQLITE_OK && rc != SQLITE_CONSTRAINT && rc != SQLITE_MISMATCH)
    fail_msg("%.900s\n  failed: %s", sql, sqlite3_errmsg(db));
  sqlite3_free(sql);
  sqlite3_free(table);
}

static sqlite3 *load_queries(void) {
  static char line[65536];
  FILE *file = fopen(data_path("spider/queries.jsonl"), "r");
  assert_non_null(file);
  sqlite3 *queries = open_plain(":memory:");
  run(queries, "CREATE TABLE queries(db, sql)");
  while (fgets(line, sizeof line, file))
    run(queries, "INSERT INTO queries SELECT json_extract(%Q, '$.db'), json_extract(%Q, '$.sql')",
        line, line);
  assert_int_equal(fclose(file), 0);
  return queries;
}

static void run_view(SpiderDatabase *spider, const char *view, const char *query, int round) {
  const SpiderPlan *plan = spider->plan;
  int64_t steps = 0;
  count_steps(spider->db, &steps);
  char *result = copy_text(round ? select_text(spider->db, "SELECT mv_refresh(%Q)", view)
                                 : select_text(spider->db, "SELECT mv_create(%Q, %Q%s%s)", view,
                                               query, plan->options ? ", " : "", plan->options));
  count_steps(spider->db, NULL);
  SpiderRefresh refresh = {spider->db, spider->name, view, query, result, round, steps};
  char *stored = sqlite3_mprintf("SELECT * FROM \"%w\"", view);
  if ((!plan->refreshed || plan->refreshed(&refresh, plan->data)) &&
      !same_rows(spider->db, stored, query)) {
    print_error("%s, round %d: %s differs from %.800s\n", spider->name, round, view, query);
    spider->mismatches++;
  }
  sqlite3_free(stored);
  sqlite3_free(result);
}

static void run_views(SpiderDatabase *spider, int round) {
  sqlite3_stmt *row = NULL;
  sqlite3_prepare_v2(spider->queries, "SELECT 'spider_' || rowid, sql FROM queries WHERE db = ?1",
                     -1, &row, NULL);
  sqlite3_bind_text(row, 1, spider->name, -1, SQLITE_STATIC);
  while (sqlite3_step(row) == SQLITE_ROW)
    run_view(spider, (const char *)sqlite3_column_text(row, 0),
             (const char *)sqlite3_column_text(row, 1), round);
  assert_int_equal(sqlite3_finalize(row), SQLITE_OK);
}

static void run_database(SpiderDatabase *spider, uint64_t seed) {
  static const char unsynced[] = "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY";
  const SpiderPlan *plan = spider->plan;
  char file[256];
  const char *path =
      copy_of_data(sqlite3_snprintf(sizeof file, file, "spider/db/%s.db", spider->name));
  spider->db = open_database(path);
  sqlite3 *writer = plan->plain_writer ? open_plain(path) : spider->db;
  run(spider->db, unsynced);
  run(writer, unsynced);
  char *tables =
      copy_text(select_text(writer, "SELECT json_group_array(name) FROM sqlite_master"
                                    " WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"));
  if (plan->set_up) run(spider->db, "%s", plan->set_up);
  run_views(spider, 0);
  for (int round = 1; round <= plan->rounds; round++) {
    for (int i = 0; i < plan->writes; i++) write_randomly(writer, tables, &seed);
    run_views(spider, round);
  }
  sqlite3_free(tables);
  if (plan->plain_writer) close_database(writer);
  close_database(spider->db);
}

int run_spider(const SpiderPlan *plan) {
  SpiderDatabase spider = {plan, load_queries()};
  int databases = (int)select_int(spider.queries, "SELECT count(DISTINCT db) FROM queries");
  for (int i = 0; i < databases; i++) {
    char *name = copy_text(select_text(
        spider.queries, "SELECT DISTINCT db FROM queries ORDER BY 1 LIMIT 1 OFFSET %d", i));
    spider.name = name;
    run_database(&spider, plan->seed * 1000 + (uint64_t)i);
    sqlite3_free(name);
  }
  int count = (int)select_int(spider.queries, "SELECT count(*) FROM queries");
  close_database(spider.queries);
  assert_int_equal(spider.mismatches, 0);
  return count;
}
