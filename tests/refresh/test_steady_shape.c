/* Another SQLite version, or a connection's pragmas, reshape and rename nothing. */
#include "support/watermark.h"

static const char *const modes[] = {"full", "tracked", "incremental"};

static void create_in_mode(sqlite3 *db, const char *query, const char *mode) {
  run(db, "SELECT mv_create('m', %Q, 'mode', %Q, 'incremental_column', 'id', 'unique_key', 'id')",
      query, mode);
}

/* Gives m the columns that another version, or other settings, would have given it. */
static void remake_table(sqlite3 *db, const char *columns) {
  run(db,
      "CREATE TABLE copy AS SELECT * FROM m; DROP TABLE m; CREATE TABLE \"m\"(%s);"
      "INSERT INTO m SELECT * FROM copy; DROP TABLE copy",
      columns);
}

static void expect_columns(sqlite3 *db, const char *expected) {
  expect(db, expected,
         "SELECT rtrim(substr(sql, instr(sql, '(') + 1), ')') FROM sqlite_master WHERE name = 'm'");
}

static void create_sources(sqlite3 *db, const char *type) {
  run(db,
      "DROP TABLE IF EXISTS a; DROP TABLE IF EXISTS b; CREATE TABLE a(id INT, s %s, i INT);"
      "CREATE TABLE b(id INT, s %s, i INT); INSERT INTO a(id) VALUES (1), (2); INSERT INTO b(id) VALUES (3)",
      type, type);
}

static void the_types_of_another_version_stay(void **state) {
  static const char *const cases[][4] = {
      {"NULL", "s", "\"id\" INT, \"x\"", "\"id\" INT, \"x\" TEXT"},
      {"i", "s", "\"id\" INT, \"x\" INT", "\"id\" INT, \"x\""},
      {"CAST(s AS REAL)", "CAST(s AS REAL)", "\"id\" INT, \"x\" REAL", "\"id\" INT, \"x\" NUMERIC"},
      {"s", "s COLLATE NOCASE", "\"id\" INT, \"x\" TEXT",
       "\"id\" INT, \"x\" TEXT COLLATE \"NOCASE\""}};
  sqlite3 *db = *state;
  for (size_t i = 0; i < COUNT_OF(cases) * COUNT_OF(modes) * 4; i++) {
    const char *const *types = cases[i % COUNT_OF(cases)];
    size_t variant = i / COUNT_OF(cases) % 4;
    create_sources(db, "TEXT");
    run(db, "CREATE VIEW arms AS SELECT id, %s AS x FROM a UNION ALL SELECT id, %s FROM b",
        types[0], types[1]);
    create_in_mode(db, "SELECT * FROM arms", modes[i / COUNT_OF(cases) / 4]);
    remake_table(db, types[2 + variant % 2]);
    if (variant / 2) revert_to_format_1(db);
    run(db, "DELETE FROM a WHERE id = 1; SELECT mv_refresh('m'); SELECT mv_refresh('m')");
    expect_columns(db, types[2 + variant % 2]);
    expect(db, "0", "SELECT count(*) FROM mv_runs WHERE reason = 'the columns changed'");
    run(db, "SELECT mv_drop('m'); DROP VIEW arms");
  }
}

static void a_changed_source_type_is_followed(void **state) {
  static const char *const queries[] = {"SELECT id, s FROM a",
                                        "SELECT id, s FROM a UNION ALL SELECT id, s FROM b"};
  sqlite3 *db = *state;
  for (size_t i = 0; i < 2 * COUNT_OF(queries); i++) {
    create_sources(db, "TEXT");
    create_in_mode(db, queries[i / 2], "incremental");
    if (i % 2) revert_to_format_1(db);
    create_sources(db, "REAL");
    run(db, "SELECT mv_refresh('m')");
    expect_columns(db, "\"id\" INT, \"s\" REAL");
    create_sources(db, "TEXT COLLATE NOCASE");
    run(db, "SELECT mv_refresh('m')");
    expect_columns(db, "\"id\" INT, \"s\" TEXT COLLATE \"NOCASE\"");
    run(db, "SELECT mv_drop('m')");
  }
}

static void a_change_to_one_arm_is_followed(void **state) {
  static const char query[] = "SELECT id, s FROM a UNION ALL SELECT id, s FROM b";
  sqlite3 *db = *state;
  create_sources(db, "TEXT");
  create_in_mode(db, query, "full");
  run(db,
      "DROP TABLE a; CREATE TABLE a(id INT, s INT); SELECT mv_refresh('m');"
      "SELECT mv_create('fresh', %Q)",
      query);
  assert_true(same_rows(db, "SELECT * FROM pragma_table_info('m')",
                        "SELECT * FROM pragma_table_info('fresh')"));
}

static void naming_pragmas_rename_nothing(void **state) {
  static const char *const settings[][2] = {{"0", "0"}, {"0", "1"}, {"1", "1"}};
  static const char query[] = "SELECT a.id, x.* FROM a JOIN (SELECT s, i FROM b) x";
  sqlite3 *db = *state;
  create_sources(db, "TEXT");
  for (size_t i = 0; i < COUNT_OF(settings) * COUNT_OF(modes); i++) {
    const char *const *setting = settings[i / COUNT_OF(modes)];
    run(db, "PRAGMA short_column_names = %s; PRAGMA full_column_names = %s", setting[0],
        setting[1]);
    create_in_mode(db, query, modes[i % COUNT_OF(modes)]);
    run(db, "INSERT INTO mv_checks(subject, type, column_name) VALUES ('m', 'unique', 'id');"
            "SELECT mv_refresh('m'); SELECT * FROM mv_attention; SELECT mv_scheduler()");
    expect(db, "0", "SELECT mv_verify('m')");
    expect(db, "[\"id\",\"s\",\"i\"]", "SELECT json_extract(mv_explain(%Q), '$.columns')", query);
    expect(db, setting[0], "PRAGMA short_column_names");
    expect(db, setting[1], "PRAGMA full_column_names");
    run(db, "PRAGMA short_column_names = 1; PRAGMA full_column_names = 0; SELECT mv_refresh('m')");
    expect_columns(db, "\"id\" INT, \"s\" TEXT, \"i\" INT");
    expect(db, "0", "SELECT count(*) FROM mv_runs WHERE reason = 'the columns changed'");
    run(db, "SELECT mv_drop('m')");
  }
}

static void long_names_that_were_published_stay(void **state) {
  static const char columns[] = "\"a.id\" INT, \"b.id\" INT";
  sqlite3 *db = *state;
  create_sources(db, "TEXT");
  run(db, "SELECT mv_create('m', 'SELECT a.id, b.id FROM a, b')");
  remake_table(db, columns);
  revert_to_format_1(db);
  run(db, "INSERT INTO a(id) VALUES (7); SELECT mv_refresh('m')");
  expect_columns(db, columns);
  expect(db, "0|3", "SELECT mv_verify('m'), count(*) FROM m");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(the_types_of_another_version_stay),
      database_test(a_changed_source_type_is_followed),
      database_test(a_change_to_one_arm_is_followed),
      database_test(naming_pragmas_rename_nothing),
      database_test(long_names_that_were_published_stay),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
