/* A run reads the clock once, and mv_clock() sets it. */
#define _POSIX_C_SOURCE 200809L

#include <stdlib.h>
#include <time.h>

#include "support/database.h"

static void make_events(sqlite3 *db) {
  run(db, "CREATE TABLE e(id INTEGER PRIMARY KEY, day TEXT); CREATE INDEX e_day ON e(day);"
          "INSERT INTO e(day) VALUES ('2001-02-01'), ('2001-02-03'), ('2001-02-04'), (NULL);"
          "SELECT mv_clock('2001-02-03 04:05:01.001')");
}

static void create(sqlite3 *db, const char *query) {
  run(db, "SELECT mv_create('v', %Q, 'replace', 1); SELECT mv_refresh('v')", query);
  expect(db, "0", "SELECT mv_verify('v')");
}

static void each_spelling_of_the_clock_follows_mv_clock(void **state) {
  static const char *const cases[][2] = {
      {"date('NOW', '-1 year'), time(), strftime('%f'), strftime('%Y', ('now'))",
       "2000-02-03|04:05:01|01.001|2001"},
      {"CURRENT_DATE, CURRENT_TIME, current_timestamp", "2001-02-03|04:05:01|2001-02-03 04:05:01"},
      {"date(coalesce(NULL, ifnull(NULL, 'now'))), date(iif('now' = 'now', 'now', 1)), date(CASE 'now' WHEN 'now' THEN 'now' END), date(CASE WHEN 0 THEN 1 ELSE 'now' END), 'now'",
       "2001-02-03|2001-02-03|2001-02-03|2001-02-03|now"},
      {"strftime('%f', 'now', '+1 day'), date('now', 'unixepoch'), date(date())",
       "01.001|NULL|2001-02-03"},
      {"\"date('now')\" FROM (SELECT date('now'))", "2001-02-03"},
      {"date() UNION SELECT '2001' ORDER BY date() DESC LIMIT strftime('%m') - 1", "2001-02-03"},
      {"* FROM (VALUES (date())), json_each(json_array(date())) j WHERE 0 UNION ALL SELECT 1, 2, 3, 4, 5, 6, 7, 8, (SELECT value FROM json_each(json_array(date())))",
       "1|2|3|4|5|6|7|8|2001-02-03"},
      {"max(n) FROM (SELECT count(*) OVER w n FROM e WINDOW w AS (PARTITION BY day <= date()))",
       "2"},
      {"day <= date('now') AS past, count(*) FROM e WHERE day NOT NULL GROUP BY 1", "0|1\n1|2"}};
  sqlite3 *db = *state;
  make_events(db);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char *query = sqlite3_mprintf("SELECT %s", cases[i][0]);
    create(db, query);
    sqlite3_free(query);
    expect(db, cases[i][1], "SELECT * FROM v");
  }
  run(db, "SELECT mv_clock('2001-02-04')");
  expect(db, "3", "SELECT mv_verify('v')");
}

static void any_date_can_be_the_instant(void **state) {
  static const char *const times[] = {"1969-12-31 23:59:59.999", "2000-02-29 00:00:00.000",
                                      "2024-12-31 23:59:59.999", "2100-03-01 12:00:00.007"};
  sqlite3 *db = *state;
  for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
    run(db, "SELECT mv_clock(%Q)", times[i]);
    create(db, "SELECT strftime('%Y-%m-%d %H:%M:%f', 'now')");
    expect(db, times[i], "SELECT * FROM v");
  }
}

static void modifiers_act_as_they_do_on_now(void **state) {
  static const char *const query =
      "SELECT round(24 * (julianday('now', 'utc') - julianday())) a, round(24 * (julianday('now', 'localtime') - julianday())) b,"
      " round(24 * (julianday('now', 'localtime', 'utc') - julianday())) c, length(datetime('now', 'auto')) d,"
      " length(datetime('now', 'subsec')) e, length(datetime('subsec')) f, date('now', 'julianday') g";
  sqlite3 *db = *state;
  setenv("TZ", "XXX-5", 1);
  tzset();
  create(db, query);
  expect_view_equals(db, "v", query);
  unsetenv("TZ");
  tzset();
}

static void plain_views_see_the_instant(void **state) {
  static const char *const cases[][2] = {
      {"SELECT count(*) FROM past", "2"},
      {"WITH e AS (SELECT 1) SELECT max(main.past.day) FROM main.past NOT INDEXED, e",
       "2001-02-03"},
      {"SELECT id FROM e WHERE day IN today", "2"},
      {"SELECT t.\"date('now')\", n.d FROM today t, named n", "2001-02-03|2001-02-03"},
      {"SELECT max(id) FROM above", "2"},
      {"SELECT * FROM other.far", "2001-02-03|7"}};
  sqlite3 *db = *state;
  make_events(db);
  run(db, "CREATE VIEW past AS SELECT rowid, day FROM e WHERE day <= CURRENT_DATE;"
          "CREATE VIEW today AS SELECT date('now'); CREATE VIEW named(d) AS SELECT date();"
          "CREATE VIEW above AS SELECT * FROM past;"
          "ATTACH '' AS other; CREATE TABLE other.e AS SELECT 7 AS x;"
          "CREATE VIEW other.far AS SELECT date(), x FROM e");
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    create(db, cases[i][0]);
    expect(db, cases[i][1], "SELECT * FROM v");
  }
}

static void every_row_sees_the_same_instant(void **state) {
  sqlite3 *db = *state;
  create(db, "SELECT 1");
  run(db,
      "SELECT mv_create('w', 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 20000) SELECT julianday(iif(i, ''now'', 0)) AS t FROM n')");
  expect(db, "1", "SELECT count(DISTINCT t) FROM w");
}

static void each_mode_sees_the_instant(void **state) {
  static const char *const query = "SELECT day, count(*) AS n FROM past GROUP BY day";
  sqlite3 *db = *state;
  make_events(db);
  run(db,
      "CREATE VIEW past AS SELECT * FROM e WHERE day <= date('now');"
      "SELECT mv_create('t', %Q, 'mode', 'tracked')",
      query);
  expect(
      db, "1",
      "SELECT mv_create('w', %Q, 'mode', 'incremental', 'incremental_column', 'day', 'unique_key', 'day') LIKE '%%can change between runs%%'",
      query);
  expect(db, "2|2", "SELECT (SELECT count(*) FROM t), count(*) FROM w");
  run(db,
      "INSERT INTO e(day) VALUES ('2001-02-05'); SELECT mv_clock('2001-02-04'); SELECT mv_refresh('t')");
  expect(db, "incremental", "SELECT json_extract(mv_refresh('w'), '$.kind')");
  expect(db, "3|3", "SELECT (SELECT count(*) FROM t), count(*) FROM w");
}

static void checks_see_the_instant(void **state) {
  sqlite3 *db = *state;
  make_events(db);
  create(db, "SELECT date('now') AS day");
  run(db,
      "INSERT INTO mv_checks(subject, type, query) VALUES ('v', 'expression', 'day = date(''now'')'),"
      " ('v', 'expression', 'day = (SELECT CURRENT_DATE)'); SELECT mv_clock('2002-01-01'); SELECT mv_refresh('v')");
  expect(db, "2002-01-01", "SELECT * FROM v");
  run(db, "SELECT mv_clock('2002-01-02'); SELECT mv_audit('v')");
  expect(db, "failed\nfailed", "SELECT status FROM mv_check_runs ORDER BY id DESC LIMIT 2");
}

static void say_host(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  sqlite3_result_value(call, argv[0]);
}

static void the_hosts_own_date_function_gets_the_word(void **state) {
  sqlite3 *db = *state;
  make_events(db);
  sqlite3_create_function(db, "date", 1, SQLITE_UTF8, NULL, say_host, NULL, NULL);
  create(db, "SELECT date('now'), length(CURRENT_DATE), time('now')");
  expect(db, "now|10|04:05:01", "SELECT * FROM v");
}

typedef struct Ban {
  const char *function;
  int verdict;
} Ban;

static int ban_function(void *data, int action, const char *first, const char *second,
                        const char *database, const char *trigger) {
  const Ban *ban = data;
  (void)first, (void)database, (void)trigger;
  return action == SQLITE_FUNCTION && sqlite3_stricmp(second, ban->function) == 0 ? ban->verdict
                                                                                  : SQLITE_OK;
}

static void an_authorizer_that_hides_the_instant_stops_the_run(void **state) {
  static Ban bans[] = {
      {"_mv_now", SQLITE_IGNORE}, {"_mv_now", SQLITE_DENY}, {"time", SQLITE_IGNORE}};
  sqlite3 *db = *state;
  make_events(db);
  create(db, "SELECT CURRENT_TIME");
  for (size_t i = 0; i < sizeof bans / sizeof *bans; i++) {
    sqlite3_set_authorizer(db, ban_function, &bans[i]);
    expect_error(db, "authorizer hides", "SELECT mv_refresh('v')");
    expect_error(db, "authorizer hides", "SELECT mv_verify('v')");
    sqlite3_set_authorizer(db, NULL, NULL);
    expect(db, "04:05:01|interrupted", "SELECT v.*, status FROM v, mv_views");
  }
  expect_error(db, "direct-only", "SELECT mv_create('w', 'SELECT _mv_now()')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(each_spelling_of_the_clock_follows_mv_clock),
      database_test(any_date_can_be_the_instant),
      database_test(modifiers_act_as_they_do_on_now),
      database_test(plain_views_see_the_instant),
      database_test(every_row_sees_the_same_instant),
      database_test(each_mode_sees_the_instant),
      database_test(checks_see_the_instant),
      database_test(the_hosts_own_date_function_gets_the_word),
      database_test(an_authorizer_that_hides_the_instant_stops_the_run),
  };
  return cmocka_run_group_tests_name("the instant of a run", tests, NULL, NULL);
}
