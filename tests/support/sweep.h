/* Disturbs each scenario with a fault at one event after another.
 *
 * Each scenario has 48 variants. A sweep's name is made of these parts, with / between them:
 *   the kind of fault, core|other|large, the scenario, full|incremental|tracked, wal|journal,
 *   autocommit|transaction, once|lasting, cold|warm
 * The environment widens or narrows a run:
 *   MVMOD_VARIANTS  variants for each scenario, of those that MVMOD_ONLY allows
 *   MVMOD_POINTS    events for each variant, evenly spread; 0 is all of them
 *   MVMOD_SEED      which variants and events
 *   MVMOD_ONLY      a GLOB pattern for the names of the sweeps to run
 *   MVMOD_EXCEPT    one for those to leave out
 *   MVMOD_NTH       the one event to try
 *   MVMOD_VERBOSE   1 prints the counts of each sweep */
#ifndef TESTS_SUPPORT_SWEEP_H
#define TESTS_SUPPORT_SWEEP_H

#include "support/trial.h"

typedef struct Totals {
  long faults;
  long judged; /* the other faults left a state that had been judged already */
  long problems;
} Totals;

/* The events to disturb: first, first + stride, and so on up to last. */
typedef struct Events {
  long first;
  long stride;
  long last;
} Events;

typedef Totals Sweeper(Sweep *sweep, Events events);

/* Runs each trial from its start. */
Totals sweep_by_replay(Sweep *sweep, Events events);

/* Runs the action once, and forks at each event. Needs the sandbox. */
Totals sweep_by_fork(Sweep *sweep, Events events);

/* Chooses its own events: an allocation at each place in mvmod that no earlier sweep came to. */
Totals sweep_by_place(Sweep *sweep, Events events);

/* Runs one trial from its start, and counts it. Returns whether the action came to that event. */
bool replay_trial(Sweep *sweep, long nth, Totals *totals);

/* Counts a trial, and prints the first few that broke a promise. */
void count_trial(Totals *totals, const Trial *trial, long nth);

/* `points` and `only` are the defaults of MVMOD_POINTS and MVMOD_ONLY. */
void sweep_scenarios(Sweeper *sweeper, FaultKind kind, long points, const char *only);

#endif
