/* mv_explain: how each mode would refresh a view or a query. It writes nothing. */
#ifndef MV_LIFECYCLE_EXPLAIN_H
#define MV_LIFECYCLE_EXPLAIN_H

#include "base/option.h"
#include "catalog/view.h"

/* What the entries of the modes share. */
typedef struct MvExplanation {
  MvCtx *ctx;
  const MvView *view; /* with the options to try; its id is 0 for a query */
  MvNames columns;
  bool may_run;      /* false if the query could be vetted only by writing */
  bool tries_window; /* the caller gave an incremental_column */
  MvStrings warnings;
  MvStrings indexes; /* CREATE INDEX statements */
} MvExplanation;

/* `subject` is the name of a materialized or plain view, or a query. Returns JSON. */
MV_PRIVATE const char *mv_explain(MvCtx *ctx, const char *subject, const MvOptions *options);

/* The JSON object for one mode. */
MV_PRIVATE const char *mv_explain_incremental(MvExplanation *explanation);
MV_PRIVATE const char *mv_explain_tracked(MvExplanation *explanation);

#endif
