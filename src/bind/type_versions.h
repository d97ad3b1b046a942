/* The types that other versions of SQLite may give a query's column.
 *
 * They agree except on compounds. Up to 3.40 such a column takes after its first arm. Later
 * versions take the first arm that has an affinity, drop it if the arms conflict, and make NUMERIC
 * of a CAST to a number. */
#ifndef MV_BIND_TYPE_VERSIONS_H
#define MV_BIND_TYPE_VERSIONS_H

#include "rows/shape.h"

/* Whether a version other than this one could give the query's column the affinity and collation
 * of `stored`. `probed` is what this one gives it. */
MV_PRIVATE bool mv_type_may_differ_by_version(MvCtx *ctx, const char *sql, int column,
                                              const MvColumn *probed, const MvColumn *stored);

#endif
