/* Databases that sqlite3_deserialize() puts under a connection. */
#include "support/schedule.h"

#include "mvmod.h"

/* An image in which `t` starts at another page, under the same schema version. */
static void deserialize(sqlite3 *db, const char *schema, bool t_first) {
  sqlite3 *source = open_database(":memory:");
  run(source,
      "CREATE TABLE %s(a); CREATE TABLE %s(a); INSERT INTO t VALUES (%d); INSERT INTO u VALUES ('u');"
      "SELECT mv_create('v', 'SELECT * FROM t'); INSERT INTO t VALUES (7)",
      t_first ? "t" : "u", t_first ? "u" : "t", t_first);
  sqlite3_int64 size = 0;
  unsigned char *image = sqlite3_serialize(source, "main", &size, 0);
  close_database(source);
  assert_int_equal(
      sqlite3_deserialize(db, schema, image, size, size,
                          SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE),
      SQLITE_OK);
}

static void a_database_that_is_replaced_under_mvmod_is_refused(void **state) {
  sqlite3 *db = *state;
  run(db, "SELECT mv_version()");
  deserialize(db, "main", true);
  expect(db, "1\n7", "SELECT a FROM v WHERE %d",
         (int)select_int(db, "SELECT mv_refresh('v') NOT NULL"));
  for (int i = 0; i < 2; i++) {
    deserialize(db, "main", i);
    expect_error(db, "sqlite3_deserialize()*new connection", "SELECT mv_refresh('v')");
    assert_int_equal(select_int(db, "SELECT group_concat(a) FROM v"), i);
  }
}

static void an_attached_database_may_be_replaced(void **state) {
  sqlite3 *db = *state;
  run(db, "ATTACH ':memory:' AS aux");
  deserialize(db, "aux", true);
  run(db, "SELECT mv_create('w', 'SELECT * FROM aux.t'), mv_refresh('w')");
  deserialize(db, "aux", false);
  run(db, "SELECT mv_refresh('w')");
  expect(db, "0\n7", "SELECT a FROM w ORDER BY 1");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_database_that_is_replaced_under_mvmod_is_refused),
      database_test(an_attached_database_may_be_replaced),
  };
  return cmocka_run_group_tests_name("image", tests, NULL, NULL);
}
