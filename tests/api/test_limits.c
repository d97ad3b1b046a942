/* Each stated limit holds from both sides, in bounded memory and with bounded work. */
#include "support/sales.h"

#include <string.h>

enum { MOST_SQL_BYTES = 1024 * 1024, HEAP_CAP = 256 * 1024 * 1024 };

static int count_reads(void *count, int action, const char *first, const char *second,
                       const char *database, const char *trigger) {
  (void)first, (void)second, (void)database, (void)trigger;
  *(int *)count += action == SQLITE_READ && strcmp(first, "sales") == 0;
  return SQLITE_OK;
}

/* `format` once for each number below `count`, between a start and an end. */
static char *repeated(const char *start, const char *format, int count, const char *end) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendall(sql, start);
  for (int i = 0; i < count; i++) sqlite3_str_appendf(sql, format, i, i);
  sqlite3_str_appendall(sql, end);
  return sqlite3_str_finish(sql);
}

/* Builds and refreshes a view of the query in each mode, and frees the query. */
static void expect_accepted(sqlite3 *db, char *query) {
  for (int i = 0; i < MODE_COUNT; i++)
    run(db, "SELECT mv_create(%Q, %Q, 'mode', %Q, 'replace', 1, " SALES_KEY ") IS NULL", modes[i],
        query, modes[i]);
  sell(db);
  expect_refreshed(db, query);
  sqlite3_free(query);
}

static void expect_refused(sqlite3 *db, const char *limit, char *query) {
  expect_error(db, limit, "SELECT mv_create('v', %Q)", query);
  expect_error(db, limit,
               "INSERT INTO mv_checks(subject, type, query) VALUES ('sales', 'custom_sql', %Q)",
               query);
  sqlite3_free(query);
}

static char *query_of_size(int size) {
  const char *start = "SELECT day, kind FROM sales WHERE kind <> '";
  return sqlite3_mprintf("%s%.*c'", start, size - (int)strlen(start) - 1, 'x');
}

static void a_query_may_have_a_megabyte(void **state) {
  sqlite3 *db = *state;
  make_sales(db);
  expect_refused(db, "1 MB", query_of_size(MOST_SQL_BYTES + 1));
  char *longest = query_of_size(MOST_SQL_BYTES);
  run(db, "INSERT INTO mv_checks(subject, type, query) VALUES ('sales', 'custom_sql', %Q)",
      longest);
  expect(db, "failed", "SELECT json_extract(mv_audit('sales'), '$.checks[0].status')");
  run(db, "DELETE FROM mv_checks");
  expect_accepted(db, longest);
}

static char *query_of_depth(int depth) {
  return sqlite3_mprintf("SELECT day, kind FROM sales WHERE %.*c1%.*c", depth, '(', depth, ')');
}

static void a_query_may_nest_200_deep(void **state) {
  sqlite3 *db = *state;
  make_sales(db);
  expect_refused(db, "200 levels", query_of_depth(201));
  expect_refused(db, "200 levels", query_of_depth(400000));
  /* Before 3.46, SQLite's own parser stops at about 100. */
  expect_accepted(db, query_of_depth(sqlite3_libversion_number() >= 3046000 ? 200 : 70));
}

static void a_query_may_have_1990_columns(void **state) {
  sqlite3 *db = *state;
  make_sales(db);
  char *wider = repeated("SELECT day, kind", ", %d AS c%d", 1989, " FROM sales");
  expect_error(db, "the limit is 1990", "SELECT mv_create('v', %Q)", wider);
  sqlite3_free(wider);
  expect_accepted(db, repeated("SELECT day, kind", ", amount + %d AS c%d", 1988, " FROM sales"));
}

static void thousands_of_double_quoted_strings_need_few_compilations(void **state) {
  static int reads;
  sqlite3 *db = *state;
  make_sales(db);
  sqlite3_set_authorizer(db, count_reads, &reads);
  expect_accepted(db, repeated("SELECT \"day\", \"kind\" FROM sales WHERE \"kind\" IN (\"tea\"",
                               ", \"kind %d\", \"12:%d\"", 1500, ")"));
  assert_in_range(reads, 1, 2000);
  char *long_start = sqlite3_mprintf("SELECT /*%.900000c*/ 1 IN (1", ' ');
  expect_refused(db, "use single quotes", repeated(long_start, ", \"column%d\"", 100, ")"));
  sqlite3_free(long_start);
}

/* Among many strings, each way that a double-quoted word can be a name. */
static void names_among_many_strings_stay_names(void **state) {
  static const char *const queries[] = {
      "SELECT amount AS \"big\", \"rowid\" + 0, \"KIND\" || '' FROM sales WHERE \"big\" > 3 AND 1",
      "SELECT 1 + \"column1\" FROM (VALUES (1)) WHERE 1",
      "SELECT 1 + \"count(*)\" FROM (SELECT count(*) FROM sales) WHERE 1",
      "SELECT 1 + \"id:1\" FROM (SELECT id, amount AS id FROM sales) WHERE 1",
      "SELECT 1 + \"n\" FROM (SELECT 1 AS 'n') WHERE 1",
      "SELECT '' || \"w\" FROM (SELECT \"w\" COLLATE NOCASE) WHERE \"w\" = 'W' AND 1",
      "SELECT kind FROM (SELECT \"kind\" COLLATE NOCASE FROM sales) WHERE kind = 'TEA' AND 1",
      "WITH c(\"x\") AS (SELECT 1) SELECT 1 + \"x\" FROM c WHERE 1",
      "SELECT 1 + \"value\" FROM json_each('[1]') WHERE \"json\" = '[1]' AND 1",
      "SELECT 1 + \"rate\", 1 + \"plain\" FROM rates, over WHERE 1"};
  sqlite3 *db = *state;
  make_sales(db);
  run(db, "ATTACH '' AS aux; CREATE TABLE aux.rates(rate); INSERT INTO rates VALUES (2);"
          "CREATE VIEW over(plain) AS SELECT 5");
  for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
    char *query = repeated(queries[i], " AND \"a%d\" < \"b%d\"", 20, "");
    run(db, "SELECT mv_create('v', %Q, 'replace', 1)", query);
    expect_view_equals(db, "v", query);
    sqlite3_free(query);
  }
}

static void a_database_may_have_10000_views(void **state) {
  sqlite3 *db = *state;
  run(db,
      "SELECT mv_create('v', 'SELECT 1', 'build', 0);"
      "WITH n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 9999)"
      " INSERT INTO _mv_views(id, name, query, settled_query, columns, mode, cadence, pinned, lookback, timeout)"
      " SELECT i, 'v' || i, query, settled_query, columns, mode, cadence, pinned, lookback, timeout FROM n, _mv_views;"
      "UPDATE _mv_meta SET last_view_id = 9999; SELECT mv_create('last', 'SELECT 1')");
  expect_error(db, "10,000", "SELECT mv_create('more', 'SELECT 1')");
  expect(db, "10000", "SELECT count(next_due_at) FROM mv_views");
  run(db, "SELECT mv_drop('v'); SELECT mv_create('more', 'SELECT 1')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_query_may_have_a_megabyte),
      database_test(a_query_may_nest_200_deep),
      database_test(a_query_may_have_1990_columns),
      database_test(thousands_of_double_quoted_strings_need_few_compilations),
      database_test(names_among_many_strings_stay_names),
      database_test(a_database_may_have_10000_views),
  };
  sqlite3_hard_heap_limit64(HEAP_CAP);
  return cmocka_run_group_tests_name("limits", tests, NULL, NULL);
}
