#include "publish/pairing.h"

#include "base/sql.h"
#include "rows/feed.h"
#include "trust/vet.h"

#include <stdlib.h>

typedef struct StaleRow {
  int64_t rowid;
  int64_t ordinal;
} StaleRow;

static int compare_rowids(const void *a, const void *b) {
  int64_t left = ((const StaleRow *)a)->rowid;
  int64_t right = ((const StaleRow *)b)->rowid;
  return (left > right) - (left < right);
}

static StaleRow *sorted_stale_rows(MvCtx *ctx, const MvSpool *stale, size_t *count) {
  StaleRow *sorted = mv_alloc(ctx, sizeof *sorted * (size_t)stale->count);
  MvRows *rows = mv_spool_rows(ctx, stale, 0, MV_MARK_SAME);
  if (!sorted) return NULL;
  while (mv_next(rows)) sorted[(*count)++] = (StaleRow){rows->id, rows->ordinal};
  qsort(sorted, *count, sizeof *sorted, compare_rowids);
  return sorted;
}

/* Selects each fresh row's ordinal with the rowid of a stored row that has its key. SQLite does the
 * comparing, so that any collation, expression or condition of the index holds. For v(id):
 *   SELECT _mv_ordinal, "v".rowid
 *   FROM (SELECT _mv_ordinal, "id" AS _mv_key0 FROM feed(?1) AS "v" WHERE 1) CROSS JOIN main."v"
 *   WHERE ("id") COLLATE "BINARY" = _mv_key0 AND (1) */
static const char *pairing_sql(MvCtx *ctx, const MvWriter *writer, const MvUniqueKey *key) {
  MvStrings keys = {0};
  MvStrings equalities = {0};
  for (int i = 0; i < key->terms.count; i++) {
    MV_APPEND(ctx, keys.items, keys.count,
              mv_format(ctx, "%s AS _mv_key%d", key->terms.items[i], i));
    MV_APPEND(ctx, equalities.items, equalities.count,
              mv_format(ctx, "(%s) COLLATE \"%w\" = _mv_key%d", key->terms.items[i],
                        key->collations.items[i], i));
  }
  const char *name = writer->name;
  const char *where = key->where ? key->where : "1";
  return mv_format(
      ctx,
      "SELECT _mv_ordinal, \"%w\".%s FROM (SELECT _mv_ordinal, %s FROM %s(?1) AS \"%w\" WHERE %s) CROSS JOIN main.\"%w\" WHERE %s AND (%s)",
      name, writer->target->rowid, mv_strings_join(ctx, &keys, "%s", ", "),
      mv_feed(ctx, writer->shape), name, where, name,
      mv_strings_join(ctx, &equalities, "%s", " AND "), where);
}

/* A column of the key can be new to the table, or about to leave it. */
static bool key_spans_both_shapes(const MvWriter *writer, const MvUniqueKey *key) {
  for (int i = 0; i < key->columns.count; i++) {
    const char *column = key->columns.items[i];
    if (mv_shape_find(writer->shape, column) < 0 ||
        mv_shape_find(&writer->target->shape, column) < 0)
      return false;
  }
  return key->terms.count > 0;
}

static void count_updates(MvChanges *changes, MvCtx *ctx, sqlite3_stmt *pairs) {
  while (mv_step(ctx, pairs))
    changes->updated += !changes->fresh->marks[sqlite3_column_int64(pairs, 0)] &&
                        changes->updated < mv_changes_removed(changes) &&
                        changes->updated < mv_changes_added(changes);
}

static void note_updates(MvChanges *changes, MvCtx *ctx, sqlite3_stmt *pairs) {
  size_t count = 0;
  const StaleRow *sorted = sorted_stale_rows(ctx, changes->stale, &count);
  if (!changes->updates)
    changes->updates =
        mv_alloc(changes->fresh->workspace->ctx, sizeof(int64_t) * (size_t)changes->fresh->count);
  while (sorted && changes->updates && mv_step(ctx, pairs)) {
    int64_t ordinal = sqlite3_column_int64(pairs, 0);
    const StaleRow *stale = bsearch(&(StaleRow){sqlite3_column_int64(pairs, 1)}, sorted, count,
                                    sizeof *sorted, compare_rowids);
    uint8_t *mark = &changes->fresh->marks[ordinal];
    if (!stale || ((*mark | changes->stale->marks[stale->ordinal]) & MV_MARK_PAIRED)) continue;
    changes->updated += !(*mark | changes->stale->marks[stale->ordinal]);
    changes->updates[ordinal] = stale->rowid;
    *mark |= MV_MARK_PAIRED;
    changes->stale->marks[stale->ordinal] |= MV_MARK_PAIRED;
  }
}

static void pair_by(MvCtx *ctx, const MvWriter *writer, const MvUniqueKey *key) {
  if (!key_spans_both_shapes(writer, key)) return;
  MvChanges *changes = writer->changes;
  const char *sql = pairing_sql(ctx, writer, key);
  /* An index's expressions come from the file, and here they run as plain text. */
  if (key->index) mv_vet_calls(ctx, sql);
  sqlite3_stmt *pairs = mv_prepare(ctx, sql, NULL);
  mv_feed_bind(ctx, pairs, 1,
               mv_spool_rows(ctx, changes->fresh, changes->width, MV_MARK_SAME | MV_MARK_PAIRED));
  if (writer->changes->reloads)
    count_updates(changes, ctx, pairs);
  else
    note_updates(changes, ctx, pairs);
}

bool mv_is_second_parent_key(const MvWriter *writer, const MvUniqueKey *key) {
  bool differs = key->columns.count != writer->key->columns.count;
  for (int i = 0; i < key->columns.count; i++)
    differs |= mv_names_find(&writer->key->columns, key->columns.items[i]) < 0;
  return key->referenced && differs;
}

void mv_pair_by_key(MvCtx *ctx, const MvWriter *writer) {
  const MvChanges *changes = writer->changes;
  int64_t moved = mv_changes_moved(changes);
  if (mv_changes_added(changes) + moved == 0 || mv_changes_removed(changes) + moved == 0) return;
  pair_by(ctx, writer, writer->key);
  /* A row that keeps a value that a foreign key refers to must not be deleted either. */
  for (int i = 0; i < writer->target->key_count; i++)
    if (mv_is_second_parent_key(writer, &writer->target->keys[i]))
      pair_by(ctx, writer, &writer->target->keys[i]);
}
