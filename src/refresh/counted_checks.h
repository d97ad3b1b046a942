/* Which of a run's checks can have their counts kept, and what must be logged for that. */
#ifndef MV_REFRESH_COUNTED_CHECKS_H
#define MV_REFRESH_COUNTED_CHECKS_H

#include "refresh/run.h"

/* What a check reads of a table other than the view. */
typedef struct MvCheckedTable {
  const MvTrackedTable *table; /* NULL if there is no such table */
  MvNames columns;
  const char *blob_test; /* whether a row `t` holds a blob that can be written unseen, or NULL */
} MvCheckedTable;

/* A check whose counts depend on nothing but the rows of its subject and its target. */
struct MvCountedCheck {
  MvAudited *audited;
  MvCheckedTable input;  /* its subject, unless that is the view */
  MvCheckedTable target; /* of a relationships check */
  bool ran_in_snapshot;
  bool is_unsteady; /* those tables have a row whose verdict can change without a note */
};

/* Fills run->counted from run->audit. */
MV_PRIVATE void mv_list_counted_checks(MvRun *run);

/* Adds what those checks read to run->followed, after the tables that are there. */
MV_PRIVATE void mv_follow_checked_tables(MvRun *run);

/* NULL if the run does not follow it. */
MV_PRIVATE MvFollowed *mv_followed_for(const MvRun *run, const MvCheckedTable *checked);

#endif
