/* The entry point. */
#include "aggregate/exact_functions.h"
#include "api/features.h"
#include "api/public.h"
#include "api/registry.h"
#include "base/anchor.h"
#include "base/timestamp.h"
#include "maintain/functions.h"
#include "rows/scan.h"
#include "rows/sink.h"

enum { OLDEST_SQLITE = 3037000 };

MvApiGroup mv_api_group(int index) {
  static MvApiGroup (*const groups[MV_API_GROUPS])(void) = {
      mv_view_api,     mv_refresh_api, mv_mode_api, mv_check_api,
      mv_schedule_api, mv_general_api, mv_help_api};
  return groups[index]();
}

static int register_group(MvConnection *connection, MvApiGroup group) {
  int rc = SQLITE_OK;
  for (int i = 0; i < group.function_count && rc == SQLITE_OK; i++)
    rc = mv_function_register(connection, &group.functions[i]);
  for (int i = 0; i < group.table_count && rc == SQLITE_OK; i++)
    rc = mv_table_register(connection, &group.tables[i]);
  return rc;
}

static int register_all(MvConnection *connection) {
  int rc = mv_time_functions_register(connection);
  if (rc == SQLITE_OK) rc = mv_scan_register(connection);
  if (rc == SQLITE_OK) rc = mv_sink_register(connection->db);
  if (rc == SQLITE_OK) rc = mv_exact_functions_register(connection->db);
  if (rc == SQLITE_OK) rc = mv_maintain_register(connection);
  if (rc == SQLITE_OK) rc = mv_schedule_register(connection);
  if (rc == SQLITE_OK) rc = mv_pending_register(connection);
  for (int i = 0; i < MV_API_GROUPS && rc == SQLITE_OK; i++)
    rc = register_group(connection, mv_api_group(i));
  return rc == SQLITE_OK ? mv_host_register(connection) : rc;
}

/* An older SQLite lacks routines that the rest of mvmod calls, so its version is tested first. */
static int refuse_unfit_sqlite(sqlite3 *db, char **error) {
  if (sqlite3_libversion_number() < OLDEST_SQLITE) {
    if (error)
      *error = sqlite3_mprintf("mvmod needs SQLite 3.37 or later, and this is %s; upgrade SQLite",
                               sqlite3_libversion());
    return SQLITE_ERROR;
  }
  MvCtx ctx = {.db = db};
  mv_require_features(&ctx);
  int rc = ctx.rc;
  if (rc != SQLITE_OK && error) *error = sqlite3_mprintf("%s", mv_error(&ctx));
  mv_close(&ctx);
  return rc;
}

int sqlite3_mvmod_init(sqlite3 *db, char **error, const sqlite3_api_routines *api) {
  SQLITE_EXTENSION_INIT2(api)
  int refusal = refuse_unfit_sqlite(db, error);
  if (refusal != SQLITE_OK) return refusal;
  if (mv_connection_of(db)) return SQLITE_OK;
  /* That left an error on the connection, which under sqlite3_auto_extension() fails the open. */
  sqlite3_exec(db, "", NULL, NULL, NULL);
  MvConnection *connection = mv_connection_new(db);
  if (!connection) return SQLITE_NOMEM;
  int rc = register_all(connection);
  mv_connection_release(connection);
  return rc;
}
