/* Each stale or fresh row is marked SAME and needs no write, or PAIRED and becomes an UPDATE of the
 * rowid in MvChanges.updates, or else is deleted or inserted. Deletes come first and inserts last,
 * so only updates can meet a unique value or a rowid that is yet to be given up.
 *
 * Such a row is parked: it gets values that no row has, and its real ones in a second pass, when
 * all others have moved. Where that cannot work, the unique indexes are dropped and built again. */
#include "publish/apply.h"

#include "base/sql.h"
#include "publish/pairing.h"
#include "publish/reload.h"
#include "schema/trigger.h"

/* Where a row waits, far from any other, while its new rowid is still taken. */
#define PARKED_ROWIDS (INT64_MIN / 2)

typedef struct Updater {
  const MvWriter *writer;
  sqlite3_stmt *update;
  sqlite3_stmt *park;
  MvSpool *parked;     /* the rows to update again, with their ordinals among the fresh ones */
  bool lifted_indexes; /* see mv_lift_unique_indexes() */
} Updater;

bool mv_confirm_rows(const MvWriter *writer) {
  if (writer->changes->reloads || writer->changes->stale->count == 0) return true;
  MvCtx ctx = mv_child(writer->ctx);
  const MvTarget *target = writer->target;
  int width = writer->changes->width;
  sqlite3_stmt *stmt = mv_prepare(&ctx,
                                  mv_format(&ctx, "SELECT %s FROM %s AS t WHERE t.%s = ?1",
                                            mv_target_columns_as(&ctx, target, writer->shape),
                                            mv_object_sql(&ctx, &target->object), target->rowid),
                                  NULL);
  MvRows *present = mv_statement_rows(&ctx, stmt, width);
  MvRows *staged = mv_spool_rows(&ctx, writer->changes->stale, width, MV_MARK_SAME);
  bool has_moved = false;
  while (!has_moved && mv_next(staged)) {
    mv_rebind(&ctx, stmt, MV_BIND(mv_int(staged->id)));
    has_moved = !mv_next(present) || !mv_rows_identical(present->row, staged->row, width);
  }
  mv_join(writer->ctx, &ctx);
  return !has_moved;
}

static void write_one_row(MvCtx *ctx, sqlite3_stmt *stmt) {
  mv_step_all(ctx, stmt);
  mv_expect_changes(ctx, 1);
}

static void delete_rows(const MvWriter *writer) {
  if (writer->changes->stale->count == 0) return;
  MvCtx ctx = mv_child(writer->ctx);
  sqlite3_stmt *stmt = mv_prepare(&ctx,
                                  mv_format(&ctx, "DELETE FROM main.\"%w\" WHERE %s = ?1",
                                            writer->name, mv_shape_rowid(writer->shape)),
                                  NULL);
  MvRows *rows = mv_spool_rows(&ctx, writer->changes->stale, 0, MV_MARK_SAME | MV_MARK_PAIRED);
  while (mv_ok(&ctx) && mv_next(rows)) {
    mv_rebind(&ctx, stmt, MV_BIND(mv_int(rows->id)));
    write_one_row(&ctx, stmt);
    mv_progress_row(&ctx, writer->progress);
  }
  mv_join(writer->ctx, &ctx);
}

static bool is_assigned(const MvChanges *changes, int column) {
  return !changes->indexed || !changes->indexed[column];
}

/* ?1 is the row, ?2 its new rowid, and the values follow. For an ordered view v(a, b):
 *   UPDATE main."v" SET rowid = ?2, "a" = ?3, "b" = ?4 WHERE rowid = ?1 */
static const char *update_sql(MvCtx *ctx, const MvWriter *writer) {
  const char *rowid = mv_shape_rowid(writer->shape);
  MvStrings assignments = {0};
  if (writer->changes->ordered)
    MV_APPEND(ctx, assignments.items, assignments.count, mv_format(ctx, "%s = ?2", rowid));
  for (int i = 0; i < writer->shape->count; i++)
    if (is_assigned(writer->changes, i))
      MV_APPEND(ctx, assignments.items, assignments.count,
                mv_format(ctx, "\"%w\" = ?%d", writer->shape->columns[i].name, i + 3));
  return mv_format(ctx, "UPDATE main.\"%w\" SET %s WHERE %s = ?1", writer->name,
                   mv_strings_join(ctx, &assignments, "%s", ", "), rowid);
}

/* Frees the row's rowid and unique values for another row, by giving it ones that no row has. With
 * a unique index on b:
 *   UPDATE main."v" SET rowid = ?2, "b" = CAST('mvmod ' || hex(randomblob(12)) AS BLOB)
 *   WHERE rowid = ?1 */
static const char *park_sql(MvCtx *ctx, const MvWriter *writer) {
  const char *rowid = mv_shape_rowid(writer->shape);
  MvNames columns = {0};
  for (int i = 0; i < writer->target->key_count; i++) {
    const MvNames *unique = &writer->target->keys[i].columns;
    for (int j = 0; j < unique->count; j++)
      if (mv_names_find(&writer->key->columns, unique->items[j]) < 0 &&
          mv_shape_find(writer->shape, unique->items[j]) >= 0)
        mv_names_add(ctx, &columns, unique->items[j]);
  }
  return mv_format(
      ctx, "UPDATE main.\"%w\" SET %s = ?2%s WHERE %s = ?1", writer->name, rowid,
      mv_names_join(ctx, &columns, ", \"%w\" = CAST('mvmod ' || hex(randomblob(12)) AS BLOB)", ""),
      rowid);
}

static void update_row(MvCtx *ctx, const Updater *updater, int64_t rowid, const MvValue *row,
                       int64_t new_rowid) {
  mv_rebind(ctx, updater->update, MV_BIND(mv_int(rowid), mv_int(new_rowid)));
  for (int i = 0; i < updater->writer->shape->count && mv_ok(ctx); i++)
    if (is_assigned(updater->writer->changes, i))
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
  updater->lifted_indexes = mv_lift_unique_indexes(ctx, updater->writer->target);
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
  if (updater->writer->target->has_user_triggers && lift_indexes(ctx, updater)) return false;
  if (!updater->park) updater->park = mv_prepare(ctx, park_sql(ctx, updater->writer), NULL);
  mv_rebind(ctx, updater->park, MV_BIND(mv_int(rowid), mv_int(parked_at)));
  write_one_row(ctx, updater->park);
  return !lift_after_clash(ctx, updater);
}

/* A row can want a unique value or a rowid that another row is yet to give up. */
static void update_or_park(MvCtx *ctx, Updater *updater, const MvRows *fresh) {
  MV_ASSERT(updater->writer->changes->fresh->marks[fresh->ordinal] & MV_MARK_PAIRED);
  MvChanges *changes = updater->writer->changes;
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

static void update_rows(const MvWriter *writer) {
  const MvChanges *changes = writer->changes;
  if (!changes->updates) return;
  MvCtx ctx = mv_child(writer->ctx);
  Updater updater = {writer, mv_prepare(&ctx, update_sql(&ctx, writer), NULL),
                     .parked = mv_spool_new(writer->workspace, true)};
  MvRows *rows =
      updater.parked ? mv_spool_rows(&ctx, changes->fresh, changes->width, MV_MARK_SAME) : NULL;
  while (mv_ok(&ctx) && mv_next(rows)) {
    if (!(changes->fresh->marks[rows->ordinal] & MV_MARK_PAIRED)) continue;
    update_or_park(&ctx, &updater, rows);
    mv_progress_row(&ctx, writer->progress);
  }
  rows = updater.parked ? mv_spool_rows(&ctx, updater.parked, changes->width, 0) : NULL;
  while (mv_ok(&ctx) && mv_next(rows)) {
    int64_t rowid = changes->updates[rows->id];
    int64_t parked_at = changes->ordered ? PARKED_ROWIDS + rows->id : rowid;
    update_row(&ctx, &updater, parked_at, rows->row, rowid);
    if (lift_after_clash(&ctx, &updater)) update_row(&ctx, &updater, parked_at, rows->row, rowid);
  }
  if (updater.lifted_indexes) mv_restore_unique_indexes(&ctx, writer);
  mv_join(writer->ctx, &ctx);
}

static void insert_fresh_rows(const MvWriter *writer) {
  const MvChanges *changes = writer->changes;
  int64_t count = 0;
  for (int64_t i = 0; i < changes->fresh->count; i++)
    count += !(changes->fresh->marks[i] & (MV_MARK_SAME | MV_MARK_PAIRED));
  if (count > 0)
    mv_insert_rows(
        writer,
        mv_spool_rows(writer->ctx, changes->fresh, changes->width, MV_MARK_SAME | MV_MARK_PAIRED),
        count, changes->ordered);
}

static bool has_unresolved_foreign_keys(const MvCtx *ctx) {
  int unresolved = 0;
  sqlite3_db_status(ctx->db, SQLITE_DBSTATUS_DEFERRED_FKS, &unresolved, &(int){0}, 0);
  return unresolved;
}

/* A value that a foreign key refers to can pass from one row to another unless it is the key by
 * which rows are paired. Then only the outcome is tested. */
static bool defer_foreign_keys(const MvWriter *writer) {
  MvCtx *ctx = writer->ctx;
  bool may_move = false;
  for (int i = 0; i < writer->target->key_count; i++)
    may_move |= mv_is_second_parent_key(writer, &writer->target->keys[i]);
  if (!may_move || !writer->changes->updates || !mv_foreign_keys_on(ctx) ||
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

static void write_changes(const MvWriter *writer) {
  bool deferred = defer_foreign_keys(writer);
  if (mv_ok(writer->ctx)) delete_rows(writer);
  if (mv_ok(writer->ctx)) update_rows(writer);
  if (mv_ok(writer->ctx)) insert_fresh_rows(writer);
  if (deferred) enforce_foreign_keys(writer->ctx);
}

static void explain_constraint(MvCtx *ctx) {
  if (ctx->rc == SQLITE_CONSTRAINT_UNIQUE)
    mv_reword(ctx, "%s; remove the duplicates from the query's rows, or drop that index",
              mv_error(ctx));
  else if (ctx->rc == SQLITE_CONSTRAINT_FOREIGNKEY)
    mv_reword(ctx, "%s; remove the rows in other tables that refer to rows that are gone",
              mv_error(ctx));
}

bool mv_apply(const MvWriter *writer) {
  MV_ASSERT(writer->changes->width == writer->shape->count);
  /* A reload would fire the user's triggers and cascades for rows that have not changed. */
  MV_ASSERT(!writer->changes->reloads || !writer->target->rowid ||
            !mv_target_is_watched(writer->target));
  mv_drop_obsolete_indexes(writer);
  if (writer->changes->reloads) {
    if (!mv_reload_table(writer)) return false;
  } else {
    if (writer->reshapes) mv_migrate_table(writer);
    if (mv_ok(writer->ctx)) write_changes(writer);
  }
  mv_create_own_indexes(writer);
  mv_mark_raised_message(writer->ctx);
  explain_constraint(writer->ctx);
  if (writer->reshapes && mv_ok(writer->ctx)) mv_check_children(writer);
  return true;
}
