/* SQLite sets up a trigger's registers and cursors for each write, even if its WHEN is false. So
 * the two triggers that an append meets are kept short, and the log's own trigger does the rest.
 *
 * For t(id INTEGER PRIMARY KEY, a, b), of which a is read, they are these in short. Each writes an
 * entry (kind, detail, k0, c1).
 *
 *   insert  BEFORE INSERT WHEN <no append>   FREE or TAKEN, <largest rowid>, NEW.rowid, <a there>
 *   arrive  AFTER INSERT WHEN <not above the mark>   ARRIVED, NULL, NEW.rowid
 *   update  BEFORE UPDATE OF a               UPDATED, NULL, OLD.rowid, OLD.a
 *   delete  BEFORE DELETE                    LEAVING, <rowid below>, OLD.rowid, OLD.a
 *   move    BEFORE UPDATE OF id, rowid, ...  the entries of delete and of insert */
#include "capture/triggers.h"

#include "base/sql.h"
#include "capture/clashes.h"
#include "capture/log_table.h"
#include "capture/unique.h"

typedef struct LogWriter {
  MvCtx *ctx;
  const MvTrackedTable *table;
  const char *columns;
  MvLogLayout log;
  const char *source; /* quoted */
} LogWriter;

typedef struct Trigger {
  const char *role;
  const char *event;
  const char *when; /* or NULL */
  const char *body;
} Trigger;

static void create_trigger(const LogWriter *writer, Trigger trigger) {
  MvCtx *ctx = writer->ctx;
  const char *when = trigger.when ? mv_format(ctx, " WHEN %s", trigger.when) : "";
  mv_script(ctx, mv_format(ctx, "CREATE TRIGGER main.%s %s ON %s%s BEGIN %s END",
                           mv_trigger_name(ctx, writer->log.id, trigger.role), trigger.event,
                           writer->source, when, trigger.body));
}

static void drop_triggers(MvCtx *ctx, int64_t id) {
  MvNames names = mv_select_names(
      ctx,
      "SELECT name FROM main.sqlite_master WHERE type = 'trigger' AND name GLOB '_mv_track_' || ?1 || '_*'",
      MV_BIND(mv_int(id)));
  for (int i = 0; i < names.count; i++)
    mv_script(ctx, mv_format(ctx, "DROP TRIGGER main.\"%w\"", names.items[i]));
}

/* The start of a statement that adds entries. */
static const char *insert_entries(const LogWriter *writer) {
  MvCtx *ctx = writer->ctx;
  return mv_format(ctx, "INSERT INTO %s(kind, detail, %s%s)", writer->log.name,
                   mv_names_join(ctx, &writer->log.keys, "%s", ", "),
                   mv_names_join(ctx, &writer->log.values, ", %s", ""));
}

/* The logged columns of the row called `row`, each after a comma. */
static const char *logged_values(const LogWriter *writer, const char *row) {
  sqlite3_str *values = sqlite3_str_new(NULL);
  for (int i = 0; i < writer->log.sources.count; i++)
    sqlite3_str_appendf(values, ", %s.\"%w\"", row, writer->log.sources.items[i]);
  return mv_finish(writer->ctx, values);
}

/* Its key and those columns. */
static const char *row_values(const LogWriter *writer, const char *row) {
  const MvStrings *key = &writer->table->key.terms;
  sqlite3_str *values = sqlite3_str_new(NULL);
  for (int i = 0; i < key->count; i++) sqlite3_str_appendf(values, ", %s.%s", row, key->items[i]);
  sqlite3_str_appendall(values, logged_values(writer, row));
  return mv_finish(writer->ctx, values);
}

/* The largest rowid under that of `row`, or of all if `row` is NULL. It costs less than max(). */
static const char *rowid_below(const LogWriter *writer, const char *row) {
  MvCtx *ctx = writer->ctx;
  const char *rowid = writer->table->rowid;
  if (!rowid) return "NULL";
  const char *where = row ? mv_format(ctx, " WHERE _mv_below.%s < %s.%s", rowid, row, rowid) : "";
  return mv_format(ctx, "(SELECT %s FROM %s AS _mv_below%s ORDER BY 1 DESC)", rowid, writer->source,
                   where);
}

static const char *log_leaving_row(const LogWriter *writer) {
  return mv_format(writer->ctx, "%s VALUES (%d, %s%s);", insert_entries(writer), MV_ENTRY_LEAVING,
                   rowid_below(writer, "OLD"), row_values(writer, "OLD"));
}

static const char *log_unknown(const LogWriter *writer, const char *condition) {
  return mv_format(writer->ctx, "INSERT INTO %s(kind) SELECT %d WHERE %s;", writer->log.name,
                   MV_ENTRY_UNKNOWN, condition);
}

/* For a row that is about to arrive at a key: what is there. */
static const char *log_announcement(const LogWriter *writer) {
  _Static_assert(MV_ENTRY_FREE == 0 && MV_ENTRY_TAKEN == 1, "NOT NULL gives the kind");
  MvCtx *ctx = writer->ctx;
  const MvTrackedTable *table = writer->table;
  const char *source = writer->source;
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendf(sql, "%s SELECT %s.%s NOT NULL, %s", insert_entries(writer), source,
                      table->key.terms.items[0], rowid_below(writer, NULL));
  for (int i = 0; i < table->key.terms.count; i++) {
    const char *term = mv_new_term_sql(ctx, table, &table->key, i);
    /* The key that is there may be spelled differently, as 'A' is from 'a' under NOCASE. */
    if (table->rowid)
      sqlite3_str_appendf(sql, ", %s", term);
    else
      sqlite3_str_appendf(sql, ", coalesce(%s.%s, %s)", source, table->key.terms.items[i], term);
  }
  const char *same_key = table->rowid
                             ? mv_format(ctx, "%s.%s = NEW.%s", source, table->rowid, table->rowid)
                             : mv_clash_sql(ctx, table, &table->key);
  sqlite3_str_appendf(sql, "%s FROM (SELECT 1 AS _mv_one) LEFT JOIN %s ON %s;",
                      logged_values(writer, source), source, same_key);
  const char *unforeseen = mv_unforeseen_sql(ctx, table, &table->key);
  if (unforeseen) sqlite3_str_appendf(sql, " %s", log_unknown(writer, unforeseen));
  return mv_finish(ctx, sql);
}

static bool is_other_unique(const MvTrackedTable *table, const MvTableIndex *index) {
  return index->unique && (table->rowid || !index->primary);
}

/* Whether the new row may displace another from the index. */
static const char *may_displace(const LogWriter *writer, const MvIndex *index) {
  MvCtx *ctx = writer->ctx;
  MvNames inputs = mv_index_inputs(ctx, writer->table, index);
  const char *unforeseen = mv_unforeseen_sql(ctx, writer->table, index);
  const char *query = mv_format(ctx, "SELECT 1 FROM %s WHERE %s", writer->source,
                                mv_clash_sql(ctx, writer->table, index));
  if (unforeseen) query = mv_format(ctx, "SELECT %s OR EXISTS (%s)", unforeseen, query);
  return mv_droppable_sql(ctx, &inputs, "new", query);
}

static const char *log_displaced_row(const LogWriter *writer, const MvIndex *index) {
  MvCtx *ctx = writer->ctx;
  const MvTrackedTable *table = writer->table;
  const char *source = writer->source;
  MvNames inputs = mv_index_inputs(ctx, table, index);
  const char *clash = mv_clash_sql(ctx, table, index);
  sqlite3_str *sql = sqlite3_str_new(NULL);
  sqlite3_str_appendf(sql, "%s SELECT %d, %s%s FROM %s AS _mv_row", insert_entries(writer),
                      MV_ENTRY_LEAVING, rowid_below(writer, "_mv_row"),
                      row_values(writer, "_mv_row"), source);
  for (int i = 0; i < table->key.terms.count; i++) {
    const char *term = table->key.terms.items[i];
    const char *query = mv_format(ctx, "SELECT %s FROM %s WHERE %s", term, source, clash);
    sqlite3_str_appendf(sql, " %s _mv_row.%s COLLATE \"%w\" = %s", i ? "AND" : "WHERE", term,
                        table->key.collations.items[i],
                        mv_droppable_sql(ctx, &inputs, "new", query));
  }
  sqlite3_str_appendall(sql, ";");
  const char *unforeseen = mv_unforeseen_sql(ctx, table, index);
  if (unforeseen) {
    const char *query = mv_format(ctx, "SELECT %s", unforeseen);
    sqlite3_str_appendf(sql, " %s",
                        log_unknown(writer, mv_droppable_sql(ctx, &inputs, "new", query)));
  }
  return mv_finish(ctx, sql);
}

/* A rowid that is still to be chosen shows as -1, so that one counts only if such a row exists. */
static const char *is_no_append(const LogWriter *writer) {
  const char *rowid = writer->table->rowid;
  return mv_format(
      writer->ctx,
      "CASE NEW.%s WHEN -1 THEN EXISTS (SELECT 1 FROM %s WHERE %s = -1) ELSE NEW.%s <= %s END",
      rowid, writer->source, rowid, rowid, rowid_below(writer, NULL));
}

static void create_insert_triggers(const LogWriter *writer) {
  MvCtx *ctx = writer->ctx;
  const MvTrackedTable *table = writer->table;
  Trigger insert = {"insert", "BEFORE INSERT", .when = table->rowid ? is_no_append(writer) : NULL,
                    .body = log_announcement(writer)};
  for (int i = 0; i < table->index_count; i++) {
    const MvIndex *index = &table->indexes[i].parts;
    if (!is_other_unique(table, &table->indexes[i])) continue;
    if (insert.when)
      insert.when = mv_format(ctx, "%s OR %s", insert.when, may_displace(writer, index));
    insert.body = mv_format(ctx, "%s %s", insert.body, log_displaced_row(writer, index));
  }
  create_trigger(writer, insert);
  if (!table->rowid) return;
  const char *log = writer->log.name;
  create_trigger(
      writer, (Trigger){"arrive", "AFTER INSERT",
                        .when = mv_format(ctx, "NEW.%s <= (SELECT k0 FROM %s)", table->rowid, log),
                        .body = mv_format(ctx, "INSERT INTO %s(kind, k0) VALUES (%d, NEW.%s);", log,
                                          MV_ENTRY_ARRIVED, table->rowid)});
}

/* SQLite does not resolve the names after OF, so they keep no column from being dropped. */
static const char *update_of(MvCtx *ctx, const MvNames *columns) {
  return mv_format(ctx, "BEFORE UPDATE OF %s", mv_names_join(ctx, columns, "\"%w\"", ", "));
}

static void create_update_trigger(const LogWriter *writer) {
  MvCtx *ctx = writer->ctx;
  const MvTrackedTable *table = writer->table;
  const MvShape *shape = &table->base.shape;
  MvNames read = {0};
  for (int i = 0; i < shape->count; i++)
    if (mv_is_read(writer->columns, i)) mv_names_add(ctx, &read, shape->columns[i].name);
  mv_add_generating_columns(ctx, table, &read);
  if (read.count == 0) return;
  create_trigger(writer,
                 (Trigger){"update",
                           read.count == shape->count ? "BEFORE UPDATE" : update_of(ctx, &read),
                           .body = mv_format(ctx, "%s VALUES (%d, NULL%s);", insert_entries(writer),
                                             MV_ENTRY_UPDATED, row_values(writer, "OLD"))});
}

/* For an update of the key. */
static void create_move_trigger(const LogWriter *writer) {
  MvCtx *ctx = writer->ctx;
  const MvTrackedTable *table = writer->table;
  const char *rowid = table->rowid;
  MvNames columns = mv_index_inputs(ctx, table, &table->key);
  if (rowid) {
    if (table->base.rowid_column >= 0)
      mv_names_add(ctx, &columns, table->base.shape.columns[table->base.rowid_column].name);
    mv_names_add(ctx, &columns, "rowid");
    mv_names_add(ctx, &columns, "_rowid_");
    mv_names_add(ctx, &columns, "oid");
  }
  create_trigger(
      writer, (Trigger){"move", update_of(ctx, &columns),
                        .when = rowid ? mv_format(ctx, "NEW.%s IS NOT OLD.%s", rowid, rowid) : NULL,
                        .body = mv_format(ctx, "%s %s", log_leaving_row(writer),
                                          log_announcement(writer))});
}

/* Whether the update changes one of the columns. */
static const char *changes_any(MvCtx *ctx, const MvNames *columns) {
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < columns->count; i++)
    sqlite3_str_appendf(sql, "%s NEW.\"%w\" COLLATE BINARY IS NOT OLD.\"%w\"", i ? " OR" : "SELECT",
                        columns->items[i], columns->items[i]);
  const char *inner = mv_droppable_sql(ctx, columns, "new", mv_finish(ctx, sql));
  return mv_droppable_sql(ctx, columns, "old", mv_format(ctx, "SELECT %s", inner));
}

/* One for each index, so that an update needs no function or collation but those of the indexes
 * that it touches. It logs the row itself too: a trigger of the user's may be moving it into the
 * way of a REPLACE whose own triggers have already looked. Naming the columns in NEW also makes
 * SQLite load them; otherwise it computes a generated column from NULL for each that is not being
 * set. */
static void create_unique_trigger(const LogWriter *writer, int number) {
  MvCtx *ctx = writer->ctx;
  const MvIndex *index = &writer->table->indexes[number].parts;
  MvNames inputs = mv_index_inputs(ctx, writer->table, index);
  if (inputs.count == 0) return;
  const char *own_row = mv_format(ctx, "%s SELECT %d, %d%s WHERE %s;", insert_entries(writer),
                                  inputs.count > 1 ? MV_ENTRY_REKEYED : MV_ENTRY_UPDATED, number,
                                  row_values(writer, "OLD"), changes_any(ctx, &inputs));
  create_trigger(writer, (Trigger){mv_format(ctx, "unique%d", number), update_of(ctx, &inputs),
                                   .body = mv_format(ctx, "%s %s", own_row,
                                                     log_displaced_row(writer, index))});
}

/* Whether OLD would make SQLite call a function of the host's, which a DELETE does not otherwise
 * need. For a column past the 32nd, SQLite loads every column. */
static bool old_row_needs_host(const LogWriter *writer) {
  enum { COLUMNS_LOADED_SINGLY = 32 };
  const MvTrackedTable *table = writer->table;
  for (int i = 0; i < table->base.shape.count && table->computed_by_host.count > 0; i++) {
    bool is_named =
        mv_is_logged(writer->columns, i) || (!table->rowid && mv_key_position(table, i) >= 0);
    const char *name = table->base.shape.columns[i].name;
    if (is_named &&
        (i >= COLUMNS_LOADED_SINGLY || mv_names_find(&table->computed_by_host, name) >= 0))
      return true;
  }
  return false;
}

void mv_install_log(MvCtx *ctx, const MvTrackedTable *table, int64_t id, const char *columns) {
  LogWriter writer = {.ctx = ctx,
                      .table = table,
                      .columns = columns,
                      .log = mv_log_layout(ctx, table, id, columns),
                      .source = mv_format(ctx, "\"%w\"", table->base.object.name)};
  drop_triggers(ctx, id);
  mv_make_log_table(ctx, &writer.log);
  create_insert_triggers(&writer);
  create_update_trigger(&writer);
  create_move_trigger(&writer);
  for (int i = 0; i < table->index_count; i++)
    if (is_other_unique(table, &table->indexes[i])) create_unique_trigger(&writer, i);
  create_trigger(&writer,
                 (Trigger){"delete", "BEFORE DELETE",
                           .body = old_row_needs_host(&writer) ? log_unknown(&writer, "1")
                                                               : log_leaving_row(&writer)});
  /* Last, so that a trigger above that is dropped and made again gets another row of the schema
   * table, which the fingerprint shows. */
  mv_bound_log(ctx, table, &writer.log);
}
