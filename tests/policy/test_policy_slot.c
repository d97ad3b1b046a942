/* Slots, lateness and notifications. */
#include "base/time.h"
#include "policy/notice.h"
#include "policy/slot.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void a_view_is_due_once_a_slot(void **state) {
  (void)state;
  static const struct {
    MvSchedule schedule;
    int64_t now;
    MvSlotAction action;
    int64_t next_due_at;
  } cases[] = {
      {{60, 0, MV_SLOT_UNUSED}, 10, MV_SLOT_RUN, 0},
      {{60, 0, MV_SLOT_TAKEN, 60}, 119, MV_SLOT_WAIT, 120},
      {{60, 0, MV_SLOT_TAKEN, 119}, 120, MV_SLOT_RUN, 120},
      {{0, 0, MV_SLOT_UNUSED}, 10, MV_SLOT_WAIT, MV_NEVER_DUE},
      /* phase */
      {{60, 15, MV_SLOT_TAKEN, 20}, 74, MV_SLOT_WAIT, 75},
      {{60, 615, MV_SLOT_TAKEN, 20}, 75, MV_SLOT_RUN, 75},
      /* before the epoch */
      {{60, 0, MV_SLOT_TAKEN, -1}, 0, MV_SLOT_RUN, 0},
      {{60, 0, MV_SLOT_TAKEN, -60}, -1, MV_SLOT_WAIT, 0},
      {{60, 15, MV_SLOT_TAKEN, -46}, -45, MV_SLOT_RUN, -45},
      /* the clock jumps */
      {{60, 0, MV_SLOT_TAKEN, 0}, 6010, MV_SLOT_RUN, 6000},
      {{60, 0, MV_SLOT_TAKEN, 6010}, 70, MV_SLOT_RUN, 60},
      {{60, 0, MV_SLOT_TAKEN, 110}, 70, MV_SLOT_WAIT, 120},
      /* skips */
      {{60, 0, MV_SLOT_TAKEN, 10, true}, 70, MV_SLOT_RECORD_SKIP, 60},
      {{60, 0, MV_SLOT_TAKEN, 65, true}, 70, MV_SLOT_WAIT, 120},
      {{60, 0, MV_SLOT_SKIPPED, 65, true}, 70, MV_SLOT_WAIT, 120},
      {{60, 0, MV_SLOT_SKIPPED, 65, true}, 120, MV_SLOT_RECORD_SKIP, 120},
      {{60, 0, MV_SLOT_SKIPPED, 65, false}, 70, MV_SLOT_RUN, 60},
  };
  for (int i = 0; i < MV_COUNT(cases); i++) {
    assert_int_equal(mv_slot_action(&cases[i].schedule, cases[i].now), cases[i].action);
    assert_int_equal(mv_next_due_at(&cases[i].schedule, cases[i].now), cases[i].next_due_at);
  }
}

static void a_year_of_uneven_ticks_does_not_drift(void **state) {
  (void)state;
  MvSchedule schedule = {MV_DAY, 6 * MV_HOUR};
  int runs = 0;
  for (int64_t now = 6 * MV_HOUR; now < 365 * MV_DAY; now += 47 * MV_MINUTE) {
    if (mv_slot_action(&schedule, now) != MV_SLOT_RUN) continue;
    assert_in_range(now % MV_DAY, 6 * MV_HOUR, 6 * MV_HOUR + 46 * MV_MINUTE);
    schedule.use = MV_SLOT_TAKEN;
    schedule.used_at = now;
    runs++;
  }
  assert_int_equal(runs, 365);
}

static void behind_is_strictly_past_twice_the_cadence(void **state) {
  (void)state;
  static const int64_t cases[][4] = {
      {60, 100, 220, 0}, {60, 100, 221, 61}, {0, 100, 9000, 0}, {60, 9000, 100, 0}};
  for (int i = 0; i < MV_COUNT(cases); i++)
    assert_int_equal(mv_behind_by(cases[i][0], cases[i][1], cases[i][2]), cases[i][3]);
}

static void notifications_follow_streaks(void **state) {
  (void)state;
  static const struct {
    MvSetback setback;
    MvNotices notices;
  } cases[] = {
      {{.fault = MV_FAULT_FAILED}, {.at_tick = MV_NOTICE_FAILING}},
      {{.fault = MV_FAULT_FAILED, .announced = MV_NOTICE_FAILING}, {0}},
      {{.manual = true, .fault = MV_FAULT_FAILED},
       {.to_caller = MV_NOTICE_FAILING, .at_tick = MV_NOTICE_FAILING}},
      {{.manual = true, .fault = MV_FAULT_FAILED, .paused = true},
       {.to_caller = MV_NOTICE_FAILING}},
      {{.fault = MV_FAULT_SUSPENDED, .announced = MV_NOTICE_FAILING},
       {.to_all = MV_NOTICE_SUSPENDED}},
      {{.manual = true, .fault = MV_FAULT_SUSPENDED, .announced = MV_NOTICE_SUSPENDED},
       {.to_caller = MV_NOTICE_FAILING}},
      {{.fault = MV_FAULT_BLOCKED}, {.to_all = MV_NOTICE_BLOCKED}},
      {{.fault = MV_FAULT_BLOCKED, .announced = MV_NOTICE_BLOCKED}, {0}},
      {{.manual = true, .fault = MV_FAULT_BLOCKED},
       {.to_caller = MV_NOTICE_BLOCKED, .at_tick = MV_NOTICE_BLOCKED}},
      {{.fault = MV_FAULT_BROKEN}, {.to_all = MV_NOTICE_BROKEN}},
      {{.manual = true, .fault = MV_FAULT_BROKEN, .announced = MV_NOTICE_BROKEN},
       {.to_caller = MV_NOTICE_FAILING}},
  };
  for (int i = 0; i < MV_COUNT(cases); i++) {
    MvNotices notices = mv_setback_notices(cases[i].setback);
    assert_memory_equal(&notices, &cases[i].notices, sizeof notices);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_view_is_due_once_a_slot),
      cmocka_unit_test(a_year_of_uneven_ticks_does_not_drift),
      cmocka_unit_test(behind_is_strictly_past_twice_the_cadence),
      cmocka_unit_test(notifications_follow_streaks),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
