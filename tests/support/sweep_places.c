/* An even sample of allocations lands mostly in SQLite's compiler. This sweep fails one allocation
 * for each place where mvmod itself asks for memory, in the first scenario that gets there. */
#include "support/sandbox.h"
#include "support/sweep.h"

#include "base/context.h"

#include <execinfo.h>
#include <stdlib.h>

enum {
  ALLOCATOR_FRAMES = 2, /* sqlite3_malloc() and what it calls */
  MOST_FRAMES = 16,
  MOST_PLACES = 1 << 15
};

static uint64_t known_places[2 * MOST_PLACES];
static long new_events[MOST_PLACES];
static int new_count;

static intmax_t distance_from_context(uintptr_t code) {
  return llabs((long long)(code - (uintptr_t)mv_alloc));
}

/* Shared libraries lie far from the program. */
static bool is_in_program(const void *code) {
  return distance_from_context((uintptr_t)code) < 1 << 25;
}

/* Errs towards yes, which only tells more places apart. */
static bool is_in_context_file(const void *code) {
  return distance_from_context((uintptr_t)code) < 3 *
                                                      (distance_from_context((uintptr_t)mv_close) +
                                                       distance_from_context((uintptr_t)mv_grow)) /
                                                      2;
}

/* The calls that lead here from the first caller outside base/context.c, or 0 if it is SQLite that
 * wants the memory. */
static uint64_t allocating_place(void) {
  void *frames[MOST_FRAMES] = {0};
  int last = backtrace(frames, MOST_FRAMES) - 1;
  int at = 1; /* a sanitizer adds a frame */
  while (at < last && is_in_program(frames[at])) at++;
  for (int end = at + ALLOCATOR_FRAMES; at < last && at < end && !is_in_program(frames[at]);) at++;
  int first = at;
  while (at < last && is_in_context_file(frames[at])) at++;
  if (!is_in_program(frames[first])) return 0;
  return hash_bytes(0, (void *)(frames + first), (size_t)(at - first + 1) * sizeof *frames);
}

static bool note_place(long event) {
  uint64_t place = allocating_place();
  size_t slot = place % MOST_PLACES;
  while (known_places[slot] && known_places[slot] != place) slot++;
  if (place && !known_places[slot]) {
    known_places[slot] = place;
    new_events[new_count++] = event;
  }
  return false;
}

Totals sweep_by_place(Sweep *sweep, Events events) {
  (void)events;
  Totals totals = {0};
  new_count = 0;
  sweep->fault.chooses = note_place;
  Trial survey = begin_trial(sweep);
  judge_trial(&survey);
  for (int i = 0; i < new_count; i++) replay_trial(sweep, new_events[i], &totals);
  return totals;
}
