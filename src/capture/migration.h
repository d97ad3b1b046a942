/* Noticing a migration that ends in the schema it began with, such as dropping a column and adding
 * it again. That changes every row, fires no trigger, and leaves the fingerprint as it was.
 *
 * Its only trace is the number of DDL statements. Each new object accounts for one. Of the rest:
 *
 *   1     can undo nothing.
 *   2     can replace a table's last column, which then has its default in every row.
 *   more  can do anything, as by filling a new column and giving it the old one's name. */
#ifndef MV_CAPTURE_MIGRATION_H
#define MV_CAPTURE_MIGRATION_H

#include "capture/log.h"

/* A moment in the history of the schema. */
typedef struct MvSchemaAge {
  int64_t statements; /* see catalog/ddl.h */
  int64_t objects;    /* the user's */
} MvSchemaAge;

/* `then` spares counting the objects again. It may be NULL. */
MV_PRIVATE MvSchemaAge mv_schema_age(MvCtx *ctx, const MvSchemaAge *then);

/* Sets followed->doubt if the table's values can have been replaced between the two. */
MV_PRIVATE void mv_doubt_hidden_migration(MvCtx *ctx, MvFollowed *followed, MvSchemaAge then,
                                          MvSchemaAge now);

#endif
