/* Questions about spools as multisets of records. Answers are exact, and take linear time within
 * the workspace's memory: spools too large for it are split by hash and taken part by part. */
#ifndef MV_ROWS_MULTISET_H
#define MV_ROWS_MULTISET_H

#include "rows/spool.h"

/* How many distinct records occur more than once. */
MV_PRIVATE int64_t mv_count_repeated(const MvSpool *spool);

/* How many of the records in `wanted` are nowhere in `present`. */
MV_PRIVATE int64_t mv_count_absent(const MvSpool *wanted, const MvSpool *present);

/* Pairs equal records of two spools with marks one to one, and sets `mark` on both of each pair.
 * Returns the number of pairs. */
MV_PRIVATE int64_t mv_mark_pairs(MvSpool *left, MvSpool *right, uint8_t mark);

#endif
