/* Writes the pieces of sql/report/page.html. Values reach the page only through here, escaped. */
#ifndef MV_REPORT_HTML_H
#define MV_REPORT_HTML_H

#include "base/json.h"
#include "report/overview.h"

typedef struct MvPage {
  MvCtx *ctx;
  sqlite3_str *out;
  const MvOverview *overview;
} MvPage;

/* Each {field} of the piece is replaced by text or an integer; NULL is blank. `fields` may be NULL.
 */
MV_PRIVATE void mv_page_add(MvPage *page, const char *piece, const MvField *fields);

/* The fields are the columns of the statement's present row. */
MV_PRIVATE void mv_page_add_row(MvPage *page, const char *piece, sqlite3_stmt *row);

/* The fields describe the node: id, name, kind, state, tone, and target, the letter of the anchor
 * that says most about it. x and y are as given. */
MV_PRIVATE void mv_page_add_node(MvPage *page, const char *piece, int node, int x, int y);

#endif
