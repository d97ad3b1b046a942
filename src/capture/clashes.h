/* The SQL by which a BEFORE trigger finds the row that REPLACE is about to displace from a unique
 * index. SQLite fires no DELETE trigger for that row. */
#ifndef MV_CAPTURE_CLASHES_H
#define MV_CAPTURE_CLASHES_H

#include "capture/source.h"

/* The value that the new row will have in a term of the index. For lower(a) of the table t:
 *   (SELECT lower(a) FROM (SELECT NEW."a" COLLATE "BINARY" AS "a") AS "t") */
MV_PRIVATE const char *mv_new_term_sql(MvCtx *ctx, const MvTrackedTable *table,
                                       const MvIndex *index, int term);

/* Whether a row of the table has the new row's values in the index. For one on (a) WHERE b:
 *   ("a") COLLATE "BINARY" = NEW."a" AND (b) */
MV_PRIVATE const char *mv_clash_sql(MvCtx *ctx, const MvTrackedTable *table, const MvIndex *index);

/* Whether the new row's values in the index cannot be foreseen; NULL if they always can. */
MV_PRIVATE const char *mv_unforeseen_sql(MvCtx *ctx, const MvTrackedTable *table,
                                         const MvIndex *index);

/* The value of a query, written so that it does not stand in the way of dropping these columns.
 * SQLite looks for a name from the inside out, so
 *
 *   (SELECT (SELECT NEW.slug) FROM (SELECT NULL AS slug) AS new)
 *
 * means the trigger's NEW.slug while there is one, and NULL afterwards. `row` is "new" or "old". */
MV_PRIVATE const char *mv_droppable_sql(MvCtx *ctx, const MvNames *columns, const char *row,
                                        const char *query);

#endif
