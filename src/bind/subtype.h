/* SQLite marks the results of JSON functions as JSON, so that json_array(json('[1]')) gives [[1]]
 * and not ["[1]"]. The mark passes through min(), max(), CASE and the like, but it is lost in a
 * stored value, and so wherever mvmod cuts a query in two. */
#ifndef MV_BIND_SUBTYPE_H
#define MV_BIND_SUBTYPE_H

#include "bind/relation.h"

/* Whether the value may bear the mark, and the query has a function that would notice. */
MV_PRIVATE bool mv_needs_json_mark(MvCtx *ctx, const MvBlock *block, const MvExpr *expr);

/* Whether such a function may get the mark from a column of a subquery or a generated column. */
MV_PRIVATE bool mv_passes_json_between_queries(MvCtx *ctx, const MvTree *tree);

#endif
