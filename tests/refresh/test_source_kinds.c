/* Every mode, on sources that are strict, virtual or attached, or need the host's functions. */
#include "support/sales.h"

#include <string.h>

static void strict_tables_and_generated_columns(void **state) {
  const char *query = "SELECT day, kind, max(tag) AS tag, sum(twice + thrice) AS total FROM sales "
                      "GROUP BY 1, 2";
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE sales(id INTEGER PRIMARY KEY, day TEXT, kind TEXT, amount INT,"
      " tag ANY DEFAULT '007', twice INT AS (amount * 2), thrice INT AS (amount * 3) STORED) STRICT;"
      "INSERT INTO sales(day, kind, amount) VALUES ('2024-01-01', 'tea', 3)");
  make_views(db, query);
  keep_up(db, query);
  expect_cheap_runs(db);
}

static void full_text_and_attached_sources(void **state) {
  const char *query = "SELECT day, kind, sum(amount * rate) AS total FROM sales, rates "
                      "WHERE kind IN (SELECT word FROM words WHERE words MATCH 'tea OR kind') "
                      "GROUP BY 1, 2";
  sqlite3 *db = *state;
  make_sales(db);
  run(db, "CREATE VIRTUAL TABLE words USING fts5(word); INSERT INTO words VALUES ('tea');"
          "ATTACH '' AS aux; CREATE TABLE aux.rates(rate); INSERT INTO rates VALUES (2)");
  make_views(db, query);
  run(db, "INSERT INTO words VALUES ('kind 4'), ('kind 5')");
  keep_up(db, query);
  run(db, "UPDATE rates SET rate = 3; SELECT mv_refresh('incremental', 'rebuild', 1)");
  expect_refreshed(db, query);
  run(db, "DETACH aux; SELECT mv_refresh_all('raise', 0)");
  expect(db, "interrupted|active", "SELECT DISTINCT status, state FROM mv_views");
}

static int by_length(void *unused, int a_size, const void *a, int b_size, const void *b) {
  (void)unused;
  return a_size != b_size ? a_size - b_size : -memcmp(a, b, (size_t)a_size);
}

static void doubled(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  sqlite3_result_int64(call, 2 * sqlite3_value_int64(argv[0]));
}

static void the_apps_functions_and_collations(void **state) {
  const char *query = "SELECT day, kind, sum(doubled(amount)) AS total, max(abs(amount)) AS most "
                      "FROM sales GROUP BY 1, 2";
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  (void)state;
  sqlite3_create_collation(db, "by_length", SQLITE_UTF8, NULL, by_length);
  sqlite3_create_function(db, "doubled", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, 0, doubled, 0, 0);
  sqlite3_create_function(db, "abs", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, 0, doubled, 0, 0);
  run(db,
      "CREATE TABLE sales(id INTEGER PRIMARY KEY, day TEXT, kind TEXT COLLATE by_length, amount);"
      "INSERT INTO sales(day, kind, amount) VALUES ('2024-01-01', 'tea', 3)");
  make_views(db, query);
  keep_up(db, query);

  sqlite3 *bare = open_database(path);
  sell(bare);
  run(bare, "SELECT mv_refresh_all('raise', 0)");
  expect(bare, "interrupted|0", "SELECT DISTINCT status, failures FROM mv_views");
  close_database(bare);
  keep_up(db, query);
  close_database(db);
}

static void a_default_that_a_writer_lacks_fails_no_write(void **state) {
  static const char *const defaults[] = {"app_uuid()", "mv_clock(NULL)"};
  sqlite3 *db = *state;
  for (int i = 0; i < 2; i++) {
    run(db,
        "CREATE TABLE t(code NOT NULL UNIQUE DEFAULT (%s));"
        "SELECT mv_create('v', 'SELECT * FROM t', 'mode', 'tracked');"
        "INSERT INTO t VALUES ('a'); SELECT mv_refresh('v')",
        defaults[i]);
    expect(db, "a", "SELECT * FROM v");
    run(db, "SELECT mv_drop('v'); DROP TABLE t");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(strict_tables_and_generated_columns),
      database_test(full_text_and_attached_sources),
      cmocka_unit_test(the_apps_functions_and_collations),
      database_test(a_default_that_a_writer_lacks_fails_no_write),
  };
  return cmocka_run_group_tests_name("source_kinds", tests, NULL, NULL);
}
