/* Which events are worth a notification, while the `notify` setting is on.
 *
 * A view's streak runs from a run that fails or is blocked to its next publish. Everyone hears of
 * each kind of trouble once in a streak, and then once that it has ended. The digest follows
 * policy/slot.h: one in each slot of a day in which some view is failing. */
#ifndef MV_POLICY_NOTICE_H
#define MV_POLICY_NOTICE_H

#include "policy/graph.h"

typedef enum MvAudience { MV_AUDIENCE_CALLER, MV_AUDIENCE_ALL } MvAudience;

/* Kinds of notification, as a set. The catalog stores these numbers. */
enum {
  MV_NOTICE_FAILING = 1,
  MV_NOTICE_BLOCKED = 2,
  MV_NOTICE_SUSPENDED = 4,
  MV_NOTICE_BROKEN = 8
};

/* A run that failed or was blocked, or found its view broken. Other runs start no streak. */
typedef struct MvSetback {
  bool manual;
  MvFault fault; /* the view's, now: suspended if this failure was one too many */
  bool paused;
  int announced; /* the kinds that everyone has had in this streak */
} MvSetback;

/* Sets of kinds, by who gets them and when. */
typedef struct MvNotices {
  int to_caller;
  int to_all;
  int at_tick; /* to all, at the end of a tick that finds the streak still going */
} MvNotices;

MV_PRIVATE MvNotices mv_setback_notices(MvSetback setback);

#endif
