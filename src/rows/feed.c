#include "rows/feed.h"

#include "base/connection.h"
#include "base/sql.h"
#include "base/vtab.h"

#define FEED_POINTER "mvmod rows"

/* A virtual table's columns are fixed, so each shape gets a module. They are never removed:
 * removing one can abort the caller's statement. */
typedef struct Feed {
  const char *name;
  const char *declaration;
  int width;
} Feed;

typedef struct Feeds {
  MvCtx memory;
  Feed **items;
  int count;
} Feeds;

typedef struct FeedCursor {
  sqlite3_vtab_cursor base;
  MvRows *rows;
  int64_t position;
  bool at_end;
} FeedCursor;

static int feed_connect(sqlite3 *db, void *feed, int argc, const char *const *argv,
                        sqlite3_vtab **table, char **error) {
  (void)argc, (void)argv, (void)error;
  sqlite3_vtab_config(db, SQLITE_VTAB_DIRECTONLY);
  return mv_vtab_connect(db, ((Feed *)feed)->declaration, feed, table);
}

/* The hidden columns are the stream, the values for its seek(), the id and the ordinal. */
static int feed_best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
  const Feed *feed = ((MvVtab *)table)->data;
  unsigned given = 0;
  for (int i = 0; i < info->nConstraint; i++) {
    int argument = info->aConstraint[i].iColumn - feed->width;
    if (info->aConstraint[i].iColumn < 0 || argument < 0 || argument > MV_FEED_KEYS ||
        given >> argument & 1)
      continue;
    if (!info->aConstraint[i].usable) return SQLITE_CONSTRAINT;
    given |= 1U << argument;
    info->aConstraintUsage[i].argvIndex = argument + 1;
    info->aConstraintUsage[i].omit = 1;
  }
  info->estimatedRows = given > 1 ? 10 : 100000;
  info->estimatedCost = (double)info->estimatedRows;
  bool has_no_gaps = (given & (given + 1)) == 0;
  return given && has_no_gaps ? SQLITE_OK : SQLITE_CONSTRAINT;
}

static int feed_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor) {
  (void)table;
  return mv_vtab_open(sizeof(FeedCursor), cursor);
}

static int feed_close(sqlite3_vtab_cursor *cursor) {
  sqlite3_free(cursor);
  return SQLITE_OK;
}

static int feed_next(sqlite3_vtab_cursor *base) {
  FeedCursor *cursor = (FeedCursor *)base;
  cursor->position++;
  cursor->at_end = !mv_next(cursor->rows);
  return cursor->at_end && cursor->rows ? mv_vtab_report(base->pVtab, cursor->rows->ctx)
                                        : SQLITE_OK;
}

static int feed_filter(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int argc,
                       sqlite3_value **argv) {
  (void)plan, (void)plan_text;
  FeedCursor *cursor = (FeedCursor *)base;
  cursor->rows = sqlite3_value_pointer(argv[0], FEED_POINTER);
  cursor->position = 0;
  MvValue values[MV_FEED_KEYS];
  for (int i = 1; i < argc; i++)
    if (!mv_value_read(argv[i], &values[i - 1])) return SQLITE_NOMEM;
  mv_restart(cursor->rows, values);
  return feed_next(base);
}

static int feed_eof(sqlite3_vtab_cursor *cursor) {
  return ((FeedCursor *)cursor)->at_end;
}

static int feed_column(sqlite3_vtab_cursor *cursor, sqlite3_context *result, int column) {
  const MvRows *rows = ((FeedCursor *)cursor)->rows;
  if (column < rows->width)
    mv_value_result(result, &rows->row[column], SQLITE_TRANSIENT);
  else if (column > rows->width + MV_FEED_KEYS)
    sqlite3_result_int64(result,
                         column == rows->width + MV_FEED_KEYS + 1 ? rows->id : rows->ordinal);
  return SQLITE_OK;
}

static int feed_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
  *rowid = ((FeedCursor *)cursor)->position;
  return SQLITE_OK;
}

static const sqlite3_module feed_module = {.xConnect = feed_connect,
                                           .xBestIndex = feed_best_index,
                                           .xDisconnect = mv_vtab_disconnect,
                                           .xOpen = feed_open,
                                           .xClose = feed_close,
                                           .xFilter = feed_filter,
                                           .xNext = feed_next,
                                           .xEof = feed_eof,
                                           .xColumn = feed_column,
                                           .xRowid = feed_rowid};

static void close_feeds(void *feeds) {
  mv_close(&((Feeds *)feeds)->memory);
}

static const char *add_feed(MvCtx *ctx, Feeds *feeds, const char *declaration, int width) {
  MvCtx *memory = &feeds->memory;
  Feed *feed = mv_alloc(memory, sizeof *feed);
  if (feed)
    *feed =
        (Feed){mv_format(memory, "_mv_feed%d", feeds->count), mv_copy(memory, declaration), width};
  if (feed && mv_ok(memory) &&
      sqlite3_create_module(ctx->db, feed->name, &feed_module, feed) != SQLITE_OK)
    mv_fail_memory(memory);
  if (mv_ok(memory)) MV_APPEND(memory, feeds->items, feeds->count, feed);
  if (feed && mv_ok(memory)) return feed->name;
  mv_clear_error(memory);
  mv_fail_memory(ctx);
  return "";
}

/* A declared type can hold words that mean something else to a virtual table, such as HIDDEN. */
static const char *feed_declaration(MvCtx *ctx, const MvShape *shape) {
  MvShape plain = {0};
  for (int i = 0; i < shape->count; i++) {
    MvColumn column = shape->columns[i];
    column.type = mv_affinity_type(column.affinity);
    MV_APPEND(ctx, plain.columns, plain.count, column);
  }
  _Static_assert(MV_FEED_KEYS == 6, "a column for each");
  return mv_format(
      ctx,
      "CREATE TABLE x(%s%s_mv_rows HIDDEN, _mv_1 HIDDEN, _mv_2 HIDDEN, _mv_3 HIDDEN, _mv_4 HIDDEN, _mv_5 HIDDEN, _mv_6 HIDDEN, _mv_id HIDDEN, _mv_ordinal HIDDEN)",
      mv_shape_definition(ctx, &plain), plain.count > 0 ? ", " : "");
}

const char *mv_feed(MvCtx *ctx, const MvShape *shape) {
  Feeds *feeds = mv_attachment(ctx, &feed_module, sizeof *feeds, close_feeds);
  const char *declaration = feed_declaration(ctx, shape);
  if (!mv_ok(ctx)) return "";
  for (int i = 0; i < feeds->count; i++)
    if (strcmp(feeds->items[i]->declaration, declaration) == 0) return feeds->items[i]->name;
  return add_feed(ctx, feeds, declaration, shape->count);
}

void mv_feed_bind(MvCtx *ctx, sqlite3_stmt *stmt, int parameter, MvRows *rows) {
  if (mv_ok(ctx)) mv_check_rc(ctx, sqlite3_bind_pointer(stmt, parameter, rows, FEED_POINTER, NULL));
}
