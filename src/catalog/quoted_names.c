#include "catalog/quoted_names.h"

#include "base/json.h"
#include "base/sql.h"
#include "catalog/format.h"
#include "trust/quoted.h"

static const char *qualified_word(MvCtx *ctx, const MvQuotedWord *word) {
  return mv_format(ctx, "\"%w\".\"%w\"", word->view, word->word);
}

static MvNames saved_quoted_names(MvCtx *ctx, const char *table, int64_t id) {
  sqlite3_stmt *row = mv_catalog_prepare(
      ctx, mv_format(ctx, "SELECT quoted_names FROM main.%s WHERE id = ?1", table),
      MV_BIND(mv_int(id)));
  const char *saved = mv_step(ctx, row) ? mv_column_text(ctx, row, 0) : NULL;
  mv_release(ctx, row);
  return mv_json_read_names(ctx, saved);
}

/* A name that has become a string stays on record, so that saving never accepts the loss. */
void mv_quoted_names_save(MvCtx *ctx, const char *table, int64_t id, const char *sql) {
  MvQuotedWords words = mv_quoted_words_below(ctx, sql);
  if (words.count == 0) return;
  MvNames saved = saved_quoted_names(ctx, table, id);
  MvNames names = {0};
  bool has_new = false;
  for (int i = 0; i < words.count; i++) {
    const char *name = qualified_word(ctx, &words.items[i]);
    bool is_saved = mv_names_find(&saved, name) >= 0;
    if (is_saved || !words.items[i].is_string) MV_APPEND(ctx, names.items, names.count, name);
    has_new |= !is_saved && !words.items[i].is_string;
  }
  if (has_new)
    mv_exec(ctx, mv_format(ctx, "UPDATE main.%s SET quoted_names = ?2 WHERE id = ?1", table),
            MV_BIND(mv_int(id), mv_text(mv_json_names(ctx, &names))));
}

void mv_quoted_names_require(MvCtx *ctx, const char *table, int64_t id, const char *sql) {
  MvQuotedWords words = id ? mv_quoted_words_below(ctx, sql) : (MvQuotedWords){0};
  bool has_strings = false;
  for (int i = 0; i < words.count; i++) has_strings |= words.items[i].is_string;
  MvNames saved = has_strings ? saved_quoted_names(ctx, table, id) : (MvNames){0};
  for (int i = 0; i < words.count; i++) {
    const MvQuotedWord *word = &words.items[i];
    if (word->is_string && mv_names_find(&saved, qualified_word(ctx, word)) >= 0)
      mv_fail(
          ctx,
          "no such column: \"%w\" in the plain view '%s', where SQLite would now take it for a string; restore the column, or redefine that view",
          word->word, word->view);
  }
}

/* Only the plain views under a reader matter, so a query that merely names its inputs will do. */
void mv_quoted_names_adopt(MvCtx *ctx) {
  sqlite3_stmt *reader = mv_prepare(
      ctx,
      "SELECT '_mv_' || reader_kind || 's', reader_id, 'SELECT 1 FROM ' || group_concat(printf('\"%w\".\"%w\"', database, input)) FROM main._mv_inputs WHERE reader_kind IN ('view', 'check') GROUP BY 1, 2",
      NULL);
  while (mv_step(ctx, reader)) {
    MvCtx trial = mv_child(ctx);
    mv_quoted_names_save(&trial, mv_column_word(&trial, reader, 0), sqlite3_column_int64(reader, 1),
                         mv_column_word(&trial, reader, 2));
    mv_tried(ctx, &trial);
  }
  mv_release(ctx, reader);
}
