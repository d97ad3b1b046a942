#include "maintain/ordering.h"

#include <stdlib.h>

MvOrdering mv_ordering(MvStep *step, const MvNode *node, MvSortKeys keys) {
  MvCollator *collators = mv_alloc(step->ctx, sizeof *collators * (size_t)keys.count);
  for (int i = 0; collators && i < keys.count; i++)
    collators[i] = mv_collator(step->ctx, keys.items[i].collation, step->graph->is_utf8);
  return (MvOrdering){node, collators ? keys : (MvSortKeys){0}, collators};
}

int mv_order_rows(const MvOrdering *ordering, const MvValue *a, const MvValue *b) {
  for (int i = 0; i < ordering->keys.count; i++) {
    const MvSortKey *key = &ordering->keys.items[i];
    int slot = mv_slot(ordering->node, key->column);
    int nulls = (b[slot].type == SQLITE_NULL) - (a[slot].type == SQLITE_NULL);
    if (nulls) return key->nulls_first ? nulls : -nulls;
    int order = mv_collate(&ordering->collators[i], &a[slot], &b[slot]);
    if (order) return key->descending ? -order : order;
  }
  return 0;
}

static int order_sorted_rows(const void *left, const void *right) {
  const MvSortedRow *a = left;
  const MvSortedRow *b = right;
  int order = mv_order_rows(a->ordering, a->row, b->row);
  return order ? order : (a->id > b->id) - (a->id < b->id);
}

void mv_sort_rows(MvSortedRow *rows, size_t count) {
  if (count > 1) qsort(rows, count, sizeof *rows, order_sorted_rows);
}

MvValue *mv_keep_row(MvStep *step, const MvValue *row, int width) {
  size_t size = sizeof *row * (size_t)width;
  for (int i = 0; i < width; i++) size += mv_encoded_limit(&row[i]);
  MvValue *kept = mv_arena_need(&step->scratch, size);
  if (!kept) return NULL;
  uint8_t *bytes = (uint8_t *)(kept + width);
  mv_row_encode(bytes, row, width);
  mv_row_decode(bytes, kept, width);
  return kept;
}
