#include "report/drawing.h"

#include "report/layout.h"
#include "sql/report.h"

/* In pixels. The style sheet gives a box the same size. */
enum { BOX_WIDTH = 162, BOX_HEIGHT = 40, COLUMN_GAP = 44, ROW_GAP = 14, ARROW_SIZE = 5 };
enum { COLUMN_PITCH = BOX_WIDTH + COLUMN_GAP, ROW_PITCH = BOX_HEIGHT + ROW_GAP };

static int cell_middle(const MvCell *cell) {
  return cell->row * ROW_PITCH + BOX_HEIGHT / 2;
}

static void append_bend(sqlite3_str *path, int width, int drop) {
  sqlite3_str_appendf(path, "c%d 0 %d %d %d %d", width / 2, width / 2, drop, width, drop);
}

/* An edge that passes columns runs in the gap below its input's row, where there is no box. */
static void append_edge(sqlite3_str *path, const MvCell *input, const MvCell *reader) {
  int y = cell_middle(input);
  sqlite3_str_appendf(path, "M%d %d", input->column * COLUMN_PITCH + BOX_WIDTH, y);
  if (reader->column != input->column + 1) {
    int drop = ROW_PITCH / 2 + 3 * (input->column % 3 - 1);
    append_bend(path, COLUMN_GAP, drop);
    y += drop;
    sqlite3_str_appendf(path, "H%d", reader->column * COLUMN_PITCH - COLUMN_GAP);
  }
  append_bend(path, COLUMN_GAP - ARROW_SIZE, cell_middle(reader) - y);
  sqlite3_str_appendf(path, "h%dm-5-4l5 4l-5 4", ARROW_SIZE);
}

/* The edges into these cells, and if `outward` those out of them too. */
static void draw_edges(MvPage *page, const MvLayout *layout, const MvCell *cells, int count,
                       bool outward) {
  MvCtx ctx = mv_child(page->ctx);
  sqlite3_str *path = sqlite3_str_new(NULL);
  for (const MvCell *cell = cells; cell < cells + count; cell++) {
    MvNodeList inputs = mv_graph_neighbours(page->overview->graph, cell->node, MV_UPSTREAM);
    MvNodeList readers = mv_graph_neighbours(page->overview->graph, cell->node, MV_DOWNSTREAM);
    for (int i = 0; i < inputs.count; i++)
      append_edge(path, layout->cell_of[inputs.items[i]], cell);
    for (int i = 0; outward && i < readers.count; i++)
      append_edge(path, cell, layout->cell_of[readers.items[i]]);
  }
  mv_page_add(page, MV_PAGE_EDGES,
              MV_FIELDS({"class", mv_text(outward ? "own" : "all")},
                        {"path", mv_text(mv_finish(&ctx, path))}));
  mv_join(page->ctx, &ctx);
}

static void draw_grid(MvPage *page, const MvLayout *layout, const MvGrid *grid) {
  mv_page_add(page, MV_PAGE_DRAWING,
              MV_FIELDS({"width", mv_int((int64_t)grid->columns * COLUMN_PITCH - COLUMN_GAP)},
                        {"height", mv_int((int64_t)grid->rows * ROW_PITCH)}));
  draw_edges(page, layout, grid->cells, grid->count, false);
  for (const MvCell *cell = grid->cells; cell < grid->cells + grid->count; cell++) {
    mv_page_add_node(page, MV_PAGE_BOX, cell->node, cell->column * COLUMN_PITCH,
                     cell->row * ROW_PITCH);
    draw_edges(page, layout, cell, 1, true);
  }
  mv_page_add(page, MV_PAGE_DRAWING_END, NULL);
}

void mv_page_draw_lineage(MvPage *page) {
  MvLayout layout = mv_layout(page->ctx, page->overview->graph);
  mv_page_add(page, MV_PAGE_LINEAGE, NULL);
  for (int i = 0; i < layout.count; i++) draw_grid(page, &layout, &layout.grids[i]);
  if (layout.count == 0) mv_page_add(page, MV_PAGE_NO_VIEWS, NULL);
  mv_page_add(page, MV_PAGE_SECTION_END, NULL);
}
