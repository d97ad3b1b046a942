/* A catalog that was edited at random gives errors, never a crash, and harms no table of the
 * user's.
 */
#include "support/sales.h"

static const char *const values[] = {"NULL",
                                     "0",
                                     "1",
                                     "-1",
                                     "2",
                                     "3",
                                     "1000000",
                                     "2147483647",
                                     "-2147483648",
                                     "4294967296",
                                     "9223372036854775807",
                                     "-9223372036854775808",
                                     "9223372036854775806",
                                     "1e308",
                                     "-9e999",
                                     "0.5",
                                     "''",
                                     "' '",
                                     "'x'",
                                     "'\"'",
                                     "'('",
                                     "'%s%n'",
                                     "'[]'",
                                     "'[1, null, {}]'",
                                     "'{}'",
                                     "'{\"where\": 1}'",
                                     "x''",
                                     "x'00'",
                                     "x'ff00fe'",
                                     "'111111111111'",
                                     "'0'",
                                     "'bystander'",
                                     "'sales'",
                                     "'tracked'",
                                     "'incremental'",
                                     "'full'",
                                     "'unique'",
                                     "'freshness'",
                                     "'row_count'",
                                     "'custom_sql'",
                                     "'running'",
                                     "'taken'",
                                     "'view'",
                                     "'SELECT 1'",
                                     "'SELECT * FROM tracked'",
                                     "'day'",
                                     "'_mv_log_1'",
                                     "printf('%.5000c', '1')"};

static void furnish(sqlite3 *db) {
  make_sales_views(db);
  run(db,
      "CREATE TABLE bystander(id INTEGER PRIMARY KEY, a); INSERT INTO bystander VALUES (1, 'mine');"
      "SELECT mv_create('chain', 'SELECT kind, count(DISTINCT day), avg(n) FROM tracked GROUP BY 1', 'mode', 'tracked');"
      "SELECT mv_create('joined', 'SELECT a, amount FROM sales JOIN bystander USING (id)', 'mode', 'tracked');"
      "INSERT INTO mv_checks(subject, type, column_name, options) VALUES"
      " ('tracked', 'row_count', NULL, '{\"max_change_percent\": 500}'),"
      " ('tracked', 'freshness', 'day', '{\"max_age\": \"100y\"}'), ('sales', 'unique', 'id', '{\"gate\": 1}'),"
      " ('bystander', 'range', 'id', '{\"max\": 0, \"gate\": false}');"
      "INSERT INTO mv_endpoints VALUES ('page', 'tracked', '6h'); UPDATE mv_sources SET cadence = '1m';"
      "UPDATE mv_settings SET value = 'on' WHERE key = 'digest'; SELECT mv_scheduler(); SELECT mv_refresh_all()");
  sell(db);
}

static char *pick(sqlite3 *db, uint64_t *seed, const char *query) {
  unsigned count = (unsigned)select_int(db, "SELECT count(*) FROM (%s)", query);
  return sqlite3_mprintf("%s",
                         select_text(db, "%s LIMIT 1 OFFSET %u", query, random_below(seed, count)));
}

#define CATALOG_COLUMNS                                                                            \
  " FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table' AND m.name GLOB '_mv_*'"

/* In each kind of edit, %1 is a table, %2 a column and %3 a value. */
static char *random_edit(sqlite3 *db, uint64_t *seed) {
  static const char *const kinds[] = {
      "'UPDATE OR REPLACE %1 SET \"%2\" = %3'",
      "'UPDATE OR REPLACE %1 SET \"%2\" = %3'",
      "'UPDATE OR IGNORE %1 SET \"%2\" = %3 WHERE \"%2\" = (SELECT max(\"%2\") FROM %1)'",
      "'UPDATE OR IGNORE %1 SET \"%2\" = \"%2\" + %3'",
      "'UPDATE OR IGNORE %1 SET \"%2\" = substr(\"%2\", 1, length(\"%2\") / 2)'",
      "'DELETE FROM %1 WHERE \"%2\" IS (SELECT min(\"%2\") FROM %1)'",
      "'ALTER TABLE %1 RENAME \"%2\" TO other'",
      ("'CREATE TABLE loose AS SELECT * FROM %1 UNION ALL SELECT * FROM %1; DROP TABLE %1;"
       " PRAGMA legacy_alter_table = ON; ALTER TABLE loose RENAME TO %1; UPDATE %1 SET \"%2\" = %3'")};
  if (random_below(seed, 10) == 0)
    return pick(db, seed,
                "SELECT 'DROP ' || type || ' ' || name FROM sqlite_master WHERE name GLOB '_mv_*'");
  const char *kind = random_of(seed, kinds);
  char *query = sqlite3_mprintf(
      "SELECT replace(replace(replace(%s, '%%1', m.name), '%%2', c.name), '%%3', %Q)" CATALOG_COLUMNS,
      kind, random_of(seed, values));
  char *edit = pick(db, seed, query);
  sqlite3_free(query);
  return edit;
}

static void survive(sqlite3 *original, const char *edits) {
  sqlite3 *editor = copy_of(original);
  if (setting_or("MVMOD_VERBOSE", 0)) print_error("%s\n", edits);
  sqlite3_exec(editor, edits, NULL, NULL, NULL);
  sqlite3 *db = copy_of(editor);
  close_database(editor);
  try_everything(db);
  assert_true(sqlite3_get_autocommit(db));
  expect(db, "1|mine\n1\nok",
         "SELECT * FROM bystander; SELECT count(*) >= 6 FROM sales; PRAGMA integrity_check");
  close_database(db);
}

static void any_object_may_be_dropped(void **state) {
  sqlite3 *db = *state;
  furnish(db);
  const char *objects =
      "FROM sqlite_master WHERE name GLOB '_mv_*' AND name NOT GLOB '_mv_track_[2-9]*'";
  for (int i = (int)select_int(db, "SELECT count(*) %s", objects); i-- > 0;) {
    char *drop = sqlite3_mprintf(
        "%s",
        select_text(db, "SELECT 'DROP ' || type || ' ' || name %s LIMIT 1 OFFSET %d", objects, i));
    survive(db, drop);
    sqlite3_free(drop);
  }
}

static void any_value_may_be_anything(void **state) {
  sqlite3 *db = *state;
  uint64_t seed = (uint64_t)setting_or("MVMOD_SEED", 1);
  furnish(db);
  for (long i = setting_or("MVMOD_CASES", 60); i > 0; i--) {
    char *edits = NULL;
    for (unsigned count = 1 + random_below(&seed, 3); count > 0; count--)
      edits = sqlite3_mprintf("%z%z;", edits, random_edit(db, &seed));
    survive(db, edits);
    sqlite3_free(edits);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(any_object_may_be_dropped),
      database_test(any_value_may_be_anything),
  };
  return cmocka_run_group_tests_name("damage", tests, NULL, NULL);
}
