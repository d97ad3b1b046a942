/* Random tables, queries, attachments and writes. After each refresh the oracle must hold.
 * MVMOD_CASES and MVMOD_SEED make a longer or different run. */
#include "support/database.h"

#include <string.h>

static const char *const types[] = {
    "", "INT", "TEXT", "REAL", "NUMERIC", "BLOB", "TEXT COLLATE NOCASE", "COLLATE RTRIM"};

static const char *const values[] = {"NULL",
                                     "0",
                                     "1",
                                     "1.0",
                                     "2",
                                     "2.5",
                                     "'1'",
                                     "'1.0'",
                                     "' 1'",
                                     "'007'",
                                     "'a'",
                                     "'A'",
                                     "'a '",
                                     "''",
                                     "x''",
                                     "x'61'",
                                     "9e999",
                                     "-0.0",
                                     "'é'",
                                     "'a' || char(0) || 'b'",
                                     "9223372036854775807",
                                     "9007199254740993",
                                     "printf('%300s', 'long')"};

/* Each has the unique columns id and u. Those that are ordered are ordered totally. */
static const char *const keyed_queries[] = {
    "SELECT * FROM t",
    "SELECT * FROM t ORDER BY u",
    "SELECT u, id, b, a FROM t WHERE a IS NOT 1 ORDER BY a, id DESC",
    "SELECT id, u, CAST(a AS NUMERIC) AS a, b COLLATE NOCASE AS b, +a AS c FROM t",
    "SELECT id, u, a FROM t WHERE id % 2 UNION ALL SELECT id, u, b FROM t WHERE id % 2 = 0",
    "SELECT x.id, x.u, y.a, y.a, x.b || '' FROM t x LEFT JOIN t y ON y.id = x.id + 1",
    "SELECT id, u, rank() OVER (ORDER BY b) AS a FROM t ORDER BY id",
};

static const char *const other_queries[] = {
    "SELECT a FROM t",
    "SELECT b, a FROM t ORDER BY u DESC",
    "SELECT a, count(*), max(b) FROM t GROUP BY a",
    "SELECT a FROM t UNION SELECT b FROM t",
    "SELECT * FROM (SELECT b, a FROM t UNION ALL SELECT a, 1.0 FROM t)",
    "SELECT DISTINCT a, (SELECT b FROM t WHERE id = 1) FROM t",
    "SELECT CAST(a AS REAL), CAST(b AS TEXT), CAST(a AS INT), CAST(b AS BLOB) FROM t",
};

static const char *const keyed_attachments[] = {
    "CREATE UNIQUE INDEX IF NOT EXISTS by_id ON v(id)",
    "CREATE UNIQUE INDEX IF NOT EXISTS by_u ON v(u DESC)",
    "CREATE UNIQUE INDEX IF NOT EXISTS by_sum ON v(u + 0) WHERE id > 2",
    "UPDATE mv_views SET unique_key = 'id'",
    "UPDATE mv_views SET unique_key = 'u'",
    "UPDATE mv_views SET unique_key = 'u, id'",
    "UPDATE mv_views SET unique_key = NULL",
    ("CREATE TRIGGER IF NOT EXISTS real_values AFTER UPDATE ON v WHEN typeof(new.id) = 'blob'"
     " OR typeof(new.u) = 'blob' BEGIN SELECT RAISE(ABORT, 'saw a stand-in'); END"),
};

static const char *const accidents[] = {
    "DELETE FROM v WHERE rowid % 3 = 0",
    "UPDATE OR IGNORE v SET rowid = -rowid",
    "ALTER TABLE v ADD COLUMN extra",
    "DROP TABLE v",
    "CREATE TRIGGER IF NOT EXISTS watch AFTER DELETE ON v BEGIN SELECT 1; END",
    "UPDATE mv_settings SET value = '64 KB' WHERE key = 'memory'",
    "VACUUM",
};

static const char *const shuffles[] = {
    "UPDATE t SET u = -u",
    "UPDATE t SET u = ((u - 1) | 1) - ((u - 1) & 1) + 1",
    "UPDATE OR IGNORE t SET rowid = -rowid",
    "UPDATE t SET a = b, b = a",
    "DELETE FROM t",
};

typedef struct Case {
  sqlite3 *db;
  uint64_t *seed;
  bool keyed;
  const char *query;
  int rows; /* inserted so far */
} Case;

static void insert_rows(Case *test, int count) {
  const char *a = random_of(test->seed, values);
  const char *b = random_of(test->seed, values);
  run(test->db,
      "WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < %d) INSERT INTO t"
      " SELECT %d + i, (SELECT coalesce(max(abs(u)), 0) FROM t) + i, iif(i %% 3, %s, i), %s FROM s",
      count, test->rows, a, b);
  test->rows += count;
}

static void write_sources(Case *test) {
  unsigned kind = random_below(test->seed, 8);
  unsigned row = random_below(test->seed, 7);
  if (kind < 3)
    insert_rows(test, 1 + (int)row / 3);
  else if (kind < 6)
    run(test->db, "UPDATE t SET %s = %s WHERE id %% 7 = %u", kind == 3 ? "b" : "a",
        random_of(test->seed, values), row);
  else if (kind == 6)
    run(test->db, "DELETE FROM t WHERE id %% 7 = %u", row);
  else
    run(test->db, "%s", random_of(test->seed, shuffles));
}

static const char *random_query(Case *test) {
  return test->keyed ? random_of(test->seed, keyed_queries) : random_of(test->seed, other_queries);
}

static void disturb(Case *test) {
  unsigned kind = random_below(test->seed, 8);
  if (kind == 0) {
    test->query = random_query(test);
    run(test->db, "UPDATE mv_views SET query = %Q", test->query);
  } else if (kind == 1) {
    run(test->db, "%s", random_of(test->seed, accidents));
  } else if (kind < 6 && test->keyed) {
    run(test->db, "%s", random_of(test->seed, keyed_attachments));
  }
}

static void expect_same_order(const Case *test) {
  const char *last = strrchr(test->query, ')');
  if (!strstr(last ? last : test->query, "ORDER BY")) return;
  char *wanted = sqlite3_mprintf("%s", select_text(test->db, "%s", test->query));
  expect(test->db, wanted, "SELECT * FROM v ORDER BY rowid");
  sqlite3_free(wanted);
}

static void refresh_and_compare(const Case *test) {
  sqlite3 *db = test->db;
  run(db, "SELECT mv_refresh('v')");
  expect_view_equals(db, "v", test->query);
  expect_same_order(test);
  expect(db, "0|1", "SELECT mv_verify('v'), row_count = (SELECT count(*) FROM v) FROM mv_views");
  int64_t changes = sqlite3_total_changes(db) + select_int(db, "PRAGMA schema_version") * 1000;
  run(db, "SELECT mv_refresh('v')");
  expect(db, "full mode|0|0",
         "SELECT reason, rows_written, rows_deleted FROM mv_runs ORDER BY id DESC LIMIT 1");
  assert_true(sqlite3_total_changes(db) + select_int(db, "PRAGMA schema_version") * 1000 <
              changes + 50);
}

static void run_case(uint64_t seed, bool large) {
  Case test = {open_database(":memory:"), &seed, random_below(&seed, 3) > 0};
  const char *type = random_of(&seed, types);
  if (random_below(&seed, 8) == 0) run(test.db, "PRAGMA encoding = 'UTF-16le'");
  run(test.db, "CREATE TABLE t(id INT, u INT, a %s, b %s)", type, random_of(&seed, types));
  if (large) insert_rows(&test, 2500);
  for (int i = 0; i < 8; i++) insert_rows(&test, 1);
  test.query = random_query(&test);
  run(test.db, "SELECT mv_create('v', %Q)", test.query);
  for (int round = 0; round < 8; round++) {
    disturb(&test);
    for (unsigned i = random_below(&seed, 4); i > 0; i--) write_sources(&test);
    refresh_and_compare(&test);
  }
  expect(test.db, "ok", "PRAGMA integrity_check");
  close_database(test.db);
}

static void refresh_equals_the_query(void **state) {
  (void)state;
  uint64_t seed = (uint64_t)setting_or("MVMOD_SEED", 1);
  for (long i = 0; i < setting_or("MVMOD_CASES", 200); i++)
    run_case(seed * 1000000 + (uint64_t)i, i % 25 == 24);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(refresh_equals_the_query)};
  return cmocka_run_group_tests_name("refresh property", tests, NULL, NULL);
}
