/* T3, W1 and F5: ten times the rows. Building such databases takes most of the benchmark's time, so
 * two processes do it, before anything is timed. */
#include "bench.h"

enum { SIZES = 2, TRACKED_ROUNDS = 15, DAYS = 7, ORDERS_A_DAY = 1440 };

static const int sizes[SIZES] = {MILLION, 10 * MILLION};
static const char *const followed_names[SIZES] = {"followed", "followed-large"};
static const char *const changed_names[SIZES] = {"changed", "changed-large"};

static void build_followed(void) {
  for (int size = 0; size < SIZES && (wanted("T3") || wanted("W1")); size++) {
    sqlite3 *db = generate_shop(followed_names[size], sizes[size]);
    if (wanted("W1"))
      define_view(
          db, &daily, "by_watermark",
          "'mode', 'incremental', 'incremental_column', 'day', 'unique_key', 'day, status'");
    if (wanted("T3")) define_tracked_views(db);
    finish_file(db);
  }
}

static void build_changed(void) {
  for (int size = 0; size < SIZES && wanted("F5"); size++) {
    sqlite3 *db = generate_shop(changed_names[size], sizes[size]);
    define_view(db, &wide, "wide", "");
    run(db, "UPDATE orders SET amount = amount + 1");
    finish_file(db);
  }
}

/* The script runs on a copy of the data, as its user would have no triggers. */
static void bench_watermark(sqlite3 *const *dbs) {
  sqlite3 *plain = open_shop("plain");
  Samples ours[SIZES] = {0};
  Samples script = {0};
  for (int size = 0; size < SIZES; size++) time_refresh(dbs[size], "by_watermark", "incremental");
  for (int day = 0; day < DAYS; day++) {
    for (int size = 0; size < SIZES; size++) {
      append_orders(dbs[size], ORDERS_A_DAY);
      add_sample(&ours[size], time_refresh(dbs[size], "by_watermark", "incremental"));
    }
    append_orders(plain, ORDERS_A_DAY);
    add_sample(&script, time_script(plain, &daily));
  }
  for (int size = 0; size < SIZES; size++) verify(dbs[size], &daily, "by_watermark");
  report_speedup("W1", "daily, one new day", median(ours[0]), median(script), 100);
  report_cost("W1", "the same on ten times the history", median(ours[1]), median(ours[0]), 2);
  discard(plain);
}

static void bench_tracked_growth(sqlite3 *const *dbs) {
  Samples times[SIZES][VIEW_COUNT] = {0};
  for (int size = 0; size < SIZES; size++) time_change(dbs[size], 0, (Samples[VIEW_COUNT]){0});
  for (int round = 0; round < TRACKED_ROUNDS; round++)
    for (int size = 0; size < SIZES; size++) time_change(dbs[size], 100, times[size]);
  for (int size = 0; size < SIZES; size++) verify_views(dbs[size]);
  for (int i = 0; i < VIEW_COUNT; i++)
    report_cost("T3", label(workloads[i], "100 rows of 10,000,000 against 1,000,000"),
                median(times[1][i]), median(times[0][i]), 2);
}

/* mvmod allocates only through SQLite, so SQLite's high-water mark covers both. */
static void bench_memory(void) {
  double seconds[SIZES];
  double peak = 0;
  for (int size = 0; size < SIZES; size++) {
    sqlite3 *db = open_existing(changed_names[size]);
    sqlite3_memory_highwater(1);
    seconds[size] = time_refresh(db, "wide", "full");
    peak = (double)sqlite3_memory_highwater(0) / (1024 * 1024);
    verify(db, &wide, "wide");
    discard(db);
  }
  report_memory("F5", "peak memory: wide, 10,000,000 rows, every one changed", peak, 256 + 2);
  report_cost("F5", "its time, against 1,000,000 rows", seconds[1], seconds[0], 15);
}

void bench_large(void) {
  side_by_side(build_followed, build_changed);
  if (wanted("T3") || wanted("W1")) {
    sqlite3 *dbs[SIZES] = {open_existing(followed_names[0]), open_existing(followed_names[1])};
    /* W1 goes first: it would miss the updates and deletes of T3. */
    if (wanted("W1")) bench_watermark(dbs);
    if (wanted("T3")) bench_tracked_growth(dbs);
    for (int size = 0; size < SIZES; size++) discard(dbs[size]);
  }
  if (wanted("F5")) bench_memory();
}
