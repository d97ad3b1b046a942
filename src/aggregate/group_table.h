/* A hash table of groups, whose keys are equal and ordered as in SQL on a UTF-8 database. */
#ifndef MV_AGGREGATE_GROUP_TABLE_H
#define MV_AGGREGATE_GROUP_TABLE_H

#include "rows/row.h"

/* Memory up to a limit, freed all at once. Start from {ctx, allowance}. */
typedef struct MvArena {
  MvCtx *ctx;
  int64_t allowance; /* what it may still take from the context */
  size_t block_size;
  char *spare;
  size_t spare_size;
  MvCtx *reports_to; /* for mv_fail_arena(), if not `ctx` */
} MvArena;

/* Zeroed memory. NULL past the limit, which is no error. */
MV_PRIVATE void *mv_arena_take(MvArena *arena, size_t size);

/* For a caller that cannot do without: being past the limit is the error MV_TOO_COSTLY. */
MV_PRIVATE void mv_fail_arena(MvArena *arena);
MV_PRIVATE void *mv_arena_need(MvArena *arena, size_t size);

/* A value with a buffer of its own, which the next value reuses. Starts as zeros. */
typedef struct MvHeldValue {
  MvValue value;
  char *buffer;
  size_t capacity;
} MvHeldValue;

/* Returns false if the arena is full. */
MV_PRIVATE bool mv_hold_value(MvArena *arena, MvHeldValue *held, const MvValue *value);

typedef struct MvKeyOrder {
  MvCollation collation;
  bool descending;
} MvKeyOrder;

/* Start from {arena, order, width, state_size}. */
typedef struct MvHashTable {
  MvArena *arena;
  const MvKeyOrder *order; /* for each key; NULL if only identical keys are equal */
  int width;
  size_t state_size;
  struct MvHashGroup **groups; /* in order of arrival, until they are sorted */
  struct MvHashGroup **buckets;
  uint32_t count;
  uint32_t capacity;
  bool respelled; /* some keys were equal without being identical, as 1 and 1.0 are */
} MvHashTable;

typedef struct MvHashGroup {
  const MvHashTable *table;
  struct MvHashGroup *next; /* in its bucket */
  uint32_t hash;
  MvValue keys[]; /* as first spelled; the caller's state follows */
} MvHashGroup;

/* Finds or adds the group. NULL when the arena is full. */
MV_PRIVATE MvHashGroup *mv_hash_group(MvHashTable *table, const MvValue *keys);

/* NULL if there is none. */
MV_PRIVATE MvHashGroup *mv_hash_find(MvHashTable *table, const MvValue *keys);

/* The state of mv_hash_group(), or NULL with mv_fail_arena(). */
MV_PRIVATE void *mv_hash_state(MvHashTable *table, const MvValue *keys);

static inline void *mv_hash_group_state(MvHashGroup *group) {
  return group->keys + group->table->width;
}

MV_PRIVATE void mv_hash_table_sort(MvHashTable *table);

/* Negative, zero or positive, as ORDER BY would have it. */
MV_PRIVATE int mv_values_order(const MvValue *a, const MvValue *b, MvCollation collation);

static inline bool mv_value_has_bytes(const MvValue *value) {
  return value->type == SQLITE_TEXT || value->type == SQLITE_BLOB;
}

/* Stricter than mv_values_identical(), in that 0.0 is not -0.0. */
static inline bool mv_same_spelling(const MvValue *a, const MvValue *b) {
  return mv_values_identical(a, b) && (a->type != SQLITE_FLOAT || a->integer == b->integer);
}

#endif
