/* A publication is what the runs that commit together share: the snapshot, the write lock, and the
 * attempts that it takes to get from the one to the other. refresh/refresh.c drives it. */
#ifndef MV_REFRESH_PUBLICATION_H
#define MV_REFRESH_PUBLICATION_H

#include "catalog/settings.h"
#include "catalog/transaction.h"
#include "catalog/view.h"

/* See refresh/mode.h. */
typedef struct MvModeHooks MvModeHooks;
typedef const MvModeHooks *MvModeFinder(MvMode mode);

typedef struct MvPublication {
  MvModeFinder *hooks_of;
  MvSettings settings;
  int64_t began_at;   /* by the wall clock */
  bool other_cursors; /* the host has statements open on this connection */
  MvLock lock;   /* held from the start only in the caller's transaction, or on a last attempt */
  int overtaken; /* how many attempts other writers have spoiled */
} MvPublication;

#endif
