#include "catalog/quoted_names.h"

#include "base/json.h"
#include "base/sql.h"
#include "catalog/format.h"
#include "sql/checks.h"
#include "trust/inner_names.h"
#include "trust/quoted.h"

typedef struct WatchedName {
  const char *key;  /* as it is saved */
  const char *loss; /* if it names no column now, the error to give should it once have */
} WatchedName;

typedef struct WatchedNames {
  WatchedName *items;
  int count;
} WatchedNames;

static WatchedNames watched_names(MvCtx *ctx, const char *sql) {
  WatchedNames names = {0};
  MvQuotedWords words = mv_quoted_words_below(ctx, sql);
  for (int i = 0; i < words.count; i++) {
    const MvQuotedWord *word = &words.items[i];
    WatchedName name = {.key = mv_format(ctx, "\"%w\".\"%w\"", word->view, word->word)};
    if (word->is_string)
      name.loss = mv_format(
          ctx,
          "no such column: \"%w\" in the plain view '%s', where SQLite would now take it for a string; restore the column, or redefine that view",
          word->word, word->view);
    MV_APPEND(ctx, names.items, names.count, name);
  }
  MvInnerNames inner = mv_inner_names(ctx, sql);
  for (int i = 0; i < inner.count; i++) {
    const MvInnerName *column = &inner.items[i];
    WatchedName name = {.key = mv_format(ctx, "\"%w\" of \"%w\"", column->column, column->table)};
    if (column->is_missing)
      name.loss = mv_format(
          ctx,
          "no such column: %s.%s, which a subquery read, and would now look for in the query around it; restore the column, or correct or qualify the name",
          column->table, column->column);
    MV_APPEND(ctx, names.items, names.count, name);
  }
  return names;
}

static MvNames saved_quoted_names(MvCtx *ctx, const char *table, int64_t id) {
  sqlite3_stmt *row = mv_catalog_prepare(
      ctx, mv_format(ctx, "SELECT quoted_names FROM main.%s WHERE id = ?1", table),
      MV_BIND(mv_int(id)));
  const char *saved = mv_step(ctx, row) ? mv_column_text(ctx, row, 0) : NULL;
  mv_release(ctx, row);
  return mv_json_read_names(ctx, saved);
}

/* A name that is lost stays on record, so that saving never accepts the loss. */
void mv_quoted_names_save(MvCtx *ctx, const char *table, int64_t id, const char *sql) {
  WatchedNames watched = watched_names(ctx, sql);
  if (watched.count == 0) return;
  MvNames saved = saved_quoted_names(ctx, table, id);
  MvNames names = {0};
  bool has_new = false;
  for (int i = 0; i < watched.count; i++) {
    const WatchedName *name = &watched.items[i];
    bool is_saved = mv_names_find(&saved, name->key) >= 0;
    if (is_saved || !name->loss) MV_APPEND(ctx, names.items, names.count, name->key);
    has_new |= !is_saved && !name->loss;
  }
  if (has_new)
    mv_exec(ctx, mv_format(ctx, "UPDATE main.%s SET quoted_names = ?2 WHERE id = ?1", table),
            MV_BIND(mv_int(id), mv_text(mv_json_names(ctx, &names))));
}

void mv_quoted_names_require(MvCtx *ctx, const char *table, int64_t id, const char *sql) {
  WatchedNames watched = id ? watched_names(ctx, sql) : (WatchedNames){0};
  bool may_be_lost = false;
  for (int i = 0; i < watched.count; i++) may_be_lost |= watched.items[i].loss != NULL;
  MvNames saved = may_be_lost ? saved_quoted_names(ctx, table, id) : (MvNames){0};
  for (int i = 0; i < watched.count; i++)
    if (watched.items[i].loss && mv_names_find(&saved, watched.items[i].key) >= 0)
      mv_fail(ctx, "%s", watched.items[i].loss);
}

/* A query that holds a check's own SQL and names its inputs will do for the whole of it. */
void mv_quoted_names_adopt(MvCtx *ctx) {
  sqlite3_stmt *reader = mv_prepare(ctx, MV_SQL_READERS_TO_ADOPT, NULL);
  while (mv_step(ctx, reader)) {
    MvCtx trial = mv_child(ctx);
    mv_quoted_names_save(&trial, mv_column_word(&trial, reader, 0), sqlite3_column_int64(reader, 1),
                         mv_column_word(&trial, reader, 2));
    mv_tried(ctx, &trial);
  }
  mv_release(ctx, reader);
}
