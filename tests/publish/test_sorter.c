/* When SQLite's sorter gets a second thread. */
#include "support/database.h"

#define ROWS "SELECT a, b, c FROM t"
#define GROUPS "SELECT b, sum(a) AS total FROM t GROUP BY b"

static int note_thread(unsigned event, void *lent_to, void *stmt, void *text) {
  (void)event, (void)text;
  if (sqlite3_limit(sqlite3_db_handle(stmt), SQLITE_LIMIT_WORKER_THREADS, -1) > 0)
    sqlite3_str_appendf(lent_to, "%s;", sqlite3_sql(stmt));
  return 0;
}

static void only_indexes_that_gain_get_a_second_thread(void **state) {
  (void)state;
  sqlite3 *db = open_database(scratch_path());
  sqlite3_str *lent_to = sqlite3_str_new(NULL);
  run(db,
      "PRAGMA synchronous = OFF; PRAGMA cache_size = 100; CREATE TABLE t(a INT, b TEXT, c TEXT COLLATE NOCASE);"
      "SELECT mv_create('v', '" ROWS
      " ORDER BY b'); CREATE INDEX by_a ON v(a); CREATE INDEX by_b ON v(b);"
      "CREATE INDEX by_c ON v(c); CREATE INDEX trimmed ON v(b COLLATE RTRIM); CREATE UNIQUE INDEX one_a ON v(a);"
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 100000)"
      " INSERT INTO t SELECT i, 'row ' || (i * 7919 %% 1000), 'x' FROM n");
  sqlite3_trace_v2(db, SQLITE_TRACE_STMT, note_thread, lent_to);
  run(db, "SELECT mv_refresh('v')");
  sqlite3_trace_v2(db, 0, NULL, NULL);
  char *statements = sqlite3_str_finish(lent_to);
  if (sqlite3_threadsafe())
    expect(db, "0|1|0|0|1|0",
           "WITH lent(s) AS (VALUES (%Q)) SELECT s GLOB '*by_a*', s GLOB '*by_b*', s GLOB '*by_c*',"
           " s GLOB '*trimmed*', s GLOB '*one_a*', s GLOB '*ORDER BY b*' FROM lent",
           statements);
  else
    assert_null(statements);
  sqlite3_free(statements);
  expect(db, "0\nok", "PRAGMA threads; PRAGMA integrity_check");
  expect_view_equals(db, "v", ROWS);
  run(db, "UPDATE t SET a = a / 2, b = b || 'x'");
  expect_error(db, "UNIQUE constraint failed", "SELECT mv_refresh('v')");
  expect(db, "0", "PRAGMA threads");
  close_database(db);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(only_indexes_that_gain_get_a_second_thread),
  };
  return cmocka_run_group_tests_name("sorter", tests, NULL, NULL);
}
