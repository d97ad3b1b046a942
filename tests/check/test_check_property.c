/* Each way of running a check must count what its diagnostic query returns on a connection without
 * the extension. MVMOD_CASES and MVMOD_SEED make a longer or different run. */
#include "support/database.h"

static const char *const types[] = {"",
                                    "INT",
                                    "TEXT",
                                    "REAL",
                                    "NUMERIC",
                                    "BLOB",
                                    "TEXT COLLATE NOCASE",
                                    "COLLATE NOCASE",
                                    "TEXT COLLATE RTRIM",
                                    "INT COLLATE RTRIM",
                                    "TEXT COLLATE by_length"};

static const char *const values[] = {"NULL",
                                     "NULL",
                                     "0",
                                     "1",
                                     "1.0",
                                     "2",
                                     "2.5",
                                     "-1",
                                     "'1'",
                                     "'1.0'",
                                     "' 1'",
                                     "'1 '",
                                     "'01'",
                                     "'1e0'",
                                     "'2.5'",
                                     "'a'",
                                     "'A'",
                                     "'a '",
                                     "'b'",
                                     "''",
                                     "' '",
                                     "x''",
                                     "x'61'",
                                     "x'31'",
                                     "'true'",
                                     "'FALSE'",
                                     "9e999",
                                     "'é'",
                                     "'É'",
                                     "'1x'",
                                     "70000000",
                                     "70000000.0",
                                     "9007199254740993",
                                     "9007199254740992.0",
                                     "'9007199254740993'",
                                     "9223372036854775807",
                                     "9223372036854775808.0"};

/* The clock stands at 2024-03-01 12:00:00, so most of these lie at or beside a boundary. */
static const char *const times[] = {"NULL",
                                    "''",
                                    "char(9)",
                                    "'2024-02'",
                                    "'2024-03'",
                                    "'2024-02-29'",
                                    "'2024-03-01'",
                                    "'2024-03-01 11'",
                                    "'2024-03-01T11:00'",
                                    "'2024-03-01 11:00:00'",
                                    "' 2024-03-01t11:00:00z '",
                                    "'2024-03-01 10:59:59.999999'",
                                    "'2024-03-01 11:00:00.0000009'",
                                    "'2024-03-01 13:00:00+02:00'",
                                    "'2024-03-01 12:59:59 +0200'",
                                    "'2024-03-01T06:00-05'",
                                    "'2024-03-01 05:29:59.5-05:30'",
                                    "'2024-03-01 11:00:00 UTC'",
                                    "'2024-02-29 24:00:00'",
                                    "'1969-12-31 23:59:59.5'",
                                    "'2030-01-01'",
                                    "1709290800",
                                    "1709290799",
                                    "'1709290800'",
                                    "1709290799.9999",
                                    "1709290800000",
                                    "1709290799999999",
                                    "2460370.9583333",
                                    "'2460371.0'",
                                    "2460371",
                                    "0",
                                    "-1.5"};

static const char *const bad_times[] = {"'soon'",
                                        "'now'",
                                        "'12:30'",
                                        "'2024-02-30'",
                                        "'2023-02-29 10:00'",
                                        "'2024-13'",
                                        "'2024-3-1'",
                                        "'2024-03-01Z'",
                                        "'2024-03-01 25:00'",
                                        "'2024-03-01 10:60'",
                                        "'2024-03-01 10:00:00.'",
                                        "'2024-03-01 10:00:00.1.2'",
                                        "'2024-03-01x10:00'",
                                        "'2024-03-01 10:00+15:00'",
                                        "'2024-03-01 10:00 CET'",
                                        "'2024-03-01 1'",
                                        "'2024-03-01T'",
                                        "'2024-03-01  10:00'",
                                        "'03/01/2024'",
                                        "1e18",
                                        "9e999",
                                        "x''",
                                        "CAST('2024-03-01' AS BLOB)"};

/* Type, column, query, and the members of the options. */
static const char *const checks[] = {
    "'not_null', 'a', NULL, ''",
    "'not_null', 'b', NULL, '\"blank\": true,'",
    "'unique', 'a', NULL, ''",
    "'unique', NULL, NULL, '\"columns\": [\"a\", \"b\"],'",
    "'accepted_values', 'a', NULL, '\"values\": [1, \"a\", 2.5, \"\", 9007199254740993],'",
    "'accepted_values', 'b', NULL, '\"values\": [\"1\", \"A \", \"01\", \"é\", 7e7],'",
    "'accepted_values', 'a', NULL, '\"values\": [1.0],'",
    "'accepted_values', 'b', NULL, '\"values\": [true, false, \"b\"],'",
    "'relationships', 'a', NULL, '\"to\": \"parent\", \"to_column\": \"k\",'",
    "'relationships', 'b', NULL, '\"to\": \"parent\", \"to_column\": \"id\",'",
    ("'relationships', 'b', NULL, '\"to\": \"parent\", \"to_column\": \"k\","
     " \"to_time_column\": \"at\", \"to_recent\": \"1h\",'"),
    "'relationships', 'a', NULL, '\"to\": \"v\", \"to_column\": \"b\",'",
    "'row_count', NULL, NULL, '\"min\": 10, \"max\": 20,'",
    "'freshness', 'at', NULL, '\"max_age\": \"1h\",'",
    "'range', 'a', NULL, '\"min\": 1, \"max\": 2.5,'",
    "'range', 'b', NULL, '\"min\": \"a\",'",
    "'range', 'at', NULL, '\"min\": \"2024-03\", \"max\": \"2024-03-01 11:00\",'",
    "'expression', NULL, 'a = b OR b > ''1''', ''",
};

static const char *const filters[] = {"", "", "\"where\": \"a <> 1 OR b = 'a'\",",
                                      "\"time_column\": \"at\", \"recent\": \"1h\",",
                                      "\"where\": \"b IN (SELECT k FROM parent)\","};

static int compare_lengths(void *unused, int left_size, const void *left, int right_size,
                           const void *right) {
  (void)unused, (void)left, (void)right;
  return left_size - right_size;
}

/* The same in-memory database, with mvmod and without. */
static sqlite3 *connect(sqlite3 *(*open)(const char *)) {
  sqlite3 *db = open("file:/checks?vfs=memdb");
  sqlite3_create_collation(db, "by_length", SQLITE_UTF8, NULL, compare_lengths);
  return db;
}

static void fill_table(sqlite3 *db, const char *insert, uint64_t *seed) {
  for (unsigned i = random_below(seed, 30); i > 0; i--) {
    const char *a = random_of(seed, values);
    const char *b = random_of(seed, values);
    run(db, insert, a, b, random_of(seed, times));
  }
}

static void make_subjects(sqlite3 *db, uint64_t *seed) {
  const char *a = random_of(seed, types);
  const char *b = random_of(seed, types);
  run(db, "CREATE TABLE t(a %s, b %s, at %s)", a, b, types[random_below(seed, 5)]);
  run(db, "CREATE TABLE parent(id INTEGER PRIMARY KEY, k %s, unused, at)", random_of(seed, types));
  if (random_below(seed, 2)) run(db, "CREATE INDEX by_k ON parent(k); CREATE INDEX by_a ON t(a)");
  fill_table(db, "INSERT INTO t VALUES (%s, %s, %s)", seed);
  fill_table(db, "INSERT INTO parent VALUES (NULL, %s, %s, %s)", seed);
  run(db, "CREATE VIEW plain AS SELECT * FROM t; SELECT mv_clock('2024-03-01 12:00:00');"
          "SELECT mv_create('v', 'SELECT * FROM t', 'build', 0)");
  if (random_below(seed, 2)) run(db, "UPDATE mv_settings SET value = '64 KB' WHERE key = 'memory'");
}

/* A text bound on a column of numbers is refused, so that one is left out. */
#define B_HOLDS_NUMBERS                                                                            \
  "(SELECT type IN ('INT', 'REAL') FROM pragma_table_info('t') WHERE name = 'b')"

static void add_checks(sqlite3 *db, uint64_t *seed) {
  for (int i = 0; i < (int)(sizeof checks / sizeof *checks); i++)
    run(db,
        "WITH c(type, col, query, options) AS (VALUES (%s))"
        " INSERT INTO mv_checks(subject, name, type, column_name, query, options, severity)"
        " SELECT value, value || ' %d', c.type, col, query, '{' || rtrim(options || %Q, ',') || '}',"
        " 'warning' FROM c, json_each('[\"v\", \"t\", \"plain\"]')"
        " WHERE NOT (c.type = 'range' AND col = 'b' AND " B_HOLDS_NUMBERS ")",
        checks[i], i, random_of(seed, filters));
}

static void expect_counts_of_diagnostics(sqlite3 *plain) {
  sqlite3_stmt *row = NULL;
  sqlite3_prepare_v2(plain,
                     "SELECT diagnostic_sql, coalesce(failures, status = 'failed'), check_name,"
                     " error FROM _mv_check_runs",
                     -1, &row, NULL);
  size_t results = 0;
  for (; sqlite3_step(row) == SQLITE_ROW; results++) {
    const unsigned char *name = sqlite3_column_text(row, 2);
    if (sqlite3_column_text(row, 3)) fail_msg("%s: %s", name, sqlite3_column_text(row, 3));
    int64_t count = select_int(plain, "SELECT count(*) FROM (%s)", sqlite3_column_text(row, 0));
    if (count != sqlite3_column_int64(row, 1))
      fail_msg(
          "%s counted %d, its SQL %d:\n%.200s\n%s", name, sqlite3_column_int(row, 1), (int)count,
          sqlite3_column_text(row, 0),
          select_text(plain, "SELECT sql FROM sqlite_master WHERE tbl_name IN ('t', 'parent')"));
  }
  sqlite3_finalize(row);
  size_t left_out = (size_t)select_int(plain, "SELECT " B_HOLDS_NUMBERS);
  assert_int_equal(results, 3 * (sizeof checks / sizeof *checks - left_out));
}

/* The diagnostics then read the query in place of the table. */
static void block_with_a_computed_column(sqlite3 *db) {
  run(db, "DELETE FROM _mv_check_runs; UPDATE mv_checks SET severity = 'error' WHERE subject = 'v';"
          "UPDATE mv_views SET query = 'SELECT coalesce(a, b) AS a, b, at FROM t';"
          "SELECT mv_audit('t'); SELECT mv_audit('plain'); SELECT mv_refresh('v', 'raise', 0)");
}

static void counts_equal_those_of_the_diagnostics(void **state) {
  (void)state;
  for (long i = 0; i < setting_or("MVMOD_CASES", 25); i++) {
    uint64_t seed = (uint64_t)(setting_or("MVMOD_SEED", 1) * 1000000 + i);
    sqlite3 *db = connect(open_database);
    sqlite3 *plain = connect(open_plain);
    make_subjects(db, &seed);
    add_checks(db, &seed);
    run(db, "SELECT mv_refresh('v'); SELECT mv_audit('t'); SELECT mv_audit('plain')");
    expect_counts_of_diagnostics(plain);
    expect(db, "",
           "SELECT group_concat(check_name) FROM mv_check_runs"
           " GROUP BY substr(check_name, instr(check_name, ' '))"
           " HAVING count(DISTINCT quote(failures) || quote(observed)) > 1");
    block_with_a_computed_column(db);
    expect_counts_of_diagnostics(plain);
    close_database(plain);
    close_database(db);
  }
}

static void a_value_that_is_no_timestamp_blocks_and_is_listed(void **state) {
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(at); SELECT mv_create('v', 'SELECT * FROM t');"
          "INSERT INTO mv_checks(subject, type, column_name, options) VALUES"
          " ('v', 'freshness', 'at', '{\"max_age\": \"100 years\"}'),"
          " ('v', 'range', 'at', '{\"max\": \"2100-01-01\"}'),"
          " ('v', 'unique', 'at', '{\"time_column\": \"at\", \"recent\": \"1d\"}')");
  for (size_t i = 0; i < sizeof times / sizeof *times; i++)
    run(db, "INSERT INTO t VALUES (%s)", times[i]);
  for (size_t i = 0; i < sizeof bad_times / sizeof *bad_times; i++) {
    run(db, "REPLACE INTO t(rowid, at) VALUES (0, %s)", bad_times[i]);
    expect_error(db, "blocked by*is not a timestamp", "SELECT mv_refresh('v')");
    expect(db, "failed|1\nfailed|1\nfailed|1",
           "SELECT status, (SELECT count(*) FROM mv_failing_rows(r.id)) FROM mv_check_runs r"
           " WHERE run_id = (SELECT max(id) FROM mv_runs) -- %s",
           bad_times[i]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(counts_equal_those_of_the_diagnostics),
      database_test(a_value_that_is_no_timestamp_blocks_and_is_listed)};
  return cmocka_run_group_tests_name("check property", tests, NULL, NULL);
}
