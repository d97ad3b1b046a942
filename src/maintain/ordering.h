/* Compares rows of a node by sort keys, as ORDER BY would. */
#ifndef MV_MAINTAIN_ORDERING_H
#define MV_MAINTAIN_ORDERING_H

#include "aggregate/collator.h"
#include "maintain/step.h"

typedef struct MvOrdering {
  const MvNode *node;
  MvSortKeys keys;
  MvCollator *collators;
} MvOrdering;

MV_PRIVATE MvOrdering mv_ordering(MvStep *step, const MvNode *node, MvSortKeys keys);

/* Negative, zero or positive. */
MV_PRIVATE int mv_order_rows(const MvOrdering *ordering, const MvValue *a, const MvValue *b);

/* A row to be sorted. Rows that tie are left in the order of their ids. */
typedef struct MvSortedRow {
  const MvOrdering *ordering;
  const MvValue *row;
  int64_t id;
} MvSortedRow;

MV_PRIVATE void mv_sort_rows(MvSortedRow *rows, size_t count);

/* A copy that lasts as long as the node's scratch arena. NULL on error. */
MV_PRIVATE MvValue *mv_keep_row(MvStep *step, const MvValue *row, int width);

#endif
