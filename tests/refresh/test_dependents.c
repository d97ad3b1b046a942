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
      ("INSERT INTO mv_checks(name, subject, type, column_name, options, severity) VALUES"
       " ('d', 'u', 'relationships', 'x', '{\"to\": \"v\", \"to_column\": \"plan\"}', 'warning')")};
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
      database_test(a_foreign_key_keeps_the_index_of_a_former_unique_key),
  };
  return cmocka_run_group_tests_name("dependents", tests, NULL, NULL);
}
