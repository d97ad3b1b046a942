#include "maintain/state_table.h"

#include "base/sql.h"
#include "rows/feed.h"

/* With no primary key, sessions leave the table out of their changesets. */
static const char *side_columns(MvCtx *ctx, const MvStrategy *strategy) {
  return mv_format(ctx, "(%s)", mv_shape_definition(ctx, &strategy->side));
}

bool mv_side_table_fits(MvCtx *ctx, const char *name, const MvStrategy *strategy) {
  const char *columns = name && mv_has_prefix(name, "_mv_side_")
                            ? strchr(mv_object(ctx, "main", name).sql, '(')
                            : NULL;
  return columns && strcmp(columns, side_columns(ctx, strategy)) == 0;
}

const char *mv_side_table_name(MvCtx *ctx, int64_t view_id) {
  for (int number = 1;; number++) {
    const char *name = mv_format(ctx, "_mv_side_%lld_%d", (sqlite3_int64)view_id, number);
    if (mv_object(ctx, "main", name).kind == MV_OBJECT_NONE) return name;
  }
}

/* On the key first, then for groups on their other keys. */
static void index_side_table(MvCtx *ctx, const char *name, const MvStrategy *strategy) {
  if (!strategy->key.terms) return;
  MvNames columns = {0};
  mv_names_add(ctx, &columns, strategy->side.columns[strategy->key.column].name);
  for (int i = 0; strategy->groups && i < strategy->groups->grouping->keys.count; i++)
    mv_names_add(ctx, &columns, strategy->side.columns[i].name);
  mv_script(ctx, mv_format(ctx, "CREATE INDEX main.\"%w_by_key\" ON \"%w\"(%s)", name, name,
                           mv_names_join(ctx, &columns, "%s", ", ")));
}

void mv_side_table_write(MvCtx *ctx, const char *name, const MvStrategy *strategy,
                         MvSideChange change) {
  if (!change.added) return;
  bool is_new = mv_object(ctx, "main", name).kind == MV_OBJECT_NONE;
  if (is_new)
    mv_script(ctx, mv_format(ctx, "CREATE TABLE main.\"%w\"%s", name, side_columns(ctx, strategy)));
  const char *feed = mv_feed(ctx, &strategy->side);
  sqlite3_stmt *remove = mv_prepare(
      ctx,
      mv_format(ctx,
                change.removed
                    ? "DELETE FROM main.\"%w\" WHERE rowid IN (SELECT _mv_id FROM %s(?1))"
                    : "DELETE FROM main.\"%w\"",
                name, feed),
      NULL);
  if (change.removed)
    mv_feed_bind(ctx, remove, 1, mv_spool_rows(ctx, change.removed, strategy->side.count, 0));
  mv_step(ctx, remove);
  sqlite3_stmt *add = mv_prepare(
      ctx, mv_format(ctx, "INSERT INTO main.\"%w\" SELECT * FROM %s(?1)", name, feed), NULL);
  mv_feed_bind(ctx, add, 1, mv_spool_rows(ctx, change.added, strategy->side.count, 0));
  mv_step(ctx, add);
  mv_release(ctx, add);
  mv_release(ctx, remove);
  if (is_new) index_side_table(ctx, name, strategy);
}
