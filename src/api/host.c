/* The calls in mvmod.h through which a host shares a connection with mvmod. */
#include "api/public.h"

#include "base/anchor.h"
#include "base/sql.h"
#include "catalog/outbox.h"
#include "rows/deadline.h"
#include "rows/progress.h"

#define CONNECTION_POINTER "mvmod connection " MVMOD_VERSION

static void connection_function(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  MvConnection **found = sqlite3_value_pointer(argv[0], CONNECTION_POINTER);
  if (found) *found = sqlite3_user_data(call);
}

/* For mvmod-job, whose shell has no progress handler to lose. On a connection that only reads, the
 * caller may be a visitor. */
static void own_connection_function(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc, (void)argv;
  MvCtx ctx = mv_open(sqlite3_user_data(call));
  if (!mv_is_read_only(&ctx) && mv_ok(&ctx)) ctx.connection->lends_progress_handler = true;
  mv_close(&ctx);
}

int mv_host_register(MvConnection *connection) {
  int rc = mv_register_function(connection, "_mv_own_connection", 0, SQLITE_DIRECTONLY,
                                own_connection_function);
  if (rc != SQLITE_OK) return rc;
  return mv_register_function(connection, "_mv_connection", 1, SQLITE_DIRECTONLY,
                              connection_function);
}

MvConnection *mv_connection_of(sqlite3 *db) {
  MvConnection *connection = NULL;
  sqlite3_stmt *stmt = NULL;
  if (sqlite3_prepare_v2(db, "SELECT _mv_connection(?1)", -1, &stmt, NULL) != SQLITE_OK)
    return NULL;
  sqlite3_bind_pointer(stmt, 1, (void *)&connection, CONNECTION_POINTER, NULL);
  sqlite3_step(stmt);
  sqlite3_finalize(stmt);
  return connection;
}

/* A SQLite built without threads has neither a mutex nor the functions for one. */
static void hold_mutex(sqlite3 *db, bool hold) {
#if defined(SQLITE_THREADSAFE) && SQLITE_THREADSAFE == 0
  (void)db, (void)hold;
#else
  sqlite3_mutex *mutex = sqlite3_db_mutex(db);
  if (mutex) (hold ? sqlite3_mutex_enter : sqlite3_mutex_leave)(mutex);
#endif
}

int mvmod_progress_handler(sqlite3 *db, int ops, int (*handler)(void *), void *data) {
  hold_mutex(db, true);
  MvConnection *connection = mv_connection_of(db);
  if (connection) {
    connection->lends_progress_handler = true;
    connection->host_progress = ops > 0 ? handler : NULL;
    connection->host_progress_ops = handler ? ops : 0;
    connection->host_progress_data = data;
    mv_set_progress_handler(db, ops, handler, data);
  }
  hold_mutex(db, false);
  return connection ? SQLITE_OK : SQLITE_ERROR;
}

int mvmod_run_handler(sqlite3 *db, mvmod_run_callback *handler, void *data) {
  hold_mutex(db, true);
  MvCtx ctx = {.db = db, .connection = mv_connection_of(db), .rc = SQLITE_OK};
  if (ctx.connection) mv_progress_set_observer(&ctx, handler, data);
  hold_mutex(db, false);
  return ctx.connection ? ctx.rc : SQLITE_ERROR;
}

int mvmod_notification_handler(sqlite3 *db, mvmod_notification_callback *handler, void *data) {
  hold_mutex(db, true);
  MvCtx ctx = {.db = db, .connection = mv_connection_of(db), .rc = SQLITE_OK};
  if (ctx.connection) mv_outbox_set_courier(&ctx, handler, data);
  hold_mutex(db, false);
  return ctx.connection ? ctx.rc : SQLITE_ERROR;
}
