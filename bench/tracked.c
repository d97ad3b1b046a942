/* T1, T2 and T4 to T6: tracked mode. The script runs on a copy of the data, as its user would have
 * no triggers. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

enum { SCRIPT_REPEATS = 3, SMALL_REPEATS = 3, WRITES = 100000 };

typedef struct TrackedTimes {
  Samples hundred[VIEW_COUNT];
  Samples one_percent[VIEW_COUNT];
  Samples idle;
  Samples script[VIEW_COUNT];
} TrackedTimes;

void define_tracked_views(sqlite3 *db) {
  for (int i = 0; i < VIEW_COUNT; i++)
    define_view(db, workloads[i], workloads[i]->name, "'mode', 'tracked'");
  for (int i = 0; i < VIEW_COUNT; i++) time_refresh(db, workloads[i]->name, NULL);
}

void time_change(sqlite3 *db, int rows, Samples *samples) {
  change_orders(db, rows);
  for (int i = 0; i < VIEW_COUNT; i++)
    add_sample(&samples[i], time_refresh(db, workloads[i]->name, NULL));
}

static void bench_against_script(sqlite3 *db) {
  sqlite3 *plain = open_shop("plain");
  TrackedTimes times = {0};
  for (int i = 0; i < VIEW_COUNT; i++) time_script(plain, workloads[i]);
  for (int round = 0; round < SCRIPT_REPEATS; round++) {
    for (int i = 0; i < VIEW_COUNT; i++)
      add_sample(&times.script[i], time_script(plain, workloads[i]));
    for (int i = 0; i < SMALL_REPEATS; i++) {
      time_change(db, 100, times.hundred);
      add_sample(&times.idle, time_refresh(db, "wide", "unchanged"));
    }
    time_change(db, MILLION / 100, times.one_percent);
    verify_views(db);
  }
  for (int i = 0; i < VIEW_COUNT; i++)
    report_speedup("T1", label(workloads[i], "100 rows changed"), median(times.hundred[i]),
                   median(times.script[i]), 200);
  for (int i = 0; i < VIEW_COUNT; i++)
    report_speedup("T2", label(workloads[i], "1% changed"), median(times.one_percent[i]),
                   median(times.script[i]), 10);
  report_speedup("T5", "wide, nothing changed", median(times.idle), median(times.script[0]), 2000);
  discard(plain);
}

/* The shares lie on both sides of the point where tracked mode turns to a full run. The first
 * leaves the table as small as it was. */
static void bench_against_full(sqlite3 *db) {
  static const int percents[] = {100, 2, 5, 20};
  char full_names[VIEW_COUNT][32];
  for (int i = 0; i < VIEW_COUNT; i++)
    define_view(db, workloads[i],
                sqlite3_snprintf(32, full_names[i], "full_%s", workloads[i]->name), "");
  for (int share = 0; share < 4; share++) {
    Samples tracked[VIEW_COUNT] = {0};
    Samples full[VIEW_COUNT] = {0};
    for (int round = 0; round < SCRIPT_REPEATS; round++) {
      if (percents[share] == 100)
        run(db, "UPDATE orders SET amount = amount + 1");
      else
        change_orders(db, MILLION / 100 * percents[share]);
      for (int i = 0; i < VIEW_COUNT; i++) {
        /* They take turns to go first, which warms the caches for the other. */
        if (round % 2) add_sample(&full[i], time_refresh(db, full_names[i], "full"));
        add_sample(&tracked[i], time_refresh(db, workloads[i]->name, NULL));
        if (round % 2 == 0) add_sample(&full[i], time_refresh(db, full_names[i], "full"));
      }
    }
    verify_views(db);
    char what[40];
    sqlite3_snprintf(sizeof what, what, "%d%% changed, against full mode", percents[share]);
    for (int i = 0; i < VIEW_COUNT; i++)
      report_cost("T4", label(workloads[i], what), median(tracked[i]), median(full[i]), 1.2);
  }
}

void bench_tracked(void) {
  bool against_script = wanted("T1") || wanted("T2") || wanted("T5");
  if (!against_script && !wanted("T4")) return;
  sqlite3 *db = open_shop("tracked");
  define_tracked_views(db);
  if (against_script) bench_against_script(db);
  if (wanted("T4")) bench_against_full(db);
  discard(db);
}

/* One transaction of prepared writes, each with a rowid as ?1. Appends follow the last row; the
 * others fall anywhere, each round on other rows. */
static double time_writes(sqlite3 *db, const char *sql, bool appends, int round) {
  sqlite3_stmt *stmt = NULL;
  int64_t last = select_int(db, "SELECT max(id) FROM orders");
  run(db, "PRAGMA wal_checkpoint(RESTART)");
  if (sqlite3_prepare_v2(db, sql, -1, &stmt, NULL) != SQLITE_OK) exit(2);
  double start = now();
  run(db, "BEGIN");
  for (int64_t i = 0; i < WRITES / SCRIPT_REPEATS; i++) {
    sqlite3_bind_int64(stmt, 1,
                       appends ? last + 1 + i : 1 + (i * SCRIPT_REPEATS + round) * 7919 % MILLION);
    if (sqlite3_step(stmt) != SQLITE_DONE || sqlite3_changes(db) != 1) exit(2);
    sqlite3_reset(stmt);
  }
  run(db, "COMMIT");
  double seconds = now() - start;
  sqlite3_finalize(stmt);
  return seconds;
}

/* With the whole table in the cache no write waits for the disk, so the triggers weigh most. */
static void compare_writes(int views, bool cached) {
  static const char *const names[] = {"inserts", "updates", "deletes"};
  static const char *const writes[] = {
      "INSERT INTO orders VALUES (?1, lower(hex(randomblob(12))), 1 + ?1 * 7919 % 50000, 'placed', ?1 % 1000, datetime(946684800 + ?1 * 60, 'unixepoch'))",
      "UPDATE orders SET amount = amount + 1 WHERE id = ?1", "DELETE FROM orders WHERE id = ?1"};
  sqlite3 *plain = open_shop("plain");
  sqlite3 *db = open_shop("tracked");
  for (int i = 0; i < 2 && cached; i++)
    run(i ? db : plain, "PRAGMA cache_size = -500000; PRAGMA quick_check");
  for (int i = 0; i < views; i++)
    run(db, "SELECT mv_create('view%d', %Q, 'mode', 'tracked')", i, workloads[1 + i % 2]->query);
  for (int kind = 0; kind < 3; kind++) {
    Samples tracked = {0};
    Samples untracked = {0};
    for (int round = 0; round < SCRIPT_REPEATS; round++) {
      add_sample(&untracked, time_writes(plain, writes[kind], kind == 0, round));
      add_sample(&tracked, time_writes(db, writes[kind], kind == 0, round));
    }
    char what[60];
    report_cost("T6",
                sqlite3_snprintf(sizeof what, what, "%s under %d view%s%s, against none",
                                 names[kind], views, views == 1 ? "" : "s",
                                 cached ? ", all cached" : ""),
                median(tracked), median(untracked), kind == 0 ? 1.5 : 2);
  }
  time_refresh(db, "view0", NULL);
  verify(db, &daily, "view0");
  discard(db);
  discard(plain);
}

void bench_writes(void) {
  if (!wanted("T6")) return;
  compare_writes(1, false);
  compare_writes(20, false);
  compare_writes(1, true);
}
