/* Hash aggregation against SQLite's own grouping: the same rows, bit for bit, in the same order. */
#include "support/spider.h"

#include "aggregate/execute.h"
#include "aggregate/hashing.h"
#include "base/anchor.h"
#include "base/sql.h"
#include "base/text.h"
#include "rows/sink.h"

#include <stdio.h>
#include <stdlib.h>

#define SERIES(count)                                                                              \
  "WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s LIMIT " #count ") "

typedef enum Path { PLAIN, GAVE_UP, HASHED } Path;

typedef struct Subject {
  sqlite3 *db;
  MvConnection *connection;
  int64_t memory;
  bool any_order;
  Path path;
} Subject;

static int note_path(unsigned event, void *subject, void *stmt, void *text) {
  (void)event, (void)text;
  const char *sql = sqlite3_sql(stmt);
  if (strncmp(sql, "SELECT _mv_sink", 15) == 0) ((Subject *)subject)->path = GAVE_UP;
  if (strstr(sql, "AS _mv_groups")) ((Subject *)subject)->path = HASHED;
  return 0;
}

static void open_subject(Subject *subject, const char *path) {
  *subject = (Subject){open_plain(path), .memory = 64 << 20};
  subject->connection = mv_connection_new(subject->db);
  assert_int_equal(mv_sink_register(subject->db), SQLITE_OK);
  sqlite3_trace_v2(subject->db, SQLITE_TRACE_STMT, note_path, subject);
}

static void close_subject(Subject *subject) {
  close_database(subject->db);
  mv_connection_release(subject->connection);
}

static int order_lines(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Every bit of every row, or the error. */
static const char *image_of(MvCtx *ctx, MvRows *rows, bool any_order) {
  MvStrings lines = {0};
  while (mv_next(rows)) {
    sqlite3_str *line = sqlite3_str_new(NULL);
    for (const MvValue *value = rows->row; value < rows->row + rows->width; value++) {
      sqlite3_str_appendf(line, " %d:", value->type);
      if (value->type <= SQLITE_FLOAT) sqlite3_str_appendf(line, "%llx", value->integer);
      for (int i = 0; (value->type == SQLITE_TEXT || value->type == SQLITE_BLOB) && i < value->size;
           i++)
        sqlite3_str_appendf(line, "%02x", (unsigned char)value->bytes[i]);
    }
    MV_APPEND(ctx, lines.items, lines.count, mv_finish(ctx, line));
  }
  if (any_order && lines.count)
    qsort((void *)lines.items, (size_t)lines.count, sizeof(char *), order_lines);
  return mv_ok(rows->ctx) ? mv_strings_join(ctx, &lines, "%s", "\n") : mv_error(rows->ctx);
}

static Path compare(Subject *subject, const char *sql) {
  MvCtx ctx = mv_open(subject->connection);
  MvCtx plain = mv_child(&ctx);
  MvCtx hashed = mv_child(&ctx);
  sqlite3_stmt *stmt = mv_compile(&plain, sql);
  if (!stmt) fail_msg("%s: %s", sql, mv_error(&plain));
  int width = sqlite3_column_count(stmt);
  const char *expected = image_of(&ctx, mv_statement_rows(&plain, stmt, width), subject->any_order);
  subject->path = PLAIN;
  MvRows *rows = mv_query_rows(&hashed, sql, width, mv_workspace_new(&ctx, subject->memory));
  const char *actual = image_of(&ctx, rows, subject->any_order);
  if (strcmp(expected, actual) != 0) {
    printf("%s\nexpected\n%.1500s\nbut got\n%.1500s\n", sql, expected, actual);
    fail();
  }
  mv_close(&hashed);
  mv_close(&plain);
  mv_close(&ctx);
  return subject->path;
}

static void expect_path(Subject *subject, Path expected, const char *sql) {
  Path path = compare(subject, sql);
  if (path != expected) fail_msg("path %d instead of %d: %s", path, expected, sql);
}

static void create_shop(Subject *subject) {
  run(subject->db,
      "CREATE TABLE customers(id INTEGER PRIMARY KEY, country TEXT COLLATE NOCASE);"
      "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT, status TEXT, amount INT, price REAL, at TEXT);"
      "CREATE INDEX by_customer ON orders(customer);"
      "CREATE VIEW totals AS SELECT status, sum(price) total FROM orders GROUP BY 1;" SERIES(20) "INSERT INTO customers SELECT i, 'c' || (i %% 4) FROM s;" SERIES(
          300) "INSERT INTO orders SELECT i, 1 + i * 7 %% 20, 's' || (i %% 3), i * 13 %% 101, i * 0.37, datetime(i * 5000, 'unixepoch') FROM s");
}

static void usual_models_are_hashed(void **state) {
  (void)state;
  static const char *const queries[] = {
      "SELECT date(at) day, status, count(*) n, sum(amount) total FROM orders GROUP BY 1, 2",
      "SELECT c.country, count(*), sum(o.price), max(o.at) FROM orders o JOIN customers c ON c.id = o.customer GROUP BY 1",
      "SELECT status, avg(price), total(price), sum(at), sum(CAST(at AS BLOB)) FROM orders GROUP BY 1",
      "SELECT status, count(*) n FROM orders GROUP BY 1 HAVING n > 1 ORDER BY n DESC LIMIT 2",
      "SELECT status, sum(price), row_number() OVER (ORDER BY count(*) DESC) FROM orders GROUP BY 1",
      "SELECT customer, status, sum(amount) FROM orders GROUP BY 1, 2",
      "SELECT status, count(DISTINCT customer), sum(price) FILTER (WHERE amount > 9) FROM orders GROUP BY 1",
      "SELECT status, min(status COLLATE BINARY), max(typeof(status)) FROM orders GROUP BY 1",
      "SELECT DISTINCT status, amount % 3 FROM orders",
      "SELECT * FROM totals WHERE total > 0",
      "SELECT status, sum(p) FROM (SELECT status, price * 2 p FROM orders) GROUP BY 1",
      "WITH o AS (SELECT * FROM orders), d(day, n) AS (SELECT date(at), sum(price) FROM o GROUP BY 1) SELECT day, sum(n) OVER (ORDER BY day) FROM d",
      "SELECT avg(n) FROM (SELECT sum(price) n FROM orders GROUP BY amount)",
      "SELECT * FROM (SELECT status, count(*) FROM orders GROUP BY 1) JOIN (SELECT status, max(at) FROM orders GROUP BY 1) USING (status)",
      "SELECT status, count(*) FROM orders WHERE amount < 0 GROUP BY 1"};
  Subject subject;
  open_subject(&subject, ":memory:");
  create_shop(&subject);
  for (int i = 0; i < MV_COUNT(queries); i++) expect_path(&subject, HASHED, queries[i]);
  close_subject(&subject);
}

static int order_by_length(void *data, int a_size, const void *a, int b_size, const void *b) {
  (void)data, (void)a, (void)b;
  return a_size - b_size;
}

static void ignore_row(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)call, (void)argc, (void)argv;
}

static void answer_seven(sqlite3_context *call) {
  sqlite3_result_int(call, 7);
}

static void doubtful_queries_are_left_to_sqlite(void **state) {
  (void)state;
  static const char *const queries[] = {
      "SELECT customer, sum(amount) FROM orders GROUP BY 1",
      "SELECT sum(amount) FROM orders",
      "SELECT status, id, max(amount) FROM orders GROUP BY 1",
      "SELECT status, group_concat(id) FROM orders GROUP BY 1",
      "SELECT status, count(*) FROM orders WHERE random() NOTNULL GROUP BY 1",
      "SELECT status COLLATE length, count(*) FROM orders GROUP BY 1",
      "SELECT status, max(at COLLATE length) FROM orders GROUP BY 1",
      "SELECT DISTINCT status FROM orders LIMIT 1",
      "SELECT * FROM (SELECT status, customer + 0 c, id FROM orders GROUP BY 1, 2, 3) WHERE id = 5",
      "WITH t AS (SELECT status, count(*) n FROM orders GROUP BY 1) SELECT * FROM t WHERE n = (SELECT max(n) FROM t)"};
  Subject subject;
  open_subject(&subject, ":memory:");
  create_shop(&subject);
  sqlite3_create_collation(subject.db, "length", SQLITE_UTF8, NULL, order_by_length);
  for (int i = 0; i < MV_COUNT(queries); i++) expect_path(&subject, PLAIN, queries[i]);
  close_subject(&subject);
}

static void unusual_connections_are_left_to_sqlite(void **state) {
  (void)state;
  const char *sql = "SELECT status COLLATE NOCASE, sum(price) FROM orders GROUP BY 1";
  for (int change = 0; change < 4; change++) {
    Subject subject;
    open_subject(&subject, ":memory:");
    if (change == 0) run(subject.db, "PRAGMA encoding = 'UTF-16le'");
    create_shop(&subject);
    if (change > 0) expect_path(&subject, HASHED, sql);
    if (change == 1) run(subject.db, "PRAGMA reverse_unordered_selects = ON");
    if (change == 2)
      sqlite3_create_collation(subject.db, "NOCASE", SQLITE_UTF8, NULL, order_by_length);
    if (change == 3)
      sqlite3_create_function(subject.db, "sum", 1, SQLITE_UTF8, NULL, NULL, ignore_row,
                              answer_seven);
    expect_path(&subject, PLAIN, sql);
    close_subject(&subject);
  }
}

static void doubtful_data_is_handed_back(void **state) {
  (void)state;
  Subject subject;
  open_subject(&subject, ":memory:");
  run(subject.db, "CREATE TABLE t(k, v); INSERT INTO t VALUES (1, 9223372036854775807), (1.0, 1)");
  expect_path(&subject, GAVE_UP, "SELECT k, sum(v) FROM t GROUP BY 1");
  expect_path(&subject, GAVE_UP, "SELECT k, min(v) FROM t GROUP BY 1");
  expect_path(&subject, GAVE_UP, "SELECT k, sum(v * 1e300) FROM t GROUP BY 1");
  expect_path(&subject, GAVE_UP, "SELECT v, min(k * -0.0) FROM t GROUP BY 1");
  expect_path(&subject, PLAIN,
              "SELECT json_array(j) FROM (SELECT json_array(v) j FROM t GROUP BY 1)");
  expect_path(&subject, HASHED, "SELECT k, count(v) FROM t GROUP BY 1");

  run(subject.db, "DELETE FROM t;" SERIES(17000) "INSERT INTO t SELECT i, i %% 4000 FROM s");
  expect_path(&subject, GAVE_UP, "SELECT k, count(*) FROM t GROUP BY 1");
  expect_path(&subject, PLAIN, "SELECT k, count(*) FROM t GROUP BY 1");
  expect_path(&subject, HASHED, "SELECT v, count(*) FROM t GROUP BY 1");
  subject.memory = 256 << 10;
  expect_path(&subject, GAVE_UP, "SELECT v, count(*) FROM t GROUP BY 1");
  expect_path(&subject, GAVE_UP, "SELECT v % 2, count(DISTINCT k) FROM t GROUP BY 1");
  close_subject(&subject);
}

/* The plain query reads through the index, and the hash scan does not. */
static void another_scan_order_must_not_show(void **state) {
  (void)state;
  Subject subject;
  open_subject(&subject, ":memory:");
  create_shop(&subject);
  run(subject.db, "DROP INDEX by_customer; CREATE INDEX by_price ON orders(customer, price DESC)");
  expect_path(&subject, HASHED, "SELECT customer, status, avg(amount) FROM orders GROUP BY 1, 2");
  expect_path(&subject, GAVE_UP, "SELECT customer, status, sum(price) FROM orders GROUP BY 1, 2");
  close_subject(&subject);
}

static void running_out_of_memory_is_an_error(void **state) {
  (void)state;
  const char *sql =
      "SELECT * FROM (SELECT status, sum(price), max(at), count(DISTINCT amount) FROM orders GROUP BY 1)";
  Subject subject;
  open_subject(&subject, ":memory:");
  create_shop(&subject);
  int rc = SQLITE_NOMEM;
  for (int room = 256; rc == SQLITE_NOMEM; room += 256) {
    MvCtx ctx = mv_open(subject.connection);
    sqlite3_hard_heap_limit64(sqlite3_memory_used() + room);
    MvRows *rows = mv_query_rows(&ctx, sql, 4, mv_workspace_new(&ctx, subject.memory));
    int count = 0;
    while (mv_next(rows)) count++;
    sqlite3_hard_heap_limit64(0);
    rc = ctx.rc;
    assert_true(rc == SQLITE_NOMEM || (rc == SQLITE_OK && count == 3));
    mv_close(&ctx);
  }
  expect_path(&subject, HASHED, sql);
  close_subject(&subject);
}

static void create_random_tables(sqlite3 *db, uint64_t *seed) {
  static const char *const types[] = {
      "", "", "INT", "REAL", "TEXT", "NUMERIC", "COLLATE NOCASE", "TEXT COLLATE RTRIM"};
  static const char *const indexes[] = {"a", "b DESC", "c, a", "a, c, b, d", "d, c, b, a", "c + 1"};
  /* Each table draws on a prefix of these, so that some are tame. */
  static const char *const values[] = {"1",
                                       "2",
                                       "NULL",
                                       "-7",
                                       "0.1",
                                       "1e15",
                                       "2.675",
                                       "'a'",
                                       "'b'",
                                       "'12'",
                                       "4503599627370497",
                                       "'A'",
                                       "1.0",
                                       "'a '",
                                       "''",
                                       "x'61'",
                                       "x''",
                                       "'1.50'",
                                       "'3x'",
                                       "9007199254740993",
                                       "9007199254740992.0",
                                       "'é'",
                                       "'a' || char(0) || 'b'",
                                       "'A' || char(0) || 'c'",
                                       "0",
                                       "-0.0",
                                       "9223372036854775807",
                                       "-9223372036854775808",
                                       "9223372036854775808.0",
                                       "1e999"};
  for (const char *table = "tu"; *table; table++) {
    const char *chosen[4];
    for (int i = 0; i < 4; i++) chosen[i] = random_of(seed, types);
    run(db, "CREATE TABLE %c(a %s, b %s, c %s, d %s)", *table, chosen[0], chosen[1], chosen[2],
        chosen[3]);
    unsigned variety = 4 + random_below(seed, MV_COUNT(values) - 3);
    for (int row = *table == 't' ? 50 : 8; row > 0; row--) {
      for (int i = 0; i < 4; i++) chosen[i] = values[random_below(seed, variety)];
      run(db, "INSERT INTO %c VALUES (%s, %s, %s, %s)", *table, chosen[0], chosen[1], chosen[2],
          chosen[3]);
    }
    if (random_below(seed, 2))
      run(db, "CREATE INDEX %c_i ON %c(%s)", *table, *table, random_of(seed, indexes));
  }
  if (random_below(seed, 3) == 0) run(db, "ANALYZE");
}

static const char *random_aggregate(MvCtx *ctx, uint64_t *seed) {
  static const char *const calls[] = {"count(", "sum(", "sum(", "total(",
                                      "avg(",   "min(", "max(", "count(DISTINCT "};
  static const char *const arguments[] = {
      "t.c", "t.d", "t.a", "t.c * 1.1", "t.d COLLATE NOCASE", "length(t.c)", "'12'"};
  static const char *const endings[] = {"",     "",       "",      " FILTER (WHERE t.b > 1)",
                                        " + 1", " > '1'", " = 'A'"};
  if (random_below(seed, 6) == 0) return "count(*)";
  const char *call = random_of(seed, calls);
  const char *argument = random_of(seed, arguments);
  return mv_format(ctx, "%s%s)%s", call, argument, random_of(seed, endings));
}

static const char *random_grouping(MvCtx *ctx, uint64_t *seed) {
  static const char *const keys[] = {"t.a",
                                     "t.a",
                                     "t.b",
                                     "t.b",
                                     "t.a COLLATE NOCASE",
                                     "+t.b",
                                     "typeof(t.c)",
                                     "t.a + 1",
                                     "CAST(t.b AS TEXT)",
                                     "CAST(t.a AS NUMERIC)",
                                     "t.b > 1",
                                     "-t.a",
                                     "CAST(t.a + 1 AS TEXT)"};
  static const char *const sources[] = {
      "t",
      "t",
      "t",
      "t WHERE t.c > 0",
      "t JOIN u ON u.a = t.c",
      "u LEFT JOIN t ON u.b = t.a",
      "t WHERE t.d IN (SELECT a FROM u)",
      "(SELECT * FROM t ORDER BY d) t",
      "(SELECT * FROM t LIMIT 30) t",
      "(SELECT a + 0 a, +b b, c, d FROM t) t",
      "(SELECT * FROM t UNION ALL SELECT * FROM t WHERE a > 1) t"};
  static const char *const windows[] = {
      "0",
      "0",
      "0",
      "0",
      "0",
      "row_number() OVER (ORDER BY count(*) DESC)",
      "row_number() OVER ()",
      "sum(sum(t.c)) OVER (PARTITION BY count(*) ORDER BY count(t.d) DESC)",
      "row_number() OVER (ORDER BY count(*)) * 100 + row_number() OVER (ORDER BY count(t.c) DESC)"};
  static const char *const endings[] = {"",
                                        "",
                                        "",
                                        "",
                                        "HAVING x > 1",
                                        "HAVING k = 1",
                                        "HAVING k > '1'",
                                        "HAVING k = CAST(1 AS TEXT)",
                                        "HAVING typeof(k) = 'real'",
                                        "HAVING k = 'A' OR y < 2",
                                        "ORDER BY x DESC",
                                        "ORDER BY count(*) DESC LIMIT 3",
                                        "ORDER BY 1 DESC",
                                        "ORDER BY y, count(*) DESC",
                                        "ORDER BY k NULLS LAST, x DESC LIMIT 5",
                                        "LIMIT 4 OFFSET 1"};
  const char *key = random_of(seed, keys);
  const char *second = random_of(seed, keys);
  const char *source = random_of(seed, sources);
  if (random_below(seed, 10) == 0)
    return mv_format(ctx, "SELECT DISTINCT %s k, %s x, t.c > 1 y FROM %s", key, second, source);
  const char *x = random_aggregate(ctx, seed);
  const char *y = random_aggregate(ctx, seed);
  const char *window = random_of(seed, windows);
  const char *group = random_below(seed, 2) ? "1" : mv_format(ctx, "%s, %s", second, key);
  const char *distinct = random_below(seed, 12) ? "" : "DISTINCT";
  return mv_format(ctx, "SELECT %s %s k, %s x, %s y, %s w FROM %s GROUP BY %s %s", distinct, key, x,
                   y, window, source, group, random_of(seed, endings));
}

static void random_queries_match(void **state) {
  (void)state;
  static const char *const outers[] = {
      "%s",
      "%s",
      "%s",
      "%s",
      "SELECT * FROM (%s) WHERE k = 1 OR x > '1'",
      "SELECT * FROM (%s) WHERE k = 'a'",
      "WITH g AS (%s) SELECT k = '1', x = 'A', y FROM g ORDER BY y DESC LIMIT 4",
      "SELECT x, sum(y), group_concat(k) FROM (%s) GROUP BY 1",
      "SELECT g.*, u.d FROM u JOIN (%s) g ON g.k = u.a"};
  uint64_t seed = (uint64_t)setting_or("MVMOD_SEED", 1);
  int paths[3] = {0};
  for (long round = 60 * setting_or("MVMOD_ROUNDS", 1); round > 0; round--) {
    Subject subject;
    open_subject(&subject, ":memory:");
    create_random_tables(subject.db, &seed);
    for (int i = 0; i < 40; i++) {
      MvCtx text = {0};
      const char *outer = random_of(&seed, outers);
      subject.any_order = strstr(outer, "JOIN") != NULL;
      paths[compare(&subject, mv_format(&text, outer, random_grouping(&text, &seed)))]++;
      mv_close(&text);
    }
    close_subject(&subject);
  }
  print_message("%d hashed, %d handed back, %d plain\n", paths[HASHED], paths[GAVE_UP],
                paths[PLAIN]);
  assert_true(paths[HASHED] > paths[GAVE_UP] + paths[PLAIN] / 2 && paths[GAVE_UP] > 0);
}

static bool compare_spider_query(const SpiderRefresh *refresh, void *hashed) {
  Subject subject;
  open_subject(&subject, sqlite3_db_filename(refresh->db, "main"));
  *(int *)hashed += compare(&subject, refresh->query) == HASHED;
  close_subject(&subject);
  return true;
}

static void spider_queries_match(void **state) {
  (void)state;
  int hashed = 0;
  int count = run_spider(&(SpiderPlan){.refreshed = compare_spider_query, .data = &hashed});
  print_message("%d of %d Spider queries hashed\n", hashed, count);
  assert_true(hashed > count / 20);
}

/* The first use registers a function while the caller's statement is running. */
static void a_refresh_hashes(void **state) {
  const char *sql = "SELECT date(at) day, status, sum(price) total FROM orders GROUP BY 1, 2";
  Subject subject = {*state};
  create_shop(&subject);
  sqlite3_trace_v2(subject.db, SQLITE_TRACE_STMT, note_path, &subject);
  run(subject.db, "SELECT mv_create('daily', %Q); UPDATE orders SET price = price / 3", sql);
  subject.path = PLAIN;
  run(subject.db, "SELECT mv_refresh('daily')");
  sqlite3_trace_v2(subject.db, 0, NULL, NULL);
  assert_int_equal(subject.path, HASHED);
  expect_view_equals(subject.db, "daily", sql);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(usual_models_are_hashed),
                                     cmocka_unit_test(doubtful_queries_are_left_to_sqlite),
                                     cmocka_unit_test(unusual_connections_are_left_to_sqlite),
                                     cmocka_unit_test(doubtful_data_is_handed_back),
                                     cmocka_unit_test(another_scan_order_must_not_show),
                                     cmocka_unit_test(running_out_of_memory_is_an_error),
                                     cmocka_unit_test(random_queries_match),
                                     cmocka_unit_test(spider_queries_match),
                                     database_test(a_refresh_hashes)};
  return cmocka_run_group_tests_name("aggregate", tests, NULL, NULL);
}
