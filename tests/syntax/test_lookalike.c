/* Characters that only look like a space or a quote. */
#include "support/database.h"

static sqlite3 *with_plans(void **state) {
  run(*state,
      "CREATE TABLE t(id, tier); INSERT INTO t VALUES (1, 'free'); CREATE TABLE log(x); CREATE TABLE u(x);"
      "SELECT mv_create('v', 'SELECT id, tier AS plan FROM t')");
  return *state;
}

static void a_character_that_looks_like_another_is_shown(void **state) {
  sqlite3 *db = with_plans(state);
  expect_error(db, "line 2*no-break space, at FROM<U+00A0>t",
               "SELECT mv_create('w', 'SELECT *\nFROM\xc2\xa0t')");
  expect_error(db, "no-break space", "UPDATE mv_views SET query = '\xc2\xa0SELECT 1'");
  expect_error(db, "no-break space", "SELECT mv_explain('SELECT\xc2\xa0* FROM t')");
  expect_error(
      db, "invisible character, at id<U+200B>",
      "INSERT INTO mv_checks(subject, type, query) VALUES ('t', 'expression', 'id\xe2\x80\x8b > 0')");
  expect_error(db, "curly quote",
               "SELECT mv_create('w', 'SELECT * FROM t WHERE tier = \xe2\x80\x98x\xe2\x80\x99')");
  run(db, "SELECT mv_create('w', 'SELECT ''a\xc2\xa0z'' AS [x\xc2\xa0y]')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_character_that_looks_like_another_is_shown),
  };
  return cmocka_run_group_tests_name("lookalike", tests, NULL, NULL);
}
