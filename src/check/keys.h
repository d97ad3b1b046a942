/* A collection of key values, equal as SQL's `=` finds them. Small whole numbers, as most ids are,
 * take two bits each; other keys go to a spool. */
#ifndef MV_CHECK_KEYS_H
#define MV_CHECK_KEYS_H

#include "rows/spool.h"

typedef struct MvKeys {
  MvSpool *spool;
  uint8_t **pages; /* of two-bit counts */
  uint64_t small_limit;
  int64_t small_repeated;
} MvKeys;

/* NULL on error. */
MV_PRIVATE MvKeys *mv_keys_new(MvWorkspace *workspace);

/* Adds a key of `width` values, none of them NULL. */
MV_PRIVATE void mv_keys_add(MvKeys *keys, const MvValue *key, const MvCollation *collations,
                            int width);

/* How many distinct keys were added more than once. */
MV_PRIVATE int64_t mv_keys_repeated(const MvKeys *keys);

/* Returns true if the value is certainly not in `keys`. One that cannot be looked up at once goes
 * to `deferred`, for mv_count_absent() against keys->spool. */
MV_PRIVATE bool mv_keys_lack(const MvKeys *keys, const MvValue *value, MvCollation collation,
                             MvSpool *deferred);

#endif
