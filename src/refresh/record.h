/* The end of a run: its history, and what it does to the view's standing. */
#ifndef MV_REFRESH_RECORD_H
#define MV_REFRESH_RECORD_H

#include "refresh/run.h"

/* Under the write lock. Gives run->record its id, times and, if it was blocked, its error. */
MV_PRIVATE void mv_record(MvRun *run);

/* Records a run that failed or was blocked, in a transaction of its own, if that can be done. Takes
 * the error out of the context, and returns its code. */
MV_PRIVATE int mv_record_unpublished(MvRun *run);

#endif
