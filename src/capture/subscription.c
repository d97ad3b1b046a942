#include "capture/subscription.h"

#include "base/sql.h"
#include "capture/log_table.h"
#include "capture/triggers.h"
#include "sql/tracking.h"

/* SQLite cannot drop a table while a statement is reading, as one is during UPDATE mv_views. The
 * table is then emptied, and goes with a later sweep. */
static void sweep_unused_objects(MvCtx *ctx) {
  MvNames types = {0};
  MvNames names = {0};
  sqlite3_stmt *stmt = mv_prepare(ctx, MV_SQL_UNUSED_TRACKING_OBJECTS, NULL);
  while (mv_step(ctx, stmt)) {
    MV_APPEND(ctx, types.items, types.count, mv_column_word(ctx, stmt, 0));
    MV_APPEND(ctx, names.items, names.count, mv_column_word(ctx, stmt, 1));
  }
  mv_release(ctx, stmt);
  for (int i = 0; i < names.count && i < types.count && mv_ok(ctx); i++) {
    mv_script(ctx, mv_format(ctx, "DROP %s main.\"%w\"",
                             mv_same_text(types.items[i], "trigger") ? "TRIGGER" : "TABLE",
                             names.items[i]));
    if (ctx->rc != SQLITE_LOCKED) continue;
    mv_clear_error(ctx);
    mv_script(ctx, mv_format(ctx, "DELETE FROM main.\"%w\"", names.items[i]));
  }
}

bool mv_remove_log(MvCtx *ctx, const char *table) {
  int64_t id =
      mv_select_int(ctx, "SELECT id FROM main._mv_logs WHERE source = ?1", MV_BIND(mv_text(table)));
  /* A table that was renamed took its triggers along. */
  int64_t moved = mv_select_int(
      ctx,
      "SELECT CAST(substr(name, 11) AS INTEGER) FROM main.sqlite_master WHERE tbl_name = ?1 COLLATE NOCASE AND name GLOB '_mv_track_*' AND CAST(substr(name, 11) AS INTEGER) <> ?2",
      MV_BIND(mv_text(table), mv_int(id)));
  if (!id && !moved) return false;
  mv_exec(ctx, "DELETE FROM main._mv_positions WHERE log_id IN (?1, ?2)",
          MV_BIND(mv_int(id), mv_int(moved)));
  mv_exec(ctx, "DELETE FROM main._mv_logs WHERE id IN (?1, ?2)",
          MV_BIND(mv_int(id), mv_int(moved)));
  sweep_unused_objects(ctx);
  return true;
}

/* The columns that any view needs from the log. */
static const char *columns_in_demand(MvCtx *ctx, const MvTrackedTable *table, int64_t log_id) {
  int width = table->base.shape.count;
  char *columns = mv_column_set(ctx, width, MV_COLUMN_UNREAD);
  sqlite3_stmt *stmt =
      mv_prepare(ctx, "SELECT DISTINCT columns FROM main._mv_positions WHERE log_id = ?1",
                 MV_BIND(mv_int(log_id)));
  while (columns && mv_step(ctx, stmt)) {
    const char *wanted = mv_column_word(ctx, stmt, 0);
    for (int i = 0; i < width && wanted[i]; i++)
      if (!mv_column_is_covered(columns, wanted, i)) columns[i] = wanted[i];
  }
  mv_release(ctx, stmt);
  return columns ? columns : "";
}

/* Makes the triggers note what is in demand, no less and no more. With `resize`, it also fits
 * the log's length to the table as it is now. */
static void fit_log(MvCtx *ctx, const MvTrackedTable *table, int64_t log_id, bool resize) {
  const char *name = table->base.object.name;
  const char *columns = columns_in_demand(ctx, table, log_id);
  if (!resize &&
      mv_same_text(columns, mv_select_text(ctx, "SELECT columns FROM main._mv_logs WHERE id = ?1",
                                           MV_BIND(mv_int(log_id)))))
    return;
  mv_install_log(ctx, table, log_id, columns);
  mv_exec(ctx, "REPLACE INTO main._mv_logs VALUES (?1, ?2, ?3, ?4)",
          MV_BIND(mv_int(log_id), mv_text(name), mv_text(columns),
                  mv_text(mv_fingerprint(ctx, name, log_id))));
}

/* The id of the table's log if that still holds, or else 0. */
static int64_t intact_log(MvCtx *ctx, const char *table) {
  sqlite3_stmt *stmt = mv_prepare(
      ctx, "SELECT id, fingerprint FROM main._mv_logs WHERE source = ?1", MV_BIND(mv_text(table)));
  int64_t id = mv_step(ctx, stmt) ? sqlite3_column_int64(stmt, 0) : 0;
  const char *fingerprint = id ? mv_column_word(ctx, stmt, 1) : NULL;
  mv_release(ctx, stmt);
  return id && mv_same_text(fingerprint, mv_fingerprint(ctx, table, id)) ? id : 0;
}

void mv_remove_broken_logs(MvCtx *ctx, int64_t view_id) {
  MvNames sources = mv_select_names(
      ctx,
      "SELECT source FROM main._mv_positions JOIN main._mv_logs ON id = log_id WHERE view_id = ?1",
      MV_BIND(mv_int(view_id)));
  for (int i = 0; i < sources.count; i++)
    if (!intact_log(ctx, sources.items[i])) mv_remove_log(ctx, sources.items[i]);
}

static int64_t unused_log_id(MvCtx *ctx) {
  int64_t id = (mv_select_int(ctx, "SELECT max(id) FROM main._mv_logs", NULL) & INT32_MAX) + 1;
  while (mv_ok(ctx) &&
         mv_object(ctx, "main", mv_format(ctx, "_mv_log_%lld", (sqlite3_int64)id)).kind !=
             MV_OBJECT_NONE)
    id++;
  return id;
}

void mv_start_following(MvCtx *ctx, MvFollowed *followed, int64_t view_id) {
  const char *name = followed->table->base.object.name;
  if (mv_rowids_were_renumbered(ctx))
    mv_script(
        ctx,
        "UPDATE main._mv_positions SET last_entry = NULL; DELETE FROM main._mv_canary; INSERT INTO main._mv_canary(rowid, value) VALUES (1000, 1000)");
  followed->log_id = intact_log(ctx, name);
  if (!followed->log_id) {
    mv_remove_log(ctx, name);
    followed->log_id = unused_log_id(ctx);
  }
  mv_exec(ctx, "REPLACE INTO main._mv_positions(view_id, log_id, columns) VALUES (?1, ?2, ?3)",
          MV_BIND(mv_int(view_id), mv_int(followed->log_id), mv_text(followed->columns)));
  fit_log(ctx, followed->table, followed->log_id, followed->overflowed);
}

/* All but the header. Without a WHERE, SQLite frees the pages and reads no row. */
static void empty_log(MvCtx *ctx, const char *log) {
  sqlite3_stmt *header =
      mv_prepare(ctx, mv_format(ctx, "SELECT k0, detail FROM %s WHERE rowid = 0", log), NULL);
  MvValue values[2] = {mv_null(), mv_null()};
  bool has_header = mv_step(ctx, header);
  for (int i = 0; has_header && i < MV_COUNT(values); i++)
    values[i] = mv_value_copy(ctx, mv_column_value(ctx, header, i));
  mv_release(ctx, header);
  mv_exec(ctx, mv_format(ctx, "DELETE FROM %s", log), NULL);
  if (has_header)
    mv_exec(ctx, mv_format(ctx, "INSERT INTO %s(rowid, k0, detail) VALUES (0, ?1, ?2)", log),
            MV_BIND(values[0], values[1]));
}

/* A row always stays at the last rowid, so that the numbers never start again. */
static void prune_log(MvCtx *ctx, int64_t log_id, bool is_long) {
  const char *log = mv_format(ctx, "main._mv_log_%lld", (sqlite3_int64)log_id);
  int64_t last = mv_select_int(ctx, mv_format(ctx, "SELECT max(rowid) FROM %s", log), NULL);
  int64_t read = mv_select_int(
      ctx,
      "SELECT min(coalesce(min(last_entry), ?2), ?2) FROM main._mv_positions WHERE log_id = ?1",
      MV_BIND(mv_int(log_id), mv_int(last)));
  if (last == 0) return;
  if (read == last && is_long)
    empty_log(ctx, log);
  else
    mv_exec(ctx, mv_format(ctx, "DELETE FROM %s WHERE rowid BETWEEN 1 AND ?1", log),
            MV_BIND(mv_int(read)));
  if (read == last)
    mv_exec(ctx, mv_format(ctx, "INSERT INTO %s(rowid) VALUES (?1)", log), MV_BIND(mv_int(last)));
}

/* A view whose position is older can have seen a larger rowid, which has since gone. */
static void set_high_water_mark(MvCtx *ctx, int64_t log_id) {
  int64_t mark =
      mv_select_int(ctx, "SELECT max(next_rowid) - 1 FROM main._mv_positions WHERE log_id = ?1",
                    MV_BIND(mv_int(log_id)));
  mv_write_log_header(ctx, log_id, "k0", mv_int(mark));
}

void mv_save_position(MvCtx *ctx, const MvFollowed *followed, int64_t view_id,
                      const MvPosition *position) {
  enum { ENTRIES_WORTH_EMPTYING = 100 };
  mv_exec(
      ctx,
      "UPDATE main._mv_positions SET last_entry = ?3, next_rowid = ?4, has_minus_one = ?5, row_count = ?6 WHERE view_id = ?1 AND log_id = ?2",
      MV_BIND(mv_int(view_id), mv_int(followed->log_id), mv_int(position->last_entry),
              mv_int(position->next_rowid), mv_int(position->has_minus_one),
              mv_int(position->row_count)));
  if (followed->doubt || position->last_entry != followed->then.last_entry)
    prune_log(ctx, followed->log_id, followed->doubt || followed->entries > ENTRIES_WORTH_EMPTYING);
  if (followed->table->rowid &&
      (followed->doubt || position->next_rowid != followed->then.next_rowid))
    set_high_water_mark(ctx, followed->log_id);
}

static void leave_log(MvCtx *ctx, int64_t view_id, int64_t log_id) {
  const char *source = mv_select_text(ctx, "SELECT source FROM main._mv_logs WHERE id = ?1",
                                      MV_BIND(mv_int(log_id)));
  mv_exec(ctx, "DELETE FROM main._mv_positions WHERE view_id = ?1 AND log_id = ?2",
          MV_BIND(mv_int(view_id), mv_int(log_id)));
  if (!source) return;
  if (intact_log(ctx, source) &&
      mv_select_int(ctx, "SELECT 1 FROM main._mv_positions WHERE log_id = ?1",
                    MV_BIND(mv_int(log_id)))) {
    const MvTrackedTable *table = mv_tracked_table(ctx, source);
    if (table) fit_log(ctx, table, log_id, false);
    prune_log(ctx, log_id, true);
  } else {
    mv_exec(ctx, "DELETE FROM main._mv_positions WHERE log_id = ?1", MV_BIND(mv_int(log_id)));
    mv_exec(ctx, "DELETE FROM main._mv_logs WHERE id = ?1", MV_BIND(mv_int(log_id)));
  }
}

void mv_stop_following(MvCtx *ctx, int64_t view_id, const int64_t *except, int count) {
  int64_t *left = NULL;
  int left_count = 0;
  sqlite3_stmt *stmt = mv_prepare(ctx, "SELECT log_id FROM main._mv_positions WHERE view_id = ?1",
                                  MV_BIND(mv_int(view_id)));
  while (mv_step(ctx, stmt)) {
    bool stays = false;
    for (int i = 0; i < count; i++) stays |= except[i] == sqlite3_column_int64(stmt, 0);
    if (!stays) MV_APPEND(ctx, left, left_count, sqlite3_column_int64(stmt, 0));
  }
  mv_release(ctx, stmt);
  for (int i = 0; i < left_count; i++) leave_log(ctx, view_id, left[i]);
  sweep_unused_objects(ctx);
}

bool mv_is_followed_by_others(MvCtx *ctx, const MvFollowed *followed, int64_t view_id) {
  return mv_select_int(ctx, "SELECT 1 FROM main._mv_positions WHERE log_id = ?1 AND view_id <> ?2",
                       MV_BIND(mv_int(followed->log_id), mv_int(view_id)));
}
