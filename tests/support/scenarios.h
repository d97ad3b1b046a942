/* The actions that the fault sweeps disturb, each with the database that it starts from. */
#ifndef TESTS_SUPPORT_SCENARIOS_H
#define TESTS_SUPPORT_SCENARIOS_H

#include "support/database.h"

typedef enum ScenarioGroup {
  GROUP_OTHER,
  GROUP_CORE, /* create, refresh, reshape, tick and drop, which get the widest sweeps */
  GROUP_LARGE /* it is there to use temporary files */
} ScenarioGroup;

/* In the SQL, {mode} stands for the options of mv_create that choose a mode. */
typedef struct Scenario {
  const char *name;
  const char *set_up;
  const char *action; /* one statement */
  const char *error;  /* part of the message with which it fails when nothing disturbs it */
  ScenarioGroup group;
} Scenario;

/* NULL past the last. */
const Scenario *scenario_at(int index);

/* The host's tables, which every set_up builds on, and which no action may change. */
extern const char host_tables[];
extern const char host_rows[];

/* Changes the sources so that every view has something to publish that its checks allow. */
extern const char later_write[];

#endif
