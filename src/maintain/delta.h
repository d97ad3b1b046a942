/* A delta: the rows that a node gains and loses, each with a signed weight. Rows that are
 * identical, types included, are one entry, so that a change which leaves a row as it was comes to
 * nothing. */
#ifndef MV_MAINTAIN_DELTA_H
#define MV_MAINTAIN_DELTA_H

#include "aggregate/group_table.h"

typedef struct MvDeltaEntry {
  int64_t weight;
  uint32_t ordinal; /* in `table.groups`, where its row is */
} MvDeltaEntry;

typedef struct MvDelta {
  MvHashTable table;
  int64_t changed; /* the entries whose weight is not 0 */
} MvDelta;

/* NULL on error. Here and below, a full arena is the error MV_TOO_COSTLY. */
MV_PRIVATE MvDelta *mv_delta_new(MvArena *arena, int width);

MV_PRIVATE void mv_delta_add(MvDelta *delta, const MvValue *row, int64_t weight);

/* Gives the row, or each of the other's, at least that weight. `other` may be NULL after an error.
 */
MV_PRIVATE void mv_delta_raise(MvDelta *delta, const MvValue *row, int64_t weight);
MV_PRIVATE void mv_delta_unite(MvDelta *delta, const MvDelta *other);

/* NULL if the delta has never had the row. */
MV_PRIVATE MvDeltaEntry *mv_delta_find(MvDelta *delta, const MvValue *row);

static inline const MvValue *mv_delta_row(const MvDelta *delta, uint32_t ordinal) {
  return delta->table.groups[ordinal]->keys;
}

static inline int64_t mv_delta_weight(const MvDelta *delta, uint32_t ordinal) {
  return ((const MvDeltaEntry *)mv_hash_group_state(delta->table.groups[ordinal]))->weight;
}

/* The entries whose weight is not 0, which is their id. It can be rewound. */
MV_PRIVATE MvRows *mv_delta_rows(MvCtx *ctx, const MvDelta *delta);

#endif
