#include "publish/overwrite.h"

#include "capture/source.h"

#include <stdlib.h>

/* Below the first, pairing costs more than it saves. The second bounds its memory. */
enum { FEWEST_OVERWRITES = 16, MEMORY_FOR_EACH_OVERWRITE = 512 };

/* A row's values in the indexed columns. */
typedef struct IndexedValues {
  MvRecord record; /* its id is the row's ordinal */
  int64_t rowid;
} IndexedValues;

typedef struct SortedRows {
  IndexedValues *items;
  size_t count;
} SortedRows;

static int compare_indexed_values(const MvRecord *a, const MvRecord *b) {
  if (a->hash != b->hash) return a->hash < b->hash ? -1 : 1;
  if (a->size != b->size) return a->size < b->size ? -1 : 1;
  return memcmp(a->bytes, b->bytes, a->size);
}

static int compare_in_order(const void *left, const void *right) {
  const MvRecord *a = &((const IndexedValues *)left)->record;
  const MvRecord *b = &((const IndexedValues *)right)->record;
  int order = compare_indexed_values(a, b);
  return order ? order : (a->id > b->id) - (a->id < b->id);
}

static SortedRows sort_by_indexed_values(MvCtx *ctx, const MvChanges *changes,
                                         const MvSpool *side) {
  SortedRows sorted = {
      mv_alloc(ctx, sizeof(IndexedValues) * (size_t)(side->count - changes->identical))};
  MvSpool *values = mv_spool_new(mv_workspace_new(ctx, INT64_MAX), true);
  MvRows *rows = mv_spool_rows(ctx, side, changes->width, MV_MARK_SAME);
  for (size_t i = 0; sorted.items && values && mv_next(rows); i++) {
    int width = 0;
    for (int column = 0; column < changes->width; column++)
      if (changes->indexed[column]) rows->row[width++] = rows->row[column];
    mv_spool_add_row(values, rows->row, width, rows->ordinal);
    sorted.items[i].rowid = rows->id;
  }
  if (!sorted.items || !values) return sorted;
  MvReader reader = {values};
  for (MvRecord record; mv_reader_next(&reader, &record, 1);)
    sorted.items[sorted.count++].record = record;
  qsort(sorted.items, sorted.count, sizeof(IndexedValues), compare_in_order);
  return sorted;
}

/* NULL if every column is indexed, or on error. */
static const bool *indexed_columns(const MvWriter *writer) {
  const MvTrackedTable *table =
      writer->target->index_count ? mv_tracked_table(writer->ctx, writer->name) : NULL;
  bool *indexed = mv_alloc(writer->ctx, (size_t)writer->shape->count);
  int count = 0;
  for (int column = 0; indexed && column < writer->shape->count; column++) {
    for (int i = 0; table && i < table->index_count; i++)
      indexed[column] |= mv_names_find(&table->indexes[i].parts.mentioned,
                                       writer->shape->columns[column].name) >= 0;
    count += indexed[column];
  }
  return mv_ok(writer->ctx) && count < writer->shape->count ? indexed : NULL;
}

static bool may_overwrite(const MvWriter *writer, int64_t memory) {
  const MvChanges *changes = writer->changes;
  if (writer->changes->reloads || writer->reshapes || changes->ordered ||
      writer->key->terms.count > 0 || mv_target_is_watched(writer->target))
    return false;
  return mv_changes_added(changes) >= FEWEST_OVERWRITES &&
         mv_changes_removed(changes) >= FEWEST_OVERWRITES &&
         changes->fresh->count + changes->stale->count <= memory / MEMORY_FOR_EACH_OVERWRITE;
}

void mv_pair_overwrites(const MvWriter *writer, int64_t memory) {
  MvChanges *changes = writer->changes;
  if (!may_overwrite(writer, memory) || !(changes->indexed = indexed_columns(writer))) return;
  MvCtx ctx = mv_child(writer->ctx);
  changes->updates = mv_alloc(writer->ctx, sizeof(int64_t) * (size_t)changes->fresh->count);
  SortedRows fresh = sort_by_indexed_values(&ctx, changes, changes->fresh);
  SortedRows stale = sort_by_indexed_values(&ctx, changes, changes->stale);
  for (size_t i = 0, j = 0;
       changes->updates && mv_ok(&ctx) && i < fresh.count && j < stale.count;) {
    int order = compare_indexed_values(&fresh.items[i].record, &stale.items[j].record);
    if (order == 0) {
      changes->updates[fresh.items[i].record.id] = stale.items[j].rowid;
      changes->fresh->marks[fresh.items[i].record.id] |= MV_MARK_PAIRED;
      changes->stale->marks[stale.items[j].record.id] |= MV_MARK_PAIRED;
    }
    i += order <= 0;
    j += order >= 0;
  }
  mv_join(writer->ctx, &ctx);
}
