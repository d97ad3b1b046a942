/* A file that the release with format 1 wrote, from tests/fixtures/shop.sql, opens whole, whatever
 * goes wrong while it is upgraded. */
#define _POSIX_C_SOURCE 200809L
#include "support/faults.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CONTENTS                                                                                   \
  "SELECT name, query, mode, cadence, timeout, state, row_count, watermark FROM mv_views;"         \
  "SELECT * FROM mv_checks; SELECT * FROM mv_runs; SELECT * FROM mv_check_runs;"                   \
  "SELECT * FROM mv_notifications; SELECT * FROM listing; SELECT * FROM daily;"                    \
  "SELECT * FROM spend; SELECT * FROM orders;"                                                     \
  "SELECT sql FROM sqlite_master WHERE name NOT GLOB '_mv_*'; PRAGMA integrity_check"

static const char *copy_of_fixture(void) {
  static char bytes[1 << 17];
  const char *path = scratch_path();
  FILE *from = fopen("tests/fixtures/shop-1.db", "rb");
  FILE *to = fopen(path, "wb");
  assert_true(from && to);
  size_t size = fread(bytes, 1, sizeof bytes, from);
  assert_int_equal(fwrite(bytes, 1, size, to), size);
  assert_int_equal(fclose(from) | fclose(to), 0);
  return path;
}

static void expect_to_carry_on(sqlite3 *db) {
  run(db, "SELECT mv_refresh_all(), mv_refresh('unbuilt')");
  expect_view_equals(db, "listing", "SELECT id, country, amount FROM located");
  expect_view_equals(db, "spend", "SELECT country, sum(amount) FROM located GROUP BY 1");
  expect(db, "19|1596", "SELECT count(*), sum(total) FROM daily WHERE day < '2024-01-20'");
  expect(db, "2024-01-20|174\n2024-01-21|57\n2024-01-22|9",
         "SELECT * FROM daily WHERE day >= '2024-01-20' ORDER BY 1");
}

static void views_history_and_pending_changes_carry_on(void **state) {
  (void)state;
  sqlite3 *db = open_database(copy_of_fixture());
  expect(db, "listing|5m\ndaily|1h\nspend|1h\nunbuilt|1h", "SELECT name, timeout FROM mv_views");
  expect_to_carry_on(db);
  expect(db, "1000", "SELECT group_concat(timeout_is_set, '') FROM _mv_views");
  expect(db, "blocked|1\ncompleted|12", "SELECT status, count(*) FROM mv_runs GROUP BY 1");
  expect(db, "2024-01-22", "SELECT max(day) FROM seen");
  expect(db, "daily_by_total\nlisting_by_id\nspend_by_total",
         "SELECT name FROM sqlite_master WHERE name GLOB '[a-z]*_by_*' ORDER BY 1");
  run(db, "UPDATE orders SET amount = 8 WHERE id = 60");
  expect(db, "incremental", "SELECT json_extract(mv_refresh('spend'), '$.kind')");
  expect_error(db, "daily_total_range",
               "UPDATE orders SET amount = 5000 WHERE id = 62; SELECT mv_refresh('daily')");
  close_database(db);
}

static void a_dry_run_needs_no_upgrade(void **state) {
  (void)state;
  char *uri = sqlite3_mprintf("file:%s?mode=ro", copy_of_fixture());
  sqlite3 *db = open_database(uri);
  sqlite3_free(uri);
  expect(
      db, "listing|completed\nspend|completed",
      "SELECT value, json_extract(mv_refresh(value, 'dry_run', 1), '$.status') FROM json_each('[\"listing\", \"spend\"]')");
  expect_error(db, "read-only", "SELECT mv_refresh('listing')");
  close_database(db);
}

static void a_quoted_column_is_watched_from_the_upgrade_on(void **state) {
  (void)state;
  sqlite3 *db = open_database(copy_of_fixture());
  run(db, "SELECT mv_audit('orders'); DROP TABLE customers; CREATE TABLE customers(id, land);"
          "INSERT INTO customers VALUES (1, 'NZ'), (2, 'CL')");
  expect_error(db, "no such column: \"Country\"", "SELECT mv_refresh('listing')");
  close_database(db);
}

/* Returns how many events there were. The host commits whatever is left open. */
static long upgrade_under(const char *path, const char *write, Fault fault) {
  sqlite3 *db = open_database(path);
  begin_fault(db, fault);
  sqlite3_exec(db, write, NULL, NULL, NULL);
  long events = end_fault();
  if (!sqlite3_get_autocommit(db)) run(db, "COMMIT");
  close_database(db);
  return events;
}

static void upgrade_in_child(const char *path, const char *write, Fault fault) {
  pid_t child = fork();
  if (child == 0) {
    upgrade_under(path, write, fault);
    _exit(0);
  }
  assert_int_equal(waitpid(child, &(int){0}, 0), child);
}

/* Faults at up to MVMOD_POINTS events of each kind, spread evenly; 0 is every event. */
static void sweep_upgrade(const char *write, FaultKind kind, const char *contents) {
  long events = upgrade_under(copy_of_fixture(), write, (Fault){.kind = kind});
  long points = setting_or("MVMOD_POINTS", 12);
  assert_true(events > 0);
  for (long nth = 1; nth <= events; nth += points ? events / points + 1 : 1) {
    const char *path = copy_of_fixture();
    if (kind == FAULT_KILL)
      upgrade_in_child(path, write, (Fault){.kind = kind, .nth = nth});
    else
      upgrade_under(path, write, (Fault){.kind = kind, .nth = nth});
    sqlite3 *db = open_database(path);
    expect(db, contents, CONTENTS);
    expect_to_carry_on(db);
    expect(db, "1000", "SELECT group_concat(timeout_is_set, '') FROM _mv_views");
    close_database(db);
  }
}

static void a_fault_in_the_upgrade_loses_nothing(void **state) {
  static const char *const writes[] = {
      "SELECT mv_drop('none', 'if_exists', 1)",
      "BEGIN; UPDATE mv_settings SET value = 'off' WHERE key = 'digest'; COMMIT"};
  (void)state;
  sqlite3 *db = open_database(copy_of_fixture());
  char *contents = sqlite3_mprintf("%s", select_text(db, CONTENTS));
  close_database(db);
  for (int i = 0; i < 2; i++)
    for (FaultKind kind = FAULT_MEMORY; kind <= FAULT_KILL; kind++)
      if (kind != FAULT_TEMPORARY) sweep_upgrade(writes[i], kind, contents);
  sqlite3_free(contents);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(views_history_and_pending_changes_carry_on),
      cmocka_unit_test(a_dry_run_needs_no_upgrade),
      cmocka_unit_test(a_quoted_column_is_watched_from_the_upgrade_on),
      cmocka_unit_test(a_fault_in_the_upgrade_loses_nothing),
  };
  install_memory_faults();
  install_file_faults();
  return cmocka_run_group_tests_name("upgrade", tests, NULL, NULL);
}
