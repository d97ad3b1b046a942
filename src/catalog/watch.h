/* Giving a view its slot back when what stopped it is put right.
 *
 * An import drops a table, makes it again and fills it, often in three transactions. A run that
 * falls between two of them fails, or finds no rows, and must not leave the view so for the rest of
 * its slot. So a run that goes wrong notes the schema of the view's inputs, and which of them have
 * no rows, for ticks to compare with the present. The empty ones are watched until the second run
 * that publishes, since the first may be the one that finds a table back but not yet filled. */
#ifndef MV_CATALOG_WATCH_H
#define MV_CATALOG_WATCH_H

#include "catalog/view.h"

/* Whether the schema of the inputs has changed, or an empty one has got rows. Writes nothing. */
MV_PRIVATE bool mv_watch_sees_change(MvCtx *ctx, const MvView *view);

/* The rest need the write lock. */

/* After a run that failed or was blocked. */
MV_PRIVATE void mv_watch_start(MvCtx *ctx, const MvView *view);

/* Takes the inputs as they are now to be known, and watches only those that are empty. */
MV_PRIVATE void mv_watch_reset(MvCtx *ctx, const MvView *view);

/* Makes the view due, and each view downstream that has published since this one went wrong. */
MV_PRIVATE void mv_give_slot_back(MvCtx *ctx, const MvView *view);

#endif
