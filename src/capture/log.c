/* The changes between two positions, `then` and `now`, come from three places:
 *
 *   rows as they were   each key's first entry after then.last_entry, unless the key was free
 *   rows as they are    the table, at the keys of those entries
 *   appended rows       the table, from then.next_rowid up; they have no entry
 *
 * If the rows at the top were deleted, appends reuse their rowids and the gaps below them. So the
 * appended range can start lower, and an entry in it may be of a row that was not there `then`.
 *
 * Entries are numbered without a break from then.last_entry on, or else the log was trimmed past
 * the view. Whenever the changes cannot be known, `doubt` says why, and none are to be used. */
#include "capture/log.h"

#include "base/memo.h"
#include "base/sql.h"
#include "capture/log_table.h"
#include "sql/tracking.h"

/* Near the largest rowid SQLite stops appending, and picks new ones at random. */
#define HIGHEST_TRUSTED_ROWID (INT64_MAX / 2)

/* Raise it when the triggers or the log's layout change: a log of another version is replaced. */
enum { CAPTURE_VERSION = 2 };

/* At entry `at`, no row lay between `low` and the row `high`. */
typedef struct Gap {
  int64_t low; /* the first rowid in it */
  int64_t high;
  int64_t at;
} Gap;

/* The range in which rows may have been appended unlogged, highest gap first. */
typedef struct Appends {
  int64_t from;
  Gap *gaps;
  int gap_count;
} Appends;

typedef struct FingerprintKey {
  const char *table;
  const char *log;
} FingerprintKey;

static const void *read_fingerprint(MvCtx *ctx, const char *key, const void *argument) {
  (void)key;
  const FingerprintKey *names = argument;
  const char *rows =
      mv_select_text(ctx, MV_SQL_FINGERPRINT, MV_BIND(mv_text(names->table), mv_text(names->log)));
  return mv_format(ctx, "capture %d\n%s", CAPTURE_VERSION, rows);
}

const char *mv_fingerprint(MvCtx *ctx, const char *table, int64_t log_id) {
  FingerprintKey names = {table, mv_format(ctx, "_mv_log_%lld", (sqlite3_int64)log_id)};
  const char *fingerprint =
      mv_memo(ctx, read_fingerprint, mv_format(ctx, "%s %s", names.log, table), &names);
  return fingerprint ? fingerprint : "";
}

bool mv_rowids_were_renumbered(MvCtx *ctx) {
  return !mv_select_int(ctx, "SELECT rowid = value FROM main._mv_canary", NULL);
}

static const char *source_sql(MvCtx *ctx, const MvFollowed *followed) {
  return mv_object_sql(ctx, &followed->table->base.object);
}

static int64_t one_past(sqlite3_stmt *row, int column) {
  int64_t rowid = sqlite3_column_int64(row, column);
  return sqlite3_column_type(row, column) == SQLITE_NULL ? INT64_MIN : rowid + (rowid < INT64_MAX);
}

MvPosition mv_present_position(MvCtx *ctx, const MvFollowed *followed) {
  MvPosition position = {.row_count = followed->now.row_count};
  const char *rowid = followed->table->rowid;
  if (followed->log_id)
    position.last_entry = mv_select_int(
        ctx,
        mv_format(ctx, "SELECT max(rowid) FROM main._mv_log_%lld", (sqlite3_int64)followed->log_id),
        NULL);
  if (!rowid) return position;
  const char *source = source_sql(ctx, followed);
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      mv_format(ctx, "SELECT (SELECT max(%s) FROM %s), EXISTS (SELECT 1 FROM %s WHERE %s = -1)",
                rowid, source, source, rowid),
      NULL);
  if (mv_step(ctx, stmt)) {
    position.next_rowid = one_past(stmt, 0);
    position.has_minus_one = sqlite3_column_int(stmt, 1);
  }
  mv_release(ctx, stmt);
  return position;
}

static bool covers(const char *have, const char *want) {
  for (int i = 0; want[i]; i++)
    if (!mv_column_is_covered(have, want, i)) return false;
  return true;
}

/* Takes a row of MV_SQL_LOAD_POSITION, and returns why it cannot be used, with %s for the table, or
 * NULL. */
static const char *read_saved_position(MvCtx *ctx, MvFollowed *followed, sqlite3_stmt *row) {
  int64_t log_id = sqlite3_column_int64(row, 0);
  if (strcmp(mv_column_word(ctx, row, 2),
             mv_fingerprint(ctx, followed->table->base.object.name, log_id)) != 0)
    return "the schema or the triggers of '%s' changed, or it was rebuilt or vacuumed";
  if (covers(mv_column_word(ctx, row, 1), followed->columns)) followed->log_id = log_id;
  if (!followed->log_id || sqlite3_column_type(row, 4) == SQLITE_NULL ||
      !covers(mv_column_word(ctx, row, 3), followed->columns))
    return "'%s' was not being tracked";
  followed->then =
      (MvPosition){sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5),
                   sqlite3_column_int(row, 6), sqlite3_column_int64(row, 7) & (INT64_MAX / 2)};
  return NULL;
}

/* Appends land above the largest rowid of the moment. If the row that was the largest has left,
 * they may lie lower, down to the row below it, and so on. */
static Appends find_appends(MvCtx *ctx, const MvFollowed *followed) {
  Appends appends = {followed->then.next_rowid};
  if (!followed->table->rowid || followed->now.last_entry == followed->then.last_entry)
    return appends;
  const char *sql = mv_format(
      ctx,
      "SELECT k0, detail, min(rowid) FROM main._mv_log_%lld WHERE rowid > ?1 AND kind = %d AND k0 < ?2 GROUP BY k0 ORDER BY k0 DESC",
      (sqlite3_int64)followed->log_id, MV_ENTRY_LEAVING);
  sqlite3_stmt *stmt =
      mv_prepare(ctx, sql, MV_BIND(mv_int(followed->then.last_entry), mv_int(appends.from)));
  while (appends.from > INT64_MIN && mv_step(ctx, stmt) &&
         sqlite3_column_int64(stmt, 0) >= appends.from - 1) {
    if (sqlite3_column_int64(stmt, 0) != appends.from - 1) continue;
    MV_APPEND(ctx, appends.gaps, appends.gap_count,
              (Gap){one_past(stmt, 1), appends.from - 1, sqlite3_column_int64(stmt, 2)});
    appends.from = one_past(stmt, 1);
  }
  mv_release(ctx, stmt);
  return appends;
}

/* Whether a row whose first entry is `entry` had come unlogged. Rowids must be given falling. */
static bool was_appended(const MvFollowed *followed, Appends *appends, int64_t rowid,
                         int64_t entry) {
  if (rowid >= followed->then.next_rowid || (rowid == -1 && !followed->then.has_minus_one))
    return true;
  while (appends->gap_count > 0 && rowid < appends->gaps->low)
    appends->gaps++, appends->gap_count--;
  return appends->gap_count > 0 && rowid < appends->gaps->high && entry > appends->gaps->at;
}

/* Each of the log's key columns through `format`, which takes its number, collation and term. */
static const char *key_list(MvCtx *ctx, const MvIndex *key, const char *format,
                            const char *separator) {
  sqlite3_str *list = sqlite3_str_new(NULL);
  for (int i = 0; i < key->terms.count; i++) {
    if (i > 0) sqlite3_str_appendall(list, separator);
    sqlite3_str_appendf(list, format, i, key->collations.items[i], key->terms.items[i]);
  }
  return mv_finish(ctx, list);
}

/* Whether an insert put a row at a rowid for which no BEFORE trigger said what was there. An
 * UPDATED entry is no witness, since the user's AFTER INSERT trigger may have made it of the new
 * row. */
static bool arrived_unannounced(MvCtx *ctx, const MvFollowed *followed) {
  Appends appends = find_appends(ctx, followed);
  const char *sql = mv_format(
      ctx,
      "SELECT k0, kind, min(rowid) FROM main._mv_log_%lld WHERE rowid > ?1 AND kind <= %d GROUP BY k0 ORDER BY k0 DESC",
      (sqlite3_int64)followed->log_id, MV_ENTRY_ARRIVED);
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, MV_BIND(mv_int(followed->then.last_entry)));
  bool found = false;
  while (!found && mv_step(ctx, stmt))
    found = sqlite3_column_int(stmt, 1) == MV_ENTRY_ARRIVED &&
            !was_appended(followed, &appends, sqlite3_column_int64(stmt, 0),
                          sqlite3_column_int64(stmt, 2));
  mv_release(ctx, stmt);
  return found;
}

/* If the user's BEFORE UPDATE trigger edits its own row, the row ends up with values from both
 * updates, and REPLACE may displace a row that neither update was seen to clash with. */
static bool was_rekeyed_twice(MvCtx *ctx, const MvFollowed *followed) {
  const char *sql = mv_format(
      ctx,
      "SELECT 1 FROM main._mv_log_%lld WHERE rowid > ?1 AND kind = %d GROUP BY detail, %s HAVING count(*) > 1",
      (sqlite3_int64)followed->log_id, MV_ENTRY_REKEYED,
      key_list(ctx, &followed->table->key, "k%d", ", "));
  return mv_select_int(ctx, sql, MV_BIND(mv_int(followed->then.last_entry)));
}

static const char *find_flaw_in_entries(MvCtx *ctx, MvFollowed *followed) {
  const MvPosition *then = &followed->then;
  const MvPosition *now = &followed->now;
  if (then->next_rowid > HIGHEST_TRUSTED_ROWID || now->next_rowid > HIGHEST_TRUSTED_ROWID)
    return "the rowids of '%s' are too large to follow";
  if (now->last_entry == then->last_entry)
    return now->next_rowid < then->next_rowid ? "rows of '%s' went without a note" : NULL;
  const char *log = mv_format(ctx, "main._mv_log_%lld", (sqlite3_int64)followed->log_id);
  int64_t first =
      mv_select_int(ctx, mv_format(ctx, "SELECT min(rowid) FROM %s WHERE rowid > ?1", log),
                    MV_BIND(mv_int(then->last_entry)));
  followed->overflowed = then->last_entry < 0 || first - 1 != then->last_entry;
  if (followed->overflowed) return "'%s' changed more than its log keeps";
  sqlite3_stmt *stmt = mv_prepare(
      ctx,
      mv_format(
          ctx,
          "SELECT sum(kind <> %d), max(kind = %d), sum(kind = %d), max(kind = %d) FROM %s WHERE rowid > ?1",
          MV_ENTRY_ARRIVED, MV_ENTRY_ARRIVED, MV_ENTRY_REKEYED, MV_ENTRY_UNKNOWN, log),
      MV_BIND(mv_int(then->last_entry)));
  if (!mv_step(ctx, stmt)) return NULL;
  followed->entries = sqlite3_column_int64(stmt, 0);
  bool has_arrivals = sqlite3_column_int(stmt, 1);
  bool has_rekeyings = sqlite3_column_int64(stmt, 2) > 1;
  bool has_unknown = sqlite3_column_int(stmt, 3);
  mv_release(ctx, stmt);
  if (has_unknown) return "a write to '%s' could not be logged";
  if (has_arrivals && arrived_unannounced(ctx, followed))
    return "a row of '%s' got a rowid that its triggers could not foresee, as from random()";
  followed->may_have_lost_rows = has_rekeyings && was_rekeyed_twice(ctx, followed);
  return NULL;
}

void mv_locate(MvCtx *ctx, MvFollowed *followed, int64_t view_id) {
  const char *name = followed->table->base.object.name;
  sqlite3_stmt *stmt =
      mv_prepare(ctx, MV_SQL_LOAD_POSITION, MV_BIND(mv_text(name), mv_int(view_id)));
  const char *flaw =
      mv_step(ctx, stmt) ? read_saved_position(ctx, followed, stmt) : "'%s' was not being tracked";
  mv_release(ctx, stmt);
  followed->now.row_count = followed->then.row_count;
  followed->now = mv_present_position(ctx, followed);
  followed->doubt = flaw ? mv_format(ctx, flaw, name) : NULL;
}

void mv_follow(MvCtx *ctx, MvFollowed *followed, int64_t view_id) {
  mv_locate(ctx, followed, view_id);
  const char *flaw = followed->doubt ? NULL : find_flaw_in_entries(ctx, followed);
  if (flaw) followed->doubt = mv_format(ctx, flaw, followed->table->base.object.name);
}

int64_t mv_count_writes(MvCtx *ctx, const MvFollowed *followed, int64_t most) {
  int64_t entries = followed->entries;
  const char *rowid = followed->table->rowid;
  if (!rowid || entries >= most || followed->now.next_rowid <= followed->then.next_rowid)
    return entries;
  const char *sql =
      mv_format(ctx, "SELECT count(*) FROM (SELECT 1 FROM %s WHERE %s >= ?1 LIMIT ?2)",
                source_sql(ctx, followed), rowid);
  return entries +
         mv_select_int(ctx, sql,
                       MV_BIND(mv_int(followed->then.next_rowid), mv_int(most - entries)));
}

int64_t mv_count_rows(MvCtx *ctx, const MvFollowed *followed) {
  return mv_table_rows(ctx, &followed->table->base.object);
}

/* The select list for the table's columns, from the log or from the table as `t`. */
static const char *needed_columns(MvCtx *ctx, const MvFollowed *followed, bool from_log) {
  const MvShape *shape = &followed->table->base.shape;
  sqlite3_str *list = sqlite3_str_new(NULL);
  for (int i = 0; i < shape->count; i++) {
    int key = mv_key_position(followed->table, i);
    if (key < 0 && !mv_is_logged(followed->columns, i))
      sqlite3_str_appendall(list, "NULL, ");
    else if (!from_log)
      sqlite3_str_appendf(list, "t.\"%w\", ", shape->columns[i].name);
    else if (key >= 0)
      sqlite3_str_appendf(list, "k%d, ", key);
    else
      sqlite3_str_appendf(list, "c%d, ", i);
  }
  return mv_finish(ctx, list);
}

/* Beside min(), SQLite takes the other columns from that same row, which is the key's first entry.
 * For t(id INTEGER PRIMARY KEY, a, b), of which a is read:
 *   SELECT k0, c1, NULL, k0, kind, min(rowid) FROM main._mv_log_1
 *   WHERE rowid > ?1 AND kind NOT NULL GROUP BY k0 ORDER BY k0 DESC */
static void read_rows_before(MvCtx *ctx, MvFollowed *followed, Appends appends) {
  MV_ASSERT(followed->log_id != 0);
  const MvTrackedTable *table = followed->table;
  int width = table->base.shape.count;
  const char *sql = mv_format(
      ctx,
      "SELECT %sk0, kind, min(rowid) FROM main._mv_log_%lld WHERE rowid > ?1 AND kind NOT NULL GROUP BY %s%s",
      needed_columns(ctx, followed, true), (sqlite3_int64)followed->log_id,
      table->rowid ? "k0" : key_list(ctx, &table->key, "k%d COLLATE \"%w\"", ", "),
      table->rowid ? " ORDER BY k0 DESC" : "");
  sqlite3_stmt *stmt = mv_prepare(ctx, sql, MV_BIND(mv_int(followed->then.last_entry)));
  MvRows *rows = mv_statement_rows(ctx, stmt, width);
  while (mv_next(rows)) {
    int64_t rowid = table->rowid ? sqlite3_column_int64(stmt, width) : 0;
    if (rowid > HIGHEST_TRUSTED_ROWID)
      followed->doubt =
          mv_format(ctx, "the rowids of '%s' are too large to follow", table->base.object.name);
    int kind = sqlite3_column_int(stmt, width + 1);
    if (kind != MV_ENTRY_FREE && kind != MV_ENTRY_ARRIVED &&
        !(table->rowid &&
          was_appended(followed, &appends, rowid, sqlite3_column_int64(stmt, width + 2))))
      mv_spool_add_row(followed->before, rows->row, width, rowid);
  }
  mv_release(ctx, stmt);
}

/* `columns` of each row `t` that may have changed and meets the condition, as it is now. With
 * rowids: SELECT ... FROM source AS t NOT INDEXED WHERE (condition) AND t.rowid IN ( SELECT k0 FROM
 * main._mv_log_1 WHERE rowid > ?1 AND k0 < ?2 UNION ALL SELECT -1 WHERE ...) UNION ALL SELECT ...
 * FROM source AS t NOT INDEXED WHERE (condition) AND t.rowid >= ?2 */
static sqlite3_stmt *select_written_rows(MvCtx *ctx, const MvFollowed *followed, Appends appends,
                                         const char *columns, const char *condition) {
  const MvTrackedTable *table = followed->table;
  const char *rowid = table->rowid;
  const char *source = source_sql(ctx, followed);
  const char *entries =
      mv_format(ctx, "FROM main._mv_log_%lld WHERE rowid > ?1", (sqlite3_int64)followed->log_id);
  const char *select = mv_format(ctx, "SELECT %s FROM %s AS t NOT INDEXED WHERE (%s) AND", columns,
                                 source, condition);
  const char *sql =
      rowid
          ? mv_format(
                ctx,
                "%s t.%s IN (SELECT k0 %s AND k0 < ?2 UNION ALL SELECT -1 WHERE ?3 AND -1 < ?2) UNION ALL %s t.%s >= ?2",
                select, rowid, entries, select, rowid)
          : mv_format(
                ctx,
                "SELECT %s FROM (SELECT %s %s GROUP BY %s) AS _mv_keys CROSS JOIN %s AS t ON %s WHERE %s",
                columns, key_list(ctx, &table->key, "k%d", ", "), entries,
                key_list(ctx, &table->key, "k%d COLLATE \"%w\"", ", "), source,
                key_list(ctx, &table->key, "_mv_keys.k%d COLLATE \"%w\" = t.%s", " AND "),
                condition);
  return mv_prepare(ctx, sql,
                    MV_BIND(mv_int(followed->then.last_entry), mv_int(appends.from),
                            mv_int(!followed->then.has_minus_one)));
}

bool mv_any_written_row(MvCtx *ctx, const MvFollowed *followed, const char *condition) {
  /* Past this, one pass over the table or its index is cheaper than a lookup for each entry. */
  enum { ROWS_FOR_EACH_ENTRY = 100 };
  bool too_many =
      !followed->before && followed->entries > followed->then.row_count / ROWS_FOR_EACH_ENTRY;
  sqlite3_stmt *stmt =
      followed->doubt || too_many
          ? mv_prepare(ctx,
                       mv_format(ctx, "SELECT 1 FROM %s AS t WHERE %s", source_sql(ctx, followed),
                                 condition),
                       NULL)
          : select_written_rows(ctx, followed, find_appends(ctx, followed), "1", condition);
  bool found = mv_step(ctx, stmt);
  mv_release(ctx, stmt);
  return found;
}

void mv_read_changes(MvCtx *ctx, MvFollowed *followed, MvWorkspace *workspace) {
  followed->before = mv_spool_new(workspace, true);
  followed->after = mv_spool_new(workspace, true);
  if (!followed->before || !followed->after) return;
  Appends appends = find_appends(ctx, followed);
  if (followed->now.last_entry != followed->then.last_entry)
    read_rows_before(ctx, followed, appends);
  const char *rowid = followed->table->rowid;
  const char *columns = mv_format(ctx, "%s%s", needed_columns(ctx, followed, false),
                                  rowid ? mv_format(ctx, "t.%s", rowid) : "0");
  sqlite3_stmt *stmt = select_written_rows(ctx, followed, appends, columns, "1");
  MvRows *rows = mv_statement_rows(ctx, stmt, followed->table->base.shape.count);
  while (mv_next(rows)) mv_spool_add_row(followed->after, rows->row, rows->width, rows->id);
  mv_release(ctx, stmt);
  followed->now.row_count =
      followed->then.row_count + followed->after->count - followed->before->count;
}
