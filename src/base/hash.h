/* A fast hash for in-memory tables, which differs between machines, and a digest to be stored. */
#ifndef MV_BASE_HASH_H
#define MV_BASE_HASH_H

#include "base/context.h"

#ifdef __GNUC__
#define MV_PREFETCH(address) __builtin_prefetch(address)
#else
#define MV_PREFETCH(address) ((void)(address))
#endif

static inline uint64_t mv_hash_mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 32);
}

static inline uint32_t mv_hash(const void *bytes, size_t size) {
  const unsigned char *at = bytes;
  uint64_t hash = size;
  uint64_t word = 0;
  if (size < 8) {
    for (size_t i = 0; i < size; i++) word = word << 8 | at[i];
  } else {
    for (size_t i = 0; i + 8 < size; i += 8) {
      memcpy(&word, at + i, 8);
      hash = mv_hash_mix(hash, word);
    }
    memcpy(&word, at + size - 8, 8);
  }
  return (uint32_t)mv_hash_mix(mv_hash_mix(hash, word), 0);
}

/* A digest is FNV-1a: start from this, and add to it. */
#define MV_EMPTY_DIGEST UINT64_C(0xcbf29ce484222325)

static inline uint64_t mv_digest_byte(uint64_t digest, unsigned char byte) {
  return (digest ^ byte) * UINT64_C(0x100000001b3);
}

/* The final NUL counts too, so "ab" and "c" differ from "a" and "bc". */
static inline uint64_t mv_digest(uint64_t digest, const char *text) {
  for (; *text; text++) digest = mv_digest_byte(digest, (unsigned char)*text);
  return mv_digest_byte(digest, 0);
}

#endif
