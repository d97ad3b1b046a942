#include "catalog/catalog.h"

#include "base/sql.h"
#include "base/text.h"
#include "catalog/format.h"
#include "sql/schema.h"

bool mv_catalog_exists(MvCtx *ctx) {
  return mv_catalog_format(ctx) > 0;
}

void mv_catalog_create(MvCtx *ctx) {
  if (mv_catalog_exists(ctx)) return;
  mv_script(ctx, MV_SQL_SCHEMA);
  mv_script(ctx, MV_SQL_WATERMARK_TABLES);
  mv_script(ctx, MV_SQL_COUNTS_TABLE);
}

void mv_catalog_remove(MvCtx *ctx) {
  /* Triggers go first: a source's writes fail while a trigger lacks its log. */
  sqlite3_stmt *stmt = mv_compile(
      ctx,
      "SELECT printf('DROP %s IF EXISTS main.\"%w\"', type, name) FROM main.sqlite_master WHERE name GLOB '_mv_*' ORDER BY type <> 'trigger'");
  MvStrings drops = {0};
  while (mv_step(ctx, stmt)) MV_APPEND(ctx, drops.items, drops.count, mv_column_word(ctx, stmt, 0));
  mv_release(ctx, stmt);
  for (int i = 0; i < drops.count; i++) mv_script(ctx, drops.items[i]);
}

int64_t mv_next_ids(MvCtx *ctx, const char *counter, int count) {
  int64_t last =
      mv_select_int(ctx, mv_format(ctx, "SELECT last_%s_id FROM main._mv_meta", counter), NULL);
  if (last < 0 || last > INT64_MAX / 2)
    mv_fail(ctx,
            "mvmod's catalog is damaged: _mv_meta has a bad counter; restore it from a backup");
  if (!mv_ok(ctx)) return 0;
  mv_exec(ctx, mv_format(ctx, "UPDATE main._mv_meta SET last_%s_id = ?1", counter),
          MV_BIND(mv_int(last + count)));
  return last + 1;
}

int64_t mv_revision(MvCtx *ctx) {
  return mv_catalog_exists(ctx) ? mv_select_int(ctx, "SELECT revision FROM main._mv_meta", NULL)
                                : 0;
}

static void stamp_catalog(MvCtx *ctx, bool revised) {
  int64_t stamp = 0;
  sqlite3_randomness(sizeof stamp, &stamp);
  mv_exec(ctx, "UPDATE main._mv_meta SET revision = revision + ?1, stamp = ?2",
          MV_BIND(mv_int(revised), mv_int(stamp)));
}

void mv_revise(MvCtx *ctx) {
  stamp_catalog(ctx, true);
}

void mv_restamp(MvCtx *ctx) {
  stamp_catalog(ctx, false);
}
