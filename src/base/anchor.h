/* The life of an MvConnection, from loading the extension to closing the database. SQLite gives an
 * extension no notice of a close, but it does disconnect virtual tables first. So mvmod connects
 * one, the anchor, whose only job is to finalize the kept statements at that moment. */
#ifndef MV_BASE_ANCHOR_H
#define MV_BASE_ANCHOR_H

#include "base/connection.h"

/* Returns a connection with one reference, or NULL when out of memory. */
MV_PRIVATE MvConnection *mv_connection_new(sqlite3 *db);
MV_PRIVATE MvConnection *mv_connection_retain(MvConnection *connection);
MV_PRIVATE void mv_connection_release(void *connection);

/* Registers a scalar function whose user data is the connection. */
MV_PRIVATE int mv_register_function(MvConnection *connection, const char *name, int argc, int flags,
                                    void (*function)(sqlite3_context *, int, sqlite3_value **));

/* Opens the context for one call from SQLite into mvmod. It can start with an error. */
MV_PRIVATE MvCtx mv_open(MvConnection *connection);

#endif
