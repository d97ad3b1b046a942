/* Rewrites a query so that it reads only the rows that bear on some values of a key. */
#ifndef MV_MAINTAIN_PUSHDOWN_H
#define MV_MAINTAIN_PUSHDOWN_H

#include "maintain/affected_keys.h"

/* The rewrite under which the block computes only the rows whose `term` passes the filter. The
 * filter is also passed down and sideways into its subqueries, where SQLite would not take it. */
MV_PRIVATE MvRewrite mv_narrow_block(MvTrace *trace, const MvBlock *block, const MvTerm *term,
                                     const MvFilter *filter);

/* The SQL of a relation for the rows whose column passes the filter; NULL if it has to be computed
 * whole. */
MV_PRIVATE const char *mv_narrow_relation(MvTrace *trace, const MvRelation *relation, int column,
                                          const MvFilter *filter);

/* Sets `queries`, by MvPart.index, to the block's subqueries narrowed to what the changed rows of
 * `part` can meet. No other part of the block may have changed. */
MV_PRIVATE void mv_narrow_around(MvTrace *trace, const MvBlock *block, const MvPart *part,
                                 const char **queries);

/* mv_filter_sql() for a term, which leaves the term's value as it is. */
MV_PRIVATE const char *mv_term_filter_sql(MvTrace *trace, const MvTerm *term,
                                          const MvFilter *filter);

#endif
