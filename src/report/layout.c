#include "report/layout.h"

#include <limits.h>
#include <stdlib.h>

enum { LAYOUT_SWEEPS = 7 };

/* Gives the part's number to all that is connected to `first`. Rows start in the order of finding,
 * depth first, which keeps relatives together. */
static void find_part(const MvViewGraph *graph, MvCell *cells, int *stack, int first, int part) {
  int depth = 0;
  cells[stack[depth++] = first].part = part;
  for (int found = 0; depth > 0; found++) {
    int node = stack[--depth];
    cells[node].wanted_row = found;
    for (MvDirection direction = MV_UPSTREAM; direction <= MV_DOWNSTREAM; direction++) {
      MvNodeList others = mv_graph_neighbours(graph, node, direction);
      for (int i = others.count - 1; i >= 0; i--)
        if (!cells[others.items[i]].part) cells[stack[depth++] = others.items[i]].part = part;
    }
  }
}

/* A node stands just right of its last input; one without inputs, just left of its first reader. */
static void choose_columns(const MvViewGraph *graph, MvCell *cells) {
  for (int i = 0; i < graph->count; i++) {
    MvCell *cell = &cells[graph->order[i]];
    MvNodeList inputs = mv_graph_neighbours(graph, cell->node, MV_UPSTREAM);
    for (int j = 0; j < inputs.count; j++)
      if (cells[inputs.items[j]].column >= cell->column)
        cell->column = cells[inputs.items[j]].column + 1;
  }
  for (int node = 0; node < graph->count; node++) {
    MvNodeList readers = mv_graph_neighbours(graph, node, MV_DOWNSTREAM);
    if (cells[node].column > 0 || readers.count == 0) continue;
    int first = INT_MAX;
    for (int j = 0; j < readers.count; j++)
      if (cells[readers.items[j]].column < first) first = cells[readers.items[j]].column;
    if (first > 0) cells[node].column = first - 1;
  }
}

static int compare_cells(const void *left, const void *right) {
  const MvCell *a = left;
  const MvCell *b = right;
  if (a->part != b->part) return a->part - b->part;
  if (a->column != b->column) return a->column - b->column;
  if (a->wanted_row != b->wanted_row) return a->wanted_row < b->wanted_row ? -1 : 1;
  return a->row != b->row ? a->row - b->row : a->node - b->node;
}

static void sort_cells(const MvLayout *layout, MvCell *cells, int count) {
  qsort(cells, (size_t)count, sizeof *cells, compare_cells);
  for (int i = 0; i < count; i++) layout->cell_of[cells[i].node] = &cells[i];
}

/* How many cells from `at` on, going by `step`, are in its column. */
static int column_size(const MvGrid *grid, int at, int step) {
  int end = at;
  while (end >= 0 && end < grid->count && grid->cells[end].column == grid->cells[at].column)
    end += step;
  return (end - at) * step;
}

/* Moves each cell of a column as near as there is room to the middle of its neighbours. */
static void settle_column(const MvLayout *layout, const MvViewGraph *graph, MvGrid column,
                          MvDirection direction) {
  for (MvCell *cell = column.cells; cell < column.cells + column.count; cell++) {
    MvNodeList others = mv_graph_neighbours(graph, cell->node, direction);
    double sum = 0;
    for (int i = 0; i < others.count; i++) sum += layout->cell_of[others.items[i]]->row;
    cell->wanted_row = others.count ? sum / others.count : cell->row;
  }
  sort_cells(layout, column.cells, column.count);
  for (int i = 0, free_row = 0; i < column.count; i++) {
    int row = (int)column.cells[i].wanted_row;
    int last_row = column.rows - (column.count - i);
    if (row > last_row) row = last_row;
    if (row < free_row) row = free_row;
    column.cells[i].row = row;
    free_row = row + 1;
  }
}

static void choose_rows(const MvLayout *layout, const MvViewGraph *graph, MvGrid *grid) {
  for (int i = 0; i < grid->count; i++) {
    MvCell *cell = &grid->cells[i];
    cell->row = i > 0 && cell[-1].column == cell->column ? cell[-1].row + 1 : 0;
    if (cell->row >= grid->rows) grid->rows = cell->row + 1;
    grid->columns = cell->column + 1;
  }
  for (int sweep = 0; sweep < LAYOUT_SWEEPS; sweep++) {
    bool rightward = sweep % 2 == 0;
    for (int done = 0, size = 0; done < grid->count; done += size) {
      size = rightward ? column_size(grid, done, 1) : column_size(grid, grid->count - done - 1, -1);
      MvCell *first = grid->cells + (rightward ? done : grid->count - done - size);
      settle_column(layout, graph, (MvGrid){first, size, 1, grid->rows},
                    rightward ? MV_UPSTREAM : MV_DOWNSTREAM);
    }
  }
}

MvLayout mv_layout(MvCtx *ctx, const MvViewGraph *graph) {
  size_t count = (size_t)graph->count;
  MvLayout layout = {mv_alloc(ctx, count * sizeof(MvGrid)), 0,
                     mv_alloc(ctx, count * sizeof(MvCell *))};
  MvCell *cells = mv_alloc(ctx, count * sizeof *cells);
  int *stack = mv_alloc(ctx, count * sizeof *stack);
  if (!layout.grids || !layout.cell_of || !cells || !stack) return layout;
  for (int node = 0; node < graph->count; node++) {
    cells[node].node = node;
    if (!cells[node].part) find_part(graph, cells, stack, node, ++layout.count);
  }
  choose_columns(graph, cells);
  sort_cells(&layout, cells, graph->count);
  for (int i = 0; i < graph->count; i++) {
    MvGrid *grid = &layout.grids[cells[i].part - 1];
    if (grid->count++ == 0) grid->cells = &cells[i];
  }
  for (int i = 0; i < layout.count; i++) choose_rows(&layout, graph, &layout.grids[i]);
  return layout;
}
