#include "support/sweep.h"

#include <limits.h>
#include <stdlib.h>

enum { VARIANTS = 48, MOST_REPORTED = 2 };

void count_trial(Totals *totals, const Trial *trial, long nth) {
  totals->faults += trial->events >= nth;
  if (*trial->problem && ++totals->problems <= MOST_REPORTED)
    print_error("%s, event %ld: %s (the action said: %s)\n", trial->sweep->name, nth,
                trial->problem, trial->message);
}

bool replay_trial(Sweep *sweep, long nth, Totals *totals) {
  sweep->fault.nth = nth;
  Trial trial = begin_trial(sweep);
  judge_trial(&trial);
  count_trial(totals, &trial, nth);
  totals->judged += trial.events >= nth;
  return trial.events >= nth;
}

Totals sweep_by_replay(Sweep *sweep, Events events) {
  Totals totals = {0};
  for (long nth = events.first; nth <= events.last && replay_trial(sweep, nth, &totals);)
    nth += events.stride;
  return totals;
}

static Events choose_events(long count, long points, uint64_t *seed) {
  long only = setting_or("MVMOD_NTH", 0);
  if (only) return (Events){only, 1, only};
  /* The count varies a little with the clock, so the action itself says which is the last. */
  if (points == 0) return (Events){1, 1, LONG_MAX};
  long stride = count > points ? (count + points - 1) / points : 1;
  return (Events){1 + (long)random_below(seed, (unsigned)stride), stride, count};
}

static void choose_variant(Sweep *sweep, unsigned variant) {
  static const char *const kinds[] = {"",     "memory",    "io",     "temporary", "full",
                                      "busy", "interrupt", "cancel", "kill"};
  static const char *const groups[] = {"other", "core", "large"};
  static const char *const modes[] = {"full", "incremental", "tracked"};
  sweep->mode = modes[variant % 3];
  sweep->in_transaction = variant & 1;
  sweep->fault.lasting = variant & 2;
  sweep->wal = variant & 4;
  sweep->warm = variant & 8;
  sqlite3_snprintf(sizeof sweep->name, sweep->name, "%s/%s/%s/%s/%s/%s/%s/%s",
                   kinds[sweep->fault.kind], groups[sweep->scenario->group], sweep->scenario->name,
                   sweep->mode, sweep->wal ? "wal" : "journal",
                   sweep->in_transaction ? "transaction" : "autocommit",
                   sweep->fault.lasting ? "lasting" : "once", sweep->warm ? "warm" : "cold");
  /* A database without a catalog has no busy_timeout setting to cut the wait short. */
  if (sweep->fault.kind == FAULT_BUSY && !*sweep->scenario->set_up) sweep->fault.lasting = false;
}

static bool is_wanted(const Sweep *sweep, const char *only) {
  const char *except = getenv("MVMOD_EXCEPT");
  return sqlite3_strglob(only, sweep->name) == 0 &&
         (!except || sqlite3_strglob(except, sweep->name) != 0);
}

static void print_totals(const char *name, Totals totals) {
  print_message("%s: %ld faults injected, %ld outcomes judged, %ld broke a promise\n", name,
                totals.faults, totals.judged, totals.problems);
}

static void run_sweep(Sweeper *sweeper, Sweep *sweep, long points, uint64_t *seed, Totals *totals) {
  enum { LARGE_COSTS = 8 }; /* times as much as a small scenario */
  if (sweep->scenario->group == GROUP_LARGE) points = (points + LARGE_COSTS - 1) / LARGE_COSTS;
  Totals own = sweeper(sweep, choose_events(prepare_sweep(sweep), points, seed));
  free_sweep(sweep);
  if (setting_or("MVMOD_VERBOSE", 0)) print_totals(sweep->name, own);
  totals->faults += own.faults;
  totals->judged += own.judged;
  totals->problems += own.problems;
}

void sweep_scenarios(Sweeper *sweeper, FaultKind kind, long points, const char *only) {
  enum { STEP = 7 }; /* visits every variant, and soon differs in each respect */
  uint64_t seed = (uint64_t)setting_or("MVMOD_SEED", 1) * 100 + kind;
  const char *path = scratch_path();
  const char *chosen = getenv("MVMOD_ONLY");
  Totals totals = {0};
  points = setting_or("MVMOD_POINTS", points);
  for (int i = 0; scenario_at(i); i++) {
    unsigned first = random_below(&seed, VARIANTS);
    long left = setting_or("MVMOD_VARIANTS", 1);
    for (unsigned tried = 0; tried < VARIANTS && left > 0; tried++) {
      Sweep sweep = {scenario_at(i), .path = path, .fault.kind = kind};
      choose_variant(&sweep, (first + tried * STEP) % VARIANTS);
      if (!is_wanted(&sweep, chosen ? chosen : only)) continue;
      run_sweep(sweeper, &sweep, points, &seed, &totals);
      left--;
    }
  }
  print_totals(points ? "a sample" : "every event", totals);
  assert_int_equal(totals.problems, 0);
  assert_true(totals.faults > 0 || chosen);
}
