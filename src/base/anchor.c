#include "base/anchor.h"

#include "base/image.h"
#include "base/memo.h"
#include "base/sql.h"
#include "base/vtab.h"

static int anchor_connect(sqlite3 *db, void *connection, int argc, const char *const *argv,
                          sqlite3_vtab **table, char **error) {
  (void)argc, (void)argv, (void)error;
  int rc = mv_vtab_connect(db, "CREATE TABLE x(unused)", connection, table);
  if (rc == SQLITE_OK) ((MvConnection *)connection)->anchored = true;
  return rc;
}

static int anchor_disconnect(sqlite3_vtab *table) {
  MvConnection *connection = ((MvVtab *)table)->data;
  connection->anchored = false;
  mv_memo_forget(connection);
  mv_statements_forget(connection);
  return mv_vtab_disconnect(table);
}

/* No plan is ever offered, so no statement can keep the anchor connected through a close. */
static int anchor_best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
  (void)table, (void)info;
  return SQLITE_CONSTRAINT;
}

MvConnection *mv_connection_new(sqlite3 *db) {
  static const sqlite3_module anchor = {.xConnect = anchor_connect,
                                        .xBestIndex = anchor_best_index,
                                        .xDisconnect = anchor_disconnect};
  MvConnection *connection = sqlite3_malloc(sizeof *connection);
  if (!connection) return NULL;
  *connection = (MvConnection){.db = db, .references = 1, .busy_timeout = 5000000};
  if (sqlite3_create_module_v2(db, "_mv_anchor", &anchor, mv_connection_retain(connection),
                               mv_connection_release) == SQLITE_OK)
    return connection;
  sqlite3_free(connection);
  return NULL;
}

MvConnection *mv_connection_retain(MvConnection *connection) {
  connection->references++;
  return connection;
}

void mv_connection_release(void *object) {
  MvConnection *connection = object;
  if (--connection->references > 0) return;
  mv_memo_forget(connection);
  mv_attachments_free(connection);
  sqlite3_free(connection);
}

int mv_register_function(MvConnection *connection, const char *name, int argc, int flags,
                         void (*function)(sqlite3_context *, int, sqlite3_value **)) {
  return sqlite3_create_function_v2(connection->db, name, argc, SQLITE_UTF8 | flags,
                                    mv_connection_retain(connection), function, NULL, NULL,
                                    mv_connection_release);
}

MvCtx mv_open(MvConnection *connection) {
  MvCtx ctx = {.db = connection->db, .connection = connection};
  connection->lost_its_image |= mv_image_is_new(ctx.db, "main") && connection->anchored;
  if (connection->lost_its_image) {
    mv_fail(
        &ctx,
        "sqlite3_deserialize() has replaced the database since mvmod last used this connection, which SQLite does not make safe; deserialize on a new connection");
    return ctx;
  }
  connection->calls++;
  if (!connection->anchored) {
    /* Naming the table connects it. If that fails, statements are just not kept. */
    sqlite3_stmt *stmt = NULL;
    sqlite3_prepare_v2(connection->db, "PRAGMA main.table_info(_mv_anchor)", -1, &stmt, NULL);
    sqlite3_finalize(stmt);
  }
  return ctx;
}
