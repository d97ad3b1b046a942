/* Which checks a run has, and when each can run. */
#ifndef MV_REFRESH_GATE_H
#define MV_REFRESH_GATE_H

#include "refresh/run.h"

/* Fills run->audit with the view's enabled checks, and the gating checks of what it reads. */
MV_PRIVATE void mv_checks_gather(MvRun *run);

/* After the mode's plan: finds what max_change_percent compares with, in the view's checks that
 * have a filter. */
MV_PRIVATE void mv_checks_find_baselines(MvRun *run);

/* After the diff: runs the pending checks that do not need the changes applied. */
MV_PRIVATE void mv_checks_run_unlocked(MvRun *run);

/* While publishing: the counts of its inputs that a forced run overruled become their baselines. */
MV_PRIVATE void mv_checks_accept_counts(MvRun *run);

/* After the run is recorded: offers the results of its inputs' checks to the rest of its batch. */
MV_PRIVATE void mv_checks_share(MvRun *run);

#endif
