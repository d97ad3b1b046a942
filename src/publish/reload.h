/* Work on the published table as a whole: making, reloading and reshaping it, and its indexes. The
 * table is never swapped by renaming, which would take the user's triggers and foreign keys along.
 */
#ifndef MV_PUBLISH_RELOAD_H
#define MV_PUBLISH_RELOAD_H

#include "publish/writer.h"

/* Empties the table, or makes it anew in the new shape, and fills it in the query's order. Returns
 * false, having done nothing, if the rows that were to stay are not all there. */
MV_PRIVATE bool mv_reload_table(const MvWriter *writer);

/* Gives the table the new shape with its present rows and rowids, unnoticed by triggers and
 * foreign keys, so that the changes can then be applied as usual. */
MV_PRIVATE void mv_migrate_table(const MvWriter *writer);

/* After a reshape, fails if a foreign key has lost its parent. */
MV_PRIVATE void mv_check_children(const MvWriter *writer);

MV_PRIVATE void mv_insert_rows(const MvWriter *writer, MvRows *rows, int64_t count,
                               bool ids_are_rowids);

/* Fails if the last statement did not write this many rows, as when a trigger ignored one. */
MV_PRIVATE void mv_expect_changes(MvCtx *ctx, int64_t count);

/* Drops the user's unique indexes that no foreign key needs, until they are restored. Returns
 * false, having dropped none, while a statement is reading the database. */
MV_PRIVATE bool mv_lift_unique_indexes(MvCtx *ctx, const MvTarget *target);
MV_PRIVATE void mv_restore_unique_indexes(MvCtx *ctx, const MvWriter *writer);

MV_PRIVATE bool mv_foreign_keys_on(const MvCtx *ctx);

MV_PRIVATE void mv_drop_obsolete_indexes(const MvWriter *writer);
MV_PRIVATE void mv_create_own_indexes(const MvWriter *writer);

/* Adds the fix to the error of a DROP that failed because a statement is reading. */
MV_PRIVATE void mv_explain_locked(MvCtx *ctx);

#endif
