#include "maintain/delta.h"

MvDelta *mv_delta_new(MvArena *arena, int width) {
  MvDelta *delta = mv_alloc(arena->ctx, sizeof *delta);
  if (delta)
    delta->table =
        (MvHashTable){.arena = arena, .width = width, .state_size = sizeof(MvDeltaEntry)};
  return delta;
}

void mv_delta_add(MvDelta *delta, const MvValue *row, int64_t weight) {
  if (weight == 0) return;
  uint32_t count = delta->table.count;
  MvHashGroup *group = mv_hash_group(&delta->table, row);
  if (!group) {
    mv_fail_arena(delta->table.arena);
    return;
  }
  MvDeltaEntry *entry = mv_hash_group_state(group);
  if (delta->table.count > count) entry->ordinal = count;
  delta->changed += (entry->weight + weight != 0) - (entry->weight != 0);
  entry->weight += weight;
}

MvDeltaEntry *mv_delta_find(MvDelta *delta, const MvValue *row) {
  MvHashGroup *group = mv_hash_find(&delta->table, row);
  return group ? mv_hash_group_state(group) : NULL;
}

typedef struct DeltaRows {
  MvRows rows;
  const MvDelta *delta;
  uint32_t next;
} DeltaRows;

static bool next_delta_row(MvRows *rows) {
  DeltaRows *reader = (DeltaRows *)rows;
  while (reader->next < reader->delta->table.count && mv_ok(rows->ctx)) {
    rows->ordinal = reader->next++;
    rows->id = mv_delta_weight(reader->delta, (uint32_t)rows->ordinal);
    rows->row = (MvValue *)mv_delta_row(reader->delta, (uint32_t)rows->ordinal);
    if (rows->id != 0) return true;
  }
  return false;
}

static void rewind_delta_rows(MvRows *rows) {
  ((DeltaRows *)rows)->next = 0;
}

MvRows *mv_delta_rows(MvCtx *ctx, const MvDelta *delta) {
  DeltaRows *reader =
      mv_ok(ctx) ? mv_rows_new(ctx, sizeof *reader, delta->table.width, next_delta_row) : NULL;
  if (!reader) return NULL;
  reader->rows.rewind = rewind_delta_rows;
  reader->delta = delta;
  return &reader->rows;
}

void mv_delta_raise(MvDelta *delta, const MvValue *row, int64_t weight) {
  const MvDeltaEntry *entry = mv_delta_find(delta, row);
  int64_t present = entry ? entry->weight : 0;
  if (weight > present) mv_delta_add(delta, row, weight - present);
}

void mv_delta_unite(MvDelta *delta, const MvDelta *other) {
  for (uint32_t i = 0; other && i < other->table.count; i++)
    mv_delta_raise(delta, mv_delta_row(other, i), mv_delta_weight(other, i));
}
