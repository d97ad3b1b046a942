/* From the result of a graph to a slice of its view: the rows that the table is to have, and the
 * stored rows that they replace. */
#ifndef MV_MAINTAIN_SLICE_H
#define MV_MAINTAIN_SLICE_H

#include "maintain/step.h"

typedef struct MvPublishedTable {
  const char *name;
  const MvShape *shape;
  int64_t row_count;
  MvShape index; /* the columns of an index by which rows can be found; none if there is none */
} MvPublishedTable;

typedef struct MvGraphSlice {
  MvRows *wanted;
  MvRows *stored; /* with rowids as ids */
  bool is_whole;  /* `wanted` is every row, in order, and `stored` is NULL */
  bool is_placed; /* the ids of the wanted rows are the rowids that they must get */
} MvGraphSlice;

/* The slice that has changed if the root's delta is known and can be placed; otherwise the whole
 * view, and why that is in the root's `why_whole` unless a node below has said. With
 * `may_leave_to_query`, a whole slice has no `wanted`. */
MV_PRIVATE MvGraphSlice mv_graph_slice(MvStep *step, const MvPublishedTable *table,
                                       bool may_leave_to_query);

#endif
