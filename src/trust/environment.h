/* What a query's result depends on besides the database: the build of SQLite, and the host's
 * functions and collations. Whatever is kept from one run for the next carries a stamp of these,
 * and is trusted only under the same stamp. */
#ifndef MV_TRUST_ENVIRONMENT_H
#define MV_TRUST_ENVIRONMENT_H

#include "base/text.h"

/* The stamp for a query. It is the same on every connection of one build of SQLite, unless the
 * query needs something of the host's. Nothing tells whether two of the host's definitions agree,
 * so then it lasts only while this connection keeps the definitions that it has. */
MV_PRIVATE const char *mv_environment(MvCtx *ctx, const char *sql);

/* Whether the text itself names a function or a collation that is not SQLite's own. */
MV_PRIVATE bool mv_needs_host(MvCtx *ctx, const char *sql);

/* Whether the host has left BINARY, NOCASE and RTRIM alone. */
MV_PRIVATE bool mv_has_usual_collations(MvCtx *ctx);

/* SQLite shows that a definition was replaced only by expiring every statement, which CREATE INDEX
 * does too. But it replaces none while a statement runs. So call the first of these before mvmod
 * changes the schema and the second after, and what expired between them does not count. */
MV_PRIVATE void mv_check_host_definitions(MvCtx *ctx);
MV_PRIVATE void mv_keep_host_definitions(MvCtx *ctx);

#endif
