/* The `incremental` mode. */
#ifndef MV_WATERMARK_WATERMARK_H
#define MV_WATERMARK_WATERMARK_H

#include "refresh/mode.h"
#include "watermark/rules.h"

MV_PRIVATE const MvModeHooks *mv_watermark_hooks(void);

/* After staging a run of any mode. Refuses a rebuild into, within or out of incremental mode that
 * the user did not ask for by name, if it would lose stored keys or shrink stored buckets. */
MV_PRIVATE void mv_protect_history(MvRun *run);

MV_PRIVATE const char *mv_explain_incremental(MvExplanation *explanation);

/* Judges a definition that may be unsaved, and may read views that are not built. */
MV_PRIVATE MvEligibility mv_defined_eligibility(MvCtx *ctx, const MvView *view);

/* Why the view's options call for a rebuild, or NULL. */
MV_PRIVATE const char *mv_changed_option(MvCtx *ctx, const MvView *view);

/* What the next run would compute, or NULL if it would be a rebuild. */
MV_PRIVATE const char *mv_describe_next_window(MvCtx *ctx, const MvView *view);

/* The first rows of the view, in a spool for each column: stored ones if those are the query's, and
 * none if it cannot run. NULL on error. */
MV_PRIVATE MvSpool **mv_sample_rows(MvCtx *ctx, const MvView *view, int width);

/* Fails if `column` of the sample does not suit the view's incremental options. */
MV_PRIVATE void mv_judge_sample(MvCtx *ctx, const MvView *view, MvSpool *const *sample, int column,
                                MvStrings *warnings);

#endif
