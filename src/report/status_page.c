#include "report/status_page.h"

#include "base/sql.h"
#include "base/time.h"
#include "report/drawing.h"
#include "sql/report.h"

enum { RUNS_PLOTTED = 30, RUNS_LISTED = 5 };

/* Writes a piece for each row, between `before` and `after` if there are any rows. */
static void report_rows(MvPage *page, const char *before, const char *piece, const char *after,
                        const char *sql, const MvValue *parameters) {
  sqlite3_stmt *row = mv_prepare(page->ctx, sql, parameters);
  int count = 0;
  while (mv_step(page->ctx, row)) {
    if (count++ == 0) mv_page_add(page, before, NULL);
    mv_page_add_row(page, piece, row);
  }
  if (count > 0) mv_page_add(page, after, NULL);
  mv_release(page->ctx, row);
}

static void report_heading(MvPage *page) {
  sqlite3_stmt *row = mv_prepare(page->ctx, MV_SQL_REPORT_HEADING, NULL);
  if (!mv_step(page->ctx, row)) return;
  mv_page_add_row(page, MV_PAGE_HEAD, row);
  sqlite3_str_appendall(page->out, MV_PAGE_STYLE);
  mv_page_add_row(page, MV_PAGE_HEADER, row);
  mv_release(page->ctx, row);
}

static void report_totals(MvPage *page) {
  const MvOverview *overview = page->overview;
  int counts[MV_TONES] = {0};
  int views = 0;
  for (int node = 0; node < overview->graph->count; node++) {
    if (overview->graph->nodes[node].kind != MV_VERTEX_VIEW) continue;
    counts[overview->states[node].tone]++;
    views++;
  }
  mv_page_add(page, MV_PAGE_TOTALS,
              MV_FIELDS({"views", mv_int(views)}, {"bad", mv_int(counts[MV_TONE_BAD])},
                        {"warn", mv_int(counts[MV_TONE_WARN])},
                        {"good", mv_int(counts[MV_TONE_GOOD])},
                        {"idle", mv_int(counts[MV_TONE_IDLE])}));
}

static void report_attention(MvPage *page) {
  MvCtx *ctx = page->ctx;
  int count = 0;
  mv_page_add(page, MV_PAGE_ATTENTION, NULL);
  sqlite3_stmt *row = mv_prepare(ctx, MV_SQL_REPORT_ATTENTION, NULL);
  while (mv_step(ctx, row)) {
    int node = mv_graph_find(page->overview->graph, mv_column_word(ctx, row, 0));
    if (node == MV_NO_NODE) continue;
    mv_page_add_node(page, MV_PAGE_PROBLEM, node, 0, 0);
    mv_page_add_row(page, MV_PAGE_PROBLEM_DETAIL, row);
    count++;
  }
  if (count == 0) mv_page_add(page, MV_PAGE_NO_PROBLEMS, NULL);
  mv_page_add(page, MV_PAGE_SECTION_END, NULL);
}

static void report_neighbours(MvPage *page, int node, MvDirection direction, const char *label) {
  MvNodeList others = mv_graph_neighbours(page->overview->graph, node, direction);
  if (others.count == 0) return;
  mv_page_add(page, MV_PAGE_NEIGHBOURS, MV_FIELDS({"label", mv_text(label)}));
  for (int i = 0; i < others.count; i++)
    mv_page_add_node(page, MV_PAGE_NEIGHBOUR, others.items[i], 0, 0);
  mv_page_add(page, MV_PAGE_NEIGHBOURS_END, NULL);
}

/* A line that opens to the details. */
static void report_subject(MvPage *page, int node) {
  MvValue name = mv_text(page->overview->graph->nodes[node].name);
  int64_t cadence = page->overview->cadences[node].effective / MV_SECOND;
  sqlite3_stmt *view = mv_prepare(page->ctx, MV_SQL_REPORT_VIEW, MV_BIND(name, mv_int(cadence)));
  bool is_view = mv_step(page->ctx, view);
  mv_page_add_node(page, MV_PAGE_SUBJECT, node, 0, 0);
  if (is_view)
    mv_page_add_row(page, MV_PAGE_VIEW_SUMMARY, view);
  else
    mv_page_add_node(page, MV_PAGE_SOURCE_SUMMARY, node, 0, 0);
  report_rows(page, "", MV_PAGE_CHECK_COUNTS, "", MV_SQL_REPORT_CHECK_COUNTS, MV_BIND(name));
  report_rows(page, MV_PAGE_PLOT, MV_PAGE_BAR, MV_PAGE_PLOT_END, MV_SQL_REPORT_RUNS,
              MV_BIND(name, mv_int(RUNS_PLOTTED)));

  mv_page_add_node(page, MV_PAGE_BODY, node, 0, 0);
  if (is_view) mv_page_add_row(page, MV_PAGE_VIEW_FACTS, view);
  mv_release(page->ctx, view);
  report_neighbours(page, node, MV_UPSTREAM, "Reads");
  report_neighbours(page, node, MV_DOWNSTREAM, "Read by");
  report_rows(page, MV_PAGE_CHECKS, MV_PAGE_CHECK, MV_PAGE_TABLE_END, MV_SQL_REPORT_CHECKS,
              MV_BIND(name));
  report_rows(page, MV_PAGE_RUNS, MV_PAGE_RUN, MV_PAGE_TABLE_END, MV_SQL_REPORT_RUNS,
              MV_BIND(name, mv_int(RUNS_LISTED)));
  mv_page_add(page, MV_PAGE_SUBJECT_END, NULL);
}

static void report_subjects(MvPage *page, const char *heading, bool views) {
  const MvOverview *overview = page->overview;
  int count = 0;
  for (int i = 0; i < overview->subjects.count && mv_ok(page->ctx); i++) {
    int node = overview->subjects.items[i];
    if ((overview->graph->nodes[node].kind == MV_VERTEX_VIEW) != views) continue;
    if (count++ == 0) mv_page_add(page, heading, NULL);
    report_subject(page, node);
  }
  if (count > 0) mv_page_add(page, MV_PAGE_SECTION_END, NULL);
}

const char *mv_report(MvCtx *ctx) {
  const MvOverview *overview = mv_overview(ctx);
  if (!overview) return NULL;
  MvPage page = {ctx, sqlite3_str_new(NULL), overview};
  report_heading(&page);
  report_totals(&page);
  report_attention(&page);
  mv_page_draw_lineage(&page);
  report_subjects(&page, MV_PAGE_VIEWS, true);
  report_subjects(&page, MV_PAGE_SOURCES, false);
  mv_page_add(&page, MV_PAGE_FOOTER, NULL);
  return mv_finish(ctx, page.out);
}
