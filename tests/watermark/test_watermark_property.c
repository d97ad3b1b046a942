/* With appends inside the lookback, an incremental view equals its query, and a run costs what its
 * window costs. Under updates, deletes and purges, a rollup equals the rollup of all that was never
 * deleted for good, or its run is refused. */
#include "support/database.h"

/* Each spells the Unix time `t`. SQLite's date functions read the first READABLE of them. */
static const char *const spellings[] = {
    "datetime(t, 'unixepoch')",
    "strftime('%Y-%m-%dT%H:%M:%SZ', t, 'unixepoch')",
    "strftime('%Y-%m-%d %H:%M:%f', t, 'unixepoch')",
    "datetime(t - 14 * 3600, 'unixepoch') || '-14:00'",
    "strftime('%Y-%m-%dT%H:%M:%S+13:00', t + 13 * 3600, 'unixepoch')",
    "julianday(t, 'unixepoch')",
    "printf('%.8f', julianday(t, 'unixepoch'))",
    "t",
    "t * 1000",
    "t * 1000000",
    "t + 0.25",
    "t || ''",
    "t || '000'",
    "' ' || datetime(t, 'unixepoch')",
    "datetime(t - 5 * 3600, 'unixepoch') || '-05'",
};
enum { READABLE = 7, SECONDS = 7, MILLISECONDS = 8, SPELLINGS = 15 };

typedef struct Shape {
  const char *query; /* its incremental column is b */
  const char *key;
  const char *lookback; /* enough for rows that are an hour late */
  int first_spelling;
  int spelling_count;
  bool scans;
} Shape;

#define ANY 0, SPELLINGS
#define DATED 0, READABLE
#define ROLLUP(bucket) "SELECT " bucket " AS b, count(*) n, sum(v) s FROM e GROUP BY 1", "b"

static const Shape shapes[] = {
    {"SELECT id, ts AS b, v FROM e", "id", "2h", ANY},
    {"SELECT * FROM (SELECT ts AS b, e.* FROM e WHERE v > 3 OR k = 1)", "id", "2h", ANY},
    {"SELECT ts b, count(*) n FROM e GROUP BY ts", "b", "2h", ANY},
    {"SELECT e.id, ts b, name FROM d JOIN e USING (k)", "id", "2h", ANY},
    {"SELECT id, b FROM renamed", "id", "2h", ANY},
    {"SELECT id, ts b FROM e UNION SELECT -id, ts FROM f", "id", "2h", ANY},
    {"SELECT id, coalesce(ts, 0) b FROM e", "id", "2h", ANY, true},
    {"SELECT id AS b, v FROM e", "b", "0", ANY},
    {"SELECT rowid / 10 AS b, sum(v) FROM e GROUP BY b", "b", "0", ANY},
    {ROLLUP("date(ts)"), "1h", DATED},
    {ROLLUP("datetime(ts)"), "2h", DATED},
    {ROLLUP("date(ts, '+30 hours', '-1 day')"), "1d", DATED},
    {ROLLUP("date(ts, 'start of month')"), "31d", DATED},
    {ROLLUP("date(ts, 'weekday 0', '-6 days')"), "7d", DATED},
    {ROLLUP("strftime('%Y-%m', ts)"), "31d", DATED},
    {ROLLUP("strftime('%Y-%m-%d %H:00', ts)"), "2h", DATED},
    {ROLLUP("strftime('%s', ts) / 3600 * 3600"), "2h", DATED},
    {ROLLUP("CAST(strftime('%s', ts) AS INTEGER) / (24 * 3600)"), "1", DATED},
    {ROLLUP("CAST(julianday(ts) AS INTEGER)"), "1", DATED},
    {ROLLUP("CAST(strftime('%Y%m%d', ts) AS INTEGER)"), "9000", DATED, true},
    {ROLLUP("substr(ts, 1, 10)"), "2d", 0, 5},
    {ROLLUP("substr(ts, 1, 7)"), "31d", 0, 5},
    {ROLLUP("date(ts, 'unixepoch')"), "1d", SECONDS, 1},
    {ROLLUP("date(ts / 1000, 'unixepoch', 'start of month')"), "31d", MILLISECONDS, 1},
    {ROLLUP("ts / 86400"), "1", SECONDS, 1},
    {ROLLUP("ts - ts % 3600"), "7200", SECONDS, 1},
    {ROLLUP("(ts + 18000) / 86400 * 86400 - 18000"), "1d", SECONDS, 1},
    {ROLLUP("ts / 3600000 * 3600"), "2h", MILLISECONDS, 1},
    {"SELECT date(x.ts) b, name, max(v) FROM e x LEFT JOIN d ON d.k = x.k GROUP BY name, date(ts)",
     "name, b", "1d", DATED},
    {"SELECT date(b) b, k, count(DISTINCT v) FROM (SELECT id, b FROM renamed) JOIN f USING (id) GROUP BY 1, 2",
     "b, k", "1d", DATED},
    {"WITH c(day, v) AS (SELECT date(ts), v FROM both) SELECT day b, 1 side, sum(v) FROM c GROUP BY 1"
     " UNION ALL SELECT day, 2, min(v) FROM c GROUP BY day",
     "b, side", "1d", DATED},
    {"SELECT date(h) b, max(n) FROM (SELECT strftime('%Y-%m-%d %H:00', ts) h, count(*) n FROM e GROUP BY h) GROUP BY 1",
     "b", "1d", DATED},
    {"WITH e AS (SELECT 1 one) SELECT id, b, one FROM renamed, e", "id", "2h", ANY},
    {"WITH c AS (SELECT * FROM e) SELECT x.id, x.ts b, y.v FROM c x JOIN c y ON y.id = x.id / 2",
     "id", "2h", ANY},
    {"SELECT id, ts b, name FROM d LEFT JOIN (SELECT * FROM e) USING (k) WHERE id", "id", "2h",
     ANY},
    {"SELECT k, b, n FROM (SELECT k, max(date(ts)) b, count(*) n FROM e GROUP BY k)", "k", "60d",
     DATED, true},
};

static sqlite3 *open_events(const char *type, bool indexed) {
  sqlite3 *db = open_database(":memory:");
  run(db,
      "CREATE TABLE e(id INTEGER PRIMARY KEY, ts %s, k INT, v INT);"
      "CREATE TABLE f(id INTEGER PRIMARY KEY, ts %s, k INT, v INT);"
      "CREATE TABLE d(k INTEGER PRIMARY KEY, name); INSERT INTO d VALUES (0, 'a'), (1, 'b'), (2, 'c');"
      "CREATE TRIGGER copy AFTER INSERT ON e BEGIN INSERT INTO f VALUES (new.id, new.ts, new.k, new.v + 1); END;"
      "CREATE VIEW renamed(id, b) AS SELECT id, ts FROM e;"
      "CREATE VIEW both AS SELECT * FROM e UNION ALL SELECT * FROM f;"
      "SELECT mv_clock('2040-01-01')",
      type, type);
  if (indexed) run(db, "CREATE INDEX e_ts ON e(ts); CREATE INDEX f_ts ON f(ts)");
  return db;
}

static void create_view(sqlite3 *db, const Shape *shape) {
  run(db,
      "SELECT mv_create('m', %Q, 'mode', 'incremental', 'incremental_column', 'b', 'unique_key', %Q, 'lookback', %Q)",
      shape->query, shape->key, shape->lookback);
}

static void refresh_and_compare(sqlite3 *db, const Shape *shape) {
  expect(db, "incremental", "SELECT json_extract(mv_refresh('m'), '$.kind')");
  if (!same_rows(db, "SELECT * FROM m", shape->query)) fail_msg("%s", shape->query);
}

static void append_and_compare(const Shape *shape, uint64_t *seed) {
  static const char *const types[] = {"", "TEXT", "DATETIME", "INTEGER", "TEXT COLLATE NOCASE"};
  /* Unix times gain a digit in 2001, and as text they sort among ISO years from 2030 on. */
  static const int64_t starts[] = {1706400000, 999700000, 1893200000, 1899700000, 2029000000};
  sqlite3 *db = open_events(random_of(seed, types), random_below(seed, 4) > 0);
  int64_t newest = random_of(seed, starts);
  bool mixed = random_below(seed, 3) > 0;
  unsigned spelling = random_below(seed, (unsigned)shape->spelling_count);
  for (int round = 0; round < 8; round++) {
    for (unsigned rows = random_below(seed, 10); rows > 0; rows--) {
      bool late = random_below(seed, 3) == 0;
      if (!late) newest += random_below(seed, 30000);
      if (mixed) spelling = random_below(seed, (unsigned)shape->spelling_count);
      run(db, "INSERT INTO e(ts, k, v) SELECT %s, %u, %u FROM (SELECT %lld AS t)",
          spellings[shape->first_spelling + spelling], random_below(seed, 3),
          random_below(seed, 10), (long long)(newest - (late ? random_below(seed, 3600) : 0)));
    }
    if (round == 0) create_view(db, shape);
    refresh_and_compare(db, shape);
  }
  close_database(db);
}

static void appends_inside_the_lookback_keep_the_view_exact(void **state) {
  (void)state;
  uint64_t seed = (uint64_t)setting_or("MVMOD_SEED", 1);
  for (long trial = setting_or("MVMOD_TRIALS", 4); trial > 0; trial--)
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
      append_and_compare(&shapes[i], &seed);
}

typedef struct Rollup {
  const char *bucket;
  const char *lookback;
  int64_t step; /* the mean seconds between rows */
} Rollup;

static const Rollup rollups[] = {{"date(ts)", "0", 7000},
                                 {"date(ts)", "2d", 7000},
                                 {"strftime('%Y-%m', ts)", "0", 200000},
                                 {"date(ts, 'weekday 0', '-6 days')", "14d", 50000},
                                 {"strftime('%s', ts) / 3600 * 3600", "2h", 300}};

/* The table f is the model: it gets every change of e but its purges. */
typedef struct Model {
  sqlite3 *db;
  const Rollup *rollup;
  char query[200];
  char whole_query[200];
  char window_start[200]; /* SQL for the first bucket of the next run */
  int64_t newest;
  uint64_t *seed;
} Model;

static void append_to_model(Model *model, unsigned rows) {
  for (; rows > 0; rows--) {
    model->newest +=
        model->rollup->step / 2 + random_below(model->seed, (unsigned)model->rollup->step);
    run(model->db, "INSERT INTO e(ts, k, v) VALUES (datetime(%lld, 'unixepoch'), %u, 0)",
        (long long)model->newest, random_below(model->seed, 3));
  }
}

static void open_model(Model *model) {
  const Rollup *rollup = model->rollup;
  static const char form[] = "SELECT %s b, k, count(*) n FROM %s GROUP BY 1, 2";
  sqlite3_snprintf(sizeof model->query, model->query, form, rollup->bucket, "e");
  sqlite3_snprintf(sizeof model->whole_query, model->whole_query, form, rollup->bucket, "f");
  /* Each lookback is two buckets. */
  sqlite3_snprintf(sizeof model->window_start, model->window_start,
                   "(SELECT DISTINCT b FROM m ORDER BY b DESC LIMIT 1 OFFSET %d)",
                   rollup->lookback[0] == '0' ? 0 : 2);
  model->db = open_events("TEXT", random_below(model->seed, 4) > 0);
  model->newest = 1600000000;
  append_to_model(model, 100);
  create_view(model->db, &(Shape){model->query, "b, k", rollup->lookback});
  run(model->db, "SELECT mv_create('reader', 'SELECT * FROM m', 'mode', 'incremental',"
                 " 'incremental_column', 'b', 'unique_key', 'b, k')");
}

/* Deleting a bucket's last row would leave the bucket, and deleting its first can be a purge. */
static void change_a_row_in_the_window(Model *model) {
  const char *bucket = model->rollup->bucket;
  int64_t id =
      select_int(model->db,
                 "SELECT coalesce(max(id), 0) FROM (SELECT id FROM e WHERE %s >= %s AND id NOT IN"
                 " (SELECT min(id) FROM e GROUP BY %s) AND id < (SELECT max(id) FROM e)"
                 " ORDER BY id * %u %% 101 LIMIT 1)",
                 bucket, model->window_start, bucket, random_below(model->seed, 100));
  bool deletes = random_below(model->seed, 2);
  for (const char *table = "ef"; *table; table++)
    run(model->db,
        deletes ? "DELETE FROM %c WHERE id = %lld" : "UPDATE %c SET k = k + 1 WHERE id = %lld",
        *table, (long long)id);
}

static void purge_the_model(Model *model, const char *condition) {
  int64_t spared =
      random_below(model->seed, 2) ? select_int(model->db, "SELECT min(id) FROM e") : 0;
  run(model->db, "DELETE FROM e WHERE %s AND id <> %lld", condition, (long long)spared);
}

static void change_and_compare(const Rollup *rollup, uint64_t *seed) {
  Model model = {.rollup = rollup, .seed = seed};
  open_model(&model);
  sqlite3 *db = model.db;
  char condition[400];
  for (int round = 0; round < 12; round++) {
    change_a_row_in_the_window(&model);
    append_to_model(&model, random_below(seed, 12));
    sqlite3_snprintf(sizeof condition, condition, "%s < %s AND id < %u", rollup->bucket,
                     model.window_start, random_below(seed, 300));
    if (random_below(seed, 3) == 0) purge_the_model(&model, condition);
    run(db, "SELECT mv_refresh('m')");
    expect_view_equals(db, "m", model.whole_query);
    if (random_below(seed, 3) > 0) continue;
    run(db, "SELECT mv_refresh('reader')");
    expect_view_equals(db, "reader", model.whole_query);
  }
  /* This run is refused unless the purge ends between two buckets. */
  int64_t first_kept = select_int(db, "SELECT max(id) - %u FROM e", random_below(seed, 8));
  run(db, "DELETE FROM e WHERE id < %lld; SELECT mv_refresh('m', 'raise', 0)",
      (long long)first_kept);
  expect_view_equals(db, "m", model.whole_query);
  close_database(db);
}

static void changes_are_followed_and_purges_lose_nothing(void **state) {
  (void)state;
  uint64_t seed = (uint64_t)setting_or("MVMOD_SEED", 1);
  for (long trial = setting_or("MVMOD_TRIALS", 4) * 2; trial > 0; trial--)
    for (size_t i = 0; i < sizeof rollups / sizeof *rollups; i++)
      change_and_compare(&rollups[i], &seed);
}

/* Whatever a first build does with a row that has no readable time, a later run does too. */
static void undated_rows_fare_as_in_a_first_build(void **state) {
  (void)state;
  static const char *const undated[] = {"NULL", "''", "'13/03/2024'", "'n/a'", "'2021-13-01'"};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    for (size_t j = 0; j < sizeof undated / sizeof *undated; j++) {
      const Shape *shape = &shapes[i];
      sqlite3 *db = open_events(shape->first_spelling ? "INTEGER" : "TEXT", true);
      run(db,
          "INSERT INTO e(ts, k, v) SELECT %s, 1, 5 FROM (SELECT 1600000000 t UNION SELECT 1700000000)",
          spellings[shape->first_spelling]);
      create_view(db, shape);
      run(db, "INSERT INTO e(ts, k, v) VALUES (%s, 1, 5)", undated[j]);
      bool builds = select_int(db, "SELECT json_extract(mv_refresh('m', 'rebuild', 1, 'dry_run', 1,"
                                   " 'raise', 0), '$.status') = 'completed'");
      bool runs = select_int(
          db, "SELECT json_extract(mv_refresh('m', 'raise', 0), '$.status') = 'completed'");
      /* An expression that makes a number of it has made a late row. */
      bool is_late = shape->scans && builds;
      if (runs != builds || (runs && !is_late && !same_rows(db, "SELECT * FROM m", shape->query)))
        fail_msg("%s with %s", shape->query, undated[j]);
      close_database(db);
    }
  }
}

static int count_step(void *steps) {
  ++*(int64_t *)steps;
  return 0;
}

/* The virtual-machine steps of a warm refresh, with four rows a day up to the same last day. */
static int64_t refresh_steps(const Shape *shape, const char *type, int spelling, int days,
                             bool analyzed) {
  sqlite3 *db = open_events(type, true);
  run(db,
      "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) INSERT INTO e(ts, k, v)"
      " SELECT %s, i %% 3, i %% 10 FROM (SELECT i, 1718000000 - (%d - i) * 21600 AS t FROM n)",
      days * 4, spellings[spelling], days * 4);
  if (analyzed) run(db, "ANALYZE");
  create_view(db, shape);
  run(db, "UPDATE mv_views SET timeout = 0");
  refresh_and_compare(db, shape);
  run(db, "SELECT mv_refresh('m')");
  int64_t steps = 0;
  sqlite3_progress_handler(db, 1, count_step, &steps);
  run(db, "SELECT mv_refresh('m')");
  close_database(db);
  return steps;
}

static void expect_flat_cost(const Shape *shape, const char *type, int spelling) {
  int64_t small = refresh_steps(shape, type, spelling, 100, false);
  for (int analyzed = 0; analyzed < 2; analyzed++) {
    int64_t large = refresh_steps(shape, type, spelling, 500, analyzed);
    if (small < 100 || large > small + 400)
      fail_msg("%s on %s: %lld steps, then %lld", shape->query, spellings[spelling],
               (long long)small, (long long)large);
  }
}

static void the_window_reaches_the_index_in_each_shape(void **state) {
  (void)state;
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
    if (!shapes[i].scans)
      expect_flat_cost(&shapes[i], shapes[i].first_spelling ? "INTEGER" : "TEXT",
                       shapes[i].first_spelling);
}

static void the_window_reaches_the_index_in_each_spelling(void **state) {
  (void)state;
  static const int indexable[] = {0, 1, 3, 5, 7, 8, 9, 10, 11, 12};
  for (size_t i = 0; i < sizeof indexable / sizeof *indexable; i++)
    expect_flat_cost(&shapes[0], i % 2 ? "DATETIME" : "", indexable[i]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(appends_inside_the_lookback_keep_the_view_exact),
      cmocka_unit_test(changes_are_followed_and_purges_lose_nothing),
      cmocka_unit_test(undated_rows_fare_as_in_a_first_build),
      cmocka_unit_test(the_window_reaches_the_index_in_each_shape),
      cmocka_unit_test(the_window_reaches_the_index_in_each_spelling),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
