/* Where LIMIT or OFFSET cuts through rows that sort alike, any of them may be kept. */
#ifndef MV_REFRESH_TIES_H
#define MV_REFRESH_TIES_H

#include "refresh/near_diff.h"

/* The fewest differences between `stored` and any result that the query may give. Fails unless it
 * has a LIMIT, of its own or behind `SELECT * FROM` a subquery, CTE or plain view. */
MV_PRIVATE int64_t mv_differences_beyond_ties(const MvDiffRules *rules, const char *sql,
                                              MvRows *stored);

#endif
