#include "policy/slot.h"

int64_t mv_slot_start(const MvSchedule *schedule, int64_t instant) {
  int64_t into = (instant - schedule->phase) % schedule->cadence;
  return instant - (into < 0 ? into + schedule->cadence : into);
}

MvSlotAction mv_slot_action(const MvSchedule *schedule, int64_t now) {
  if (schedule->cadence <= 0) return MV_SLOT_WAIT;
  bool used = schedule->use != MV_SLOT_UNUSED &&
              mv_slot_start(schedule, schedule->used_at) == mv_slot_start(schedule, now);
  if (schedule->held) return used ? MV_SLOT_WAIT : MV_SLOT_RECORD_SKIP;
  return used && schedule->use == MV_SLOT_TAKEN ? MV_SLOT_WAIT : MV_SLOT_RUN;
}

int64_t mv_next_due_at(const MvSchedule *schedule, int64_t now) {
  if (schedule->cadence <= 0) return MV_NEVER_DUE;
  int64_t start = mv_slot_start(schedule, now);
  return mv_slot_action(schedule, now) == MV_SLOT_WAIT ? start + schedule->cadence : start;
}

int64_t mv_behind_by(int64_t cadence, int64_t last_success_at, int64_t now) {
  int64_t age = now - last_success_at;
  return cadence > 0 && age > 2 * cadence ? age - cadence : 0;
}
