/* Which queries tracked mode must refresh at the cost of the change, under the default cost rules.
 * Cost is counted in SQLite's steps, so no plan, label or explanation can pass in its place.
 * MVMOD_SEED and MVMOD_CASES vary and repeat the queries. */
#include "support/random_sql.h"
#include "support/steps.h"

enum { TABLES = 3, ROWS = 6000 };

static void create_indexed_tables(sqlite3 *db) {
  for (int i = 0; i < TABLES; i++) {
    run(db, "CREATE TABLE t%d(id INTEGER PRIMARY KEY, a INT, b INT, c INT)", i);
    add_ballast(db, i, ROWS);
    for (const char *column = "abc"; *column; column++)
      run(db, "CREATE INDEX t%d_%c ON t%d(%c)", i, *column, i, *column);
  }
}

/* The rows are from the middle of each column's range, so that no overall extreme is lost. */
static void change_three_rows(sqlite3 *db, int table, uint64_t *seed) {
  int id = LAST_BALLAST_ID - ROWS / 4 - (int)random_below(seed, ROWS / 2);
  run(db, "UPDATE t%d SET a = a + 2, b = b + 1, c = c - 3 WHERE id = %d", table, id);
  run(db, "DELETE FROM t%d WHERE id IN (%d, %d)", table, id + 20, id + 40);
  run(db, "INSERT INTO t%d VALUES (%d, %d, %d, %d)", table, id + 40, id, id + 7, id + 9);
}

/* The steps of the dearest refresh, after a change to each table in turn. */
static int64_t dearest_refresh(sqlite3 *db, const char *query, uint64_t *seed) {
  run(db, "BEGIN; SELECT mv_create('v', %Q, 'mode', 'tracked'); SELECT mv_refresh('v')", query);
  int64_t dearest = 0;
  for (int table = 0; table < TABLES; table++) {
    change_three_rows(db, table, seed);
    int64_t steps = refresh_steps(db, "v");
    if (steps > dearest) dearest = steps;
  }
  expect_view_equals(db, "v", query);
  run(db, "ROLLBACK");
  return dearest;
}

static void local_forms_cost_less_than_any_scan(void **state) {
  sqlite3 *db = *state;
  RandomSql random = {.seed = (uint64_t)setting_or("MVMOD_SEED", 1)};
  create_indexed_tables(db);
  int too_dear = 0;
  for (long round = setting_or("MVMOD_CASES", 1); round > 0; round--) {
    for (unsigned i = 0; i < random_form_count; i++) {
      if (!(random_forms[i].traits & FORM_LOCAL)) continue;
      char *query = random_selective_query(&random, &random_forms[i]).sql;
      int64_t steps = dearest_refresh(db, query, &random.seed);
      if (steps >= 2 * (int64_t)ROWS) {
        print_error("%lld steps for%s\n", (long long)steps, query);
        too_dear++;
      }
      sqlite3_free(query);
    }
  }
  assert_int_equal(too_dear, 0);
}

/* The bound above means nothing unless a full run breaks it. */
static void the_cheapest_full_run_costs_a_scan(void **state) {
  sqlite3 *db = *state;
  create_indexed_tables(db);
  run(db, "SELECT mv_create('v', 'SELECT count(a) AS n FROM t0')");
  assert_true(refresh_steps(db, "v") >= 2 * (int64_t)ROWS);
}

int main(void) {
  const struct CMUnitTest tests[] = {database_test(local_forms_cost_less_than_any_scan),
                                     database_test(the_cheapest_full_run_costs_a_scan)};
  return cmocka_run_group_tests_name("the cost of tracked mode", tests, NULL, NULL);
}
