#include "refresh/apply.h"

#include "base/sql.h"
#include "refresh/key.h"
#include "refresh/table.h"

/* Where a row waits, far from any other, while its new rowid is still taken. */
#define PARKED_ROWIDS (INT64_MIN / 2)

typedef struct Updater {
  MvRun *run;
  sqlite3_stmt *update;
  sqlite3_stmt *park;
  MvSpool *parked;     /* the rows to update again, with their ordinals among the fresh ones */
  bool lifted_indexes; /* see mv_lift_unique_indexes() */
} Updater;

void mv_confirm_rows(MvRun *run) {
  if (run->reloads || run->changes.stale->count == 0) return;
  MvCtx ctx = mv_child(run->ctx);
  const MvTarget *target = run->target;
  int width = run->changes.width;
  sqlite3_stmt *stmt = mv_prepare(&ctx,
                                  mv_format(&ctx, "SELECT %s FROM %s AS t WHERE t.%s = ?1",
                                            mv_target_columns_as(&ctx, target, &run->shape),
                                            mv_object_sql(&ctx, &target->object), target->rowid),
                                  NULL);
  MvRows *present = mv_statement_rows(&ctx, stmt, width);
  MvRows *staged = mv_spool_rows(&ctx, run->changes.stale, width, MV_MARK_SAME);
  while (!run->stale && mv_next(staged)) {
    mv_rebind(&ctx, stmt, MV_BIND(mv_int(staged->id)));
    run->stale = !mv_next(present) || !mv_rows_identical(present->row, staged->row, width);
  }
  mv_join(run->ctx, &ctx);
}

static void write_one_row(MvCtx *ctx, sqlite3_stmt *stmt) {
  mv_step_all(ctx, stmt);
  mv_expect_changes(ctx, 1);
}

static void delete_rows(MvRun *run) {
  if (run->changes.stale->count == 0) return;
  MvCtx ctx = mv_child(run->ctx);
  sqlite3_stmt *stmt = mv_prepare(&ctx,
                                  mv_format(&ctx, "DELETE FROM main.\"%w\" WHERE %s = ?1",
                                            run->view->name, mv_shape_rowid(&run->shape)),
                                  NULL);
  MvRows *rows = mv_spool_rows(&ctx, run->changes.stale, 0, MV_MARK_SAME | MV_MARK_PAIRED);
  while (mv_ok(&ctx) && mv_next(rows)) {
    mv_rebind(&ctx, stmt, MV_BIND(mv_int(rows->id)));
    write_one_row(&ctx, stmt);
    mv_progress_row(&ctx, run->progress);
  }
  mv_join(run->ctx, &ctx);
}

static bool is_assigned(const MvChanges *changes, int column) {
  return !changes->indexed || !changes->indexed[column];
}

/* ?1 is the row, ?2 its new rowid, and the values follow. */
static const char *update_sql(MvCtx *ctx, const MvRun *run) {
  const char *rowid = mv_shape_rowid(&run->shape);
  MvStrings assignments = {0};
  if (run->changes.ordered)
    MV_APPEND(ctx, assignments.items, assignments.count, mv_format(ctx, "%s = ?2", rowid));
  for (int i = 0; i < run->shape.count; i++)
    if (is_assigned(&run->changes, i))
      MV_APPEND(ctx, assignments.items, assignments.count,
                mv_format(ctx, "\"%w\" = ?%d", run->shape.columns[i].name, i + 3));
  return mv_format(ctx, "UPDATE main.\"%w\" SET %s WHERE %s = ?1", run->view->name,
                   mv_strings_join(ctx, &assignments, "%s", ", "), rowid);
}

/* Frees the row's rowid and unique values for another row, by giving it ones that no row has. */
static const char *park_sql(MvCtx *ctx, const MvRun *run) {
  const char *rowid = mv_shape_rowid(&run->shape);
  MvNames columns = {0};
  for (int i = 0; i < run->target->key_count; i++) {
    const MvNames *unique = &run->target->keys[i].columns;
    for (int j = 0; j < unique->count; j++)
      if (mv_names_find(&run->key.columns, unique->items[j]) < 0 &&
          mv_shape_find(&run->shape, unique->items[j]) >= 0)
        mv_names_add(ctx, &columns, unique->items[j]);
  }
  return mv_format(
      ctx, "UPDATE main.\"%w\" SET %s = ?2%s WHERE %s = ?1", run->view->name, rowid,
      mv_names_join(ctx, &columns, ", \"%w\" = CAST('mvmod ' || hex(randomblob(12)) AS BLOB)", ""),
      rowid);
}

static void update_row(MvCtx *ctx, const Updater *updater, int64_t rowid, const MvValue *row,
                       int64_t new_rowid) {
  mv_rebind(ctx, updater->update, MV_BIND(mv_int(rowid), mv_int(new_rowid)));
  for (int i = 0; i < updater->run->shape.count && mv_ok(ctx); i++)
    if (is_assigned(&updater->run->changes, i))
      mv_check_rc(ctx, mv_value_bind(updater->update, i + 3, &row[i]));
  write_one_row(ctx, updater->update);
}

/* Clears the error if it is this one, and no trigger has ended the transaction over it. */
static bool clear_clash(MvCtx *ctx, int rc) {
  bool clashes = ctx->rc == rc && !sqlite3_get_autocommit(ctx->db);
  if (clashes) mv_clear_error(ctx);
  return clashes;
}

/* Returns whether they were lifted just now. */
static bool lift_indexes(MvCtx *ctx, Updater *updater) {
  if (updater->lifted_indexes) return false;
  updater->lifted_indexes = mv_lift_unique_indexes(ctx, updater->run->target);
  return updater->lifted_indexes;
}

/* Answers a clash that parking does not resolve, as under an index on an expression. */
static bool lift_after_clash(MvCtx *ctx, Updater *updater) {
  if (ctx->rc != SQLITE_CONSTRAINT_UNIQUE || sqlite3_get_autocommit(ctx->db)) return false;
  MvCtx trial = mv_child(ctx);
  bool lifted = lift_indexes(&trial, updater);
  if (lifted || !mv_ok(&trial)) mv_clear_error(ctx);
  mv_join(ctx, &trial);
  return lifted;
}

/* Returns false if the indexes were lifted instead. The user's triggers must not see a parked
 * row's stand-in values. */
static bool park_row(MvCtx *ctx, Updater *updater, int64_t rowid, int64_t parked_at) {
  if (updater->run->target->has_user_triggers && lift_indexes(ctx, updater)) return false;
  if (!updater->park) updater->park = mv_prepare(ctx, park_sql(ctx, updater->run), NULL);
  mv_rebind(ctx, updater->park, MV_BIND(mv_int(rowid), mv_int(parked_at)));
  write_one_row(ctx, updater->park);
  return !lift_after_clash(ctx, updater);
}

/* A row can want a unique value or a rowid that another row is yet to give up. */
static void update_or_park(MvCtx *ctx, Updater *updater, const MvRows *fresh) {
  MvChanges *changes = &updater->run->changes;
  int64_t *rowid = &changes->updates[fresh->ordinal];
  int64_t parked_at = changes->ordered ? PARKED_ROWIDS + fresh->ordinal : *rowid;
  update_row(ctx, updater, *rowid, fresh->row, fresh->id);
  if (mv_ok(ctx)) return;
  if (clear_clash(ctx, SQLITE_CONSTRAINT_ROWID))
    update_row(ctx, updater, *rowid, fresh->row, parked_at);
  if (clear_clash(ctx, SQLITE_CONSTRAINT_UNIQUE) && !park_row(ctx, updater, *rowid, parked_at)) {
    update_or_park(ctx, updater, fresh);
    return;
  }
  if (changes->ordered) *rowid = fresh->id;
  mv_spool_add_row(updater->parked, fresh->row, changes->width, fresh->ordinal);
}

static void update_rows(MvRun *run) {
  const MvChanges *changes = &run->changes;
  if (!changes->updates) return;
  MvCtx ctx = mv_child(run->ctx);
  Updater updater = {run, mv_prepare(&ctx, update_sql(&ctx, run), NULL),
                     .parked = mv_spool_new(run->workspace, true)};
  MvRows *rows =
      updater.parked ? mv_spool_rows(&ctx, changes->fresh, changes->width, MV_MARK_SAME) : NULL;
  while (mv_ok(&ctx) && mv_next(rows)) {
    if (!(changes->fresh->marks[rows->ordinal] & MV_MARK_PAIRED)) continue;
    update_or_park(&ctx, &updater, rows);
    mv_progress_row(&ctx, run->progress);
  }
  rows = updater.parked ? mv_spool_rows(&ctx, updater.parked, changes->width, 0) : NULL;
  while (mv_ok(&ctx) && mv_next(rows)) {
    int64_t rowid = changes->updates[rows->id];
    int64_t parked_at = changes->ordered ? PARKED_ROWIDS + rows->id : rowid;
    update_row(&ctx, &updater, parked_at, rows->row, rowid);
    if (lift_after_clash(&ctx, &updater)) update_row(&ctx, &updater, parked_at, rows->row, rowid);
  }
  if (updater.lifted_indexes) mv_restore_unique_indexes(&ctx, run);
  mv_join(run->ctx, &ctx);
}

static void insert_fresh_rows(MvRun *run) {
  const MvChanges *changes = &run->changes;
  int64_t count = 0;
  for (int64_t i = 0; i < changes->fresh->count; i++)
    count += !(changes->fresh->marks[i] & (MV_MARK_SAME | MV_MARK_PAIRED));
  if (count > 0)
    mv_insert_rows(
        run, mv_spool_rows(run->ctx, changes->fresh, changes->width, MV_MARK_SAME | MV_MARK_PAIRED),
        count, changes->ordered);
}

static bool has_unresolved_foreign_keys(const MvCtx *ctx) {
  int unresolved = 0;
  sqlite3_db_status(ctx->db, SQLITE_DBSTATUS_DEFERRED_FKS, &unresolved, &(int){0}, 0);
  return unresolved;
}

/* A value that a foreign key refers to can pass from one row to another unless it is the key by
 * which rows are paired. Then only the outcome is tested. */
static bool defer_foreign_keys(MvRun *run) {
  MvCtx *ctx = run->ctx;
  bool may_move = false;
  for (int i = 0; i < run->target->key_count; i++)
    may_move |= mv_is_second_parent_key(run, &run->target->keys[i]);
  if (!may_move || !run->changes.updates || !mv_foreign_keys_on(ctx) ||
      has_unresolved_foreign_keys(ctx) || mv_select_int(ctx, "PRAGMA defer_foreign_keys", NULL))
    return false;
  mv_script(ctx, "PRAGMA defer_foreign_keys = ON");
  return true;
}

static void enforce_foreign_keys(MvCtx *ctx) {
  if (has_unresolved_foreign_keys(ctx))
    mv_fail_code(ctx, SQLITE_CONSTRAINT_FOREIGNKEY, "FOREIGN KEY constraint failed");
  MvCtx cleanup = mv_child(ctx);
  mv_script(&cleanup, "PRAGMA defer_foreign_keys = OFF");
  mv_join(ctx, &cleanup);
}

static void write_changes(MvRun *run) {
  bool deferred = defer_foreign_keys(run);
  if (mv_ok(run->ctx)) delete_rows(run);
  if (mv_ok(run->ctx)) update_rows(run);
  if (mv_ok(run->ctx)) insert_fresh_rows(run);
  if (deferred) enforce_foreign_keys(run->ctx);
}

static void explain_constraint(MvCtx *ctx) {
  if (ctx->rc == SQLITE_CONSTRAINT_UNIQUE)
    mv_reword(ctx, "%s; remove the duplicates from the query's rows, or drop that index",
              mv_error(ctx));
  else if (ctx->rc == SQLITE_CONSTRAINT_FOREIGNKEY)
    mv_reword(ctx, "%s; remove the rows in other tables that refer to rows that are gone",
              mv_error(ctx));
}

void mv_apply(MvRun *run) {
  mv_drop_obsolete_indexes(run);
  if (run->reloads) {
    mv_reload_table(run);
  } else {
    if (run->reshapes) mv_migrate_table(run);
    if (mv_ok(run->ctx)) write_changes(run);
  }
  if (!run->stale) mv_create_own_indexes(run);
  explain_constraint(run->ctx);
  if (run->reshapes && mv_ok(run->ctx)) mv_check_children(run);
}
