/* Refreshing all views in one call. */
#include "support/database.h"

#define ADD_CHECK "INSERT INTO mv_checks(name, subject, type, column_name, options, query) VALUES "

static sqlite3 *with_keyed_view(void **state) {
  run(*state, "CREATE TABLE t(a INT, b INT); INSERT INTO t VALUES (1, 1), (2, 1);"
              "SELECT mv_create('v', 'SELECT * FROM t', 'unique_key', '\"a\"')");
  return *state;
}

static void many_failing_views_are_summed_up(void **state) {
  sqlite3 *db = with_keyed_view(state);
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
  sqlite3 *db = with_keyed_view(state);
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
      database_test(many_failing_views_are_summed_up),
      database_test(a_gate_orders_the_views_however_it_is_spelled),
  };
  return cmocka_run_group_tests_name("refresh_all", tests, NULL, NULL);
}
