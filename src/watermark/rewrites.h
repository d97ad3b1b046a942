/* A materialized input can rewrite rows from before its reader's window: by its own lookback, or in
 * a rebuild. The reader's next run then starts early enough to take them in.
 *
 * Each incremental reader has a row in _mv_rewrites for each column that dates a materialized
 * input. A publish of the input lowers `since` to the oldest value that it has written there, and a
 * publish of the reader clears it. A full or tracked rollup also passes on the purges of its
 * source, as rows that it rewrites, so it raises `purged_through`. That stays until the reader
 * recomputes that bucket. */
#ifndef MV_WATERMARK_REWRITES_H
#define MV_WATERMARK_REWRITES_H

#include "refresh/run.h"
#include "watermark/dating.h"

typedef struct MvFollowedInput {
  const MvView *view;
  const char *column;
  const MvDatedSource *source; /* whose bucket expression takes a value of that column */
  bool is_joined;              /* the source is another table, so that is only a guess */
  bool was_followed;           /* it has a row in _mv_rewrites, which the next two are from */
  MvValue since;
  MvValue purged_through;
} MvFollowedInput;

typedef struct MvFollowedInputs {
  MvFollowedInput *items;
  int count;
  bool purges_are_taken_in; /* the reader's run recomputes the last bucket that they reached */
} MvFollowedInputs;

MV_PRIVATE MvFollowedInputs mv_followed_inputs(MvCtx *ctx, const MvView *reader, const char *query,
                                               const MvDating *dating);

/* `window`, widened to take in what the inputs have rewritten. */
MV_PRIVATE MvRunWindow mv_window_with_rewrites(MvCtx *ctx, const MvFollowedInputs *inputs,
                                               const MvDating *dating, MvRunWindow window);

/* The reader's last bucket that a purge beneath an input has reached; not dated if there is none.
 */
MV_PRIVATE MvPoint mv_inputs_purged_through(MvCtx *ctx, const MvFollowedInputs *inputs);

/* Under the lock: sets run->must_retry if an input was published since the snapshot. */
MV_PRIVATE void mv_confirm_inputs(MvRun *run, const MvFollowedInputs *inputs);

/* At the reader's publish: nothing is left to take in. */
MV_PRIVATE void mv_follow_inputs(MvRun *run, const MvFollowedInputs *inputs);

/* At the publish of a view in any mode. */
MV_PRIVATE void mv_note_rewrites(MvRun *run);

#endif
