/* mv_report(), mv_graph() and mv_help. tests/report/ has the checks that need a browser. */
#include <string.h>

#include "mvmod.h"
#include "support/database.h"

#define SHOP                                                                                       \
  "SELECT mv_clock('2030-01-01');"                                                                 \
  "CREATE TABLE orders(day TEXT, amount INT); INSERT INTO orders VALUES ('a', 1);"                 \
  "CREATE VIEW pairs AS SELECT a.* FROM orders a, orders b;"                                       \
  "SELECT mv_create('daily', 'SELECT DISTINCT day FROM pairs', 'cadence', '1h');"                  \
  "SELECT mv_create('top', 'SELECT * FROM daily');"                                                \
  "INSERT INTO mv_endpoints VALUES ('sales board', 'top', NULL);"                                  \
  "INSERT INTO mv_checks(subject, type, column_name) VALUES ('daily', 'not_null', 'day');"

static int count_in_report(sqlite3 *db, const char *text) {
  int count = 0;
  for (const char *at = select_text(db, "SELECT mv_report()"); (at = strstr(at, text)); at++)
    count++;
  return count;
}

static void expect_state(sqlite3 *db, const char *name, const char *state) {
  char *box = sqlite3_mprintf("<b>%s</b><small>%s</small>", name, state);
  if (count_in_report(db, box) != 1) fail_msg("'%s' is not shown as %s", name, state);
  sqlite3_free(box);
}

static void works_without_a_catalog_and_makes_none(void **state) {
  sqlite3 *db = *state;
  assert_int_equal(count_in_report(db, "There are no views yet"), 1);
  expect(db, "flowchart LR\n", "SELECT mv_graph()");
  assert_true(select_int(db, "SELECT count(*) FROM mv_help") > 0);
  expect(db, "0", "SELECT count(*) FROM sqlite_schema");
}

static void works_on_a_read_only_database(void **state) {
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  run(db, SHOP "; SELECT mv_clock('2030-01-01 00:30'); PRAGMA query_only = ON");
  assert_int_equal(count_in_report(db, "30m ago <small>every 1h"), 1);
  close_database(db);
  assert_int_equal(sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
  assert_int_equal(sqlite3_mvmod_init(db, NULL, NULL), SQLITE_OK);
  expect_state(db, "daily", "fresh");
  assert_int_equal(count_in_report(db, "<h1>/"), 0);
  assert_non_null(strstr(select_text(db, "SELECT mv_graph()"), "[\"daily\"]:::good"));
  close_database(db);
}

static void shows_what_is_wrong(void **state) {
  sqlite3 *db = *state;
  run(db, SHOP);
  assert_int_equal(count_in_report(db, "Nothing needs attention"), 1);
  run(db, "INSERT INTO orders VALUES (NULL, 2); SELECT mv_clock('2030-01-02'), mv_scheduler()");
  expect_state(db, "daily", "blocked");
  expect_state(db, "top", "skipped");
  expect_state(db, "pairs", "plain view");
  expect_state(db, "sales board", "endpoint");
  assert_int_equal(count_in_report(db, "class=\"problem\""), 1);
  assert_int_equal(count_in_report(db, "behind by 23h"), 1);
  assert_int_equal(count_in_report(db, "1 of 1 failed"), 1);
  assert_int_equal(count_in_report(db, "<code>SELECT * FROM mv_failing_rows(1)</code>"), 1);
  assert_int_equal(count_in_report(db, "<rect class=\"bad\""), 1);
  run(db, "DROP TABLE orders; SELECT mv_refresh('daily', 'raise', 0), mv_pause('top');"
          "SELECT mv_create('later', 'SELECT 1 AS x', 'build', 0)");
  expect_state(db, "orders", "missing");
  expect_state(db, "daily", "broken");
  expect_state(db, "top", "paused");
  expect_state(db, "later", "not built");
}

static void plots_only_the_latest_runs(void **state) {
  sqlite3 *db = *state;
  run(db, "SELECT mv_create('v', 'SELECT 1 AS x')");
  for (int i = 1; i < 40; i++) run(db, "SELECT mv_clock('2030-01-01 00:%02d'), mv_refresh('v')", i);
  assert_int_equal(count_in_report(db, "<rect"), 30);
  assert_int_equal(count_in_report(db, "<title>2030-01-01 00:39:00 completed"), 1);
  assert_int_equal(count_in_report(db, "<title>2030-01-01 00:09:00"), 0);
}

static void users_text_stays_text(void **state) {
  sqlite3 *db = *state;
  const char *text = "<x-y a=\"b\" c='d'>&{id}%s";
  run(db, "CREATE TABLE \"t%w\"(x); INSERT INTO \"t%w\" VALUES ('$')", text, text);
  run(db,
      "SELECT mv_create(%Q, 'SELECT json_extract(1, x) AS x FROM ' || printf('\"t%%w\"', %Q),"
      " 'description', %Q)",
      text, text, text);
  run(db, "INSERT INTO mv_endpoints VALUES (%Q, %Q, NULL)", text, text);
  run(db,
      "INSERT INTO mv_checks(subject, type, column_name, description) VALUES"
      " (%Q, 'not_null', 'x', %Q), ('t%q', 'unique', 'x', NULL)",
      text, text, text);
  run(db, "UPDATE \"t%w\" SET x = %Q; SELECT mv_refresh(%Q, 'raise', 0)", text, text, text);
  assert_true(count_in_report(db, "&#60;x-y a=&#34;b&#34; c=&#39;d&#39;&#62;&#38;{id}%s") > 10);
  const char *forbidden[] = {"<x-y", "a=\"b", "c='", "&{", "<script", "//", "url("};
  for (size_t i = 0; i < sizeof forbidden / sizeof *forbidden; i++)
    assert_int_equal(count_in_report(db, forbidden[i]), 0);
}

static void the_graph_has_each_node_and_edge_once(void **state) {
  run(*state, SHOP);
  expect(*state,
         "flowchart LR\n"
         "  n3[(\"orders\")]:::idle\n"
         "  n2[/\"pairs\"/]:::idle\n"
         "  n0[\"daily\"]:::good\n"
         "  n1[\"top\"]:::good\n"
         "  n4([\"sales board\"]):::idle\n"
         "  n3 --> n2\n  n2 --> n0\n  n0 --> n1\n  n1 --> n4\n",
         "SELECT substr(mv_graph(), 1, instr(mv_graph(), '  classDef') - 1)");
}

static void the_graph_escapes_what_mermaid_would_read(void **state) {
  run(*state, "SELECT mv_create('_a_b \"<é>\" direction TB', 'SELECT 1 AS x')");
  assert_non_null(strstr(select_text(*state, "SELECT mv_graph()"),
                         "[\"#95;a_b#32;#34;#60;é#62;#34;#32;#100;irection TB\"]"));
}

static void draws_a_cycle(void **state) {
  run(*state, SHOP "DROP VIEW pairs; CREATE VIEW pairs AS SELECT * FROM top");
  assert_int_equal(count_in_report(*state, "class=\"box"), 4);
  assert_int_equal(count_in_report(*state, "left:-"), 0);
}

static void help_lists_all_that_is_registered(void **state) {
  expect(*state, "",
         "SELECT name FROM (SELECT name FROM pragma_function_list UNION"
         " SELECT name FROM pragma_module_list) WHERE name GLOB 'mv_*'"
         " AND name NOT IN (SELECT name FROM mv_help WHERE summary <> '')");
  expect(*state,
         "mv_drop(name, ['cascade' | 'if_exists', value]...)\n"
         "SELECT row FROM mv_failing_rows(check_run_id)\n"
         "SELECT key, value, default_value, description FROM mv_settings -- UPDATE: value",
         "SELECT usage FROM mv_help WHERE name IN ('MV_DROP', 'mv_failing_rows', 'mv_settings')"
         " ORDER BY name");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(works_without_a_catalog_and_makes_none),
      cmocka_unit_test(works_on_a_read_only_database),
      database_test(shows_what_is_wrong),
      database_test(plots_only_the_latest_runs),
      database_test(users_text_stays_text),
      database_test(the_graph_has_each_node_and_edge_once),
      database_test(the_graph_escapes_what_mermaid_would_read),
      database_test(draws_a_cycle),
      database_test(help_lists_all_that_is_registered),
  };
  return cmocka_run_group_tests_name("report", tests, NULL, NULL);
}
