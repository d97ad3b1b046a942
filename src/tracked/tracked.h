/* The `tracked` mode. plan.c finds out whether the logs can be trusted, compute.c decides what a
 * run computes, and tracked.c keeps the notes. */
#ifndef MV_TRACKED_TRACKED_H
#define MV_TRACKED_TRACKED_H

#include "capture/migration.h"
#include "maintain/plan.h"
#include "maintain/step.h"
#include "refresh/mode.h"

/* A row of _mv_plans. */
typedef struct MvSavedPlan {
  const char *signature; /* NULL if there is no row */
  const char *identity;
  const char *state;
  int64_t schema_version;
  const char *environment;
  MvSchemaAge schema_age;
  int64_t overrun;    /* see compute.c */
  int64_t heavy_runs; /* see plan.c */
} MvSavedPlan;

/* MvRun.mode_state. The query's tables come first in MvRun.followed, then those of its checks. */
typedef struct MvTracking {
  const MvTrackingPlan *plan;
  MvSavedPlan saved;
  const char *environment; /* see trust/environment.h */
  MvSchemaAge schema_age;  /* at the snapshot */
  bool schema_changed;     /* since the last run */
  bool has_state;          /* the view has, or will have, what its graph keeps between runs */
  const MvStep *step;      /* whose changes to the state tables are to be written, or NULL */
  bool makes_state_tables;
  int64_t writes; /* to its tables, if they were counted */
  int64_t overrun;
  int64_t heavy_runs;
  bool is_bare;   /* it runs the query, and prepares nothing for an incremental run */
  MvFollowed own; /* the published table, which is followed to notice edits by hand */
  bool renumbered;
  int64_t data_version; /* at the snapshot */
  bool undisturbed;     /* nothing was written between the snapshot and the lock */
} MvTracking;

MV_PRIVATE const MvModeHooks *mv_tracked_hooks(void);

MV_PRIVATE void mv_plan_tracked(MvRun *run);
MV_PRIVATE MvPending mv_tracked_pending(MvRun *run);

/* compute.c. The first gives the run its slice if the changes, which have been read, are enough to
 * go by; otherwise it returns why the run is full. The second plans such a run. */
MV_PRIVATE const char *mv_compute_changes(MvRun *run, MvTracking *tracking, int64_t writes);
MV_PRIVATE void mv_compute_all(MvRun *run, MvTracking *tracking, bool is_heavy);
/* Whether the state tables, if the graph has any, are there and are this graph's. */
MV_PRIVATE bool mv_has_saved_state(MvRun *run, const MvTracking *tracking);
MV_PRIVATE int64_t mv_largest_table(const MvRun *run, const MvTracking *tracking);
/* The most writes that are worth following, in tables of which the largest has so many rows. */
MV_PRIVATE int64_t mv_most_writes(const MvRun *run, int64_t rows);
/* Once the run's row count is known: asks for the index by which stored rows are found. */
MV_PRIVATE void mv_want_slice_index(MvRun *run, const MvTracking *tracking);

MV_PRIVATE const char *mv_explain_tracked(MvExplanation *explanation);

/* The published table, not yet followed. An update of any column is an edit, but no old value is
 * needed. */
MV_PRIVATE MvFollowed mv_own_table(const MvRun *run, bool exists);

/* When a run is full although an incremental plan exists, in words. */
MV_PRIVATE const char *mv_tracked_cost_rule(MvCtx *ctx);

#endif
