/* A double-quoted column that is gone does not become a string. */
#include "support/database.h"

#define IMPORT(column)                                                                             \
  "DROP TABLE IF EXISTS raw; CREATE TABLE raw(" column                                             \
  ", kind); INSERT INTO raw VALUES (5, 'sale');"
#define CLEAN                                                                                      \
  "DROP VIEW IF EXISTS clean; CREATE VIEW clean AS SELECT \"Amount\" AS amt FROM raw WHERE kind = \"sale\";"
#define TOTAL                                                                                      \
  "SELECT mv_create('total', 'SELECT sum(amt) AS s FROM clean', 'replace', 1, 'mode', %Q)"

static void a_lost_column_under_a_plain_view_does_not_become_a_string(void **state) {
  static const char *const modes[] = {"full", "tracked"};
  sqlite3 *db = *state;
  for (int i = 0; i < 2; i++) {
    const char *error = "no such column: \"Amount\" in the plain view 'clean'";
    run(db, IMPORT("Amount") CLEAN TOTAL ";" IMPORT("Value"), modes[i]);
    expect_error(db, error, "SELECT mv_refresh('total')");
    expect_error(db, error, CLEAN TOTAL, modes[i]);
    expect_error(db, error,
                 "SELECT mv_create('total', 'SELECT total(amt) FROM clean', 'replace', 1)");
    expect(db, "5", "SELECT s FROM total");
    run(db,
        "DROP VIEW clean; CREATE VIEW clean AS SELECT \"Value\" AS amt FROM raw; SELECT mv_refresh('total');" IMPORT(
            "Amount"));
    expect_error(db, "no such column: \"Value\"", "SELECT mv_refresh('total')");
    run(db, "SELECT mv_drop('total')");
  }
}

static void nor_does_it_under_a_check(void **state) {
  sqlite3 *db = *state;
  run(db, IMPORT("Amount") CLEAN
      "INSERT INTO mv_checks(subject, type, column_name) VALUES ('clean', 'not_null', 'amt');" IMPORT(
          "Value"));
  expect_error(db, "no such column: \"Amount\"", "SELECT mv_audit('clean', 'raise', 1)");
}

static void defining_a_view_again_fails_while_its_column_is_gone(void **state) {
  sqlite3 *db = *state;
  const char *define = "SELECT mv_create('v', 'SELECT \"Amount\" AS amt FROM raw%s', 'replace', 1)";
  run(db, IMPORT("Amount"));
  run(db, define, "");
  run(db, IMPORT("Value"));
  expect_error(db, "no such column*Amount", define, "");
  expect_error(db, "no such column*Amount", define, " -- with a comment");
  expect_error(db, "no such column*Amount", "UPDATE mv_views SET query = query || ' WHERE 1'");
  expect_error(db, "no such column*Amount",
               "SELECT mv_create('w', 'SELECT sum(\"Amount\") FROM raw')");
  expect(db, "5", "SELECT amt FROM v");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_lost_column_under_a_plain_view_does_not_become_a_string),
      database_test(nor_does_it_under_a_check),
      database_test(defining_a_view_again_fails_while_its_column_is_gone),
  };
  return cmocka_run_group_tests_name("quoted", tests, NULL, NULL);
}
