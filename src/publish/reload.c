#include "publish/reload.h"

#include "base/cause.h"
#include "base/sql.h"
#include "publish/sorter.h"
#include "rows/feed.h"
#include "schema/trigger.h"

/* The rows that stay, merged with the fresh ones in the query's order. */
typedef struct MergedRows {
  MvRows rows;
  MvRows *kept;
  MvRows *fresh;
  bool has_kept;
  bool has_fresh;
  MvRows *current;
} MergedRows;

typedef struct RowCopier {
  MvSpool *copy;
  MvRows *skipped;
  bool has_skipped;
} RowCopier;

void mv_explain_locked(MvCtx *ctx) {
  if ((ctx->rc & 0xff) == SQLITE_LOCKED)
    mv_reword(
        ctx,
        "%s: SQLite cannot drop a table or index while a statement is reading; finish other queries, and call mvmod from a SELECT without FROM or subqueries",
        mv_error(ctx));
}

void mv_expect_changes(MvCtx *ctx, int64_t count) {
  if (mv_ok(ctx) && sqlite3_changes64(ctx->db) != count)
    mv_fail(
        ctx,
        "a trigger on its table ignored or removed a row, so the table would differ from the query; change that trigger");
}

void mv_insert_rows(const MvWriter *writer, MvRows *rows, int64_t count, bool ids_are_rowids) {
  MvCtx *ctx = writer->ctx;
  MvShape numbered = mv_shape_numbered(ctx, writer->shape->count);
  const char *columns =
      ids_are_rowids ? mv_format(ctx, "(%s, %s)", mv_shape_list(ctx, writer->shape, "\"%w\""),
                                 mv_shape_rowid(writer->shape))
                     : "";
  const char *sql = mv_format(ctx, "INSERT INTO main.\"%w\"%s SELECT *%s FROM %s(?1)", writer->name,
                              columns, ids_are_rowids ? ", _mv_id" : "", mv_feed(ctx, &numbered));
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, NULL);
  mv_feed_bind(ctx, stmt, 1, mv_progress_rows(ctx, writer->progress, rows));
  mv_step_all(ctx, stmt);
  mv_progress_flush(ctx, writer->progress);
  mv_expect_changes(ctx, count);
  mv_release(ctx, stmt);
}

static void drop_attached(MvCtx *ctx, const char *kind, const MvAttached *attached) {
  mv_script(ctx,
            mv_format(ctx, "DROP %s IF EXISTS %s.\"%w\"", kind, attached->schema, attached->name));
}

typedef bool IndexFilter(const MvTarget *target, const MvAttached *index);

static bool is_any_index(const MvTarget *target, const MvAttached *index) {
  (void)target, (void)index;
  return true;
}

static bool is_liftable_index(const MvTarget *target, const MvAttached *index) {
  for (int i = 0; i < target->key_count; i++)
    if (mv_same_text(target->keys[i].index, index->name)) return !target->keys[i].referenced;
  return false;
}

/* Returns false, having dropped none, while a statement is reading the database. */
static bool drop_indexes(MvCtx *ctx, const MvTarget *target, IndexFilter *chosen) {
  if (!mv_ok(ctx)) return false;
  for (int i = 0; i < target->index_count; i++)
    if (chosen(target, &target->indexes[i])) drop_attached(ctx, "INDEX", &target->indexes[i]);
  bool dropped = mv_ok(ctx);
  if (ctx->rc == SQLITE_LOCKED) mv_clear_error(ctx);
  return dropped;
}

bool mv_lift_unique_indexes(MvCtx *ctx, const MvTarget *target) {
  return drop_indexes(ctx, target, is_liftable_index);
}

/* The stored text has no database name, and a temporary table of the same name would attract it. */
static void create_attached(MvCtx *ctx, const char *kind, const MvAttached *attached) {
  const char *keyword = strstr(attached->sql, mv_format(ctx, "%s ", kind));
  if (!keyword || !mv_ok(ctx)) return;
  int head = (int)(keyword - attached->sql + strlen(kind));
  sqlite3_stmt *stmt = mv_compile(ctx, mv_format(ctx, "%.*s %s.%s", head, attached->sql,
                                                 attached->schema, attached->sql + head + 1));
  mv_step(ctx, stmt);
  mv_release(ctx, stmt);
}

static void build_index(MvCtx *ctx, const MvWriter *writer, const MvAttached *index) {
  bool lent = mv_sorter_begin(writer, index->sql);
  create_attached(ctx, "INDEX", index);
  mv_sorter_end(writer, lent);
}

/* After a reshape an index or trigger may no longer compile. It is then left out, and reported. */
static bool still_applies(MvCtx *ctx, const MvWriter *writer, MvCtx *trial, const char *kind,
                          const MvAttached *attached) {
  MvCause cause = mv_cause(trial);
  bool applies = !writer->reshapes || (cause != MV_CAUSE_NO_COLUMN && cause != MV_CAUSE_MISFIT);
  if (!applies) {
    mv_strings_add(writer->ctx, writer->warnings,
                   mv_format(writer->ctx, "dropped the %s '%s', which no longer applies (%s): %s",
                             kind, attached->name, mv_error(trial), attached->sql));
    mv_clear_error(trial);
  }
  mv_join(ctx, trial);
  return applies;
}

/* SQLite would take the double-quoted name of a column that is gone for a string. */
static void require_columns(MvCtx *ctx, const MvWriter *writer, const MvAttached *attached) {
  MvTokens tokens = mv_tokenize(ctx, attached->sql);
  int at = 0;
  while (at < tokens.count && !mv_token_is(&tokens.items[at], "(")) at++;
  for (; at < tokens.count; at++) {
    const char *name = mv_token_name(ctx, &tokens.items[at]);
    if (tokens.items[at].text[0] == '"' && mv_shape_find(&writer->target->shape, name) >= 0 &&
        mv_shape_find(writer->shape, name) < 0)
      mv_fail(ctx, "no such column: %s", name);
  }
}

/* mvmod's own are left to mv_create_own_indexes(). */
static void restore_indexes(MvCtx *ctx, const MvWriter *writer, IndexFilter *chosen) {
  for (int i = 0; i < writer->target->index_count && mv_ok(ctx); i++) {
    const MvAttached *index = &writer->target->indexes[i];
    if (index->ours || !chosen(writer->target, index)) continue;
    MvCtx trial = mv_child(ctx);
    if (writer->reshapes) require_columns(&trial, writer, index);
    build_index(&trial, writer, index);
    still_applies(ctx, writer, &trial, "index", index);
  }
}

void mv_restore_unique_indexes(MvCtx *ctx, const MvWriter *writer) {
  restore_indexes(ctx, writer, is_liftable_index);
}

static void restore_triggers(const MvWriter *writer) {
  for (int i = 0; i < writer->target->trigger_count && mv_ok(writer->ctx); i++) {
    const MvAttached *trigger = &writer->target->triggers[i];
    if (trigger->ours) continue;
    MvCtx trial = mv_child(writer->ctx);
    create_attached(&trial, "TRIGGER", trigger);
    MvTokens tokens = mv_tokenize(&trial, trigger->sql);
    mv_compile_firing_write(&trial, &tokens, &(MvObject){.schema = "main", .name = writer->name});
    if (!still_applies(writer->ctx, writer, &trial, "trigger", trigger))
      drop_attached(writer->ctx, "TRIGGER", trigger);
  }
}

bool mv_foreign_keys_on(const MvCtx *ctx) {
  int on = 0;
  sqlite3_db_config(ctx->db, SQLITE_DBCONFIG_ENABLE_FKEY, -1, &on);
  return on;
}

/* DROP TABLE would cascade into child tables, and SQLite refuses writes to a parent that lacks its
 * index. Unlike the pragma, this works in a transaction. Returns whether it did anything. */
static bool suspend_foreign_keys(const MvWriter *writer) {
  bool suspends = mv_foreign_keys_on(writer->ctx) && mv_is_parent(writer->ctx, writer->name);
  if (suspends) sqlite3_db_config(writer->ctx->db, SQLITE_DBCONFIG_ENABLE_FKEY, 0, NULL);
  return suspends;
}

static void resume_foreign_keys(const MvWriter *writer) {
  sqlite3_db_config(writer->ctx->db, SQLITE_DBCONFIG_ENABLE_FKEY, 1, NULL);
}

static void replace_table(const MvWriter *writer) {
  MvCtx *ctx = writer->ctx;
  const MvObject *old = &writer->target->object;
  if (old->kind != MV_OBJECT_NONE)
    mv_script(ctx, mv_format(ctx, "DROP %s %s", old->kind == MV_OBJECT_VIEW ? "VIEW" : "TABLE",
                             mv_object_sql(ctx, old)));
  mv_explain_locked(ctx);
  mv_script(ctx, mv_format(ctx, "CREATE TABLE main.\"%w\"(%s)", writer->name,
                           mv_shape_definition(ctx, writer->shape)));
}

static bool copy_stored_row(void *data, const MvRows *stored) {
  RowCopier *copier = data;
  while (copier->has_skipped && copier->skipped->id < stored->id)
    copier->has_skipped = mv_next(copier->skipped);
  if (!copier->has_skipped || copier->skipped->id != stored->id)
    mv_spool_add_row(copier->copy, stored->row, stored->width, stored->id);
  return mv_ok(copier->copy->workspace->ctx);
}

/* Copies the stored rows out in the new shape, but for those in `except`, which is in rowid
 * order. */
static MvSpool *copy_stored_rows(const MvWriter *writer, const MvSpool *except) {
  MvCtx ctx = mv_child(writer->ctx);
  RowCopier copier = {mv_spool_new(writer->workspace, true),
                      except ? mv_spool_rows(&ctx, except, 0, 0) : NULL};
  copier.has_skipped = mv_next(copier.skipped);
  if (copier.copy)
    mv_visit(mv_target_rows(&ctx, writer->target, writer->shape), copy_stored_row, &copier);
  mv_join(writer->ctx, &ctx);
  return mv_ok(writer->ctx) ? copier.copy : NULL;
}

static bool next_merged_row(MvRows *rows) {
  MergedRows *merged = (MergedRows *)rows;
  if (!merged->current || merged->current == merged->kept) merged->has_kept = mv_next(merged->kept);
  if (!merged->current || merged->current == merged->fresh)
    merged->has_fresh = mv_next(merged->fresh);
  if (!merged->has_kept && !merged->has_fresh) return false;
  bool fresh_first =
      merged->has_fresh && (!merged->has_kept || merged->fresh->id < merged->kept->id);
  merged->current = fresh_first ? merged->fresh : merged->kept;
  rows->row = merged->current->row;
  rows->id = merged->current->id;
  return true;
}

static MvRows *merged_rows(const MvWriter *writer, const MvSpool *kept) {
  int width = writer->shape->count;
  MergedRows *merged = mv_rows_new(writer->ctx, sizeof *merged, width, next_merged_row);
  if (!merged) return NULL;
  merged->kept = kept ? mv_spool_rows(writer->ctx, kept, width, 0) : NULL;
  merged->fresh = mv_spool_rows(writer->ctx, writer->changes->fresh, width, 0);
  return &merged->rows;
}

/* Returns whether the indexes were dropped. */
static bool empty_table(const MvWriter *writer) {
  const MvTarget *target = writer->target;
  /* Views that track this table see that their triggers are gone, and run in full. */
  for (int i = 0; i < target->trigger_count; i++)
    drop_attached(writer->ctx, "TRIGGER", &target->triggers[i]);
  bool dropped = drop_indexes(writer->ctx, target, is_any_index);
  mv_script(writer->ctx, mv_format(writer->ctx, "DELETE FROM main.\"%w\"", writer->name));
  return dropped;
}

bool mv_reload_table(const MvWriter *writer) {
  const MvChanges *changes = writer->changes;
  const MvSpool *kept = changes->kept || changes->matched == 0
                            ? changes->kept
                            : copy_stored_rows(writer, changes->stale);
  if (kept && kept->count != changes->matched) return false;
  bool suspended = writer->reshapes && suspend_foreign_keys(writer);
  if (writer->reshapes) replace_table(writer);
  bool lost_indexes = writer->reshapes || empty_table(writer);
  mv_insert_rows(writer, merged_rows(writer, kept), changes->matched + changes->fresh->count,
                 changes->placed);
  if (lost_indexes) restore_indexes(writer->ctx, writer, is_any_index);
  if (writer->reshapes) restore_triggers(writer);
  if (suspended) resume_foreign_keys(writer);
  return true;
}

void mv_migrate_table(const MvWriter *writer) {
  const MvSpool *rows = copy_stored_rows(writer, NULL);
  bool suspended = suspend_foreign_keys(writer);
  replace_table(writer);
  if (rows)
    mv_insert_rows(writer, mv_spool_rows(writer->ctx, rows, writer->shape->count, 0), rows->count,
                   true);
  restore_indexes(writer->ctx, writer, is_any_index);
  if (suspended) mv_create_own_indexes(writer);
  restore_triggers(writer);
  if (suspended) resume_foreign_keys(writer);
}

void mv_check_children(const MvWriter *writer) {
  MvCtx *ctx = writer->ctx;
  for (int i = 0; i < writer->target->children.count && mv_foreign_keys_on(ctx) && mv_ok(ctx);
       i++) {
    const char *child = writer->target->children.items[i];
    if (mv_select_int(
            ctx,
            "SELECT count(*) FROM pragma_foreign_key_check(?1, 'main') WHERE parent = ?2 COLLATE NOCASE",
            MV_BIND(mv_text(child), mv_text(writer->name))))
      mv_fail(ctx, "FOREIGN KEY constraint failed");
    mv_reword(
        ctx,
        "the new columns would break a foreign key of '%s' (%s); keep the columns that it refers to",
        child, mv_error(ctx));
  }
}

static const char *own_index_name(const MvWriter *writer, const MvOwnIndex *index) {
  return mv_format(writer->ctx, "_mv_index_%lld_%s", (sqlite3_int64)writer->view_id, index->role);
}

static MvAttached own_index(const MvWriter *writer, const MvOwnIndex *index) {
  const char *name = own_index_name(writer, index);
  return (MvAttached){"main", name,
                      mv_format(writer->ctx, "CREATE %sINDEX \"%w\" ON \"%w\"(%s)",
                                index->unique ? "UNIQUE " : "", name, writer->name, index->terms),
                      true};
}

void mv_drop_obsolete_indexes(const MvWriter *writer) {
  for (int i = 0; i < writer->target->index_count; i++) {
    const MvAttached *present = &writer->target->indexes[i];
    bool wanted = !present->ours;
    for (int j = 0; j < writer->indexes->count && !wanted; j++)
      wanted = mv_same_text(present->sql, own_index(writer, &writer->indexes->items[j]).sql);
    if (wanted || !mv_ok(writer->ctx)) continue;
    if (!writer->reshapes && mv_same_text(present->name, writer->target->parent_key.index))
      mv_strings_add(
          writer->ctx, writer->warnings,
          mv_format(writer->ctx,
                    "a foreign key refers to the former unique_key, so this index stays: %s",
                    mv_hand_over_parent_key(writer->ctx, writer->target)));
    drop_attached(writer->ctx, "INDEX", present);
    /* Unless it is unique it does no harm, and can wait for a run with no statement reading. */
    if (writer->ctx->rc == SQLITE_LOCKED && !mv_has_prefix(present->sql, "CREATE UNIQUE"))
      mv_clear_error(writer->ctx);
  }
  mv_explain_locked(writer->ctx);
}

void mv_create_own_indexes(const MvWriter *writer) {
  for (int i = 0; i < writer->indexes->count && mv_ok(writer->ctx); i++) {
    MvAttached index = own_index(writer, &writer->indexes->items[i]);
    if (mv_object(writer->ctx, "main", index.name).kind == MV_OBJECT_NONE)
      build_index(writer->ctx, writer, &index);
  }
}
