/* Every action on shapes that no target names, beside the hand-written way, through each interface.
 * SWEEP_ROWS lists the sizes, and SWEEP_SHAPE picks one shape by name. */
#define _POSIX_C_SOURCE 200809L
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A case counts as slower only past this many seconds more than the hand-written way. */
#define FIXED_COST 0.005

typedef enum Interface { WARM, COLD, SHELL, INTERFACES } Interface;

enum { ACTIONS = 12 };

/* A table `t` with a row for each number i, and a view of it. Each has the columns a and b. */
typedef struct Shape {
  const char *name;
  const char *columns;
  const char *query;
  int checks;
  int rows_divisor; /* for shapes whose rows are large */
  int extra_columns;
  const char *journal;
} Shape;

static const Shape shapes[] = {
    {"narrow", "i AS a, i % 1000 AS b, 'name ' || i AS c", "SELECT * FROM t", 3, 1},
    {"200-columns", "i AS a, i % 1000 AS b", "SELECT * FROM t", 3, 20, 198},
    {"large-values", "i AS a, i % 1000 AS b, hex(randomblob(4000)) AS c, randomblob(8000) AS d",
     "SELECT * FROM t", 3, 100},
    {"duplicates", "i % 3 AS a, i % 2 AS b", "SELECT * FROM t", 1, 1},
    {"group-per-row", "i * 7919 % 100000007 AS a, i % 1000 AS b",
     "SELECT a, sum(b) AS b FROM t GROUP BY 1", 3, 1},
    {"ordered", "i * 7919 % 100000007 AS a, i % 1000 AS b", "SELECT * FROM t ORDER BY b, a", 3, 1},
    {"50-checks", "i AS a, i % 1000 AS b, 'name ' || i AS c", "SELECT * FROM t", 50, 1},
    {"no-checks", "i AS a, i % 1000 AS b, 'name ' || i AS c", "SELECT * FROM t", 0, 1},
    {"rollback-journal", "i AS a, i % 1000 AS b, 'name ' || i AS c", "SELECT * FROM t", 3, 1, 0,
     "DELETE"},
};

typedef struct Sweep {
  sqlite3 *db;
  const Shape *shape;
  int rows;
  bool is_large;
  Interface interface;
  char *audit; /* the checks by hand, on the table `stage` */
  char *script;
  double script_time; /* on a large table, once it is known */
} Sweep;

static int cases;
static int slower_cases;

static double time_in_shell(const char *sql, bool loads) {
  char *command =
      sqlite3_mprintf("sqlite3 -bail -init /dev/null '%s' > /dev/null", bench_path("sweep"));
  double start = now();
  FILE *shell = popen(command, "w");
  if (!shell ||
      fprintf(shell, "%sPRAGMA synchronous = NORMAL; %s;\n", loads ? ".load ./mvmod\n" : "", sql) <
          0 ||
      pclose(shell) != 0)
    exit(2);
  sqlite3_free(command);
  return now() - start;
}

/* A cold run opens a connection of its own. Only mvmod's side pays for loading the extension. */
static double time_case(const Sweep *sweep, const char *sql, bool loads) {
  run(sweep->db, "PRAGMA wal_checkpoint(RESTART)");
  if (sweep->interface == WARM) return timed(sweep->db, "%s", sql);
  if (sweep->interface == SHELL) return time_in_shell(sql, loads);
  double start = now();
  sqlite3 *db = NULL;
  sqlite3_open(bench_path("sweep"), &db);
  sqlite3_enable_load_extension(db, 1);
  run(db, "%sPRAGMA synchronous = NORMAL; %s", loads ? "SELECT load_extension('./mvmod'); " : "",
      sql);
  sqlite3_close(db);
  return now() - start;
}

static void report_case(const Sweep *sweep, const char *action, double ours, double by_hand) {
  bool slower = ours > by_hand + FIXED_COST;
  printf("%-17s %9d %-5s %-19s %10.2f %10.2f %6.2fx%s\n", sweep->shape->name, sweep->rows,
         (const char *[]){"warm", "cold", "shell"}[sweep->interface], action, ours * 1e3,
         by_hand * 1e3, ours / by_hand, slower ? "  SLOWER" : "");
  (void)fflush(stdout);
  cases++;
  slower_cases += slower;
}

/* `set_up` runs before each pair. On a large table, where a case takes many seconds, it runs once,
 * the cases take turns at the interfaces, and the script, whose work is the same whatever changed,
 * is timed in only one of those that replace a table. */
static void compare(Sweep *sweep, const char *action, const char *set_up, const char *ours,
                    const char *by_hand) {
  if (sweep->is_large) sweep->interface = (Interface)((cases + cases / ACTIONS) % INTERFACES);
  bool repeats_script = sweep->is_large && by_hand == sweep->script && !strstr(set_up, "DROP");
  Samples our_times = {0};
  Samples hand_times = {0};
  for (int i = 0; i < (sweep->is_large ? 1 : 3); i++) {
    run(sweep->db, "%s", set_up);
    add_sample(&our_times, time_case(sweep, ours, true));
    add_sample(&hand_times, repeats_script && sweep->script_time > 0
                                ? sweep->script_time
                                : time_case(sweep, by_hand, false));
  }
  if (repeats_script) sweep->script_time = median(hand_times);
  report_case(sweep, action, median(our_times), median(hand_times));
}

static void create_source(const Sweep *sweep) {
  sqlite3_str *extra = sqlite3_str_new(NULL);
  for (int i = 0; i < sweep->shape->extra_columns; i++)
    sqlite3_str_appendf(extra, i % 2 ? ", i %% %d AS x%d" : ", 'text ' || (i %% %d) AS x%d", i + 2,
                        i);
  if (sweep->shape->journal) run(sweep->db, "PRAGMA journal_mode = %s", sweep->shape->journal);
  run(sweep->db,
      "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) SELECT %s%z FROM n",
      sweep->rows, sweep->shape->columns, sqlite3_str_finish(extra));
}

static void add_checks(Sweep *sweep) {
  static const char *const kinds[][2] = {
      {"'not_null', 'a', NULL, NULL", "SELECT count(*) FROM stage WHERE a IS NULL"},
      {"'unique', 'a', NULL, NULL",
       "SELECT count(*) FROM (SELECT 1 FROM stage WHERE a NOT NULL GROUP BY a HAVING count(*) > 1)"},
      {"'range', 'b', '{\"min\": -%d}', NULL",
       "SELECT count(*) FROM stage WHERE b < -%d OR typeof(b) NOT IN ('integer', 'real', 'null')"},
      {"'expression', NULL, NULL, 'a + b > -%d'",
       "SELECT count(*) FROM stage WHERE NOT a + b > -%d"},
      {"'not_null', 'b', '{\"where\": \"a > %d\"}', NULL",
       "SELECT count(*) FROM stage WHERE a > %d AND b IS NULL"}};
  sqlite3_str *audit = sqlite3_str_new(NULL);
  sqlite3_str_appendall(audit, "SELECT 1;");
  for (int i = 0; i < sweep->shape->checks; i++) {
    const char *const *kind = kinds[i < 2 ? i : 2 + (i - 2) % 3];
    run(sweep->db,
        "INSERT INTO mv_checks(subject, name, type, column_name, options, query) VALUES ('v', 'check%d', %z)",
        i, sqlite3_mprintf(kind[0], i));
    sqlite3_str_appendf(audit, "%z;", sqlite3_mprintf(kind[1], i));
  }
  sweep->audit = sqlite3_str_finish(audit);
}

static void sweep_refreshes(Sweep *sweep) {
  const char *refresh = "SELECT mv_refresh('v')";
  char *create = sqlite3_mprintf("SELECT mv_create('w', %Q)", sweep->shape->query);
  char *create_by_hand = sqlite3_mprintf("CREATE TABLE copy AS %s", sweep->shape->query);
  compare(sweep, "create", "SELECT mv_drop('w', 'if_exists', 1); DROP TABLE IF EXISTS copy", create,
          create_by_hand);
  run(sweep->db, "SELECT mv_drop('w'); DROP TABLE copy");
  compare(sweep, "first build", "DROP TABLE v; DROP TABLE IF EXISTS kept", refresh, sweep->script);
  compare(sweep, "refresh, unchanged", "", refresh, sweep->script);
  compare(sweep, "refresh, 1%", "UPDATE t SET b = b + 1 WHERE rowid % 100 = 0", refresh,
          sweep->script);
  compare(sweep, "refresh, 20%", "UPDATE t SET b = b + 1 WHERE rowid % 5 = 0", refresh,
          sweep->script);
  compare(sweep, "refresh, all", "UPDATE t SET b = b + 1", refresh, sweep->script);
  compare(sweep, "reshape", "SELECT 1 FROM v LIMIT 1; ALTER TABLE v ADD COLUMN stray", refresh,
          sweep->script);
  compare(sweep, "tick", "UPDATE t SET b = b + 1 WHERE rowid % 100 = 0",
          "SELECT mv_clock(1e9 + 86400 * (SELECT max(id) FROM mv_runs)); SELECT mv_scheduler()",
          sweep->script);
  sqlite3_free(create);
  sqlite3_free(create_by_hand);
}

static void sweep_reads(Sweep *sweep) {
  const char *query = sweep->shape->query;
  char *dry_run =
      sqlite3_mprintf("BEGIN; CREATE TABLE stage AS %s; %s ROLLBACK", query, sweep->audit);
  char *differences = sqlite3_mprintf(
      "SELECT count(*) FROM (SELECT * FROM v EXCEPT SELECT * FROM (%s)); SELECT count(*) FROM (SELECT * FROM (%s) EXCEPT SELECT * FROM v)",
      query, query);
  char *plan = sqlite3_mprintf("EXPLAIN QUERY PLAN %s", query);
  compare(sweep, "dry run", "", "SELECT mv_refresh('v', 'dry_run', 1)", dry_run);
  compare(sweep, "verify", "", "SELECT mv_verify('v')", differences);
  compare(sweep, "explain", "", "SELECT mv_explain('v')", plan);
  run(sweep->db, "CREATE VIEW stage AS SELECT * FROM v");
  compare(sweep, "audit", "", "SELECT mv_audit('v')", sweep->audit);
  run(sweep->db, "DROP VIEW stage");
  sqlite3_free(dry_run);
  sqlite3_free(differences);
  sqlite3_free(plan);
}

static void sweep_shape(const Shape *shape, int rows) {
  Sweep sweep = {open_empty("sweep"), shape, rows > 100 ? rows / shape->rows_divisor : rows,
                 rows > MILLION};
  create_source(&sweep);
  run(sweep.db, "SELECT mv_create('v', %Q)", shape->query);
  add_checks(&sweep);
  sweep.script = sqlite3_mprintf(
      "BEGIN IMMEDIATE; CREATE TABLE stage AS %s; %s DROP TABLE IF EXISTS kept; ALTER TABLE stage RENAME TO kept; COMMIT",
      shape->query, sweep.audit);
  for (int i = 0; i < (sweep.is_large ? 1 : INTERFACES); i++) {
    sweep.interface = (Interface)i;
    sweep_refreshes(&sweep);
    sweep_reads(&sweep);
  }
  verify(sweep.db, &(Workload){"v", shape->query}, "v");
  sqlite3_free(sweep.audit);
  sqlite3_free(sweep.script);
  discard(sweep.db);
}

/* 20 views with a full history each, beside indexed copies of the same rows. */
static void sweep_history(void) {
  Sweep sweep = {open_empty("sweep"), &(Shape){"long-history"}, 20000};
  run(sweep.db, "BEGIN; CREATE TABLE t(a)");
  for (int i = 0; i < 20; i++)
    run(sweep.db,
        "SELECT mv_create('v%d', 'SELECT a FROM t'); INSERT INTO mv_checks(subject, type, column_name) VALUES ('v%d', 'not_null', 'a')",
        i, i);
  for (int i = 0; i < sweep.rows; i++) run(sweep.db, "SELECT mv_refresh('v%d')", i % 20);
  run(sweep.db,
      "CREATE TABLE runs AS SELECT * FROM mv_runs; CREATE INDEX by_view ON runs(view_name, id); CREATE TABLE results AS SELECT * FROM mv_check_runs;"
      "CREATE INDEX by_run ON results(run_id); CREATE INDEX by_subject ON results(subject); COMMIT");
  for (sweep.interface = WARM; sweep.interface <= SHELL; sweep.interface++) {
    compare(&sweep, "latest runs", "",
            "SELECT * FROM mv_runs WHERE view_name = 'v7' ORDER BY id DESC LIMIT 5",
            "SELECT * FROM runs WHERE view_name = 'v7' ORDER BY id DESC LIMIT 5");
    compare(&sweep, "failed runs", "", "SELECT * FROM mv_runs WHERE status = 'failed'",
            "SELECT * FROM runs WHERE status = 'failed'");
    compare(&sweep, "recent runs", "", "SELECT * FROM mv_runs WHERE started_at > '2999'",
            "SELECT * FROM runs WHERE started_at > '2999'");
    compare(&sweep, "a run's results", "", "SELECT * FROM mv_check_runs WHERE run_id = 15000",
            "SELECT * FROM results WHERE run_id = 15000");
    compare(&sweep, "a view's results", "", "SELECT * FROM mv_check_runs WHERE subject = 'v7'",
            "SELECT * FROM results WHERE subject = 'v7'");
  }
  discard(sweep.db);
}

void bench_sweep(void) {
  const char *only = getenv("SWEEP_SHAPE");
  char usual_sizes[] = "100 100000";
  char *sizes = getenv("SWEEP_ROWS");
  if (!sizes) sizes = usual_sizes;
  printf("%-17s %9s %-25s %10s %10s\n", "shape", "rows", "interface, action", "mvmod, ms",
         "by hand, ms");
  for (int rows; (rows = (int)strtol(sizes, &sizes, 10)) > 0;)
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
      if (!only || strcmp(only, shapes[i].name) == 0) sweep_shape(&shapes[i], rows);
  if (!only || strcmp(only, "long-history") == 0) sweep_history();
  printf("%d of %d cases are slower than the hand-written way by more than %g ms\n", slower_cases,
         cases, FIXED_COST * 1e3);
}
