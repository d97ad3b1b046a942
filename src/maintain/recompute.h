/* Carries out a strategy: from the changed rows of a view's tables to a slice of the view. Any
 * error that is not transient means only that a full run is needed, and says why. */
#ifndef MV_MAINTAIN_RECOMPUTE_H
#define MV_MAINTAIN_RECOMPUTE_H

#include "maintain/state_table.h"

/* A lookup by value uses an index on at most this many leading columns. */
enum { MV_LOOKUP_COLUMNS = 8 };

typedef struct MvRecompute {
  MvTrace trace;
  const MvStrategy *strategy;
  const char *view;
  const MvShape *shape;
  int64_t view_rows;
  const char *side_table;
  bool whatever_it_costs;

  /* The result. */
  MvRows *wanted;
  MvRows *stored; /* NULL if `wanted` is the whole view */
  MvSideChange side;
} MvRecompute;

MV_PRIVATE void mv_recompute_changes(MvRecompute *job);

/* For a strategy with a side table: the whole view, and that table's rows. */
MV_PRIVATE void mv_recompute_all(MvRecompute *job);

#endif
