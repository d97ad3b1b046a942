/* Values from the data reach the caller, and never the history. */
#include "support/schedule.h"

#include <string.h>

static void a_value_reaches_only_the_caller(void **state) {
  static const char *const views[] = {
      "'SELECT email FROM t', 'unique_key', 'email'",
      "'SELECT id, email FROM t', 'mode', 'incremental', 'incremental_column', 'email', 'unique_key', 'id'",
      "'SELECT id, email, NULL AS k FROM t', 'mode', 'incremental', 'incremental_column', 'id', 'unique_key', 'k'",
      "'SELECT json_extract(''{}'', email) FROM t'",
      ("'SELECT * FROM t'); INSERT INTO mv_checks(subject, type, column_name, options) VALUES"
       " ('v', 'freshness', 'email', '{\"max_age\": \"1d\"}'")};
  (void)state;
  for (size_t i = 0; i < sizeof views / sizeof *views; i++) {
    sqlite3 *db = open_database(":memory:");
    run(db,
        "PRAGMA encoding = %s; CREATE TABLE t(id, email); SELECT mv_create('v', %s);"
        "UPDATE mv_settings SET value = 'on' WHERE key = 'digest';"
        "INSERT INTO t VALUES (1, 'ann@example.com'), (2, 'ann@example.com')",
        i % 2 ? "utf16" : "utf8", views[i]);
    expect_error(db, "[ (]'ann@example.com'", "SELECT mv_refresh('v')");
    expect(
        db, "1",
        "SELECT json_extract(mv_refresh('v', 'raise', 0), '$.error') GLOB '*[ (]''ann@example.com''*'");
    run(db, "SELECT mv_clock('2099-01-01'), mv_scheduler(), mv_audit('v'); DELETE FROM t");
    assert_null(strstr(
        select_text(
            db, "SELECT * FROM mv_runs; SELECT * FROM mv_check_runs; SELECT * FROM mv_views;"
                "SELECT * FROM mv_notifications; SELECT * FROM mv_attention; SELECT mv_report()"),
        "ann@"));
    close_database(db);
  }
}

static void so_does_one_in_a_search_or_a_raised_message(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE VIRTUAL TABLE docs USING fts5(body); INSERT INTO docs VALUES ('x'); CREATE TABLE saved(q);"
      "SELECT mv_create('found', 'SELECT body FROM saved, docs WHERE docs MATCH q'), mv_create('copy', 'SELECT q FROM saved');"
      "INSERT INTO saved VALUES ('anna-kowalski');"
      "CREATE TRIGGER veto AFTER INSERT ON copy BEGIN SELECT RAISE(ABORT, 'not today'); END");
  expect_error(db, "no such column: kowalski", "SELECT mv_refresh('found')");
  expect_error(db, "not today", "SELECT mv_refresh('copy')");
  expect(db, "not today", "SELECT last_error FROM mv_views WHERE name = 'copy'");
  if (sqlite3_libversion_number() >= 3047000) {
    run(db,
        "DROP TRIGGER veto; CREATE TRIGGER veto AFTER INSERT ON copy BEGIN SELECT RAISE(ABORT, 'not ' || new.q); END");
    expect_error(db, "not anna-kowalski", "SELECT mv_refresh('copy')");
  }
  expect(
      db, "0|0",
      "SELECT count(*), instr(mv_report(), 'kowalski') FROM mv_runs WHERE error LIKE '%%kowalski%%'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_value_reaches_only_the_caller),
      database_test(so_does_one_in_a_search_or_a_raised_message),
  };
  return cmocka_run_group_tests_name("privacy", tests, NULL, NULL);
}
