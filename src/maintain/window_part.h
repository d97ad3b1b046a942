/* Computing only a part of a long window partition.
 *
 * Its end, as after an append. That needs window functions that look no further ahead than a few
 * rows, and either no further back, or back to the start in a way that one value sums up. Going by
 * the first ORDER BY key, a partition then falls into:
 *
 *   | ... | peers | context | rows that look ahead to a change | from the first change on |
 *
 * The last two are computed again, with the context before them. What the rows before the context
 * add to a count, a rank, a sum or an extreme is read from the last peers among them, and is
 * carried into each result.
 *
 * If nothing is carried, a change reaches no further than the frames do. The part then ends there,
 * with context after it too, and a partition has a part for each cluster of changes. SQLite gets
 * them as one partition, since the contexts keep them apart.
 *
 * Or its start, if only the first few ranks are read; see MvNode.limited_rank. Enough rows are
 * taken to fill those ranks, so that whatever else comes or goes is sure to lie beyond them. */
#ifndef MV_MAINTAIN_WINDOW_PART_H
#define MV_MAINTAIN_WINDOW_PART_H

#include "maintain/ordering.h"

/* Its bounds are rows, of which only the first ORDER BY key counts. NULL is the partition's edge.
 */
typedef struct MvWindowPart {
  const MvValue *keys; /* of its partition */
  const MvValue *context_start;
  const MvValue *start; /* of the rows that are computed again */
  const MvValue *end;
  const MvValue *context_end;
  MvValue *carried; /* by slot; NULL if it starts at the edge */
  /* By slot, for MV_CARRY_TYPE in a part that ends early: whether a REAL was met, and is. */
  bool *had_real;
  bool *has_real;
} MvWindowPart;

typedef struct MvWindowParts {
  MvWindowPart *items;
  int count;
} MvWindowParts;

typedef struct MvPartReader MvPartReader;

/* NULL on error. */
MV_PRIVATE MvPartReader *mv_part_reader(MvStep *step, const MvNode *node);

/* Adds the parts that these changed rows of one partition call for, and gives each row the position
 * of its part in `part_of`, at the row's id. The rows and the keys must last. */
MV_PRIVATE void mv_divide_partition(MvPartReader *reader, const MvValue *keys, MvSortedRow *changes,
                                    int count, MvWindowParts *parts, int *part_of);

typedef void MvPartVisitor(void *data, const MvWindowPart *part, const MvRows *stored,
                           bool is_context);

/* Shows the visitor the stored rows of the part. */
MV_PRIVATE void mv_read_window_part(MvPartReader *reader, const MvWindowPart *part,
                                    MvPartVisitor *visitor, void *data);

/* Changes a row that was computed from those. Its values last until the next call. */
MV_PRIVATE void mv_carry_into_row(MvPartReader *reader, const MvWindowPart *part, MvValue *row);

/* Once all its rows are computed. Fails with MV_TOO_COSTLY if a sum's type changes beyond its end.
 */
MV_PRIVATE void mv_confirm_part_end(MvPartReader *reader, const MvWindowPart *part);

/* As mv_read_window_part(), for a limited rank. `changes` tells which of the rows are going. */
MV_PRIVATE void mv_read_window_start(MvPartReader *reader, const MvWindowPart *part,
                                     MvDelta *changes, MvPartVisitor *visitor, void *data);

/* The stored rows of its partition that are peers of `row`. NULL on error. */
MV_PRIVATE MvRows *mv_window_peers(MvPartReader *reader, const MvValue *keys, const MvValue *row);

#endif
