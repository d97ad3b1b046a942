/* What relies on a view's columns: views, checks, triggers and unique indexes. A publish that
 * reshapes the table must not break them unasked. SQLite alone knows what a name means, so each is
 * compiled before the reshape and after it. */
#ifndef MV_REFRESH_DEPENDENTS_H
#define MV_REFRESH_DEPENDENTS_H

#include "refresh/run.h"

typedef struct MvDependent MvDependent;

typedef struct MvDependents {
  MvDependent *items;
  int count;
} MvDependents;

/* Whether the run gives other columns to a table that exists. */
static inline bool mv_changes_columns(const MvRun *run) {
  return run->compiled.reshapes && run->compiled.target->object.kind == MV_OBJECT_TABLE;
}

/* Under the lock, before the changes are applied. None unless the run changes the columns. */
MV_PRIVATE MvDependents mv_dependents(MvRun *run);

/* After they are applied: refuses the publish if one has stopped working, naming each. */
MV_PRIVATE void mv_protect_dependents(MvRun *run, const MvDependents *dependents);

/* A trigger that reads a plain view relies on its being up to date, also within a transaction.
 * Returns why this one should therefore not be materialized, or NULL. */
MV_PRIVATE const char *mv_trigger_objection(MvCtx *ctx, const char *plain_view);

#endif
