#include "schema/naming.h"

#include "base/sql.h"
#include "base/text.h"

typedef struct Naming {
  sqlite3 *db;
  bool short_names;
  bool full_names;
} Naming;

/* Such a pragma takes effect when it is compiled. Running it would only add that every statement of
 * the connection expires, the caller's included. */
static int compile_pragma(sqlite3 *db, const char *sql) {
  sqlite3_stmt *stmt = NULL;
  int rc = sqlite3_prepare_v2(db, sql, -1, &stmt, NULL);
  sqlite3_finalize(stmt);
  return rc;
}

static int set_naming(const Naming *naming) {
  int rc = compile_pragma(naming->db, naming->short_names ? "PRAGMA short_column_names = ON"
                                                          : "PRAGMA short_column_names = OFF");
  if (rc != SQLITE_OK) return rc;
  return compile_pragma(naming->db, naming->full_names ? "PRAGMA full_column_names = ON"
                                                       : "PRAGMA full_column_names = OFF");
}

static void restore_naming(void *host) {
  /* Nobody is left to hear of a failure, and one allocation that fails need not be the end. */
  if (set_naming(host) != SQLITE_OK) set_naming(host);
}

/* An authorizer may refuse pragmas, so they are not asked unless this shows a need. */
static bool has_default_naming(MvCtx *ctx) {
  MvCtx trial = mv_child(ctx);
  sqlite3_stmt *stmt = mv_compile(&trial, "SELECT t.a FROM (SELECT 1 AS a) AS t");
  const char *name = stmt ? sqlite3_column_name(stmt, 0) : NULL;
  if (stmt && !name) mv_fail_memory(&trial);
  bool is_default = !name || mv_same_text(name, "a");
  mv_tried(ctx, &trial);
  return is_default;
}

void mv_use_default_naming(MvCtx *ctx) {
  if (!mv_ok(ctx) || has_default_naming(ctx)) return;
  Naming *host = mv_alloc(ctx, sizeof *host);
  if (!host) return;
  *host = (Naming){.db = ctx->db,
                   .short_names = mv_select_int(ctx, "PRAGMA short_column_names", NULL),
                   .full_names = mv_select_int(ctx, "PRAGMA full_column_names", NULL)};
  if (mv_ok(ctx) && mv_defer(ctx, restore_naming, host))
    mv_check_rc(ctx, set_naming(&(Naming){.db = ctx->db, .short_names = true}));
}
