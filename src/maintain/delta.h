/* The exact rows that a join gains and loses, from the changed rows and the tables as they are now.
 *
 * A join is linear in each table, and a table was what it is now, less its change D. So the join
 * has changed by the sum, over each non-empty set of its changed tables, of the join with D in
 * their places, negated if the set is even. */
#ifndef MV_MAINTAIN_DELTA_H
#define MV_MAINTAIN_DELTA_H

#include "bind/grouping.h"
#include "maintain/affected_keys.h"

enum { MV_CANCELLED = 1 };

/* Rows without the mark MV_CANCELLED are those really gained and lost. */
typedef struct MvDelta {
  MvSpool *gained;
  MvSpool *lost;
  int width;
} MvDelta;

/* The tables in which the relation, or the joined rows of the block, are not linear. */
MV_PRIVATE MvTableSet mv_nonlinear_in_relation(const MvRelation *relation);
MV_PRIVATE MvTableSet mv_nonlinear_in_block(const MvBlock *block);

/* The change in the query's result, which must be linear in the changed tables. */
MV_PRIVATE MvDelta mv_query_delta(MvTrace *trace, int width);

/* The same for the keys and arguments that a grouping reads. */
MV_PRIVATE MvDelta mv_grouping_delta(MvTrace *trace, const MvGrouping *grouping);

#endif
