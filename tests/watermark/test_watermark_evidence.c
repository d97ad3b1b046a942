/* Neither new rows, a rename, an upgrade nor a view in between hides a purge. */
#include "support/watermark.h"

#define MONTHLY(columns) "SELECT substr(ts, 1, 7) b, " columns " FROM e GROUP BY 1"
#define DAILY "SELECT date(ts) b, count(*) n FROM e GROUP BY 1"
#define PURGE "DELETE FROM e WHERE ts < '2024-01-25'"
#define ADD_COLUMN                                                                                 \
  "UPDATE mv_views SET query = replace(query, ' n FROM e', ' n, 1 one FROM e') WHERE name = 'm'"
#define JANUARY "SELECT n FROM m WHERE b = '2024-01'"

static const char *const rollups[] = {MONTHLY("count(*) n"), MONTHLY("sum(v) n"),
                                      MONTHLY("avg(id) n")};

/* From January 1 to April 9. */
static sqlite3 *with_100_days(void **state) {
  reset_events(*state);
  run(*state, "SELECT mv_drop('d', 'if_exists', 1); DROP TABLE IF EXISTS items");
  add_days(*state, "a", "2024-01-01", 100);
  return *state;
}

static void expect_rebuild_refused(sqlite3 *db) {
  run(db, "CREATE TEMP TABLE before AS SELECT * FROM m");
  expect_error(db, "would shrink*'rebuild', 1", "SELECT mv_refresh('m')");
  expect_view_equals(db, "m", "SELECT * FROM before");
  run(db, "DROP TABLE before");
}

static void as_many_new_rows_as_were_purged_do_not_hide_the_cut(void **state) {
  sqlite3 *db = *state;
  reset_events(db);
  add_days(db, "a", "2024-01-01", 7);
  create_incremental(db, "m", rollups[0], "b", "0");
  add_days(db, "a", "2024-01-08", 1);
  run(db, "DELETE FROM e WHERE id = 1");
  expect_error(db, "lost the start of the bucket b = '2024-01'", "SELECT mv_refresh('m')");
  add_days(db, "a", "2024-02-01", 1);
  expect(db, "1", "SELECT mv_refresh('m') LIKE '%%up to b = ''2024-01'', as%%'");
}

static void new_rows_do_not_hide_the_cut_of_a_stored_bucket(void **state) {
  static const char query[] = "SELECT k b, count(*) n FROM e GROUP BY 1";
  static const int new_rows[] = {1, 5, 30};
  sqlite3 *db = *state;
  for (size_t i = 0; i < COUNT_OF(new_rows); i++) {
    reset_events(db);
    add_days(db, "2024-01", "2024-01-01", 30);
    create_incremental(db, "m", query, "b", "0");
    run(db, "REPLACE INTO e(ts, k) SELECT ts, k FROM e; DELETE FROM e WHERE id <= 30;"
            "SELECT mv_refresh('m'); DELETE FROM e WHERE id <= 35");
    add_days(db, "2024-01", "2024-01-31", new_rows[i]);
    expect_error(db, "lost the start", "SELECT mv_refresh('m')");
  }
}

static void a_rename_does_not_hide_a_purge(void **state) {
  static const char *const renames[] = {
      "ALTER TABLE e RENAME ts TO at; UPDATE mv_views SET query = replace(query, '(ts', '(at')",
      "ALTER TABLE e RENAME ts TO at; UPDATE mv_views SET query = replace(query, '(ts, 1, 7) b', '(at, 1, 7) mo'), incremental_column = 'mo', unique_key = 'mo'",
      "ALTER TABLE e RENAME TO f; UPDATE mv_views SET query = replace(query, 'FROM e', 'FROM f')"};
  for (size_t i = 0; i < 2 * COUNT_OF(rollups); i++) {
    for (size_t j = 0; j < COUNT_OF(renames); j++) {
      bool purges = i % 2;
      sqlite3 *db = with_100_days(state);
      create_incremental(db, "m", rollups[i / 2], "b", "0");
      run(db, "%s; SELECT mv_refresh('m'); %s", purges ? PURGE : "", renames[j]);
      if (purges)
        expect_rebuild_refused(db);
      else
        expect_refresh(db, "m", "full");
      run(db, "SELECT mv_drop('m'); DROP TABLE IF EXISTS f");
    }
  }
}

static void a_purge_from_before_an_upgrade_stays_guarded(void **state) {
  for (size_t i = 0; i < 2 * COUNT_OF(rollups); i++) {
    bool purges = i % 2;
    sqlite3 *db = with_100_days(state);
    create_incremental(db, "m", rollups[i / 2], "b", "0");
    revert_to_format_1(db);
    run(db, "%s; SELECT mv_refresh('m'); SELECT mv_refresh('m'); %s", purges ? PURGE : "",
        ADD_COLUMN);
    if (purges)
      expect_rebuild_refused(db);
    else
      expect_refresh(db, "m", "full");
  }
}

static void an_average_from_before_an_upgrade_is_guarded_in_the_window(void **state) {
  for (int is_cut = 0; is_cut < 2; is_cut++) {
    sqlite3 *db = with_100_days(state);
    create_incremental(db, "m", rollups[2], "b", "0");
    revert_to_format_1(db);
    run(db, "DELETE FROM e WHERE ts < %Q", is_cut ? "2024-04-05" : "2024-04-01");
    add_days(db, "a", "2024-04-10", 1);
    if (is_cut)
      expect_error(db, "lost the start", "SELECT mv_refresh('m')");
    else
      expect_refresh(db, "m", "incremental");
  }
}

static void a_purge_of_an_outer_joined_table_cuts_the_window(void **state) {
  sqlite3 *db = with_100_days(state);
  run(db,
      "CREATE TABLE items(id INTEGER PRIMARY KEY, amount); INSERT INTO items SELECT id, 10 FROM e");
  create_incremental(
      db, "m",
      "SELECT substr(ts, 1, 7) b, count(*), sum(amount) FROM e LEFT JOIN items USING (id) GROUP BY 1",
      "b", "0");
  run(db, "DELETE FROM items WHERE id < 96");
  expect_error(db, "lost the start", "SELECT mv_refresh('m')");
}

static void catching_up_after_an_upgrade_keeps_a_cut_bucket(void **state) {
  sqlite3 *db = with_100_days(state);
  create_incremental(db, "d", "SELECT date(ts) b, max(id) n FROM e GROUP BY 1", "b", "0");
  create_incremental(db, "m", "SELECT substr(b, 1, 7) b, avg(n) n FROM d GROUP BY 1", "b", "0");
  revert_to_format_1(db);
  run(db, "DELETE FROM d WHERE b < '2024-01-25'; SELECT mv_refresh('m')");
  expect(db, "16.0", JANUARY);
}

static void a_purge_does_not_pass_through_a_rollup(void **state) {
  static const char *const modes[] = {"full", "tracked"};
  static const char *const readers[] = {"SELECT b, sum(n) n FROM d GROUP BY 1", "SELECT * FROM d"};
  for (size_t i = 0; i < 2 * COUNT_OF(rollups); i++) {
    for (size_t j = 0; j < COUNT_OF(readers); j++) {
      sqlite3 *db = with_100_days(state);
      run(db, "SELECT mv_create('d', %Q, 'mode', %Q)", rollups[i / 2], modes[i % 2]);
      create_incremental(db, "m", readers[j], "b", "0");
      const char *whole = i / 2 == 2 ? "16.0" : "31";
      run(db, PURGE "; SELECT mv_refresh_all()");
      expect(db, whole, JANUARY);
      add_days(db, "a", "2024-01-30", 5);
      run(db, "SELECT mv_refresh_all()");
      expect(db, whole, JANUARY);
      expect(db, "3", "SELECT count(*) FROM m JOIN d USING (b, n) WHERE b > '2024-01'");
      expect_error(db, "would shrink", "SELECT mv_refresh_all('rebuild', 1)");
    }
  }
}

static void corrections_pass_through_a_rollup(void **state) {
  sqlite3 *db = with_100_days(state);
  run(db, "SELECT mv_create('d', %Q)", rollups[0]);
  create_incremental(db, "m", "SELECT * FROM d", "b", "0");
  add_days(db, "a", "2024-01-05", 1);
  run(db, "DELETE FROM e WHERE id BETWEEN 40 AND 55; SELECT mv_refresh_all()");
  expect_view_equals(db, "m", rollups[0]);
  db = with_100_days(state);
  run(db, "SELECT mv_create('d', %Q)", rollups[1]);
  create_incremental(db, "m", "SELECT * FROM d", "b", "0");
  run(db, "UPDATE e SET v = 0 WHERE id < 20; SELECT mv_refresh_all()");
  expect_view_equals(db, "m", rollups[1]);
}

static void a_vacuum_does_not_hide_the_purge_of_a_joined_table(void **state) {
  sqlite3 *db = with_100_days(state);
  run(db, "CREATE TABLE items AS SELECT id, 10 amount FROM e ORDER BY id");
  create_incremental(
      db, "m",
      "SELECT substr(ts, 1, 7) b, count(*) c, sum(amount) n FROM e LEFT JOIN items USING (id) GROUP BY 1",
      "b", "0");
  run(db, "DELETE FROM items WHERE id < 9; VACUUM; %s", ADD_COLUMN);
  expect_rebuild_refused(db);
}

static void a_rebuild_keeps_what_a_joined_table_has_lost(void **state) {
  static const char *const queries[] = {
      "SELECT date(ts) b, count(*) c, sum(amount) n FROM e LEFT JOIN items USING (id) GROUP BY 1",
      "SELECT substr(ts, 1, 7) b, count(*) c, sum((SELECT amount FROM items WHERE items.id = e.id)) n FROM e GROUP BY 1",
      "SELECT ts b, amount n FROM e LEFT JOIN items USING (id)"};
  static const char *const changes[] = {"UPDATE items SET amount = 5",
                                        "DELETE FROM items WHERE id BETWEEN 2 AND 20",
                                        "DELETE FROM items; INSERT INTO items VALUES (100, 1)"};
  for (size_t i = 0; i < COUNT_OF(queries); i++) {
    for (size_t j = 0; j < COUNT_OF(changes); j++) {
      sqlite3 *db = with_100_days(state);
      run(db,
          "CREATE TABLE items(id INTEGER PRIMARY KEY, amount); INSERT INTO items SELECT id, 10 FROM e");
      create_incremental(db, "m", queries[i], "b", "0");
      run(db, "%s; SELECT mv_refresh('m', 'force', 1); %s", changes[j], ADD_COLUMN);
      if (j > 0)
        expect_rebuild_refused(db);
      else
        expect_refresh(db, "m", "full");
    }
  }
}

static void a_row_of_a_keyed_input_that_moves_counts_once(void **state) {
  static const char *const modes[] = {"full", "tracked"};
  for (size_t i = 0; i < COUNT_OF(modes); i++) {
    sqlite3 *db = with_100_days(state);
    run(db, "SELECT mv_create('d', 'SELECT * FROM e', 'mode', %Q, 'unique_key', 'id')", modes[i]);
    create_incremental(db, "m", "SELECT substr(ts, 1, 7) b, count(*) n FROM d GROUP BY 1", "b",
                       "0");
    run(db, "UPDATE e SET ts = '2024-04-05' WHERE id = 40; SELECT mv_refresh_all()");
    expect_view_equals(db, "m", rollups[0]);
  }
}

static void whole_buckets_after_a_purge_take_late_rows(void **state) {
  static const char *const chains[][2] = {
      {DAILY, "SELECT * FROM d"},
      {"SELECT * FROM e", "SELECT date(ts) b, count(*) n FROM d GROUP BY 1"}};
  for (size_t i = 0; i < COUNT_OF(chains); i++) {
    sqlite3 *db = with_100_days(state);
    run(db, "SELECT mv_create('d', %Q)", chains[i][0]);
    create_incremental(db, "m", chains[i][1], "b", "0");
    add_days(db, "a", "2024-01-11", 3);
    run(db, "DELETE FROM e WHERE ts < '2024-01-10'; SELECT mv_refresh_all()");
    expect(db, "103", "SELECT sum(n) FROM m");
    expect(db, "0", "SELECT count(*) FROM mv_runs WHERE warnings LIKE '%%purge%%'");
  }
}

static void the_longest_bucket_of_a_union_keeps_filling(void **state) {
  static const char *const queries[] = {
      "SELECT date(ts) b, 'day' k, count(*) FROM e GROUP BY 1 UNION ALL SELECT date(ts, 'start of month'), 'month', count(*) FROM e GROUP BY 1",
      "SELECT date(ts) b, 'day' k, count(*) FROM e GROUP BY 1 UNION ALL SELECT substr(ts, 1, 7), 'month', count(*) FROM e GROUP BY 1"};
  for (size_t i = 0; i < COUNT_OF(queries); i++) {
    sqlite3 *db = with_100_days(state);
    create_incremental(db, "m", queries[i], "b, k", "0");
    for (int day = 0; day < 30; day += 6) {
      run(db, "INSERT INTO e(ts) VALUES (date('2024-04-10', '+%d days'))", day);
      expect_refresh(db, "m", "incremental");
      expect_view_equals(db, "m", queries[i]);
    }
  }
}

static void the_blank_bucket_goes_with_its_last_row(void **state) {
  static const char query[] = "SELECT coalesce(date(ts), '') b, count(*) n FROM e GROUP BY 1";
  sqlite3 *db = with_100_days(state);
  run(db, "INSERT INTO e(ts) VALUES (NULL)");
  create_incremental(db, "m", query, "b", "0");
  run(db, "UPDATE e SET ts = '2024-04-10' WHERE ts IS NULL; SELECT mv_refresh('m')");
  expect_view_equals(db, "m", query);
}

static void a_row_that_an_insert_moves_on_is_no_purge(void **state) {
  static const char query[] =
      "SELECT date(last) b, count(*) n FROM (SELECT k, max(ts) last FROM e GROUP BY 1) GROUP BY 1";
  sqlite3 *db = *state;
  reset_events(db);
  add_days(db, "a", "2024-01-01", 3);
  add_days(db, "b", "2024-01-01", 3);
  create_incremental(db, "m", query, "b", "0");
  add_days(db, "a", "2024-01-05", 1);
  expect_refresh(db, "m", "incremental");
  expect_view_equals(db, "m", query);
}

static void keys_that_an_edit_changes_are_not_called_lost(void **state) {
  sqlite3 *db = with_100_days(state);
  create_incremental(db, "m", DAILY, "b", "0");
  run(db, "UPDATE mv_views SET query = %Q", rollups[0]);
  expect_error(db, "from the edit, not from a purge*'rebuild', 1", "SELECT mv_refresh('m')");
  run(db, PURGE);
  expect_error(db, "would lose", "SELECT mv_refresh('m')");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      database_test(as_many_new_rows_as_were_purged_do_not_hide_the_cut),
      database_test(new_rows_do_not_hide_the_cut_of_a_stored_bucket),
      database_test(a_rename_does_not_hide_a_purge),
      database_test(a_purge_from_before_an_upgrade_stays_guarded),
      database_test(an_average_from_before_an_upgrade_is_guarded_in_the_window),
      database_test(a_purge_of_an_outer_joined_table_cuts_the_window),
      database_test(a_vacuum_does_not_hide_the_purge_of_a_joined_table),
      database_test(catching_up_after_an_upgrade_keeps_a_cut_bucket),
      database_test(a_purge_does_not_pass_through_a_rollup),
      database_test(corrections_pass_through_a_rollup),
      database_test(a_rebuild_keeps_what_a_joined_table_has_lost),
      database_test(a_row_of_a_keyed_input_that_moves_counts_once),
      database_test(whole_buckets_after_a_purge_take_late_rows),
      database_test(the_longest_bucket_of_a_union_keeps_filling),
      database_test(the_blank_bucket_goes_with_its_last_row),
      database_test(a_row_that_an_insert_moves_on_is_no_purge),
      database_test(keys_that_an_edit_changes_are_not_called_lost),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
