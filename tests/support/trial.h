/* One scenario disturbed by one fault, and the test of what mvmod promises afterwards. */
#ifndef TESTS_SUPPORT_TRIAL_H
#define TESTS_SUPPORT_TRIAL_H

#include "support/faults.h"
#include "support/scenarios.h"

/* Each part changes all at once or not at all. */
enum { PART_HOST, PART_V, PART_W, PART_DEFINITIONS, PARTS };

typedef struct State {
  uint64_t parts[PARTS];
} State;

/* What the trials of one variant of a scenario have in common. */
typedef struct Sweep {
  const Scenario *scenario;
  char name[120];
  const char *path;
  const char *mode;
  bool wal;
  bool in_transaction;
  bool warm; /* the connection has its statements and plans cached */
  Fault fault;

  /* Filled by prepare_sweep(). */
  char *action;
  unsigned char *image;
  sqlite3_int64 image_size;
  uint64_t failed_runs; /* before the action */
  State before;
  State after;
} Sweep;

typedef struct Trial {
  const Sweep *sweep;
  sqlite3 *db;
  sqlite3_int64 memory; /* in use beforehand */
  int files;            /* open beforehand */
  long events;
  bool succeeded;
  char message[300];
  char problem[400]; /* the first promise that was broken */
} Trial;

/* Builds the database, and runs the action undisturbed. Returns the number of events. */
long prepare_sweep(Sweep *sweep);
void free_sweep(Sweep *sweep);

/* Runs the action under the sweep's fault, on a new copy of the database. */
Trial begin_trial(const Sweep *sweep);

/* Tests the promises, and closes the connection. */
void judge_trial(Trial *trial);

#endif
