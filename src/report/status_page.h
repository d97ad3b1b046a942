/* mv_report(): the status page, as HTML that needs no script and no other file. */
#ifndef MV_REPORT_STATUS_PAGE_H
#define MV_REPORT_STATUS_PAGE_H

#include "base/context.h"

MV_PRIVATE const char *mv_report(MvCtx *ctx);

#endif
