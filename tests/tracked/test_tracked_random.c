/* Tracked mode against the plain query, on random schemas, queries and writes. MVMOD_TRIALS,
 * MVMOD_ROUNDS and MVMOD_SEED make a longer run; MVMOD_TRACE prints the writes. */
#include "support/random_sql.h"

#include <string.h>

enum { VIEWS = 6 };

typedef struct Trial {
  sqlite3 *db;
  sqlite3 *writer; /* without the extension */
  RandomSql random;
  RandomQuery queries[VIEWS];
  bool follows_all[VIEWS]; /* mv_explain promises an incremental run for any change */
  bool mixes_collations;
  long number;
} Trial;

static long runs_by_kind[3];

static void add_checks(Trial *trial, int view) {
  static const char *const checks[] = {
      "'unique', 'id', NULL",
      "'unique', NULL, '{\"columns\": [\"a\", \"b\"], \"where\": \"c > 1\"}'",
      "'not_null', 'b', NULL",
      "'accepted_values', 'a', '{\"values\": [1, \"a\"], \"tolerance\": \"50%\"}'",
      "'range', 'c', '{\"min\": 1, \"max\": 3}'",
      "'relationships', 'a', '{\"to\": \"t1\", \"to_column\": \"id\"}'",
      "'relationships', 'id', '{\"to\": \"t2\", \"to_column\": \"b\"}'",
      "'row_count', NULL, '{\"min\": 3}'"};
  for (int i = 0; i < 2; i++)
    run(trial->db,
        "INSERT OR IGNORE INTO mv_checks(subject, severity, type, column_name, options) VALUES ('v%d', 'warning', %s)",
        view, random_of(&trial->random.seed, checks));
}

static void define_views(Trial *trial) {
  for (int i = 0; i < VIEWS; i++) {
    RandomQuery *query = &trial->queries[i];
    *query = random_query(&trial->random, trial->db);
    if (i == VIEWS - 1) {
      sqlite3_free(query->sql);
      *query = (RandomQuery){
          sqlite3_mprintf(
              "SELECT x.id, count(*) AS a, count(y.b) AS b, 0 AS c FROM v0 x LEFT JOIN v1 y ON y.a = x.a GROUP BY 1"),
          true};
    }
    run(trial->db, "SELECT mv_create('v%d', %Q, 'mode', 'tracked')", i, query->sql);
    add_checks(trial, i);
  }
  for (int i = 0; i < VIEWS; i++)
    run(trial->db, "SELECT mv_refresh('v%d'), mv_refresh('v%d')", i, i);
  for (int i = 0; i < VIEWS; i++) {
    trial->follows_all[i] = select_int(
        trial->db,
        "SELECT json_extract(mv_explain('v%d'), '$.modes.tracked.full_on_change_to') = '[]'", i);
    if (trial->queries[i].common && !trial->random.wild && !trial->follows_all[i])
      fail_msg("trial %ld: no incremental plan for %s", trial->number, trial->queries[i].sql);
  }
}

/* The rows with each value in one spelling. */
static char *respelled(const char *query) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (const char *column = "wxyz"; *column; column++)
    sqlite3_str_appendf(
        sql,
        "%s CASE typeof(%c) WHEN 'text' THEN rtrim(lower(%c)) WHEN 'integer' THEN %c * 1.0 ELSE %c END",
        *column == 'w' ? "SELECT" : ",", *column, *column, *column, *column);
  return sqlite3_mprintf("WITH spelled(w, x, y, z) AS (%s) %z FROM spelled", query,
                         sqlite3_str_finish(sql));
}

static void expect_right_rows(const Trial *trial, int view) {
  const RandomQuery *query = &trial->queries[view];
  char *stored = sqlite3_mprintf("SELECT * FROM v%d", view);
  bool loosely = trial->random.wild && query->merges;
  char *left = loosely ? respelled(stored) : sqlite3_mprintf("%s", stored);
  char *right = loosely ? respelled(query->sql) : sqlite3_mprintf("%s", query->sql);
  bool same = same_rows(trial->writer, left, right);
  sqlite3_free(stored);
  sqlite3_free(left);
  sqlite3_free(right);
  if (same) return;
  print_error("%s\n",
              select_text(trial->db, "SELECT sql FROM sqlite_master WHERE name NOT GLOB '_mv_*'"));
  fail_msg("trial %ld: v%d differs from %s", trial->number, view, query->sql);
}

static void expect_right_counts(const Trial *trial, int view) {
  const char *results =
      "FROM mv_check_runs WHERE run_id = (SELECT id FROM mv_runs ORDER BY id DESC LIMIT 1)";
  if (select_int(
          trial->db,
          "SELECT count(*) %s AND coalesce(failures, observed) IS NOT iif(failures IS NULL, (SELECT count(*) FROM v%d), (SELECT count(*) FROM mv_failing_rows(id)))",
          results, view))
    fail_msg("trial %ld: wrong counts for %s: %s", trial->number, trial->queries[view].sql,
             select_text(trial->db, "SELECT check_name, status, failures, error %s", results));
}

static void expect_right_kind(const Trial *trial, int view, const char *result) {
  static const char *const excuses[] = {"could affect any row", "too many of the joined",
                                        "the columns changed",  "the schema or the triggers of 'v",
                                        "'v0' was not",         "'v1' was not"};
  bool is_full = strstr(result, "\"kind\":\"full\"") != NULL;
  runs_by_kind[is_full ? 0 : strstr(result, "\"kind\":\"incremental\"") ? 1 : 2]++;
  const char *sql = trial->queries[view].sql;
  bool excused = !is_full || !trial->follows_all[view] ||
                 (view == VIEWS - 1 && strstr(result, "being set up"));
  /* A followed change can affect any row through a NULL under NOT IN, or IN as a value; or if one
   * table needs a grouping's key while another changes that no usable equality ties to that key. */
  bool may_affect_any =
      strstr(sql, " IN (SELECT") || !trial->queries[view].common || trial->mixes_collations;
  for (size_t i = may_affect_any ? 0 : 1; i < sizeof excuses / sizeof *excuses; i++)
    excused |= strstr(result, excuses[i]) != NULL;
  if (!excused) fail_msg("trial %ld: %s ran in full: %.300s", trial->number, sql, result);
}

static void run_trial(long number) {
  const char *path = "file:/tracked?vfs=memdb";
  Trial trial = {open_database(path),
                 open_plain(path),
                 {(uint64_t)number * 7919, number % 2 == 0},
                 .number = number};
  run(trial.writer, "PRAGMA recursive_triggers = %d", (int)(number / 2 % 2));
  run(trial.db,
      "UPDATE mv_settings SET value = iif(key = 'history', 2, 'incremental') WHERE key IN ('history', 'tracked_plan')");
  create_random_tables(&trial.random, trial.writer);
  /* An index on an expression keeps blob handles off a table, so that its blobs can be tracked. */
  for (int i = 0; i < 3; i++)
    run(trial.writer, "CREATE INDEX guard%d ON t%d((0) + 0) WHERE 0", i, i);
  trial.mixes_collations =
      select_int(trial.writer, "SELECT count(*) FROM sqlite_master WHERE instr(sql, 'RTRIM')");
  define_views(&trial);
  for (int round = 0; round < setting_or("MVMOD_ROUNDS", 20); round++) {
    for (unsigned writes = 1 + random_below(&trial.random.seed, 5); writes > 0; writes--)
      write_at_random(&trial.random, trial.writer);
    for (int view = 0; view < VIEWS; view++) {
      /* Views fall behind each other in the logs that they share. */
      if (random_below(&trial.random.seed, 5) == 0) continue;
      expect_right_kind(&trial, view, select_text(trial.db, "SELECT mv_refresh('v%d')", view));
      expect_right_rows(&trial, view);
      expect_right_counts(&trial, view);
    }
  }
  for (int view = 0; view < VIEWS; view++) sqlite3_free(trial.queries[view].sql);
  close_database(trial.writer);
  close_database(trial.db);
}

static void tracked_views_equal_their_queries(void **state) {
  (void)state;
  long first = setting_or("MVMOD_SEED", 1);
  for (long number = first; number < first + setting_or("MVMOD_TRIALS", 40); number++)
    run_trial(number);
  long all = runs_by_kind[0] + runs_by_kind[1] + runs_by_kind[2];
  print_message("%ld refreshes: %ld full, %ld incremental, %ld unchanged\n", all, runs_by_kind[0],
                runs_by_kind[1], runs_by_kind[2]);
  assert_true(runs_by_kind[1] > runs_by_kind[0]);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(tracked_views_equal_their_queries)};
  return cmocka_run_group_tests_name("tracked mode at random", tests, NULL, NULL);
}
