#include "check/keys.h"

#include "rows/multiset.h"

enum { KEYS_PER_PAGE = 16384, KEY_PAGE_SIZE = KEYS_PER_PAGE / 4, MOST_KEY_PAGES = 4096 };

MvKeys *mv_keys_new(MvWorkspace *workspace) {
  MvKeys *keys = mv_alloc(workspace->ctx, sizeof *keys);
  int64_t pages = workspace->limit / 16 / KEY_PAGE_SIZE;
  if (pages > MOST_KEY_PAGES) pages = MOST_KEY_PAGES;
  if (keys)
    *keys = (MvKeys){mv_spool_new(workspace, false),
                     mv_alloc(workspace->ctx, (size_t)pages * sizeof(uint8_t *)),
                     (uint64_t)pages * KEYS_PER_PAGE};
  return mv_ok(workspace->ctx) ? keys : NULL;
}

static inline bool is_small(const MvKeys *keys, const MvValue *value, uint64_t *number) {
  if (value->type == SQLITE_INTEGER)
    *number = (uint64_t)value->integer;
  else if (value->type == SQLITE_FLOAT && mv_real_is_integer(value->real))
    *number = (uint64_t)(int64_t)value->real;
  else
    return false;
  return *number < keys->small_limit;
}

static void add_small(MvKeys *keys, uint64_t number) {
  uint8_t **page = &keys->pages[number / KEYS_PER_PAGE];
  if (!*page) {
    *page = mv_alloc(keys->spool->workspace->ctx, KEY_PAGE_SIZE);
    keys->spool->workspace->used += KEY_PAGE_SIZE;
    if (!*page) return;
  }
  uint8_t *byte = &(*page)[number % KEYS_PER_PAGE / 4];
  unsigned shift = number % 4 * 2;
  unsigned count = *byte >> shift & 3;
  keys->small_repeated += count == 1;
  if (count < 2) *byte += 1U << shift;
}

static void spool_key(MvSpool *spool, const MvValue *key, const MvCollation *collations,
                      int width) {
  size_t limit = 0;
  for (int i = 0; i < width; i++) limit += mv_encoded_limit(&key[i]);
  uint8_t *out = mv_spool_reserve(spool, limit);
  if (!out) return;
  for (int i = 0; i < width; i++) out = mv_key_encode(out, &key[i], collations[i]);
  mv_spool_commit(spool, out, 0);
}

void mv_keys_add(MvKeys *keys, const MvValue *key, const MvCollation *collations, int width) {
  uint64_t number = 0;
  if (width == 1 && is_small(keys, key, &number))
    add_small(keys, number);
  else
    spool_key(keys->spool, key, collations, width);
}

int64_t mv_keys_repeated(const MvKeys *keys) {
  return keys->small_repeated + mv_count_repeated(keys->spool);
}

bool mv_keys_lack(const MvKeys *keys, const MvValue *value, MvCollation collation,
                  MvSpool *deferred) {
  uint64_t number = 0;
  if (!is_small(keys, value, &number)) {
    spool_key(deferred, value, &collation, 1);
    return false;
  }
  const uint8_t *page = keys->pages[number / KEYS_PER_PAGE];
  return !page || !(page[number % KEYS_PER_PAGE / 4] >> (number % 4 * 2) & 3);
}
