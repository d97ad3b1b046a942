/* Writes and migrations that a tracked view's triggers see only in part, or not at all. */
#define SQLITE_ENABLE_SESSION
#include "support/database.h"

#include <string.h>

/* Not every SQLite has sessions. */
#pragma weak sqlite3session_create
#pragma weak sqlite3session_attach
#pragma weak sqlite3session_changeset
#pragma weak sqlite3session_delete
#pragma weak sqlite3changeset_apply

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void track(sqlite3 *db, const char *query) {
  run(db,
      "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan';"
      "SELECT mv_create('v', %Q, 'mode', 'tracked')",
      query);
}

static void expect_refreshed(sqlite3 *db, const char *query) {
  run(db, "SELECT mv_refresh('v')");
  expect_view_equals(db, "v", query);
}

static void expect_kind(sqlite3 *db, const char *kind, const char *query) {
  expect_refreshed(db, query);
  expect(db, kind, "SELECT iif(kind = %Q, kind, reason) FROM mv_runs ORDER BY id DESC LIMIT 1",
         kind);
}

static const char scores[] =
    "CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, rank INT DEFAULT 1, score INT);"
    "INSERT INTO t VALUES (1, 'a', 3, 10), (2, 'b', 2, 20), (3, 'c', 2, 30)";

static void a_migration_that_ends_in_the_same_schema_is_noticed(void **state) {
  static const char *const migrations[] = {
      "ALTER TABLE t DROP COLUMN score; ALTER TABLE t ADD COLUMN score INT",
      "ALTER TABLE t DROP COLUMN score; SELECT mv_refresh('other'); CREATE TABLE a(x); ALTER TABLE t ADD COLUMN score INT",
      "ALTER TABLE t DROP COLUMN score; ALTER TABLE t ADD COLUMN score INT; UPDATE t SET score = id WHERE id < 3",
      "ALTER TABLE t ADD COLUMN cents INT; UPDATE t SET cents = score * 100; ALTER TABLE t DROP COLUMN score; ALTER TABLE t RENAME cents TO score",
      "ALTER TABLE t DROP COLUMN rank; ALTER TABLE t DROP COLUMN score; ALTER TABLE t ADD COLUMN rank INT DEFAULT 1; ALTER TABLE t ADD COLUMN score INT; UPDATE t SET score = id * 10",
      "ALTER TABLE v DROP COLUMN score; ALTER TABLE v ADD COLUMN \"score\" INT"};
  /* A column can be dropped only if it is not logged, and so only if it is read by a whole part. */
  static const char *const queries[] = {
      "SELECT id, score FROM t LIMIT -1 OFFSET 1",
      "SELECT id, rank, score FROM t LIMIT -1 OFFSET 1",
      "SELECT id, r, score FROM (SELECT id, rank + 1 AS r, score FROM t LIMIT -1 OFFSET 1) WHERE score > 15"};
  (void)state;
  for (size_t i = 0; i < COUNT(migrations) * COUNT(queries); i++) {
    sqlite3 *db = open_database(":memory:");
    const char *query = queries[i % COUNT(queries)];
    run(db, "%s; SELECT mv_create('other', 'SELECT 1')", scores);
    track(db, query);
    run(db, "%s", migrations[i / COUNT(queries)]);
    expect_refreshed(db, query);
    expect_kind(db, "unchanged", query);
    close_database(db);
  }
}

static void triggers_that_were_taken_off_and_put_back_are_noticed(void **state) {
  static const char query[] = "SELECT id, score FROM t";
  static const char triggers[] = "FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 't'";
  sqlite3 *db = *state;
  run(db, "%s", scores);
  track(db, query);
  char *script = sqlite3_mprintf(
      "%s", select_text(
                db,
                "SELECT group_concat('DROP TRIGGER ' || name, ';') || '; UPDATE t SET score = -id;'"
                " || group_concat(sql, ';') %s",
                triggers));
  run(db, "%s", script);
  sqlite3_free(script);
  expect_refreshed(db, query);
}

static void ddl_that_leaves_a_source_alone_needs_no_full_run(void **state) {
  static const char *const scripts[] = {
      "CREATE TABLE a(x); CREATE INDEX b ON a(x); CREATE VIEW c AS SELECT 1; CREATE INDEX d ON t(name)",
      "CREATE TABLE staging(x); DROP TABLE staging",
      "SELECT mv_create('w', 'SELECT count(*) FROM a', 'mode', 'tracked'); SELECT mv_drop('w')",
      "BEGIN; SELECT mv_create('w', 'SELECT x FROM a', 'mode', 'tracked'); COMMIT",
      "ALTER TABLE a ADD COLUMN y"};
  static const char query[] = "SELECT id, score FROM t";
  sqlite3 *db = *state;
  run(db, "%s", scores);
  track(db, query);
  for (size_t i = 0; i < COUNT(scripts); i++) {
    run(db, "%s; UPDATE t SET score = score + 1 WHERE id = 1", scripts[i]);
    expect_kind(db, "incremental", query);
  }
}

/* Gives the two keys in turn, as random() might. */
static void next_key(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  sqlite3_result_value(call, argv[(*(int *)sqlite3_user_data(call))++ % 2]);
}

static void a_key_that_is_evaluated_twice_loses_no_row(void **state) {
  static const char *const keys[] = {"NULL", "5", "15", "20", "30", "31", "99"};
  static const char *const preludes[] = {
      "", "DELETE FROM t WHERE id = 30",
      "CREATE TRIGGER stamp AFTER INSERT ON t BEGIN UPDATE t SET v = v * 2 WHERE id = NEW.id; END"};
  static const char query[] = "SELECT count(*), sum(v) FROM t";
  (void)state;
  for (size_t i = 0; i < COUNT(keys) * COUNT(keys) * COUNT(preludes); i++) {
    sqlite3 *db = open_database(":memory:");
    int calls = 0;
    sqlite3_create_function(db, "either", 2, SQLITE_UTF8, &calls, next_key, NULL, NULL);
    run(db,
        "CREATE TABLE t(id INTEGER PRIMARY KEY, v INT); INSERT INTO t VALUES (10, 1), (20, 2), (30, 4)");
    track(db, query);
    run(db, "%s; INSERT OR REPLACE INTO t VALUES (either(%s, %s), 100)",
        preludes[i / COUNT(keys) / COUNT(keys)], keys[i / COUNT(keys) % COUNT(keys)],
        keys[i % COUNT(keys)]);
    expect_refreshed(db, query);
    close_database(db);
  }
}

static void random_keys_lose_no_row(void **state) {
  static const char query[] = "SELECT g, count(*), sum(v) FROM t GROUP BY g";
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, g INT, v INT)");
  track(db, query);
  for (int i = 0; i < 60; i++) {
    run(db, "INSERT OR REPLACE INTO t VALUES (abs(random()) %% %s, %d, %d)",
        i < 30 ? "12" : "1000000000000000", i % 3, i);
    expect_refreshed(db, query);
  }
}

static void keys_out_of_order_stay_incremental(void **state) {
  static const char query[] = "SELECT count(*), sum(v) FROM t";
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE t(id INTEGER PRIMARY KEY, v INT); INSERT INTO t VALUES (10, 1), (20, 2);"
      "CREATE TRIGGER stamp AFTER INSERT ON t BEGIN UPDATE t SET v = v * 2 WHERE id = NEW.id; END");
  track(db, query);
  run(db,
      "INSERT INTO t VALUES (5, 4); REPLACE INTO t VALUES (20, 8); INSERT OR IGNORE INTO t VALUES (10, 3)");
  expect_kind(db, "incremental", query);
  run(db, "DELETE FROM t WHERE id = 20; INSERT INTO t(v) VALUES (16)");
  expect_kind(db, "incremental", query);
}

static void a_default_that_replaces_a_null_may_displace_a_row(void **state) {
  static const char *const tables[] = {
      "t(k INT NOT NULL DEFAULT (abs(random()) % 3) PRIMARY KEY, v INT) WITHOUT ROWID",
      "t(k INT NOT NULL DEFAULT (abs(random()) % 3) UNIQUE, v INT)",
      "t(k INT NOT NULL DEFAULT 1, v INT, twice AS (k * 2) UNIQUE)"};
  static const char query[] = "SELECT count(*), sum(v) FROM t";
  (void)state;
  for (size_t i = 0; i < COUNT(tables); i++) {
    sqlite3 *db = open_database(":memory:");
    run(db, "CREATE TABLE %s", tables[i]);
    track(db, query);
    for (int j = 0; j < 20; j++) {
      run(db, "INSERT OR REPLACE INTO t(k, v) VALUES (NULL, %d)", j);
      expect_refreshed(db, query);
      run(db, "INSERT OR REPLACE INTO t(v) VALUES (%d)", 100 + j);
      expect_kind(db, "incremental", query);
    }
    close_database(db);
  }
}

static void stream(sqlite3 *db, const char *column, int rowid, const char *bytes) {
  sqlite3_blob *blob = NULL;
  assert_int_equal(sqlite3_blob_open(db, "main", "t", column, rowid, 1, &blob), SQLITE_OK);
  assert_int_equal(sqlite3_blob_write(blob, bytes, (int)strlen(bytes), 0), SQLITE_OK);
  assert_int_equal(sqlite3_blob_close(blob), SQLITE_OK);
}

static void a_write_through_a_blob_handle_is_not_missed(void **state) {
  static const char *const types[] = {"BLOB", "", "LONGBLOB"};
  static const char *const queries[] = {
      "SELECT id, hex(b) FROM t", "SELECT * FROM t", "SELECT count(*) FROM t WHERE b > x'30'",
      "SELECT count(DISTINCT b), max(b) FROM t", "SELECT hex(b) FROM (SELECT * FROM t) LIMIT 5"};
  (void)state;
  for (size_t i = 0; i < COUNT(types) * COUNT(queries); i++) {
    sqlite3 *db = open_database(":memory:");
    const char *query = queries[i % COUNT(queries)];
    run(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, b %s); INSERT INTO t VALUES (1, NULL)",
        types[i / COUNT(queries)]);
    track(db, query);
    run(db, "INSERT INTO t VALUES (2, zeroblob(2))");
    expect_refreshed(db, query);
    stream(db, "b", 2, "ab");
    expect_refreshed(db, query);
    stream(db, "b", 2, "cd");
    expect_refreshed(db, query);
    close_database(db);
  }
}

static void a_blob_that_no_handle_can_change_for_the_view_stays_incremental(void **state) {
  static const char *const queries[] = {
      "SELECT id, name FROM t", "SELECT id, length(b), typeof(t.b) FROM t WHERE b IS NOT NULL",
      "SELECT name, count(b) FROM t GROUP BY 1", "SELECT id, hex(uuid) FROM t"};
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, b BLOB, uuid BLOB UNIQUE)");
  for (size_t i = 0; i < COUNT(queries); i++) {
    track(db, queries[i]);
    run(db, "INSERT INTO t(name, b, uuid) VALUES ('a', zeroblob(2), randomblob(16))");
    stream(db, "b", 1, "ab");
    expect_kind(db, "incremental", queries[i]);
    run(db, "SELECT mv_drop('v')");
  }
}

static void a_blob_can_be_written_once_its_index_is_gone(void **state) {
  static const char query[] = "SELECT hex(b) FROM t";
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(b); INSERT INTO t VALUES (x'3131'); CREATE INDEX by_b ON t(b)");
  track(db, query);
  run(db, "DROP INDEX by_b");
  stream(db, "b", 1, "22");
  expect_refreshed(db, query);
  stream(db, "b", 1, "33");
  expect_refreshed(db, query);
}

static void a_check_sees_a_blob_of_its_target_change(void **state) {
  sqlite3 *db = *state;
  run(db, "CREATE TABLE t(b BLOB); INSERT INTO t VALUES (x'3131');"
          "CREATE TABLE s(b BLOB UNIQUE); INSERT INTO s VALUES (x'3131')");
  track(db, "SELECT b FROM s");
  run(db,
      "INSERT INTO mv_checks(subject, type, column_name, options) VALUES"
      " ('v', 'relationships', 'b', '{\"to\": \"t\", \"to_column\": \"b\"}'); SELECT mv_refresh('v')");
  stream(db, "b", 1, "22");
  expect_error(db, "blocked", "SELECT mv_refresh('v')");
}

/* The user's trigger is made before mvmod's or after, and on either connection. */
static void a_trigger_that_edits_its_row_may_displace_another(void **state) {
  static const char *const bodies[] = {
      "BEFORE UPDATE OF a ON t BEGIN UPDATE t SET b = 2 WHERE id = OLD.id; END",
      "BEFORE UPDATE OF a ON t WHEN OLD.id = 1 BEGIN UPDATE t SET b = 1 WHERE id = 2; END",
      "AFTER UPDATE OF a ON t BEGIN UPDATE t SET b = 2 WHERE id = OLD.id; END"};
  static const char *const queries[] = {"SELECT id, v FROM t", "SELECT sum(v) FROM t"};
  (void)state;
  for (size_t i = 0; i < COUNT(bodies) * 6; i++) {
    const char *path = scratch_path();
    sqlite3 *db = open_database(path);
    sqlite3 *app = open_plain(path);
    const char *query = queries[i % 2];
    size_t when = i / 2 % 3;
    run(db,
        "PRAGMA synchronous = OFF; CREATE TABLE t(id INTEGER PRIMARY KEY, a INT, b INT, v INT, UNIQUE(a, b));"
        "INSERT INTO t VALUES (1, 1, 1, 1), (2, 2, 2, 10), (3, 3, 3, 100)");
    if (when == 0) run(app, "CREATE TRIGGER edit %s", bodies[i / 6]);
    track(db, query);
    if (when > 0) run(app, "CREATE %s TRIGGER edit %s", when == 2 ? "TEMP" : "", bodies[i / 6]);
    expect_refreshed(db, query);
    run(app, "UPDATE OR REPLACE t SET a = 2 WHERE id = 1");
    expect(db, "2", "SELECT count(*) FROM t");
    expect_refreshed(db, query);
    close_database(app);
    close_database(db);
  }
}

static int resolve_conflict(void *policy, int conflict, sqlite3_changeset_iter *change) {
  (void)change;
  bool can_replace = conflict == SQLITE_CHANGESET_DATA || conflict == SQLITE_CHANGESET_CONFLICT;
  return can_replace ? *(int *)policy : SQLITE_CHANGESET_OMIT;
}

static void replicate(sqlite3 *from, const char *script, sqlite3 *to, int policy) {
  sqlite3_session *session = NULL;
  void *changeset = NULL;
  int size = 0;
  assert_int_equal(sqlite3session_create(from, "main", &session), SQLITE_OK);
  assert_int_equal(sqlite3session_attach(session, NULL), SQLITE_OK);
  run(from, "%s", script);
  assert_int_equal(sqlite3session_changeset(session, &size, &changeset), SQLITE_OK);
  sqlite3session_delete(session);
  assert_int_equal(sqlite3changeset_apply(to, size, changeset, NULL, resolve_conflict, &policy),
                   SQLITE_OK);
  sqlite3_free(changeset);
}

static void a_changeset_of_every_table_leaves_no_stale_row(void **state) {
  static const char *const scripts[] = {
      "UPDATE t SET score = score + 1 WHERE id < 3",
      "UPDATE t SET score = score + 1 WHERE id < 3; SELECT mv_refresh('v')",
      "INSERT INTO t VALUES (9, 'z', 7, 5); SELECT mv_refresh('v')",
      "DELETE FROM t WHERE id = 1; SELECT mv_refresh('v'); UPDATE t SET score = 0 WHERE id = 2"};
  static const char *const local[] = {
      "", "UPDATE t SET score = 99 WHERE id = 3",
      "UPDATE t SET score = 99 WHERE id = 3; SELECT mv_refresh('v')"};
  static const char *const queries[] = {"SELECT id, score FROM t",
                                        "SELECT rank, sum(score) FROM t GROUP BY 1"};
  (void)state;
  if (!sqlite3session_create) {
    skip();
    return;
  }
  for (size_t i = 0; i < COUNT(scripts) * COUNT(local) * 4; i++) {
    sqlite3 *copies[] = {open_database(":memory:"), open_database(":memory:")};
    const char *query = queries[i % 2];
    for (int j = 0; j < 2; j++) {
      run(copies[j], "%s", scores);
      track(copies[j], query);
    }
    run(copies[1], "%s", local[i / 4 % COUNT(local)]);
    replicate(copies[0], scripts[i / 4 / COUNT(local)], copies[1],
              i / 2 % 2 ? SQLITE_CHANGESET_REPLACE : SQLITE_CHANGESET_OMIT);
    expect_refreshed(copies[1], query);
    run(copies[1], "UPDATE t SET score = score * 2");
    expect_kind(copies[1], "incremental", query);
    for (int j = 0; j < 2; j++) close_database(copies[j]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_migration_that_ends_in_the_same_schema_is_noticed),
      database_test(triggers_that_were_taken_off_and_put_back_are_noticed),
      database_test(ddl_that_leaves_a_source_alone_needs_no_full_run),
      cmocka_unit_test(a_key_that_is_evaluated_twice_loses_no_row),
      database_test(random_keys_lose_no_row),
      database_test(keys_out_of_order_stay_incremental),
      cmocka_unit_test(a_default_that_replaces_a_null_may_displace_a_row),
      cmocka_unit_test(a_write_through_a_blob_handle_is_not_missed),
      database_test(a_blob_that_no_handle_can_change_for_the_view_stays_incremental),
      database_test(a_blob_can_be_written_once_its_index_is_gone),
      database_test(a_check_sees_a_blob_of_its_target_change),
      cmocka_unit_test(a_trigger_that_edits_its_row_may_displace_another),
      cmocka_unit_test(a_changeset_of_every_table_leaves_no_stale_row),
  };
  return cmocka_run_group_tests_name("change capture", tests, NULL, NULL);
}
