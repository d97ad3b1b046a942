#include "rows/multiset.h"

#include "base/hash.h"

/* Each question counts the records of one spool in a bag, and then probes it with those of another.
 *
 * A bag is a hash table with linear probing. It always has a free slot, so a search ends. It points
 * into the spool for a record that is in memory, and keeps a copy of one that was in the file.
 *
 * If the bag would not fit in its share of the memory, both spools are split by hash. Equal records
 * have equal hashes, so they meet in the same part, and the answers for the parts add up.
 *
 * Records are looked up in batches, so that their cache misses overlap. */
enum { BAG_BATCH = 32, BAG_MOST_PARTS = 4096 };

typedef struct BagSlot {
  const uint8_t *bytes; /* NULL if the slot is free; the size stands before them */
  uint32_t hash;
  uint32_t count;
} BagSlot;

/* The distinct records of one spool, with their counts. */
typedef struct Bag {
  MvCtx *ctx;
  BagSlot *slots;
  uint64_t slot_count;
  uint64_t distinct;
  uint8_t *copies; /* room for records that were read back from the file */
  size_t copies_left;
} Bag;

/* One question, asked of the whole spools or of each pair of their parts. */
typedef struct Question Question;
struct Question {
  void (*ask)(Question *question, Bag *bag, const MvSpool *counted, const MvSpool *probing);
  bool split; /* the records' ids are their ordinals in the whole spools */
  uint8_t *counted_marks;
  uint8_t *probing_marks;
  uint8_t mark;
  int64_t answer;
};

static inline BagSlot *home_slot(const Bag *bag, uint32_t hash) {
  return &bag->slots[hash * bag->slot_count >> 32];
}

static inline bool slot_holds(const BagSlot *slot, const MvRecord *record) {
  if (slot->hash != record->hash) return false;
  if (slot->bytes == record->bytes) return true;
  uint32_t size = 0;
  memcpy(&size, slot->bytes - 4, 4);
  return size == record->size && memcmp(slot->bytes, record->bytes, size) == 0;
}

/* The record's slot, or the free one where it belongs. */
static inline BagSlot *find_slot(const Bag *bag, const MvRecord *record) {
  BagSlot *slot = home_slot(bag, record->hash);
  while (slot->bytes && !slot_holds(slot, record))
    if (++slot == bag->slots + bag->slot_count) slot = bag->slots;
  return slot;
}

static bool resize_bag(Bag *bag, uint64_t slot_count) {
  Bag old = *bag;
  bag->slots = mv_alloc(bag->ctx, slot_count * sizeof(BagSlot));
  bag->slot_count = slot_count;
  for (uint64_t i = 0; bag->slots && i < old.slot_count; i++) {
    if (!old.slots[i].bytes) continue;
    BagSlot *slot = home_slot(bag, old.slots[i].hash);
    while (slot->bytes)
      if (++slot == bag->slots + slot_count) slot = bag->slots;
    *slot = old.slots[i];
  }
  return bag->slots != NULL;
}

/* Copies the record with its size, which stands before it. */
static const uint8_t *keep_copy(Bag *bag, const MvRecord *record) {
  size_t size = (size_t)record->size + 4;
  if (bag->copies_left < size) {
    bag->copies_left = size > 65536 ? size : 65536;
    bag->copies = mv_alloc(bag->ctx, bag->copies_left);
  }
  if (!bag->copies) return NULL;
  uint8_t *copy = memcpy(bag->copies, record->bytes - 4, size);
  bag->copies += size;
  bag->copies_left -= size;
  return copy + 4;
}

static int read_batch(const Bag *bag, MvReader *reader, MvRecord *records) {
  int count = mv_ok(bag->ctx) ? mv_reader_next(reader, records, BAG_BATCH) : 0;
  for (int i = 0; i < count; i++) MV_PREFETCH(home_slot(bag, records[i].hash));
  return count;
}

/* The same, for records that are likely to be found and compared. */
static int read_probes(const Bag *bag, MvReader *reader, MvRecord *records) {
  int count = read_batch(bag, reader, records);
  for (int i = 0; i < count; i++) {
    const BagSlot *slot = home_slot(bag, records[i].hash);
    if (slot->hash != records[i].hash && slot + 1 < bag->slots + bag->slot_count) slot++;
    if (slot->hash == records[i].hash) MV_PREFETCH(slot->bytes);
  }
  return count;
}

/* Returns how many distinct records are repeated. */
static int64_t fill_bag(Bag *bag, const MvSpool *spool) {
  MvReader reader = {spool};
  MvRecord records[BAG_BATCH];
  int64_t repeated = 0;
  for (int count; (count = read_batch(bag, &reader, records)) > 0;) {
    if ((bag->distinct + BAG_BATCH) * 4 > bag->slot_count * 3 &&
        !resize_bag(bag, bag->slot_count * 2))
      break;
    for (int i = 0; i < count; i++) {
      BagSlot *slot = find_slot(bag, &records[i]);
      if (slot->bytes) {
        repeated += ++slot->count == 2;
        continue;
      }
      *slot = (BagSlot){reader.borrowed ? keep_copy(bag, &records[i]) : records[i].bytes,
                        records[i].hash, 1};
      bag->distinct++;
      MV_ASSERT(bag->distinct < bag->slot_count);
    }
  }
  mv_reader_close(&reader);
  return repeated;
}

static void ask_repeated(Question *question, Bag *bag, const MvSpool *counted,
                         const MvSpool *none) {
  (void)none;
  question->answer += fill_bag(bag, counted);
}

static void ask_absent(Question *question, Bag *bag, const MvSpool *present,
                       const MvSpool *wanted) {
  fill_bag(bag, present);
  MvReader reader = {wanted};
  MvRecord records[BAG_BATCH];
  for (int count; (count = read_probes(bag, &reader, records)) > 0;)
    for (int i = 0; i < count; i++) question->answer += !find_slot(bag, &records[i])->bytes;
  mv_reader_close(&reader);
}

/* Takes each record out of the bag if it is there. Marks those for which that equals `if_taken`. */
static int64_t take_and_mark(const Question *question, Bag *bag, const MvSpool *spool,
                             uint8_t *marks, bool if_taken) {
  MvReader reader = {spool};
  MvRecord records[BAG_BATCH];
  int64_t marked = 0;
  for (int count; (count = read_probes(bag, &reader, records)) > 0;) {
    for (int i = 0; i < count; i++) {
      BagSlot *slot = find_slot(bag, &records[i]);
      bool taken = slot->count > 0;
      slot->count -= taken;
      if (taken != if_taken) continue;
      marks[question->split ? records[i].id : records[i].ordinal] |= question->mark;
      marked++;
    }
  }
  mv_reader_close(&reader);
  return marked;
}

static void ask_pairs(Question *question, Bag *bag, const MvSpool *left, const MvSpool *right) {
  fill_bag(bag, left);
  int64_t pairs = take_and_mark(question, bag, right, question->probing_marks, true);
  /* What is left in the bag found no partner. */
  if (pairs > 0) take_and_mark(question, bag, left, question->counted_marks, false);
  question->answer += pairs;
}

static int64_t bag_allowance(const MvWorkspace *workspace) {
  return workspace->limit * 3 / 8;
}

static void ask_in_memory(Question *question, const MvSpool *counted, const MvSpool *probing) {
  MvWorkspace *workspace = counted->workspace;
  MvCtx scratch = mv_child(workspace->ctx);
  Bag bag = {.ctx = &scratch};
  /* A part can only be larger than the allowance through repeats, which take no slots. */
  int64_t slots = counted->count * 3 / 2;
  int64_t most = bag_allowance(workspace) / (int64_t)sizeof(BagSlot);
  if (resize_bag(&bag, (uint64_t)(slots < most ? slots : most) + 2 * (uint64_t)BAG_BATCH))
    question->ask(question, &bag, counted, probing);
  mv_join(workspace->ctx, &scratch);
}

/* Returns `count` spools, NULL on error, whose records have their old ordinals as ids. */
static MvSpool **split_spool(const MvSpool *spool, int count) {
  MvWorkspace *workspace = spool->workspace;
  MvSpool **parts = mv_alloc(workspace->ctx, sizeof *parts * (size_t)count);
  size_t chunk_size = (size_t)(workspace->limit / 16 / count) + 1024;
  for (int i = 0; i < count && mv_ok(workspace->ctx); i++) {
    parts[i] = mv_spool_new(workspace, true);
    if (parts[i] && chunk_size < parts[i]->chunk_size) parts[i]->chunk_size = chunk_size;
  }
  MvReader reader = {spool};
  for (MvRecord record; mv_ok(workspace->ctx) && mv_reader_next(&reader, &record, 1);) {
    MvSpool *part = parts[record.hash % (uint32_t)count];
    uint8_t *out = mv_spool_reserve(part, record.size);
    if (out)
      mv_spool_commit(part, (uint8_t *)memcpy(out, record.bytes, record.size) + record.size,
                      record.ordinal);
  }
  mv_reader_close(&reader);
  return mv_ok(workspace->ctx) ? parts : NULL;
}

static int64_t answer(Question question, const MvSpool *counted, const MvSpool *probing) {
  MvWorkspace *workspace = counted->workspace;
  if (!mv_ok(workspace->ctx)) return 0;
  MV_ASSERT(!counted->unhashed || counted->count == 0);
  int64_t needed = counted->spilled + counted->count * 3 / 2 * (int64_t)sizeof(BagSlot);
  if (needed <= bag_allowance(workspace) || workspace->stays_in_memory) {
    ask_in_memory(&question, counted, probing);
    return question.answer;
  }
  /* Parts of a quarter of the allowance leave room for chance, and for their resident chunks. */
  int64_t wanted = (needed + workspace->limit / 2) * 4 / bag_allowance(workspace);
  int count = wanted < BAG_MOST_PARTS ? (int)wanted : BAG_MOST_PARTS;
  MvSpool **counted_parts = split_spool(counted, count);
  MvSpool **probing_parts = probing ? split_spool(probing, count) : NULL;
  question.split = true;
  for (int i = 0; i < count && counted_parts && mv_ok(workspace->ctx); i++) {
    ask_in_memory(&question, counted_parts[i], probing_parts ? probing_parts[i] : NULL);
    mv_spool_clear(counted_parts[i]);
    if (probing_parts) mv_spool_clear(probing_parts[i]);
  }
  return question.answer;
}

int64_t mv_count_repeated(const MvSpool *spool) {
  return answer((Question){.ask = ask_repeated}, spool, NULL);
}

int64_t mv_count_absent(const MvSpool *wanted, const MvSpool *present) {
  return answer((Question){.ask = ask_absent}, present, wanted);
}

int64_t mv_mark_pairs(MvSpool *left, MvSpool *right, uint8_t mark) {
  if (left->count == 0 || right->count == 0) return 0;
  Question question = {
      .ask = ask_pairs, .counted_marks = left->marks, .probing_marks = right->marks, .mark = mark};
  return answer(question, left, right);
}
