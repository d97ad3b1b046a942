/* An incremental view follows the views that it reads: their definitions, and what they rewrite. */
#include "support/watermark.h"

#define DAILY "SELECT date(ts) b, k, sum(v) s FROM e GROUP BY 1, 2"
#define MONTHLY_OF(input) "SELECT strftime('%Y-%m', b) b, sum(s) s FROM " input " GROUP BY 1"
#define MONTHS "SELECT strftime('%Y-%m', ts), sum(v) FROM e GROUP BY 1"
#define AMOUNTS(unit) "SELECT ts b, v * " unit " s FROM e"

static sqlite3 *with_two_months(void **state) {
  reset_events(*state);
  add_days(*state, "a", "2024-02-01", 32);
  return *state;
}

static void add_late_row(sqlite3 *db, const char *day) {
  run(db, "INSERT INTO e(ts, k, v) VALUES (%Q, 'a', 100)", day);
}

static void a_redefined_plain_view_rebuilds_its_reader(void **state) {
  sqlite3 *db = with_two_months(state);
  run(db, "CREATE VIEW deep AS %s; CREATE VIEW near AS SELECT * FROM deep", AMOUNTS("100"));
  create_incremental(db, "m", MONTHLY_OF("near"), "b", "0");
  run(db, "DROP VIEW deep; CREATE VIEW deep AS %s", AMOUNTS("1"));
  expect(db, "NULL", "SELECT json_extract(mv_explain('m'), '$.modes.incremental.next_window')");
  expect_refresh(db, "m", "full");
  expect_view_equals(db, "m", MONTHS);
  expect_refresh(db, "m", "incremental");
  run(db, "DELETE FROM e WHERE ts < '2024-03'; DROP VIEW deep; CREATE VIEW deep AS %s",
      AMOUNTS("2"));
  expect_error(db, "was redefined*would lose 1 stored row", "SELECT mv_refresh('m')");
  run(db, "DROP VIEW deep; CREATE VIEW deep AS %s", AMOUNTS("1"));
  expect_refresh(db, "m", "incremental");
}

static void a_redefined_materialized_view_rebuilds_its_reader_once_published(void **state) {
  sqlite3 *db = with_two_months(state);
  run(db,
      "SELECT mv_create('deep', %Q); CREATE VIEW plain AS SELECT * FROM deep;"
      "SELECT mv_create('near', 'SELECT * FROM plain', 'mode', 'tracked')",
      AMOUNTS("100"));
  create_incremental(db, "m", MONTHLY_OF("near"), "b", "0");
  run(db, "UPDATE mv_views SET query = %Q WHERE name = 'deep'", AMOUNTS("1"));
  expect_refresh(db, "m", "incremental");
  run(db, "SELECT mv_refresh('deep')");
  expect_refresh(db, "m", "incremental");
  run(db, "SELECT mv_refresh('near')");
  expect_refresh(db, "m", "full");
  expect_view_equals(db, "m", MONTHS);
}

static void a_plain_view_beneath_a_materialized_one_counts(void **state) {
  sqlite3 *db = with_two_months(state);
  run(db, "CREATE VIEW deep AS %s; SELECT mv_create('near', 'SELECT * FROM deep')", AMOUNTS("100"));
  create_incremental(db, "m", MONTHLY_OF("near"), "b", "0");
  run(db, "DROP VIEW deep; CREATE VIEW deep AS %s; SELECT mv_refresh('near')", AMOUNTS("1"));
  expect_refresh(db, "m", "full");
  expect_view_equals(db, "m", MONTHS);
}

static void the_same_definition_is_no_change(void **state) {
  static const char *const changes[] = {
      "DROP VIEW plain; CREATE VIEW plain AS SELECT * FROM deep",
      "DROP VIEW plain; CREATE VIEW IF NOT EXISTS \"Plain\" AS select /* all */ *\n from [deep]",
      "UPDATE mv_views SET query = query || ' -- note' WHERE name = 'deep'; SELECT mv_refresh('deep')",
      "UPDATE mv_views SET mode = 'tracked' WHERE name = 'deep'; SELECT mv_refresh('deep', 'rebuild', 1)",
      "CREATE TEMP TABLE deep(x); SELECT mv_refresh('m'); DROP TABLE temp.deep",
      "DROP VIEW plain; CREATE VIEW plain AS SELECT * FROM deep; SELECT mv_materialize('plain')"};
  sqlite3 *db = with_two_months(state);
  run(db, "SELECT mv_create('deep', %Q); CREATE VIEW plain AS SELECT * FROM deep", AMOUNTS("1"));
  create_incremental(db, "m", MONTHLY_OF("plain"), "b", "0");
  for (size_t i = 0; i < COUNT_OF(changes); i++) run(db, "%s; SELECT mv_refresh('m')", changes[i]);
  expect(db, "1", "SELECT count(*) FROM mv_runs WHERE view_name = 'm' AND kind = 'full'");
}

static void an_upgrade_is_no_change_and_hides_none(void **state) {
  sqlite3 *db = with_two_months(state);
  run(db, "CREATE VIEW deep AS %s; SELECT mv_create('near', 'SELECT * FROM deep')", AMOUNTS("1"));
  create_incremental(db, "m", MONTHLY_OF("near"), "b", "0");
  revert_to_format_1(db);
  expect_refresh(db, "m", "incremental");
  run(db, "SELECT mv_refresh('near')");
  expect_refresh(db, "m", "incremental");
  revert_to_format_1(db);
  run(db, "SELECT mv_create('near', 'SELECT b, s * 2 s FROM deep', 'replace', 1)");
  expect_refresh(db, "m", "full");
}

static void a_reader_takes_in_what_its_input_rewrote(void **state) {
  static const char *const readers[][2] = {
      {MONTHLY_OF("daily"), "b"},
      {MONTHLY_OF("plain"), "b"},
      {"SELECT date(b, 'weekday 0', '-6 days') b, sum(s) FROM daily GROUP BY 1", "b"},
      {"SELECT strftime('%s', b) / 86400 b, sum(s) FROM daily GROUP BY 1", "b"},
      {"SELECT * FROM daily", "b, k"},
      {"SELECT strftime('%Y-%m', day) b, sum(s) FROM calendar JOIN daily ON b = day GROUP BY 1",
       "b"}};
  for (size_t i = 0; i < COUNT_OF(readers); i++) {
    sqlite3 *db = with_two_months(state);
    add_days(db, "a", "2024-03-04", 1);
    create_incremental(db, "daily", DAILY, "b, k", "7d");
    run(db,
        "CREATE VIEW plain AS SELECT * FROM daily; CREATE TABLE calendar AS SELECT date(ts) day FROM e");
    create_incremental(db, "m", readers[i][0], readers[i][1], "0");
    add_late_row(db, "2024-02-28");
    run(db, "UPDATE e SET k = 'b' WHERE date(ts) = '2024-02-27'; SELECT mv_refresh('daily')");
    expect_refresh(db, "m", "incremental");
    expect_view_equals(db, "m", readers[i][0]);
    expect(db, "1", "SELECT json_extract(mv_refresh('m'), '$.rows_written')");
    run(db, "SELECT mv_drop('m'); DROP VIEW plain; DROP TABLE calendar; SELECT mv_drop('daily')");
  }
}

static void a_reader_that_runs_less_often_misses_nothing(void **state) {
  sqlite3 *db = with_two_months(state);
  create_incremental(db, "daily", DAILY, "b, k", "7d");
  create_incremental(db, "monthly", MONTHLY_OF("daily"), "b", "0");
  create_incremental(db, "m", "SELECT b, s * 2 FROM monthly", "b", "0");
  add_late_row(db, "2024-02-28");
  for (int month = 4; month < 8; month++)
    run(db, "INSERT INTO e(ts, k, v) VALUES ('2024-0%d-20', 'a', 1); SELECT mv_refresh('daily')",
        month);
  run(db, "SELECT mv_refresh('monthly', 'dry_run', 1); SELECT mv_refresh('monthly');"
          "SELECT mv_refresh('monthly'); SELECT mv_refresh('m')");
  expect_view_equals(db, "m", "SELECT strftime('%Y-%m', ts), sum(v) * 2 FROM e GROUP BY 1");
}

static void a_rebuilt_input_is_taken_in(void **state) {
  sqlite3 *db = with_two_months(state);
  create_incremental(db, "daily", DAILY, "b, k", "0");
  create_incremental(db, "m", MONTHLY_OF("daily"), "b", "0");
  add_late_row(db, "2023-05-05");
  run(db,
      "DELETE FROM e WHERE id = 9; SELECT mv_refresh('daily', 'rebuild', 1); SELECT mv_refresh('m')");
  expect_view_equals(db, "m", MONTHS);
}

static void an_input_in_any_mode_is_followed_but_not_its_purges(void **state) {
  static const char *const modes[] = {"full", "tracked"};
  for (size_t i = 0; i < COUNT_OF(modes); i++) {
    sqlite3 *db = with_two_months(state);
    add_days(db, "a", "2023-06-01", 245);
    add_days(db, "a", "2023-06-01", 245);
    run(db,
        "UPDATE e SET ts = datetime(ts, '+6 hours') WHERE id > 277;"
        "SELECT mv_create('daily', %Q, 'mode', %Q)",
        DAILY, modes[i]);
    create_incremental(db, "m", MONTHLY_OF("daily"), "b", "0");
    add_late_row(db, "2023-09-09");
    run(db, "SELECT mv_refresh_all()");
    expect_view_equals(db, "m", MONTHS);
    add_late_row(db, "2023-10-10");
    run(db, "DELETE FROM e WHERE ts < '2023-07-15 15:00'; SELECT mv_refresh_all()");
    expect(db, "722", "SELECT sum(s) FROM m");
    run(db, "SELECT mv_drop('m'); SELECT mv_drop('daily')");
  }
}

static void a_reader_from_format_1_catches_up(void **state) {
  sqlite3 *db = with_two_months(state);
  create_incremental(db, "daily", DAILY, "b, k", "7d");
  create_incremental(db, "m", MONTHLY_OF("daily"), "b", "0");
  revert_to_format_1(db);
  add_late_row(db, "2024-02-28");
  run(db, "SELECT mv_refresh('daily')");
  expect_refresh(db, "m", "incremental");
  expect_view_equals(db, "m", MONTHS);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(a_redefined_plain_view_rebuilds_its_reader),
      database_test(a_redefined_materialized_view_rebuilds_its_reader_once_published),
      database_test(a_plain_view_beneath_a_materialized_one_counts),
      database_test(the_same_definition_is_no_change),
      database_test(an_upgrade_is_no_change_and_hides_none),
      database_test(a_reader_takes_in_what_its_input_rewrote),
      database_test(a_reader_that_runs_less_often_misses_nothing),
      database_test(a_rebuilt_input_is_taken_in),
      database_test(an_input_in_any_mode_is_followed_but_not_its_purges),
      database_test(a_reader_from_format_1_catches_up),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
