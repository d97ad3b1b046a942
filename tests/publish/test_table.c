/* The published table: its columns, its order, and what users attach to it. */
#include "support/database.h"

#define COLUMNS "SELECT group_concat(name || ':' || type, ' ') FROM pragma_table_info('v')"
#define COUNTS                                                                                     \
  "SELECT rows_inserted, rows_updated, rows_deleted FROM mv_runs ORDER BY id DESC LIMIT 1"
#define REFRESH "SELECT mv_refresh('v')"
#define LOG_WRITES                                                                                 \
  "CREATE TABLE log(entry);"                                                                       \
  "CREATE TRIGGER i AFTER INSERT ON v BEGIN INSERT INTO log VALUES ('+' || new.code); END;"        \
  "CREATE TRIGGER d AFTER DELETE ON v BEGIN INSERT INTO log VALUES ('-' || old.code); END;"        \
  "CREATE TRIGGER u AFTER UPDATE ON v BEGIN INSERT INTO log VALUES (old.code || '>' || new.code); END;"
#define SWAP "UPDATE t SET code = iif(id = 1, 'b', 'a') WHERE id < 3;"

static sqlite3 *with_codes(void **state, const char *query, const char *key) {
  run(*state, "PRAGMA foreign_keys = ON; CREATE TABLE t(id INT, code TEXT, n INT);"
              "INSERT INTO t VALUES (1, 'a', 10), (2, 'b', 20), (3, 'c', 30)");
  run(*state, "SELECT mv_create('v', %Q, 'unique_key', %Q)", query, key);
  return *state;
}

static void add_many_rows(sqlite3 *db, int count) {
  run(db,
      "WITH RECURSIVE s(i) AS (SELECT 4 UNION ALL SELECT i + 1 FROM s WHERE i < %d)"
      " INSERT INTO t SELECT i, 'code ' || i, i FROM s",
      count);
}

static void keeps_declared_types_and_value_types(void **state) {
  sqlite3 *db = *state;
  static const char query[] =
      "SELECT t.*, a + 0 AS e, CAST(a AS TEXT) AS f, CAST(1.0 AS NUMERIC) AS g, x FROM t, s";
  run(db, "CREATE TABLE t(a INTEGER PRIMARY KEY, b VARCHAR(20), c DATETIME, d);"
          "INSERT INTO t VALUES (1, '007', '2024-01-01', 1.0), (2, x'00', 5, '1');"
          "CREATE TABLE s(x ANY) STRICT; INSERT INTO s VALUES ('007')");
  run(db, "SELECT mv_create('v', %Q)", query);
  expect(db, "a:INTEGER b:VARCHAR(20) c:DATETIME d: e: f:TEXT g: x:", COLUMNS);
  expect_view_equals(db, "v", query);
  expect(db, "full mode", "SELECT json_extract(mv_refresh('v'), '$.reason')");
}

static void compound_column_loses_an_affinity_that_would_change_values(void **state) {
  static const char query[] = "SELECT n FROM t UNION ALL SELECT code FROM t";
  sqlite3 *db = with_codes(state, query, NULL);
  run(db, "CREATE INDEX by_n ON v(n); INSERT INTO t VALUES (4, '007', 7);" REFRESH);
  expect_view_equals(db, "v", query);
  expect(db, "by_n", "SELECT name FROM pragma_index_list('v')");
  expect(db, "full mode", "SELECT json_extract(mv_refresh('v'), '$.reason')");
}

static void keeps_collations_but_compares_bytes(void **state) {
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(a TEXT COLLATE NOCASE, b); INSERT INTO t VALUES ('x', 1);"
          "SELECT mv_create('v', 'SELECT a, a || '''' AS plain, a COLLATE RTRIM AS r, b FROM t')");
  expect(db, "1|0|1|0", "SELECT a = 'X', plain = 'X', r = 'x ', r = 'X' FROM v");
  run(db, "UPDATE t SET a = 'X';" REFRESH "; UPDATE t SET b = 1.0;" REFRESH);
  expect(db, "X|1.0", "SELECT a, b FROM v");
}

static void names_columns_as_the_query_does(void **state) {
  sqlite3 *db = with_codes(state, "SELECT id, id, ID + 1, \"code\", n AS rowid FROM t", NULL);
  expect(db, "id:INT id:1:INT ID + 1: code:TEXT rowid:INT", COLUMNS);
  run(db, "DELETE FROM t WHERE id = 2;" REFRESH);
  expect(db, "10\n30", "SELECT rowid FROM v");
}

static void writes_only_changed_rows(void **state) {
  sqlite3 *db = with_codes(state, "SELECT code FROM t", NULL);
  run(db, LOG_WRITES REFRESH "; INSERT INTO t VALUES (0, 'a', 0); DELETE FROM t WHERE id = 2");
  run(db, REFRESH "; SELECT mv_refresh('v', 'rebuild', 1)");
  expect(db, "-b\n+a", "SELECT * FROM log");
  expect(db, "a\na\nc", "SELECT * FROM v ORDER BY 1");
}

static void rowids_follow_order_by(void **state) {
  sqlite3 *db = with_codes(state, "SELECT code FROM t ORDER BY n DESC", NULL);
  run(db, "CREATE VIEW w(c) AS SELECT code FROM t ORDER BY n DESC; SELECT mv_materialize('w');"
          "INSERT INTO t VALUES (4, 'd', 25); UPDATE t SET n = 99 WHERE id = 1;" REFRESH
          "; SELECT mv_refresh('w')");
  expect(db, "a\nc\nd\nb", "SELECT code FROM v ORDER BY rowid");
  expect(db, "a\nc\nd\nb", "SELECT c FROM w ORDER BY rowid");
}

static void a_key_turns_changes_into_updates(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", "id");
  run(db, "CREATE TABLE child(id REFERENCES v(id) ON DELETE CASCADE);"
          "INSERT INTO child VALUES (1), (2);"
          "UPDATE t SET code = 'z' WHERE id = 1; UPDATE t SET id = 4 WHERE id = 2;" REFRESH);
  expect(db, "1|1|1", COUNTS);
  expect(db, "1", "SELECT * FROM child");
}

static void a_repeated_key_fails_and_null_keys_do_not(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", "id");
  run(db, "INSERT INTO t VALUES (NULL, 'x', 0), (NULL, 'y', 0);" REFRESH);
  run(db, "INSERT INTO t VALUES (2, 'again', 0)");
  expect_error(db, "'v'*unique_key (id) is repeated*has 2", REFRESH);
  expect(db, "5", "SELECT count(*) FROM v");
}

static void a_unique_index_is_a_key(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", NULL);
  run(db, "CREATE UNIQUE INDEX by_code ON v(upper(code)); UPDATE t SET code = 'A' WHERE id = 1;");
  run(db, REFRESH);
  expect(db, "0|1|0", COUNTS);
  run(db, "INSERT INTO t VALUES (4, 'B', 0)");
  expect_error(db, "UNIQUE constraint failed*drop that index", REFRESH);
  expect(db, "3", "SELECT count(*) FROM v");
}

static void triggers_see_only_real_values_in_a_swap(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", "id");
  run(db, "CREATE UNIQUE INDEX by_code ON v(code); CREATE TABLE child(id REFERENCES v(id));"
          "INSERT INTO child VALUES (1);" LOG_WRITES SWAP REFRESH);
  expect(db, "a>b\nb>a", "SELECT * FROM log");
  expect_error(db, "UNIQUE", "UPDATE v SET code = 'a'");
}

static void triggers_see_only_real_values_when_rows_move(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t ORDER BY n", "id");
  run(db, "CREATE UNIQUE INDEX by_code ON v(code);" LOG_WRITES "UPDATE t SET n = -n;" REFRESH);
  expect(db, "0", "SELECT count(*) FROM log WHERE entry NOT IN ('a>a', 'b>b', 'c>c')");
  expect(db, "c\nb\na", "SELECT code FROM v ORDER BY rowid");
}

static void values_rotate_under_an_expression_index(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", "id");
  run(db, "CREATE UNIQUE INDEX by_n ON v(n + 0); UPDATE t SET n = n %% 30 + 10;" REFRESH);
  expect_view_equals(db, "v", "SELECT * FROM t");
  expect_error(db, "UNIQUE", "UPDATE v SET n = 1");
}

static void values_that_a_foreign_key_refers_to_can_swap(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", "id");
  run(db, "CREATE UNIQUE INDEX by_code ON v(code); CREATE TABLE child(code REFERENCES v(code));"
          "INSERT INTO child VALUES ('a'), ('b'); BEGIN;" SWAP REFRESH);
  expect_view_equals(db, "v", "SELECT * FROM t");
  run(db, "UPDATE t SET code = 'z' WHERE id = 1");
  expect_error(db, "FOREIGN KEY constraint failed", REFRESH);
  expect(db, "0", "PRAGMA defer_foreign_keys");
  expect(db, "b", "COMMIT; SELECT code FROM v WHERE id = 1");
}

static void a_row_that_keeps_its_referenced_value_keeps_its_children(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", "id");
  run(db, "CREATE UNIQUE INDEX by_code ON v(code);"
          "CREATE TABLE child(code REFERENCES v(code) ON DELETE CASCADE);"
          "INSERT INTO child VALUES ('a'); UPDATE t SET id = 9 WHERE id = 1;" REFRESH);
  expect(db, "a", "SELECT * FROM child");
  expect(db, "0|1|0", COUNTS);
}

static void a_trigger_cannot_make_the_table_differ_silently(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", NULL);
  run(db, "CREATE TRIGGER i BEFORE INSERT ON v BEGIN SELECT RAISE(IGNORE); END;"
          "UPDATE t SET n = 0");
  expect_error(db, "a trigger on its table ignored", REFRESH);
  expect(db, "60", "SELECT sum(n) FROM v");
}

static void reshape_keeps_what_applies_and_reports_the_rest(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", "id");
  run(db, LOG_WRITES
      "CREATE INDEX by_code ON v(code); CREATE INDEX by_n ON v(\"n\");"
      "CREATE TRIGGER uses_n AFTER INSERT ON v BEGIN SELECT new.n; END;"
      "CREATE VIEW over AS SELECT code FROM v;"
      "CREATE TABLE child(id REFERENCES v(id) ON DELETE CASCADE); INSERT INTO child VALUES (1);"
      "UPDATE mv_views SET query = 'SELECT code, id, n / 20 AS m FROM t WHERE id < 3'");
  expect(db, "id:INT code:TEXT n:INT", COLUMNS);
  expect(
      db, "dropped the index 'by_n'\ndropped the trigger 'uses_n'",
      "SELECT substr(value, 1, instr(value, ',') - 1) FROM json_each(%Q) WHERE value GLOB 'dropped*'",
      select_text(db, "SELECT json_extract(mv_refresh('v', 'force', 1), '$.warnings')"));
  expect(db, "a|1|0\nb|2|1", "SELECT * FROM v");
  expect(db, "1|2|1",
         "SELECT count(*), (SELECT count(*) FROM over), foreign_keys"
         " FROM child, pragma_foreign_keys");
  expect(db, "-c\na>a\nb>b", "SELECT * FROM log");
  expect(db, "by_code", "SELECT name FROM pragma_index_list('v') WHERE name NOT GLOB '_mv_*'");
}

static void reshape_is_undone_if_it_is_blocked_or_breaks_a_foreign_key(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", NULL);
  run(db, "CREATE UNIQUE INDEX by_code ON v(code); CREATE TABLE child(code REFERENCES v(code));"
          "INSERT INTO child VALUES ('a'); UPDATE mv_views SET query = 'SELECT id FROM t'");
  expect_error(db, "foreign key*child", REFRESH);
  run(db, "UPDATE mv_views SET query = 'SELECT code, 1 AS one FROM t'; INSERT INTO"
          " mv_checks(subject, type, query) VALUES ('v', 'custom_sql', 'SELECT one FROM v')");
  expect_error(db, "blocked", REFRESH);
  expect_view_equals(db, "v", "SELECT * FROM t");
}

static void reload_keeps_indexes(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", "id");
  add_many_rows(db, 3000);
  run(db, "CREATE INDEX by_n ON v(n);" REFRESH "; UPDATE t SET n = -n WHERE id > 9;" REFRESH);
  expect(db, "0|2991|0", COUNTS);
  expect_view_equals(db, "v", "SELECT * FROM t");
  expect(db, "2|ok",
         "SELECT count(*), (SELECT * FROM pragma_integrity_check)"
         " FROM pragma_index_list('v')");
}

static void hand_edits_are_put_right(void **state) {
  static const char *const edits[] = {
      "DELETE FROM v WHERE id = 2",
      "UPDATE v SET n = 'x'",
      "INSERT INTO v(rowid, id) VALUES (9223372036854775807, 7), (-5, 8)",
      "ALTER TABLE v ADD COLUMN extra",
      "ALTER TABLE v RENAME COLUMN n TO m",
      "ALTER TABLE v DROP COLUMN code",
      "DROP TABLE v; CREATE TABLE v(id INT PRIMARY KEY, code TEXT, n INT) WITHOUT ROWID",
      "DROP TABLE v; CREATE TABLE child(id REFERENCES v(id))",
  };
  sqlite3 *db = with_codes(state, "SELECT * FROM t ORDER BY id", "id");
  for (size_t i = 0; i < sizeof edits / sizeof *edits; i++) {
    run(db, "%s", edits[i]);
    assert_true(select_int(db, "SELECT mv_verify('v')") > 0);
    run(db, REFRESH);
    expect(db, "1|a|10\n2|b|20\n3|c|30", "SELECT * FROM v");
    expect(db, "0", "SELECT mv_verify('v')");
  }
}

static void verify_counts_rows_on_one_side_only(void **state) {
  sqlite3 *db = with_codes(state, "SELECT * FROM t", NULL);
  expect(db, "2", "UPDATE t SET n = 0 WHERE id = 1; SELECT mv_verify('v')");
  expect(db, "3", "INSERT INTO t SELECT * FROM t WHERE id = 2; SELECT mv_verify('v')");
}

static void spills_past_the_memory_setting(void **state) {
  sqlite3 *db = with_codes(state, "SELECT id, printf('%200s', code) AS code FROM t", NULL);
  run(db, "UPDATE mv_settings SET value = '64 KB' WHERE key = 'memory';"
          "INSERT INTO mv_checks(subject, type, column_name) VALUES ('v', 'unique', 'code')");
  add_many_rows(db, 30000);
  run(db, REFRESH "; UPDATE t SET rowid = -rowid; UPDATE t SET code = 'a' WHERE id = 9");
  sqlite3_int64 before = sqlite3_memory_used();
  sqlite3_memory_highwater(1);
  expect_error(db, "1 repeated value", REFRESH);
  /* The rows out of step alone come to 12 MB. */
  assert_true(sqlite3_memory_highwater(0) - before < 4500000);
  run(db, "DELETE FROM t WHERE id = 9;" REFRESH);
  expect(db, "0|0|1", COUNTS);
  expect(db, "0", "SELECT mv_verify('v')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(keeps_declared_types_and_value_types),
      database_test(compound_column_loses_an_affinity_that_would_change_values),
      database_test(keeps_collations_but_compares_bytes),
      database_test(names_columns_as_the_query_does),
      database_test(writes_only_changed_rows),
      database_test(rowids_follow_order_by),
      database_test(a_key_turns_changes_into_updates),
      database_test(a_repeated_key_fails_and_null_keys_do_not),
      database_test(a_unique_index_is_a_key),
      database_test(triggers_see_only_real_values_in_a_swap),
      database_test(triggers_see_only_real_values_when_rows_move),
      database_test(values_rotate_under_an_expression_index),
      database_test(values_that_a_foreign_key_refers_to_can_swap),
      database_test(a_row_that_keeps_its_referenced_value_keeps_its_children),
      database_test(a_trigger_cannot_make_the_table_differ_silently),
      database_test(reshape_keeps_what_applies_and_reports_the_rest),
      database_test(reshape_is_undone_if_it_is_blocked_or_breaks_a_foreign_key),
      database_test(reload_keeps_indexes),
      database_test(hand_edits_are_put_right),
      database_test(verify_counts_rows_on_one_side_only),
      database_test(spills_past_the_memory_setting),
  };
  return cmocka_run_group_tests_name("table", tests, NULL, NULL);
}
