/* A row of state for each group, so that a change to a large group costs only the changed rows.
 *
 * Arithmetic is used only where it is exact. A group is in doubt, and is computed again from its
 * rows, if a sum is REAL or overflows, if an extreme has gone, or if its key has several spellings
 * ('a' and 'A' under NOCASE, 1 and 1.0), of which the one shown may have gone. */
#ifndef MV_MAINTAIN_GROUPS_H
#define MV_MAINTAIN_GROUPS_H

#include "maintain/delta.h"

/* The ids of the rows that are merged. */
enum { MV_STATE_STORED, MV_STATE_GAINED, MV_STATE_LOST, MV_STATE_DISTINCT };

typedef struct MvGroupState {
  const MvGrouping *grouping;
  MvShape shape;       /* that of mv_grouping_shape(), then n, then helpers; without affinities */
  MvShape typed_shape; /* the same with the keys' affinities */
  MvShape row_shape;   /* of the keys and arguments */
  const char *from_source; /* the select lists that give the state */
  const char *from_rows;
  const char *group_by;
  const char *key_order;  /* in which SQLite would emit the groups; "" without keys */
  const char *merge_head; /* with an item of FROM between them, the SQL of mv_merge_states() */
  const char *merge_tail;
} MvGroupState;

/* NULL on error. */
MV_PRIVATE const MvGroupState *mv_group_state(MvCtx *ctx, const MvGrouping *grouping);

/* The state of the groups that the rewritten block has now. */
MV_PRIVATE const char *mv_group_state_sql(MvCtx *ctx, const MvGroupState *state, MvRewrite rewrite);

/* Adds the state of the gained rows alone, and of the lost rows alone, and the change in each
 * count(DISTINCT), with those ids. */
MV_PRIVATE void mv_add_partial_states(MvTrace *trace, const MvGroupState *state,
                                      const MvDelta *delta, MvSpool *states);

/* The new state of each group that still has rows, with the id 1 if it is in doubt. NULL on error.
 */
MV_PRIVATE MvSpool *mv_merge_states(MvBinder *binder, const MvGroupState *state,
                                    const MvSpool *states);

#endif
