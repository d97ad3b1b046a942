/* What tracking may cost the programs that write to a source: no failed write, no migration refused
 * without need, and little room. */
#include "support/database.h"

#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NUMBERS(count)                                                                             \
  "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT " #count ") "

static void track(sqlite3 *db, const char *query) {
  run(db,
      "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan';"
      "SELECT mv_create('v', %Q, 'mode', 'tracked')",
      query);
}

static void expect_kind(sqlite3 *db, const char *kind, const char *query) {
  run(db, "SELECT mv_refresh('v')");
  expect_view_equals(db, "v", query);
  expect(db, kind, "SELECT iif(kind = %Q, kind, reason) FROM mv_runs ORDER BY id DESC LIMIT 1",
         kind);
}

static void same_value(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  sqlite3_result_value(call, argv[0]);
}

static int compare_bytes(void *unused, int a_size, const void *a, int b_size, const void *b) {
  (void)unused;
  int order = memcmp(a, b, (size_t)(a_size < b_size ? a_size : b_size));
  return order ? order : a_size - b_size;
}

/* The view's connection has the function own() and the collation mine. The writer has neither, does
 * not trust the schema, and takes no double-quoted strings. */
static void expect_write_works(const char *schema, const char *query, const char *write) {
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  sqlite3_create_function(db, "own", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, same_value, NULL,
                          NULL);
  sqlite3_create_collation(db, "mine", SQLITE_UTF8, NULL, compare_bytes);
  sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DDL, 1, NULL);
  run(db, "PRAGMA synchronous = OFF; %s", schema);
  sqlite3 *app = open_plain(path);
  sqlite3_db_config(app, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
  sqlite3_db_config(app, SQLITE_DBCONFIG_DQS_DDL, 0, NULL);
  run(app, "PRAGMA synchronous = OFF; PRAGMA trusted_schema = OFF; BEGIN; %s; ROLLBACK", write);
  track(db, query);
  run(app, "%s", write);
  run(db, "SELECT mv_refresh('v')");
  expect_view_equals(db, "v", query);
  close_database(app);
  close_database(db);
}

#define PEOPLE                                                                                     \
  "CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, status TEXT, code TEXT, n INT);"              \
  "INSERT INTO t VALUES (1, 'a', 'active', 'x', 1), (2, 'b', 'active', 'y', 2), (3, 'a', 'gone', 'z', 4);"

static void a_double_quoted_string_in_an_index_fails_no_write(void **state) {
  static const char *const schemas[] = {
      PEOPLE "CREATE UNIQUE INDEX u ON t(name) WHERE status = \"active\"",
      PEOPLE
      "CREATE UNIQUE INDEX u ON t(\"name\", ifnull(\"status\", \"it's none\") COLLATE \"NOCASE\")",
      PEOPLE
      "CREATE UNIQUE INDEX u ON t(lower(name)) WHERE \"t\".\"status\" IN (\"active\", \"new\")"};
  (void)state;
  for (size_t i = 0; i < COUNT(schemas); i++)
    expect_write_works(schemas[i], "SELECT sum(n) FROM t",
                       "REPLACE INTO t VALUES (4, 'a', 'active', 'w', 8);"
                       "UPDATE OR REPLACE t SET name = 'b' WHERE id = 4");
}

static void an_update_needs_only_what_its_own_indexes_need(void **state) {
  static const char *const schemas[] = {
      PEOPLE "CREATE UNIQUE INDEX u ON t(code); CREATE UNIQUE INDEX w ON t(own(name), status)",
      PEOPLE
      "CREATE UNIQUE INDEX u ON t(code); CREATE UNIQUE INDEX w ON t(name COLLATE mine, status)"};
  (void)state;
  for (size_t i = 0; i < COUNT(schemas); i++)
    expect_write_works(schemas[i], "SELECT sum(n) FROM t",
                       "UPDATE t SET code = 'q', n = 9 WHERE id = 1");
}

static void a_column_with_a_missing_collation_fails_no_write(void **state) {
  static const char *const queries[] = {"SELECT name, count(*) FROM t GROUP BY 1",
                                        "SELECT id, name FROM t"};
  (void)state;
  for (size_t i = 0; i < COUNT(queries); i++)
    expect_write_works(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT COLLATE mine); INSERT INTO t VALUES (5, 'a');"
        "CREATE UNIQUE INDEX u ON t(lower(name))",
        queries[i],
        "INSERT INTO t VALUES (1, 'b'); UPDATE t SET name = 'c' WHERE id = 1; REPLACE INTO t VALUES (9, 'A');"
        "DELETE FROM t WHERE id = 1");
}

static void a_delete_needs_no_function_of_a_generated_column(void **state) {
  (void)state;
  expect_write_works(
      "CREATE TABLE t(id INTEGER PRIMARY KEY, n INT, g AS (own(n))); INSERT INTO t(n) VALUES (1), (2)",
      "SELECT g, count(*) FROM t GROUP BY 1", "DELETE FROM t WHERE id = 1");
  sqlite3_str *wide = sqlite3_str_new(NULL);
  sqlite3_str_appendall(wide, "CREATE TABLE t(id INTEGER PRIMARY KEY, g AS (own(id))");
  for (int i = 0; i < 40; i++) sqlite3_str_appendf(wide, ", c%d INT DEFAULT %d", i, i);
  sqlite3_str_appendall(wide, "); INSERT INTO t(id) VALUES (1), (2)");
  expect_write_works(sqlite3_str_value(wide), "SELECT sum(c39) FROM t",
                     "DELETE FROM t WHERE id = 1");
  sqlite3_free(sqlite3_str_finish(wide));
}

static void a_column_that_only_a_unique_index_used_can_be_dropped(void **state) {
  static const char *const indexes[] = {"(code)", "(name, code)", "(lower(code))",
                                        "(name, status) WHERE code > 'a'"};
  static const char query[] = "SELECT name, sum(n) FROM t GROUP BY 1";
  (void)state;
  for (size_t i = 0; i < COUNT(indexes); i++) {
    sqlite3 *db = open_database(":memory:");
    run(db, PEOPLE "CREATE UNIQUE INDEX u ON t%s", indexes[i]);
    track(db, query);
    run(db, "DROP INDEX u; ALTER TABLE t DROP COLUMN code;"
            "INSERT INTO t VALUES (0, 'c', 'new', 8); UPDATE t SET name = 'd' WHERE id = 1");
    expect_kind(db, "full", query);
    close_database(db);
  }
}

static void a_refused_migration_says_to_call_mv_untrack(void **state) {
  sqlite3 *db = *state;
  run(db, PEOPLE);
  track(db, "SELECT name, sum(n) FROM t GROUP BY 1");
  expect_error(db, "error in trigger *mv_untrack", "ALTER TABLE t DROP COLUMN n");
  run(db, "SELECT mv_untrack('t'); ALTER TABLE t DROP COLUMN n");
}

static int64_t file_size(sqlite3 *db) {
  return select_int(db, "PRAGMA page_count") * select_int(db, "PRAGMA page_size");
}

#define ARTICLES                                                                                   \
  "CREATE TABLE t(id INTEGER PRIMARY KEY, hits INT, body TEXT);" NUMBERS(                          \
      20) "INSERT INTO t SELECT i, 0, hex(zeroblob(50000)) FROM n"

static void updates_of_an_unread_column_are_not_logged(void **state) {
  static const char *const queries[] = {
      "SELECT sum(length(body)) FROM t",
      "WITH all_of AS (SELECT * FROM t) SELECT max(body) FROM all_of", "SELECT count(*) FROM t"};
  sqlite3 *db = *state;
  run(db, ARTICLES);
  for (size_t i = 0; i < COUNT(queries); i++) {
    track(db, queries[i]);
    int64_t changes = sqlite3_total_changes64(db);
    run(db, "UPDATE t SET hits = hits + 1");
    assert_int_equal(sqlite3_total_changes64(db) - changes, 20);
    expect_kind(db, "unchanged", queries[i]);
    run(db, "SELECT mv_drop('v')");
  }
}

static void updates_of_a_column_that_is_read_in_any_way_are_logged(void **state) {
  static const char *const queries[] = {
      "SELECT id, twice FROM t",
      "SELECT sum(kept) FROM t",
      "SELECT rowid, 1 FROM t",
      "SELECT * FROM t",
      "SELECT t.id FROM t NATURAL JOIN u",
      "SELECT t.id FROM (t NATURAL JOIN u)",
      "SELECT t.id FROM t JOIN u USING (n)",
      "SELECT id FROM t WHERE (1) IN u",
      "SELECT id FROM t WHERE 1 IN (SELECT * FROM u)",
      "SELECT id, (SELECT * FROM u) FROM t",
      "SELECT id FROM (SELECT * FROM t ORDER BY 2 DESC LIMIT 1)",
      "SELECT b FROM renamed",
      "SELECT count(*) FROM (SELECT DISTINCT * FROM u)",
      "SELECT id, t.'n' FROM t",
      "SELECT t.id, value FROM t, json_each('[' || n || ']')",
      "WITH RECURSIVE r(i) AS (SELECT * FROM u UNION SELECT i + 1 FROM r WHERE i < 9) SELECT * FROM r"};
  static const char *const writes[] = {"UPDATE t SET n = 7 WHERE id = 1", "UPDATE u SET n = 7",
                                       "UPDATE t SET oid = 9 WHERE id = 2"};
  (void)state;
  for (size_t i = 0; i < COUNT(queries); i++) {
    sqlite3 *db = open_database(":memory:");
    run(db,
        "CREATE TABLE t(id INTEGER PRIMARY KEY, n INT, twice AS (n * 2), kept AS (twice + 1) STORED, other);"
        "INSERT INTO t(n) VALUES (1), (2); CREATE TABLE u(n INT); INSERT INTO u VALUES (1), (2);"
        "CREATE VIEW renamed(a, b, c, d, e) AS SELECT * FROM t");
    track(db, queries[i]);
    for (size_t j = 0; j < COUNT(writes); j++) {
      run(db, "%s; SELECT mv_refresh('v')", writes[j]);
      expect_view_equals(db, "v", queries[i]);
    }
    close_database(db);
  }
}

static void a_second_view_and_a_check_widen_what_is_logged(void **state) {
  sqlite3 *db = *state;
  run(db, PEOPLE "CREATE TABLE known(name TEXT); INSERT INTO known VALUES ('a'), ('b')");
  track(db, "SELECT id, name FROM t");
  run(db,
      "SELECT mv_create('w', 'SELECT id, code FROM t', 'mode', 'tracked');"
      "INSERT INTO mv_checks(subject, type, column_name, options) VALUES"
      " ('v', 'relationships', 'name', '{\"to\": \"known\", \"to_column\": \"name\"}');"
      "SELECT mv_refresh_all(); UPDATE t SET code = 'q'; UPDATE known SET name = 'c'; SELECT mv_refresh('w')");
  expect_view_equals(db, "w", "SELECT id, code FROM t");
  expect_error(db, "blocked", "SELECT mv_refresh('v')");
}

static void a_log_of_large_values_is_bounded_in_bytes(void **state) {
  static const char query[] = "SELECT sum(hits), sum(length(body)) FROM t";
  sqlite3 *db = *state;
  run(db, ARTICLES);
  track(db, query);
  int64_t size = file_size(db);
  run(db, "UPDATE t SET hits = hits + 1 WHERE id < 4");
  expect_kind(db, "incremental", query);
  for (int i = 0; i < 20; i++) run(db, "UPDATE t SET hits = hits + 1");
  assert_in_range(file_size(db) - size, 0, 10000000);
  expect_kind(db, "full", query);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_double_quoted_string_in_an_index_fails_no_write),
      cmocka_unit_test(an_update_needs_only_what_its_own_indexes_need),
      cmocka_unit_test(a_column_with_a_missing_collation_fails_no_write),
      cmocka_unit_test(a_delete_needs_no_function_of_a_generated_column),
      cmocka_unit_test(a_column_that_only_a_unique_index_used_can_be_dropped),
      database_test(a_refused_migration_says_to_call_mv_untrack),
      database_test(updates_of_an_unread_column_are_not_logged),
      cmocka_unit_test(updates_of_a_column_that_is_read_in_any_way_are_logged),
      database_test(a_second_view_and_a_check_widen_what_is_logged),
      database_test(a_log_of_large_values_is_bounded_in_bytes),
  };
  return cmocka_run_group_tests_name("writers of a tracked table", tests, NULL, NULL);
}
