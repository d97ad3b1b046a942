/* The history of runs and checks. */
#include "support/database.h"

#define ADD "INSERT INTO mv_checks(subject, type, column_name, options, query) VALUES "
#define REFRESH "SELECT mv_refresh('v')"
#define STATUS "SELECT json_extract(mv_refresh('v', 'raise', 0), '$.status')"
#define ENDLESS                                                                                    \
  "WITH RECURSIVE s(i) AS (SELECT a FROM %s WHERE a < 0 UNION ALL SELECT i FROM s) SELECT i FROM s WHERE i > 0"

/* The view is published, and its source has since got a bad row. */
static sqlite3 *with_bad_row(void **state) {
  run(*state, "CREATE TABLE t(a INT); INSERT INTO t VALUES (1), (2);"
              "SELECT mv_create('v', 'SELECT a FROM t'); INSERT INTO t VALUES (-1)");
  return *state;
}

static void history_is_bounded_but_keeps_the_latest_success_and_failure(void **state) {
  sqlite3 *db = with_bad_row(state);
  run(db, "UPDATE mv_settings SET value = 2 WHERE key = 'history';" ADD
          "('v', 'range', 'a', '{\"min\": 0}', NULL)");
  for (int i = 0; i < 4; i++) expect(db, "blocked", STATUS);
  expect(db, "1,4,5", "SELECT group_concat(id) FROM mv_runs");
  run(db, "DELETE FROM t WHERE a < 0");
  for (int i = 0; i < 4; i++) expect(db, "completed", STATUS);
  expect(db, "5,8,9", "SELECT group_concat(id) FROM mv_runs");
  expect(db, "5,8,9", "SELECT group_concat(run_id) FROM mv_check_runs");
}

static void the_clock_dates_the_history(void **state) {
  sqlite3 *db = with_bad_row(state);
  run(db,
      "SELECT mv_clock('2001-02-03T04:05:06+01:00');" REFRESH "; SELECT mv_clock(NULL);" REFRESH);
  expect(db, "2001-02-03 03:05:06", "SELECT started_at FROM mv_runs WHERE started_at < '2020'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(history_is_bounded_but_keeps_the_latest_success_and_failure),
      database_test(the_clock_dates_the_history),
  };
  return cmocka_run_group_tests_name("history", tests, NULL, NULL);
}
