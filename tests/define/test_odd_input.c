/* Headers and text as they really arrive. */
#include "support/sales.h"

static void a_badly_imported_header_is_shown(void **state) {
  run(*state, "CREATE TABLE t(\" id\", \"day;amount\")");
  expect_error(*state, "no such column: id; 't' has \" id\", \"day;amount\"",
               "SELECT mv_create('v', 'SELECT id FROM t')");
}

static void a_byte_order_mark_is_ignored(void **state) {
  sqlite3 *db = *state;
  run(db, "SELECT mv_create('v', CAST(char(65279) || 'SELECT 1 AS a' AS BLOB));"
          "INSERT INTO mv_checks(subject, type, column_name, options)"
          " VALUES ('v', 'range', 'a', CAST(char(65279) || '{\"max\": 0}' AS BLOB))");
  expect_error(db, "was not published", "SELECT mv_refresh('v')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_badly_imported_header_is_shown),
      database_test(a_byte_order_mark_is_ignored),
  };
  return cmocka_run_group_tests_name("odd_input", tests, NULL, NULL);
}
