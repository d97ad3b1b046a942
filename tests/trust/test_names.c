/* A name means what it should, whatever else is called so and whatever is in it. */
#include "support/sales.h"

static void temporary_tables_hide_nothing(void **state) {
  const char *query =
      "SELECT day, kind, sum(amount), (SELECT 1 FROM sales) FROM sales GROUP BY 1, 2";
  sqlite3 *db = *state;
  make_sales_views(db);
  run(db,
      "CREATE VIEW plain AS SELECT * FROM sales; CREATE VIEW truth AS " SALES_QUERY ";"
      "CREATE VIEW wanted AS %s;"
      "SELECT mv_create('over', 'SELECT kind, sum(amount) FROM plain GROUP BY 1', 'mode', 'tracked');"
      "CREATE TEMP TABLE sales AS SELECT * FROM sales LIMIT 1; CREATE TEMP TABLE plain(a);"
      "CREATE TEMP TABLE tracked(a); CREATE TEMP TABLE incremental(a); CREATE TEMP TABLE _mv_views(a)",
      query);
  keep_up(db, "SELECT * FROM truth");
  expect_cheap_runs(db);
  run(db, "SELECT mv_refresh('over')");
  expect_view_equals(db, "over", "SELECT kind, sum(amount) FROM main.sales GROUP BY 1");
  for (int i = 0; i < MODE_COUNT; i++) {
    run(db, "CREATE VIEW v AS %s; SELECT mv_materialize('v', 'mode', %Q, " SALES_KEY ")", query,
        modes[i]);
    sell(db);
    run(db, "SELECT mv_refresh('v')");
    expect_view_equals(db, "v", "SELECT * FROM wanted");
    expect(db, "(SELECT 1 FROM sales)", "SELECT name FROM pragma_table_info('v') WHERE cid = 3");
    run(db, "SELECT mv_drop('v')");
  }
}

static void a_blocked_check_may_name_the_rowid(void **state) {
  sqlite3 *db = *state;
  make_sales_views(db);
  run(db, "DELETE FROM mv_checks; INSERT INTO sales(day, kind) SELECT max(day), 'bad' FROM sales");
  for (int i = 0; i < MODE_COUNT; i++) {
    run(db,
        "INSERT INTO mv_checks(subject, type, query) VALUES"
        " (%Q, 'expression', 'kind <> ''bad'' OR \"_rowid_\" < 0'),"
        " (%Q, 'custom_sql', 'SELECT t.rowid, kind FROM {subject} t WHERE kind = ''bad''')",
        modes[i], modes[i]);
    expect_error(db, "was not published", "SELECT mv_refresh(%Q)", modes[i]);
    expect(db, "bad\nbad",
           "SELECT json_extract(row, '$.kind') FROM mv_check_runs r, mv_failing_rows(r.id)"
           " WHERE run_id = (SELECT max(id) FROM mv_runs)");
  }
}

static void names_and_values_stay_text(void **state) {
  static const char *const texts[] = {"a'b\"c`d]e[",         "%s%n%z %",
                                      "x\ny\r\t\001\033[0m", "\\\"}{,",
                                      "<script>&amp;",       "'); DROP TABLE bystander; --",
                                      "*/ /* ?1 :a",         "{subject} ",
                                      "é́\xf0\x9f\x8d\xb5",   "main.x"};
  sqlite3 *db = *state;
  run(db,
      "CREATE TABLE bystander(a); UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan'");
  for (size_t i = 0; i < MODE_COUNT * sizeof texts / sizeof *texts; i++) {
    const char *text = texts[i / MODE_COUNT];
    char *view = sqlite3_mprintf("v%s", text);
    char *query =
        sqlite3_mprintf("SELECT day, \"%w\", count(*) AS n FROM \"t%w\" GROUP BY 1, 2", text, text);
    run(db,
        "CREATE TABLE \"t%w\"(day, \"%w\" NOT NULL DEFAULT %Q); CREATE UNIQUE INDEX \"i%w\" ON \"t%w\"(day, \"%w\" || %Q);"
        "INSERT INTO \"t%w\"(day) VALUES (1)",
        text, text, text, text, text, text, text, text);
    run(db,
        "SELECT mv_create(%Q, %Q, 'mode', %Q, 'incremental_column', 'day', 'unique_key', json_array('day', %Q), 'description', %Q);"
        "INSERT INTO mv_checks(subject, name, type, column_name, options) VALUES (%Q, %Q, 'accepted_values', %Q, json_object('values', json_array(%Q)))",
        view, query, modes[i % MODE_COUNT], text, text, view, text, text, text);
    run(db, "INSERT INTO \"t%w\"(day) VALUES (2); SELECT mv_refresh(%Q)", text, view);
    expect_view_equals(db, view, query);
    run(db, "INSERT INTO \"t%w\" VALUES (3, %Q)", text, view);
    expect(db, view, "SELECT json_extract(mv_refresh(%Q, 'raise', 0), '$.view_name')", view);
    expect(
        db, "1",
        "SELECT count(*) FROM mv_failing_rows((SELECT max(id) FROM mv_check_runs)), json_each(row) WHERE key = %Q AND value = %Q",
        text, view);
    expect(db, view,
           "SELECT value FROM json_each((SELECT subjects FROM mv_notifications ORDER BY id DESC))");
    expect(db, "1|1", "SELECT json_valid(mv_explain(%Q)), json_valid(mv_audit(%Q))", view, view);
    run(db, "SELECT mv_rename(%Q, %Q); SELECT mv_unmaterialize(%Q); DELETE FROM mv_checks", view,
        text, text);
    expect_view_equals(db, text, query);
    run(db, "DROP VIEW \"%w\"; DROP TABLE \"t%w\"; SELECT * FROM bystander", text, text);
    sqlite3_free(view);
    sqlite3_free(query);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(temporary_tables_hide_nothing),
      database_test(a_blocked_check_may_name_the_rowid),
      database_test(names_and_values_stay_text),
  };
  return cmocka_run_group_tests_name("names", tests, NULL, NULL);
}
