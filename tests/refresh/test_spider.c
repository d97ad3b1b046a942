/* Analytic queries that other people wrote, on their own databases. Needs MVMOD_DATA. */
#include "support/spider.h"

static bool count_changed(const SpiderRefresh *refresh, void *changed) {
  if (refresh->round > 0)
    *(int64_t *)changed +=
        select_int(refresh->db, "SELECT json_extract(%Q, '$.rows_written') > 0", refresh->result);
  return true;
}

static void every_query_equals_its_view(void **state) {
  (void)state;
  int64_t changed = 0;
  int count = run_spider(&(SpiderPlan){.rounds = (int)setting_or("MVMOD_ROUNDS", 1),
                                       .writes = 20,
                                       .seed = (uint64_t)setting_or("MVMOD_SEED", 1),
                                       .refreshed = count_changed,
                                       .data = &changed});
  print_message("%d Spider queries equal their views; %lld refreshes wrote rows\n", count,
                (long long)changed);
  assert_true(count > 0 && changed > count / 10);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_query_equals_its_view)};
  return cmocka_run_group_tests_name("spider", tests, NULL, NULL);
}
