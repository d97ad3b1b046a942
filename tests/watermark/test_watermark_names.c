/* Incremental mode follows its column through queries of any size, and into any database. */
#include "support/watermark.h"

static void expect_upserts(sqlite3 *db, const char *query, const char *key) {
  create_incremental(db, "m", query, key, "0");
  add_days(db, "late", "2024-04-01", 2);
  expect_refresh(db, "m", "incremental");
  expect_view_equals(db, "m", query);
}

static void expect_index(sqlite3 *db, const char *index) {
  expect(db, index, "SELECT json_extract(mv_explain('m'), '$.modes.incremental.reads[0].index')");
}

static void through_a_long_chain_of_views(void **state) {
  reset_events(*state);
  run(*state, "CREATE VIEW v0 AS SELECT * FROM e");
  for (int i = 1; i <= 50; i++) run(*state, "CREATE VIEW v%d AS SELECT * FROM v%d", i, i - 1);
  expect_upserts(*state, "SELECT id, ts b FROM v50", "id");
}

static void through_views_that_each_read_the_last_twice(void **state) {
  reset_events(*state);
  run(*state, "CREATE VIEW v0 AS SELECT id, ts FROM e");
  for (int i = 1; i <= 8; i++)
    run(*state, "CREATE VIEW v%d AS SELECT * FROM v%d UNION SELECT * FROM v%d", i, i - 1, i - 1);
  expect_upserts(*state, "SELECT id, ts b FROM v8", "id");
}

static void beside_an_attached_table_of_the_same_name(void **state) {
  reset_events(*state);
  run(*state, "ATTACH ':memory:' AS aux; CREATE TABLE aux.e(ts); INSERT INTO aux.e VALUES (1)");
  expect_upserts(*state, "SELECT id, main.e.ts b FROM aux.e, main.e", "id");
  expect_index(*state, "e_ts");
}

static void to_an_alias_beside_a_virtual_table(void **state) {
  reset_events(*state);
  expect_upserts(*state, "SELECT date(ts) b, count(*) n FROM e, pragma_table_info('e') GROUP BY b",
                 "b");
  expect_index(*state, "e_ts");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(through_a_long_chain_of_views),
      database_test(through_views_that_each_read_the_last_twice),
      database_test(beside_an_attached_table_of_the_same_name),
      database_test(to_an_alias_beside_a_virtual_table),
  };
  return cmocka_run_group_tests_name("names in incremental mode", tests, NULL, NULL);
}
