/* Tracked mode on the Spider queries, under random writes from a connection without the extension.
 */
#include "support/spider.h"
#include "support/steps.h"

#include <string.h>

/* Below this cost of the plain query, a run's bookkeeping hides what it saved. */
enum { STEPS_WORTH_SAVING = 30000 };

/* Runs after a change, of queries without ORDER BY or LIMIT. */
typedef struct Coverage {
  int runs;
  int incremental_runs; /* by their own word, which shows only that the comparisons reach that code
                         */
  int costly_runs;      /* whose plain query is worth saving */
  int saving_runs;      /* those that took less than half of its steps */
} Coverage;

static int64_t plain_steps(const SpiderRefresh *refresh) {
  int64_t steps = 0;
  count_steps(refresh->db, &steps);
  assert_int_equal(sqlite3_exec(refresh->db, refresh->query, NULL, NULL, NULL), SQLITE_OK);
  count_steps(refresh->db, NULL);
  return steps;
}

static bool count_coverage(const SpiderRefresh *refresh, void *data) {
  Coverage *coverage = data;
  if (refresh->round == 0 || strstr(refresh->result, "\"kind\":\"unchanged\"") ||
      sqlite3_strlike("%order by%", refresh->query, 0) == 0 ||
      sqlite3_strlike("%limit%", refresh->query, 0) == 0)
    return true;
  coverage->runs++;
  coverage->incremental_runs += strstr(refresh->result, "\"kind\":\"incremental\"") != NULL;
  int64_t plain = plain_steps(refresh);
  if (plain < STEPS_WORTH_SAVING) return true;
  coverage->costly_runs++;
  coverage->saving_runs += refresh->steps * 2 < plain;
  if (setting_or("MVMOD_TRACE", 0))
    print_message("%lld steps against %lld: %s\n", (long long)refresh->steps, (long long)plain,
                  refresh->query);
  return true;
}

static void every_query_is_right_and_most_are_incremental(void **state) {
  (void)state;
  Coverage coverage = {0};
  SpiderPlan plan = {"'mode', 'tracked'",
                     "UPDATE mv_settings SET value = 'incremental' WHERE key = 'tracked_plan'",
                     true,
                     (int)setting_or("MVMOD_ROUNDS", 2),
                     12,
                     (uint64_t)setting_or("MVMOD_SEED", 1),
                     count_coverage,
                     &coverage};
  int queries = run_spider(&plan);
  print_message(
      "%d queries; %d of %d runs were incremental; %d of the %d of costly queries saved half of the steps\n",
      queries, coverage.incremental_runs, coverage.runs, coverage.saving_runs,
      coverage.costly_runs);
  /* Few can: these tables are small and have hardly any indexes. */
  assert_true(coverage.saving_runs > 0);
  assert_true(coverage.incremental_runs * 100 >= coverage.runs * 80);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_query_is_right_and_most_are_incremental)};
  return cmocka_run_group_tests_name("tracked mode on Spider", tests, NULL, NULL);
}
