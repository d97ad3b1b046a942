#include "watermark/source_record.h"

#include "base/sql.h"
#include "catalog/format.h"
#include "sql/window.h"

#include <stdlib.h>

/* The catalog may have been edited into anything, and these numbers get added up. */
static int64_t bounded_count(int64_t count) {
  return count & ((INT64_C(1) << 40) - 1);
}

static const char *head_text(MvCtx *ctx, const MvBucketTally *tally) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (int i = 0; i < tally->head_count; i++)
    sqlite3_str_appendf(text, "%lld %lld ", (sqlite3_int64)tally->head[i].position,
                        (sqlite3_int64)tally->head[i].rows);
  return mv_finish(ctx, text);
}

static void read_head(MvBucketTally *tally, const char *text) {
  while (tally->head_count < MV_HEAD_SIZE) {
    char *end = NULL;
    int64_t position = strtoll(text, &end, 10);
    int64_t rows = bounded_count(strtoll(end, &end, 10));
    if (rows == 0) return;
    tally->head[tally->head_count++] = (MvHeadRows){.position = position, .rows = rows};
    text = end;
  }
}

static void load_tallies(MvCtx *ctx, MvTallies *tallies, const MvValue *key) {
  sqlite3_stmt *stmt = mv_prepare(ctx, MV_SQL_LOAD_TALLIES, key);
  while (mv_step(ctx, stmt)) {
    MvBucketTally tally = {.rank = sqlite3_column_int64(stmt, 0),
                           .bucket = mv_column_point(ctx, stmt, 1),
                           .rows = bounded_count(sqlite3_column_int64(stmt, 2)),
                           .first_rowid = sqlite3_column_int64(stmt, 3),
                           .is_saved = true};
    read_head(&tally, mv_column_word(ctx, stmt, 4));
    if (tally.head_count > 0 && mv_point_is_dated(&tally.bucket))
      MV_APPEND(ctx, tallies->items, tallies->count, tally);
  }
  mv_release(ctx, stmt);
}

MvSourceRecord mv_source_record_load(MvCtx *ctx, const MvView *view, const char *source) {
  MvSourceRecord record = {0};
  if (!view->published.query || mv_catalog_is_old(ctx)) return record;
  const MvValue *key = MV_BIND(mv_int(view->id), mv_text(source));
  sqlite3_stmt *stmt = mv_prepare(ctx, MV_SQL_LOAD_SOURCE_RECORD, key);
  if (mv_step(ctx, stmt))
    record = (MvSourceRecord){.exists = true,
                              .rowid = sqlite3_column_int64(stmt, 0),
                              .tallies.is_complete = sqlite3_column_type(stmt, 1) != SQLITE_NULL,
                              .older_rows = bounded_count(sqlite3_column_int64(stmt, 1)),
                              .since_rebuild = sqlite3_column_int(stmt, 2)};
  mv_release(ctx, stmt);
  if (record.tallies.is_complete) load_tallies(ctx, &record.tallies, key);
  return record;
}

static void save_tally(MvCtx *parent, const MvView *view, const char *source,
                       const MvBucketTally *tally) {
  if (!mv_ok(parent)) return;
  MvCtx ctx = mv_child(parent);
  MvValue value = mv_point_value(&ctx, &tally->bucket);
  mv_exec(&ctx, "REPLACE INTO main._mv_tallies VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
          MV_BIND(mv_int(view->id), mv_text(source), mv_int(tally->rank), value,
                  mv_int(tally->rows), mv_int(tally->first_rowid),
                  mv_text(head_text(&ctx, tally))));
  mv_join(parent, &ctx);
}

void mv_source_record_save(MvCtx *ctx, const MvView *view, const char *source,
                           const MvSourceRecord *record, const MvSourceRecord *old) {
  const MvTallies *tallies = &record->tallies;
  MvValue id = mv_int(view->id);
  mv_exec(ctx, "REPLACE INTO main._mv_source_records VALUES (?1, ?2, ?3, ?4, ?5)",
          MV_BIND(id, mv_text(source), mv_int(record->rowid),
                  tallies->is_complete ? mv_int(record->older_rows) : mv_null(),
                  mv_int(record->since_rebuild)));
  for (int i = 0; i < old->tallies.count; i++)
    if (!mv_tallies_find(tallies, old->tallies.items[i].rank))
      mv_exec(ctx, "DELETE FROM main._mv_tallies WHERE view_id = ?1 AND source = ?2 AND rank = ?3",
              MV_BIND(id, mv_text(source), mv_int(old->tallies.items[i].rank)));
  for (int i = 0; i < tallies->count; i++)
    if (!tallies->items[i].is_saved) save_tally(ctx, view, source, &tallies->items[i]);
}
