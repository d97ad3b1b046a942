/* Tracked mode on the Spider queries, under random writes from a connection without the extension.
 */
#include "support/row_order.h"
#include "support/spider.h"
#include "support/steps.h"

#include <stdlib.h>
#include <string.h>

/* Below this cost of the plain query, a run's bookkeeping hides what it saved. */
enum { STEPS_WORTH_SAVING = 30000 };

enum { MOST_QUERIES = 4000 };

/* Of the runs after a change. Their own word counts here only to show which code they reached. */
typedef struct Coverage {
  bool was_full[MOST_QUERIES];
  bool had_whole_part[MOST_QUERIES];
  int costly_runs; /* whose plain query is worth saving */
  int saving_runs; /* those that took less than half of its steps */
} Coverage;

static int count_marks(const bool *marks) {
  int count = 0;
  for (int i = 0; i < MOST_QUERIES; i++) count += marks[i];
  return count;
}

static int64_t plain_steps(const SpiderRefresh *refresh) {
  int64_t steps = 0;
  count_steps(refresh->db, &steps);
  assert_int_equal(sqlite3_exec(refresh->db, refresh->query, NULL, NULL, NULL), SQLITE_OK);
  count_steps(refresh->db, NULL);
  return steps;
}

static void count_coverage(const SpiderRefresh *refresh, Coverage *coverage) {
  if (refresh->round == 0 || strstr(refresh->result, "\"kind\":\"unchanged\"")) return;
  long number = strtol(refresh->view + strlen("spider_"), NULL, 10) % MOST_QUERIES;
  bool is_full = strstr(refresh->result, "\"kind\":\"full\"");
  bool has_whole_part = is_full || strstr(refresh->result, "computed whole");
  coverage->was_full[number] |= is_full;
  coverage->had_whole_part[number] |= has_whole_part;
  if (has_whole_part && setting_or("MVMOD_TRACE", 0))
    print_message("%s\n  %.300s\n", refresh->query, strstr(refresh->result, "\"reason\""));
  int64_t plain = plain_steps(refresh);
  if (plain < STEPS_WORTH_SAVING) return;
  coverage->costly_runs++;
  coverage->saving_runs += refresh->steps * 2 < plain;
}

static bool mentions(const SpiderRefresh *refresh, const char *pattern) {
  return sqlite3_strlike(pattern, refresh->query, 0) == 0;
}

/* Many of these queries leave the last digit of a sum, or which of several tied rows a LIMIT keeps,
 * to the order in which SQLite reads. All others are compared exactly. */
static bool judge_run(const SpiderRefresh *refresh, void *data) {
  count_coverage(refresh, data);
  if (mentions(refresh, "%limit%"))
    return select_int(refresh->db, "SELECT mv_verify(%Q)", refresh->view) != 0;
  if (!mentions(refresh, "%sum(%") && !mentions(refresh, "%avg(%")) return true;
  Leeway leeway = {.path = sqlite3_db_filename(refresh->db, "main"),
                   .sources = "[^_]*",
                   .has_inexact_sums = true};
  return judge_table(refresh->db, refresh->view, refresh->query, leeway) == VERDICT_WRONG;
}

static void every_query_is_right_and_nearly_all_are_incremental(void **state) {
  (void)state;
  Coverage coverage = {0};
  SpiderPlan plan = {"'mode', 'tracked'",
                     "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan'",
                     true,
                     (int)setting_or("MVMOD_ROUNDS", 2),
                     12,
                     (uint64_t)setting_or("MVMOD_SEED", 1),
                     judge_run,
                     &coverage};
  int queries = run_spider(&plan);
  print_message(
      "%d queries; %d ever ran in full, and %d had a part computed whole; %d of the %d runs of costly queries saved half of the steps\n",
      queries, count_marks(coverage.was_full), count_marks(coverage.had_whole_part),
      coverage.saving_runs, coverage.costly_runs);
  /* Few can: these tables are small and have hardly any indexes. */
  assert_true(coverage.saving_runs > 0);
  assert_true(count_marks(coverage.was_full) * 100 <= queries * 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_query_is_right_and_nearly_all_are_incremental)};
  return cmocka_run_group_tests_name("tracked mode on Spider", tests, NULL, NULL);
}
