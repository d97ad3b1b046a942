/* What differs between the modes. Everything else about a run is shared. Any hook may be NULL. */
#ifndef MV_REFRESH_MODE_H
#define MV_REFRESH_MODE_H

#include "refresh/run.h"

typedef struct MvModeHooks {
  /* Refuses a definition that the mode cannot refresh. It is not saved yet, and the views that it
   * reads may not be built; see mv_as_defined(). */
  void (*validate)(MvCtx *ctx, const MvView *view, MvStrings *warnings);

  /* In the snapshot, under the deadline, with no writes: sets run->slice, which starts as a full
   * one. It must stay full if run->rebuild_reason is set. */
  void (*plan)(MvRun *run);

  /* Still in the snapshot, with run->changes and run->record.rows known. It may fail the run, and
   * change run->view->watermark, which is saved if the run is published. */
  void (*staged)(MvRun *run);

  /* Under the lock, before and after the changes are applied. The first may set run->stale. */
  void (*applying)(MvRun *run);
  void (*applied)(MvRun *run);

  /* Removes what the mode keeps for a view that is dropped or redefined. */
  void (*retire)(MvCtx *ctx, const MvView *view);
} MvModeHooks;

MV_PRIVATE const MvModeHooks *mv_mode_hooks(MvMode mode);

#endif
