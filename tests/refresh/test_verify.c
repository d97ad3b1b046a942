/* mv_verify counts every difference but those that another order of rows could give. */
#include "support/database.h"

static void create(sqlite3 *db, const char *query) {
  run(db,
      "DROP TABLE IF EXISTS kept; SELECT mv_create('v', %Q, 'replace', 1); SELECT mv_refresh('v', 'rebuild', 1)",
      query);
  expect(db, "0", "SELECT mv_verify('v')");
}

/* mv_verify's answer if the table held these rows. */
static int64_t verify_with(sqlite3 *db, const char *rows) {
  run(db,
      "CREATE TABLE kept AS %s; DELETE FROM v; INSERT INTO v SELECT * FROM kept; DROP TABLE kept",
      rows);
  return select_int(db, "SELECT mv_verify('v')");
}

static void only_aggregates_may_differ_in_their_last_digits(void **state) {
  static const char *const queries[] = {
      "SELECT g, max(x) AS top, sum(x) AS s FROM t GROUP BY g", "SELECT * FROM sums",
      "SELECT g, top, s * 1.0 AS s FROM sums UNION ALL SELECT 9, 1, 1 WHERE 0",
      "SELECT g, max(x) AS top, (SELECT total(x) FROM t u WHERE u.g = t.g) AS s FROM t GROUP BY g",
      "SELECT DISTINCT g, max(x) OVER w AS top, avg(x) OVER w AS s FROM t WINDOW w AS (PARTITION BY g)"};
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(g, x); INSERT INTO t VALUES (1, 1e9), (1, 0.1), (2, 0.25), (2, 0.25), (3, -7.1);"
      "CREATE VIEW sums AS SELECT g, max(x) AS top, sum(x) AS s FROM t GROUP BY g");
  for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
    create(db, queries[i]);
    assert_int_equal(verify_with(db, "SELECT g, top, s * (1 - 1e-15) FROM v"), 0);
    assert_int_equal(verify_with(db, "SELECT g, top, s + 0.01 * (g = 1) FROM v"), 2);
    assert_int_equal(verify_with(db, "SELECT g, iif(g = 2, top * (1 + 1e-15), top), s FROM v"), 4);
  }
}

static void exact_sums_are_right_too(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(g, x); INSERT INTO t VALUES (1, 1e100), (1, 1e50), (1, 1.0), (1, -1e100), (1, -1e50), (2, 5.0);"
      "CREATE VIEW sums AS SELECT g, round(sum(x), 2) FROM t GROUP BY g HAVING total(x) > 0");
  create(db, "SELECT * FROM sums");
  assert_int_equal(verify_with(db, "VALUES (1, 1.0), (2, 5.0)"), 0);
  assert_int_equal(verify_with(db, "VALUES (1, 1.0), (2, 5.01)"), 2);
  create(db, "SELECT g FROM t GROUP BY g ORDER BY min(sum(x), 1) DESC LIMIT 1");
  assert_int_equal(verify_with(db, "VALUES (1)"), 0);
}

static void any_tied_rows_may_be_kept(void **state) {
  static const struct {
    const char *query;
    const char *rows;
    int differences;
  } cases[] = {
      {"SELECT id FROM t ORDER BY k LIMIT 3", "VALUES (4), (1), (3)", 0},
      {"SELECT id FROM t ORDER BY k LIMIT 3", "VALUES (2), (3), (4)", 2},
      {"SELECT id FROM t ORDER BY k LIMIT 3", "VALUES (1), (4), (4)", 2},
      {"SELECT id FROM t ORDER BY k LIMIT 3", "VALUES (1), (4), (5)", 2},
      {"SELECT id FROM t ORDER BY k LIMIT 3", "VALUES (1), (4)", 1},
      {"SELECT id FROM t ORDER BY k LIMIT 3", "VALUES (1), (2), (3), (4)", 1},
      {"SELECT id FROM t ORDER BY k COLLATE BINARY LIMIT 1", "VALUES (2)", 2},
      {"SELECT id FROM t ORDER BY k LIMIT 2, 1", "VALUES (2)", 0},
      {"SELECT id FROM t ORDER BY k LIMIT 2 OFFSET 3", "VALUES (2), (6)", 0},
      {"SELECT id FROM t ORDER BY k LIMIT 2 OFFSET 3", "VALUES (5), (6)", 2},
      {"SELECT id FROM t ORDER BY k LIMIT -1 OFFSET 3", "VALUES (2), (5), (6)", 0},
      {"SELECT id FROM t ORDER BY k LIMIT 0", "VALUES (1)", 1},
      {"SELECT id FROM t ORDER BY k LIMIT 9 OFFSET 9", "VALUES (1)", 1},
      {"SELECT id % 3 FROM t ORDER BY k LIMIT 2 OFFSET 3", "VALUES (0), (1)", 0},
      {"SELECT id % 3 FROM t ORDER BY k LIMIT 2 OFFSET 3", "VALUES (1), (1)", 2},
      {"SELECT id FROM t LIMIT 2", "VALUES (6), (4)", 0},
      {"SELECT id FROM t LIMIT 2 OFFSET 5", "VALUES (1)", 0},
      {"SELECT id FROM t LIMIT 2", "VALUES (6), (7)", 2},
      {"SELECT * FROM (SELECT id FROM t ORDER BY k) LIMIT 2", "VALUES (1), (4)", 0},
      {"SELECT * FROM (SELECT id FROM t ORDER BY k) LIMIT 2", "VALUES (1), (5)", 2},
      {"SELECT id FROM (SELECT * FROM t ORDER BY k) LIMIT 1", "VALUES (5)", 2},
      {"SELECT * FROM top LIMIT 1", "VALUES (2)", 2},
      {"SELECT * FROM top ORDER BY 1", "VALUES (1), (4)", 0},
      {"WITH n AS (SELECT 2) SELECT * FROM (SELECT id FROM t ORDER BY k LIMIT (SELECT * FROM n))",
       "VALUES (1), (4)", 0},
      {"SELECT * FROM top WHERE n > 1", "VALUES (1), (4)", 3},
      {"SELECT id, id / 9 AS z FROM t UNION SELECT 7, 1 ORDER BY z LIMIT 1", "VALUES (5, 0)", 0},
      {"SELECT id, id / 9 AS z FROM t UNION SELECT 7, 1 ORDER BY z LIMIT 1", "VALUES (7, 1)", 2},
      {"SELECT id, total(id) / 10 FROM t GROUP BY id ORDER BY count(*) LIMIT 1",
       "VALUES (3, 0.1 + 0.2)", 0},
      {"SELECT json(iif(id > 1, '{', 1)) FROM t LIMIT 1", "VALUES (2)", 2},
      {"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i < 2 LIMIT 1",
       "VALUES (0)", 2}};
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(id, k COLLATE NOCASE);"
          "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'B'), (4, 'b'), (5, 'c'), (6, 'c');"
          "CREATE VIEW top(n) AS SELECT id FROM t ORDER BY k LIMIT 2");
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    create(db, cases[i].query);
    int64_t found = verify_with(db, cases[i].rows);
    if (found != cases[i].differences)
      fail_msg("%s with %s gave %d", cases[i].query, cases[i].rows, (int)found);
  }
}

static void shuffled_sources_raise_no_alarm(void **state) {
  sqlite3 *db = *state;
  uint64_t seed = 1;
  run(db, "CREATE TABLE t(a, b, k)");
  for (int i = 0; i < 30; i++)
    run(db, "INSERT INTO t VALUES (%u, %u, %u)", random_below(&seed, 4), random_below(&seed, 2),
        random_below(&seed, 5));
  for (int i = 0; i < 40; i++) {
    char *query = sqlite3_mprintf("SELECT a, b FROM t ORDER BY k DESC LIMIT %u OFFSET %u",
                                  random_below(&seed, 20), random_below(&seed, 32));
    create(db, query);
    sqlite3_free(query);
    run(db,
        "CREATE TABLE u AS SELECT * FROM t ORDER BY rowid * 7 %% 31; DELETE FROM t; INSERT INTO t SELECT * FROM u; DROP TABLE u");
    expect(db, "0", "SELECT mv_verify('v')");
    run(db, "INSERT INTO v VALUES (1, 1)");
    expect(db, "1", "SELECT mv_verify('v')");
  }
}

static void results_larger_than_memory_are_compared(void **state) {
  sqlite3 *db = *state;
  run(db,
      "UPDATE mv_settings SET value = '64 KB' WHERE key = 'memory'; CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 40000) SELECT i FROM n");
  create(
      db,
      "SELECT i, total(i) / 7 AS a, avg(i) / 3 AS b FROM t GROUP BY i ORDER BY count(*) LIMIT 30000");
  assert_int_equal(
      verify_with(
          db,
          "SELECT i, i / 7.0 * (1 + 1e-14), i / 3.0 * (1 - 1e-14) + (i = 39999) FROM t WHERE i > 10000"),
      2);
}

static void the_time_out_holds_past_the_limit(void **state) {
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1000) SELECT i FROM n");
  create(db, "SELECT a.i FROM t a, t b, t c LIMIT 1");
  run(db, "UPDATE v SET i = 0; UPDATE mv_views SET timeout = '50ms'");
  expect_error(db, "timed out", "SELECT mv_verify('v')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(only_aggregates_may_differ_in_their_last_digits),
      database_test(exact_sums_are_right_too),
      database_test(any_tied_rows_may_be_kept),
      database_test(shuffled_sources_raise_no_alarm),
      database_test(results_larger_than_memory_are_compared),
      database_test(the_time_out_holds_past_the_limit),
  };
  return cmocka_run_group_tests_name("mv_verify", tests, NULL, NULL);
}
