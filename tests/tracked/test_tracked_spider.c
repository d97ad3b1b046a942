/* Tracked mode on the Spider queries, under random writes from a connection without the extension.
 */
#include "support/spider.h"

#include <string.h>

typedef struct Coverage {
  int candidates; /* queries without ORDER BY or LIMIT */
  int planned;    /* those with an incremental plan for a change to any of their tables */
  int runs;       /* of candidates, after a change */
  int incremental_runs;
} Coverage;

static bool count_coverage(const SpiderRefresh *refresh, void *data) {
  Coverage *coverage = data;
  if (sqlite3_strlike("%order by%", refresh->query, 0) == 0 ||
      sqlite3_strlike("%limit%", refresh->query, 0) == 0)
    return true;
  if (refresh->round == 0) {
    bool planned = select_int(
        refresh->db,
        "SELECT json_extract(plan, '$.incremental') AND json_extract(plan, '$.full_on_change_to') = '[]' FROM (SELECT json_extract(mv_explain(%Q), '$.modes.tracked') AS plan)",
        refresh->view);
    if (!planned && setting_or("MVMOD_TRACE", 0)) print_message("no plan: %s\n", refresh->query);
    coverage->candidates++;
    coverage->planned += planned;
  } else if (!strstr(refresh->result, "\"kind\":\"unchanged\"")) {
    coverage->runs++;
    coverage->incremental_runs += strstr(refresh->result, "\"kind\":\"incremental\"") != NULL;
  }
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
      "%d queries; %d of the %d without ORDER BY or LIMIT have an incremental plan, and %d of their %d runs after a change were incremental\n",
      queries, coverage.planned, coverage.candidates, coverage.incremental_runs, coverage.runs);
  assert_true(coverage.planned * 100 >= coverage.candidates * 85);
  assert_true(coverage.incremental_runs * 100 >= coverage.runs * 80);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_query_is_right_and_most_are_incremental)};
  return cmocka_run_group_tests_name("tracked mode on Spider", tests, NULL, NULL);
}
