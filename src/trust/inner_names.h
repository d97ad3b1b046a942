/* SQLite looks a subquery's unqualified name up in the query around it if the subquery's own tables
 * lack it. So once c has lost its id, `id IN (SELECT id FROM c)` gives no error, but is always
 * true.
 */
#ifndef MV_TRUST_INNER_NAMES_H
#define MV_TRUST_INNER_NAMES_H

#include "base/text.h"

typedef struct MvInnerName {
  const char *table; /* that a subquery reads */
  const char *column;
  bool is_missing; /* from all that subquery's tables */
} MvInnerName;

typedef struct MvInnerNames {
  MvInnerName *items;
  int count;
} MvInnerNames;

/* The unqualified names in the subqueries of the query and of the plain views under it. Each comes
 * with the table that has it, and with those that were searched in vain on the way out. */
MV_PRIVATE MvInnerNames mv_inner_names(MvCtx *ctx, const char *sql);

#endif
