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
 * Or its start, if only the first few ranks are read; see MvNode.limited_rank. Enough rows are
 * taken to fill those ranks, so that whatever else comes or goes is sure to lie beyond them. */
#ifndef MV_MAINTAIN_WINDOW_PART_H
#define MV_MAINTAIN_WINDOW_PART_H

#include "maintain/step.h"

/* Starts as zeros. */
typedef struct MvWindowPart {
  uint32_t number;
  const MvValue *first_change;
  MvValue *carried; /* by slot; NULL if the whole partition is computed */
} MvWindowPart;

typedef struct MvPartReader MvPartReader;

/* NULL on error. */
MV_PRIVATE MvPartReader *mv_part_reader(MvStep *step, const MvNode *node);

/* `part` may be NULL after an error. The row must last. */
MV_PRIVATE void mv_note_window_change(MvPartReader *reader, MvWindowPart *part, const MvValue *row);

typedef void MvPartVisitor(void *data, const MvWindowPart *part, const MvRows *stored,
                           bool is_context);

/* Shows the visitor the stored rows of the partition that are needed, which may be all of them. */
MV_PRIVATE void mv_read_window_part(MvPartReader *reader, const MvValue *keys, MvWindowPart *part,
                                    MvPartVisitor *visitor, void *data);

/* Changes a row that was computed from those. Its values last until the next call. */
MV_PRIVATE void mv_carry_into_row(MvPartReader *reader, const MvWindowPart *part, MvValue *row);

/* The same for a limited rank. `changes` tells which of the rows are going. */
MV_PRIVATE void mv_read_window_start(MvPartReader *reader, const MvValue *keys, MvWindowPart *part,
                                     MvDelta *changes, MvPartVisitor *visitor, void *data);

/* The stored rows of its partition that are peers of `row`. NULL on error. */
MV_PRIVATE MvRows *mv_window_peers(MvPartReader *reader, const MvValue *keys, const MvValue *row);

#endif
