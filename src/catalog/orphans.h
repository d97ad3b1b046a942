/* Triggers of mvmod's whose tables are gone.
 *
 * A schema tool that drops the tables which it does not know leaves the triggers on those that it
 * does. Each of the user's writes to such a table then fails, so every action that writes removes
 * them first, and leaves word for the next tick. A view that loses a trigger runs in full. */
#ifndef MV_CATALOG_ORPHANS_H
#define MV_CATALOG_ORPHANS_H

#include "base/context.h"

/* Whether there are any that this connection could remove. The answer lasts as the schema does. */
MV_PRIVATE bool mv_has_orphans(MvCtx *ctx);

/* Removes them in a transaction of their own, or in the caller's, whatever is left of the catalog.
 */
MV_PRIVATE void mv_remove_orphans(MvCtx *ctx);

/* The same for a write to one of mvmod's tables, as a part of that statement, if there are any. */
MV_PRIVATE void mv_remove_orphans_in_write(MvCtx *ctx);

/* What a tick is to report of tables that were dropped, or NULL. It tells of a removal once, and of
 * a catalog that lacks a table every time, since that one can pass for empty or for healthy. */
MV_PRIVATE const char *mv_take_damage(MvCtx *ctx);

#endif
