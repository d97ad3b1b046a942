/* Which queries can be refreshed by watermark. */
#ifndef MV_WATERMARK_RULES_H
#define MV_WATERMARK_RULES_H

#include "bind/term.h"
#include "catalog/view.h"

typedef struct MvEligibility {
  const MvTree *tree;
  MvNames columns;    /* of the query */
  int column;         /* the incremental one, or -1 */
  MvStrings blockers; /* each names a construct or an option, and its fix */
  MvStrings warnings;
} MvEligibility;

/* Judges `sql`, whose result has `columns`, under the view's options. See mv_outline() for
 * `assumed`. */
MV_PRIVATE MvEligibility mv_eligibility(MvCtx *ctx, const MvView *view, const char *sql,
                                        MvNames columns, MvAssumedColumns *assumed);

/* The constructs that rule the mode out whatever the options are. */
MV_PRIVATE MvStrings mv_ineligible_constructs(MvCtx *ctx, const MvTree *tree);

/* Fails if there is a blocker. */
MV_PRIVATE void mv_require_eligible(MvCtx *ctx, const MvEligibility *eligibility);

#endif
