#include "capture/log_table.h"

#include "base/sql.h"

/* An entry takes up one rowid, and one more for every so many bytes of its values. */
enum { BYTES_FOR_EACH_ROWID = 256 };

MvLogLayout mv_log_layout(MvCtx *ctx, const MvTrackedTable *table, int64_t id,
                          const char *columns) {
  MvLogLayout log = {.id = id, .name = mv_format(ctx, "_mv_log_%lld", (sqlite3_int64)id)};
  for (int i = 0; i < table->key.terms.count; i++)
    MV_APPEND(ctx, log.keys.items, log.keys.count, mv_format(ctx, "k%d", i));
  for (int i = 0; i < table->base.shape.count; i++) {
    if (!mv_is_logged(columns, i) || mv_key_position(table, i) >= 0) continue;
    MV_APPEND(ctx, log.values.items, log.values.count, mv_format(ctx, "c%d", i));
    MV_APPEND(ctx, log.sources.items, log.sources.count, table->base.shape.columns[i].name);
  }
  return log;
}

const char *mv_trigger_name(MvCtx *ctx, int64_t id, const char *role) {
  return mv_format(ctx, "_mv_track_%lld_remove_with_mv_untrack_%s", (sqlite3_int64)id, role);
}

void mv_make_log_table(MvCtx *ctx, const MvLogLayout *log) {
  MvObject object = mv_object(ctx, "main", log->name);
  if (object.kind == MV_OBJECT_NONE) {
    /* No constraints, since the conflict policy of the user's statement would apply to them. */
    mv_script(ctx, mv_format(ctx, "CREATE TABLE main.%s(kind, detail, %s%s)", log->name,
                             mv_names_join(ctx, &log->keys, "%s", ", "),
                             mv_names_join(ctx, &log->values, ", %s", "")));
    return;
  }
  MvShape present = mv_table_shape(ctx, &object);
  for (int i = 0; i < log->values.count; i++)
    if (mv_shape_find(&present, log->values.items[i]) < 0)
      mv_script(ctx, mv_format(ctx, "ALTER TABLE main.%s ADD COLUMN %s", log->name,
                               log->values.items[i]));
}

/* The bytes in these columns of `row`. They are added up as a tree, since SQLite limits the depth
 * of an expression. */
static const char *size_sql(MvCtx *ctx, const char *row, const char *const *columns, int count) {
  if (count == 0) return "0";
  if (count == 1)
    return mv_format(ctx, "ifnull(length(CAST(%s.\"%w\" AS BLOB)), 0)", row, columns[0]);
  int half = count / 2;
  return mv_format(ctx, "(%s + %s)", size_sql(ctx, row, columns, half),
                   size_sql(ctx, row, columns + half, count - half));
}

/* How many rowids the log may span: a fixed number, and the room for a share of the source. */
static sqlite3_int64 log_capacity(MvCtx *ctx, const MvTrackedTable *table, const MvLogLayout *log) {
  enum { FEWEST_ROWIDS = 30000, ROWS_FOR_EACH_ENTRY = 32, SAMPLE = 100 };
  const char *source = mv_object_sql(ctx, &table->base.object);
  int64_t entries = mv_table_rows(ctx, &table->base.object) / ROWS_FOR_EACH_ENTRY;
  /* A generated column can fail on a row, or on this connection. */
  MvCtx trial = mv_child(ctx);
  const char *size = size_sql(&trial, "t", log->sources.items, log->sources.count);
  int64_t usual_size = mv_select_int(
      &trial,
      mv_format(&trial, "SELECT avg(size) FROM (SELECT %s AS size FROM %s AS t LIMIT %d)", size,
                source, SAMPLE),
      NULL);
  mv_tried(ctx, &trial);
  return FEWEST_ROWIDS + entries * (1 + usual_size / BYTES_FOR_EACH_ROWID);
}

/* For a source with rowids and one logged column, where <pad> is the size of NEW.c1 over 256:
 *   AFTER INSERT ON log WHEN NEW.rowid % 64 = 0 OR NEW.kind <= 1 OR <pad> BEGIN
 *     UPDATE log SET k0 = NEW.detail WHERE NEW.kind <= 1 AND rowid = 0 AND k0 < NEW.detail;
 *     INSERT INTO log(rowid) SELECT NEW.rowid + <pad> WHERE <pad>;
 *     DELETE FROM log WHERE rowid BETWEEN 1 AND NEW.rowid - <capacity> - 1; END */
void mv_bound_log(MvCtx *ctx, const MvTrackedTable *table, const MvLogLayout *log) {
  enum { ENTRIES_BETWEEN_TRIMS = 64 };
  MvStrings sized = {0};
  for (int i = 0; i < log->keys.count && !table->rowid; i++)
    MV_APPEND(ctx, sized.items, sized.count, log->keys.items[i]);
  for (int i = 0; i < log->values.count; i++)
    MV_APPEND(ctx, sized.items, sized.count, log->values.items[i]);
  const char *when = mv_format(ctx, "NEW.rowid %% %d = 0", ENTRIES_BETWEEN_TRIMS);
  const char *raise = "";
  const char *pad = "";
  /* A refresh raises the mark only when it commits, which is too late for a write made meanwhile.
   */
  if (table->rowid) {
    const char *announces = mv_format(ctx, "NEW.kind <= %d", MV_ENTRY_TAKEN);
    when = mv_format(ctx, "%s OR %s", when, announces);
    raise =
        mv_format(ctx, " UPDATE %s SET k0 = NEW.detail WHERE %s AND rowid = 0 AND k0 < NEW.detail;",
                  log->name, announces);
  }
  if (sized.count > 0) {
    const char *padding = mv_format(ctx, "%s / %d", size_sql(ctx, "NEW", sized.items, sized.count),
                                    BYTES_FOR_EACH_ROWID);
    when = mv_format(ctx, "%s OR %s", when, padding);
    pad = mv_format(ctx, " INSERT INTO %s(rowid) SELECT NEW.rowid + %s WHERE %s;", log->name,
                    padding, padding);
  }
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendf(sql, "CREATE TRIGGER main.%s AFTER INSERT ON %s WHEN %s BEGIN%s%s",
                      mv_trigger_name(ctx, log->id, "trim"), log->name, when, raise, pad);
  sqlite3_str_appendf(sql, " DELETE FROM %s WHERE rowid BETWEEN 1 AND NEW.rowid - %lld - 1; END",
                      log->name, log_capacity(ctx, table, log));
  mv_script(ctx, mv_finish(ctx, sql));
}

void mv_write_log_header(MvCtx *ctx, int64_t id, const char *column, MvValue value) {
  const char *log = mv_format(ctx, "main._mv_log_%lld", (sqlite3_int64)id);
  mv_exec(ctx, mv_format(ctx, "UPDATE %s SET %s = ?1 WHERE rowid = 0", log, column),
          MV_BIND(value));
  if (mv_ok(ctx) && sqlite3_changes(ctx->db) == 0)
    mv_exec(ctx, mv_format(ctx, "REPLACE INTO %s(rowid, %s) VALUES (0, ?1)", log, column),
            MV_BIND(value));
}
