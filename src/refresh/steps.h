/* The steps of a run, which the publication calls; refresh/run.h gives their order. */
#ifndef MV_REFRESH_STEPS_H
#define MV_REFRESH_STEPS_H

#include "refresh/run.h"

/* Leaves run->view NULL if the view cannot be read. `untyped` is MvView.untyped as an earlier
 * attempt left it, or NULL. */
MV_PRIVATE void mv_run_stage(MvRun *run, const char *untyped);

/* In place of staging. */
MV_PRIVATE MvPending mv_run_is_pending(MvRun *run);

/* Returns whether another connection has committed since the snapshot. */
MV_PRIVATE bool mv_run_confirm(MvRun *run);

MV_PRIVATE void mv_run_apply(MvRun *run);
MV_PRIVATE void mv_run_keep(MvRun *run);

/* Runs the pending checks on the table as it is now. */
MV_PRIVATE void mv_run_pending_checks(MvRun *run);

#endif
