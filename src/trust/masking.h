/* A host's authorizer can answer SQLITE_IGNORE, which turns a column or a call into NULL, or a
 * write into nothing, without a word. What a run made of that would be every connection's data.
 * Each call here fails with SQLITE_AUTH if it finds so. */
#ifndef MV_TRUST_MASKING_H
#define MV_TRUST_MASKING_H

#include "schema/object.h"

/* The columns and functions that the query may use. */
MV_PRIVATE void mv_refuse_masking(MvCtx *ctx, const char *sql);

/* Reading and writing the table, in a transaction. */
MV_PRIVATE void mv_refuse_ignored_writes(MvCtx *ctx, const MvObject *table);

/* Putting triggers on the query's inputs. */
MV_PRIVATE void mv_refuse_ignored_triggers(MvCtx *ctx, const char *sql);

#endif
