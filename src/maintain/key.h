/* Choosing the key by which a query is computed again. Each call gives the best that it finds. */
#ifndef MV_MAINTAIN_KEY_H
#define MV_MAINTAIN_KEY_H

#include "bind/grouping.h"
#include "maintain/affected_keys.h"

typedef struct MvKey {
  const MvTerm **terms; /* one for each block; NULL if there is no key */
  int column;           /* of the result, or of the side table */
  bool mixed;           /* the blocks' terms differ in affinity */
  MvLookup lookup;
  bool identifying; /* each value stands for one joined row, or one group */
  MvTableSet opaque;
} MvKey;

/* A column of the result. */
MV_PRIVATE MvKey mv_visible_key(MvCtx *ctx, const MvTree *tree);

/* Any term of each block. */
MV_PRIVATE MvKey mv_hidden_key(MvCtx *ctx, const MvTree *tree);

/* One of a grouping's keys. */
MV_PRIVATE MvKey mv_group_key(MvCtx *ctx, const MvGrouping *grouping);

/* Positive if `a` is the better key, negative if `b` is. */
MV_PRIVATE int mv_compare_keys(const MvKey *a, const MvKey *b);

/* Follows the changes to the trace's tables back to the key of these blocks. */
MV_PRIVATE void mv_trace_key(MvTrace *trace, const MvBlock *blocks, int count, const MvKey *key,
                             MvValueSet *set);

#endif
