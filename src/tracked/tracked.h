/* The `tracked` mode. plan.c decides what a run computes; tracked.c keeps the notes. */
#ifndef MV_TRACKED_TRACKED_H
#define MV_TRACKED_TRACKED_H

#include "capture/migration.h"
#include "maintain/recompute.h"
#include "refresh/mode.h"

/* What an incremental run may take on, as shares of the rows in the query's largest table. Each
 * changed row costs it many times what a row costs a full run. */
enum { MV_ROWS_FOR_EACH_WRITE = 40, MV_ROWS_FOR_EACH_AFFECTED = 12 };

/* A row of _mv_plans. */
typedef struct MvSavedPlan {
  const char *signature; /* NULL if there is no row */
  const char *strategy;
  const char *side_table;
  int64_t schema_version;
  const char *environment;
  MvSchemaAge schema_age;
} MvSavedPlan;

/* MvRun.mode_state. The query's tables come first in MvRun.followed, then those of its checks. */
typedef struct MvTracking {
  const MvTrackingPlan *plan;
  MvSavedPlan saved;
  const char *environment;    /* see trust/environment.h */
  MvSchemaAge schema_age;     /* at the snapshot */
  const MvStrategy *strategy; /* whose state the published view will have, or NULL */
  MvSideChange side;
  MvFollowed own; /* the published table, which is followed to notice edits by hand */
  bool renumbered;
  int64_t data_version; /* at the snapshot */
  int64_t total_changes;
  bool wrote_while_staging; /* this connection did, as a function in the query can */
  bool undisturbed;         /* nothing was written between the snapshot and the lock */
} MvTracking;

MV_PRIVATE const MvModeHooks *mv_tracked_hooks(void);

MV_PRIVATE void mv_plan_tracked(MvRun *run);
MV_PRIVATE const char *mv_explain_tracked(MvExplanation *explanation);

/* The published table, not yet followed. An update of any column is an edit, but no old value is
 * needed. */
MV_PRIVATE MvFollowed mv_own_table(const MvRun *run, bool exists);

/* When a run is full although an incremental plan exists, in words. */
MV_PRIVATE const char *mv_tracked_cost_rule(MvCtx *ctx);

#endif
