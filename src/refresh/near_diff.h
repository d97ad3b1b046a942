/* A diff for mv_verify, in which REALs of some columns may differ in their last digits. */
#ifndef MV_REFRESH_NEAR_DIFF_H
#define MV_REFRESH_NEAR_DIFF_H

#include "publish/diff.h"
#include "rows/deadline.h"

typedef struct MvDiffRules {
  MvCtx *ctx;
  MvWorkspace *workspace;
  MvDeadline *deadline;
  int width;
  const bool *inexact; /* for each column, whether its last digits may differ; NULL if none may */
} MvDiffRules;

/* As mv_diff() without order. Such REALs are never the same if they are 1,024 doubles apart, which
 * is about 2 parts in 10^13. On error the change set has no spools. */
MV_PRIVATE MvChanges mv_near_diff(const MvDiffRules *rules, MvRows *wanted, MvRows *stored);

#endif
