/* Most faults leave what a neighbour left: it matters little which allocation of one compile fails.
 * mvmod keeps nothing outside SQLite's heap and files. So if these and the action's answer hash the
 * same as in an earlier trial, that trial's verdict stands. MVMOD_JUDGE_ALL=1 reuses none. */
#define _DEFAULT_SOURCE
#include "support/sandbox.h"
#include "support/sweep.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_STATES = 1 << 16, SECONDS_FOR_A_TRIAL = 120 };

/* What the children tell the parent and each other. */
typedef struct Shared {
  Trial trial;
  bool judged;
  long state_count;
  uint64_t sound_states[2 * MOST_STATES];
} Shared;

static struct {
  const Sweep *sweep;
  Events left;
  Totals totals;
  Shared *shared;
  bool is_child;
} forking;

static bool fork_at(long event) {
  if (event != forking.left.first || event > forking.left.last) return false;
  forking.left.first += forking.left.stride;
  Shared *shared = forking.shared;
  shared->trial = (Trial){forking.sweep, .events = event, .problem = "the process crashed or hung"};
  shared->judged = true;
  pid_t child = fork();
  if (child == 0) {
    alarm(SECONDS_FOR_A_TRIAL);
    return forking.is_child = true;
  }
  assert_int_equal(waitpid(child, NULL, 0), child);
  count_trial(&forking.totals, &shared->trial, event);
  forking.totals.judged += shared->judged;
  return false;
}

static uint64_t hash_outcome(const Trial *trial) {
  uint64_t hash = hash_bytes(trial->succeeded, trial->message, strlen(trial->message));
  return hash_sandbox_files(hash_sandbox_heap(hash));
}

static void judge_in_child(Trial *trial, bool judge_all) {
  Shared *shared = forking.shared;
  uint64_t state = hash_outcome(trial);
  size_t slot = state % MOST_STATES;
  while (shared->sound_states[slot] && shared->sound_states[slot] != state) slot++;
  shared->judged = judge_all || !shared->sound_states[slot];
  if (shared->judged) judge_trial(trial);
  if (shared->judged && !*trial->problem && shared->state_count++ < MOST_STATES)
    shared->sound_states[slot] = state;
  shared->trial = *trial;
  _exit(0);
}

Totals sweep_by_fork(Sweep *sweep, Events events) {
  bool judge_all = setting_or("MVMOD_JUDGE_ALL", 0);
  /* A failed assertion must end a child, which would otherwise go on to the next test. */
  setenv("CMOCKA_TEST_ABORT", "1", 1);
  forking.sweep = sweep;
  forking.left = events;
  forking.totals = (Totals){0};
  forking.shared =
      mmap(NULL, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  assert_true(forking.shared != MAP_FAILED);
  sweep->fault.chooses = fork_at;
  Trial trial = begin_trial(sweep);
  if (forking.is_child) judge_in_child(&trial, judge_all);
  munmap(forking.shared, sizeof(Shared));
  unsetenv("CMOCKA_TEST_ABORT");
  judge_trial(&trial);
  if (*trial.problem) fail_msg("%s, undisturbed: %s", sweep->name, trial.problem);
  return forking.totals;
}
