#include "check/check.h"

#include "base/sql.h"
#include "catalog/catalog.h"
#include "catalog/history.h"
#include "catalog/readers.h"
#include "catalog/settings.h"
#include "sql/checks.h"

static MvCheck read_check(MvCtx *ctx, sqlite3_stmt *row) {
  return (MvCheck){
      .id = sqlite3_column_int64(row, 0),
      .subject = mv_column_word(ctx, row, 1),
      .name = mv_column_word(ctx, row, 2),
      .type = mv_column_word(ctx, row, 3),
      .column_name = mv_column_text(ctx, row, 4),
      .options = mv_column_text(ctx, row, 5),
      .query = mv_column_text(ctx, row, 6),
      .settled_query = mv_column_text(ctx, row, 7),
      .settled_where = mv_column_text(ctx, row, 8),
      .is_warning = sqlite3_column_int(row, 9),
      .enabled = sqlite3_column_int(row, 10),
      .description = mv_column_text(ctx, row, 11),
      .tags = mv_column_text(ctx, row, 12),
      .baseline = sqlite3_column_type(row, 13) == SQLITE_INTEGER ? sqlite3_column_int64(row, 13)
                                                                 : MV_NO_COUNT,
  };
}

static MvChecks load_checks(MvCtx *ctx, const char *sql, MvValue key) {
  MvChecks checks = {0};
  sqlite3_stmt *stmt = mv_catalog_exists(ctx) ? mv_prepare(ctx, sql, MV_BIND(key)) : NULL;
  while (mv_step(ctx, stmt)) MV_APPEND(ctx, checks.items, checks.count, read_check(ctx, stmt));
  mv_release(ctx, stmt);
  return mv_ok(ctx) ? checks : (MvChecks){0};
}

MvChecks mv_checks_of(MvCtx *ctx, const char *subject) {
  return load_checks(ctx, MV_SQL_LOAD_CHECKS "subject = ?1 ORDER BY id", mv_text(subject));
}

MvCheck *mv_check_named(MvCtx *ctx, const char *name) {
  return load_checks(ctx, MV_SQL_LOAD_CHECKS "name = ?1", mv_text(name)).items;
}

MvCheck *mv_check_with_id(MvCtx *ctx, int64_t id) {
  return load_checks(ctx, MV_SQL_LOAD_CHECKS "id = ?1", mv_int(id)).items;
}

void mv_check_set_baseline(MvCtx *ctx, int64_t id, int64_t count) {
  mv_exec(ctx, "UPDATE main._mv_checks SET baseline = ?2 WHERE id = ?1",
          MV_BIND(mv_int(id), mv_int(count)));
}

void mv_check_delete(MvCtx *ctx, int64_t id) {
  mv_exec(ctx, MV_SQL_PRUNE_FORMER_NAMESAKES,
          MV_BIND(mv_int(id), mv_int(mv_settings(ctx).history)));
  mv_exec(ctx, "DELETE FROM main._mv_checks WHERE id = ?1", MV_BIND(mv_int(id)));
  mv_exec(ctx, "DELETE FROM main._mv_counts WHERE check_id = ?1", MV_BIND(mv_int(id)));
  mv_inputs_save(ctx, "check", id, NULL);
  mv_revise(ctx);
}
