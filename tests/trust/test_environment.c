/* What is kept between runs counts only under the SQLite, functions and collations that made it. */
#include "support/database.h"

#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const char orders[] =
    "PRAGMA synchronous = OFF; UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan';"
    "CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, n INT);"
    "INSERT INTO t VALUES (1, 'ab', 1), (2, 'Ab', 2), (3, 'ac', 4), (4, 'b', 8)";

static void track(sqlite3 *db, const char *query) {
  run(db, "SELECT mv_create('v', %Q, 'mode', 'tracked')", query);
}

static void expect_kind(sqlite3 *db, const char *kind, const char *query) {
  run(db, "SELECT mv_refresh('v')");
  expect_view_equals(db, "v", query);
  expect(db, kind, "SELECT iif(kind = %Q, kind, reason) FROM mv_runs ORDER BY id DESC LIMIT 1",
         kind);
}

static void scale(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  sqlite3_result_int64(call, sqlite3_value_int64(argv[0]) * *(int *)sqlite3_user_data(call));
}

static void define_scale(sqlite3 *db, const char *name, int *factor) {
  assert_int_equal(sqlite3_create_function(db, name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, factor,
                                           scale, NULL, NULL),
                   SQLITE_OK);
}

static void count_step(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc, (void)argv;
  ++*(int *)sqlite3_aggregate_context(call, sizeof(int));
}

static void scaled_count(sqlite3_context *call) {
  const int *count = sqlite3_aggregate_context(call, sizeof(int));
  sqlite3_result_int(call, *count * *(int *)sqlite3_user_data(call));
}

/* Compares no more than the first `*length` bytes. */
static int compare_prefixes(void *length, int a_size, const void *a, int b_size, const void *b) {
  int most = *(int *)length;
  if (a_size > most) a_size = most;
  if (b_size > most) b_size = most;
  int order = memcmp(a, b, (size_t)(a_size < b_size ? a_size : b_size));
  return order ? order : a_size - b_size;
}

static void a_hosts_aggregate_without_the_flag_is_computed_again(void **state) {
  static const char *const queries[] = {"SELECT name, weigh(n) FROM t GROUP BY 1",
                                        "SELECT id, weigh(n) OVER (PARTITION BY name) FROM t",
                                        "SELECT * FROM weighed"};
  sqlite3 *db = *state;
  int factor = 1;
  sqlite3_create_window_function(db, "weigh", 1, SQLITE_UTF8, &factor, count_step, scaled_count,
                                 scaled_count, count_step, NULL);
  run(db, "%s; CREATE VIEW weighed AS SELECT weigh(n) AS w FROM t", orders);
  for (size_t i = 0; i < COUNT(queries); i++) {
    track(db, queries[i]);
    factor++;
    run(db, "SELECT mv_refresh('v')");
    expect_view_equals(db, "v", queries[i]);
    run(db, "SELECT mv_drop('v')");
  }
}

static void a_function_may_differ_on_the_next_connection(void **state) {
  static const char *const queries[] = {
      "SELECT id, rate(n) FROM t", "SELECT name, sum(rate(n)) FROM t GROUP BY 1",
      "SELECT * FROM rated", "SELECT g FROM computed", "SELECT id, abs(n) FROM t"};
  static int factors[] = {2, 3};
  (void)state;
  for (size_t i = 0; i < COUNT(queries); i++) {
    const char *path = scratch_path();
    sqlite3 *db = open_database(path);
    define_scale(db, "rate", &factors[0]);
    run(db,
        "%s; CREATE VIEW rated AS SELECT rate(n) AS r FROM t;"
        "CREATE TABLE computed(n INT, g AS (rate(n))); INSERT INTO computed VALUES (1)",
        orders);
    track(db, queries[i]);
    close_database(db);
    db = open_database(path);
    define_scale(db, "rate", &factors[1]);
    define_scale(db, "abs", &factors[1]);
    expect_kind(db, "full", queries[i]);
    expect_kind(db, "unchanged", queries[i]);
    close_database(db);
  }
}

static void a_connection_that_keeps_its_definitions_stays_incremental(void **state) {
  static const char query[] = "SELECT name, sum(rate(n)) FROM t GROUP BY 1";
  static int factors[] = {2, 3};
  sqlite3 *db = *state;
  define_scale(db, "rate", &factors[0]);
  run(db, "%s", orders);
  track(db, query);
  run(db,
      "UPDATE t SET n = 5 WHERE id = 1; SELECT mv_create('w', 'SELECT id FROM t', 'unique_key', 'id')");
  expect_kind(db, "incremental", query);
  define_scale(db, "rate", &factors[1]);
  run(db,
      "UPDATE t SET n = 6 WHERE id = 1; SELECT mv_create('x', 'SELECT id FROM t', 'unique_key', 'id')");
  expect_kind(db, "full", query);
  define_scale(db, "rate", &factors[0]);
  run(db, "BEGIN");
  expect_kind(db, "full", query);
  run(db, "COMMIT; UPDATE t SET n = 7 WHERE id = 1");
  expect_kind(db, "incremental", query);
}

static void a_collation_may_be_redefined(void **state) {
  static const char *const queries[] = {"SELECT count(*) FROM t GROUP BY name COLLATE prefix",
                                        "SELECT count(*) FROM c GROUP BY name",
                                        "SELECT name, n FROM c WHERE name = 'ab'",
                                        "SELECT count(*) FROM t GROUP BY name COLLATE NOCASE"};
  static int lengths[] = {999, 1};
  (void)state;
  for (size_t i = 0; i < COUNT(queries); i++) {
    sqlite3 *db = open_database(":memory:");
    sqlite3_create_collation(db, "prefix", SQLITE_UTF8, &lengths[0], compare_prefixes);
    run(db,
        "%s; CREATE TABLE c(name TEXT COLLATE prefix, n INT); INSERT INTO c SELECT name, n FROM t",
        orders);
    track(db, queries[i]);
    if (strstr(queries[i], "NOCASE"))
      sqlite3_create_collation(db, "NOCASE", SQLITE_UTF8, &lengths[0], compare_prefixes);
    else
      sqlite3_create_collation(db, "prefix", SQLITE_UTF8, &lengths[1], compare_prefixes);
    expect_kind(db, "full", queries[i]);
    run(db, "UPDATE t SET name = 'bb' WHERE id = 2; UPDATE c SET name = 'bb' WHERE n = 1");
    /* mvmod compares by SQLite's own collations without asking, so it cannot follow such a one. */
    expect_kind(db, strstr(queries[i], "NOCASE") ? "full" : "incremental", queries[i]);
    expect(db, "ok", "PRAGMA integrity_check");
    close_database(db);
  }
}

static void like_follows_the_connections_setting(void **state) {
  static const char query[] = "SELECT id FROM t WHERE name LIKE 'a%'";
  sqlite3 *db = *state;
  run(db, "%s", orders);
  track(db, query);
  run(db, "PRAGMA case_sensitive_like = ON");
  expect_kind(db, "full", query);
  run(db, "PRAGMA case_sensitive_like = OFF");
  expect_kind(db, "full", query);
}

static void built_in_functions_stay_incremental_across_connections(void **state) {
  static const char query[] =
      "SELECT lower(name) COLLATE NOCASE, sum(json_extract('[' || n || ']', '$[0]')) FROM t WHERE name LIKE '%' GROUP BY 1";
  static int factor = 2;
  (void)state;
  const char *path = scratch_path();
  sqlite3 *db = open_database(path);
  run(db, "%s", orders);
  track(db, query);
  close_database(db);
  db = open_database(path);
  define_scale(db, "unrelated", &factor);
  run(db, "UPDATE t SET n = 5 WHERE id = 1");
  expect_kind(db, "incremental", query);
  close_database(db);
}

static void a_check_is_counted_again_under_another_definition(void **state) {
  static const char *const modes[] = {
      "'mode', 'tracked'", "'mode', 'incremental', 'incremental_column', 'id', 'unique_key', 'id'"};
  static int factors[] = {1, -1};
  (void)state;
  for (size_t i = 0; i < COUNT(modes); i++) {
    sqlite3 *db = open_database(":memory:");
    define_scale(db, "rate", &factors[0]);
    run(db,
        "%s; SELECT mv_create('v', 'SELECT id, n FROM t', %s);"
        "INSERT INTO mv_checks(subject, type, query) VALUES ('v', 'expression', 'rate(n) > 0 OR id = 4');"
        "SELECT mv_refresh('v'); SELECT mv_refresh('v')",
        orders, modes[i]);
    define_scale(db, "rate", &factors[1]);
    expect_error(db, "blocked*3 failing", "SELECT mv_refresh('v')");
    close_database(db);
  }
}

/* A process has one SQLite, so this leaves what another would: other rows, under another stamp. */
static void state_from_another_sqlite_is_not_trusted(void **state) {
  static const char query[] = "SELECT round(n / 3.0, 2) AS r, count(*) AS c FROM t GROUP BY 1";
  sqlite3 *db = *state;
  run(db, "%s", orders);
  track(db, query);
  run(db, "UPDATE _mv_state_1_1_3 SET c3 = 0.34 WHERE c3 = 0.33");
  run(db, "UPDATE _mv_plans SET environment = replace(environment, sqlite_version(), '3.1.0');"
          "INSERT INTO t VALUES (5, 'c', 1)");
  expect_kind(db, "full", query);
  run(db, "INSERT INTO t VALUES (6, 'c', 1)");
  expect_kind(db, "incremental", query);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_hosts_aggregate_without_the_flag_is_computed_again),
      cmocka_unit_test(a_function_may_differ_on_the_next_connection),
      database_test(a_connection_that_keeps_its_definitions_stays_incremental),
      cmocka_unit_test(a_collation_may_be_redefined),
      database_test(like_follows_the_connections_setting),
      cmocka_unit_test(built_in_functions_stay_incremental_across_connections),
      cmocka_unit_test(a_check_is_counted_again_under_another_definition),
      database_test(state_from_another_sqlite_is_not_trusted),
  };
  return cmocka_run_group_tests_name("environment", tests, NULL, NULL);
}
