/* mv_graph(): the lineage as a Mermaid flowchart. */
#ifndef MV_REPORT_MERMAID_H
#define MV_REPORT_MERMAID_H

#include "base/context.h"

MV_PRIVATE const char *mv_mermaid(MvCtx *ctx);

#endif
