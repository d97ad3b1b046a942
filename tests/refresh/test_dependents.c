/* A change to a view or to what it reads never breaks anything else, or changes a meaning, in
 * silence. */
#include "support/database.h"

#define RENAME_PLAN "SELECT mv_create('v', 'SELECT id, tier AS plan_name FROM t', 'replace', 1)"

static sqlite3 *with_plans(void **state) {
  run(*state,
      "CREATE TABLE t(id, tier); INSERT INTO t VALUES (1, 'free'); CREATE TABLE log(x); CREATE TABLE u(x);"
      "SELECT mv_create('v', 'SELECT id, tier AS plan FROM t')");
  return *state;
}

static void a_publish_names_all_that_it_would_break(void **state) {
  sqlite3 *db = with_plans(state);
  run(db, "CREATE TRIGGER noted AFTER INSERT ON v BEGIN INSERT INTO log VALUES (new.plan); END;"
          "INSERT INTO mv_checks(subject, type, column_name) VALUES ('v', 'not_null', 'plan');"
          "SELECT mv_create('reader', 'SELECT plan FROM v')");
  for (int i = 0; i < 2; i++)
    expect_error(
        db,
        "column 'plan' would break the view 'reader', the check 'v_plan_not_null', the trigger 'noted'*force",
        RENAME_PLAN);
  expect(db, "free|1",
         "SELECT plan, (SELECT count(*) FROM sqlite_master WHERE name = 'noted') FROM v");
  expect_error(db, "would break", "SELECT mv_refresh('v', 'dry_run', 1)");
  run(db, "DROP TRIGGER noted; UPDATE mv_checks SET column_name = 'plan_name';"
          "SELECT mv_create('reader', 'SELECT plan_name FROM v', 'replace', 1, 'build', 0);"
          "SELECT mv_refresh_all()");
  expect(db, "free", "SELECT plan_name FROM reader");
}

static void each_kind_of_dependent_is_protected_short_of_force(void **state) {
  static const char *const dependents[] = {
      "CREATE VIEW d AS SELECT plan FROM v",
      "CREATE VIEW d AS SELECT \"plan\" FROM v WHERE id <> \"x\"",
      "CREATE VIEW over AS SELECT * FROM v; SELECT mv_create('d', 'SELECT \"plan\" FROM over')",
      "CREATE TRIGGER d AFTER DELETE ON u BEGIN INSERT INTO log SELECT plan FROM v; END",
      "CREATE TRIGGER d AFTER UPDATE ON u BEGIN INSERT INTO log SELECT \"plan\" FROM u, v; END",
      "CREATE TEMP TRIGGER d AFTER INSERT ON u BEGIN UPDATE v SET plan = 1; END",
      "CREATE UNIQUE INDEX d ON v(plan)",
      "INSERT INTO mv_checks(name, subject, type, column_name, options, severity) VALUES"
      " ('d', 'u', 'relationships', 'x', '{\"to\": \"v\", \"to_column\": \"plan\"}', 'warning')"};
  (void)state;
  for (size_t i = 0; i < sizeof dependents / sizeof *dependents; i++) {
    void *db = open_database(":memory:");
    run(with_plans(&db), "%s", dependents[i]);
    expect_error(db, "would break the *'d'; redefine", RENAME_PLAN);
    expect(db, "free", "SELECT plan FROM v");
    run(db, "SELECT mv_refresh('v', 'force', 1)");
    expect(db, "free", "SELECT plan_name FROM v");
    expect(db, "1", "SELECT warnings GLOB '*forced*''d''*' FROM mv_runs ORDER BY id DESC LIMIT 1");
    close_database(db);
  }
}

static void a_column_that_the_source_gains_can_break_a_reader_too(void **state) {
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(id); CREATE TABLE u(id, name); SELECT mv_create('v', 'SELECT * FROM t');"
          "CREATE VIEW joined AS SELECT name FROM v JOIN u ON v.id = u.id; ALTER TABLE t ADD name");
  expect_error(db, "its new columns would break the plain view 'joined'",
               "SELECT mv_refresh_all()");
}

static void what_does_not_need_the_column_is_no_obstacle(void **state) {
  sqlite3 *db = with_plans(state);
  run(db,
      "CREATE VIEW whole AS SELECT * FROM v; CREATE VIEW broken AS SELECT plan, gone FROM v;"
      "CREATE INDEX by_plan ON v(plan); SELECT mv_create('reader', 'SELECT * FROM v');"
      "CREATE TRIGGER d AFTER INSERT ON u BEGIN INSERT INTO log SELECT id FROM v WHERE id <> \"plan b\"; END;"
      "INSERT INTO mv_checks(subject, type, column_name, enabled) VALUES ('v', 'unique', 'plan', 0);" RENAME_PLAN);
  expect(db, "1",
         "SELECT warnings GLOB '*CREATE INDEX by_plan*' FROM mv_runs ORDER BY id DESC LIMIT 1");
}

static void a_view_that_a_trigger_reads_is_not_materialized_short_of_force(void **state) {
  static const char *const reads[] = {"SELECT n FROM stock", "SELECT n FROM u, main.stock",
                                      "SELECT 1 FROM u JOIN \"Stock\"", "SELECT n FROM over",
                                      "SELECT 1 IN stock"};
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(n); CREATE TABLE u(stock); CREATE VIEW stock AS SELECT sum(n) AS n FROM t;"
      "CREATE VIEW over AS SELECT * FROM stock;"
      "CREATE TRIGGER innocent AFTER INSERT ON t BEGIN SELECT 1, stock FROM u ORDER BY 1, stock; END");
  for (size_t i = 0; i < sizeof reads / sizeof *reads; i++) {
    run(db,
        "CREATE TRIGGER guard BEFORE INSERT ON u WHEN (%s) < 1 BEGIN SELECT raise(ABORT, 'no'); END",
        reads[i]);
    expect_error(db, "read by the trigger 'guard',*force", "SELECT mv_materialize('stock')");
    expect_error(db, "read by the trigger 'guard',*force",
                 "SELECT mv_materialize('stock', 'build', 0)");
    run(db,
        "SELECT mv_materialize('stock', 'force', 1), mv_unmaterialize('stock'); DROP TRIGGER guard");
  }
  run(db, "SELECT mv_materialize('stock', 'build', 0);"
          "CREATE TRIGGER late AFTER INSERT ON u BEGIN SELECT * FROM stock; END");
  expect_error(db, "trigger 'late'", "SELECT mv_refresh_all()");
}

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

static void a_foreign_key_keeps_the_index_of_a_former_unique_key(void **state) {
  sqlite3 *db = *state;
  run(db,
      "PRAGMA foreign_keys = ON; CREATE TABLE t(id, code); INSERT INTO t VALUES (1, 'a');"
      "SELECT mv_create('v', 'SELECT * FROM t', 'unique_key', 'id'), mv_create('w', 'SELECT * FROM t', 'unique_key', 'id');"
      "CREATE TABLE notes(v REFERENCES v(id), w REFERENCES w(id));"
      "UPDATE mv_views SET unique_key = 'code' WHERE name = 'v'");
  expect(db, "1", "SELECT mv_refresh('v') LIKE '%%this index stays%%'");
  run(db,
      "INSERT INTO notes VALUES (1, 1); SELECT mv_uninstall(); INSERT INTO notes VALUES (1, 1)");
  expect(db, "v_key_id\nw_key_id",
         "SELECT name FROM sqlite_master WHERE type = 'index' ORDER BY 1");
  expect_error(db, "FOREIGN KEY constraint failed", "INSERT INTO notes VALUES (1, 2)");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_publish_names_all_that_it_would_break),
      database_test(each_kind_of_dependent_is_protected_short_of_force),
      database_test(a_column_that_the_source_gains_can_break_a_reader_too),
      database_test(what_does_not_need_the_column_is_no_obstacle),
      database_test(a_view_that_a_trigger_reads_is_not_materialized_short_of_force),
      database_test(a_lost_column_under_a_plain_view_does_not_become_a_string),
      database_test(nor_does_it_under_a_check),
      database_test(defining_a_view_again_fails_while_its_column_is_gone),
      database_test(a_character_that_looks_like_another_is_shown),
      database_test(a_foreign_key_keeps_the_index_of_a_former_unique_key),
  };
  return cmocka_run_group_tests_name("dependents", tests, NULL, NULL);
}
