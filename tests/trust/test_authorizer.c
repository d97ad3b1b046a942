/* Whatever a host's authorizer denies or ignores, no wrong row is published or left behind. */
#include "support/sales.h"

typedef struct Rule {
  int action;
  int verdict;
  const char *table; /* the start of the first name that SQLite passes, or NULL for any */
  const char *name;  /* the second, or NULL for any */
} Rule;

static int apply_rule(void *data, int action, const char *first, const char *second,
                      const char *database, const char *trigger) {
  const Rule *rule = data;
  (void)database, (void)trigger;
  bool applies = action == rule->action &&
                 (!rule->table || (first && sqlite3_strglob(rule->table, first) == 0)) &&
                 (!rule->name || sqlite3_stricmp(second, rule->name) == 0);
  return applies ? rule->verdict : SQLITE_OK;
}

static void hidden_columns_and_functions_are_refused(void **state) {
  static Rule rules[] = {{SQLITE_READ, SQLITE_IGNORE, "sales", "amount"},
                         {SQLITE_READ, SQLITE_IGNORE, NULL, "total"},
                         {SQLITE_FUNCTION, SQLITE_IGNORE, NULL, "sum"}};
  sqlite3 *db = *state;
  make_sales_views(db);
  for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
    sell(db);
    sqlite3_set_authorizer(db, apply_rule, &rules[i]);
    for (int j = 0; j < MODE_COUNT; j++)
      expect_error(db, "authorizer hides", "SELECT mv_refresh(%Q)", modes[j]);
    sqlite3_set_authorizer(db, NULL, NULL);
    expect(db, "interrupted|0", "SELECT DISTINCT status, failures FROM mv_views");
    expect_refreshed(db, SALES_QUERY);
  }
}

static void only_columns_in_use_matter(void **state) {
  static Rule rule = {SQLITE_READ, SQLITE_IGNORE, "sales", "secret"};
  sqlite3 *db = *state;
  sqlite3_set_authorizer(db, apply_rule, &rule);
  make_sales_views(db);
  run(db, "CREATE VIEW plain AS SELECT sales.* FROM sales");
  expect_error(db, "hides the column sales.secret", "SELECT mv_create('v', 'SELECT * FROM plain')");
}

/* A view is tried under the rule; afterwards it must be old or new, and must go on working. */
static bool survives(Rule *rule, const char *mode, const char *action) {
  sqlite3 *db = open_database(":memory:");
  make_sales(db);
  run(db,
      "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan';"
      "SELECT mv_create('v', %Q, 'mode', %Q, " SALES_KEY "); CREATE TABLE old AS SELECT * FROM v;"
      "INSERT INTO mv_checks(subject, type, query) VALUES ('v', 'custom_sql', 'SELECT 1 FROM v WHERE kind = ''bad''');"
      "%s",
      SALES_QUERY, mode, action);
  sell(db);
  sqlite3_set_authorizer(db, apply_rule, rule);
  bool published = sqlite3_exec(db, "SELECT mv_refresh('v')", NULL, NULL, NULL) == SQLITE_OK;
  sqlite3_set_authorizer(db, NULL, NULL);
  bool sound = same_rows(db, "SELECT day, kind, total, n FROM v",
                         published ? SALES_QUERY : "SELECT * FROM old") &&
               !select_int(db, "SELECT count(*) FROM v WHERE kind = 'bad'");
  run(db, "DELETE FROM sales WHERE kind = 'bad'");
  sell(db);
  sound = sound && sqlite3_exec(db, "SELECT mv_refresh('v')", NULL, NULL, NULL) == SQLITE_OK &&
          same_rows(db, "SELECT day, kind, total, n FROM v", SALES_QUERY);
  if (!sound)
    print_error("FAULT %s: action %d on %s with verdict %d, after %.30s: %s\n", mode, rule->action,
                rule->table, rule->verdict, action, sqlite3_errmsg(db));
  close_database(db);
  return sound;
}

static void any_action_may_be_denied_or_ignored(void **state) {
  static const char *const situations[] = {
      "", "SELECT mv_untrack('sales')",
      "BEGIN; INSERT INTO sales(day, kind) VALUES ('2024-01-02', 'bad')",
      "INSERT INTO sales(day, kind) VALUES ('2024-01-02', 'bad')",
      "UPDATE mv_views SET query = replace(query, 'AS n', 'AS n, 1 AS more')"};
  static const Rule rules[] = {
      {SQLITE_CREATE_INDEX},   {SQLITE_CREATE_TABLE},   {SQLITE_CREATE_TRIGGER},
      {SQLITE_DELETE},         {SQLITE_DROP_TABLE},     {SQLITE_DROP_TRIGGER},
      {SQLITE_INSERT},         {SQLITE_INSERT, 0, "v"}, {SQLITE_PRAGMA},
      {SQLITE_READ},           {SQLITE_TRANSACTION},    {SQLITE_UPDATE},
      {SQLITE_UPDATE, 0, "v"}, {SQLITE_SAVEPOINT}};
  (void)state;
  int faults = 0;
  for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
    for (size_t j = 0; j < sizeof situations / sizeof *situations; j++)
      for (int k = 0; k < 2 * MODE_COUNT; k++) {
        Rule rule = rules[i];
        rule.verdict = k % 2 ? SQLITE_DENY : SQLITE_IGNORE;
        faults += !survives(&rule, modes[k / 2], situations[j]);
      }
  assert_int_equal(faults, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(hidden_columns_and_functions_are_refused),
      database_test(only_columns_in_use_matter),
      cmocka_unit_test(any_action_may_be_denied_or_ignored),
  };
  return cmocka_run_group_tests_name("authorizer", tests, NULL, NULL);
}
