/* What the plain views under a materialized view read. ALTER TABLE RENAME rewrites a plain view, so
 * the rows keep coming while the table's checks stay with the old name. Only a record of what the
 * plain view read before can tell those from the checks of an unrelated table that was dropped. */
#ifndef MV_CATALOG_PLAIN_INPUTS_H
#define MV_CATALOG_PLAIN_INPUTS_H

#include "schema/inputs.h"

MV_PRIVATE void mv_plain_inputs_save(MvCtx *ctx, int64_t view_id, const char *query);

/* The subjects of checks that are gone, and in whose place a plain view under the query now reads
 * something else. */
MV_PRIVATE MvObjects mv_renamed_subjects(MvCtx *ctx, int64_t view_id, const char *query);

/* Catalog format 1 has no such record, so this takes what the plain views read now. */
MV_PRIVATE void mv_plain_inputs_adopt(MvCtx *ctx);

#endif
