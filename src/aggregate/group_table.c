#include "aggregate/group_table.h"

#include "base/hash.h"

#include <stdlib.h>

enum { ARENA_FIRST_BLOCK = 2048, ARENA_LARGEST_BLOCK = 128 * 1024, FEWEST_BUCKETS = 32 };

#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

static void *arena_block(MvArena *arena, size_t size) {
  arena->allowance -= (int64_t)size;
  return arena->allowance >= 0 ? mv_alloc(arena->ctx, size) : NULL;
}

void *mv_arena_take(MvArena *arena, size_t size) {
  size = (size + 7) & ~(size_t)7;
  if (size > arena->spare_size || !arena->spare) {
    if (arena->block_size < ARENA_LARGEST_BLOCK)
      arena->block_size = arena->block_size ? 2 * arena->block_size : ARENA_FIRST_BLOCK;
    if (size > arena->block_size / 4) return arena_block(arena, size);
    arena->spare = arena_block(arena, arena->block_size);
    arena->spare_size = arena->block_size;
    if (!arena->spare) return NULL;
  }
  arena->spare += size;
  arena->spare_size -= size;
  return arena->spare - size;
}

void mv_fail_arena(MvArena *arena) {
  MvCtx *ctx = arena->reports_to ? arena->reports_to : arena->ctx;
  if (arena->allowance >= 0) mv_fail_memory(ctx);
  mv_fail_code(ctx, MV_TOO_COSTLY, "it needs more memory than the setting allows");
}

void *mv_arena_need(MvArena *arena, size_t size) {
  void *memory = mv_arena_take(arena, size);
  if (!memory) mv_fail_arena(arena);
  return memory;
}

bool mv_hold_value(MvArena *arena, MvHeldValue *held, const MvValue *value) {
  if (!mv_value_has_bytes(value)) {
    held->value = *value;
    return true;
  }
  size_t size = (size_t)value->size;
  if (size >= held->capacity) {
    char *buffer = mv_arena_take(arena, size + size / 2 + 1);
    if (!buffer) return false;
    *held = (MvHeldValue){.buffer = buffer, .capacity = size + size / 2 + 1};
  }
  held->value = *value;
  held->value.bytes = memcpy(held->buffer, value->bytes, size);
  return true;
}

/* Exact, although neither type holds all values of the other. */
static int order_integer_and_real(int64_t integer, double real) {
  if (mv_real_is_integer(real)) return THREE_WAY(integer, (int64_t)real);
  /* The real has a fraction, or lies beyond every integer. So the two differ, and if rounding makes
   * them look equal, the real is the one further from zero. */
  if (real > 0) return (double)integer <= real ? -1 : 1;
  return (double)integer >= real ? 1 : -1;
}

static int order_bytes(MvValue a, MvValue b, MvCollation collation) {
  if (collation == MV_COLLATE_RTRIM) {
    a = mv_key_value(a, collation);
    b = mv_key_value(b, collation);
  }
  int shared = a.size < b.size ? a.size : b.size;
  int order = collation == MV_COLLATE_NOCASE && a.type == SQLITE_TEXT
                  ? sqlite3_strnicmp(a.bytes, b.bytes, shared)
                  : memcmp(a.bytes, b.bytes, (size_t)shared);
  return order ? order : a.size - b.size;
}

int mv_values_order(const MvValue *a, const MvValue *b, MvCollation collation) {
  static const int ranks[] = {[SQLITE_NULL] = 0,
                              [SQLITE_INTEGER] = 1,
                              [SQLITE_FLOAT] = 1,
                              [SQLITE_TEXT] = 2,
                              [SQLITE_BLOB] = 3};
  if (a->type == b->type) {
    if (a->type == SQLITE_INTEGER) return THREE_WAY(a->integer, b->integer);
    if (a->type == SQLITE_FLOAT) return THREE_WAY(a->real, b->real);
    return a->type == SQLITE_NULL ? 0 : order_bytes(*a, *b, collation);
  }
  if (ranks[a->type] != ranks[b->type]) return ranks[a->type] - ranks[b->type];
  return a->type == SQLITE_INTEGER ? order_integer_and_real(a->integer, b->real)
                                   : -order_integer_and_real(b->integer, a->real);
}

/* NOCASE folds ASCII only, and stops looking at a NUL. */
static uint64_t hash_without_case(const MvValue *text) {
  uint64_t hash = 0;
  for (int i = 0; i < text->size && text->bytes[i]; i++)
    hash = (hash ^ ((uint8_t)text->bytes[i] | 0x20U)) * 0x100000001b3U;
  return hash;
}

static uint32_t hash_group_keys(const MvHashTable *table, const MvValue *keys) {
  uint64_t hash = 0;
  for (int i = 0; i < table->width; i++) {
    MvCollation collation = table->order ? table->order[i].collation : MV_COLLATE_BINARY;
    MvValue key = mv_key_value(keys[i], collation);
    uint64_t word = 0;
    if (key.type == SQLITE_TEXT && collation == MV_COLLATE_NOCASE)
      word = hash_without_case(&key);
    else if (mv_value_has_bytes(&key))
      word = mv_hash(key.bytes, (size_t)key.size);
    else if (key.type != SQLITE_NULL)
      word = (uint64_t)key.integer;
    hash = mv_hash_mix(hash, word);
  }
  return (uint32_t)mv_hash_mix(hash, 0);
}

static bool group_has_keys(MvHashTable *table, const MvHashGroup *group, const MvValue *keys) {
  if (!table->order) return mv_rows_identical(group->keys, keys, table->width);
  bool respelled = false;
  for (int i = 0; i < table->width; i++) {
    if (mv_same_spelling(&group->keys[i], &keys[i])) continue;
    if (mv_values_order(&group->keys[i], &keys[i], table->order[i].collation) != 0) return false;
    respelled = true;
  }
  table->respelled |= respelled;
  return true;
}

static void link_group(MvHashTable *table, MvHashGroup *group) {
  MvHashGroup **bucket = &table->buckets[group->hash & (table->capacity - 1)];
  group->next = *bucket;
  *bucket = group;
  table->groups[table->count++] = group;
}

static bool grow_hash_table(MvHashTable *table) {
  uint32_t capacity = table->capacity ? 2 * table->capacity : FEWEST_BUCKETS;
  MvHashGroup **room = mv_arena_take(table->arena, 2 * sizeof(MvHashGroup *) * capacity);
  if (!room) return false;
  MvHashTable old = *table;
  table->groups = room;
  table->buckets = room + capacity;
  table->capacity = capacity;
  table->count = 0;
  for (uint32_t i = 0; i < old.count; i++) link_group(table, old.groups[i]);
  return true;
}

static MvHashGroup *add_hash_group(MvHashTable *table, const MvValue *keys, uint32_t hash) {
  if (table->count == table->capacity && !grow_hash_table(table)) return NULL;
  size_t fixed = sizeof(MvHashGroup) + sizeof *keys * (size_t)table->width + table->state_size;
  size_t size = fixed;
  for (int i = 0; i < table->width; i++)
    if (mv_value_has_bytes(&keys[i])) size += (size_t)keys[i].size;
  MvHashGroup *group = mv_arena_take(table->arena, size);
  if (!group) return NULL;
  group->table = table;
  group->hash = hash;
  char *bytes = (char *)group + fixed;
  for (int i = 0; i < table->width; i++) {
    group->keys[i] = keys[i];
    if (!mv_value_has_bytes(&keys[i])) continue;
    group->keys[i].bytes = memcpy(bytes, keys[i].bytes, (size_t)keys[i].size);
    bytes += keys[i].size;
  }
  link_group(table, group);
  return group;
}

static MvHashGroup *find_hash_group(MvHashTable *table, const MvValue *keys, uint32_t hash) {
  MvHashGroup *group = table->count ? table->buckets[hash & (table->capacity - 1)] : NULL;
  while (group && (group->hash != hash || !group_has_keys(table, group, keys))) group = group->next;
  return group;
}

MvHashGroup *mv_hash_find(MvHashTable *table, const MvValue *keys) {
  return find_hash_group(table, keys, hash_group_keys(table, keys));
}

MvHashGroup *mv_hash_group(MvHashTable *table, const MvValue *keys) {
  uint32_t hash = hash_group_keys(table, keys);
  MvHashGroup *group = find_hash_group(table, keys, hash);
  return group ? group : add_hash_group(table, keys, hash);
}

void *mv_hash_state(MvHashTable *table, const MvValue *keys) {
  MvHashGroup *group = mv_hash_group(table, keys);
  if (!group) mv_fail_arena(table->arena);
  return group ? mv_hash_group_state(group) : NULL;
}

static int order_groups(const void *left, const void *right) {
  const MvHashGroup *a = *(MvHashGroup *const *)left;
  const MvHashGroup *b = *(MvHashGroup *const *)right;
  for (int i = 0; i < a->table->width; i++) {
    const MvKeyOrder *key = &a->table->order[i];
    int order = mv_values_order(&a->keys[i], &b->keys[i], key->collation);
    if (order) return key->descending ? -order : order;
  }
  return 0;
}

void mv_hash_table_sort(MvHashTable *table) {
  if (table->count) qsort((void *)table->groups, table->count, sizeof(MvHashGroup *), order_groups);
}
