/* Failed allocations, swept by forking, which is cheap enough to try every one. support/sweep.h
 * says how to widen the sweep. */
#include "support/sandbox.h"
#include "support/sweep.h"

static void allocations_fail(void **state) {
  (void)state;
  sweep_scenarios(sweep_by_fork, FAULT_MEMORY, 60, "*/core/*");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(allocations_fail)};
  install_sandbox_heap();
  install_memory_faults();
  install_sandbox_files();
  install_file_faults();
  return cmocka_run_group_tests_name("allocations", tests, NULL, NULL);
}
