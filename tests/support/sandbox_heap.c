/* A block goes to the lowest free place of its size, and is zeroed when freed. So the bytes of the
 * heap show what is allocated now, and nothing of what has come and gone. */
#define _DEFAULT_SOURCE
#include "support/sandbox.h"

#include <string.h>
#include <sys/mman.h>

enum { SIZES = 38, SHELF_BYTES = 32 << 20, MOST_BLOCKS = 1 << 17 };

/* The blocks of one size. */
typedef struct Shelf {
  size_t first_free_word; /* no earlier word of `taken` has a free place */
  size_t words;           /* no later word has ever had a block */
  uint64_t taken[MOST_BLOCKS / 64];
} Shelf;

static Shelf shelves[SIZES];
static char *heap;

/* 32, 48, 64, 96, 128... */
static size_t shelf_block_size(size_t shelf) {
  return (size_t)(shelf % 2 ? 48 : 32) << shelf / 2;
}

static size_t shelf_for(int size) {
  size_t shelf = 0;
  while (shelf_block_size(shelf) < (size_t)size) shelf++;
  return shelf;
}

static int round_up(int size) {
  return (int)shelf_block_size(shelf_for(size));
}

static int block_size(void *block) {
  return (int)shelf_block_size((size_t)((char *)block - heap) / SHELF_BYTES);
}

static void *take_block(int size) {
  size_t index = shelf_for(size);
  assert_true(index < SIZES);
  Shelf *shelf = &shelves[index];
  while (shelf->taken[shelf->first_free_word] == UINT64_MAX) shelf->first_free_word++;
  size_t word = shelf->first_free_word;
  size_t place = word * 64 + (size_t)__builtin_ctzll(~shelf->taken[word]);
  assert_true(place + 1 < MOST_BLOCKS && (place + 1) * shelf_block_size(index) <= SHELF_BYTES);
  shelf->taken[word] |= UINT64_C(1) << place % 64;
  if (word >= shelf->words) shelf->words = word + 1;
  return heap + index * SHELF_BYTES + place * shelf_block_size(index);
}

static void free_block(void *block) {
  size_t offset = (size_t)((char *)block - heap);
  size_t size = (size_t)block_size(block);
  size_t place = offset % SHELF_BYTES / size;
  Shelf *shelf = &shelves[offset / SHELF_BYTES];
  if (!(shelf->taken[place / 64] >> place % 64 & 1)) fail_msg("a block was freed twice");
  shelf->taken[place / 64] ^= UINT64_C(1) << place % 64;
  if (place / 64 < shelf->first_free_word) shelf->first_free_word = place / 64;
  memset(block, 0, size);
}

static void *resize_block(void *block, int size) {
  void *resized = take_block(size);
  memcpy(resized, block, (size_t)(size < block_size(block) ? size : block_size(block)));
  free_block(block);
  return resized;
}

static int start_heap(void *unused) {
  (void)unused;
  return SQLITE_OK;
}

void install_sandbox_heap(void) {
  sqlite3_mem_methods methods = {take_block, free_block, resize_block,
                                 block_size, round_up,   start_heap};
  heap = mmap(NULL, (size_t)SIZES * SHELF_BYTES, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  assert_true(heap != MAP_FAILED);
  assert_int_equal(sqlite3_config(SQLITE_CONFIG_SINGLETHREAD), SQLITE_OK);
  assert_int_equal(sqlite3_config(SQLITE_CONFIG_MALLOC, &methods), SQLITE_OK);
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ hash >> 32;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
  const unsigned char *at = bytes;
  uint64_t lanes[4] = {hash, size};
  for (uint64_t words[4]; size >= sizeof words; at += sizeof words, size -= sizeof words) {
    memcpy(words, at, sizeof words);
    lanes[0] = mix(lanes[0], words[0]);
    lanes[1] = mix(lanes[1], words[1]);
    lanes[2] = mix(lanes[2], words[2]);
    lanes[3] = mix(lanes[3], words[3]);
  }
  for (int i = 0; i < 4; i++) hash = mix(mix(hash, 1), lanes[i]);
  while (size-- > 0) hash = mix(hash, *at++);
  return hash;
}

uint64_t hash_sandbox_heap(uint64_t hash) {
  for (size_t index = 0; index < SIZES; index++) {
    const uint64_t *taken = shelves[index].taken;
    size_t words = shelves[index].words;
    while (words > 0 && !taken[words - 1]) words--;
    size_t blocks = words ? words * 64 - (size_t)__builtin_clzll(taken[words - 1]) : 0;
    hash = hash_bytes(hash, taken, words * sizeof *taken);
    hash = hash_bytes(hash, heap + index * SHELF_BYTES, blocks * shelf_block_size(index));
  }
  return hash;
}
