#include "refresh/key.h"

#include "base/feed.h"
#include "base/sql.h"
#include "query/vet.h"

#include <stdlib.h>

struct MvKeyWatch {
  MvRun *run;
  int width;
  int *columns;
  MvCollation *collations;
  MvValue *key;
  MvKeys *keys;
};

MvKeyWatch *mv_key_watch(MvRun *run) {
  MvCtx *ctx = run->ctx;
  const MvUniqueKey *key = &run->key;
  size_t width = (size_t)key->terms.count;
  MvKeyWatch *watch = width > 0 && !key->index && run->slice.kind != MV_RUN_UNCHANGED
                          ? mv_alloc(ctx, sizeof *watch)
                          : NULL;
  if (!watch) return NULL;
  *watch = (MvKeyWatch){run,
                        (int)width,
                        mv_alloc(ctx, sizeof(int) * width),
                        mv_alloc(ctx, sizeof(MvCollation) * width),
                        mv_alloc(ctx, sizeof(MvValue) * width),
                        mv_keys_new(run->workspace)};
  for (int i = 0; i < watch->width && mv_ok(ctx); i++) {
    watch->columns[i] = mv_shape_find(&run->shape, key->columns.items[i]);
    /* Under a custom collation only exact repeats are found here. The index finds the rest. */
    watch->collations[i] = mv_collation_of(key->collations.items[i]);
  }
  return mv_ok(ctx) ? watch : NULL;
}

static const char *describe_values(MvCtx *ctx, const MvValue *values, int count) {
  MvStrings described = {0};
  for (int i = 0; i < count; i++)
    MV_APPEND(ctx, described.items, described.count, mv_value_describe(ctx, &values[i]));
  return mv_strings_join(ctx, &described, "%s", ", ");
}

void mv_key_watch_row(MvKeyWatch *watch, const MvValue *row) {
  MvRun *run = watch->run;
  int null_at = -1;
  for (int i = 0; i < watch->width; i++) {
    watch->key[i] = row[watch->columns[i]];
    if (watch->key[i].type == SQLITE_NULL) null_at = i;
  }
  if (null_at < 0)
    mv_keys_add(watch->keys, watch->key, watch->collations, watch->width);
  else if (run->view->mode == MV_MODE_INCREMENTAL)
    mv_fail(
        run->ctx,
        "the unique_key column '%s' is NULL in the row (%s); filter such rows out, or use coalesce()",
        run->key.columns.items[null_at], describe_values(run->ctx, row, run->shape.count));
}

void mv_key_watch_end(MvKeyWatch *watch) {
  if (!watch || mv_keys_repeated(watch->keys) == 0) return;
  MvRun *run = watch->run;
  /* A block is the better answer: it keeps every check's result, and lists the rows. */
  if (run->view->mode != MV_MODE_INCREMENTAL && mv_audit_blocks(&run->audit, run->settings.gate))
    return;
  MvCtx *ctx = run->reading;
  const MvUniqueKey *key = &run->key;
  const char *terms = mv_strings_join(ctx, &key->terms, "%s", ", ");
  const char *sql = mv_format(
      ctx,
      "WITH _mv_rows(%s) AS (%s) SELECT %s FROM _mv_rows WHERE %s GROUP BY %s HAVING count(*) > 1",
      mv_shape_list(ctx, &run->shape, "\"%w\""), run->query, terms,
      mv_strings_join(ctx, &key->terms, "%s NOT NULL", " AND "), terms);
  MvRows *repeated = mv_statement_rows(ctx, mv_compile(ctx, sql), watch->width);
  const char *values =
      mv_next(repeated) ? describe_values(ctx, repeated->row, watch->width) : "a value";
  mv_fail(
      ctx,
      "the unique_key (%s) is repeated: more than one row has %s; add columns to the key, or remove the duplicates",
      mv_names_join(ctx, &key->columns, "%s", ", "), values);
}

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
 * comparing, so that any collation, expression or condition of the index holds. */
static const char *pairing_sql(MvCtx *ctx, const MvRun *run, const MvUniqueKey *key) {
  MvStrings keys = {0};
  MvStrings equalities = {0};
  for (int i = 0; i < key->terms.count; i++) {
    MV_APPEND(ctx, keys.items, keys.count,
              mv_format(ctx, "%s AS _mv_key%d", key->terms.items[i], i));
    MV_APPEND(ctx, equalities.items, equalities.count,
              mv_format(ctx, "(%s) COLLATE \"%w\" = _mv_key%d", key->terms.items[i],
                        key->collations.items[i], i));
  }
  const char *name = run->view->name;
  const char *where = key->where ? key->where : "1";
  return mv_format(
      ctx,
      "SELECT _mv_ordinal, \"%w\".%s FROM (SELECT _mv_ordinal, %s FROM %s(?1) AS \"%w\" WHERE %s) CROSS JOIN main.\"%w\" WHERE %s AND (%s)",
      name, run->target->rowid, mv_strings_join(ctx, &keys, "%s", ", "), mv_feed(ctx, &run->shape),
      name, where, name, mv_strings_join(ctx, &equalities, "%s", " AND "), where);
}

/* A column of the key can be new to the table, or about to leave it. */
static bool key_spans_both_shapes(const MvRun *run, const MvUniqueKey *key) {
  for (int i = 0; i < key->columns.count; i++) {
    const char *column = key->columns.items[i];
    if (mv_shape_find(&run->shape, column) < 0 || mv_shape_find(&run->target->shape, column) < 0)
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

static void pair_by(MvRun *run, const MvUniqueKey *key) {
  if (!key_spans_both_shapes(run, key)) return;
  MvChanges *changes = &run->changes;
  MvCtx *ctx = run->reading;
  const char *sql = pairing_sql(ctx, run, key);
  /* An index's expressions come from the file, and here they run as plain text. */
  if (key->index) mv_vet_calls(ctx, sql);
  sqlite3_stmt *pairs = mv_prepare(ctx, sql, NULL);
  mv_feed_bind(ctx, pairs, 1,
               mv_spool_rows(ctx, changes->fresh, changes->width, MV_MARK_SAME | MV_MARK_PAIRED));
  if (run->reloads)
    count_updates(changes, ctx, pairs);
  else
    note_updates(changes, ctx, pairs);
}

bool mv_is_second_parent_key(const MvRun *run, const MvUniqueKey *key) {
  bool differs = key->columns.count != run->key.columns.count;
  for (int i = 0; i < key->columns.count; i++)
    differs |= mv_names_find(&run->key.columns, key->columns.items[i]) < 0;
  return key->referenced && differs;
}

void mv_pair_by_key(MvRun *run) {
  const MvChanges *changes = &run->changes;
  int64_t moved = mv_changes_moved(changes);
  if (mv_changes_added(changes) + moved == 0 || mv_changes_removed(changes) + moved == 0) return;
  pair_by(run, &run->key);
  /* A row that keeps a value that a foreign key refers to must not be deleted either. */
  for (int i = 0; i < run->target->key_count; i++)
    if (mv_is_second_parent_key(run, &run->target->keys[i])) pair_by(run, &run->target->keys[i]);
}
