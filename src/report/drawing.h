/* The lineage drawing of the status page. */
#ifndef MV_REPORT_DRAWING_H
#define MV_REPORT_DRAWING_H

#include "report/html.h"

MV_PRIVATE void mv_page_draw_lineage(MvPage *page);

#endif
