/* A publish that could be made, but would lose or break something that the user may want to keep.
 */
#ifndef MV_REFRESH_REFUSAL_H
#define MV_REFRESH_REFUSAL_H

#include "refresh/run.h"

/* Fails the run with this cause and fix, and says that it can be forced. In a run that is forced,
 * it records the cause among the warnings instead. */
MV_PRIVATE void mv_refuse(MvRun *run, const char *format, ...);

#endif
