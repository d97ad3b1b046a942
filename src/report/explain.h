/* mv_explain: how each mode would refresh a view or a query. It writes nothing. */
#ifndef MV_REPORT_EXPLAIN_H
#define MV_REPORT_EXPLAIN_H

#include "base/option.h"

/* `subject` is the name of a materialized or plain view, or a query. Returns JSON. */
MV_PRIVATE const char *mv_explain(MvCtx *ctx, const char *subject, const MvOptions *options);

#endif
