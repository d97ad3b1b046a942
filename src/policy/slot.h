/* When things are due. Time is cut into slots of a cadence, counted from the Unix epoch plus the
 * `phase` setting. The same rules serve views, the audits of sources at their check_cadence, and
 * the digest at one day. */
#ifndef MV_POLICY_SLOT_H
#define MV_POLICY_SLOT_H

#include "base/context.h"

#define MV_NEVER_DUE INT64_MAX

/* What last used a slot. Store it with its time, and overwrite both at each of these events, even
 * if the clock has gone back. An interrupted run is no such event: it leaves them as they were. */
typedef enum MvSlotUse {
  MV_SLOT_UNUSED,
  MV_SLOT_TAKEN,  /* by a completed, failed or blocked run (for a manual one see catalog/manual.h);
                     or by mv_resume */
  MV_SLOT_SKIPPED /* by a skipped run */
} MvSlotUse;

typedef struct MvSchedule {
  int64_t cadence; /* the effective one; 0 if paused, suspended or broken */
  int64_t phase;
  MvSlotUse use;
  int64_t used_at; /* for a run, when it started */
  bool held;       /* mv_skip_cause() finds a cause upstream */
} MvSchedule;

/* The start of the slot that holds `instant`. There must be a cadence. */
MV_PRIVATE int64_t mv_slot_start(const MvSchedule *schedule, int64_t instant);

typedef enum MvSlotAction { MV_SLOT_WAIT, MV_SLOT_RUN, MV_SLOT_RECORD_SKIP } MvSlotAction;

/* What a tick at `now` does. A skip is recorded once a slot, and the view runs in that same slot
 * once it is no longer held.
 *
 * A use in a later slot than the present one means that the clock went back, and counts for
 * nothing. So to claim a slot, read the clock after reading the last use under the write lock: an
 * earlier reading could make another process's run look like one from the future. */
MV_PRIVATE MvSlotAction mv_slot_action(const MvSchedule *schedule, int64_t now);

/* The start of the present slot if a tick has something to do, or else of the next one.
 * MV_NEVER_DUE without a cadence. */
MV_PRIVATE int64_t mv_next_due_at(const MvSchedule *schedule, int64_t now);

/* The age of the last success less the effective cadence, if that age is more than twice the
 * cadence. Otherwise, and for a paused view, 0. */
MV_PRIVATE int64_t mv_behind_by(int64_t cadence, int64_t last_success_at, int64_t now);

#endif
