/* sum(), total() and avg() for the SQL that mvmod generates, with the arithmetic of
 * aggregate/exact_sum.h. They are _mv_sum(), _mv_total() and _mv_avg(), and take OVER too.
 * _mv_running_sum() gives the sum unrounded, as the blob of mv_exact_encode(). */
#ifndef MV_AGGREGATE_EXACT_FUNCTIONS_H
#define MV_AGGREGATE_EXACT_FUNCTIONS_H

#include "base/context.h"

MV_PRIVATE int mv_exact_functions_register(sqlite3 *db);

/* The function that stands in for the one of this name, or NULL. */
MV_PRIVATE const char *mv_exact_function(const char *name);

#endif
