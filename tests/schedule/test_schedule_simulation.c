/* Months of ticks over random graphs, with random edits and faults, beside a model of the rules.
 * SEEDS in the environment runs more. */
#include "support/schedule.h"

#include <string.h>

enum { TABLES = 3, VIEWS = 10, NODES = TABLES + VIEWS, DAYS = 100, HISTORY = 20 };

typedef enum Data { GOOD, FAILS, BLOCKS, MISSING } Data;

/* Nodes n0, n1, ... are the tables and then the views. Each reads only earlier ones. Times are
 * minutes since the epoch. */
typedef struct Node {
  int inputs[2];
  int64_t cadence;
  bool pinned;
  int64_t effective;
  Data data; /* of the table s<node>, which makes a view's query fail or be blocked */
  int failures;
  bool broken;
  bool set_back;
  bool skipped;
  int64_t used_at;
} Node;

typedef struct World {
  sqlite3 *db;
  uint64_t seed;
  int64_t now;
  Node nodes[NODES];
} World;

static const int cadences[] = {60, 180, 360, 720, 1440, 10080};

static void set_clock(World *world, int64_t now) {
  world->now = now;
  run(world->db, "SELECT mv_clock(%lld)", (sqlite3_int64)now * 60);
}

static void set_data(World *world, int view, Data data) {
  static const char *const values[] = {"1", "-9223372036854775808", "NULL"};
  world->nodes[view].data = data;
  if (data == MISSING)
    run(world->db, "DROP TABLE IF EXISTS s%d", view);
  else
    run(world->db, "CREATE TABLE IF NOT EXISTS s%d(x); REPLACE INTO s%d(rowid, x) VALUES (1, %s)",
        view, view, values[data]);
}

static void add_view(World *world, int view) {
  Node *node = &world->nodes[view];
  *node = (Node){.cadence = 1440, .used_at = world->now};
  for (int i = 0; i < 2; i++) node->inputs[i] = (int)random_below(&world->seed, (unsigned)view);
  set_data(world, view, GOOD);
  run(world->db,
      "CREATE VIEW p%d AS SELECT * FROM n%d;"
      "SELECT mv_create('n%d', 'SELECT abs(s.x) AS x FROM s%d s, n%d, p%d');"
      "INSERT INTO mv_checks(subject, type, column_name) VALUES ('n%d', 'not_null', 'x');"
      "UPDATE mv_sources SET cadence = '7d' WHERE name = 's%d'",
      view, node->inputs[1], view, view, node->inputs[0], view, view, view);
}

static int64_t least(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static void model_cadences(World *world) {
  int64_t floors[NODES];
  int64_t offers[NODES];
  int64_t demands[NODES];
  for (int i = 0; i < NODES; i++) {
    const Node *node = &world->nodes[i];
    floors[i] =
        i < TABLES ? node->cadence : least(offers[node->inputs[0]], offers[node->inputs[1]]);
    offers[i] = node->pinned ? node->cadence : floors[i];
    demands[i] = node->cadence;
  }
  for (int i = NODES - 1; i >= TABLES; i--) {
    Node *node = &world->nodes[i];
    node->effective = demands[i] > floors[i] ? demands[i] : floors[i];
    if (node->pinned || !node->cadence) node->effective = node->cadence;
    for (int j = 0; j < 2 && node->effective; j++)
      demands[node->inputs[j]] = least(demands[node->inputs[j]], node->effective);
  }
}

static void try_cadence(World *world, int view) {
  int cadence = random_below(&world->seed, 8) ? random_of(&world->seed, cadences) : 0;
  bool pinned = cadence && random_below(&world->seed, 3) == 0;
  char sql[200];
  sqlite3_snprintf(sizeof sql, sql,
                   "UPDATE mv_views SET cadence = nullif(%d, 0), pinned = %d WHERE name = 'n%d'",
                   cadence * 60, pinned, view);
  if (sqlite3_exec(world->db, sql, NULL, NULL, NULL) != SQLITE_OK) {
    assert_non_null(
        strstr(sqlite3_errmsg(world->db), pinned ? "cannot be pinned" : "cannot have cadence"));
    return;
  }
  world->nodes[view].cadence = cadence;
  world->nodes[view].pinned = pinned;
}

static void meddle(World *world) {
  int view = TABLES + (int)random_below(&world->seed, VIEWS);
  int table = (int)random_below(&world->seed, TABLES);
  Node *node = &world->nodes[view];
  unsigned choice = random_below(&world->seed, 40);
  if (choice < 8) {
    try_cadence(world, view);
  } else if (choice < 9) {
    world->nodes[table].cadence = random_of(&world->seed, cadences);
    run(world->db, "UPDATE mv_sources SET cadence = %d WHERE name = 'n%d'",
        (int)world->nodes[table].cadence * 60, table);
  } else if (choice < 12) {
    set_data(world, view, (Data)(choice - 8));
  } else if (node->data != GOOD) {
    set_data(world, view, GOOD);
  } else if (node->failures >= 5 && node->cadence && !node->broken) {
    run(world->db, "SELECT mv_resume('n%d')", view);
    node->failures = 0;
    node->skipped = false;
    node->used_at = world->now;
  }
}

/* The status of the run that a tick gives the view, or NULL for none. */
static const char *model_run(World *world, Node *node, bool held) {
  static const char *const statuses[] = {"completed", "failed", "blocked", "failed"};
  if (node->broken && node->data != MISSING) node->used_at = 0; /* it gets its slot back */
  node->broken &= node->data == MISSING;
  if (!node->effective || node->broken || node->failures >= 5) return NULL;
  bool used = node->used_at / node->effective == world->now / node->effective;
  if (used && (held || !node->skipped)) return NULL;
  node->used_at = world->now;
  node->skipped = held;
  if (held) return "skipped";
  node->set_back = node->data != GOOD;
  node->broken = node->data == MISSING;
  node->failures = node->data == GOOD ? 0 : node->failures + (node->data == FAILS);
  return statuses[node->data];
}

static void tick_beside_model(World *world) {
  char expected[VIEWS * 20] = "";
  bool holds[NODES] = {0};
  model_cadences(world);
  for (int i = TABLES; i < NODES; i++) {
    Node *node = &world->nodes[i];
    bool held = holds[node->inputs[0]] || holds[node->inputs[1]];
    const char *status = model_run(world, node, held);
    holds[i] = held || node->broken || node->failures >= 5 || (node->set_back && node->cadence);
    int length = (int)strlen(expected);
    if (status)
      sqlite3_snprintf((int)sizeof expected - length, expected + length, "%sn%d:%s",
                       length ? " " : "", i, status);
  }
  expect_runs(world->db, expected, "mv_scheduler()", "$.runs");
}

static void simulate(uint64_t seed) {
  World world = {open_database(":memory:"), seed};
  int64_t start = INT64_C(1440) * 22000;
  set_clock(&world, start);
  run(world.db, "UPDATE mv_settings SET value = %d WHERE key = 'history'", HISTORY);
  for (int i = 0; i < TABLES; i++)
    run(world.db,
        "CREATE TABLE n%d AS SELECT 1 AS x; INSERT INTO mv_checks(subject, type, column_name) VALUES ('n%d', 'unique', 'x')",
        i, i);
  for (int i = TABLES; i < NODES; i++) add_view(&world, i);
  while (world.now < start + INT64_C(1440) * DAYS) {
    bool goes_back = random_below(&world.seed, 100) == 0;
    set_clock(&world, world.now + random_below(&world.seed, 400) - (goes_back ? 3000 : 0));
    meddle(&world);
    tick_beside_model(&world);
  }
  expect(world.db, "blocked\ncompleted\nfailed",
         "SELECT DISTINCT status FROM mv_runs WHERE status <> 'skipped' ORDER BY 1");
  assert_in_range(
      select_int(world.db, "SELECT count(*) FROM mv_runs GROUP BY view_name ORDER BY 1 DESC"),
      HISTORY, HISTORY + 2);
  assert_in_range(
      select_int(world.db, "SELECT count(*) FROM mv_check_runs GROUP BY check_id ORDER BY 1 DESC"),
      HISTORY, HISTORY + 2);
  assert_in_range(select_int(world.db, "SELECT count(*) FROM mv_notifications"), 1, HISTORY);
  close_database(world.db);
}

static void months_of_ticks_keep_the_rules(void **state) {
  (void)state;
  for (long seed = 1; seed <= setting_or("SEEDS", 3); seed++) simulate((uint64_t)seed);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(months_of_ticks_keep_the_rules),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
