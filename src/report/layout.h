/* Puts the nodes of a graph on grids, one for each connected part, so that data flows to the right
 * and few edges cross. */
#ifndef MV_REPORT_LAYOUT_H
#define MV_REPORT_LAYOUT_H

#include "policy/graph.h"

typedef struct MvCell {
  int node;
  int part;
  int column;
  int row;
  double wanted_row;
} MvCell;

typedef struct MvGrid {
  MvCell *cells; /* by column, then row */
  int count;
  int columns;
  int rows;
} MvGrid;

typedef struct MvLayout {
  MvGrid *grids;
  int count;
  MvCell **cell_of; /* by node */
} MvLayout;

/* It has no grids on error. */
MV_PRIVATE MvLayout mv_layout(MvCtx *ctx, const MvViewGraph *graph);

#endif
