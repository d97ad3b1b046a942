/* Renaming, dropping and editing views and checks that have things attached to them. */
#include "support/database.h"

#define ADD_CHECK "INSERT INTO mv_checks(name, subject, type, column_name, options, query) VALUES "

static sqlite3 *with_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b INT); INSERT INTO t VALUES (1, 1), (2, 1);"
              "SELECT mv_create('v', 'SELECT * FROM t', 'unique_key', '\"a\"')");
  return *state;
}

static void checks_follow_a_rename_wherever_they_name_the_view(void **state) {
  sqlite3 *db = with_view(state);
  run(db, ADD_CHECK
      "('filter', 'v', 'not_null', 'a', '{\"where\": \"v.b > 0\"}', NULL),"
      "('parent', 'v', 'relationships', 'b', '{\"to\": \"V\", \"to_column\": \"a\"}', NULL),"
      "('qualified', 'v', 'custom_sql', NULL, NULL, 'SELECT v.a FROM main.v, t WHERE v.a > 8'),"
      "('quoted', 'v', 'custom_sql', NULL, NULL, 'SELECT 1 FROM \"{metric}\" WHERE a > 8'),"
      "('shadowed', 'v', 'custom_sql', NULL, NULL, 'WITH v AS (SELECT 0 z) SELECT * FROM v WHERE z');"
      "SELECT mv_rename('v', 'w'); INSERT INTO t VALUES (9, 7); SELECT mv_refresh('w', 'raise', 0)");
  expect(db, "filter|passed\nparent|failed\nqualified|failed\nquoted|failed\nshadowed|passed",
         "SELECT check_name, status FROM mv_check_runs ORDER BY 1");
}

static void a_rename_may_change_the_case_alone(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "SELECT mv_rename('v', 'V'); INSERT INTO t VALUES (3, 3); SELECT mv_refresh('v')");
  expect(db, "V|V", "SELECT v.name, m.name FROM mv_views v, sqlite_master m WHERE m.name LIKE 'v'");
  expect_view_equals(db, "V", "SELECT * FROM t");
}

static void a_rename_makes_no_cycle(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "DROP TABLE t");
  expect_error(db, "its query reads 't'", "SELECT mv_rename('v', 't')");
}

static void a_view_that_is_not_materialized_yet_stays_plain(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "CREATE VIEW p AS SELECT a, a FROM t; SELECT mv_materialize('p', 'build', 0);" ADD_CHECK
          "('own', 'p', 'not_null', 'a', NULL, NULL)");
  expect_error(db, "still a plain view", "SELECT mv_rename('p', 'q')");
  run(db, "SELECT mv_drop('p')");
  expect(db, "view|own",
         "SELECT m.type, c.name FROM sqlite_master m, mv_checks c WHERE m.name = 'p'");
  run(db, "SELECT mv_materialize('p', 'build', 0), mv_unmaterialize('p')");
  expect(db, "1|1\n2|2", "SELECT * FROM p");
}

static void materializing_again_replaces_the_options(void **state) {
  sqlite3 *db = with_view(state);
  expect(db, "replaced",
         "SELECT json_extract(mv_materialize('v', 'replace', 1, 'cadence', '1h'), '$.definition')");
  expect(db, "1h", "SELECT cadence FROM mv_views");
}

static void a_new_definition_that_is_blocked_is_still_saved(void **state) {
  sqlite3 *db = with_view(state);
  run(db, ADD_CHECK "('filled', 'v', 'not_null', 'b', NULL, NULL)");
  expect_error(db, "blocked by filled*the new definition is saved",
               "SELECT mv_create('v', 'SELECT a, NULL AS b FROM t', 'replace', 1)");
  expect(db, "SELECT a, NULL AS b FROM t", "SELECT query FROM mv_views");
  expect_view_equals(db, "v", "SELECT * FROM t");
}

static void a_parent_is_dropped_only_on_request(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "CREATE TABLE child(a REFERENCES v(a)); PRAGMA foreign_keys = ON");
  expect_error(db, "a foreign key of 'child' refers to it", "SELECT mv_drop('v')");
  expect_error(db, "a plain view cannot be a parent", "SELECT mv_unmaterialize('v')");
  run(db, "PRAGMA foreign_keys = OFF; SELECT mv_drop('v')");
  expect(db, "", "SELECT name FROM mv_views");
}

static void a_refused_drop_lists_some_readers(void **state) {
  sqlite3 *db = with_view(state);
  run(db, ADD_CHECK "('own', 'v', 'custom_sql', NULL, NULL, 'SELECT 1 FROM v WHERE 0'),"
                    "('far', 't', 'custom_sql', NULL, NULL, 'SELECT 1 FROM v WHERE 0')");
  expect_error(db, "it is read by check 'far' of 't';", "SELECT mv_drop('v')");
  run(db, "DELETE FROM mv_checks");
  for (int i = 0; i < 21; i++) run(db, "SELECT mv_create('r%d', 'SELECT * FROM v', 'build', 0)", i);
  assert_int_equal(sqlite3_exec(db, "SELECT mv_drop('v')", NULL, NULL, NULL), SQLITE_ERROR);
  expect(db, "20", "SELECT length(m) - length(replace(m, 'view ''', 'view ')) FROM (SELECT %Q m)",
         sqlite3_errmsg(db));
}

static void unmaterializing_warns_only_of_the_users_indexes(void **state) {
  sqlite3 *db = with_view(state);
  run(db, "CREATE INDEX mine ON v(b)");
  expect(db, "[\"dropped with the table: CREATE INDEX mine ON v(b)\"]",
         "SELECT json_extract(mv_unmaterialize('v'), '$.warnings')");
}

static void only_a_replace_or_an_update_switches_a_check_on_again(void **state) {
  static const char check[] =
      "INTO mv_checks(subject, type, column_name) VALUES ('v', 'unique', 'a')";
  sqlite3 *db = with_view(state);
  run(db, "INSERT %s; UPDATE mv_checks SET enabled = 0; INSERT %s", check, check);
  expect(db, "1|0", "SELECT id, enabled FROM mv_checks");
  run(db, "REPLACE %s; REPLACE %s", check, check);
  expect(db, "1|1", "SELECT id, enabled FROM mv_checks");
  run(db,
      "UPDATE mv_checks SET name = NULL, subject = 'V', column_name = 'b', options = '{\"where\": null}'");
  expect(db, "1|v_b_unique", "SELECT id, name FROM mv_checks");
}

static void checks_that_differ_in_a_filter_or_a_condition_are_two(void **state) {
  sqlite3 *db = with_view(state);
  run(db, ADD_CHECK "(NULL, 'v', 'expression', NULL, '{\"where\": \"b = 1\"}', 'a > 0'),"
                    "(NULL, 'v', 'expression', NULL, '{\"where\": \"b = 2\"}', 'a > 0')");
  expect(db, "v_expression\nv_expression_2", "SELECT name FROM mv_checks ORDER BY 1");
  expect_error(db, "a different check",
               ADD_CHECK
               "('v_expression', 'v', 'expression', NULL, '{\"where\": \"b = 1\"}', 'a')");
}

static void many_failing_views_are_summed_up(void **state) {
  sqlite3 *db = with_view(state);
  for (int i = 0; i < 52; i++)
    run(db, "SELECT mv_create('r%d', 'SELECT abs(a) FROM t', 'cadence', '1h', 'build', 0)", i);
  run(db, "UPDATE t SET a = -9223372036854775807 - 1");
  expect_error(db, "attention is needed: *, and 42 more;", "SELECT mv_scheduler('raise', 1)");
  expect(db, "52 views are failing|1",
         "SELECT title, body LIKE '%%and 2 more; see mv_attention' FROM mv_notifications");
}

static void a_gate_orders_the_views_however_it_is_spelled(void **state) {
  static const char *const options[] = {"{\"gate\": true}", "{\" Gate \": \" ON \"}",
                                        "{\"gate\": 1.0}", "{\"gate\": false}", "{\"gate\": null}"};
  sqlite3 *db = with_view(state);
  run(db, "CREATE TABLE u(a); SELECT mv_create('w', 'SELECT * FROM u');"
          "UPDATE mv_settings SET value = 'on' WHERE key = 'gate'");
  for (int i = 0; i < 5; i++) {
    run(db,
        "DELETE FROM mv_checks;" ADD_CHECK
        "('g', 't', 'custom_sql', NULL, %Q, 'SELECT * FROM w WHERE 0')",
        options[i]);
    expect(db, i < 3 ? "w" : "v", "SELECT json_extract(mv_refresh_all(), '$.runs[0].view_name')");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(checks_follow_a_rename_wherever_they_name_the_view),
      database_test(a_rename_may_change_the_case_alone),
      database_test(a_rename_makes_no_cycle),
      database_test(a_view_that_is_not_materialized_yet_stays_plain),
      database_test(materializing_again_replaces_the_options),
      database_test(a_new_definition_that_is_blocked_is_still_saved),
      database_test(a_parent_is_dropped_only_on_request),
      database_test(a_refused_drop_lists_some_readers),
      database_test(unmaterializing_warns_only_of_the_users_indexes),
      database_test(only_a_replace_or_an_update_switches_a_check_on_again),
      database_test(checks_that_differ_in_a_filter_or_a_condition_are_two),
      database_test(many_failing_views_are_summed_up),
      database_test(a_gate_orders_the_views_however_it_is_spelled),
  };
  return cmocka_run_group_tests_name("upkeep", tests, NULL, NULL);
}
