/* What differs between the modes. Everything else about a run is shared, and names no mode. */
#ifndef MV_REFRESH_MODE_H
#define MV_REFRESH_MODE_H

#include "refresh/run.h"

/* What the entries of the modes in mv_explain share. */
typedef struct MvExplanation {
  MvCtx *ctx;
  const MvView *view; /* with the options to try; its id is 0 for a query */
  MvNames columns;
  bool may_run;      /* false if the query could be vetted only by writing */
  bool tries_window; /* the caller gave an incremental_column */
  MvStrings warnings;
  MvStrings indexes; /* CREATE INDEX statements */
} MvExplanation;

/* Any hook but `explain` may be NULL. */
struct MvModeHooks {
  /* Rows replace the stored ones that have their unique_key, and other stored rows stay. So the
   * table holds rows from many runs, which must all have had the same meaning. */
  bool upserts;

  /* The mode's entry in mv_explain, as a JSON object. */
  const char *(*explain)(MvExplanation *explanation);

  /* Refuses a definition that the mode cannot refresh. It is not saved yet, and the views that it
   * reads may not be built; see mv_as_defined(). */
  void (*validate)(MvCtx *ctx, const MvView *view, MvStrings *warnings);

  /* In the snapshot, under the deadline, with no writes: sets run->slice, which starts as a full
   * one. It must stay full if run->rebuild_reason is set. */
  void (*plan)(MvRun *run);

  /* In place of `plan`, for a run that will go no further. It writes nothing, and runs no query. */
  MvPending (*pending)(MvRun *run);

  /* Still in the snapshot, with run->changes and run->record.rows known. It may fail the run, and
   * change run->view->watermark, which is saved if the run is published. */
  void (*staged)(MvRun *run);

  /* Under the lock, before and after the changes are applied. The first may set run->must_retry. */
  void (*applying)(MvRun *run);
  void (*applied)(MvRun *run);

  /* Under the lock, when a run that failed or was blocked is recorded. */
  void (*unpublished)(MvCtx *ctx, const MvView *view);

  /* A change of mode, or a view that reads another, makes a run of one mode the concern of another.
   * So these two are called for every run: before its own mode's `staged`, and after `applied`. */
  void (*any_staged)(MvRun *run);
  void (*any_applied)(MvRun *run);

  /* After the diff: whether the counts of the checks are worth keeping for the next run. */
  bool (*keeps_check_counts)(const MvRun *run);

  /* Removes what the mode keeps for a view that is dropped or redefined. */
  void (*retire)(MvCtx *ctx, const MvView *view);
};

#endif
