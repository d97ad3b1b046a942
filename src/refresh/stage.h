/* Computes the slice, and turns it into an audited change set. Nothing is written. */
#ifndef MV_REFRESH_STAGE_H
#define MV_REFRESH_STAGE_H

#include "refresh/run.h"

/* Fills in run->changes and the row counts, and runs each check that needs no applied changes.
 * If a column's affinity would alter a value, it takes the affinity away in run->view->untyped and
 * sets run->must_retry. */
MV_PRIVATE void mv_stage(MvRun *run);

#endif
